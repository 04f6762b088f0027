//! Translates the rule's features of the history to the definitions of a state extension.

use super::dataset::{Dataset, OutcomeKind};
use super::gain::TargetGain;
use super::history::{Feature, Horizon, PRIOR_WEIGHT, Regressor};
use super::matrix::{Matrix, get_row};
use super::signal::{Encoding, Signal};
use rungs_packet::dial::Cause;
use rungs_packet::extension::{ColumnRole, Definition, Term};

/// The maximum number of other columns whose moving averages accompany an outcome's own.
const MAX_AVERAGED_INPUT_COUNT: usize = 3;
/// In episodes with at most this lag, a moving average would mostly hold its first value.
const MAX_SUMMED_LAG: usize = 30;
/// From this lag on, one that spans the longest episode is a cue.
const MIN_CUE_LAG: usize = 4;
/// A main input of an outcome has more than this weight in its linear model.
const MIN_INPUT_WEIGHT: f32 = 0.2;

/// The definitions from which a feature can be computed or approximated.
#[derive(PartialEq)]
pub(super) struct Translation {
    pub definitions: Vec<Definition>,
    pub cause: Cause,
    /// A factor below 1 that prefers short lags and exact definitions.
    pub preference: f64,
}

pub(super) struct Translator<'a> {
    pub dataset: &'a Dataset<'a>,
    pub gains: &'a [TargetGain],
    pub linear_weights: &'a Matrix,
    /// The columns that earlier rounds added, which definitions cannot refer to.
    pub derived_columns: &'a [String],
}

impl Translator<'_> {
    pub(super) fn translate_feature(&self, feature: Feature) -> Option<Translation> {
        let signals = &self.dataset.signals;
        let get_name = |signal: usize| signals[signal].column.to_owned();
        let get_outcome = |target: usize| self.gains[target].target.outcome;
        let (definitions, cause, preference) = match feature {
            // The longest lag only ever reads the first row, and its closure has every shorter one.
            Feature::Lag { signal, lag }
                if lag >= MIN_CUE_LAG
                    && lag == self.dataset.find_max_lag()
                    && signals[signal].role == ColumnRole::Observation =>
            {
                let first = Definition::First { column: get_name(signal) };
                (vec![first, Definition::StepIndex], Cause::Cue, 0.9)
            }
            Feature::Lag { signal, lag } => {
                let (definition, cause) = translate_lag(&signals[signal], lag);
                (vec![definition], cause, 0.5 + 0.5 / lag as f64)
            }
            Feature::First { signal } => {
                (vec![Definition::First { column: get_name(signal) }], Cause::Cue, 1.0)
            }
            Feature::Latch { signal } => {
                let same_column =
                    signals.iter().filter(|other| other.column == signals[signal].column);
                let values = same_column.filter_map(get_label).collect();
                (vec![Definition::Latch { column: get_name(signal), values }], Cause::Cue, 0.9)
            }
            Feature::Sum { signal, horizon: Horizon::Episode } => {
                (vec![define_sum(&signals[signal])], Cause::HiddenCount, 0.8)
            }
            Feature::Sum { signal, horizon } => {
                (vec![self.define_average(signal, horizon)?], Cause::HiddenState, 0.8)
            }
            Feature::StepIndex => (vec![Definition::StepIndex], Cause::Drift, 1.0),
            Feature::StepThreshold(_) => (vec![Definition::StepIndex], Cause::Deadline, 0.9),
            Feature::PreviousResidual { target } => {
                let signal = self.dataset.outcomes[get_outcome(target)].signal;
                let (definition, cause) = translate_lag(self.get_source(signal)?, 1);
                // The residual is the previous outcome without the effect of the previous action.
                let inputs = self.list_main_inputs(get_outcome(target)).into_iter();
                let actions = inputs.filter(|&input| signals[input].role == ColumnRole::Action);
                let lags = actions.map(|action| translate_lag(&signals[action], 1).0);
                (std::iter::once(definition).chain(lags).collect(), cause, 0.5)
            }
            Feature::RunningFit { target, regressor, horizon } => {
                let outcome = get_outcome(target);
                let slope =
                    (regressor != Regressor::Constant).then(|| self.define_slope(target)).flatten();
                let definitions = slope
                    .map(|slope| vec![slope])
                    .or_else(|| self.define_averages(outcome, horizon))?;
                match horizon {
                    Horizon::Episode => (definitions, Cause::HiddenParameter, 0.8),
                    Horizon::Long => (definitions, Cause::Drift, 0.6),
                    Horizon::Short => (definitions, Cause::HiddenState, 0.5),
                }
            }
        };
        Some(Translation { definitions, cause, preference })
    }

    /// Returns `signal` unless it belongs to a derived column.
    pub(super) fn get_source(&self, signal: usize) -> Option<&Signal<'_>> {
        let signal = &self.dataset.signals[signal];
        self.derived_columns.iter().all(|name| name != signal.column).then_some(signal)
    }

    fn define_average(&self, signal: usize, horizon: Horizon) -> Option<Definition> {
        let signal = self.get_source(signal)?;
        if get_label(signal).is_some_and(|label| label.parse::<f64>().is_err()) {
            return None;
        }
        let column = signal.column.into();
        Some(Definition::MovingAverage {
            column,
            decay: horizon.get_decay().min(Horizon::Long.get_decay()),
        })
    }

    /// Returns the other signals that an outcome's linear model depends on, by descending weight.
    fn list_main_inputs(&self, outcome: usize) -> Vec<usize> {
        let (own_signal, weights) =
            (self.dataset.outcomes[outcome].signal, &get_row(self.linear_weights, outcome)[1..]);
        let mut inputs: Vec<_> = (0..weights.len())
            .filter(|&signal| signal != own_signal && weights[signal].abs() > MIN_INPUT_WEIGHT)
            .collect();
        inputs.sort_by(|&a, &b| weights[b].abs().total_cmp(&weights[a].abs()));
        inputs
    }

    /// Approximates the running mean of an outcome's error by the moving averages of the outcome
    /// and of the main inputs of its linear model. In short episodes, their sums determine it.
    fn define_averages(&self, outcome: usize, horizon: Horizon) -> Option<Vec<Definition>> {
        let (own_signal, inputs) =
            (self.dataset.outcomes[outcome].signal, self.list_main_inputs(outcome));
        if horizon == Horizon::Episode && self.dataset.find_max_lag() <= MAX_SUMMED_LAG {
            let own = self.get_source(own_signal)?;
            let mut definitions = vec![define_sum(own), Definition::StepIndex];
            if own.role == ColumnRole::Observation {
                definitions.push(Definition::First { column: own.column.into() });
            }
            let sources = inputs.into_iter().filter_map(|signal| self.get_source(signal));
            definitions.extend(sources.take(MAX_AVERAGED_INPUT_COUNT).map(define_sum));
            return Some(definitions);
        }
        let mut definitions = vec![self.define_average(own_signal, horizon)?];
        let averages = inputs.into_iter().filter_map(|signal| self.define_average(signal, horizon));
        definitions.extend(averages.take(MAX_AVERAGED_INPUT_COUNT));
        Some(definitions)
    }

    /// Defines the running regression of an outcome's linear residual on the linear effect of the
    /// action. Returns `None` if no numeric action has an effect.
    fn define_slope(&self, target: usize) -> Option<Definition> {
        let outcome = self.gains[target].target.outcome;
        let (dataset, weights) = (self.dataset, get_row(self.linear_weights, outcome));
        let (own_signal, kind) = (dataset.outcomes[outcome].signal, dataset.outcomes[outcome].kind);
        let signal = self.get_source(own_signal).filter(|signal| signal.is_numeric())?;
        let unit = signal.deviation * dataset.compute_outcome_scale(dataset.outcomes[outcome]);
        let build_term =
            |signal: &Signal, next, weight| Term { column: signal.column.into(), next, weight };
        let (mut response, mut intercept) = match kind {
            OutcomeKind::Change => (
                vec![build_term(signal, true, 1.0 / unit), build_term(signal, false, -1.0 / unit)],
                0.0,
            ),
            OutcomeKind::Value => {
                (vec![build_term(signal, false, 1.0 / unit)], -signal.mean / unit)
            }
            OutcomeKind::RewardOutlier | OutcomeKind::ObservationOutlier => return None,
        };
        intercept -= f64::from(weights[0]);
        let (mut regressor, mut regressor_variance) = (Vec::new(), 0.0);
        for (input, &weight) in weights[1..].iter().enumerate() {
            let weight = f64::from(weight);
            let Some(input) =
                self.get_source(input).filter(|input| input.is_numeric() && weight.abs() > 0.01)
            else {
                continue;
            };
            response.push(build_term(input, false, -weight / input.deviation));
            intercept += weight * input.mean / input.deviation;
            if input.role == ColumnRole::Action {
                regressor.push(build_term(input, false, weight / input.deviation));
                regressor_variance += weight * weight;
            }
        }
        // The best ridge penalty is the ratio of the noise to the variance that the slope explains.
        let noise_ratio = 1.0 / libm::expm1(2.0 * self.gains[target].gain.estimate);
        let prior_weight = noise_ratio.min(f64::from(PRIOR_WEIGHT)) * regressor_variance;
        (!regressor.is_empty()).then_some(Definition::RunningSlope {
            response,
            intercept,
            regressor,
            prior_weight,
        })
    }
}

fn get_label(signal: &Signal) -> Option<String> {
    match signal.encoding {
        Encoding::Indicator { label, .. } => Some(label.into()),
        Encoding::Numeric { .. } => None,
    }
}

fn define_sum(signal: &Signal) -> Definition {
    let column = signal.column.to_owned();
    match get_label(signal) {
        Some(value) => Definition::Count { column, value },
        None => Definition::Sum { column },
    }
}

fn translate_lag(signal: &Signal, lag: usize) -> (Definition, Cause) {
    let column = signal.column.to_owned();
    match signal.role {
        ColumnRole::Observation
            if lag == 1 && signal.is_numeric() && signal.change_variance < 1.5 =>
        {
            (Definition::Difference { column }, Cause::HiddenVelocity)
        }
        ColumnRole::Observation | ColumnRole::Action => {
            (Definition::Lag { column, lag: lag as u32 }, Cause::Delay)
        }
        ColumnRole::Reward | ColumnRole::Duration => {
            (Definition::Lag { column, lag: lag as u32 }, Cause::HiddenState)
        }
    }
}
