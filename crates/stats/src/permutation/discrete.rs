//! Exact tests for binary outcomes.

use std::f64::consts::FRAC_PI_2;

/// The number of common success rates over which Boschloo's test maximizes.
const NUISANCE_GRID_SIZE: u32 = 400;
/// Above this many trials in total, Boschloo's test is slow and gains little over Fisher's.
const MAX_BOSCHLOO_TRIALS: u64 = 2000;

/// Returns the logarithm of the binomial coefficient of `total` and `selected`.
pub(super) fn compute_log_choose(total: u64, selected: u64) -> f64 {
    let log_factorial = |count: u64| libm::lgamma(count as f64 + 1.0);
    log_factorial(total) - log_factorial(selected) - log_factorial(total - selected)
}

/// Returns the probability of at least `observed`, for a unimodal distribution on `min..=max` in
/// which `compute_ratio(k)` is the probability of `k + 1` divided by that of `k`.
fn sum_upper_tail(
    observed: u64,
    [min, max]: [u64; 2],
    log_probability: f64,
    compute_ratio: impl Fn(f64) -> f64,
) -> f64 {
    // Terms are summed away from the mode, so that they decrease and the loop ends early.
    let is_above_mode = compute_ratio(observed as f64) <= 1.0;
    let (mut value, mut term) = (observed, libm::exp(log_probability));
    let mut sum = if is_above_mode { term } else { 0.0 };
    while value != (if is_above_mode { max } else { min }) && term > 1e-17 * sum {
        if is_above_mode {
            term *= compute_ratio(value as f64);
            value += 1;
        } else {
            value -= 1;
            term /= compute_ratio(value as f64);
        }
        sum += term;
    }
    (if is_above_mode { sum } else { 1.0 - sum }).clamp(0.0, 1.0)
}

/// Returns the probability of at least `wins` heads in `count` fair coin flips. On discordant
/// pairs, this is McNemar's exact test.
pub(super) fn compute_binomial_tail(wins: u64, count: u64) -> f64 {
    let log_probability = compute_log_choose(count, wins) - count as f64 * std::f64::consts::LN_2;
    sum_upper_tail(wins, [0, count], log_probability, |k| (count as f64 - k) / (k + 1.0))
}

/// The distribution of the first sample's successes, given the `total` successes of both.
struct Hypergeometric {
    sizes: [u64; 2],
    total: u64,
}

impl Hypergeometric {
    fn get_support(&self) -> [u64; 2] {
        [self.total.saturating_sub(self.sizes[1]), self.total.min(self.sizes[0])]
    }

    fn compute_log_probability(&self, successes: u64) -> f64 {
        compute_log_choose(self.sizes[0], successes)
            + compute_log_choose(self.sizes[1], self.total - successes)
            - compute_log_choose(self.sizes[0] + self.sizes[1], self.total)
    }

    fn compute_tail(&self, successes: u64) -> f64 {
        let ([first, second], total) = (self.sizes.map(|size| size as f64), self.total as f64);
        let compute_ratio =
            |k: f64| (first - k) * (total - k) / ((k + 1.0) * (second - total + k + 1.0));
        let log_probability = self.compute_log_probability(successes);
        sum_upper_tail(successes, self.get_support(), log_probability, compute_ratio)
    }

    /// Returns the largest upper tail probability that is at most `limit`.
    fn find_largest_tail(&self, limit: f64) -> f64 {
        let [mut low, max] = self.get_support();
        let (mut high, mut largest) = (max + 1, 0.0);
        while low < high {
            let middle = u64::midpoint(low, high);
            match self.compute_tail(middle) {
                tail if tail <= limit => (high, largest) = (middle, tail),
                _ => low = middle + 1,
            }
        }
        largest
    }
}

/// Returns the p-value of Fisher's exact test that `first` has a higher rate than `second`. Each is
/// `(successes, trials)`.
pub(super) fn compute_fisher_p_value(first: (u64, u64), second: (u64, u64)) -> f64 {
    Hypergeometric { sizes: [first.1, second.1], total: first.0 + second.0 }.compute_tail(first.0)
}

/// Returns the p-value of Boschloo's exact test (1970) that `first` has a higher rate than
/// `second`. Each is `(successes, trials)`. It is at most Fisher's p-value, which is returned for
/// more than 2,000 trials.
pub fn compute_boschloo_p_value(first: (u64, u64), second: (u64, u64)) -> f64 {
    let (fisher_p_value, sizes) = (compute_fisher_p_value(first, second), [first.1, second.1]);
    let trial_count = first.1 + second.1;
    if trial_count > MAX_BOSCHLOO_TRIALS {
        return fisher_p_value;
    }
    let compute_log_weight = |total| {
        let tail = Hypergeometric { sizes, total }.find_largest_tail(fisher_p_value * (1.0 + 1e-9));
        libm::log(tail) + compute_log_choose(trial_count, total)
    };
    let log_weights: Vec<f64> = (0..=trial_count).map(compute_log_weight).collect();
    let compute_rejection_probability = |step: u32| -> f64 {
        // The arcsine scale has a constant variance, so the grid is equally fine at every rate.
        let angle = FRAC_PI_2 * f64::from(step) / f64::from(NUISANCE_GRID_SIZE);
        let [log_rate, log_complement] =
            [libm::sin(angle), libm::cos(angle)].map(|root| 2.0 * libm::log(root));
        let compute_term = |(total, log_weight): (u64, &f64)| {
            let failures = (trial_count - total) as f64;
            libm::exp(log_weight + total as f64 * log_rate + failures * log_complement)
        };
        (0..).zip(&log_weights).map(compute_term).sum()
    };
    let maximum = (1..NUISANCE_GRID_SIZE).map(compute_rejection_probability).fold(0.0, f64::max);
    maximum.min(fisher_p_value)
}
