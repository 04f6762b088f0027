//! Trains the predictor in stages, and separates hidden state from model error.
//!
//! History also helps an imperfect predictor of an MDP. Three controls discount that effect: model
//! error is shared with neighbors in other episodes, it shrinks with further training, and it is
//! limited by the predictor's nonlinearity and its generalization gap.

use super::dataset::{Dataset, NOISE_FLOOR, OutcomeKind};
use super::gain::{Limits, Measurement, TargetGain};
use super::history::History;
use super::matrix::{Matrix, compute_mean, compute_mean_square, get_row};
use super::neighbors::Neighbors;
use super::network::MAX_HIDDEN_WIDTH;
use super::predictor::{Fit, Predictor, STAGE_LENGTHS};
use super::problem::Problem;
use super::residuals::{Residuals, Target};
use crate::analysis::classify_memory;
use crate::settings::ValidatedSettings;
use rungs_packet::dial::{Bounds, Finding};
use rungs_packet::extension::ColumnRole;
use std::sync::OnceLock;

/// The lower bound discounts this multiple of the gain that neighbors share. It exceeds 1 because
/// even the closest neighbors differ in their model error.
const SHARED_GAIN_FACTOR: f64 = 3.0;
/// The lower bound discounts this multiple of the gain that the last training stage removed.
const SHRINKAGE_FACTOR: f64 = 2.0;
/// The gain that the lower bound discounts for a strongly nonlinear outcome, in nats per step.
const NONLINEARITY_ALLOWANCE: f64 = 0.04;
/// Beyond this many context signals the network's width limits its fit, and the allowance grows.
const ALLOWANCE_WIDTH: f64 = 24.0;
/// Below this many training examples, the allowance grows in inverse proportion to their number.
const MIN_TRAINING_COUNT: f64 = 1000.0;
/// The allowance for half of `MIN_TRAINING_COUNT`, in nats per step.
const SMALL_SAMPLE_ALLOWANCE: f64 = 0.05;
/// The loss weight of an outcome without a gain, after the first stage.
const MIN_LOSS_WEIGHT: f32 = 0.15;
/// The generalization gap of the unclipped errors that sampling error may cause, in nats.
const RAW_GAP_TOLERANCE: f64 = 0.1;
/// Errors with a lower autocorrelation than this reverse from one step to the next.
const MAX_REVERSING_AUTOCORRELATION: f64 = -0.2;
/// The controls lower an upper bound only if the predictor leaves at most this fraction.
const MAX_UNEXPLAINED_FRACTION: f64 = 0.1;
/// The lower bound that ends the training after each stage, if no step has a close neighbor.
const CONCLUSIVE_GAINS: [f64; STAGE_LENGTHS.len()] = [0.3, 0.1, 0.0];
/// A step is decisive if its reward's predicted variance is this multiple of the mean.
const DECISIVE_VARIANCE_RATIO: f32 = 3.0;
/// The gain per decisive step that the lower bound of the gain per episode discounts.
const DECISIVE_ALLOWANCE: f64 = 0.1;

/// A measurement, with bounds after the controls.
pub(super) struct Evidence {
    pub measurement: Measurement,
    /// The bounds of each target, in the order of `measurement.gains`.
    pub bounds: Vec<Bounds>,
}

impl Evidence {
    /// Returns the index of the target with the largest lower bound, or else estimate.
    pub(super) fn find_best_target(&self) -> usize {
        let compare = |a: &Bounds, b: &Bounds| {
            a.low.total_cmp(&b.low).then(a.estimate.total_cmp(&b.estimate))
        };
        (0..self.bounds.len())
            .max_by(|&a, &b| compare(&self.bounds[a], &self.bounds[b]))
            .unwrap_or(0)
    }

    /// Returns bounds on the largest gain of any target.
    fn combine_bounds(&self) -> Bounds {
        let zero = Bounds { estimate: 0.0, low: 0.0, high: Some(0.0) };
        self.bounds.iter().fold(zero, |combined, bounds| Bounds {
            estimate: combined.estimate.max(bounds.estimate),
            low: combined.low.max(bounds.low),
            high: combined.high.zip(bounds.high).map(|(a, b)| a.max(b)),
        })
    }
}

/// The result for a dataset.
pub(super) struct Estimate {
    pub finding: Finding,
    pub gain: Bounds,
    pub episode_gain: Option<Bounds>,
    pub all_steps: Evidence,
    /// The evidence from the few steps that decide a sparse reward, if there are such steps.
    pub decisive_steps: Option<Evidence>,
    pub linear_weights: Matrix,
    /// The predictor's error for each outcome, by example.
    pub errors: Vec<Vec<f32>>,
}

impl Estimate {
    /// Returns the column and the bounds of each target.
    pub(super) fn list_column_bounds(&self, dataset: &Dataset) -> Vec<(String, Bounds)> {
        let gains = self.all_steps.measurement.gains.iter();
        let columns =
            gains.map(|result| dataset.get_outcome_signal(result.target.outcome).column.to_owned());
        columns.zip(self.all_steps.bounds.iter().copied()).collect()
    }

    /// Returns the evidence that a finding of memory depends on.
    pub(super) fn get_main_evidence(&self, settings: ValidatedSettings) -> &Evidence {
        match &self.decisive_steps {
            Some(evidence) if self.gain.low <= settings.memory_threshold => evidence,
            _ => &self.all_steps,
        }
    }
}

/// The stopping condition of the training.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// At a finding other than `Undecided`.
    Decide,
    /// Also when memory is not found to be present.
    Detect,
    /// After the first stage.
    Measure,
    /// Before it starts: only the linear model is used.
    Screen,
}

/// Estimates the history gain of `dataset`. Returns `None` if it has too few examples.
pub(super) fn estimate_gain(
    dataset: &Dataset,
    goal: Goal,
    limits: Limits,
    settings: ValidatedSettings,
) -> Option<Estimate> {
    if dataset.outcomes.is_empty()
        || dataset.training_count < 20
        || dataset.fit_count == dataset.training_count
    {
        return None;
    }
    let (mut predictor, neighbors) = (Predictor::new(dataset), OnceLock::new());
    let (mut previous, mut previous_losses): (Option<Estimate>, Vec<f64>) = (None, Vec::new());
    for (stage, conclusive_gain) in CONCLUSIVE_GAINS.into_iter().enumerate() {
        let weights = compute_loss_weights(dataset, previous.as_ref());
        let fit = match goal {
            Goal::Screen => predictor.fit_linear_model(),
            _ => predictor.train_stage(stage, &weights),
        };
        let losses: Vec<_> = fit.outcomes.iter().map(|outcome| outcome.validation_loss).collect();
        let changes = losses.iter().zip(&previous_losses).map(|(loss, previous)| loss - previous);
        if changes.zip(weights).map(|(change, weight)| change * f64::from(weight)).sum::<f64>()
            > 0.0
        {
            break;
        }
        let assessment = Assessment::new(dataset, &fit, limits, settings);
        let estimate = assessment.build_estimate(&predictor, &neighbors, previous.as_ref())?;
        let is_final = match estimate.finding {
            _ if goal == Goal::Measure => true,
            _ if fit.outcomes.iter().all(|outcome| !outcome.uses_network) => true,
            Finding::Present => {
                let evidence = estimate.get_main_evidence(settings);
                let best = evidence.find_best_target();
                let isolated_fraction = evidence.measurement.gains[best].isolated_fraction;
                evidence.bounds[best].low > isolated_fraction * conclusive_gain
            }
            Finding::Undecided => {
                // An upper bound above twice the threshold rarely falls below it in one more stage.
                let is_close = estimate.gain.high.is_some_and(|high| high < 2.0 * limits.threshold);
                // Without a significant gain, the interval is wide for lack of steps.
                let mut gains = estimate.all_steps.measurement.gains.iter();
                let has_gain = gains.any(|result| result.gain.low > 0.0);
                goal == Goal::Detect || !is_close && (stage > 0 || !has_gain)
            }
            Finding::Absent | Finding::Negligible => true,
        };
        (previous, previous_losses) = (Some(estimate), losses);
        if is_final {
            break;
        }
    }
    previous
}

/// Weights each outcome by its gain in the `previous` stage. If that gain is model error, the
/// network then has the capacity to remove it.
fn compute_loss_weights(dataset: &Dataset, previous: Option<&Estimate>) -> Vec<f32> {
    let mut gains = vec![1e-9_f64; dataset.outcomes.len()];
    for result in previous.iter().flat_map(|estimate| &estimate.all_steps.measurement.gains) {
        gains[result.target.outcome] = gains[result.target.outcome].max(result.gain.estimate);
    }
    let max_gain = gains.iter().copied().fold(0.0, f64::max);
    gains.iter().map(|gain| ((gain / max_gain) as f32).max(MIN_LOSS_WEIGHT)).collect()
}

/// The assessment of one training stage.
struct Assessment<'a> {
    dataset: &'a Dataset<'a>,
    fit: &'a Fit,
    residuals: Residuals,
    limits: Limits<'a>,
    settings: ValidatedSettings,
}

impl<'a> Assessment<'a> {
    fn new(
        dataset: &'a Dataset<'a>,
        fit: &'a Fit,
        limits: Limits<'a>,
        settings: ValidatedSettings,
    ) -> Self {
        Self { dataset, fit, residuals: Residuals::new(dataset, fit), limits, settings }
    }

    fn build_estimate(
        &self,
        predictor: &Predictor,
        neighbors: &OnceLock<Neighbors>,
        previous: Option<&Estimate>,
    ) -> Option<Estimate> {
        let history =
            History::new(self.dataset, self.fit, &self.residuals, &predictor.action_effects);
        let problem = Problem::new(&history, &self.fit.basis, |_| true)?;
        let measurement = Measurement::new(&problem, |_| true, neighbors, self.limits);
        let all_steps =
            self.apply_controls(measurement, previous.map(|previous| &previous.all_steps), 0.0);
        let mut gain = all_steps.combine_bounds();
        // The excluded steps could hold any amount of memory.
        if self.dataset.rare_label_fraction > 0.01
            || 2 * self.dataset.examples.len() < self.dataset.steps.len()
        {
            gain.high = None;
        }
        let previous = previous.and_then(|previous| previous.decisive_steps.as_ref());
        let is_conclusive = gain.low > CONCLUSIVE_GAINS[0].max(self.limits.threshold);
        let decisive = (!is_conclusive).then(|| self.measure_decisive_steps(&history, previous));
        let (decisive_steps, episode_gain) = decisive.flatten().unzip();
        Some(Estimate {
            finding: classify_memory(gain, episode_gain, self.settings),
            gain,
            episode_gain,
            all_steps,
            decisive_steps,
            linear_weights: predictor.linear_weights.clone(),
            errors: self.fit.outcomes.iter().map(|outcome| outcome.errors.clone()).collect(),
        })
    }

    /// Measures the gain per episode for the noisy rewards whose variance is concentrated in a few
    /// steps. The context alone selects those steps, so their outcomes in an MDP stay independent
    /// of the history.
    fn measure_decisive_steps(
        &self,
        history: &History,
        previous: Option<&Evidence>,
    ) -> Option<(Evidence, Bounds)> {
        let dataset = self.dataset;
        let mut is_decisive = vec![false; dataset.examples.len()];
        let is_noisy_reward = |outcome: usize| {
            dataset.get_outcome_signal(outcome).role == ColumnRole::Reward
                && self.fit.outcomes[outcome].unexplained_fraction > MAX_UNEXPLAINED_FRACTION
        };
        for outcome in (0..dataset.outcomes.len()).filter(|&outcome| is_noisy_reward(outcome)) {
            let variances = &self.fit.outcomes[outcome].variances;
            let threshold = DECISIVE_VARIANCE_RATIO * compute_mean(variances) as f32;
            is_decisive
                .iter_mut()
                .zip(variances)
                .for_each(|(is_decisive, &variance)| *is_decisive |= variance > threshold);
        }
        let episode_count = dataset.steps.iter().filter(|step| step.history_length == 0).count();
        let step_count = is_decisive.iter().filter(|&&is_decisive| is_decisive).count();
        // Over many steps, a gain that is negligible in each would add up to the episode threshold.
        let steps_per_episode = (step_count as f64 / episode_count as f64).min(1.0);
        let problem = Problem::new(history, &self.fit.basis, |example| is_decisive[example])?;
        let is_tested = |target: Target| !target.is_magnitude && is_noisy_reward(target.outcome);
        let measurement = Measurement::new(&problem, is_tested, &OnceLock::new(), self.limits);
        let evidence = self.apply_controls(measurement, previous, DECISIVE_ALLOWANCE);
        let Bounds { estimate, low, high } = evidence.combine_bounds();
        // Without a selected term, the upper bound only reflects the small number of steps.
        let high = high.filter(|_| estimate > 0.0).map(|high| high * steps_per_episode);
        Some((
            evidence,
            Bounds { estimate: estimate * steps_per_episode, low: low * steps_per_episode, high },
        ))
    }

    fn apply_controls(
        &self,
        measurement: Measurement,
        previous: Option<&Evidence>,
        min_allowance: f64,
    ) -> Evidence {
        let bounds = measurement.gains.iter().map(|current| {
            let TargetGain { target, gain, shared_fraction, .. } = *current;
            let previous = previous.and_then(|previous| {
                let mut results = previous.measurement.gains.iter().zip(&previous.bounds);
                results.find(|(result, _)| result.target == target)
            });
            let shrinkage =
                previous.map_or(0.0, |(result, _)| (result.gain.estimate - gain.estimate).max(0.0));
            let allowance = self.compute_allowance(current).max(min_allowance);
            let discount = SHARED_GAIN_FACTOR * shared_fraction.closest * gain.low
                + allowance.max(SHRINKAGE_FACTOR * shrinkage);
            let low = match self.dataset.outcomes[target.outcome].kind {
                OutcomeKind::ObservationOutlier => 0.0,
                _ => (gain.low - discount).max(0.0),
            };
            let is_accurate =
                self.fit.outcomes[target.outcome].unexplained_fraction <= MAX_UNEXPLAINED_FRACTION;
            // The training concentrates on other outcomes once this one is bounded.
            let previous_high = previous.and_then(|(_, bounds)| bounds.high).filter(|_| low == 0.0);
            let [estimate, high] = [gain.estimate, gain.high].map(|gain| {
                if !is_accurate {
                    return gain;
                }
                // Squaring corrects for the distance between neighbors. Further training is
                // assumed to remove as much as the last stage did, but at most half.
                let unshared =
                    gain * (1.0 - shared_fraction.overall) * (1.0 - shared_fraction.overall);
                (unshared - shrinkage.min(unshared / 2.0))
                    .min(previous_high.unwrap_or(f64::INFINITY))
                    .max(low)
            });
            Bounds { estimate, low, high: gain.high.is_finite().then_some(high) }
        });
        let bounds = bounds.collect();
        Evidence { measurement, bounds }
    }

    /// Returns the gain that model error may cause without being seen by the other controls. It is
    /// 0 for a large log of a linear system, and if every step has a close neighbor.
    fn compute_allowance(&self, result: &TargetGain) -> f64 {
        let (fits, outcome) = (&self.fit.outcomes, result.target.outcome);
        let mean_nonlinearity =
            fits.iter().map(|fit| fit.nonlinearity).sum::<f64>() / fits.len() as f64;
        let nonlinearity = (4.0 * fits[outcome].nonlinearity.max(mean_nonlinearity)).min(1.0);
        // Returns the loss on held-out examples minus that on training examples, in nats.
        let compute_gap = |errors: &[f32], floor: f64| {
            let (training, held_out) = errors.split_at(self.dataset.training_count);
            let ratio =
                (compute_mean_square(held_out) + floor) / (compute_mean_square(training) + floor);
            (0.5 * libm::log(ratio)).max(0.0)
        };
        let floor = compute_mean(get_row(&self.residuals.floors, outcome)).max(f64::EPSILON);
        let clipped_gap = compute_gap(get_row(&self.residuals.values, outcome), floor);
        let raw_gap = compute_gap(&fits[outcome].errors, f64::from(NOISE_FLOOR));
        // The model error of a slowly changing signal persists, whereas sensor noise reverses.
        let is_reversing = result.autocorrelation < MAX_REVERSING_AUTOCORRELATION
            && self.dataset.get_outcome_signal(outcome).is_smooth();
        let width_factor = (self.dataset.context_count as f64 / ALLOWANCE_WIDTH).clamp(1.0, 3.0);
        let underfit = if is_reversing { 0.0 } else { width_factor * NONLINEARITY_ALLOWANCE };
        // The first layer cannot represent more signals than it has units, so the network then
        // misses most of any nonlinearity, and `nonlinearity` underestimates it.
        let is_nonlinear = fits.iter().any(|fit| fit.nonlinearity > 0.1);
        let excess_width = (self.dataset.context_count as f64 / MAX_HIDDEN_WIDTH as f64).max(1.0);
        let bottleneck = if is_nonlinear { 0.5 * libm::log(excess_width) } else { 0.0 };
        let unseen = (nonlinearity * (underfit + clipped_gap)).max(raw_gap - RAW_GAP_TOLERANCE);
        // A few examples cannot show that a system is nonlinear, or that neighbors share an error.
        let example_ratio = MIN_TRAINING_COUNT / self.dataset.training_count as f64;
        let small_sample = SMALL_SAMPLE_ALLOWANCE * (example_ratio - 1.0).max(0.0);
        // A magnitude has the model error of both the predicted mean and the predicted variance.
        let model_count = if result.target.is_magnitude { 2.0 } else { 1.0 };
        result.isolated_fraction * model_count * unseen + bottleneck + small_sample
    }
}
