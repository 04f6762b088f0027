//! Connects a model's filter to the inputs and features of a tracker.

use crate::filter::{Filter, to_key};
use crate::operation::{Resolver, Stream};
use rungs_packet::extension::{BeliefModel, ColumnRole, Definition, Feature};
use rustc_hash::FxHashMap;

/// The location of one value of a context.
#[derive(Debug, Clone, Copy)]
enum ContextColumn {
    Input(usize),
    Feature(usize),
}

/// A filter, with the indices of the values that it reads.
#[derive(Debug, Clone)]
pub(crate) struct BeliefInputs {
    pub filter: Filter,
    columns: Vec<ContextColumn>,
    action_input: usize,
    reward_input: usize,
    /// The index of each action, by its encoded value.
    action_indices: FxHashMap<u64, u32>,
    key: Vec<u64>,
}

impl BeliefInputs {
    pub(crate) fn new(
        model: &BeliefModel,
        features: &[Feature],
        resolver: &mut Resolver,
    ) -> Result<Self, String> {
        let resolve_column = |name: &String| {
            let index = features.iter().position(|feature| {
                feature.name == *name && !matches!(feature.definition, Definition::Belief { .. })
            });
            if let Some(index) = index {
                return Ok(ContextColumn::Feature(index));
            }
            let input = resolver.find_input(name)?;
            match resolver.inputs[input].role {
                ColumnRole::Observation => Ok(ContextColumn::Input(input)),
                _ => Err(format!("`{name}` in `columns` must be an observation or a feature")),
            }
        };
        let columns = model.columns.iter().map(resolve_column).collect::<Result<_, String>>()?;
        let action_input = resolver.find_input(&model.action)?;
        let reward_input = resolver.find_numeric_input(&model.reward)?;
        let labels = &resolver.inputs[action_input].labels;
        let encoding = &mut resolver.streams[action_input].encoding;
        let action_indices = (labels.iter().zip(0..))
            .map(|(label, index)| Ok((to_key(encoding.encode_label(&model.action, label)?), index)))
            .collect::<Result<_, crate::Error>>()
            .map_err(|error| error.to_string())?;
        let filter = Filter::new(model, labels.len())?;
        Ok(Self { filter, columns, action_input, reward_input, action_indices, key: Vec::new() })
    }

    /// Advances the filter to the latest values in `streams` and `features`. Returns the belief.
    pub(crate) fn update_filter(
        &mut self,
        streams: &[Stream],
        features: &[f64],
        is_first_step: bool,
    ) -> &[f64] {
        let get_latest = |input: usize| streams[input].recent.front().copied().unwrap_or(0.0);
        self.key.clear();
        self.key.extend(self.columns.iter().map(|&column| match column {
            ContextColumn::Input(input) => to_key(get_latest(input)),
            ContextColumn::Feature(index) => to_key(features[index]),
        }));
        if is_first_step {
            self.filter.start_episode(&self.key);
        } else {
            let action = self.action_indices.get(&to_key(get_latest(self.action_input))).copied();
            self.filter.update_belief(action, get_latest(self.reward_input), &self.key);
        }
        self.filter.belief()
    }
}
