//! One round of the search: the best of three classes of models, from the previous round's model.

use super::conversion::{export_model, export_shared_model, import_model};
use super::dataset::{Dataset, FIRST_OBSERVED};
use super::history::{
    add_shorter_lags, convert_features, propose_features, score_features, score_rewards,
};
use super::model::Model;
use super::search::{Fit, Search};
use super::settings::{Settings, Variant};
use super::shared::SharedDataset;
use super::tying::tie_next_states;
use rungs_features::Error;
use rungs_packet::extend::{ACTION_COLUMN, Memory, MemoryTask, Rollouts};
use rungs_packet::extension::{Definition, Feature, StateExtension};
use rungs_stats::Stream;

/// Features replace hidden states only if they improve the score by this many nats. It covers the
/// choice among the features, and keeps the more general model when both fit.
const FEATURE_MARGIN: f64 = 20.0;

/// History features are first scanned at this many steps, and again whenever the log has grown by
/// [`SCAN_RATIO`], since a scan costs as much as a round of the search.
const FIRST_SCAN_STEPS: f64 = 800.0;
const SCAN_RATIO: f64 = 3.0;

/// A lag gets its shorter lags as features only if that leaves this many steps per context.
const MIN_STEPS_PER_CONTEXT: usize = 10;
/// Shared states are searched only if the entropy of a step, in nats, exceeds this.
const MIN_SHARED_ENTROPY: f64 = 0.3;
/// The maximum number of counts in the packet of a model with shared states.
const MAX_SHARED_COUNTS: usize = 100_000;
/// Shared states are searched in every round below this many steps, and later only with the features.
const SHARED_STEPS: usize = 4000;
/// The log-likelihood that shared states must gain over the observation alone.
const MIN_SHARED_GAIN: f64 = 5.0;
/// A round starts no further proposal after this much work.
const BASE_WORK: f64 = 3e6;
const WORK_PER_STEP: f64 = 1000.0;

pub(super) struct Round<'a> {
    pub settings: Settings,
    pub task: MemoryTask,
    pub log: &'a Rollouts,
    pub reward_boundaries: Vec<f64>,
    pub stream: Stream,
}

impl Round<'_> {
    pub(super) fn fit_memory(&mut self) -> Result<Memory, Error> {
        let plain = self.encode_log(Vec::new())?;
        let markov = self.start_search(&plain, 1).fit_batch(Model::new_markov(&plain), 1);
        let (extension, log_likelihood) = match self.settings.variant {
            Variant::Markov => (export_model(&markov.model, &plain), markov.log_likelihood),
            Variant::Latent => self.search_classes(&plain, &markov)?,
        };
        let gain = (log_likelihood - markov.log_likelihood) / self.log.count_steps() as f64;
        Ok(Memory { extension, gain: gain.max(0.0) })
    }

    /// Returns the best extension found, and its log-likelihood.
    fn search_classes(
        &mut self,
        plain: &Dataset,
        markov: &Fit,
    ) -> Result<(StateExtension, f64), Error> {
        let (max_states, is_scan_due) = (self.settings.max_states, self.is_scan_due());
        let (mut starts, candidates) = self.list_feature_models(plain, is_scan_due)?;
        let scored = candidates
            .into_iter()
            .map(|data| (score_features(plain, &data) + score_rewards(&data), data));
        let extended = scored.max_by(|a, b| a.0.total_cmp(&b.0));

        let previous = self.import_previous(plain);
        let shared = SharedDataset::new(plain);
        let pooled = previous.as_ref().and_then(|model| shared.pool_model(model, plain));
        // The class of the previous model gets most of the computation.
        let was_plain = pooled.is_none() && self.get_previous_features().is_empty();
        starts.extend(previous);
        let best = self.search_models(plain, starts, max_states, if was_plain { 1.0 } else { 0.3 });

        let is_due = pooled.is_some() || is_scan_due || plain.steps.len() < SHARED_STEPS;
        let is_noisy = -best.log_likelihood > MIN_SHARED_ENTROPY * plain.steps.len() as f64;
        // Shared states that only restate the observation have fewer parameters, but are no memory.
        let has_memory = |fit: &Fit| fit.log_likelihood > markov.log_likelihood + MIN_SHARED_GAIN;
        let shared_best = (is_due && is_noisy)
            .then(|| self.search_shared_models(&shared, plain, pooled))
            .flatten()
            .filter(|fit| fit.score() > best.score() && has_memory(fit));
        let best_score = shared_best.as_ref().unwrap_or(&best).score();
        Ok(match (extended, shared_best) {
            (Some((score, data)), _) if score > best_score + FEATURE_MARGIN => {
                let starts = self.import_previous(&data).into_iter().collect();
                let fit = self.search_models(&data, starts, max_states, 0.5);
                (export_model(&fit.model, &data), fit.log_likelihood)
            }
            (_, Some(fit)) => (export_shared_model(&fit.model, &shared, plain), fit.log_likelihood),
            _ => (export_model(&best.model, plain), best.log_likelihood),
        })
    }

    /// Converts the previous features, and new ones if `is_scan_due`, to models of `plain` that
    /// start its search. Also returns the datasets of those that need too many hidden states.
    fn list_feature_models(
        &self,
        plain: &Dataset,
        is_scan_due: bool,
    ) -> Result<(Vec<Model>, Vec<Dataset>), Error> {
        let max_states = self.settings.max_states;
        let proposed = is_scan_due.then(|| propose_features(self.log, &self.task.spaces));
        let feature_sets = std::iter::once(self.get_previous_features()).chain(proposed);
        let (mut starts, mut candidates) = (Vec::new(), Vec::new());
        for features in feature_sets.filter(|features| !features.is_empty()) {
            let data = self.encode_log(features)?;
            starts.extend(convert_features(plain, &data, max_states / 4));
            let Some(data) = self.keep_reward_features(data, plain)? else { continue };
            // A lag alone predicts the reward but not its own next value, so a plan cannot steer it.
            // The shorter lags do, as hidden states if they fit, or else as features of an action.
            let closed = add_shorter_lags(&data.extension.features);
            let closed = closed.and_then(|features| self.encode_log(features).ok());
            let converted = closed.as_ref().and_then(|c| convert_features(plain, c, max_states));
            let is_affordable = |closed: &Dataset| {
                let mut features = closed.extension.features.iter();
                closed.contexts.len() * MIN_STEPS_PER_CONTEXT <= closed.steps.len()
                    && features.any(|feature| feature.definition.list_columns() == [ACTION_COLUMN])
            };
            match converted {
                Some(model) => starts.push(model),
                None => candidates.push(closed.filter(is_affordable).unwrap_or(data)),
            }
        }
        Ok((starts, candidates))
    }

    /// Returns the best model with shared states, unless its packet would be too large.
    fn search_shared_models(
        &mut self,
        shared: &SharedDataset,
        plain: &Dataset,
        previous: Option<Model>,
    ) -> Option<Fit> {
        let copy_count = shared.data.edges.len() * (plain.contexts.len() - FIRST_OBSERVED);
        let max_states = (MAX_SHARED_COUNTS / copy_count).isqrt().min(self.settings.max_states);
        let fraction = if previous.is_some() { 0.6 } else { 0.3 };
        let starts = previous.into_iter().collect();
        (max_states > 1).then(|| self.search_models(&shared.data, starts, max_states, fraction))
    }

    fn encode_log(&self, features: Vec<Feature>) -> Result<Dataset, Error> {
        let inputs = self.task.spaces.build_inputs();
        let extension = StateExtension { inputs, features, ..StateExtension::default() };
        Dataset::new(self.log, extension, self.reward_boundaries.clone())
    }

    /// Removes from `data` each feature that does not predict the reward; `None` if none remains.
    /// Features that only predict observations mostly restate the behaviour of earlier rounds.
    fn keep_reward_features(
        &self,
        mut data: Dataset,
        plain: &Dataset,
    ) -> Result<Option<Dataset>, Error> {
        for index in (0..data.extension.features.len()).rev() {
            let mut features = data.extension.features.clone();
            features.remove(index);
            let reduced = (!features.is_empty()).then(|| self.encode_log(features)).transpose()?;
            if score_rewards(reduced.as_ref().unwrap_or(plain)) + FEATURE_MARGIN
                > score_rewards(&data)
            {
                let Some(reduced) = reduced else { return Ok(None) };
                data = reduced;
            }
        }
        Ok(Some(data))
    }

    fn get_previous_features(&self) -> Vec<Feature> {
        let features = self.task.previous.iter().flat_map(|memory| &memory.extension.features);
        features.filter(|f| !matches!(f.definition, Definition::Belief { .. })).cloned().collect()
    }

    /// Returns the previous model as a model of `data`, if it has the same features.
    fn import_previous(&self, data: &Dataset) -> Option<Model> {
        let previous = self.task.previous.as_ref()?.model();
        let has_same_features = self.get_previous_features() == data.extension.features;
        has_same_features.then(|| import_model(previous, data, self.settings.max_states))
    }

    /// Whether the log has passed a multiple of [`SCAN_RATIO`] since the previous model.
    fn is_scan_due(&self) -> bool {
        let transitions = self.task.previous.iter().flat_map(|memory| &memory.model().transitions);
        let previous_count: f64 = transitions.flat_map(|transition| &transition.counts).sum();
        let count_scans =
            |steps: f64| (libm::log(steps / FIRST_SCAN_STEPS) / libm::log(SCAN_RATIO)).floor();
        count_scans(self.log.count_steps() as f64)
            > count_scans(1.001 * previous_count + 1.0).max(-1.0)
    }

    fn start_search<'a>(&'a mut self, data: &'a Dataset, max_states: usize) -> Search<'a> {
        Search { data, max_states, stream: &mut self.stream, work: 0 }
    }

    /// Returns the best model found from `starts` and the Markov model, with `fraction` of the
    /// round's computation.
    fn search_models(
        &mut self,
        data: &Dataset,
        starts: Vec<Model>,
        max_states: usize,
        fraction: f64,
    ) -> Fit {
        let budget = BASE_WORK + WORK_PER_STEP * data.steps.len() as f64;
        let budget = (fraction * self.settings.effort * budget) as u64;
        let mut search = self.start_search(data, max_states);
        let markov = search.fit_batch(Model::new_markov(data), 1);
        let mut best = markov.clone();
        for model in starts {
            let fit = search.fit_batch(model, 8);
            let fit = search.simplify_model(fit);
            if fit.score() > best.score() {
                best = fit;
            }
        }
        let mut best = search.improve_model(best, &markov.model, budget);
        tie_next_states(&mut best.model, data);
        best
    }
}
