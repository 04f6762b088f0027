//! Loads a run's admitted policy, and scores it on a game.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use rungs_alfworld::Game;
use rungs_harness::{Error, StoredRung, verify_run};
use rungs_packet::text_game::Policy;
use rungs_packet::{Digest, Payload, run::Plan};
use rungs_text_dqn::Network;
use rungs_text_skills::Schema;
use serde::Serialize;

use crate::play::{Agent, EpisodeResult};

/// Totals over a set of games.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Score {
    /// The games played.
    pub games: u64,
    /// The number of games won.
    pub won: u64,
    /// Commands that a game did not accept.
    pub invalid: u64,
    /// Steps played, the base policy's included.
    pub steps: u64,
    /// Steps that a schema chose.
    pub own_steps: u64,
    /// Games that the base policy played alone, as no schema was admitted for their type of task.
    pub without_schema: u64,
}

impl Score {
    fn from_episode(result: &EpisodeResult) -> Self {
        Self {
            games: 1,
            won: result.transcript.won.into(),
            invalid: result.invalid.into(),
            steps: result.transcript.steps.len() as u64,
            own_steps: result.stats.map_or(0, |stats| stats.steps.into()),
            without_schema: result.stats.is_none().into(),
        }
    }

    /// Adds the counts of `other`.
    pub fn add_score(&mut self, other: Self) {
        self.games += other.games;
        self.won += other.won;
        self.invalid += other.invalid;
        self.steps += other.steps;
        self.own_steps += other.own_steps;
        self.without_schema += other.without_schema;
    }
}

/// A policy that a run admitted, loaded for play.
pub struct AdmittedPolicy {
    /// The rung that admitted the policy.
    pub rung: String,
    /// Whether that rung deviated from the lock.
    pub exploratory: bool,
    /// The games that it was trained and admitted on: `official` or `generated`.
    pub admitted_on: String,
    agent: Agent,
}

impl AdmittedPolicy {
    /// Loads the policy of `rung` from the run directory `run`. If `rung` is `None`, selects the
    /// policy with the most schemas, and the first on a tie.
    ///
    /// # Errors
    /// If `run` was modified, or admitted no such policy.
    pub fn from_run(run: &Path, rung: Option<&str>) -> Result<Self, Error> {
        let (run_directory, _) = verify_run(run)?;
        let mut policies = Vec::new();
        for stored in
            run_directory.rungs().iter().filter(|stored| stored.registration().ladder == crate::ID)
        {
            policies.extend(load_policy(stored)?.map(|policy| (stored, policy)));
        }
        let ids: Vec<_> = policies.iter().map(|(stored, _)| stored.plan().rung.clone()).collect();
        if let Some(id) = rung {
            // As in `rungs run`, `id` falls back to its `-generated` counterpart if it is absent.
            let names = [id.to_owned(), format!("{id}{}", crate::GENERATED_SUFFIX)];
            let found = names
                .iter()
                .find_map(|name| ids.iter().find(|rung_id| rung_id.eq_ignore_ascii_case(name)));
            policies.retain(|(stored, _)| Some(&stored.plan().rung) == found);
        }
        let selected = policies.into_iter().min_by_key(|(_, policy)| Reverse(policy.schemas.len()));
        let Some((stored, policy)) = selected else {
            let run = run.display();
            return Err(Error::Input(match rung {
                Some(id) if !ids.is_empty() => {
                    format!("{run} has no policy from `{id}`; it has one from: {}", ids.join(", "))
                }
                _ => format!(
                    "{run} admitted no ALFWorld policy; `rungs run alfworld-b4 --out DIR` makes one"
                ),
            }));
        };
        Ok(Self {
            agent: load_agent(stored, &policy)?,
            rung: stored.plan().rung.clone(),
            exploratory: !stored.plan().departures.is_empty(),
            admitted_on: policy.games,
        })
    }

    /// Plays `game` for at most `step_limit` steps.
    pub fn play_game(&self, game: &Game, step_limit: u32) -> Score {
        Score::from_episode(&self.agent.play_game(game, step_limit))
    }
}

fn build_policy_error(stored: &StoredRung, cause: impl std::fmt::Display) -> Error {
    Error::Check(format!("the policy of `{}` cannot be used: {cause}", stored.plan().rung))
}

fn load_policy(stored: &StoredRung) -> Result<Option<Policy>, Error> {
    for sealed in stored.read_packets()? {
        let sealed = sealed?;
        match &*sealed.kind {
            Policy::KIND => {
                let packet =
                    sealed.open::<Policy>().map_err(|error| build_policy_error(stored, error))?;
                return Ok(Some(packet.body().clone()));
            }
            // The plan is the last of the rung-level packets.
            Plan::KIND => break,
            _ => {}
        }
    }
    Ok(None)
}

fn load_agent(stored: &StoredRung, policy: &Policy) -> Result<Agent, Error> {
    let bytes = stored.read_file(&policy.base.file)?;
    if Digest::from_bytes(&bytes) != policy.base.digest {
        return Err(build_policy_error(stored, "it was admitted with another checkpoint"));
    }
    let base =
        Arc::new(Network::from_bytes(&bytes).map_err(|error| build_policy_error(stored, error))?);
    let order = Arc::new(policy.order.clone());
    let schemas = policy.schemas.iter().map(|plan| {
        Schema::new(plan.kind, &plan.stages, plan.trigger, order.clone())
            .map_err(|error| build_policy_error(stored, error))
    });
    Ok(Agent { base, schemas: schemas.collect::<Result<_, _>>()? })
}
