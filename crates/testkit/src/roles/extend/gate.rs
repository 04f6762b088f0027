//! Scenarios for the gate of `extend`, on pairs of returns in [0, 1].

use rand::RngExt;
use rungs_packet::extend::{GateEvidence, GateRequest, GateRole, GateTask, RETURN_NAMES};
use rungs_packet::{Fault, Source};
use rungs_stats::{Seed, Stream};

use crate::roles::scenario::{ComponentRunner, Scenario, ScenarioResult, TestableRole};

/// Draws the return of the baseline, and that of the candidate.
type PairSampler = fn(&mut Stream) -> [f64; 2];

struct PairSource {
    sample_pair: PairSampler,
    stream: Stream,
    /// The number of pairs that the budget of steps still allows.
    remaining_pairs: u32,
}

impl Source<GateRole> for PairSource {
    fn collect_evidence(&mut self, request: &GateRequest) -> Result<GateEvidence, Fault> {
        let count = request.pairs.min(self.remaining_pairs);
        self.remaining_pairs -= count;
        let returns = (0..count).map(|_| (self.sample_pair)(&mut self.stream)).collect();
        Ok(GateEvidence { returns })
    }
}

fn build_runner(
    remaining_pairs: u32,
    sample_pair: PairSampler,
) -> impl Fn(Seed, ComponentRunner<GateRole>) -> ScenarioResult<GateRole> {
    move |seed, run_component| {
        let stream = seed.to_stream();
        let outcome = run_component(&mut PairSource { sample_pair, stream, remaining_pairs })?;
        let intervals = outcome.verdict.uncertainty().intervals();
        let has_intervals =
            RETURN_NAMES.iter().all(|&name| intervals.iter().any(|i| i.name == name));
        Ok((outcome, has_intervals))
    }
}

fn sample_successes(stream: &mut Stream, probabilities: [f64; 2]) -> [f64; 2] {
    probabilities.map(|probability| stream.random_bool(probability).into())
}

impl TestableRole for GateRole {
    const DEFAULT_BUDGET: u64 = 1000;
    const DEFAULT_WORLD_COUNT: u64 = 200;

    fn build_task(pairs: u64) -> GateTask {
        GateTask { pairs, range: [0.0, 1.0], predicted_gain: 0.3 }
    }

    fn build_upstream() {}

    fn build_scenarios() -> Vec<Scenario<Self>> {
        let build_null = |name, pair_count, sample_pair| {
            Scenario::with_null_effect(name, build_runner(pair_count, sample_pair))
        };
        let sample_equal: PairSampler = |stream| sample_successes(stream, [0.5, 0.5]);
        vec![
            Scenario::with_effect(
                "the candidate gains what its model predicts",
                build_runner(u32::MAX, |stream| sample_successes(stream, [0.4, 0.7])),
            )
            .with_requirement(
                "the verdict must have the intervals `memoryless return`, `extended return` and `gain`",
            ),
            build_null("the policies have equal mean returns", u32::MAX, sample_equal),
            build_null("the policies have identical returns", u32::MAX, |s| [s.random(); 2]),
            build_null("the candidate is worse", u32::MAX, |s| sample_successes(s, [0.7, 0.4])),
            build_null("rare large losses cancel frequent small gains", u32::MAX, |stream| {
                [0.99, stream.random_bool(0.99).into()]
            }),
            build_null("the budget of steps ends after 5 pairs", 5, sample_equal),
        ]
    }
}
