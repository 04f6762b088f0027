//! Converts an estimate to the packet types.

use super::contexts::attribute_gain;
use super::dataset::{Dataset, OutcomeKind};
use super::estimate::{Estimate, Evidence};
use super::history::{Feature, Transform};
use super::problem::convert_to_gain;
use super::signal::MAX_INDICATOR_COUNT;
use crate::settings::ValidatedSettings;
use rungs_packet::dial::{
    Abstention, AbstentionCause, Bounds, Carrier, ColumnGain, Episodes, Estimator, Finding,
    Guarantee, LagGain, Memory,
};
use rungs_packet::extension::ColumnRole;

/// Beyond this lag, only the gains above half the threshold are reported.
const MAX_DENSE_LAG: usize = 16;

/// Returns the result for a log in which no gain could be measured.
pub(super) fn build_empty_memory(settings: ValidatedSettings) -> Memory {
    Memory {
        finding: Finding::Undecided,
        gain: Bounds { estimate: 0.0, low: 0.0, high: None },
        threshold: settings.memory_threshold,
        episode_gain: None,
        episode_threshold: settings.episode_threshold,
        lower_bound: Guarantee::Measured,
        upper_bound: Guarantee::Measured,
        estimator: Estimator::Regression,
        lags: 0,
        scan: Vec::new(),
        columns: Vec::new(),
        strongest: None,
        contexts: Vec::new(),
    }
}

pub(super) fn build_memory(
    log: &Episodes,
    dataset: &Dataset,
    estimate: &Estimate,
    settings: ValidatedSettings,
) -> Memory {
    let scan = &estimate.all_steps.measurement.scan;
    let mut memory = Memory {
        finding: estimate.finding,
        gain: estimate.gain,
        episode_gain: estimate.episode_gain,
        lags: scan.lag_count as u32,
        ..build_empty_memory(settings)
    };
    let mut lag_gains = vec![0.0_f64; scan.lag_count];
    for score in &scan.lag_scores {
        let Feature::Lag { signal, lag } = score.term.feature else { continue };
        // The expected squared z-score of an irrelevant term is 1. The controls for model error
        // limit each term to its target's total.
        let gain =
            convert_to_gain(score.explained_fraction * (1.0 - 1.0 / score.squared_z).max(0.0))
                .min(estimate.all_steps.bounds[score.target].estimate);
        lag_gains[lag - 1] = lag_gains[lag - 1].max(gain);
        let (column, is_reported) = (
            dataset.signals[signal].column,
            lag <= MAX_DENSE_LAG || gain > settings.memory_threshold / 2.0,
        );
        match memory.columns.last_mut() {
            Some(last) if (&last.column[..], last.lag) == (column, lag as u32) => {
                last.gain = last.gain.max(gain);
            }
            _ if is_reported => {
                memory.columns.push(ColumnGain { column: column.into(), lag: lag as u32, gain });
            }
            _ => {}
        }
    }
    let entries = (1..).zip(lag_gains).map(|(lag, gain)| LagGain {
        lag,
        carrier: Carrier::Step,
        gain: Bounds { estimate: gain, low: 0.0, high: estimate.gain.high },
    });
    let is_reported = |entry: &LagGain| {
        entry.lag as usize <= MAX_DENSE_LAG || entry.gain.estimate > settings.memory_threshold / 2.0
    };
    memory.scan = entries.filter(is_reported).collect();
    if estimate.finding == Finding::Present {
        let evidence = estimate.get_main_evidence(settings);
        let (lag, carrier) = find_strongest_carrier(dataset, evidence);
        let strongest = LagGain { lag, carrier, gain: estimate.gain };
        memory.scan.retain(|entry| (entry.lag, entry.carrier) != (lag, carrier));
        memory.scan.push(strongest);
        memory.scan.sort_by_key(|entry| (entry.lag, entry.carrier as u8));
        memory.strongest = Some(strongest);
        let gains = &evidence.measurement.gains[evidence.find_best_target()].example_gains;
        memory.contexts = attribute_gain(log, &evidence.measurement.test_rows, gains);
    }
    memory
}

/// Returns the lag and the carrier of the first term that was selected for the best target.
fn find_strongest_carrier(dataset: &Dataset, evidence: &Evidence) -> (u32, Carrier) {
    let measurement = &evidence.measurement;
    let terms = &measurement.gains[evidence.find_best_target()].terms;
    let term = terms.first().map(|selected| measurement.get_term(selected));
    let (lag, carrier) = match term.map(|term| (term.feature, term.transform)) {
        Some((
            Feature::Lag { lag, .. },
            Transform::Product(Feature::Lag { lag: second_lag, .. }),
        )) => {
            (lag.max(second_lag), if lag == second_lag { Carrier::Step } else { Carrier::Window })
        }
        Some((Feature::Lag { signal, lag }, _)) => match dataset.signals[signal].role {
            ColumnRole::Observation => (lag, Carrier::Observation),
            ColumnRole::Action => (lag, Carrier::Action),
            ColumnRole::Reward => (lag, Carrier::Reward),
            ColumnRole::Duration => (lag, Carrier::Step),
        },
        Some((Feature::PreviousResidual { .. }, _)) => (1, Carrier::Step),
        _ => (measurement.scan.lag_count, Carrier::Window),
    };
    (lag as u32, carrier)
}

fn build_abstention(cause: AbstentionCause, explanation: &str, next_step: &str) -> Abstention {
    Abstention { cause, explanation: explanation.into(), next_step: next_step.into() }
}

pub(super) fn explain_determined_action() -> Abstention {
    build_abstention(
        AbstentionCause::HistoryDeterminesAction,
        "earlier steps determine the action, so their effect cannot be separated from the action's",
        "record episodes with independent noise in the action",
    )
}

/// Explains why memory in `dataset` is undecided. `estimate` is `None` if nothing was measured.
pub(super) fn explain_abstention(
    dataset: &Dataset,
    estimate: Option<&Estimate>,
    settings: ValidatedSettings,
) -> Abstention {
    use AbstentionCause::{
        ModelError, NearThreshold, Outliers, ShortEpisodes, SparseContexts, TooFewEpisodes,
    };

    let outlier_step = "replace or remove sentinel values and sensor glitches";
    if dataset.steps.is_empty() {
        return build_abstention(
            ShortEpisodes,
            "no episode has two steps",
            "record longer episodes",
        );
    } else if dataset.rare_label_fraction > 0.01 {
        let explanation = format!(
            "{:.0}% of the steps have a label that is not among the {} most frequent of its column",
            100.0 * dataset.rare_label_fraction,
            MAX_INDICATOR_COUNT + 1
        );
        return build_abstention(
            SparseContexts,
            &explanation,
            "merge rare labels, or replace the column by numeric features",
        );
    } else if 2 * dataset.examples.len() < dataset.steps.len() {
        return build_abstention(Outliers, "most steps have an outlier", outlier_step);
    }
    let too_few_steps = build_abstention(
        TooFewEpisodes,
        "there are too few steps to bound the history gain",
        "record more episodes",
    );
    let Some(estimate) = estimate else { return too_few_steps };
    let is_bounded = estimate.gain.high.is_some_and(|high| high < settings.memory_threshold);
    let (evidence, threshold) = match &estimate.decisive_steps {
        Some(evidence) if is_bounded => (evidence, settings.episode_threshold),
        _ => (&estimate.all_steps, settings.memory_threshold),
    };
    let undecided = evidence.measurement.gains.iter().zip(&evidence.bounds);
    let undecided =
        undecided.filter(|(_, bounds)| bounds.high.is_none_or(|high| high >= threshold));
    let Some((raw, bounds)) =
        undecided.max_by(|a, b| a.0.gain.estimate.total_cmp(&b.0.gain.estimate))
    else {
        return too_few_steps;
    };
    let column = dataset.get_outcome_signal(raw.target.outcome).column;
    if raw.gain.low == 0.0 {
        too_few_steps
    } else if dataset.outcomes[raw.target.outcome].kind == OutcomeKind::ObservationOutlier {
        build_abstention(
            Outliers,
            "history predicts outliers in the observation, which may be sensor failures",
            outlier_step,
        )
    } else if raw.gain.low > threshold || bounds.low == 0.0 && raw.gain.estimate > threshold {
        let explanation = format!(
            "history improves the prediction of `{column}` by {:.3} nats per step, which an imperfect model of an MDP could also cause",
            raw.gain.estimate
        );
        build_abstention(
            ModelError,
            &explanation,
            "record more episodes in the same region of the state space, or with a shorter time step",
        )
    } else {
        let explanation = format!("the history gain of `{column}` is close to the threshold");
        build_abstention(NearThreshold, &explanation, "record more episodes")
    }
}
