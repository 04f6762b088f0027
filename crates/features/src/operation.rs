//! The update rule of each feature.

use crate::MAX_LAG;
use crate::encoding::Encoding;
use rungs_packet::extension::{ColumnRole, Definition, InputColumn, Term};
use std::collections::VecDeque;

/// The recent values of one input in the current episode.
#[derive(Debug, Clone)]
pub(crate) struct Stream {
    pub encoding: Encoding,
    pub is_observation: bool,
    /// The values, latest first. An observation stream has one more than there are steps.
    pub recent: VecDeque<f64>,
    /// The number of values that the features read.
    pub capacity: usize,
}

impl Stream {
    pub(crate) fn from_input(input: &InputColumn) -> Self {
        let is_observation = input.role == ColumnRole::Observation;
        let encoding = Encoding::from_input(input);
        Self { encoding, is_observation, recent: VecDeque::new(), capacity: 2 }
    }

    pub(crate) fn push_value(&mut self, value: f64) {
        self.recent.truncate(self.capacity - 1);
        self.recent.push_front(self.encoding.snap_value(value));
    }

    /// Returns the value in the step that is `lag` steps before the current one.
    fn get_lagged(&self, lag: usize) -> Option<f64> {
        self.recent.get(lag - usize::from(!self.is_observation)).copied()
    }
}

/// A [`Term`] whose column is resolved to an input index.
#[derive(Debug, Clone)]
pub(crate) struct IndexedTerm {
    input: usize,
    /// The index in [`Stream::recent`].
    age: usize,
    weight: f64,
}

/// A [`Definition`] with resolved columns and encoded labels.
#[derive(Debug, Clone)]
pub(crate) enum Operation {
    Lag { input: usize, lag: usize },
    Difference { input: usize },
    First { input: usize },
    Latch { input: usize, sorted_values: Vec<f64> },
    StepIndex,
    RunLength { input: usize },
    Count { input: usize, value: f64 },
    Sum { input: usize },
    ConditionalMean { input: usize, given: usize, value: f64 },
    MovingAverage { input: usize, decay: f64 },
    RunningSlope { terms: [Vec<IndexedTerm>; 2], intercept: f64, prior_weight: f64 },
    Belief { state: usize },
}

/// Resolves the names and labels in definitions. Each error is the cause of an invalid feature.
pub(crate) struct Resolver<'a> {
    pub inputs: &'a [InputColumn],
    pub streams: &'a mut [Stream],
}

impl Resolver<'_> {
    pub(crate) fn find_input(&self, name: &str) -> Result<usize, String> {
        let index = self.inputs.iter().position(|input| input.name == name);
        index.ok_or_else(|| format!("`{name}` is not in `inputs`"))
    }

    pub(crate) fn find_numeric_input(&self, name: &str) -> Result<usize, String> {
        let input = self.find_input(name)?;
        match self.streams[input].encoding {
            Encoding::Text { .. } => Err(format!("`{name}` must be numeric; it has text labels")),
            _ => Ok(input),
        }
    }

    fn encode_label(&mut self, name: &str, label: &str) -> Result<f64, String> {
        let input = self.find_input(name)?;
        self.streams[input].encoding.encode_label(name, label).map_err(|error| error.to_string())
    }

    fn resolve_terms(&self, terms: &[Term]) -> Result<Vec<IndexedTerm>, String> {
        let resolve_term = |Term { column, next, weight }: &Term| {
            let input = self.find_numeric_input(column)?;
            let age = usize::from(self.streams[input].is_observation && !next);
            Ok(IndexedTerm { input, age, weight: *weight })
        };
        terms.iter().map(resolve_term).collect()
    }

    pub(crate) fn resolve_definition(
        &mut self,
        definition: &Definition,
    ) -> Result<Operation, String> {
        Ok(match definition {
            Definition::Lag { column, lag } => {
                if !(1..=MAX_LAG).contains(lag) {
                    return Err(format!("`lag` must be from 1 to {MAX_LAG}; got {lag}"));
                }
                let (input, lag) = (self.find_input(column)?, *lag as usize);
                self.streams[input].capacity = self.streams[input].capacity.max(lag + 1);
                Operation::Lag { input, lag }
            }
            Definition::Difference { column } => {
                Operation::Difference { input: self.find_numeric_input(column)? }
            }
            Definition::First { column } => Operation::First { input: self.find_input(column)? },
            Definition::Latch { column, values } => {
                let encoded = values.iter().map(|label| self.encode_label(column, label));
                let mut sorted_values = encoded.collect::<Result<Vec<_>, _>>()?;
                sorted_values.sort_by(f64::total_cmp);
                Operation::Latch { input: self.find_input(column)?, sorted_values }
            }
            Definition::StepIndex => Operation::StepIndex,
            &Definition::Belief { state } => Operation::Belief { state: state as usize },
            Definition::RunLength { column } => {
                Operation::RunLength { input: self.find_input(column)? }
            }
            Definition::Count { column, value } => Operation::Count {
                input: self.find_input(column)?,
                value: self.encode_label(column, value)?,
            },
            Definition::Sum { column } => {
                Operation::Sum { input: self.find_numeric_input(column)? }
            }
            Definition::ConditionalMean { column, given, value } => Operation::ConditionalMean {
                input: self.find_numeric_input(column)?,
                given: self.find_input(given)?,
                value: self.encode_label(given, value)?,
            },
            Definition::MovingAverage { column, decay } => {
                if !(0.0..1.0).contains(decay) {
                    return Err(format!("`decay` must be in [0, 1); got {decay}"));
                }
                Operation::MovingAverage { input: self.find_numeric_input(column)?, decay: *decay }
            }
            &Definition::RunningSlope { ref response, intercept, ref regressor, prior_weight } => {
                if !(prior_weight > 0.0 && prior_weight.is_finite()) {
                    return Err(format!(
                        "`prior_weight` must be finite and greater than 0; got {prior_weight}"
                    ));
                }
                let terms = [self.resolve_terms(regressor)?, self.resolve_terms(response)?];
                Operation::RunningSlope { terms, intercept, prior_weight }
            }
        })
    }
}

impl Operation {
    /// Returns the input whose values this feature copies, if it is such a feature.
    pub(crate) fn get_copied_input(&self) -> Option<usize> {
        match *self {
            Self::Lag { input, .. } | Self::First { input } | Self::Latch { input, .. } => {
                Some(input)
            }
            _ => None,
        }
    }

    /// Returns the feature's value after `step_count` steps, which `streams` already contain.
    ///
    /// `previous` is its value one step earlier, or the missing value at the start of an episode.
    /// `ratio` holds the numerator and denominator of a mean or a slope.
    pub(crate) fn compute_value(
        &self,
        streams: &[Stream],
        step_count: u64,
        previous: f64,
        ratio: &mut [f64; 2],
    ) -> f64 {
        let get_latest = |input: usize| streams[input].recent.front().copied();
        let get_change = |input: usize| Some(get_latest(input)? - streams[input].recent.get(1)?);
        match *self {
            Self::Lag { input, lag } => {
                let stream = &streams[input];
                let repeats_first =
                    stream.is_observation && matches!(stream.encoding, Encoding::Continuous);
                let padding = stream.recent.back().copied().filter(|_| repeats_first);
                stream.get_lagged(lag).or(padding).unwrap_or(previous)
            }
            Self::Difference { input } => get_change(input).unwrap_or(0.0),
            Self::First { input } => {
                get_latest(input).filter(|_| streams[input].recent.len() == 1).unwrap_or(previous)
            }
            Self::Latch { input, ref sorted_values } => get_latest(input)
                .filter(|&value| {
                    let index = sorted_values.partition_point(|&member| member < value);
                    sorted_values.get(index) == Some(&value)
                })
                .unwrap_or(previous),
            Self::StepIndex => step_count as f64,
            // The tracker sets a belief after the features that its context reads.
            Self::Belief { .. } => 0.0,
            Self::RunLength { input } if get_change(input) == Some(0.0) => previous + 1.0,
            Self::RunLength { .. } => 0.0,
            Self::Count { input, value } => previous + f64::from(get_latest(input) == Some(value)),
            Self::Sum { input } => previous + get_latest(input).unwrap_or(0.0),
            Self::ConditionalMean { input, given, value } => {
                match (streams[input].get_lagged(1), streams[given].get_lagged(1)) {
                    (Some(sample), Some(selector)) if selector == value => {
                        *ratio = [ratio[0] + sample, ratio[1] + 1.0];
                        ratio[0] / ratio[1]
                    }
                    _ => previous,
                }
            }
            Self::MovingAverage { input, decay } => match get_latest(input) {
                Some(latest) if streams[input].recent.len() > 1 => {
                    decay * previous + (1.0 - decay) * latest
                }
                latest => latest.unwrap_or(0.0),
            },
            Self::RunningSlope { .. } if step_count == 0 => 0.0,
            Self::RunningSlope { ref terms, intercept, prior_weight } => {
                let [regressor, response] = terms.each_ref().map(|terms| {
                    let products =
                        terms.iter().map(|term| term.weight * streams[term.input].recent[term.age]);
                    products.sum::<f64>()
                });
                ratio[0] += regressor * (response + intercept);
                ratio[1] += regressor * regressor;
                ratio[0] / (prior_weight + ratio[1])
            }
        }
    }
}
