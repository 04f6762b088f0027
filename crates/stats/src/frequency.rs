//! Samples stored as sorted distinct values with their counts.

use crate::Moments;

/// A sample of finite values. It does not store their order, so no statistic can depend on it.
///
/// ```
/// let sample: rungs_stats::FrequencyTable = [3.0, 1.0, 3.0, 1.0].into_iter().collect();
/// assert_eq!(sample.entries(), [(1.0, 2), (3.0, 2)]);
/// assert_eq!(sample.mean(), 2.0);
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FrequencyTable {
    entries: Vec<(f64, u64)>,
    count: u64,
    mean: f64,
}

impl FrequencyTable {
    /// Creates a sample from `(value, count)` entries in any order. Values may repeat.
    pub fn from_counts(counts: impl IntoIterator<Item = (f64, u64)>) -> Self {
        let mut entries: Vec<(f64, u64)> = Vec::new();
        for (value, count) in counts.into_iter().filter(|entry| entry.1 > 0) {
            // Binary scores and their differences have so few values that they need no sorting.
            match entries.iter_mut().take(3).find(|entry| entry.0 == value) {
                Some(entry) => entry.1 += count,
                // Adding zero converts -0 to 0, which `total_cmp` would distinguish.
                None => entries.push((value + 0.0, count)),
            }
        }
        entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        entries.dedup_by(|next, kept| {
            let is_equal = next.0 == kept.0;
            kept.1 += if is_equal { next.1 } else { 0 };
            is_equal
        });
        entries.shrink_to_fit();
        let count = entries.iter().map(|entry| entry.1).sum::<u64>();
        let sum = entries.iter().fold(0.0, |sum, &(value, count)| sum + value * count as f64);
        Self { entries, count, mean: sum / count.max(1) as f64 }
    }

    /// Creates a binary sample of `count` values, of which `successes` are 1.
    pub fn from_successes(successes: u64, count: u64) -> Self {
        Self::from_counts([(0.0, count - successes), (1.0, successes)])
    }

    /// The distinct values in increasing order, each with its count.
    pub fn entries(&self) -> &[(f64, u64)] {
        &self.entries
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The mean, or 0 for an empty sample.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// Returns the number of values equal to `value`.
    pub fn count_value(&self, value: f64) -> u64 {
        let index = self.entries.binary_search_by(|entry| entry.0.total_cmp(&value));
        index.map_or(0, |index| self.entries[index].1)
    }

    /// Whether every value is 0 or 1.
    pub fn is_binary(&self) -> bool {
        self.count_value(0.0) + self.count_value(1.0) == self.count
    }

    /// Returns the unbiased variance, or 0 if there are fewer than 2 values.
    pub fn compute_variance(&self) -> f64 {
        let square_deviation =
            |&(value, count): &(f64, u64)| (value - self.mean) * (value - self.mean) * count as f64;
        self.entries.iter().map(square_deviation).sum::<f64>() / (self.count.max(2) - 1) as f64
    }

    /// Returns the sample of `transform` applied to each value.
    pub fn map_values(&self, transform: impl Fn(f64) -> f64) -> Self {
        Self::from_counts(self.entries.iter().map(|&(value, count)| (transform(value), count)))
    }

    /// Returns the count, sum and sum of squares.
    pub fn to_moments(&self) -> Moments {
        let mut moments = Moments::default();
        for &(value, count) in &self.entries {
            let sum = value * count as f64;
            moments.merge_sample(Moments { count, sum, squares: sum * value });
        }
        moments
    }
}

impl FromIterator<f64> for FrequencyTable {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self::from_counts(values.into_iter().map(|value| (value, 1)))
    }
}
