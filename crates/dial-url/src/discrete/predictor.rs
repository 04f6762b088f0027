//! A sequential predictor of a target, which refines the frequencies of each context in stages.
//!
//! Each step is predicted from earlier rows only, so the log score is never optimistic.

use super::candidate::Candidate;
use super::index::Index;
use super::log::EncodedLog;
use super::stage::{MAX_SLOTS, Slots, Stage, StageState};
use super::target::Target;

/// A step is decisive if history shifts its predicted distribution by this total variation.
const DECISIVE_SHIFT: f64 = 0.15;
/// The pseudocount of each outcome in a context.
const PSEUDOCOUNT: f64 = 0.5;

/// A product of probabilities, which takes a logarithm only before it would underflow.
#[derive(Clone, Copy)]
struct Likelihood {
    product: f64,
    logarithm: f64,
}

impl Likelihood {
    const ONE: Self = Self { product: 1.0, logarithm: 0.0 };

    fn multiply_by(&mut self, probability: f64) {
        self.product *= probability;
        if self.product < 1e-150 {
            *self = Self { product: 1.0, logarithm: self.compute_logarithm() };
        }
    }

    fn compute_logarithm(self) -> f64 {
        self.logarithm + libm::log(self.product)
    }
}

/// The log-likelihoods of the scored steps of one context, in nats.
#[derive(Clone, Copy)]
pub(super) struct ContextScore {
    /// The score of the frequencies so far, without history.
    pub base: f64,
    /// The maximum over all distributions without history, fitted to the scored steps themselves.
    pub max_without_history: f64,
    /// The score after the stages of the extension.
    pub extended: f64,
    /// The score after all stages.
    pub full: f64,
    /// The score of `full` in decisive steps and of `base` in the others.
    pub decisive: f64,
}

/// The predictor of one target.
pub(super) struct Predictor<'a> {
    log: &'a EncodedLog<'a>,
    target: &'a Target,
    slots: Slots,
}

impl<'a> Predictor<'a> {
    /// Creates a predictor of the contexts in `index`, which must cover only discovery rows.
    pub(super) fn new(log: &'a EncodedLog, target: &'a Target, index: &Index) -> Self {
        Self { log, target, slots: Slots::new(target, index) }
    }

    /// Scores `stages` on the discovery rows.
    pub(super) fn score_discovery(&self, stages: &[Stage]) -> Vec<ContextScore> {
        self.score_rows(stages, stages.len(), 0, self.log.discovery_end)
    }

    /// Scores `stages` on the test rows. The first `extension_len` stages form the extension.
    pub(super) fn score_test(&self, stages: &[Stage], extension_len: usize) -> Vec<ContextScore> {
        self.score_rows(stages, extension_len, self.log.discovery_end, self.log.row_count())
    }

    /// Learns from the rows before `end`, and scores those from `start` on.
    fn score_rows(
        &self,
        stages: &[Stage],
        extension_len: usize,
        start: usize,
        end: usize,
    ) -> Vec<ContextScore> {
        let Self { log, target, slots } = self;
        let mut features: Vec<&Candidate> = Vec::new();
        let mut states = Vec::new();
        for stage in stages {
            states.push(StageState::new(stage, &features, (log, target, slots), end));
            features.extend(stage.as_candidate());
        }
        let (mut counts, mut scored_counts) = (vec![0.0; slots.len()], vec![0.0; slots.len()]);
        let mut likelihoods = vec![[Likelihood::ONE; 4]; slots.context_count()];
        let (mut base, mut refined) = ([0.0; MAX_SLOTS], [0.0; MAX_SLOTS]);
        for row in target.get_rows(end).iter().map(|&row| row as usize) {
            let Some(step) = slots.find_step(target, row) else { continue };
            let counts = &mut counts[step.slots.clone()];
            let (base, refined) = (&mut base[..counts.len()], &mut refined[..counts.len()]);
            let scale = 1.0 / (counts.iter().sum::<f64>() + PSEUDOCOUNT * counts.len() as f64);
            base.iter_mut().zip(&*counts).for_each(|(p, count)| *p = (count + PSEUDOCOUNT) * scale);
            counts[step.outcome] += 1.0;
            refined.copy_from_slice(base);
            let mut extended = base[step.outcome];
            for (position, state) in states.iter_mut().enumerate() {
                state.refine_prediction(&step, refined);
                if position < extension_len {
                    extended = refined[step.outcome];
                }
            }
            if row >= start {
                scored_counts[step.slots.start + step.outcome] += 1.0;
                let distance: f64 = base.iter().zip(&*refined).map(|(p, q)| (p - q).abs()).sum();
                let (base, full) = (base[step.outcome], refined[step.outcome]);
                let decisive = if distance >= 2.0 * DECISIVE_SHIFT { full } else { base };
                let factors =
                    likelihoods[step.context].iter_mut().zip([base, extended, full, decisive]);
                factors.for_each(|(likelihood, probability)| likelihood.multiply_by(probability));
            }
        }
        let scores = likelihoods.into_iter().enumerate().map(|(context, likelihoods)| {
            let [base, extended, full, decisive] = likelihoods.map(Likelihood::compute_logarithm);
            let counts = &scored_counts[slots.get_range(context)];
            let total: f64 = counts.iter().sum();
            let observed = counts.iter().filter(|&&count| count > 0.0);
            let max_without_history = observed.map(|count| count * libm::log(count / total)).sum();
            ContextScore { base, max_without_history, extended, full, decisive }
        });
        scores.collect()
    }
}
