//! Causal features of the history, and the regression terms that are built from them.

use super::dataset::Dataset;
use super::matrix::{Matrix, build_matrix, gather_values, get_row};
use super::predictor::Fit;
use super::residuals::Residuals;
use super::signal::Encoding;

/// The number of steps with a residual of 0 that a running estimate starts from.
pub(super) const PRIOR_WEIGHT: f32 = 5.0;

/// The decay rate of a running statistic.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Horizon {
    Short,
    Long,
    Episode,
}

impl Horizon {
    pub(super) fn get_decay(self) -> f64 {
        match self {
            Self::Short => 0.75,
            Self::Long => 0.95,
            Self::Episode => 1.0,
        }
    }
}

/// The variable on which past residuals are regressed, to estimate a hidden parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Regressor {
    /// For a hidden offset.
    Constant,
    /// For a hidden actuator gain.
    ActionEffect,
    /// For a hidden scale, such as a mass.
    Prediction,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Feature {
    /// An earlier value. For a smooth signal, its difference from the current value.
    Lag {
        signal: usize,
        lag: usize,
    },
    /// The value in the episode's first row.
    First {
        signal: usize,
    },
    /// An indicator's value in the last step at which its column was not at its mode.
    Latch {
        signal: usize,
    },
    /// The sum of the earlier values, discounted by the horizon's decay.
    Sum {
        signal: usize,
        horizon: Horizon,
    },
    StepIndex,
    /// Whether the step index has reached a value.
    StepThreshold(usize),
    /// A target's value in the previous step.
    PreviousResidual {
        target: usize,
    },
    /// The prediction of a running regression of a target's earlier values.
    RunningFit {
        target: usize,
        regressor: Regressor,
        horizon: Horizon,
    },
}

/// A function of the context by which the effect of a feature varies.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Modulator {
    Signal(usize),
    Product(usize, usize),
    /// The predicted value of an outcome.
    Prediction(usize),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Transform {
    Identity,
    Magnitude,
    /// Whether the standardized feature exceeds a threshold.
    Above(f32),
    /// The product with a second feature.
    Product(Feature),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) struct Term {
    pub feature: Feature,
    pub transform: Transform,
    pub modulator: Option<Modulator>,
}

impl From<Feature> for Term {
    fn from(feature: Feature) -> Self {
        Self { feature, transform: Transform::Identity, modulator: None }
    }
}

impl Term {
    pub(super) fn is_linear(self) -> bool {
        self == self.feature.into()
    }

    pub(super) fn iter_features(self) -> impl Iterator<Item = Feature> + Clone {
        let second =
            if let Transform::Product(second) = self.transform { Some(second) } else { None };
        std::iter::once(self.feature).chain(second)
    }
}

/// Evaluates terms. Its matrices have one column per step index.
pub(super) struct History<'a> {
    pub dataset: &'a Dataset<'a>,
    pub residuals: &'a Residuals,
    /// A compact copy of each step's `history_length`, for the lag scan.
    history_lengths: Vec<u32>,
    residual_values: Matrix,
    predictions: Matrix,
    action_effects: Matrix,
}

impl<'a> History<'a> {
    pub(super) fn new(
        dataset: &'a Dataset<'a>,
        fit: &Fit,
        residuals: &'a Residuals,
        action_effects: &Matrix,
    ) -> Self {
        let reorder_by_step = |by_example: &Matrix| {
            build_matrix(by_example.nrows(), dataset.steps.len(), |row, values| {
                let pairs = dataset.examples.iter().zip(get_row(by_example, row));
                pairs.for_each(|(&index, &value)| values[index] = value);
            })
        };
        let predictions =
            build_matrix(fit.outcomes.len(), dataset.steps.len(), |outcome, values| {
                for (&index, &mean) in dataset.examples.iter().zip(&fit.outcomes[outcome].means) {
                    values[index] = mean;
                }
            });
        Self {
            dataset,
            residuals,
            history_lengths: dataset.steps.iter().map(|step| step.history_length as u32).collect(),
            residual_values: reorder_by_step(&residuals.values),
            predictions,
            action_effects: reorder_by_step(action_effects),
        }
    }

    /// Writes the value of `term` at each of the step `indexes` to `output`.
    pub(super) fn evaluate_term(&self, term: Term, indexes: &[usize], output: &mut [f32]) {
        self.compose_term(term, indexes, output, |feature, output| {
            self.evaluate_feature(feature, indexes, output);
        });
    }

    /// Like `evaluate_term`, but `read_feature` supplies the values of the term's features.
    pub(super) fn compose_term(
        &self,
        term: Term,
        indexes: &[usize],
        output: &mut [f32],
        read_feature: impl Fn(Feature, &mut [f32]),
    ) {
        read_feature(term.feature, output);
        match term.transform {
            Transform::Identity => {}
            Transform::Magnitude => output.iter_mut().for_each(|value| *value = value.abs()),
            Transform::Above(threshold) => {
                output.iter_mut().for_each(|value| *value = f32::from(*value > threshold));
            }
            Transform::Product(second) => {
                let mut factors = vec![0.0; indexes.len()];
                read_feature(second, &mut factors);
                output.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
            }
        }
        if let Some(modulator) = term.modulator {
            self.apply_modulator(modulator, indexes, output);
        }
    }

    /// Multiplies `output` by the value of `modulator` at each of the step `indexes`.
    pub(super) fn apply_modulator(
        &self,
        modulator: Modulator,
        indexes: &[usize],
        output: &mut [f32],
    ) {
        let mut multiply_by_row = |matrix, row| {
            let factors = get_row(matrix, row);
            output.iter_mut().zip(indexes).for_each(|(value, &index)| *value *= factors[index]);
        };
        match modulator {
            Modulator::Signal(signal) => multiply_by_row(&self.dataset.values, signal),
            Modulator::Product(first, second) => {
                multiply_by_row(&self.dataset.values, first);
                multiply_by_row(&self.dataset.values, second);
            }
            Modulator::Prediction(outcome) => multiply_by_row(&self.predictions, outcome),
        }
    }

    fn evaluate_feature(&self, feature: Feature, indexes: &[usize], output: &mut [f32]) {
        let Dataset { steps, signals, values, .. } = self.dataset;
        match feature {
            Feature::Lag { signal, lag } if signals[signal].is_smooth() => {
                let values = get_row(values, signal);
                fill_values(indexes, output, |index| {
                    values[index - lag.min(self.history_lengths[index] as usize)] - values[index]
                });
            }
            Feature::Lag { signal, lag } => {
                self.read_lag(get_row(values, signal), lag, indexes, output);
            }
            Feature::PreviousResidual { target } => {
                self.read_lag(get_row(&self.residual_values, target), 1, indexes, output);
            }
            Feature::First { signal } => fill_values(indexes, output, |index| {
                let (signal, row) = (&signals[signal], steps[index].row - steps[index].step_index);
                if signal.is_outlier(row) { 0.0 } else { signal.get_value(row) as f32 }
            }),
            Feature::StepIndex => {
                fill_values(indexes, output, |index| steps[index].step_index as f32);
            }
            Feature::StepThreshold(threshold) => fill_values(indexes, output, |index| {
                f32::from(steps[index].step_index >= threshold) - 0.5
            }),
            Feature::Latch { signal } => {
                if let Encoding::Indicator { codes, code, mode, .. } = signals[signal].encoding {
                    let read_value = |_, latch| latch;
                    self.run_recurrence(indexes, output, read_value, |index, latch| {
                        match codes[steps[index].row] {
                            current if current == mode => latch,
                            current => f32::from(current == code) - 0.5,
                        }
                    });
                }
            }
            Feature::Sum { signal, horizon } => {
                let (values, decay) = (get_row(values, signal), horizon.get_decay() as f32);
                // A smooth signal's discounted sum is mostly its current value, which is removed.
                let is_relative = signals[signal].is_smooth() && horizon != Horizon::Episode;
                let current_weight = f32::from(is_relative);
                self.run_recurrence(
                    indexes,
                    output,
                    |index, [sum, weight]: [f32; 2]| sum - current_weight * weight * values[index],
                    |index, [sum, weight]| [decay * sum + values[index], decay * weight + 1.0],
                );
            }
            Feature::RunningFit { target, regressor, horizon } => {
                let outcome = self.residuals.targets[target].outcome;
                let regressors = match regressor {
                    Regressor::Constant => None,
                    Regressor::ActionEffect => Some(get_row(&self.action_effects, outcome)),
                    Regressor::Prediction => Some(get_row(&self.predictions, outcome)),
                };
                let read_regressor = |index: usize| regressors.map_or(1.0, |values| values[index]);
                let (residuals, decay) =
                    (get_row(&self.residual_values, target), horizon.get_decay() as f32);
                self.run_recurrence(
                    indexes,
                    output,
                    |index, [product, square]: [f32; 2]| {
                        read_regressor(index) * product / (square + PRIOR_WEIGHT)
                    },
                    |index, [product, square]| {
                        let value = read_regressor(index);
                        [decay * product + value * residuals[index], decay * square + value * value]
                    },
                );
            }
        }
    }

    fn read_lag(&self, values: &[f32], lag: usize, indexes: &[usize], output: &mut [f32]) {
        fill_values(indexes, output, |index| {
            if self.history_lengths[index] as usize >= lag { values[index - lag] } else { 0.0 }
        });
    }

    /// Runs a recurrence that is reset in each episode. `read_value` receives the state before
    /// `update_state` adds the current step, so that no value depends on its own outcome.
    fn run_recurrence<State: Copy + Default>(
        &self,
        indexes: &[usize],
        output: &mut [f32],
        read_value: impl Fn(usize, State) -> f32,
        update_state: impl Fn(usize, State) -> State,
    ) {
        let mut state = State::default();
        let values = self.history_lengths.iter().enumerate().map(|(index, &history_length)| {
            let previous = if history_length == 0 { State::default() } else { state };
            state = update_state(index, previous);
            read_value(index, previous)
        });
        gather_values(&values.collect::<Vec<_>>(), indexes, output);
    }
}

fn fill_values(indexes: &[usize], output: &mut [f32], compute_value: impl Fn(usize) -> f32) {
    output.iter_mut().zip(indexes).for_each(|(value, &index)| *value = compute_value(index));
}
