//! Confidence bounds for a gain whose variance increases with the gain.
//!
//! As in the Wilson interval, each candidate gain is tested with the variance that it implies, so
//! an estimate of zero still has a positive upper bound.

use rungs_stats::Level;

/// The variance of a total gain, in nats, as a function of that total.
#[derive(Debug, Clone, Copy)]
pub(super) struct VarianceModel {
    /// The variance when there is no gain.
    pub null_variance: f64,
    /// The increase in variance per nat of gain.
    pub slope: f64,
}

/// The slope for weak dependence between independent steps, which is approximately the minimum.
const MIN_SLOPE: f64 = 2.0;
/// The slope assumed for an undetected gain, which may be concentrated in rare steps or in runs.
const UNDETECTED_GAIN_SLOPE: f64 = 3.0;

/// Returns the one-sided critical value for an upper bound, which uses the full error rate: a false
/// negative is possible only in a world with memory, where a false positive is not.
pub(super) fn compute_one_sided_critical_value(level: Level, degrees: u64) -> f64 {
    Level::new(1.0 - 2.0 * level.alpha()).unwrap_or(level).compute_t_critical_value(degrees)
}

impl VarianceModel {
    /// Fits the line through `null_variance` at zero gain and `variance` at `total`.
    pub(super) fn fit_line(null_variance: f64, total: f64, variance: f64) -> Self {
        // A total or an excess variance within sampling error is uninformative about the slope.
        let total = total.max(3.0 * libm::sqrt(null_variance)).max(1.0);
        Self { null_variance, slope: ((variance - 1.3 * null_variance) / total).max(MIN_SLOPE) }
    }

    /// Returns the normal score of `total` when there is no gain. Twice the information is then
    /// chi-square, whose skew the Wilson-Hilferty transformation removes.
    pub(super) fn standardize_under_null(self, total: f64) -> f64 {
        let degrees = (2.0 * self.null_variance).max(1.0);
        let variance = 2.0 / (9.0 * degrees);
        (libm::cbrt(1.0 + 2.0 * total / degrees) - 1.0 + variance) / libm::sqrt(variance)
    }

    /// Returns the smallest true total within `critical` standard deviations of `total`.
    pub(super) fn compute_lower_bound(self, total: f64, critical: f64) -> f64 {
        let (centre, radius) = self.solve_quadratic(total, critical);
        if total > 0.0 && radius.is_finite() { (centre - radius).clamp(0.0, total) } else { 0.0 }
    }

    /// Returns the largest true total within `critical` standard deviations of `total`.
    pub(super) fn compute_upper_bound(self, total: f64, critical: f64) -> f64 {
        let conservative = Self { slope: self.slope.max(UNDETECTED_GAIN_SLOPE), ..self };
        // A negative total is sampling error, and must not narrow the bound.
        let (centre, radius) = conservative.solve_quadratic(total.max(0.0), critical);
        centre + radius
    }

    fn solve_quadratic(self, total: f64, critical: f64) -> (f64, f64) {
        let shift = critical * critical * self.slope / 2.0;
        let discriminant =
            shift * shift + 2.0 * shift * total + critical * critical * self.null_variance;
        (total + shift, libm::sqrt(discriminant))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn standardised_distance_to_each_bound_equals_critical_value() {
        let model = VarianceModel { null_variance: 30.0, slope: 5.0 };
        for bound in [model.compute_lower_bound(80.0, 2.5), model.compute_upper_bound(80.0, 2.5)] {
            assert!(((80.0 - bound).abs() / (30.0 + 5.0 * bound).sqrt() - 2.5).abs() < 1e-9);
        }
    }
}
