//! The search over model structures.

use super::dataset::Dataset;
use super::inference::{compute_counts, compute_log_likelihoods};
use super::merge::{find_merges, merge_states};
use super::model::Model;
use super::split::{SplitKind, split_states};
use rand::seq::SliceRandom;
use rungs_stats::Stream;

/// The count that batch iterations take from each transition, so that unneeded ones disappear.
const COUNT_DISCOUNT: f32 = 2.0;
/// Batch iterations stop when the log-likelihood changes by less than this.
const TOLERANCE: f64 = 0.3;
/// The number of updates of one stepwise run, and the minimum number of steps that each one reads.
const UPDATE_COUNT: usize = 60;
const MIN_BATCH_STEPS: usize = 400;
/// The weight of the current parameters in a stepwise update, in observations.
const INERTIA: f32 = 6.0;
/// A proposal gets at most this many stepwise runs, each only if the previous one gained enough.
const MAX_RUN_COUNT: usize = 7;
const MIN_RUN_GAIN: f64 = 15.0;
/// A smaller gain of the score, in nats, is a failed proposal.
const MIN_GAIN: f64 = 3.0;
/// Parameters gain about this fraction of their description length by chance.
const CHANCE_FRACTION: f64 = 0.02;
/// Merges with a larger estimated ratio of loss to saving are not tried.
const MAX_LOSS_RATIO: f64 = 4.0;
/// The work per step of computing the log-likelihoods, and of finding a cue.
const SCORING_WORK: u64 = 12;
const CUE_WORK: u64 = 30;

/// A model whose counts are those of the complete dataset.
#[derive(Debug, Clone)]
pub(super) struct Fit {
    pub model: Model,
    /// The log-likelihood of the rewards and observations.
    pub log_likelihood: f64,
    /// That plus the log-likelihood of the rewards alone. They count twice because a policy loses
    /// more by missing memory that predicts them than by testing some that does not.
    accuracy: f64,
    description_length: f64,
}

impl Fit {
    /// The value by which models are compared, in nats.
    pub(super) fn score(&self) -> f64 {
        self.accuracy - self.description_length
    }

    /// Whether the accuracy exceeds `accuracy` by `margin`, beyond what chance would give.
    fn exceeds_accuracy(&self, accuracy: f64, margin: f64) -> bool {
        self.accuracy > accuracy + margin + CHANCE_FRACTION * self.description_length
    }
}

/// The state of the search on one dataset.
pub(super) struct Search<'a> {
    pub data: &'a Dataset,
    pub max_states: usize,
    pub stream: &'a mut Stream,
    /// The computation spent so far. Budgets count this and not time, so results are reproducible.
    pub work: u64,
}

impl Search<'_> {
    /// Runs up to `iteration_count` iterations of expectation-maximisation on the complete dataset.
    pub(super) fn fit_batch(&mut self, mut model: Model, iteration_count: usize) -> Fit {
        let (data, mut previous) = (self.data, f64::NEG_INFINITY);
        for _ in 0..iteration_count {
            let pass = compute_counts(&mut model, data, &data.episodes);
            model.blend_counts(data, 0.0, COUNT_DISCOUNT);
            self.work += pass.work;
            if (pass.log_likelihood - previous).abs() < TOLERANCE {
                break;
            }
            previous = pass.log_likelihood;
        }
        let [log_likelihood, reward_likelihood] = compute_log_likelihoods(&model, data);
        self.work += SCORING_WORK * data.steps.len() as u64;
        let description_length = model.compute_state_costs(data).iter().flatten().sum();
        let accuracy = log_likelihood + reward_likelihood;
        Fit { model, log_likelihood, accuracy, description_length }
    }

    /// Runs stepwise expectation-maximisation, which updates after each batch of a few episodes and
    /// so leaves a symmetric start in far fewer passes.
    fn fit_stepwise(&mut self, mut model: Model) -> Fit {
        let data = self.data;
        let batch_steps = (model.counts.len() / 8).max(MIN_BATCH_STEPS);
        let mut episodes = data.episodes.clone();
        let mut first = episodes.len();
        for _ in 0..UPDATE_COUNT {
            if first == episodes.len() {
                episodes.shuffle(self.stream);
                first = 0;
            }
            let (mut last, mut step_count) = (first, 0);
            while last < episodes.len() && step_count < batch_steps {
                step_count += episodes[last].len();
                last += 1;
            }
            self.work += compute_counts(&mut model, data, &episodes[first..last]).work;
            let is_complete = last - first == episodes.len();
            model.blend_counts(data, if is_complete { 0.0 } else { INERTIA }, 0.0);
            first = last;
        }
        self.fit_batch(model, 2)
    }

    /// Merges states for as long as that improves the score.
    pub(super) fn simplify_model(&mut self, mut fit: Fit) -> Fit {
        loop {
            let (merges, work) = find_merges(&fit.model, self.data, MAX_LOSS_RATIO);
            self.work += work;
            let safe_count = merges.partition_point(|merge| merge.loss_ratio < 1.0);
            let mut count = if safe_count > 0 { safe_count } else { merges.len() };
            fit = loop {
                if count == 0 {
                    return fit;
                }
                let merged = merge_states(&fit.model, self.data, &merges[..count]);
                let merged = self.fit_batch(merged, 3);
                if merged.score() > fit.score() {
                    break merged;
                }
                count /= 3;
            };
        }
    }

    /// Splits the states of `start`, and fits the result. If that is more accurate than `best`, the
    /// unneeded states are merged again.
    fn propose_model(&mut self, start: &Model, kind: SplitKind, best: &Fit) -> Fit {
        let model = split_states(start, self.data, kind, self.max_states, self.stream);
        self.work += CUE_WORK * self.data.steps.len().min(super::cue::MAX_STEPS) as u64;
        let (mut fit, mut previous) = (self.fit_stepwise(model), best.accuracy);
        for _ in 1..MAX_RUN_COUNT {
            if !fit.exceeds_accuracy(previous, MIN_RUN_GAIN) {
                break;
            }
            previous = fit.accuracy;
            fit = self.fit_stepwise(fit.model);
        }
        if !fit.exceeds_accuracy(best.accuracy, MIN_GAIN) {
            return fit;
        }
        let fit = self.fit_batch(fit.model, 4);
        self.simplify_model(fit)
    }

    /// Proposes splits of `best` until `budget` is spent, or one of each kind fails in a row.
    pub(super) fn improve_model(&mut self, mut best: Fit, markov: &Model, budget: u64) -> Fit {
        let mut kinds = [SplitKind::Persistent, SplitKind::PerTrial, SplitKind::Transient];
        kinds.shuffle(self.stream);
        let mut failure_count = 0;
        for (attempt, &kind) in kinds.iter().cycle().enumerate() {
            if attempt > 0 && self.work >= budget || failure_count == kinds.len() {
                break;
            }
            // An early, partial memory can block a better one, so one proposal starts afresh.
            let is_restart = kind == SplitKind::PerTrial && attempt < kinds.len();
            let fit =
                self.propose_model(if is_restart { markov } else { &best.model }, kind, &best);
            let gain = fit.score() - best.score();
            failure_count = if gain > MIN_GAIN { 0 } else { failure_count + 1 };
            if gain > 0.0 {
                best = fit;
            }
        }
        best
    }
}
