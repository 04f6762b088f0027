//! Decides whether a candidate agent may replace its baseline.

use rungs_stats::Interval;

use super::gain::{GainTest, Method};
use super::procedure::Procedure;
use super::sample::{GainEstimate, PairEvidence};

/// The result of the comparison.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ComparisonResult {
    /// The candidate gains more than the margin.
    Better,
    /// The candidate is worse than the baseline, and by more than a negative margin allows.
    Worse,
    /// The candidate's gain is less than the margin plus the tolerance, if there is one.
    TooSmall,
    /// The observed results give a decision that the missing ones could reverse.
    DependsOnMissing,
    /// The comparison is undecided at the schedule's last look.
    Inconclusive,
    /// The comparison is undecided, and the budget is exhausted.
    BudgetExhausted,
    /// The comparison is undecided: the additional units for the baseline and the candidate.
    Undecided([u64; 2]),
}

/// The gate for one candidate. The probability of ever returning `Better` incorrectly is at most
/// the alpha of the procedure's level, and likewise for `Worse`.
#[derive(Debug, Clone, Copy)]
pub struct CandidateGate<'a> {
    /// The schedule, the error rates and the tolerance.
    pub procedure: &'a Procedure,
    /// The gain that the candidate must exceed. A negative one tests for non-inferiority.
    pub margin: f64,
}

impl CandidateGate<'_> {
    /// Returns the decision on `evidence`. It holds for any values of the missing results.
    pub fn decide_comparison(&self, evidence: &PairEvidence) -> ComparisonResult {
        if let Some(result) = self.find_significant_result(evidence) {
            return result;
        }
        if evidence.extremes.is_some()
            && self.find_significant_result(&evidence.observed.clone().into()).is_some()
        {
            return ComparisonResult::DependsOnMissing;
        }
        let (counts, design) = (evidence.observed.count_units(), &self.procedure.design);
        let remaining = design.budget.saturating_sub(counts[0] + counts[1]) / 2;
        match self.procedure.plan_next_look(counts) {
            None => ComparisonResult::Inconclusive,
            Some(_) if remaining == 0 => ComparisonResult::BudgetExhausted,
            Some(target) => ComparisonResult::Undecided(
                counts.map(|count| target.saturating_sub(count).min(remaining)),
            ),
        }
    }

    /// Estimates the gain, with bounds that agree with `result`, the decision on `evidence`.
    pub fn estimate_gain(
        &self,
        evidence: &PairEvidence,
        result: ComparisonResult,
    ) -> (GainEstimate, Method) {
        let (alpha, [better, worse]) =
            (self.procedure.design.level.alpha(), self.build_tests(evidence));
        let high = -worse.compute_lower_bound(alpha);
        let interval = Interval {
            estimate: evidence.observed.compute_gain(),
            low: better.compute_lower_bound(alpha),
            high: match self.find_futility_margin() {
                Some(limit) if result == ComparisonResult::TooSmall => high.min(limit),
                _ => high,
            },
        };
        let project_count = || {
            let tests = self.build_tests(&evidence.observed.clone().into());
            tests.iter().find_map(|test| test.project_unit_count(alpha))
        };
        let is_undecided = matches!(result, ComparisonResult::Undecided(_));
        let projected_count = is_undecided.then(project_count).flatten();
        let p_value = better.compute_final_p_value();
        (GainEstimate { interval, p_value, projected_count }, better.method())
    }

    /// Returns the tests that the candidate is better, and that it is worse.
    fn build_tests(&self, evidence: &PairEvidence) -> [GainTest<'_>; 2] {
        let [forward, backward] = evidence.build_adverse_samples();
        [(forward, self.margin), (backward, (-self.margin).max(0.0))]
            .map(|(sample, margin)| GainTest::new(self.procedure, sample, margin))
    }

    /// Returns the gain below which the gate abstains; `None` if that would imply `Worse`.
    fn find_futility_margin(&self) -> Option<f64> {
        let tolerance = self.procedure.design.tolerance;
        (tolerance.is_some() || self.margin > 0.0).then(|| self.margin + tolerance.unwrap_or(0.0))
    }

    fn find_significant_result(&self, evidence: &PairEvidence) -> Option<ComparisonResult> {
        let design = &self.procedure.design;
        let (alpha, [better, worse]) = (design.level.alpha(), self.build_tests(evidence));
        if better.is_significant(alpha) {
            return Some(ComparisonResult::Better);
        }
        if worse.is_significant(alpha) {
            return Some(ComparisonResult::Worse);
        }
        let (limit, [_, backward]) =
            (self.find_futility_margin()?, evidence.build_adverse_samples());
        // The reported upper bound has the error rate `alpha`, and must not exceed `limit`.
        let beta = design.power.alpha().min(alpha);
        let is_futile = GainTest::new(self.procedure, backward, -limit).is_significant(beta);
        is_futile.then_some(ComparisonResult::TooSmall)
    }
}
