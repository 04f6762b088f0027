//! Evaluates the sequential gate on a context-by-action table of trials.

use std::collections::BTreeMap;

use rungs_logs::DEFAULT_CONTEXT;
use rungs_relic::sequential::{self, Design, Step, StopReason};
use rungs_stats::trials::{MAX_CELLS, RewardRange, Trials};
use rungs_stats::{Interval, Moments};
use serde::Serialize;

use super::error::MAX_NAME_MEGABYTES;
use super::names::NameIndex;
use super::scale::Scale;
use super::{Decision, Error, Layout, Options, Reason, to_moments};

/// The gate's result for a set of trials. Quantities are in reward units.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Admission {
    /// The gate's decision.
    pub decision: Decision,
    /// The reason for an abstention; `None` for any other decision.
    pub reason: Option<Reason>,
    /// The admitted action for each context; empty unless the decision is to admit.
    pub policy: BTreeMap<String, String>,
    /// The trials to run next; empty unless the decision is to continue.
    pub next: Vec<TrialRequest>,
    /// The action with the highest mean so far, in each context that has a trial. Not certified.
    pub leaders: BTreeMap<String, String>,
    /// The estimated gain of `leaders` over the best single action, or over the second best if there
    /// is no context, at `weights`; `None` if a cell has no trial.
    pub gain: Option<f64>,
    /// The weight of each context in `gain`. They sum to 1.
    pub weights: BTreeMap<String, f64>,
    /// The same gain, with each context weighted by its number of trials.
    pub gain_at_frequencies: Option<f64>,
    /// The largest difference between two actions' means that was treated as negligible.
    pub tolerance: f64,
    /// One minus the probability of a false admission, and the joint coverage of the intervals.
    pub level: f64,
    /// The total number of trials.
    pub trials: u64,
    /// Every cell's mean reward.
    pub intervals: Vec<Cell>,
}

/// A request for more trials of one cell.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TrialRequest {
    /// The context to sample.
    pub context: String,
    /// The action to sample.
    pub action: String,
    /// The recommended number of trials. Any other number preserves the error rate too.
    pub trials: u64,
}

/// One action's mean reward in one context.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Cell {
    /// The context.
    pub context: String,
    /// The action.
    pub action: String,
    /// The number of trials in this cell.
    pub trials: u64,
    /// The mean reward; `None` if `trials` is 0.
    pub mean: Option<f64>,
    /// The lower bound on the true mean.
    pub low: f64,
    /// The upper bound on the true mean.
    pub high: f64,
}

/// Evaluates the gate on `trials`. Calling it again after each batch preserves the error rate.
///
/// # Errors
/// If an option is out of range, the table is empty or too large, or a weight is missing.
pub fn evaluate_trials(
    trials: &Trials,
    layout: &Layout,
    options: &Options,
) -> Result<Admission, Error> {
    let cells: Vec<_> = trials
        .iter_cells()
        .map(|(context, action, sums)| (context, action, to_moments(sums)))
        .collect();
    evaluate_cells(&cells, trials.range(), layout, options)
}

/// Evaluates the gate on `cells`: contexts and actions, with the moments of their normalized rewards.
pub(super) fn evaluate_cells(
    cells: &[(&str, &str, Moments)],
    range: RewardRange,
    layout: &Layout,
    options: &Options,
) -> Result<Admission, Error> {
    let scale = Scale { range: Some(range), is_lower_better: options.lower_is_better };
    let contexts = NameIndex::new(
        layout.contexts.iter().chain(layout.weights.keys()),
        cells.iter().map(|cell| cell.0),
    );
    let actions = NameIndex::new(layout.actions.iter(), cells.iter().map(|cell| cell.1));
    let recorded = cells.iter().map(|&(context, action, rewards)| {
        (contexts.find_index(context), actions.find_index(action), scale.orient_moments(rewards))
    });
    let (contexts, actions) = (contexts.sorted(), actions.sorted());
    check_size(contexts, actions)?;
    let weights = normalise_weights(layout, contexts)?;
    let design = Design { weights: weights.clone(), ..options.build_policy_design(range)? };
    let mut gate = sequential::SequentialGate::new(contexts.len(), actions.len(), design);
    recorded.for_each(|(context, action, rewards)| gate.record_rewards(context, action, rewards));
    // A named context may be the first of several, but without one the actions are simply compared.
    let is_contextless = contexts == [DEFAULT_CONTEXT];

    let build_cell = |(index, interval): (usize, Interval)| {
        let (context, action) = (index / actions.len(), index % actions.len());
        let (trials, interval) =
            (gate.get_row(context)[action].count, scale.to_score_interval(interval));
        Cell {
            context: contexts[context].to_owned(),
            action: actions[action].to_owned(),
            trials,
            mean: (trials > 0).then_some(interval.estimate),
            low: interval.low,
            high: interval.high,
        }
    };
    let intervals: Vec<Cell> =
        gate.compute_intervals().into_iter().enumerate().map(build_cell).collect();
    let leaders = gate.find_best_actions();
    let to_names =
        |(index, &action): (usize, &usize)| (contexts[index].into(), actions[action].into());
    let has_trials = |&(index, &action): &(usize, &usize)| gate.get_row(index)[action].count > 0;
    let get_weight = |context: usize| weights.get(context).copied().unwrap_or(1.0);
    let total_weight: f64 = (0..contexts.len()).map(get_weight).sum();
    let is_complete = intervals.iter().all(|cell| cell.trials > 0);
    let to_gain = |policy_gain: f64| {
        let gain = if is_contextless { gate.estimate_best_action_gain() } else { policy_gain };
        is_complete.then_some(gain * range.width())
    };
    let default_tolerance = if is_contextless { 0.0 } else { gate.compute_tolerance() };
    let mut admission = Admission {
        decision: Decision::Abstain,
        reason: None,
        policy: BTreeMap::new(),
        next: Vec::new(),
        leaders: leaders.iter().enumerate().filter(has_trials).map(to_names).collect(),
        gain: to_gain(gate.estimate_gain(&leaders)),
        weights: (contexts.iter().enumerate())
            .map(|(index, &context)| (context.into(), get_weight(index) / total_weight))
            .collect(),
        gain_at_frequencies: to_gain(gate.weight_by_frequencies().estimate_gain(&leaders)),
        tolerance: options.tolerance.unwrap_or(default_tolerance * range.width()),
        level: options.level,
        trials: gate.compute_total().count,
        intervals,
    };
    let step = if is_contextless {
        gate.compute_best_action_step()
    } else {
        gate.compute_step_at_frequencies()
    };
    match step {
        Step::Admit(policy) => {
            admission.decision = Decision::Admit;
            admission.policy = policy.iter().enumerate().map(to_names).collect();
        }
        Step::Continue(batches) => {
            admission.decision = Decision::Continue;
            admission.next.extend(batches.iter().map(|batch| TrialRequest {
                context: contexts[batch.context].to_owned(),
                action: actions[batch.action].to_owned(),
                trials: batch.trials,
            }));
        }
        Step::Abstain(stop) => {
            admission.reason = Some(match stop {
                StopReason::NoChoice => Reason::NoChoice,
                StopReason::BudgetExhausted(_) => Reason::BudgetSpent,
                StopReason::OneActionSuffices(index) => {
                    Reason::OneActionSuffices { action: actions[index].to_owned() }
                }
            });
        }
    }
    Ok(admission)
}

fn check_size(contexts: &[&str], actions: &[&str]) -> Result<(), Error> {
    match contexts.len().saturating_mul(actions.len()) {
        0 => return Err(Error::Empty),
        1..=MAX_CELLS => {}
        _ => return Err(Error::TooLarge(contexts.len(), actions.len())),
    }
    let count_bytes = |names: &[&str]| names.iter().map(|name| name.len()).sum::<usize>();
    let total_bytes = count_bytes(contexts) * actions.len() + count_bytes(actions) * contexts.len();
    match total_bytes.div_ceil(1_000_000) {
        0..=MAX_NAME_MEGABYTES => Ok(()),
        megabytes => Err(Error::NamesTooLong(megabytes)),
    }
}

fn normalise_weights(layout: &Layout, contexts: &[&str]) -> Result<Vec<f64>, Error> {
    if layout.weights.is_empty() {
        return Ok(Vec::new());
    }
    let max_weight = layout.weights.values().copied().fold(0.0, f64::max);
    let normalise_weight = |&context: &&str| match layout.weights.get(context) {
        Some(&weight) if weight > 0.0 && weight.is_finite() => Ok(weight / max_weight),
        _ => Err(Error::Weight(context.to_owned())),
    };
    contexts.iter().map(normalise_weight).collect()
}

/// Accumulates trials in memory. Its result equals that of [`evaluate_trials`] on those trials.
///
/// ```
/// use rungs_api::admit::{Decision, IncrementalGate, Layout, Options};
///
/// let to_names = |names: [&str; 2]| names.map(String::from).to_vec();
/// let (contexts, actions) = (to_names(["dry", "wet"]), to_names(["brake", "coast"]));
/// let layout = Layout { contexts, actions, ..Layout::default() };
/// let mut gate = IncrementalGate::new(Default::default(), layout, Options::default())?;
/// while gate.evaluate_trials()?.decision == Decision::Continue {
///     for next in gate.evaluate_trials()?.next {
///         let safe = (next.context == "wet") == (next.action == "brake");
///         gate.record_trial(&next.context, &next.action, f64::from(safe))?;
///     }
/// }
/// assert_eq!(gate.evaluate_trials()?.policy["wet"], "brake");
/// # Ok::<(), rungs_api::admit::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct IncrementalGate {
    trials: Trials,
    layout: Layout,
    options: Options,
}

impl IncrementalGate {
    /// Creates a gate with no trials.
    ///
    /// # Errors
    /// If a field of `options` is out of range.
    pub fn new(range: RewardRange, layout: Layout, options: Options) -> Result<Self, Error> {
        options.build_policy_design(range)?;
        Ok(Self { trials: Trials::new(range), layout, options })
    }

    /// Records one trial, whether or not it was requested.
    ///
    /// # Errors
    /// If `reward` is outside the reward range. The trial is then not recorded.
    pub fn record_trial(&mut self, context: &str, action: &str, reward: f64) -> Result<(), Error> {
        Ok(self.trials.record_trial(context, action, reward)?)
    }

    /// Evaluates the gate on the recorded trials.
    ///
    /// # Errors
    /// As for [`evaluate_trials`].
    pub fn evaluate_trials(&self) -> Result<Admission, Error> {
        evaluate_trials(&self.trials, &self.layout, &self.options)
    }
}
