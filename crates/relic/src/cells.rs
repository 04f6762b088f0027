//! Derives a verdict on a policy from the confidence intervals of all cells.

use rungs_packet::relic::{Policy, Reason, Verdict};
use rungs_stats::Interval;

/// The action with the highest estimated mean in one context.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BestAction {
    action: u32,
    /// The difference between its estimate and the second-highest estimate.
    pub margin: f64,
    /// Whether its interval is above every other action's.
    pub is_separated: bool,
}

/// Returns the best action of each context. `intervals` is row-major, with one row per context.
pub(crate) fn find_best_actions(intervals: &[Interval], action_count: usize) -> Vec<BestAction> {
    let find_best_action = |row: &[Interval]| {
        let best =
            (0..row.len()).rev().max_by(|&a, &b| row[a].estimate.total_cmp(&row[b].estimate));
        let best = best.unwrap_or_default();
        let iter_alternatives = || {
            row.iter().enumerate().filter(|&(i, _)| i != best).map(|(_, alternative)| alternative)
        };
        BestAction {
            action: best as u32,
            margin: iter_alternatives()
                .map(|alternative| row[best].estimate - alternative.estimate)
                .fold(1.0, f64::min),
            is_separated: iter_alternatives().all(|alternative| alternative.high < row[best].low),
        }
    };
    intervals.chunks(action_count.max(1)).map(find_best_action).collect()
}

/// Admits when every best action is separated and the policy is differentiated. An undecided
/// context whose margin is below `min_margin` does not justify more trials; `BudgetSpent` means
/// that more trials could decide it.
pub(crate) fn compute_verdict(best_actions: &[BestAction], min_margin: f64) -> Verdict {
    let policy =
        Policy { actions: best_actions.iter().map(|best_action| best_action.action).collect() };
    let mut undecided =
        (0..).zip(best_actions).filter(|(_, best_action)| !best_action.is_separated);
    let tied = undecided.clone().find(|(_, best_action)| best_action.margin == 0.0);
    // The epsilon keeps rounding error from putting a margin of 8/100 below 0.08.
    let below_margin =
        undecided.clone().find(|(_, best_action)| best_action.margin < min_margin - 1e-12);
    let reason = match (undecided.next(), tied.or(below_margin)) {
        (None, _) if policy.is_differentiated() => return Verdict::Admitted { extension: policy },
        (None, _) => return Verdict::Rejected { reason: Reason::NotDifferentiated },
        _ if tied.is_none() && !policy.is_differentiated() => Reason::NotDifferentiated,
        (_, Some((context, best_action))) => {
            Reason::SmallMargin { context, margin: best_action.margin }
        }
        (Some((context, _)), None) => Reason::BudgetSpent { context },
    };
    Verdict::Abstained { reason }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rungs_stats::{Level, wilson};

    fn format_verdict(wins_of_80: [u64; 4]) -> String {
        let intervals = wins_of_80.map(|wins| wilson(wins, 80, Level::default().jointly(4)));
        compute_verdict(&find_best_actions(&intervals, 2), 0.08).to_string()
    }

    #[test]
    fn returns_expected_verdict_for_each_interval_pattern() {
        assert_eq!(format_verdict([56, 24, 24, 56]), "admitted");
        assert_eq!(
            format_verdict([56, 24, 56, 24]),
            "rejected: one action looks best after every response"
        );
        assert_eq!(
            format_verdict([56, 24, 45, 35]),
            "abstained: one action looks best after every response"
        );
        assert_eq!(
            format_verdict([56, 24, 37, 43]),
            "abstained: the margin in context 1 is 0.075, too small to justify more trials"
        );
        assert_eq!(
            format_verdict([56, 24, 33, 47]),
            "abstained: the budget is spent, and context 1 is still open"
        );
    }
}
