//! The null distribution of a table entry, where the outcome is independent of history.
//!
//! A context's table counts its visits by history (the cell) and outcome. Shuffling the outcomes
//! makes each entry hypergeometric, so its mean and variance follow from the margins alone.

use std::sync::LazyLock;

/// From this expected count on, the first term of the expansion is within 0.005 nats.
const MIN_ASYMPTOTIC_COUNT: f64 = 20.0;

/// Returns the natural logarithm of `count`, or 0 if `count` is 0.
#[inline]
pub(super) fn compute_log_count(count: u32) -> f64 {
    static SMALL: LazyLock<Vec<f64>> =
        LazyLock::new(|| (0..4096).map(|count| libm::log(f64::from(count.max(1)))).collect());
    SMALL.get(count as usize).copied().unwrap_or_else(|| libm::log(f64::from(count)))
}

/// The margins of an entry: the visits of its context, of its cell and of its outcome.
#[derive(Clone, Copy)]
pub(super) struct Margins {
    visits: u32,
    cell: u32,
    outcome: u32,
    /// The logarithm of the expected count.
    ln_expected: f64,
}

/// The terms of an entry's statistics that depend only on its margins.
struct NullMoments {
    /// The mean of [`Margins::compute_information`].
    bias: f64,
    /// The regression slope of the information on the count, and the residual variance.
    slope: f64,
    variance: f64,
}

/// Sums over tables, in nats.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    /// The plug-in information.
    pub plug_in: f64,
    /// The mean of `plug_in` under permutations.
    pub bias: f64,
    /// The variance of `plug_in` under permutations.
    pub variance: f64,
}

impl Totals {
    pub(super) fn compute_gain(&self) -> f64 {
        self.plug_in - self.bias
    }

    pub(super) fn merge_totals(&mut self, other: &Self) {
        self.plug_in += other.plug_in;
        self.bias += other.bias;
        self.variance += other.variance;
    }

    /// Adds the terms that depend only on a table's margins. Entries with equal margins are computed
    /// once, so the cost is bounded by `visits` regardless of the number of empty entries.
    pub(super) fn add_null_moments(
        &mut self,
        visits: u32,
        cells: &mut [u32],
        outcomes: &mut [u32],
    ) {
        cells.sort_unstable();
        outcomes.sort_unstable();
        let compute_fraction =
            |equal: &[u32]| equal.len() as f64 * f64::from(equal[0]) / f64::from(visits);
        // The margins are fixed, so slopes add variance only as far as cell and outcome interact.
        let distinct =
            outcomes.chunk_by(u32::eq).map(|equal| (equal, Margins::new(visits, equal[0]), 0.0));
        let mut by_outcome: Vec<_> = distinct.collect();
        let (mut interaction, mut overall) = (0.0, 0.0);
        for cells in cells.chunk_by(u32::eq) {
            let (mut mean, mut square) = (0.0, 0.0);
            for (outcomes, margins, by_outcome) in &mut by_outcome {
                let entries = (cells.len() * outcomes.len()) as f64;
                let entry = margins.with_cell_size(cells[0]).compute_null_moments();
                self.bias += entries * entry.bias;
                self.variance += entries * entry.variance;
                mean += compute_fraction(outcomes) * entry.slope;
                square += compute_fraction(outcomes) * entry.slope * entry.slope;
                *by_outcome += compute_fraction(cells) * entry.slope;
            }
            interaction += compute_fraction(cells) * (square - mean * mean);
            overall += compute_fraction(cells) * mean;
        }
        for (outcomes, _, mean) in by_outcome {
            interaction -= compute_fraction(outcomes) * (mean - overall) * (mean - overall);
        }
        self.variance += f64::from(visits) * interaction.max(0.0);
    }
}

impl Margins {
    /// The margins of an outcome's entry in a cell of one visit.
    pub(super) fn new(visits: u32, outcome: u32) -> Self {
        Self {
            visits,
            cell: 1,
            outcome,
            ln_expected: compute_log_count(outcome) - compute_log_count(visits),
        }
    }

    /// Returns these margins for a cell with `cell` visits, reusing the computed logarithms.
    #[inline]
    pub(super) fn with_cell_size(self, cell: u32) -> Self {
        Self { cell, ln_expected: self.ln_expected + compute_log_count(cell), ..self }
    }

    #[inline]
    fn compute_expected_count(self) -> f64 {
        f64::from(self.cell) * f64::from(self.outcome) / f64::from(self.visits)
    }

    /// Returns the expected count of the entry under the null, with one of its visits excluded.
    #[inline]
    fn compute_leave_one_out_count(self) -> f64 {
        f64::from(self.cell - 1) * f64::from(self.outcome - 1) / f64::from(self.visits - 1)
    }

    /// Returns the entry's term of the plug-in mutual information, multiplied by `visits`.
    #[inline]
    pub(super) fn compute_information(self, count: u32) -> f64 {
        f64::from(count) * (compute_log_count(count) - self.ln_expected)
    }

    /// Approximates the decrease in corrected information when one of the entry's visits is removed.
    #[inline]
    pub(super) fn compute_influence(self, count: u32) -> f32 {
        let others = self.compute_leave_one_out_count() as f32;
        libm::logf(((count - 1) as f32 + 0.4) / (others + 0.4))
    }

    fn compute_null_moments(self) -> NullMoments {
        let [visits, cell, outcome] = [self.visits, self.cell, self.outcome].map(f64::from);
        let (expected, freedom) =
            (self.compute_expected_count(), (1.0 - cell / visits) * (1.0 - outcome / visits));
        if expected >= MIN_ASYMPTOTIC_COUNT {
            let (bias, variance) = (freedom * visits / (visits - 1.0) / 2.0, freedom / 2.0);
            return NullMoments { bias, slope: 1.0, variance };
        }
        let (bias, slope, variance) = self.compute_hypergeometric_moments();
        let variance = variance / freedom;
        NullMoments { bias, slope, variance }
    }

    /// Returns the mean of the information, its slope on the count, and the residual variance.
    fn compute_hypergeometric_moments(self) -> (f64, f64, f64) {
        let Self { visits, cell, outcome, .. } = self;
        let (expected, min_count) =
            (self.compute_expected_count(), cell.saturating_sub(visits - outcome));
        let [mut weight, mut total, mut mean, mut square, mut cross, mut count_variance] =
            [1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        for count in min_count..=cell.min(outcome) {
            let (value, excess) = (self.compute_information(count), f64::from(count) - expected);
            total += weight;
            mean += weight * value;
            square += weight * value * value;
            cross += weight * value * excess;
            count_variance += weight * excess * excess;
            weight *= f64::from(cell - count) * f64::from(outcome - count)
                / (f64::from(count + 1) * f64::from((visits - outcome) + count + 1 - cell));
            if excess > 1.0 && weight < 1e-6 * total * expected.min(1.0) {
                break;
            }
        }
        let mean = mean / total;
        (
            mean,
            cross / count_variance,
            ((square - cross * cross / count_variance) / total - mean * mean).max(0.0),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::seq::SliceRandom;
    use rungs_stats::{Moments, Seed};

    #[test]
    fn null_moments_match_sampled_permutations() {
        let stream = &mut Seed::new("shuffles").to_stream();
        for (cells, outcomes) in [
            (vec![2; 30], vec![20, 20, 10, 10]),
            (vec![40, 9, 5, 3, 2, 1], vec![30, 20, 7, 2, 1]),
            (vec![200, 100, 100], vec![300, 100]),
        ] {
            let visits = cells.iter().sum();
            let expand_codes = |sizes: &[u32]| -> Vec<usize> {
                sizes
                    .iter()
                    .enumerate()
                    .flat_map(|(code, &size)| vec![code; size as usize])
                    .collect()
            };
            let entries: Vec<_> = (cells.iter())
                .flat_map(|&cell| {
                    outcomes
                        .iter()
                        .map(move |&outcome| Margins::new(visits, outcome).with_cell_size(cell))
                })
                .collect();
            let (histories, mut results) = (expand_codes(&cells), expand_codes(&outcomes));
            let shuffles: Moments = (0..4000)
                .map(|_| {
                    results.shuffle(stream);
                    let mut table = vec![0; entries.len()];
                    histories
                        .iter()
                        .zip(&results)
                        .for_each(|(h, y)| table[h * outcomes.len() + y] += 1);
                    entries
                        .iter()
                        .zip(table)
                        .map(|(entry, count)| entry.compute_information(count))
                        .sum()
                })
                .collect();
            let mut totals = Totals::default();
            totals.add_null_moments(visits, &mut cells.clone(), &mut outcomes.clone());
            let Totals { bias, variance, .. } = totals;
            assert!(
                (shuffles.mean() - bias).abs() < 4.0 * shuffles.compute_standard_error(),
                "{cells:?}"
            );
            let ratio = variance / shuffles.compute_variance();
            assert!((0.8..1.3).contains(&ratio), "{cells:?}: {ratio}");
        }
    }
}
