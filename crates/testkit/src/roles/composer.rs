//! Scenarios for RELIC as a schema composer, on mock games: a known composition wins in discovery,
//! and the admission games are Bernoulli trials.

use rand::RngExt;
use rungs_packet::candidate::{Comparison, Outcomes, Pairs};
use rungs_packet::text_game::{Composer, CompositionResult, Evidence, Request, Stage, Task};
use rungs_packet::{Fault, Payload, Source};
use rungs_stats::{Seed, Stream};

use super::scenario::{ComponentRunner, Scenario, ScenarioResult, TestableRole, score_outcome};

const WINNING_STAGES: [Stage; 4] = [Stage::Find, Stage::Take, Stage::Reach, Stage::Place];
const GAME_COUNT: u32 = 40;

struct MockGames {
    /// The admission win probabilities of the baseline and of `WINNING_STAGES`.
    win_probabilities: [f64; 2],
    stream: Stream,
    admission_played: bool,
}

fn simulate_composition(stages: &[Stage]) -> CompositionResult {
    let count_games_if = |condition| if condition { GAME_COUNT } else { 0 };
    let is_winner = stages.starts_with(&WINNING_STAGES);
    let (won, survived) = (
        count_games_if(is_winner),
        count_games_if(is_winner || WINNING_STAGES.starts_with(stages)),
    );
    CompositionResult {
        stages: stages.to_vec(),
        games: GAME_COUNT,
        won,
        survived,
        steps: GAME_COUNT * stages.len() as u32,
    }
}

impl Source<Composer> for MockGames {
    fn collect_evidence(&mut self, request: &Request) -> Result<Evidence, Fault> {
        let stages = match request {
            Request::Discovery { compositions } => {
                let rehearsals =
                    compositions.iter().map(|stages| simulate_composition(stages)).collect();
                return Ok(Evidence { rehearsals, comparison: None });
            }
            Request::Admission { stages, .. } => stages,
        };
        if std::mem::replace(&mut self.admission_played, true) {
            return Err(Fault::new("relic", "the admission games were requested twice"));
        }
        let candidate_probability =
            self.win_probabilities[usize::from(stages.starts_with(&WINNING_STAGES))];
        let mut pairs = Pairs::default();
        for _ in 0..GAME_COUNT {
            pairs.record_episode(
                self.stream.random_bool(self.win_probabilities[0]),
                self.stream.random_bool(candidate_probability),
            );
        }
        let (outcomes, triggered) = (Outcomes::Paired(pairs), Some(GAME_COUNT.into()));
        let comparison = Some(Comparison { outcomes, triggered, invalid: Some(0) });
        Ok(Evidence { rehearsals: Vec::new(), comparison })
    }
}

fn build_game_runner(
    win_probabilities: [f64; 2],
) -> impl Fn(Seed, ComponentRunner<Composer>) -> ScenarioResult<Composer> {
    move |seed, run_component| {
        let outcome = run_component(&mut MockGames {
            win_probabilities,
            stream: seed.to_stream(),
            admission_played: false,
        })?;
        Ok(score_outcome(outcome, |plan| plan.stages.starts_with(&WINNING_STAGES)))
    }
}

impl TestableRole for Composer {
    const DEFAULT_BUDGET: u64 = 10_000;
    const DEFAULT_WORLD_COUNT: u64 = 300;

    fn build_task(budget: u64) -> Task {
        Task { budget, ..Payload::build_example() }
    }

    fn build_upstream() {}

    fn build_scenarios() -> Vec<Scenario<Self>> {
        vec![
            Scenario::with_effect(
                "one composition wins nearly every game",
                build_game_runner([0.05, 0.97]),
            ),
            Scenario::with_null_effect(
                "it wins only in discovery",
                build_game_runner([0.05, 0.05]),
            ),
            Scenario::with_null_effect("the baseline wins as often", build_game_runner([0.8, 0.8])),
        ]
    }
}
