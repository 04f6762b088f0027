//! Trial allocation. The gate's validity does not depend on this module.

use rungs_stats::Moments;

/// Trials of one action in one context.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Batch {
    /// The context's index.
    pub context: usize,
    /// The action's index.
    pub action: usize,
    /// How many trials to run.
    pub trials: u64,
}

/// Returns a batch size that grows with `count` after 50 trials, so rounds are logarithmic in it.
pub(crate) fn compute_batch_size(count: u64, batch: u64) -> u64 {
    batch.max(count / 50 * batch.min(10))
}

/// Calls `request_trials` with each action and trial count for a context's undecided comparisons.
///
/// `best_action` is in every comparison, so its target count is the Euclidean norm of the counts of
/// `alternatives`, which is optimal at equal variances. An alternative that has more trials than
/// `best_action` gets none.
pub(super) fn allocate_trials(
    row: &[Moments],
    best_action: usize,
    alternatives: &[usize],
    batch: u64,
    mut request_trials: impl FnMut(usize, u64),
) {
    let best_count = row[best_action].count;
    let mut squares = 0.0;
    for &alternative in alternatives {
        let count = row[alternative].count;
        let trials = if count <= best_count { compute_batch_size(count, batch) } else { 0 };
        request_trials(alternative, trials);
        let target_count = (count + trials) as f64;
        squares += target_count * target_count;
    }
    request_trials(
        best_action,
        (squares.sqrt() as u64).saturating_sub(best_count).min(batch.max(best_count)),
    );
}

/// Scales `batches` down proportionally to a total of at most `remaining` trials.
pub(super) fn scale_to_budget(batches: &mut Vec<Batch>, remaining: u64) {
    let mut requested: u128 = batches.iter().map(|batch| u128::from(batch.trials)).sum();
    let mut remaining = u128::from(remaining);
    if requested <= remaining {
        return;
    }
    batches.retain_mut(|batch| {
        let granted = u128::from(batch.trials) * remaining / requested.max(1);
        requested -= u128::from(batch.trials);
        remaining -= granted;
        batch.trials = granted as u64;
        granted > 0
    });
}
