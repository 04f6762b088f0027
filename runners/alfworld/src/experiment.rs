//! Runs the games of a prepared rung.

use rungs_alfworld::TaskType;
use rungs_harness::{Block, CaseRun, Error, Experiment, measures};
use rungs_packet::{EvidenceRetention, Fault, Link, Packet};
use rungs_relic::candidate::Admitted;
use rungs_text_dqn::CoverageTracker;
use rungs_text_skills::{Schema, Trigger};

use crate::games::{NamedGame, Pool, PoolEntry};
use crate::play::{Agent, EpisodeResult};

measures! {
    /// The measures of one game for one arm.
    pub(crate) enum Measured {
        Won = ("won", Rate, "the game was won"),
        WonIn30 = ("won_in_30", Rate, "it was won within 30 steps, the base policy's included"),
        Steps = ("steps", Amount, "steps played, the base policy's included"),
        OwnSteps = ("own_steps", Amount, "steps that the schema chose, in games that have one"),
        Invalid = ("invalid", Amount, "commands that the game did not accept"),
        Looped = ("looped", Rate, "one action was sent three times in a row"),
        Woke = ("woke", Rate, "the schema took over, in games that have one"),
        Admitted = ("admitted", Rate, "a schema was admitted for the game's type of task"),
        Novel = ("novel", Amount, "distinct observations"),
        Relevant = ("relevant", Amount, "distinct kinds of task-relevant action"),
        WonPlace = ("won_place", Rate, "a pick-and-place game was won"),
        WonLook = ("won_look", Rate, "a look-in-light game was won"),
        WonClean = ("won_clean", Rate, "a clean-and-place game was won"),
        WonHeat = ("won_heat", Rate, "a heat-and-place game was won"),
        WonCool = ("won_cool", Rate, "a cool-and-place game was won"),
        WonTwo = ("won_two", Rate, "a pick-two game was won"),
    }
}

/// An arm after training and admission.
pub(crate) struct Arm {
    pub steps: u32,
    /// The agent with every schema that the gate evaluated. Plays all but confirmation games.
    pub candidate: Agent,
    /// The agent with only the admitted schemas.
    pub frozen: Agent,
    /// Absent when the arm has no RELIC.
    pub admitted: Option<Vec<Admitted<Schema>>>,
    /// The packets that this arm's transcripts depend on.
    pub parents: Vec<Link>,
}

pub(crate) struct Rung {
    pub pools: Vec<Pool>,
    pub arms: Vec<Arm>,
    /// The arm whose transcripts are kept.
    pub primary: usize,
}

impl Experiment for Rung {
    fn count_cases(&self, split: usize, registered: u64) -> u64 {
        registered.min(self.pools[split].len())
    }

    fn run_block(&self, block: &mut Block) -> Result<(), Error> {
        let pool = &self.pools[block.split_index()];
        block.for_each_case(|case| {
            let entry =
                pool.get_entry(case.index()).ok_or_else(|| Fault::new("runner", "no such game"))?;
            let admitted_schemas =
                self.arms.iter().filter_map(|arm| arm.admitted.as_ref()).flatten();
            let named = match &entry {
                PoolEntry::Unsealed(named) => Some(named),
                PoolEntry::Sealed(sealed) => sealed.unseal_game(admitted_schemas),
            };
            for (index, arm) in self.arms.iter().enumerate() {
                // A game that stays sealed is still counted, so abstention cannot inflate results.
                if let Some(admitted) = &arm.admitted {
                    let has_schema = |named_game: &NamedGame| {
                        admitted.iter().any(|schema| schema.matches_task(named_game.game.task()))
                    };
                    case.record_value(index, Measured::Admitted, named.is_some_and(has_schema));
                }
                let Some(named) = named else { continue };
                let agent =
                    if let PoolEntry::Unsealed(_) = entry { &arm.candidate } else { &arm.frozen };
                let mut result = agent.play_game(&named.game, arm.steps);
                record_measures(case, index, named, &result);
                if index == self.primary && case.get_retention() == EvidenceRetention::Retain {
                    result.transcript.game.clone_from(&named.id);
                    let origin = case.make_origin(index, "alfworld");
                    case.keep_packet(
                        &Packet::new_exact(origin, arm.parents.clone(), result.transcript)
                            .to_link(),
                    );
                }
            }
            Ok(())
        })
    }
}

fn record_measures(
    case: &mut CaseRun,
    arm: usize,
    NamedGame { game, .. }: &NamedGame,
    result: &EpisodeResult,
) {
    let (steps, won) = (&result.transcript.steps, result.transcript.won);
    let (mut coverage, mut loop_trigger) = (CoverageTracker::default(), Trigger::new(3));
    for step in steps {
        coverage.record_step(game.task(), &step.command, &step.observation);
        loop_trigger.record_command(&step.command);
    }
    let task_measure = match game.task_type() {
        TaskType::PickAndPlace => Measured::WonPlace,
        TaskType::LookInLight => Measured::WonLook,
        TaskType::Clean => Measured::WonClean,
        TaskType::Heat => Measured::WonHeat,
        TaskType::Cool => Measured::WonCool,
        TaskType::PickTwo => Measured::WonTwo,
    };
    case.record_value(arm, task_measure, won);
    case.record_value(arm, Measured::Won, won);
    case.record_value(arm, Measured::WonIn30, won && steps.len() <= 30);
    case.record_value(arm, Measured::Steps, steps.len() as f64);
    case.record_value(arm, Measured::Invalid, result.invalid);
    case.record_value(arm, Measured::Looped, loop_trigger.has_fired());
    case.record_value(arm, Measured::Novel, coverage.count_observations() as f64);
    case.record_value(arm, Measured::Relevant, coverage.count_relevant_actions() as f64);
    if let Some(stats) = result.stats {
        case.record_value(arm, Measured::Woke, stats.activated);
        case.record_value(arm, Measured::OwnSteps, stats.steps);
    }
}
