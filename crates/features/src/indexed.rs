//! A tracker for an environment whose observations and actions are label indices.

use crate::{Error, Filter, Tracker};
use rungs_packet::extension::StateExtension;

/// A [`Tracker`] whose inputs are the observation columns, the action and the reward, in that order.
#[derive(Debug, Clone)]
pub struct IndexedTracker {
    tracker: Tracker,
    /// The encoded value of each label of each input.
    encodings: Vec<Vec<f64>>,
    inputs: Vec<f64>,
}

impl IndexedTracker {
    /// Creates a tracker for `extension`, whose inputs are those of `Spaces::build_inputs`.
    ///
    /// # Errors
    /// As [`Tracker::new`].
    pub fn new(extension: &StateExtension) -> Result<Self, Error> {
        let mut tracker = Tracker::new(extension)?;
        let encodings = extension.inputs.iter().enumerate().map(|(index, input)| {
            input.labels.iter().map(|label| tracker.encode_label(index, label)).collect()
        });
        let encodings = encodings.collect::<Result<_, _>>()?;
        Ok(Self { tracker, encodings, inputs: vec![0.0; extension.inputs.len()] })
    }

    /// Starts an episode. Returns the encoded observation, and the value of each feature.
    pub fn reset(&mut self, observation: &[u32]) -> (&[f64], &[f64]) {
        self.encode_observation(observation);
        (&self.inputs[..observation.len()], self.tracker.reset(&self.inputs))
    }

    /// Completes a step. Returns the encoded observation, and the value of each feature.
    pub fn step(&mut self, action: u32, reward: f64, observation: &[u32]) -> (&[f64], &[f64]) {
        self.encode_observation(observation);
        let width = observation.len();
        self.inputs[width] = self.encodings[width][action as usize];
        self.inputs[width + 1] = reward;
        (&self.inputs[..width], self.tracker.step(&self.inputs))
    }

    /// The filter of the extension's model, if it has one.
    pub fn filter(&self) -> Option<&Filter> {
        self.tracker.filter()
    }

    fn encode_observation(&mut self, observation: &[u32]) {
        for ((input, values), &index) in
            self.inputs.iter_mut().zip(&self.encodings).zip(observation)
        {
            *input = values[index as usize];
        }
    }
}
