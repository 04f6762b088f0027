//! Serves RELIC's requests by running discovery and admission games.

use std::sync::Arc;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use rungs_alfworld::{Episode, Game, TaskType};
use rungs_packet::candidate::{Comparison, Outcomes, Pairs};
use rungs_packet::text_game::{
    Composer, CompositionResult, Evidence, Plan, Player, Request, SearchPrior, Stage, Task,
    TaskKind, Turn, Verdict,
};
use rungs_packet::{EvidenceRetention, Fault, Interface, Origin, Packet, Role, Source, converse};
use rungs_relic::candidate::Admitted;
use rungs_relic::schema::Relic;
use rungs_stats::Seed;
use rungs_text_dqn::Network;
use rungs_text_skills::{RoomExplorer, Schema, learn_search_order};

use crate::games::Games;
use crate::play::{Agent, MAX_STEPS, run_episode};
use crate::settings::{ArmSettings, Control};

/// Exceeds the number of compositions in the longest search that RELIC allows.
const BUDGET: u64 = 1_000_000;

/// Learns a search order by exploring up to `games_per_type` development games of every type.
pub(crate) fn train_search_order(games: &Arc<Games>, games_per_type: u32) -> SearchPrior {
    let explore_room = |game: Game| {
        let mut explorer = RoomExplorer::default();
        run_episode(&mut Episode::new(&game), &mut explorer, MAX_STEPS, |_, _, _| {});
        explorer
    };
    let training_games = TaskType::ALL
        .par_iter()
        .flat_map(|&task| games.collect_development_games(task, games_per_type));
    learn_search_order(&training_games.map(explore_room).collect::<Vec<_>>())
}

pub(crate) fn to_task_kind(task: TaskType) -> TaskKind {
    match task {
        TaskType::PickAndPlace => TaskKind::Place,
        TaskType::LookInLight => TaskKind::Look,
        TaskType::Clean => TaskKind::Clean,
        TaskType::Heat => TaskKind::Heat,
        TaskType::Cool => TaskKind::Cool,
        TaskType::PickTwo => TaskKind::Two,
    }
}

/// The inputs of discovery and admission for one task type.
pub(crate) struct AdmissionRun<'a> {
    pub kind: TaskKind,
    pub settings: &'a ArmSettings,
    pub base: &'a Arc<Network>,
    pub order: &'a Arc<SearchPrior>,
    pub discovery: Vec<Game>,
    pub admission: Vec<Game>,
    pub seed: Seed,
    pub is_interrupted: &'a (dyn Fn() -> bool + Sync),
}

/// The result of an `AdmissionRun`.
pub(crate) struct AdmissionResult {
    pub kind: TaskKind,
    pub verdict: Packet<Verdict>,
    /// The schema that the gate evaluated, whether or not it passed.
    pub candidate: Option<Schema>,
    pub admitted: Option<Admitted<Schema>>,
}

/// The evidence source of an `AdmissionRun` in progress.
struct AdmissionSource<'a> {
    admission_run: &'a AdmissionRun<'a>,
    /// The candidate that was evaluated on the admission games. At most one is allowed.
    evaluated: Option<(Schema, Plan)>,
}

/// A base policy that sends no command, so a discovery episode ends with its composition.
struct NullPlayer;

impl Player for NullPlayer {
    fn choose_command<'a>(&mut self, _: Turn<'a>) -> Option<&'a str> {
        None
    }
}

impl AdmissionRun<'_> {
    pub(crate) fn run_admission(
        &self,
        relic: &rungs_harness::Stage<Composer, Relic>,
        origin: Origin,
    ) -> Result<AdmissionResult, Fault> {
        let task = Task { kind: self.kind, budget: BUDGET };
        let task = Packet::new_exact(origin.with_producer("runner"), Vec::new(), task);
        let input =
            Interface::default().open(task, ()).map_err(|error| Fault::new("runner", error))?;
        let mut component = relic.create_component(|built_in| Box::new(built_in.clone()))?;
        let mut source = AdmissionSource { admission_run: self, evaluated: None };
        let outcome =
            converse(&mut *component, &input, &mut source, origin, EvidenceRetention::Retain)?;
        // A plugin RELIC's admission is verified with the registered gate, on the same evidence.
        let admitted = outcome.verdict.body().as_admitted().map(|claimed| {
            let evaluated = source.evaluated.clone().filter(|(_, plan)| plan == claimed);
            let frozen = evaluated
                .and_then(|(schema, plan)| relic.settings.freeze_schema(schema, plan.comparison));
            frozen.ok_or_else(|| {
                build_composer_fault("the component admitted a schema that did not pass the gate")
            })
        });
        Ok(AdmissionResult {
            kind: self.kind,
            admitted: admitted.transpose()?,
            candidate: source.evaluated.map(|(schema, _)| schema),
            verdict: outcome.verdict,
        })
    }

    fn build_schema(&self, stages: &[Stage], trigger: u32) -> Result<Schema, Fault> {
        if (self.is_interrupted)() {
            return Err(Fault::new("runner", "interrupted"));
        }
        Schema::new(self.kind, stages, trigger, self.order.clone()).map_err(build_composer_fault)
    }

    fn evaluate_composition(&self, stages: &[Stage]) -> Result<CompositionResult, Fault> {
        let schema = self.build_schema(stages, 0)?;
        let mut result =
            CompositionResult { stages: stages.to_vec(), ..CompositionResult::default() };
        for game in &self.discovery {
            let (mut episode, mut player) = (Episode::new(game), schema.extend_policy(NullPlayer));
            run_episode(&mut episode, &mut player, self.settings.steps, |_, _, _| {});
            result.games += 1;
            result.won += u32::from(episode.won());
            result.survived += u32::from(episode.won() || player.stats().finished);
            result.steps += player.stats().steps;
        }
        Ok(result)
    }

    fn compare_with_baseline(&self, schema: &Schema) -> Comparison {
        let candidate = Agent { schemas: vec![schema.clone()], ..Agent::from_base(self.base) };
        let (mut wins, mut triggered, mut invalid) = (Vec::new(), 0, 0);
        for game in &self.admission {
            let baseline_result = Agent::from_base(self.base).play_game(game, self.settings.steps);
            let candidate_result = candidate.play_game(game, self.settings.steps);
            wins.push([baseline_result.transcript.won, candidate_result.transcript.won]);
            triggered += u64::from(candidate_result.stats.is_some_and(|stats| stats.activated));
            invalid += u64::from(candidate_result.invalid);
        }
        match self.settings.control {
            Some(Control::ShuffledRewards) => {
                wins.as_flattened_mut().shuffle(&mut self.seed.to_stream());
            }
            Some(Control::ForcedNull) => wins.iter_mut().for_each(|pair| pair[1] = pair[0]),
            None => {}
        }
        let mut pairs = Pairs::default();
        wins.into_iter()
            .for_each(|[baseline, candidate]| pairs.record_episode(baseline, candidate));
        let outcomes = Outcomes::Paired(pairs);
        Comparison { outcomes, triggered: Some(triggered), invalid: Some(invalid) }
    }
}

impl Source<Composer> for AdmissionSource<'_> {
    fn collect_evidence(&mut self, request: &Request) -> Result<Evidence, Fault> {
        let (admission_run, mut evidence) = (self.admission_run, Evidence::default());
        match *request {
            Request::Discovery { ref compositions } => {
                let results = compositions
                    .par_iter()
                    .map(|stages| admission_run.evaluate_composition(stages));
                evidence.rehearsals = results.collect::<Result<_, _>>()?;
            }
            Request::Admission { .. } if self.evaluated.is_some() => {
                return Err(build_composer_fault(
                    "the component requested the admission games twice",
                ));
            }
            Request::Admission { ref stages, trigger } => {
                let schema = admission_run.build_schema(stages, trigger)?;
                let comparison = admission_run.compare_with_baseline(&schema);
                let plan =
                    Plan { kind: admission_run.kind, stages: stages.clone(), trigger, comparison };
                (self.evaluated, evidence.comparison) = (Some((schema, plan)), Some(comparison));
            }
        }
        Ok(evidence)
    }
}

fn build_composer_fault(cause: impl ToString) -> Fault {
    Fault::new(Composer::NAME, cause)
}
