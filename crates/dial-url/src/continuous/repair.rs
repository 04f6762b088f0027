//! Converts the terms that predict the outcome to a small state extension, and names the cause.

use super::dataset::OutcomeKind;
use super::estimate::Evidence;
use super::history::Feature;
use super::selection::Covariances;
use super::translation::{Translation, Translator};
use rungs_packet::dial::Cause;
use rungs_packet::extension::{ColumnRole, Definition};

/// A group must gain at least this fraction of the first group's gain. Weaker effects are left to
/// the next round, in which a better predictor separates them from model error.
const MIN_RELATIVE_GAIN: f64 = 0.15;
/// A group is also selected if it explains this fraction of what remains of one target.
const MIN_EXPLAINED_FRACTION: f64 = 0.2;
/// The maximum number of groups that estimate a hidden parameter.
const MAX_PARAMETER_GROUP_COUNT: usize = 2;
/// A column with a hidden velocity has errors of at least this autocorrelation.
const MIN_VELOCITY_AUTOCORRELATION: f64 = 0.4;
/// The previous step explains a hidden velocity at least this well, relative to the whole history.
const MIN_PREVIOUS_STEP_FRACTION: f64 = 0.8;
/// If earlier actions explain more than this fraction of that, the cause is a delay.
const MAX_ACTION_FRACTION: f64 = 0.95;
/// The preference for the difference of a column without a hidden velocity, which may be a proxy
/// for the previous action.
const PROXY_PREFERENCE: f64 = 0.7;

/// Features to add to the observation.
pub(super) struct Proposal {
    pub definitions: Vec<Definition>,
    pub cause: Cause,
}

/// The candidate terms that have the same translation.
struct Group {
    translation: Translation,
    terms: Vec<usize>,
}

pub(super) struct Proposer<'a> {
    pub translator: Translator<'a>,
    pub evidence: &'a Evidence,
    pub threshold: f64,
}

impl Proposer<'_> {
    /// Selects the definitions that explain the targets with memory.
    pub(super) fn propose_definitions(&self) -> Option<Proposal> {
        let (gains, best_target) =
            (&self.evidence.measurement.gains, self.evidence.find_best_target());
        let mut targets: Vec<_> = (0..gains.len())
            .filter(|&target| {
                target == best_target || self.evidence.bounds[target].low > self.threshold
            })
            .collect();
        // A hidden mean also shows in the magnitude of the error, but through inexact terms.
        let is_mean = |target: &usize| !gains[*target].target.is_magnitude;
        if targets.iter().any(is_mean) {
            targets.retain(is_mean);
        }
        let (mut groups, mut definitions) = (self.build_groups(), self.define_velocities(&targets));
        let has_velocity = !definitions.is_empty();
        let mut initial_terms = Vec::new();
        if has_velocity {
            let candidates = &self.evidence.measurement.scan.candidates;
            let is_lag =
                |term: &usize| matches!(candidates[*term].term.feature, Feature::Lag { .. });
            // A sum of actions can match a velocity in the log, but only under the logging policy.
            // Whatever the previous step does not explain is left to the next round.
            groups.retain_mut(|group| {
                let parts = &group.translation.definitions;
                let is_defined = parts.iter().all(|part| definitions.contains(part));
                initial_terms.extend(group.terms.iter().filter(|term| is_defined && is_lag(term)));
                if group.translation.cause == Cause::HiddenVelocity {
                    group.translation.preference *= PROXY_PREFERENCE;
                }
                !is_defined && parts.iter().all(|part| self.is_difference_or_last_action(part))
            });
        }
        let selected = self.select_groups(groups, &targets, &initial_terms);
        let cause = if has_velocity { Cause::HiddenVelocity } else { self.infer_cause(&selected)? };
        for definition in selected.into_iter().flat_map(|entry| entry.0.definitions) {
            if !definitions.contains(&definition) {
                definitions.push(definition);
            }
        }
        Some(Proposal { definitions, cause })
    }

    /// Returns the differences of the columns whose velocity is hidden, provided that one of them
    /// is among `targets`. The errors of such a column persist, and the previous step explains
    /// them as well as the whole history does, which the earlier actions alone do not.
    fn define_velocities(&self, targets: &[usize]) -> Vec<Definition> {
        let (measurement, dataset) = (&self.evidence.measurement, self.translator.dataset);
        let explain_by = |is_included: &dyn Fn(Feature) -> bool| {
            let candidates = &measurement.scan.candidates;
            let terms: Vec<_> = (0..candidates.len())
                .filter(|&term| candidates[term].term.iter_features().all(is_included))
                .collect();
            compute_explained_variances(&measurement.covariances, &terms, measurement.gains.len())
        };
        let by_previous_step = explain_by(&|feature| {
            matches!(feature, Feature::Lag { lag: 1, .. } | Feature::PreviousResidual { .. })
        });
        let by_actions = explain_by(
            &|feature| matches!(feature, Feature::Lag { signal, .. } if dataset.signals[signal].role == ColumnRole::Action),
        );
        let velocities = measurement.gains.iter().enumerate().filter_map(|(target, result)| {
            let outcome = dataset.outcomes[result.target.outcome];
            let signal = self.translator.get_source(outcome.signal)?;
            let by_history: f64 = (result.terms.iter())
                .map(|term| {
                    term.coefficient * measurement.covariances.get_entry(term.candidate, target)
                })
                .sum();
            let is_velocity = outcome.kind == OutcomeKind::Change
                && !result.target.is_magnitude
                && signal.is_smooth()
                && result.gain.estimate > self.threshold
                && result.autocorrelation > MIN_VELOCITY_AUTOCORRELATION
                && by_previous_step[target] > MIN_PREVIOUS_STEP_FRACTION * by_history
                && by_actions[target] < MAX_ACTION_FRACTION * by_previous_step[target];
            is_velocity.then(|| (target, Definition::Difference { column: signal.column.into() }))
        });
        let (velocity_targets, definitions): (Vec<_>, Vec<_>) = velocities.unzip();
        if velocity_targets.iter().any(|target| targets.contains(target)) {
            definitions
        } else {
            Vec::new()
        }
    }

    fn is_difference_or_last_action(&self, definition: &Definition) -> bool {
        let mut signals = self.translator.dataset.signals.iter();
        match definition {
            Definition::Difference { .. } => true,
            Definition::Lag { column, lag: 1 } => {
                signals.any(|signal| signal.column == column && signal.role == ColumnRole::Action)
            }
            _ => false,
        }
    }

    /// Greedily selects the `groups` that explain `targets` beyond `initial_terms`, and returns
    /// each with its gain.
    fn select_groups(
        &self,
        mut groups: Vec<Group>,
        targets: &[usize],
        initial_terms: &[usize],
    ) -> Vec<(Translation, f64)> {
        let measurement = &self.evidence.measurement;
        let all_terms: Vec<_> = (0..measurement.scan.candidates.len()).collect();
        let mut covariances = measurement.covariances.select_submatrix(&all_terms, targets);
        let variances: Vec<_> =
            targets.iter().map(|&target| measurement.gains[target].total_variance).collect();
        // The linear approximation keeps one nearly deterministic target from dominating.
        let compute_gain = |explained: &[f64]| -> f64 {
            explained.iter().zip(&variances).map(|(part, total)| 0.5 * part / total).sum()
        };
        let (mut remaining_variances, mut first_gain) = (variances.clone(), None);
        let (mut selected, mut added_terms) =
            (Vec::<(Translation, f64)>::new(), initial_terms.to_vec());
        loop {
            let explained = compute_explained_variances(&covariances, &added_terms, targets.len());
            if !added_terms.is_empty() {
                first_gain.get_or_insert(compute_gain(&explained));
            }
            for (variance, explained) in remaining_variances.iter_mut().zip(explained) {
                *variance = (*variance - explained).max(1e-9);
            }
            added_terms.iter().for_each(|&term| covariances.eliminate_term(term));
            let min_score = first_gain.map(|gain| (MIN_RELATIVE_GAIN * gain).max(self.threshold));
            let options = groups.iter().enumerate().filter_map(|(index, group)| {
                let explained =
                    compute_explained_variances(&covariances, &group.terms, targets.len());
                let (gain, preference) = (compute_gain(&explained), group.translation.preference);
                let max_fraction = explained
                    .iter()
                    .zip(&remaining_variances)
                    .map(|(part, total)| part / total)
                    .fold(0.0, f64::max);
                let is_useful = min_score.is_none_or(|min_score| gain * preference >= min_score)
                    || max_fraction * preference >= MIN_EXPLAINED_FRACTION;
                is_useful.then_some((gain * preference, gain, index))
            });
            let Some((_, gain, index)) = options.min_by(|a, b| b.0.total_cmp(&a.0)) else {
                return selected;
            };
            let group = groups.remove(index);
            added_terms = group.terms;
            selected.push((group.translation, gain));
            let is_parameter =
                |translation: &Translation| translation.cause == Cause::HiddenParameter;
            if selected.iter().filter(|entry| is_parameter(&entry.0)).count()
                == MAX_PARAMETER_GROUP_COUNT
            {
                groups.retain(|group| !is_parameter(&group.translation));
            }
        }
    }

    /// Returns the cause with the largest total gain.
    fn infer_cause(&self, selected: &[(Translation, f64)]) -> Option<Cause> {
        let compute_total = |cause: Cause| {
            let total: f64 =
                selected.iter().filter(|entry| entry.0.cause == cause).map(|entry| entry.1).sum();
            match cause {
                // The previous action also predicts a hidden velocity, but not the reverse.
                Cause::HiddenVelocity => 3.0 * total,
                // This cause is the least specific.
                Cause::HiddenState => 0.1 * total,
                _ => total,
            }
        };
        let causes = selected.iter().map(|entry| entry.0.cause);
        let cause = causes.min_by(|&a, &b| compute_total(b).total_cmp(&compute_total(a)))?;
        // Noise in an observation makes the next error reverse the previous one, whereas a hidden
        // velocity makes it persist.
        let results = self.evidence.measurement.gains.iter().zip(&self.evidence.bounds);
        let mut autocorrelations = results.filter_map(|(result, bounds)| {
            let is_change =
                self.translator.dataset.outcomes[result.target.outcome].kind == OutcomeKind::Change;
            (is_change && !result.target.is_magnitude && bounds.low > 0.0)
                .then_some(result.autocorrelation)
        });
        let is_sensor_noise =
            matches!(cause, Cause::HiddenVelocity | Cause::Drift | Cause::HiddenState)
                && autocorrelations.clone().any(|autocorrelation| autocorrelation < -0.1)
                && autocorrelations.all(|autocorrelation| autocorrelation < 0.2);
        Some(if is_sensor_noise { Cause::SensorNoise } else { cause })
    }

    fn build_groups(&self) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for (index, candidate) in self.evidence.measurement.scan.candidates.iter().enumerate() {
            let parts = candidate
                .term
                .iter_features()
                .map(|feature| self.translator.translate_feature(feature));
            let merged = parts.collect::<Option<Vec<_>>>().into_iter().flatten().reduce(
                |mut first, second| {
                    first.definitions.extend(second.definitions);
                    Translation {
                        preference: 0.7 * first.preference.min(second.preference),
                        ..first
                    }
                },
            );
            let Some(translation) = merged else { continue };
            match groups.iter_mut().find(|group| group.translation == translation) {
                Some(existing) => existing.terms.push(index),
                None => groups.push(Group { translation, terms: vec![index] }),
            }
        }
        groups
    }
}

/// Returns the variance of each target that `terms` explain beyond the eliminated terms.
fn compute_explained_variances(
    covariances: &Covariances,
    terms: &[usize],
    target_count: usize,
) -> Vec<f64> {
    let targets: Vec<_> = (0..target_count).collect();
    let mut covariances = covariances.select_submatrix(terms, &targets);
    let mut explained = vec![0.0; target_count];
    for term in 0..terms.len() {
        for &target in &targets {
            explained[target] += covariances.compute_explained_variance(term, target);
        }
        covariances.eliminate_term(term);
    }
    explained
}
