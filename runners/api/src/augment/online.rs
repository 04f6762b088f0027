//! Computes the features of an extension in live environments.

use rungs_features::Tracker;
use rungs_packet::extension::{ColumnRole, StateExtension};

use crate::Result;
use crate::error::ensure_input;

/// What happened in one environment since the previous update.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transition {
    /// Nothing: the features keep their values.
    Idle,
    /// The environment took a step.
    Step,
    /// The environment started an episode.
    Reset,
}

/// One [`Tracker`] for each of several environments that are stepped together.
#[derive(Debug, Clone)]
pub struct TrackerBatch {
    extension: StateExtension,
    trackers: Vec<Tracker>,
    has_started: Vec<bool>,
    /// The current features, indexed by environment and then feature.
    values: Vec<f64>,
}

impl TrackerBatch {
    /// Creates the trackers of `extension` for `environment_count` environments.
    ///
    /// # Errors
    /// If `extension` is invalid, or `environment_count` is 0.
    pub fn new(extension: StateExtension, environment_count: usize) -> Result<Self> {
        ensure_input!(environment_count > 0, "`environment_count` must be at least 1");
        Ok(Self {
            trackers: vec![Tracker::new(&extension)?; environment_count],
            has_started: vec![false; environment_count],
            values: vec![0.0; environment_count * extension.features.len()],
            extension,
        })
    }

    /// The extension that is tracked.
    pub fn extension(&self) -> &StateExtension {
        &self.extension
    }

    /// The number of environments.
    pub fn environment_count(&self) -> usize {
        self.trackers.len()
    }

    /// Returns whether each input has text labels, which [`Self::encode_label`] must encode.
    pub fn list_text_inputs(&self) -> Vec<bool> {
        (0..self.extension.inputs.len())
            .map(|index| self.trackers[0].has_text_labels(index))
            .collect()
    }

    /// Encodes a `label` of the input at `input_index`, with the same code in every environment.
    /// The label is normalized as a log's are, so `True` equals `true`.
    ///
    /// # Errors
    /// If there is no such input, or it is numeric and `label` is not a number.
    pub fn encode_label(&mut self, input_index: usize, label: &str) -> Result<f64> {
        ensure_input!(input_index < self.extension.inputs.len(), "there is no input {input_index}");
        let is_known = self.extension.inputs[input_index].labels.iter().any(|known| known == label);
        let label = if is_known { label.to_owned() } else { rungs_logs::normalize_label(label) };
        let mut code = 0.0;
        for tracker in &mut self.trackers {
            code = tracker.encode_label(input_index, &label)?;
        }
        Ok(code)
    }

    /// Applies one of `transitions` to each environment, and returns the features, indexed by
    /// environment and then feature. `inputs` is indexed by environment and then input; it has the
    /// action, reward and duration of a step, and the observation after the step or the reset.
    ///
    /// # Errors
    /// If a length is wrong, a value that is read is not finite, or a step precedes the first reset.
    /// No tracker is then updated.
    pub fn update_features(
        &mut self,
        transitions: &[Transition],
        inputs: &[f64],
    ) -> Result<&[f64]> {
        let (input_count, feature_count) =
            (self.extension.inputs.len(), self.extension.features.len());
        let count = self.trackers.len();
        ensure_input!(
            transitions.len() == count && inputs.len() == count * input_count,
            "expected {input_count} inputs for each of {count} environments"
        );
        let get_row = |index: usize| &inputs[index * input_count..][..input_count];
        for (index, &transition) in transitions.iter().enumerate() {
            self.check_inputs(index, transition, get_row(index))?;
        }
        for (index, (transition, tracker)) in transitions.iter().zip(&mut self.trackers).enumerate()
        {
            let features = match transition {
                Transition::Idle => continue,
                Transition::Step => tracker.step(get_row(index)),
                Transition::Reset => tracker.reset(get_row(index)),
            };
            self.values[index * feature_count..][..feature_count].copy_from_slice(features);
            self.has_started[index] = true;
        }
        Ok(&self.values)
    }

    fn check_inputs(&self, index: usize, transition: Transition, values: &[f64]) -> Result<()> {
        let is_step = transition == Transition::Step;
        ensure_input!(
            !is_step || self.has_started[index],
            "environment {index} must be reset before its first step"
        );
        for (input, value) in self.extension.inputs.iter().zip(values) {
            let is_read = is_step
                || (transition == Transition::Reset && input.role == ColumnRole::Observation);
            ensure_input!(
                !is_read || value.is_finite(),
                "`{}` must be finite; got {value} in environment {index}",
                input.name
            );
        }
        Ok(())
    }
}
