//! Converts the features of an extension to inputs of unit scale for a learner.

use rungs_features::Tracker;
use rungs_packet::extension::{InputColumn, StateExtension};
use serde::{Deserialize, Serialize};

/// The values that are appended to a learner's observation. The default appends none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Encoding {
    /// The features.
    pub extension: StateExtension,
    /// The appended values, in order.
    pub outputs: Vec<OutputColumn>,
}

/// One appended value. `feature` is an index in the extension.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum OutputColumn {
    /// A numeric feature, minus `mean` and divided by `scale`.
    Standardized {
        /// The feature.
        feature: usize,
        /// Its mean in the random rollouts.
        mean: f64,
        /// Its standard deviation in the random rollouts, or 1 if it was constant.
        scale: f64,
    },
    /// 1 if a categorical feature equals `value`, and otherwise 0.
    Indicator {
        /// The feature.
        feature: usize,
        /// One of its values.
        value: f64,
    },
}

/// An [`Encoding`] with the state of one episode.
///
/// A row has one value for each of the environment's columns: the observation, the action that
/// preceded it, and that action's reward.
#[derive(Debug, Clone)]
pub struct Encoder {
    tracker: Tracker,
    outputs: Vec<OutputColumn>,
    /// The index in a row of each input of the extension.
    input_indices: Vec<usize>,
    row_length: usize,
    is_started: bool,
}

impl Encoder {
    /// Creates an encoder for an environment with `columns`.
    ///
    /// # Errors
    /// With the cause, if `encoding` is invalid or reads a column that is not in `columns`.
    pub fn new(encoding: &Encoding, columns: &[InputColumn]) -> Result<Self, String> {
        let Encoding { extension, outputs } = encoding;
        let find_index = |input: &InputColumn| {
            let index = columns
                .iter()
                .position(|column| column.name == input.name && column.role == input.role);
            index.ok_or_else(|| {
                format!("the extension reads `{}`, which the environment lacks", input.name)
            })
        };
        let is_valid = outputs.iter().all(|output| match *output {
            OutputColumn::Standardized { feature, scale, .. } => {
                feature < extension.features.len() && scale > 0.0
            }
            OutputColumn::Indicator { feature, .. } => feature < extension.features.len(),
        });
        if !is_valid {
            return Err("each output must have a valid `feature`, and a `scale` above 0".into());
        }
        Ok(Self {
            tracker: Tracker::new(extension).map_err(|error| error.to_string())?,
            outputs: outputs.clone(),
            input_indices: extension.inputs.iter().map(find_index).collect::<Result<_, _>>()?,
            row_length: columns.len(),
            is_started: false,
        })
    }

    /// The number of appended values.
    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// Returns the values to append after `row`. If `is_first`, it starts an episode, and only its
    /// observation is read.
    ///
    /// # Errors
    /// If `row` has the wrong length, or no episode was started.
    pub fn encode_row(&mut self, row: &[f64], is_first: bool) -> Result<Vec<f64>, String> {
        if row.len() != self.row_length {
            return Err(format!("expected a row of {} values; got {}", self.row_length, row.len()));
        }
        self.is_started |= is_first;
        if !self.is_started {
            return Err("`reset` must be called before `step`".into());
        }
        let inputs: Vec<f64> = self.input_indices.iter().map(|&index| row[index]).collect();
        let values =
            if is_first { self.tracker.reset(&inputs) } else { self.tracker.step(&inputs) };
        let compute_output = |output: &OutputColumn| match *output {
            OutputColumn::Standardized { feature, mean, scale } => (values[feature] - mean) / scale,
            OutputColumn::Indicator { feature, value } => f64::from(values[feature] == value),
        };
        Ok(self.outputs.iter().map(compute_output).collect())
    }
}
