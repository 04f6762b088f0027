//! The summary statistics that sequential tests use. Neither type stores the order of the values.

use crate::Moments;

/// A summary of values from 0 to 1.
pub trait Sample {
    /// Returns the count, sum and sum of squares.
    fn moments(&self) -> Moments;

    /// Returns the summary of `1 - x`, which turns a test for a high mean into one for a low mean.
    fn to_complement(&self) -> Self;

    /// Returns weighted values on which the wealth of any bet `1 + b (x - m)` with `b >= 0` is at
    /// most its wealth on the original values.
    fn iter_worst_case(&self) -> impl Iterator<Item = (f64, f64)>;
}

impl Sample for Moments {
    fn moments(&self) -> Moments {
        *self
    }

    fn to_complement(&self) -> Self {
        let sum = (self.count as f64 - self.sum).max(0.0);
        Self { count: self.count, sum, squares: (sum - (self.sum - self.squares)).max(0.0) }
    }

    /// Returns two values with these moments, one of them 0. The logarithm has a positive third
    /// derivative, so it lies above the parabola that equals it at 0 and is tangent at the other.
    fn iter_worst_case(&self) -> impl Iterator<Item = (f64, f64)> {
        // Rounding could otherwise make the variance negative.
        let upper_value = (self.squares / self.sum).max(self.mean()).clamp(f64::MIN_POSITIVE, 1.0);
        let upper_weight = self.sum / upper_value;
        [(0.0, self.count as f64 - upper_weight), (upper_value, upper_weight)].into_iter()
    }
}

const BIN_COUNT: usize = 512;

/// A histogram of values from 0 to 1, each split between the two nearest multiples of 1/512.
///
/// It gives more power than moments when most values are near the centre, as paired differences
/// are. A mean-preserving spread can only decrease the log wealth, so binning is conservative.
#[derive(Debug, Clone, PartialEq)]
pub struct Histogram {
    moments: Moments,
    weights: Vec<f64>,
}

impl Histogram {
    /// Creates a histogram from `(value, count)` entries. Values are clamped to the unit interval.
    pub fn from_counts(entries: impl IntoIterator<Item = (f64, u64)>) -> Self {
        let mut histogram = Self::default();
        entries.into_iter().for_each(|(value, count)| histogram.add_repeated(value, count));
        histogram
    }

    /// Adds `value`, clamped to the unit interval.
    pub fn add_value(&mut self, value: f64) {
        self.add_repeated(value, 1);
    }

    #[inline]
    fn add_repeated(&mut self, value: f64, count: u64) {
        let (value, weight) = (value.clamp(0.0, 1.0), count as f64);
        let lower_index = ((value * BIN_COUNT as f64) as usize).min(BIN_COUNT - 1);
        let upper_fraction = value * BIN_COUNT as f64 - lower_index as f64;
        self.weights[lower_index] += weight * (1.0 - upper_fraction);
        self.weights[lower_index + 1] += weight * upper_fraction;
        let sum = weight * value;
        self.moments.merge_sample(Moments { count, sum, squares: sum * value });
    }

    /// Rescales the histogram to `count` values with the same distribution.
    pub fn scale_to_count(&mut self, count: u64) {
        let factor = count as f64 / self.moments.count.max(1) as f64;
        self.weights.iter_mut().for_each(|weight| *weight *= factor);
        self.moments = self.moments.scale_to_count(count);
    }
}

impl Default for Histogram {
    fn default() -> Self {
        Self { moments: Moments::default(), weights: vec![0.0; BIN_COUNT + 1] }
    }
}

impl FromIterator<f64> for Histogram {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self::from_counts(values.into_iter().map(|value| (value, 1)))
    }
}

impl Sample for Histogram {
    fn moments(&self) -> Moments {
        self.moments
    }

    fn to_complement(&self) -> Self {
        let weights = self.weights.iter().rev().copied().collect();
        Self { moments: self.moments.to_complement(), weights }
    }

    fn iter_worst_case(&self) -> impl Iterator<Item = (f64, f64)> {
        let knots = (0..=BIN_COUNT).map(|index| index as f64 / BIN_COUNT as f64);
        knots.zip(self.weights.iter().copied()).filter(|&(_, weight)| weight > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;
    use rand::RngExt;

    #[test]
    fn summary_log_wealth_is_lower_bound() {
        let mut stream = Seed::new("summaries").to_stream();
        for _ in 0..500 {
            let (power, bound) = (stream.random_range(0.1..5.0), stream.random_range(0.01..1.0));
            let bet_size = stream.random::<f64>() / bound;
            let values: Vec<f64> = (0..12).map(|_| libm::pow(stream.random(), power)).collect();
            let compute_log_growth =
                |(value, weight): (f64, f64)| weight * libm::log1p(bet_size * (value - bound));
            let exact_log_wealth: f64 =
                values.iter().map(|value| compute_log_growth((1.0 - value, 1.0))).sum();
            let moments = values.iter().copied().collect::<Moments>().to_complement();
            let histogram = values.iter().copied().collect::<Histogram>().to_complement();
            assert!(
                moments.iter_worst_case().map(compute_log_growth).sum::<f64>()
                    <= exact_log_wealth + 1e-9
            );
            let lower_bound: f64 = histogram.iter_worst_case().map(compute_log_growth).sum();
            assert!(exact_log_wealth - 0.5 < lower_bound && lower_bound <= exact_log_wealth + 1e-9);
        }
    }
}
