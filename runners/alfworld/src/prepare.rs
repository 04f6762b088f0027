//! Prepares each arm before any split is played: training, discovery and admission.

use std::collections::BTreeMap;
use std::sync::Arc;

use rungs_harness::{Design, Error, Preamble};
use rungs_packet::run::Curve;
use rungs_packet::text_game::{Checkpoint, Composer, Plan, Policy, SearchPrior, Stage, Verdict};
use rungs_packet::{Digest, Packet};
use rungs_relic::schema::Relic;
use rungs_text_dqn::Network;
use rungs_text_skills::Schema;

use crate::admission::{AdmissionResult, AdmissionRun, to_task_kind, train_search_order};
use crate::experiment::{Arm, Rung};
use crate::games::{Games, Pool};
use crate::play::Agent;
use crate::settings::{ArmSettings, GamePartition, Purpose, RungSettings};
use crate::training::{CheckpointCache, TrainingConfig};

pub(crate) struct Preparation<'a> {
    pub design: &'a Design,
    pub layout: &'a RungSettings,
    pub games: Arc<Games>,
    pub checkpoints: &'a CheckpointCache,
    pub is_interrupted: &'a (dyn Fn() -> bool + Sync),
}

/// The state that arms share, and their outputs for the run directory.
#[derive(Default)]
struct SharedState {
    preamble: Preamble,
    bases: Vec<(Arc<Network>, Packet<Checkpoint>)>,
    orders: BTreeMap<u32, Arc<SearchPrior>>,
}

impl Preparation<'_> {
    pub(crate) fn prepare_rung(&self) -> Result<(Rung, Preamble), Error> {
        let registration = self.design.registration();
        let mut names = registration.arms.iter().map(|arm| &arm.name);
        let primary = names.position(|name| name == registration.primary_arm()).unwrap_or(0);
        let mut shared = SharedState::default();
        let arms = (0..self.layout.arms.len())
            .map(|arm| self.prepare_arm(arm, arm == primary, &mut shared));
        let arms = arms.collect::<Result<_, _>>()?;
        let pools: Vec<_> =
            self.layout.splits.iter().map(|&purpose| self.create_pool(purpose)).collect();
        for (index, (pool, split)) in pools.iter().zip(&registration.splits).enumerate() {
            let (available, registered) = (pool.len(), registration.get_case_count(index));
            if available < registered {
                let name = &split.name;
                let departure =
                    format!("`{name}` has {available} games of the {registered} registered");
                shared.preamble.departures.push(departure);
            }
        }
        Ok((Rung { pools, arms, primary }, shared.preamble))
    }

    fn create_pool(&self, purpose: Purpose) -> Pool {
        let GamePartition { tasks, admission, .. } = &self.layout.games;
        match purpose {
            Purpose::Training => self.games.create_training_pool(tasks),
            Purpose::Discovery => self.games.create_discovery_pool(tasks),
            Purpose::Admission => self.games.create_admission_pool(tasks, (*admission).into()),
            Purpose::Seen => self.games.create_seen_pool(tasks, (*admission).into()),
            Purpose::Unseen => self.games.create_unseen_pool(tasks),
        }
    }

    fn prepare_arm(
        &self,
        index: usize,
        primary: bool,
        shared: &mut SharedState,
    ) -> Result<Arm, Error> {
        let (name, settings) =
            (&self.design.registration().arms[index].name, &self.layout.arms[index]);
        let (base, checkpoint) = self.prepare_base_policy(name, settings, shared)?;
        let mut arm = Arm {
            steps: settings.steps,
            candidate: Agent::from_base(&base),
            frozen: Agent::from_base(&base),
            admitted: None,
            parents: vec![checkpoint.to_link()],
        };
        let Some(relic) = &settings.relic else { return Ok(arm) };
        let games_per_type = settings.discovery.order;
        let order = shared.orders.entry(games_per_type);
        let order =
            order.or_insert_with(|| Arc::new(train_search_order(&self.games, games_per_type)));
        let (mut admitted, mut plans) = (Vec::new(), Vec::new());
        for result in self.run_admissions(name, settings, relic, &base, order)? {
            let (kind, verdict) = (result.kind, result.verdict.body());
            arm.parents.push(result.verdict.to_link());
            arm.candidate.schemas.extend(result.candidate);
            admitted.extend(result.admitted);
            plans.extend(verdict.as_admitted().cloned());
            if primary {
                shared
                    .preamble
                    .notes
                    .push(format!("`{name}` on `{kind}` tasks, {}.", format_verdict(verdict)));
            }
        }
        if !primary {
            shared.preamble.notes.push(format!("`{name}` admitted {}.", format_task_kinds(&plans)));
        } else if !plans.is_empty() {
            let policy = Policy {
                games: self.layout.games.source.to_string(),
                base: checkpoint.body().clone(),
                order: SearchPrior::clone(order),
                schemas: plans,
            };
            let policy =
                Packet::new_exact(self.design.make_origin("runner"), arm.parents.clone(), policy);
            arm.parents = vec![policy.to_link()];
        }
        shared.preamble.packets.extend(arm.parents.clone());
        arm.frozen.schemas = admitted.iter().map(|schema| Schema::clone(schema)).collect();
        Ok(Arm { admitted: Some(admitted), ..arm })
    }

    /// Returns the arm's base policy. The first arm to use a policy saves it and names its curves.
    fn prepare_base_policy(
        &self,
        name: &str,
        &ArmSettings { dqn, training, .. }: &ArmSettings,
        SharedState { preamble, bases, .. }: &mut SharedState,
    ) -> Result<(Arc<Network>, Packet<Checkpoint>), Error> {
        let (source, seed) =
            (self.layout.games.source, self.design.derive_seed().derive_child("dqn"));
        let config = TrainingConfig { dqn, training, source, seed };
        let trained =
            self.checkpoints.get_or_train_policy(config, &self.games, self.is_interrupted)?;
        if let Some(cached) = bases.iter().find(|(base, _)| Arc::ptr_eq(base, &trained.network)) {
            return Ok(cached.clone());
        }
        let (file, bytes) = (format!("text-dqn-{}.bin", bases.len()), trained.network.to_bytes());
        let digest = Digest::from_bytes(&bytes);
        preamble.files.insert(file.clone(), bytes);
        let origin = self.design.make_origin("text-dqn");
        let checkpoint = Checkpoint { file, digest, episodes: dqn.episodes() };
        let checkpoint = Packet::new_exact(origin.clone(), Vec::new(), checkpoint);
        preamble.packets.extend(trained.curves.iter().map(|curve| {
            let curve = Curve { name: name.to_owned(), ..curve.clone() };
            Packet::new_exact(origin.clone(), vec![checkpoint.to_link()], curve).to_link()
        }));
        bases.push((trained.network.clone(), checkpoint.clone()));
        Ok((trained.network.clone(), checkpoint))
    }

    fn run_admissions(
        &self,
        name: &str,
        settings: &ArmSettings,
        relic: &rungs_harness::Stage<Composer, Relic>,
        base: &Arc<Network>,
        order: &Arc<SearchPrior>,
    ) -> Result<Vec<AdmissionResult>, Error> {
        let GamePartition { tasks, admission, .. } = &self.layout.games;
        let origin = self.design.make_origin(&format!("{}/{name}", relic.format_producer()));
        let results = tasks.iter().map(|&task| {
            let admission_run = AdmissionRun {
                kind: to_task_kind(task),
                settings,
                base,
                order,
                discovery: self.games.collect_development_games(task, settings.discovery.search),
                admission: self
                    .games
                    .create_admission_pool(&[task], (*admission).into())
                    .iter_unsealed()
                    .collect(),
                seed: self.design.derive_seed().derive_child("control").derive_child(task.name()),
                is_interrupted: self.is_interrupted,
            };
            Ok(admission_run.run_admission(relic, origin.clone())?)
        });
        let results = results.collect();
        if (self.is_interrupted)() { Err(Error::Interrupted) } else { results }
    }
}

fn format_verdict(verdict: &Verdict) -> String {
    let Some(plan) = verdict.as_admitted() else { return verdict.to_string() };
    let stages: Vec<_> = plan.stages.iter().map(Stage::to_string).collect();
    let record = plan.comparison.count_candidate_outcomes();
    format!(
        "admitted on {} wins in {} games: {}",
        record.won,
        record.episode_count(),
        stages.join(", ")
    )
}

fn format_task_kinds(plans: &[Plan]) -> String {
    let kinds: Vec<_> = plans.iter().map(|plan| format!("`{}`", plan.kind)).collect();
    if kinds.is_empty() { "no schema".into() } else { format!("schemas for {}", kinds.join(", ")) }
}
