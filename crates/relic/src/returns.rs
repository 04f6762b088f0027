//! RELIC's role in `extend`: an anytime-valid test that one policy's mean return exceeds another's.
//!
//! It bets on the paired differences, which needs a bound on them. The bound comes from the rewards
//! of discovery. If a fresh return exceeds it, the test restarts on new pairs with a wider bound and
//! a part of the error rate that was reserved for that. No test can account for a loss that neither
//! discovery nor the gate has observed, so the error rate is proved only for returns within the bound.

use rungs_packet::extend::{
    Admission, GateEvidence, GateReason, GateRequest, GateRole, GateTask, RETURN_NAMES,
};
use rungs_packet::{Component, Estimate, Fault, Input, Step, Uncertainty, Verdict};
use rungs_stats::sequential::{Histogram, METHOD, MeanTest, Sample, allocate_alpha};
use rungs_stats::{Interval, Level, Moments};
use serde::{Deserialize, Serialize};

/// The fraction of the error rate that the restarts share.
const RESTART_FRACTION: f64 = 0.1;
/// The gate abstains once the gain is significantly below this fraction of the predicted one.
const FUTILITY_FRACTION: f64 = 0.1;
const MIN_BATCH_SIZE: u64 = 4;

/// The test.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variant {
    /// A betting test on paired returns.
    #[default]
    Sequential,
}

/// The table `relic` of an `extend` rung.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The test.
    pub variant: Variant,
    /// One minus the probability of ever admitting a policy that is no better than the baseline.
    pub level: Level,
}

/// The built-in implementation of [`GateRole`].
#[derive(Debug, Clone)]
pub struct ReturnGate {
    level: Level,
    task: GateTask,
    restart_count: u32,
    requested_count: u64,
    last_batch_size: u64,
    /// The differences since the last restart, scaled to the unit interval.
    differences: Histogram,
    /// The returns of the baseline and of the candidate, in all pairs.
    returns: [Moments; 2],
}

impl ReturnGate {
    /// Creates the gate.
    pub fn new(settings: Settings) -> Self {
        Self {
            level: settings.level,
            task: GateTask { pairs: 0, range: [0.0, 1.0], predicted_gain: 0.0 },
            restart_count: 0,
            requested_count: 0,
            last_batch_size: 0,
            differences: Histogram::default(),
            returns: Default::default(),
        }
    }

    fn get_max_difference(&self) -> f64 {
        (self.task.range[1] - self.task.range[0]).max(f64::MIN_POSITIVE)
    }

    fn build_test(&self) -> MeanTest {
        let reserved = RESTART_FRACTION * self.level.alpha();
        let alpha = match self.restart_count {
            0 => self.level.alpha() - reserved,
            count => allocate_alpha(reserved, count),
        };
        MeanTest::new(alpha, alpha)
    }

    /// Decides on the evidence so far. `is_exhausted` is true if no more pairs are available.
    fn select_step(&mut self, is_exhausted: bool) -> Step<GateRole> {
        let (test, max_difference) = (self.build_test(), self.get_max_difference());
        let futility_bound =
            0.5 + FUTILITY_FRACTION * self.task.predicted_gain / max_difference / 2.0;
        let pair_count = self.differences.moments().count;
        let remaining = self.task.pairs - self.requested_count;
        let verdict = if pair_count > 0 && test.is_above(&self.differences, 0.5) {
            let gain = (2.0 * self.differences.moments().mean() - 1.0) * max_difference;
            Verdict::Admitted { extension: Admission { gain } }
        } else if pair_count > 0 && test.is_below(&self.differences, futility_bound.min(1.0)) {
            Verdict::Abstained { reason: GateReason::NoGain }
        } else if is_exhausted || remaining == 0 {
            Verdict::Abstained { reason: GateReason::BudgetExhausted }
        } else {
            self.last_batch_size = (pair_count / 16).clamp(MIN_BATCH_SIZE, 10_000).min(remaining);
            self.requested_count += self.last_batch_size;
            return Step::Request(GateRequest { pairs: self.last_batch_size as u32 });
        };
        Step::Conclude(verdict, self.build_uncertainty(&test))
    }

    /// Returns the gain's confidence sequence, and Student's intervals for the two mean returns.
    fn build_uncertainty(&self, test: &MeanTest) -> Uncertainty {
        let ([min, max], max_difference) = (self.task.range, self.get_max_difference());
        let to_gain = |scaled: f64| (2.0 * scaled - 1.0) * max_difference;
        let Interval { estimate, low, high } = test.compute_interval(&self.differences);
        let gain = Interval { estimate: to_gain(estimate), low: to_gain(low), high: to_gain(high) };
        let [baseline, candidate] = self.returns.map(|returns| {
            let interval = match returns.count {
                0 | 1 => Interval { estimate: f64::midpoint(min, max), low: min, high: max },
                _ => returns.compute_interval(self.level),
            };
            (interval, returns.count, None)
        });
        let rows = [baseline, candidate, (gain, self.differences.moments().count, Some(0.0))];
        let intervals = RETURN_NAMES.into_iter().zip(rows).map(|(name, row)| {
            let (Interval { estimate, low, high }, samples, threshold) = row;
            Estimate { name: name.into(), estimate, low, high, samples, threshold }
        });
        let (method, level) = (METHOD.into(), self.level.get());
        Uncertainty::Estimated { method, level, intervals: intervals.collect() }
    }
}

impl Component<GateRole> for ReturnGate {
    fn start(&mut self, input: &Input<GateRole>) -> Result<Step<GateRole>, Fault> {
        let settings = Settings { level: self.level, ..Settings::default() };
        *self = Self { task: *input.task(), ..Self::new(settings) };
        Ok(self.select_step(false))
    }

    fn observe(&mut self, evidence: &GateEvidence) -> Result<Step<GateRole>, Fault> {
        for &[baseline, candidate] in &evidence.returns {
            self.returns[0].add_value(baseline);
            self.returns[1].add_value(candidate);
            let ([min, max], max_difference) = (self.task.range, self.get_max_difference());
            let (low, high) = (baseline.min(candidate), baseline.max(candidate));
            let tolerance = 1e-9 * max_difference;
            if low < min - tolerance || high > max + tolerance {
                let margin = (high.max(max) - low.min(min)) / 2.0;
                self.task.range = [low.min(min) - margin, high.max(max) + margin];
                self.restart_count += 1;
                self.differences = Histogram::default();
            } else {
                self.differences.add_value(0.5 + (candidate - baseline) / max_difference / 2.0);
            }
        }
        Ok(self.select_step((evidence.returns.len() as u64) < self.last_batch_size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;
    use rungs_packet::{EvidenceRetention, Interface, Origin, Packet, Source, converse};
    use rungs_stats::{Seed, Stream};

    struct Sampler(Stream, fn(&mut Stream) -> [f64; 2]);

    impl Source<GateRole> for Sampler {
        fn collect_evidence(&mut self, request: &GateRequest) -> Result<GateEvidence, Fault> {
            Ok(GateEvidence { returns: (0..request.pairs).map(|_| self.1(&mut self.0)).collect() })
        }
    }

    /// Returns the reason of each of `count` runs of the gate; `None` for an admission.
    fn run_gate(count: u64, sample_pair: fn(&mut Stream) -> [f64; 2]) -> Vec<Option<GateReason>> {
        let origin = Origin::new_unregistered("test");
        let task = GateTask { pairs: 600, range: [0.0, 1.0], predicted_gain: 0.3 };
        let task = Packet::new_exact(origin.clone(), Vec::new(), task);
        let input = Interface::default().open::<GateRole>(task, ()).unwrap();
        let mut gate = ReturnGate::new(Settings::default());
        let mut sampler = Sampler(Seed::new("gate").to_stream(), sample_pair);
        let run_once = |_| {
            let outcome = converse(
                &mut gate,
                &input,
                &mut sampler,
                origin.clone(),
                EvidenceRetention::Discard,
            );
            outcome.unwrap().verdict.body().reason().copied()
        };
        (0..count).map(run_once).collect()
    }

    #[test]
    fn equal_means_preserve_type_i_error_rate() {
        let nulls: [fn(&mut Stream) -> [f64; 2]; 3] = [
            |stream| [(); 2].map(|()| stream.random_bool(0.5).into()),
            // The candidate is usually better, and rarely much worse.
            |stream| [0.95, stream.random_bool(0.95).into()],
            // The losses exceed the range of discovery, so clamping them would show a gain.
            |stream| [0.5, if stream.random_bool(0.9) { 0.6 } else { -0.4 }],
        ];
        for (index, sample_pair) in nulls.into_iter().enumerate() {
            let admission_count = run_gate(300, sample_pair).iter().filter(|r| r.is_none()).count();
            assert!(admission_count <= 15, "null {index}: {admission_count}");
        }
    }

    #[test]
    fn better_candidate_is_admitted_even_beyond_range() {
        assert_eq!(
            run_gate(20, |stream| [0.3, 0.7].map(|p| stream.random_bool(p).into())),
            [None; 20]
        );
        assert_eq!(run_gate(20, |stream| [0.0, 5.0 * stream.random::<f64>()]), [None; 20]);
    }

    #[test]
    fn worse_or_undecided_candidate_is_refused() {
        assert_eq!(run_gate(1, |_| [0.6, 0.4]), [Some(GateReason::NoGain)]);
        let reasons = run_gate(20, |stream| [0.5, 0.515].map(|p| stream.random_bool(p).into()));
        assert!(reasons.contains(&Some(GateReason::BudgetExhausted)), "{reasons:?}");
    }
}
