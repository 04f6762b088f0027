//! Converts between normalized rewards in [0, 1], which gates use, and the raw rewards of packets.

use rungs_packet::{Estimate, Text};
use rungs_stats::{Interval, Moments};

/// Returns the moments of `rewards` after min-max normalization to [0, 1].
pub(crate) fn normalize_moments(rewards: Moments, [min, max]: [f64; 2]) -> Moments {
    let (count, width) = (rewards.count as f64, max - min);
    let sum = ((rewards.sum - count * min) / width).clamp(0.0, count);
    let squares = rewards.squares - min * (2.0 * rewards.sum - count * min);
    // That subtraction cancels digits at large offsets. Overestimating variance is conservative.
    let squares = (squares + count * f64::EPSILON * rewards.squares) / (width * width);
    Moments { count: rewards.count, sum, squares: squares.max(0.0).min(sum) }
}

/// Builds a packet's estimate of a mean reward by rescaling `normalized` to `[min, max]`.
pub(crate) fn build_estimate(
    name: impl Into<Text>,
    normalized: Interval,
    samples: u64,
    [min, max]: [f64; 2],
) -> Estimate {
    let [estimate, low, high] = [normalized.estimate, normalized.low, normalized.high]
        .map(|fraction| min + fraction * (max - min));
    Estimate { name: name.into(), estimate, low, high, samples, threshold: None }
}
