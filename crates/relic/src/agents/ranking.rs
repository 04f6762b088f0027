//! Decides all pairs of several agents at one family-wise error rate.

use rayon::prelude::*;
use rungs_stats::{Interval, run_step_down};

use super::gain::{GainTest, Method};
use super::procedure::Procedure;
use super::sample::{GainEstimate, PairEvidence};

/// The decision on one pair of agents.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PairDecision {
    /// Whether the better agent, or else the one with the higher mean, is the pair's candidate.
    pub is_candidate_ahead: bool,
    /// Whether that agent is significantly better.
    pub is_decided: bool,
    /// Whether the pair is undecided, and its gain is within the tolerance in both directions.
    pub is_equivalent: bool,
    /// That agent's gain over the other. The intervals of all pairs have simultaneous coverage.
    pub gain: GainEstimate,
    /// The test that was applied.
    pub method: Method,
}

/// Returns a decision for each of `pairs`, which are at most all pairs of the procedure's agents.
///
/// The probability of declaring any two equal agents different is at most the procedure's alpha.
pub fn decide_pairs(procedure: &Procedure, pairs: &[PairEvidence]) -> Vec<PairDecision> {
    let build_tests = |evidence: &PairEvidence| {
        evidence.build_adverse_samples().map(|sample| GainTest::new(procedure, sample, 0.0))
    };
    // Each state has the tests of both directions, and the index of the significant one.
    let mut states: Vec<([GainTest<'_>; 2], Option<usize>)> =
        pairs.par_iter().map(|evidence| (build_tests(evidence), None)).collect();
    let untested_count =
        rungs_stats::count_pairs(procedure.agent_count).saturating_sub(pairs.len());
    let last_alpha =
        run_step_down(procedure.agent_count, procedure.design.level.alpha(), |alpha| {
            states.par_iter_mut().filter(|state| state.1.is_none()).for_each(
                |(tests, direction)| {
                    *direction = tests.iter().position(|test| test.is_significant(alpha / 2.0));
                },
            );
            untested_count + states.iter().filter(|state| state.1.is_none()).count()
        });
    let build_decision =
        |((tests, direction), evidence): (&([GainTest<'_>; 2], _), &PairEvidence)| {
            let (direction, gain): (Option<usize>, _) =
                (*direction, evidence.observed.compute_gain());
            let (ahead, is_decided) =
                (direction.unwrap_or(usize::from(gain < 0.0)), direction.is_some());
            let [low, negated_high] = [ahead, 1 - ahead]
                .map(|index| tests[index].compute_lower_bound(procedure.compute_pair_alpha()));
            let interval = Interval {
                estimate: if ahead == 0 { gain } else { -gain },
                low: if is_decided { low.max(0.0) } else { low },
                high: -negated_high,
            };
            let is_negligible =
                |tolerance: f64| -interval.low < tolerance && interval.high < tolerance;
            let project_count = || tests[ahead].project_unit_count(last_alpha / 2.0);
            PairDecision {
                is_candidate_ahead: ahead == 0,
                is_decided,
                is_equivalent: !is_decided && procedure.design.tolerance.is_some_and(is_negligible),
                gain: GainEstimate {
                    interval,
                    p_value: tests[ahead].compute_final_p_value(),
                    projected_count: (!is_decided).then(project_count).flatten(),
                },
                method: tests[ahead].method(),
            }
        };
    states.par_iter().zip(pairs).map(build_decision).collect()
}
