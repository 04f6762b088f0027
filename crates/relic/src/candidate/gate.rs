//! Evaluates a comparison against each clause of the gate.

use std::ops::Deref;

use rungs_packet::candidate::{Clause, ClauseStatus, Comparison, Criterion, GateResult, Outcomes};
use rungs_stats::{Interval, estimate_paired_difference, estimate_unpaired_difference, wilson};

use super::{Error, Settings, Variant};

/// A gate with validated thresholds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ThresholdGate(Settings);

/// An immutable candidate that passed a gate. Only [`ThresholdGate::admit_candidate`] creates one.
///
/// ```compile_fail
/// let forged = rungs_relic::candidate::Admitted("my policy");
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Admitted<T>(T);

impl<T> Deref for Admitted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Settings {
    /// Validates the thresholds and builds the gate.
    ///
    /// # Errors
    /// Returns an error for the first threshold that is out of range.
    pub fn build_gate(self) -> Result<ThresholdGate, Error> {
        for (name, fraction) in [("success", self.success), ("trigger", self.trigger)] {
            if !(0.0..=1.0).contains(&fraction) {
                return Err(Error::Fraction(name, fraction));
            }
        }
        if !(-1.0..=1.0).contains(&self.gain) {
            return Err(Error::Gain(self.gain));
        }
        Ok(ThresholdGate(self))
    }
}

impl ThresholdGate {
    /// Freezes `candidate` if `comparison` meets every clause.
    pub fn admit_candidate<T>(&self, candidate: T, comparison: Comparison) -> Option<Admitted<T>> {
        (self.evaluate_comparison(comparison).standing == ClauseStatus::Met)
            .then_some(Admitted(candidate))
    }

    /// Evaluates `comparison` against each clause, assuming that its episodes are independent.
    pub fn evaluate_comparison(&self, comparison: Comparison) -> GateResult {
        let Settings { level, success, gain, trigger, invalid, .. } = self.0;
        let record = comparison.count_candidate_outcomes();
        let count = record.episode_count();
        let (gain_interval, compared_count) = match comparison.outcomes {
            Outcomes::Paired(pairs) => {
                (estimate_paired_difference(pairs.candidate, pairs.baseline, count, level), count)
            }
            Outcomes::Unpaired { baseline, .. } => {
                let [first, second] =
                    [record, baseline].map(|record| (record.won, record.episode_count()));
                (estimate_unpaired_difference(first, second, level), first.1.min(second.1))
            }
        };
        let evaluate_rate = |criterion, threshold, hits| {
            self.evaluate_clause(criterion, threshold, wilson(hits, count, level), count)
        };
        let mut clauses = vec![
            evaluate_rate(Criterion::Success, success, record.won),
            self.evaluate_clause(Criterion::Gain, gain, gain_interval, compared_count),
        ];
        clauses.extend(
            comparison.triggered.map(|hits| evaluate_rate(Criterion::Trigger, trigger, hits)),
        );
        clauses.extend(comparison.invalid.map(|observed| {
            let standing =
                if observed <= invalid { ClauseStatus::Met } else { ClauseStatus::Missed };
            build_clause(
                Criterion::Invalid,
                invalid as f64,
                Interval::from_point(observed as f64),
                standing,
            )
        }));
        let standing =
            clauses.iter().map(|clause| clause.standing).fold(ClauseStatus::Met, Ord::max);
        GateResult { standing, clauses, comparison }
    }

    fn evaluate_clause(
        &self,
        criterion: Criterion,
        threshold: f64,
        observed: Interval,
        count: u64,
    ) -> Clause {
        let tested = match self.0.variant {
            Variant::Estimate => Interval::from_point(observed.estimate),
            Variant::Interval => observed,
        };
        let standing = match count {
            1.. if tested.low >= threshold => ClauseStatus::Met,
            1.. if tested.high < threshold => ClauseStatus::Missed,
            _ => ClauseStatus::Open,
        };
        build_clause(criterion, threshold, observed, standing)
    }
}

fn build_clause(
    criterion: Criterion,
    threshold: f64,
    observed: Interval,
    standing: ClauseStatus,
) -> Clause {
    let Interval { estimate, low, high } = observed;
    Clause { criterion, threshold, estimate, low, high, standing }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rungs_packet::candidate::{Pairs, WinLossCounts};
    use rungs_stats::Seed;

    use super::*;

    fn build_paired_comparison(both: u64, candidate: u64, neither: u64) -> Comparison {
        let outcomes = Outcomes::Paired(Pairs { both, baseline: 0, candidate, neither });
        Comparison { outcomes, triggered: Some(both + candidate + neither), invalid: Some(0) }
    }

    fn create_gate(variant: Variant) -> ThresholdGate {
        Settings { variant, ..Settings::default() }.build_gate().unwrap()
    }

    #[test]
    fn rejects_thresholds_given_as_percentages() {
        let defaults = Settings::default();
        assert_eq!(
            Settings { success: 75.0, ..defaults }.build_gate(),
            Err(Error::Fraction("success", 75.0))
        );
        assert_eq!(Settings { gain: 50.0, ..defaults }.build_gate(), Err(Error::Gain(50.0)));
    }

    #[test]
    fn each_clause_rejects_independently() {
        let (gate, passing) = (create_gate(Variant::Estimate), build_paired_comparison(2, 4, 2));
        assert!(gate.admit_candidate((), Comparison { triggered: Some(6), ..passing }).is_some());
        for (comparison, criterion) in [
            (build_paired_comparison(0, 5, 3), Criterion::Success),
            (build_paired_comparison(5, 3, 0), Criterion::Gain),
            (Comparison { triggered: Some(5), ..passing }, Criterion::Trigger),
            (Comparison { invalid: Some(1), ..passing }, Criterion::Invalid),
        ] {
            let clauses = gate.evaluate_comparison(comparison).clauses;
            let missed = clauses.iter().filter(|clause| clause.standing == ClauseStatus::Missed);
            assert_eq!(missed.map(|clause| clause.criterion).collect::<Vec<_>>(), [criterion]);
            assert_eq!(gate.admit_candidate((), comparison), None);
        }
    }

    #[test]
    fn insufficient_evidence_leaves_gate_undecided() {
        let compute_standing =
            |variant, comparison| create_gate(variant).evaluate_comparison(comparison).standing;
        assert_eq!(
            compute_standing(Variant::Estimate, build_paired_comparison(0, 0, 0)),
            ClauseStatus::Open
        );
        assert_eq!(
            compute_standing(Variant::Interval, build_paired_comparison(0, 8, 0)),
            ClauseStatus::Open
        );
        assert_eq!(
            compute_standing(Variant::Interval, build_paired_comparison(0, 13, 0)),
            ClauseStatus::Met
        );
        assert_eq!(
            compute_standing(Variant::Interval, build_paired_comparison(0, 2, 11)),
            ClauseStatus::Missed
        );
    }

    #[test]
    fn unpaired_results_pass_at_exact_threshold_without_trigger() {
        let [baseline, candidate] = [9, 19].map(|won| WinLossCounts { won, lost: 20 - won });
        let outcomes = Outcomes::Unpaired { baseline, candidate };
        let judgement = create_gate(Variant::Estimate).evaluate_comparison(Comparison {
            outcomes,
            triggered: None,
            invalid: None,
        });
        assert_eq!((judgement.standing, judgement.clauses.len()), (ClauseStatus::Met, 2));
    }

    #[test]
    fn interval_variant_bounds_false_admission_rate() {
        let mut stream = Seed::new("candidate gate").to_stream();
        for count in [13, 30, 200] {
            let admitted = (0..4000).filter(|_| {
                let won = (0..count).filter(|_| stream.random_bool(0.75)).count() as u64;
                create_gate(Variant::Interval)
                    .admit_candidate((), build_paired_comparison(0, won, count - won))
                    .is_some()
            });
            assert!(admitted.count() < 140, "{count}");
        }
    }
}
