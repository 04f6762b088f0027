//! The online computation of an extension's features.

use crate::Error;
use crate::belief::BeliefInputs;
use crate::encoding::{Domain, Encoding};
use crate::operation::{Operation, Resolver, Stream};
use rungs_packet::extension::StateExtension;
use rustc_hash::FxHashSet;

/// The state of an extension's features in one episode. Each step takes constant time per feature.
///
/// Inputs and features are numbers. A discrete input whose labels are all numbers is encoded as
/// those numbers; any other as the index of its label. A feature that copies a discrete input is
/// `min(0, smallest label) - 1`, rounded down, until it has a value. A lag of a continuous
/// observation starts as the first observation, and every other feature as 0.
#[derive(Debug, Clone)]
pub struct Tracker {
    input_names: Vec<String>,
    streams: Vec<Stream>,
    operations: Vec<Operation>,
    values: Vec<f64>,
    ratios: Vec<[f64; 2]>,
    belief: Option<BeliefInputs>,
    /// The number of completed steps; `None` before the first reset.
    step_count: Option<u64>,
}

impl Tracker {
    /// Creates a tracker for `extension`.
    ///
    /// # Errors
    /// If a name is duplicated, or a feature has an unknown input or an invalid parameter.
    pub fn new(extension: &StateExtension) -> Result<Self, Error> {
        let StateExtension { inputs, features, model, .. } = extension;
        let input_names: Vec<String> = inputs.iter().map(|input| input.name.clone()).collect();
        let mut names = input_names.iter().chain(features.iter().map(|feature| &feature.name));
        let mut seen_names = FxHashSet::default();
        if let Some(name) = names.find(|&name| !seen_names.insert(name)) {
            return Err(Error::DuplicateName(name.clone()));
        }
        let mut streams: Vec<Stream> = inputs.iter().map(Stream::from_input).collect();
        let mut resolver = Resolver { inputs, streams: &mut streams };
        let operations = features.iter().map(|feature| {
            resolver
                .resolve_definition(&feature.definition)
                .map_err(|cause| Error::InvalidFeature { feature: feature.name.clone(), cause })
        });
        let operations: Vec<_> = operations.collect::<Result<_, _>>()?;
        let belief = (model.as_ref())
            .map(|model| BeliefInputs::new(model, features, &mut resolver))
            .transpose()
            .map_err(Error::InvalidModel)?;
        if belief.is_none() && operations.iter().any(|o| matches!(o, Operation::Belief { .. })) {
            return Err(Error::InvalidModel("a `belief` feature requires one".into()));
        }
        let (values, ratios) = (vec![0.0; features.len()], vec![[0.0; 2]; features.len()]);
        Ok(Self { input_names, streams, operations, values, ratios, belief, step_count: None })
    }

    /// Encodes a label of the input at `input_index`. An unknown text label gets the next index.
    ///
    /// # Errors
    /// If the input is numeric and `label` is not a finite number.
    pub fn encode_label(&mut self, input_index: usize, label: &str) -> Result<f64, Error> {
        self.streams[input_index].encoding.encode_label(&self.input_names[input_index], label)
    }

    /// Starts an episode, and returns the value of each feature.
    ///
    /// `inputs` has one value per input of the extension, of which only the observations are read.
    pub fn reset(&mut self, inputs: &[f64]) -> &[f64] {
        assert_eq!(inputs.len(), self.streams.len(), "expected one value per input");
        for (stream, &value) in self.streams.iter_mut().zip(inputs) {
            stream.recent.clear();
            if stream.is_observation {
                stream.push_value(value);
            }
        }
        for index in 0..self.values.len() {
            self.values[index] = self.get_encoding(index).map_or(0.0, Encoding::get_missing_value);
        }
        self.ratios.fill([0.0; 2]);
        self.update_values(0)
    }

    /// Completes a step, and returns the value of each feature.
    ///
    /// `inputs` has the action, reward and duration of the step, and the observation after it.
    ///
    /// # Panics
    /// If [`Self::reset`] was never called.
    pub fn step(&mut self, inputs: &[f64]) -> &[f64] {
        assert_eq!(inputs.len(), self.streams.len(), "expected one value per input");
        let step_count = self.step_count.expect("`reset` must precede `step`") + 1;
        self.streams.iter_mut().zip(inputs).for_each(|(stream, &value)| stream.push_value(value));
        self.update_values(step_count)
    }

    /// The filter of the extension's model, if it has one.
    pub fn filter(&self) -> Option<&crate::Filter> {
        self.belief.as_ref().map(|belief| &belief.filter)
    }

    /// Returns the set of values of the feature at `feature_index`.
    pub fn get_domain(&self, feature_index: usize) -> Domain {
        match self.operations[feature_index] {
            Operation::StepIndex | Operation::RunLength { .. } | Operation::Count { .. } => {
                Domain::Count
            }
            _ => self.get_encoding(feature_index).map_or(Domain::Real, Encoding::get_domain),
        }
    }

    /// Returns the encoding of the input that the feature at `feature_index` copies, if any.
    pub(crate) fn get_encoding(&self, feature_index: usize) -> Option<&Encoding> {
        self.operations[feature_index].get_copied_input().map(|input| &self.streams[input].encoding)
    }

    /// Whether the input at `input_index` has text labels.
    pub fn has_text_labels(&self, input_index: usize) -> bool {
        matches!(self.streams[input_index].encoding, Encoding::Text { .. })
    }

    fn update_values(&mut self, step_count: u64) -> &[f64] {
        self.step_count = Some(step_count);
        let states = self.values.iter_mut().zip(&mut self.ratios);
        for (operation, (value, ratio)) in self.operations.iter().zip(states) {
            *value = operation.compute_value(&self.streams, step_count, *value, ratio);
        }
        if let Some(belief) = &mut self.belief {
            let belief = belief.update_filter(&self.streams, &self.values, step_count == 0);
            for (operation, value) in self.operations.iter().zip(&mut self.values) {
                if let Operation::Belief { state } = *operation {
                    *value = belief.get(state).copied().unwrap_or(0.0);
                }
            }
        }
        &self.values
    }
}
