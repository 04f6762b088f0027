//! Confidence levels.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// A two-sided confidence level, at least 0.5 and below 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Level {
    level: f64,
    z: f64,
}

/// The error for a value that is not a valid confidence level.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("a confidence level must be at least 0.5 and below 1, such as 0.95; got {0}")]
pub struct LevelError(f64);

impl Level {
    /// Validates `level`.
    ///
    /// # Errors
    /// Returns an error if `level` is below 0.5, at least 1, or NaN.
    pub fn new(level: f64) -> Result<Self, LevelError> {
        if (0.5..1.0).contains(&level) {
            Ok(Self::new_unchecked(level))
        } else {
            Err(LevelError(level))
        }
    }

    fn new_unchecked(level: f64) -> Self {
        Self { level, z: round_quantile(-Normal::standard().inverse_cdf((1.0 - level) / 2.0)) }
    }

    /// Returns the level as a number, such as 0.95.
    #[inline]
    pub fn get(self) -> f64 {
        self.level
    }

    /// Returns the error rate, `1 - level`.
    #[inline]
    pub fn alpha(self) -> f64 {
        1.0 - self.level
    }

    /// Returns the Bonferroni-corrected level that gives `count` intervals simultaneous coverage.
    ///
    /// ```
    /// let z = rungs_stats::Level::default().jointly(4).z();
    /// assert!((z - 2.4977).abs() < 1e-4);
    /// ```
    pub fn jointly(self, count: usize) -> Self {
        if count <= 1 {
            return self;
        }
        Self::new_unchecked((1.0 - self.alpha() / count as f64).min(1.0 - f64::EPSILON))
    }

    /// Returns the two-sided normal critical value.
    #[inline]
    pub fn z(self) -> f64 {
        self.z
    }

    /// Returns the two-sided critical value of Student's t; infinite for 0 degrees of freedom.
    pub fn compute_t_critical_value(self, degrees_of_freedom: u64) -> f64 {
        let (z, degrees_of_freedom) = (self.z, degrees_of_freedom as f64);
        if degrees_of_freedom > 1e4 {
            // The inverse beta function loses precision in this range; Fisher's expansion does not.
            return z + (z * z * z + z) / (4.0 * degrees_of_freedom);
        }
        StudentsT::new(0.0, 1.0, degrees_of_freedom)
            .map_or(f64::INFINITY, |t| round_quantile(-t.inverse_cdf(self.alpha() / 2.0)))
    }
}

/// Returns the probability that a standard normal variable exceeds `z_score`.
pub fn compute_normal_tail(z_score: f64) -> f64 {
    libm::erfc(z_score * std::f64::consts::FRAC_1_SQRT_2) / 2.0
}

/// Rounds `quantile` to 8 decimals, since statrs's last digits depend on the platform's libm.
fn round_quantile(quantile: f64) -> f64 {
    libm::round(quantile * 1e8) / 1e8
}

impl Default for Level {
    /// Returns the 95% level.
    fn default() -> Self {
        Self { level: 0.95, z: 1.959_963_98 }
    }
}

impl TryFrom<f64> for Level {
    type Error = LevelError;

    fn try_from(level: f64) -> Result<Self, LevelError> {
        Self::new(level)
    }
}

impl From<Level> for f64 {
    fn from(level: Level) -> f64 {
        level.level
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_match_scipy() {
        let level = Level::new(0.95).unwrap();
        assert_eq!(level, Level::default());
        for (degrees_of_freedom, expected) in [(1, 12.706_205), (9, 2.262_157), (20_000, 1.960_083)]
        {
            assert!(
                (level.compute_t_critical_value(degrees_of_freedom) - expected).abs() < 1e-5,
                "{degrees_of_freedom}"
            );
        }
        assert_eq!(level.compute_t_critical_value(0), f64::INFINITY);
    }

    #[test]
    fn rejects_out_of_range_levels() {
        for level in [0.05, 1.0, 95.0, f64::NAN] {
            assert!(Level::new(level).is_err());
        }
    }
}
