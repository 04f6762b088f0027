//! A log as a supervised learning problem: contexts, outcomes and the signals of the history.

use super::matrix::{Matrix, build_matrix, get_row, standardize_values};
use super::sample::{Split, Step, sample_steps};
use super::signal::{Signal, Signals, encode_signals};
use rayon::prelude::*;
use rungs_packet::dial::Episodes;
use rungs_packet::extension::ColumnRole;

/// Variation below this fraction of an outcome's variance in one step is not information. Without
/// a floor, any rounding error in deterministic dynamics would be a large gain.
pub(super) const NOISE_FLOOR: f32 = 0.01;
const MAX_STEP_COUNT: usize = 60_000;
/// The maximum product of the step count and the signal count.
const MAX_ELEMENT_COUNT: usize = 6_000_000;
/// The fraction of steps from which the occurrence of outliers is itself an outcome. Below it,
/// predicting all of them would gain less than the default threshold.
const MIN_OUTLIER_FRACTION: f64 = 0.003;
/// The standardized value that replaces an outlying action or reward in the history.
const CLAMPED_OUTLIER: f64 = 4.0;

/// The choice of outcomes and context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    /// The reward and the next observation, from the observation and the action.
    Dynamics,
    /// The action, from the observation.
    Policy,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OutcomeKind {
    /// The change of an observation to the next row.
    Change,
    /// The value of a reward or an action.
    Value,
    /// Whether a reward is an outlier.
    RewardOutlier,
    /// Whether the next observation has an outlier. It cannot prove memory, since sensor failures
    /// may be predictable too.
    ObservationOutlier,
}

#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub signal: usize,
    pub kind: OutcomeKind,
}

pub(super) struct Dataset<'a> {
    /// The sampled steps, in the log's order. A *step index* refers to this list.
    pub steps: Vec<Step>,
    pub signals: Vec<Signal<'a>>,
    /// The value of each signal by step index, with outliers replaced.
    pub values: Matrix,
    /// The number of leading signals that form the context.
    pub context_count: usize,
    /// The step index of each example: training examples, then validation and test examples.
    pub examples: Vec<usize>,
    pub training_count: usize,
    /// The number of training and validation examples.
    pub fit_count: usize,
    pub outcomes: Vec<Outcome>,
    /// The value of each outcome by example, in units of its standard deviation in one step.
    pub outcome_values: Matrix,
    /// 1 where `outcome_values` is known, and 0 for an outlier or a missing next row.
    pub mask: Matrix,
    /// Whether each step's next observation has an outlier.
    pub has_next_outlier: Vec<bool>,
    /// The fraction of the steps that are excluded for a rare label.
    pub rare_label_fraction: f64,
    /// Whether `outcome_values` holds a first predictor's errors, each in units of its own size.
    pub is_refined: bool,
}

impl<'a> Dataset<'a> {
    /// Encodes `log`, which has at most `max_signal_count` signals.
    pub(super) fn new(log: &'a Episodes, max_signal_count: usize, task: Task) -> Self {
        let steps =
            sample_steps(log, MAX_STEP_COUNT.min(MAX_ELEMENT_COUNT / max_signal_count.max(1)));
        let Signals { items: signals, mut rare_label_steps } = encode_signals(log, &steps);
        let is_context = |signal: &Signal| match signal.role {
            ColumnRole::Observation => true,
            role => role == ColumnRole::Action && task == Task::Dynamics,
        };
        let context = &signals[..signals.partition_point(is_context)];
        let observation =
            &signals[..signals.partition_point(|signal| signal.role == ColumnRole::Observation)];
        let (mut is_excluded, has_next_outlier): (Vec<_>, Vec<_>) = steps
            .par_iter()
            .map(|step| {
                let is_next_outlier = |signal: &Signal| signal.is_next_outlier(step.row);
                (
                    context.iter().any(|signal| signal.is_outlier(step.row)),
                    step.has_next_row && observation.iter().any(is_next_outlier),
                )
            })
            .unzip();
        for index in (0..steps.len()).filter(|&index| steps[index].history_length > 0) {
            is_excluded[index] |= has_next_outlier[index - 1];
        }
        rare_label_steps.sort_unstable();
        rare_label_steps.dedup();
        rare_label_steps.iter().for_each(|&index| is_excluded[index] = true);

        let mut examples = Vec::new();
        let [training_count, fit_count, _] =
            [Split::Training, Split::Validation, Split::Test].map(|split| {
                let is_example =
                    |&index: &usize| !is_excluded[index] && steps[index].get_split() == split;
                examples.extend((0..steps.len()).filter(is_example));
                examples.len()
            });
        let mut dataset = Self {
            values: build_matrix(signals.len(), steps.len(), |signal, values| {
                fill_signal_values(&signals[signal], &steps, values);
            }),
            context_count: context.len(),
            rare_label_fraction: rare_label_steps.len() as f64 / steps.len().max(1) as f64,
            is_refined: false,
            outcomes: Vec::new(),
            outcome_values: Matrix::default((0, 0)),
            mask: Matrix::default((0, 0)),
            steps,
            signals,
            examples,
            training_count,
            fit_count,
            has_next_outlier,
        };
        dataset.outcomes = dataset.list_outcomes(task);
        dataset.encode_outcomes();
        dataset
    }

    fn list_outcomes(&self, task: Task) -> Vec<Outcome> {
        let transition_rows: Vec<_> =
            self.steps.iter().filter(|step| step.has_next_row).map(|step| step.row).collect();
        let is_frequent = |is_outlier: &dyn Fn(usize) -> bool| {
            let count = self.examples.iter().filter(|&&index| is_outlier(index)).count();
            count as f64 > MIN_OUTLIER_FRACTION * self.examples.len() as f64
        };
        // A lagged reward in the observation would repeat the reward with a lower noise floor.
        let is_lagged_reward = |signal: &Signal| {
            let mut rewards = self.signals.iter().filter(|other| other.role == ColumnRole::Reward);
            rewards.any(|reward| signal.is_lag_of(reward, &transition_rows))
        };
        let mut outcomes = Vec::new();
        for (index, signal) in self.signals.iter().enumerate() {
            let mut add_outcome = |kind| outcomes.push(Outcome { signal: index, kind });
            match (task, signal.role) {
                (Task::Dynamics, ColumnRole::Observation) => {
                    if signal.change_variance > 1e-12 && !is_lagged_reward(signal) {
                        add_outcome(OutcomeKind::Change);
                    }
                    if index == 0 && is_frequent(&|index| self.has_next_outlier[index]) {
                        add_outcome(OutcomeKind::ObservationOutlier);
                    }
                }
                (Task::Dynamics, ColumnRole::Reward) => {
                    add_outcome(OutcomeKind::Value);
                    if is_frequent(&|index| signal.is_outlier(self.steps[index].row)) {
                        add_outcome(OutcomeKind::RewardOutlier);
                    }
                }
                (Task::Policy, ColumnRole::Action) => add_outcome(OutcomeKind::Value),
                _ => {}
            }
        }
        outcomes
    }

    fn encode_outcomes(&mut self) {
        let (outcome_count, example_count) = (self.outcomes.len(), self.examples.len());
        let values = build_matrix(outcome_count, example_count, |outcome, values| {
            let outcome = self.outcomes[outcome];
            let scale = 1.0 / self.compute_outcome_scale(outcome);
            for (value, &index) in values.iter_mut().zip(&self.examples) {
                *value =
                    self.read_outcome(outcome, index).map_or(f32::NAN, |raw| (raw * scale) as f32);
            }
        });
        self.mask = values.mapv(|value| f32::from(!value.is_nan()));
        self.outcome_values = build_matrix(outcome_count, example_count, |outcome, output| {
            for (output, &value) in output.iter_mut().zip(get_row(&values, outcome)) {
                *output = if value.is_nan() { 0.0 } else { value };
            }
            if let OutcomeKind::RewardOutlier | OutcomeKind::ObservationOutlier =
                self.outcomes[outcome].kind
            {
                standardize_values(output, example_count);
            }
        });
    }

    /// Returns the unit of `outcome`, in standard deviations of its signal.
    pub(super) fn compute_outcome_scale(&self, outcome: Outcome) -> f64 {
        match outcome.kind {
            OutcomeKind::Change => self.signals[outcome.signal].change_variance.min(1.0).sqrt(),
            _ => 1.0,
        }
    }

    fn read_outcome(&self, outcome: Outcome, index: usize) -> Option<f64> {
        let (signal, Step { row, has_next_row, .. }) =
            (&self.signals[outcome.signal], self.steps[index]);
        match outcome.kind {
            OutcomeKind::Change => (has_next_row && !signal.is_next_outlier(row))
                .then(|| signal.get_value(row + 1) - signal.get_value(row)),
            OutcomeKind::Value => (!signal.is_outlier(row)).then(|| signal.get_value(row)),
            OutcomeKind::RewardOutlier => Some(f64::from(signal.is_outlier(row))),
            OutcomeKind::ObservationOutlier => {
                has_next_row.then(|| f64::from(self.has_next_outlier[index]))
            }
        }
    }

    pub(super) fn get_outcome_signal(&self, outcome: usize) -> &Signal<'a> {
        &self.signals[self.outcomes[outcome].signal]
    }

    pub(super) fn get_example_step(&self, example: usize) -> Step {
        self.steps[self.examples[example]]
    }

    pub(super) fn find_max_lag(&self) -> usize {
        self.steps.iter().map(|step| step.history_length).max().unwrap_or(0)
    }
}

/// Writes the values of `signal`. An outlying observation is replaced by the previous value.
fn fill_signal_values(signal: &Signal, steps: &[Step], values: &mut [f32]) {
    let mut previous = 0.0;
    for (value, step) in values.iter_mut().zip(steps) {
        previous = match (signal.is_outlier(step.row), signal.role) {
            (false, _) => signal.get_value(step.row),
            (true, ColumnRole::Observation) if step.history_length > 0 => previous,
            (true, ColumnRole::Observation) => 0.0,
            (true, _) => CLAMPED_OUTLIER.copysign(signal.get_value(step.row)),
        };
        *value = previous as f32;
    }
}
