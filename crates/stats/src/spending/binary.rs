//! An exact sequential test of two success rates, with a look after every trial.
//!
//! Under equal rates, the *total* is sufficient: the successes of both agents, or the discordant
//! pairs. Given the total, every arrangement of the trials is equally likely. The boundary is built
//! so that the probability of having crossed it, given any total, stays within the spending
//! function. The error rate is therefore at most `alpha` for every common rate.

use super::function::compute_spent_fraction;

/// How the trials of two agents correspond.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pairing {
    /// Each trial is a pair of outcomes. A win is a pair in which only that agent succeeded.
    Paired,
    /// Each agent has the same number of independent trials. A win is a success.
    Unpaired,
}

/// The numbers of wins at which one agent is significantly better, computed on demand.
///
/// ```
/// use rungs_stats::spending::{BinaryBoundary, Pairing};
///
/// let mut boundary = BinaryBoundary::new(Pairing::Unpaired, 50, 0.05);
/// assert!(boundary.is_crossed(10, [9, 2]));
/// assert!(!boundary.is_crossed(10, [7, 4]));
/// ```
#[derive(Debug, Clone)]
pub struct BinaryBoundary {
    pairing: Pairing,
    horizon: u64,
    alpha: f64,
    /// The minimum significant number of wins, by trial count and total.
    critical_wins: Vec<Vec<u32>>,
    /// The probability of each number of wins without a crossing, by total, at the last trial count.
    /// A row ends before its critical number of wins.
    uncrossed: Vec<Vec<f64>>,
    /// The probability of a crossing so far, by total.
    spent: Vec<f64>,
}

impl BinaryBoundary {
    /// The largest horizon for which the boundary takes under a second; time is cubic in it.
    pub const MAX_HORIZON: u64 = 1000;

    /// Creates the boundary for at most `horizon` trials per agent and a one-sided `alpha`.
    pub fn new(pairing: Pairing, horizon: u64, alpha: f64) -> Self {
        let (critical_wins, uncrossed, spent) = (vec![vec![1]], vec![vec![1.0]], vec![0.0]);
        Self { pairing, horizon, alpha, critical_wins, uncrossed, spent }
    }

    /// Whether the first of two agents with `wins` is significantly better after `trial_count`
    /// trials each. It is `false` beyond the horizon.
    pub fn is_crossed(&mut self, trial_count: u64, wins: [u64; 2]) -> bool {
        while self.critical_wins.len() as u64 <= trial_count.min(self.horizon) {
            self.add_trial();
        }
        let total = (wins[0] + wins[1]) as usize;
        let critical = self.critical_wins.get(trial_count as usize).and_then(|row| row.get(total));
        critical.is_some_and(|&critical| wins[0] >= u64::from(critical))
    }

    fn add_trial(&mut self) {
        let trial_count = self.critical_wins.len();
        let max_total = trial_count * if self.pairing == Pairing::Paired { 1 } else { 2 };
        let budget = self.alpha * compute_spent_fraction(trial_count as u64, self.horizon);
        self.uncrossed.resize(max_total + 1, Vec::new());
        self.spent.resize(max_total + 1, 0.0);
        let (mut critical_wins, mut row) = (vec![0; max_total + 1], Vec::new());
        // Each total depends on smaller ones only, so descending order allows updates in place.
        for total in (0..=max_total).rev() {
            // Fewer wins would give the other agent more wins than trials.
            let min_wins = total.saturating_sub(trial_count);
            let mut spent = 0.0;
            row.clear();
            row.resize(total / 2 + 1, 0.0);
            for (added_total, added_wins, probability) in self.list_last_trials(total, max_total) {
                let Some(previous) = total.checked_sub(added_total) else { continue };
                spent += probability * self.spent[previous];
                let source = &self.uncrossed[previous];
                row.resize(row.len().max(source.len() + added_wins), 0.0);
                let start = min_wins.saturating_sub(added_wins).min(source.len());
                for (target, source) in row[start + added_wins..].iter_mut().zip(&source[start..]) {
                    *target += probability * source;
                }
            }
            while let Some(probability) = row.last().filter(|_| row.len() > total / 2 + 1)
                && spent + probability <= budget
            {
                spent += probability;
                row.pop();
            }
            (critical_wins[total], self.spent[total]) = (row.len() as u32, spent);
            std::mem::swap(&mut self.uncrossed[total], &mut row);
        }
        self.critical_wins.push(critical_wins);
    }

    /// Returns the outcomes of the last trial, given `total` of `max_total`: what each added to the
    /// total and to the wins, and its probability.
    fn list_last_trials(&self, total: usize, max_total: usize) -> [(usize, usize, f64); 4] {
        let (total, slots) = (total as f64, max_total as f64);
        let rest = slots - total;
        let [neither, one, both] = match self.pairing {
            Pairing::Paired => [rest / slots, total / (2.0 * slots), 0.0],
            Pairing::Unpaired => [rest * (rest - 1.0), total * rest, total * (total - 1.0)]
                .map(|count| count / (slots * (slots - 1.0))),
        };
        [(0, 0, neither), (1, 0, one), (1, 1, one), (2, 1, both)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the probability of ever crossing, by forward recursion on both agents' wins.
    /// `outcomes` has the probabilities that neither, the second, the first and both win a trial.
    fn compute_crossing_probability(boundary: &mut BinaryBoundary, outcomes: [f64; 4]) -> f64 {
        let horizon = boundary.horizon as usize;
        let mut uncrossed = vec![vec![0.0; horizon + 1]; horizon + 1];
        uncrossed[0][0] = 1.0;
        for count in 1..=horizon {
            let previous = uncrossed.clone();
            for (first, second) in (0..=count).flat_map(|a| (0..=count).map(move |b| (a, b))) {
                let get_term = |(outcome, probability): (usize, f64)| {
                    let row: &Vec<f64> = &previous[first.checked_sub(outcome / 2)?];
                    Some(probability * row[second.checked_sub(outcome % 2)?])
                };
                let probability = outcomes.into_iter().enumerate().filter_map(get_term).sum();
                let is_crossed = boundary.is_crossed(count as u64, [first as u64, second as u64]);
                uncrossed[first][second] = if is_crossed { 0.0 } else { probability };
            }
        }
        1.0 - uncrossed.iter().flatten().sum::<f64>()
    }

    #[test]
    fn error_rate_is_just_below_alpha_at_every_rate() {
        let mut unpaired = BinaryBoundary::new(Pairing::Unpaired, 60, 0.05);
        let mut paired = BinaryBoundary::new(Pairing::Paired, 60, 0.05);
        for percent in (2..100).step_by(6) {
            let (p, q) = (f64::from(percent) / 100.0, 1.0 - f64::from(percent) / 100.0);
            for error_rate in [
                compute_crossing_probability(&mut unpaired, [q * q, p * q, p * q, p * p]),
                compute_crossing_probability(&mut paired, [q, p / 2.0, p / 2.0, 0.0]),
            ] {
                let min_error_rate = if (26..=74).contains(&percent) { 0.04 } else { 0.0 };
                assert!((min_error_rate..=0.05).contains(&error_rate), "{p}: {error_rate}");
            }
        }
    }
}
