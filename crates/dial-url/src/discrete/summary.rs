//! Combines the table bounds and the held-out tests into the reported memory.

use super::evidence::TargetEvidence;
use super::gains::FeatureGain;
use super::log::EncodedLog;
use super::predictor::ContextScore;
use crate::analysis::{MIN_DECISION_EPISODES, classify_memory};
use crate::settings::ValidatedSettings;
use rungs_packet::dial::{Bounds, Carrier, Estimator, Finding, Guarantee, LagGain, Memory};
use rungs_packet::extension::ColumnRole;
use rungs_stats::Level;

/// A sparse reward is random in at most this many steps per episode.
const MAX_SPARSE_VISITS: f64 = 4.0;

/// The results of all tests of one log.
pub(super) struct Results<'a> {
    pub log: &'a EncodedLog<'a>,
    pub targets: Vec<TargetEvidence>,
    /// The bounds of each tabulated feature. The first is the previous step.
    pub gains: Vec<FeatureGain>,
    pub max_lag: u32,
    /// Whether the targets have reduced contexts.
    pub is_factored: bool,
    /// The simultaneous level of all lower bounds.
    pub level: Level,
}

impl Results<'_> {
    /// Returns the sum of `get_value` over the test scores of all targets.
    pub(super) fn sum_test_scores(&self, get_value: impl Fn(&ContextScore) -> f64) -> f64 {
        let scores = self.targets.iter().flat_map(|evidence| &evidence.selection.test_scores);
        scores.fold(0.0, |sum, score| sum + get_value(score))
    }

    /// Returns the number of steps and of episodes in the test rows.
    pub(super) fn estimate_test_size(&self) -> (f64, f64) {
        self.log.estimate_size(self.log.row_count() - self.log.discovery_end)
    }

    /// Bounds the gain of the predictor whose log score is `get_score`, divided by `unit_count`.
    ///
    /// The predictor's likelihood ratio against the true process is a non-negative supermartingale,
    /// so it exceeds `1 / alpha` with probability at most `alpha` (Ville's inequality). Its score
    /// over the best fit without history, minus `ln(1 / alpha)`, is thus a lower bound on the true
    /// process's score over that fit, which is at most 0 in an MDP.
    fn bound_held_out_gain(&self, get_score: fn(&ContextScore) -> f64, unit_count: f64) -> Bounds {
        let penalty = libm::log(16.0 / self.level.alpha());
        let margin = self.sum_test_scores(|score| get_score(score) - score.max_without_history);
        // That score varies around the expected gain, with a variance of about twice the gain.
        let shift = self.level.z() / std::f64::consts::SQRT_2;
        let min_expected = (libm::sqrt(margin.max(0.0) + shift * shift) - shift).powi(2);
        let low = (margin - penalty).min(min_expected).max(0.0);
        let estimate = self.sum_test_scores(|score| get_score(score) - score.base).max(low);
        // This bounds what the selected predictor gains, and is needed only if it gains something.
        let high = (estimate > penalty || low > 0.0).then(|| estimate + 4.0 * libm::sqrt(estimate));
        Bounds {
            estimate: estimate / unit_count,
            low: low / unit_count,
            high: high.map(|high| high / unit_count),
        }
    }

    /// Whether a context with a random reward occurs in many episodes, but too rarely to be tested.
    pub(super) fn has_untestable_reward(&self) -> bool {
        let episode_count = self.log.episodes.len();
        let is_reward = |evidence: &&TargetEvidence| evidence.target.role == ColumnRole::Reward;
        let mut contexts = self
            .targets
            .iter()
            .filter(is_reward)
            .flat_map(|evidence| evidence.index.iter_contexts());
        (2..MIN_DECISION_EPISODES).contains(&episode_count)
            && contexts.any(|context| {
                (episode_count / 4..episode_count + 1).contains(&context.visits.len())
            })
    }

    /// Returns the largest upper bound per episode of the significant gains for a reward that is
    /// random in only a few steps of each episode. The held-out predictor may not have learned them.
    fn bound_sparse_reward_gain(&self) -> Option<f64> {
        let (step_count, episode_count) = self.log.estimate_size(self.log.row_count());
        let sparse = self.gains.iter().filter(|entry| {
            entry.gain.low > 0.0
                && self.targets.get(entry.target_index).is_some_and(|evidence| {
                    evidence.target.role == ColumnRole::Reward
                        && evidence.index.visits.len() as f64 <= MAX_SPARSE_VISITS * episode_count
                })
        });
        let max_high = sparse.filter_map(|entry| entry.gain.high).reduce(f64::max)?;
        Some(max_high * step_count / episode_count)
    }

    /// Returns the tabulated feature that best explains the memory.
    pub(super) fn find_strongest_feature(&self, threshold: f64) -> Option<&FeatureGain> {
        let scan = self.collect_scan();
        let strongest =
            find_strongest_gain(&scan, threshold).or_else(|| find_strongest_gain(&scan, 0.0));
        let lagged = strongest
            .and_then(|best| self.gains.iter().find(|entry| entry.to_lag_gain() == Some(best)));
        let significant = self.gains.iter().filter(|entry| entry.gain.low > 0.0);
        lagged
            .or_else(|| significant.max_by(|left, right| left.gain.low.total_cmp(&right.gain.low)))
    }

    /// Returns the best entry for each lag and carrier.
    fn collect_scan(&self) -> Vec<LagGain> {
        let mut scan: Vec<LagGain> =
            self.gains.iter().filter_map(FeatureGain::to_lag_gain).collect();
        let get_key = |entry: &LagGain| (entry.lag, entry.carrier as u8);
        scan.sort_by(|a, b| get_key(a).cmp(&get_key(b)).then(b.gain.low.total_cmp(&a.gain.low)));
        scan.dedup_by_key(|entry| get_key(entry));
        scan
    }

    pub(super) fn summarize_memory(&self, settings: ValidatedSettings) -> Memory {
        let (threshold, (step_count, episode_count)) =
            (settings.memory_threshold, self.estimate_test_size());
        let held_out = self.bound_held_out_gain(|score| score.full, step_count);
        let mut episode_gain = self.bound_held_out_gain(|score| score.decisive, episode_count);
        episode_gain.high = episode_gain.high.or_else(|| {
            self.bound_sparse_reward_gain().map(|high| high.max(episode_gain.estimate))
        });
        if self.has_untestable_reward() {
            episode_gain.high = Some(episode_gain.high.unwrap_or(0.0).max(std::f64::consts::LN_2));
        }
        // The previous step must be bounded from above, and so must any feature with evidence.
        let has_evidence = |gain: &Bounds| gain.low > 0.0 || gain.estimate > threshold;
        let others =
            self.gains.iter().map(|entry| entry.gain).chain([held_out]).filter(has_evidence);
        let gain = others.fold(self.gains[0].gain, |max, gain| Bounds {
            estimate: max.estimate.max(gain.estimate),
            low: max.low.max(gain.low),
            high: max.high.zip(gain.high).map(|(left, right)| left.max(right)),
        });
        let finding = classify_memory(gain, Some(episode_gain), settings);

        let (mut scan, mut strongest, mut contexts) = (self.collect_scan(), None, Vec::new());
        if finding == Finding::Present {
            let feature = self.find_strongest_feature(threshold);
            contexts = feature.map_or_default(|feature| {
                let target = &self.targets[feature.target_index].target;
                feature.top_contexts.to_context_gains(|row| target.format_context(self.log, row))
            });
            strongest = feature.and_then(FeatureGain::to_lag_gain).or_else(|| {
                let (lag, carrier) = (self.max_lag, Carrier::Window);
                scan.retain(|entry| (entry.lag, entry.carrier) != (lag, carrier));
                scan.push(LagGain { lag, carrier, gain: Bounds { high: None, ..gain } });
                scan.last().copied()
            });
        }
        // Reduced contexts and bins are chosen on all rows, which the proof does not cover.
        let is_proved = !self.is_factored
            && !self.targets.iter().any(|evidence| evidence.target.is_binned(self.log))
            && (held_out.low > threshold || episode_gain.low > settings.episode_threshold);
        Memory {
            finding,
            gain,
            threshold,
            episode_gain: Some(episode_gain),
            episode_threshold: settings.episode_threshold,
            lower_bound: if is_proved { Guarantee::Proved } else { Guarantee::Measured },
            upper_bound: Guarantee::Measured,
            estimator: Estimator::Counts,
            lags: self.max_lag,
            scan,
            strongest,
            contexts,
            columns: Vec::new(),
        }
    }
}

/// Returns the simplest entry of `gains` that explains the memory. Prefers a single step to a
/// window, a shorter lag to a longer one, and a component of a step to the full step.
fn find_strongest_gain(gains: &[LagGain], threshold: f64) -> Option<LagGain> {
    let iter_significant = || gains.iter().copied().filter(|entry| entry.gain.low > threshold);
    let single = iter_significant().filter(|entry| entry.carrier != Carrier::Window);
    let compare_gains = |a: &LagGain, b: &LagGain| a.gain.estimate.total_cmp(&b.gain.estimate);
    let Some(best) = single.clone().max_by(compare_gains) else {
        return iter_significant().min_by_key(|window| window.lag);
    };
    let min_estimate = (best.gain.low + best.gain.estimate).min(1.8 * best.gain.estimate) / 2.0;
    let lag = single
        .clone()
        .filter(|entry| entry.gain.estimate >= min_estimate)
        .map(|entry| entry.lag)
        .min()?;
    let at_lag = single.filter(|entry| entry.lag == lag);
    let best_at_lag = at_lag.clone().max_by(compare_gains)?;
    let parts = at_lag.filter(|entry| entry.carrier != Carrier::Step);
    parts
        .filter(|part| part.gain.estimate >= 0.7 * best_at_lag.gain.estimate)
        .max_by(compare_gains)
        .or(Some(best_at_lag))
}
