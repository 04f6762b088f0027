//! Selects history features on the discovery rows, and tests them on the other rows.

use super::candidate::Candidate;
use super::catalog::Catalog;
use super::index::Index;
use super::log::EncodedLog;
use super::predictor::{ContextScore, Predictor};
use super::screen::{SCREEN_VISIT_COUNT, compute_evidence, find_top_pairs};
use super::stage::{Scope, Stage};
use super::target::Target;
use crate::settings::ValidatedSettings;
use rayon::prelude::*;
use rungs_packet::extension::ColumnRole;

/// The maximum number of stages of a predictor.
const MAX_STAGES: usize = 6;
/// The number of screened candidates that a predictor is fitted to, in each round.
const SHORTLIST_LEN: usize = 5;
/// The screening evidence, in nats, below which a candidate is discarded.
const MIN_EVIDENCE: f64 = 3.0;
/// The increase in discovery score, in nats, below which a stage is discarded.
const MIN_IMPROVEMENT: f64 = 2.0;
/// The maximum number of labels for which an extension has one feature each.
const MAX_FEATURE_LABELS: u32 = 64;

/// The gain of a predictor on the discovery rows, in nats.
#[derive(Clone, Copy, Default)]
struct Gain {
    total: f64,
    decisive: f64,
}

impl Gain {
    /// Sums over all contexts or, if that is more, over those that are significant on their own.
    fn from_scores(scores: &[ContextScore]) -> Self {
        let penalty = libm::log(scores.len() as f64) + 1.0;
        let sum_gains = |get_score: fn(&ContextScore) -> f64| {
            let gains = scores.iter().map(|score| get_score(score) - score.base);
            let local: f64 = gains.clone().map(|gain| (gain - penalty).max(0.0)).sum();
            local.max(gains.sum())
        };
        Self { total: sum_gains(|score| score.full), decisive: sum_gains(|score| score.decisive) }
    }
}

/// The result of a search for one target.
#[derive(Default)]
pub(super) struct Selection {
    /// The candidates with evidence in the first round, best first.
    pub ranked: Vec<Candidate>,
    /// The stages that are large enough to belong to an extension, with the discovery gain of each.
    pub extension: Vec<(Stage, f64)>,
    /// The scores on the test rows of the contexts in which history helped on the discovery rows.
    pub test_scores: Vec<ContextScore>,
    /// The stages of the tested predictor.
    pub tested: Vec<Stage>,
}

/// A greedy forward selection of stages.
struct Search<'a> {
    log: &'a EncodedLog<'a>,
    target: &'a Target,
    catalog: &'a Catalog,
    predictor: Predictor<'a>,
    /// The cost of learning each context's frequencies. A frequency stage shares its table among
    /// contexts, so it can recover part of this cost in an MDP.
    base_regret: f64,
    settings: ValidatedSettings,
}

/// Selects and tests the stages that predict `target`.
pub(super) fn search_history(
    log: &EncodedLog,
    target: &Target,
    catalog: &Catalog,
    settings: ValidatedSettings,
) -> Selection {
    let index = target.build_index(log, log.discovery_end);
    if index.visits.is_empty() {
        return Selection::default();
    }
    let predictor = Predictor::new(log, target, &index);
    let base_scores = predictor.score_discovery(&[]);
    let base_regret = base_scores
        .iter()
        .map(|score| score.max_without_history - score.base)
        .sum::<f64>()
        .max(0.0);
    let search = Search { log, target, catalog, predictor, base_regret, settings };
    let ranked = search.rank_candidates(index);
    let (mut stages, mut gain, mut shortlist) = (Vec::new(), Gain::default(), ranked.clone());
    let mut remainder = None;
    while let Some((stage, next_gain)) = search.select_stage(&stages, gain, &shortlist) {
        if stages.len() == MAX_STAGES || !search.is_material(gain, next_gain) {
            remainder = Some(stage);
            break;
        }
        stages.push(stage);
        gain = next_gain;
        shortlist = search.rank_candidates(search.build_conditional_index(&stages));
    }
    let extension = search.prune_stages(stages, gain);

    let mut stages: Vec<Stage> = extension.iter().map(|(stage, _)| stage.clone()).collect();
    stages.extend(remainder);
    let mut scores =
        if stages.is_empty() { base_scores } else { search.predictor.score_discovery(&stages) };
    // No extension has a feature for each context, but this stage can still show memory.
    stages.push(Stage::Frequency(Scope::Context));
    let scores_with_frequency = search.predictor.score_discovery(&stages);
    let [before, after] = [&scores, &scores_with_frequency].map(|scores| Gain::from_scores(scores));
    if after.total > before.total + base_regret + MIN_IMPROVEMENT {
        scores = scores_with_frequency;
    } else {
        stages.pop();
    }
    let mut test_scores = Vec::new();
    if !stages.is_empty() {
        let pairs = scores.iter().zip(search.predictor.score_test(&stages, extension.len()));
        test_scores.extend(pairs.filter(|(score, _)| score.full > score.base).map(|pair| pair.1));
    }
    Selection { ranked, extension, test_scores, tested: stages }
}

impl Search<'_> {
    /// Returns the candidates that have evidence on the discovery rows in `index`, best first.
    fn rank_candidates(&self, index: Index) -> Vec<Candidate> {
        let Self { log, catalog, .. } = *self;
        if index.visits.is_empty() {
            return Vec::new();
        }
        // An action matters only if history determines it, which a small sample shows.
        let divisor = if self.target.role == ColumnRole::Action { 4 } else { 1 };
        let index = index.subsample_groups(SCREEN_VISIT_COUNT / divisor);
        let gather =
            |candidate: &Candidate| candidate.gather_symbols(log, &index, log.discovery_end);
        let score_candidates = |candidates: &[Candidate]| -> Vec<(f64, Candidate)> {
            let scored = candidates.par_iter().with_min_len(16).filter_map(|candidate| {
                let evidence = compute_evidence(&index, &gather(candidate));
                (evidence > MIN_EVIDENCE)
                    .then(|| (evidence * candidate.compute_preference(), candidate.clone()))
            });
            scored.collect()
        };
        let pairs = find_top_pairs(&index, catalog.lags.len(), |lag| gather(&catalog.lags[lag]));
        let pairs = pairs.into_iter().map(|pair| {
            Candidate::Lags(
                pair.iter().filter_map(|&lag| catalog.lags[lag].as_single_lag()).collect(),
            )
        });
        let mut scored = score_candidates(&catalog.lags);
        // A lag also shows whether the episode has lasted that long.
        scored.sort_by(|left, right| right.0.total_cmp(&left.0));
        let best_lags =
            scored.iter().take(2).filter_map(|(_, candidate)| candidate.as_single_lag());
        let mut steps: Vec<u32> = best_lags.flat_map(|(_, lag)| lag..lag + 3).collect();
        steps.sort_unstable();
        steps.dedup();
        let mut derived: Vec<_> =
            pairs.chain(steps.into_iter().map(Candidate::StepThreshold)).collect();
        scored.extend(score_candidates(&catalog.summaries));
        let min_evidence = MIN_EVIDENCE + libm::log(catalog.count_candidates() as f64) / 2.0;
        if scored.iter().any(|&(evidence, _)| evidence > min_evidence) {
            derived.extend(catalog.list_latches(log, &index));
        }
        scored.extend(score_candidates(&derived));
        scored.sort_by(|left, right| right.0.total_cmp(&left.0));
        scored.into_iter().map(|(_, candidate)| candidate).collect()
    }

    /// Indexes the discovery rows by the context and the features of `stages`.
    fn build_conditional_index(&self, stages: &[Stage]) -> Index {
        let Self { log, target, .. } = *self;
        let features =
            stages.iter().filter_map(Stage::as_candidate).map(|candidate| match candidate {
                Candidate::StepBin(_) | Candidate::StepThreshold(_) => &Candidate::StepBin(1),
                _ => candidate,
            });
        let context = features.fold(target.context.clone(), |context, feature| {
            feature.compute_symbols(log, log.discovery_end).join_symbols(&context)
        });
        Index::new(log, target.get_rows(log.discovery_end), &context, &target.outcome)
    }

    /// Lists the frequency stages that an extension can express.
    fn list_frequency_stages(&self) -> Vec<Stage> {
        let Self { log, target, .. } = *self;
        let has_few_labels = |&variable: &usize| {
            let variable = &log.variables[variable];
            variable.get_labels().is_some() && variable.symbols.count <= MAX_FEATURE_LABELS
        };
        let mut scopes = Vec::new();
        if target.role == ColumnRole::Observation && target.variables.iter().all(has_few_labels) {
            scopes.push(Scope::Episode);
        }
        if let (ColumnRole::Reward, &[reward]) = (target.role, &target.variables[..])
            && log.variables[reward].collect_numbers(0).is_some()
        {
            // The context lists the actions last.
            let given = target.given.iter().rev().map(|term| term.variable).filter(has_few_labels);
            scopes.extend(given.take(3).map(Scope::Variable));
        }
        scopes.into_iter().map(Stage::Frequency).collect()
    }

    fn evaluate_stages(&self, stages: &[Stage]) -> Gain {
        Gain::from_scores(&self.predictor.score_discovery(stages))
    }

    /// Returns the best stage to append to `stages`, whose gain is `gain`, and the new gain.
    fn select_stage(
        &self,
        stages: &[Stage],
        gain: Gain,
        ranked: &[Candidate],
    ) -> Option<(Stage, Gain)> {
        let mut options = self.list_frequency_stages();
        // Without evidence from screening, a later stage could only speed up the earlier ones.
        options.retain(|_| stages.is_empty() || !ranked.is_empty());
        let has_candidates = stages.iter().any(|stage| stage.as_candidate().is_some());
        // These are always tried, since they may be the smaller equivalents of other candidates.
        let best_lag = ranked.iter().position(|candidate| candidate.as_single_lag().is_some());
        for (rank, candidate) in ranked.iter().enumerate() {
            if rank < SHORTLIST_LEN || Some(rank) == best_lag || *candidate == Candidate::StepBin(1)
            {
                options.push(Stage::Table { candidate: candidate.clone(), is_joint: true });
            }
            if rank < 2 && has_candidates {
                options.push(Stage::Table { candidate: candidate.clone(), is_joint: false });
            }
        }
        options.retain(|option| !stages.contains(option));
        let scored = options.into_par_iter().filter_map(|option| {
            let next_gain = self.evaluate_stages(&[stages, std::slice::from_ref(&option)].concat());
            let penalty = match option {
                Stage::Table { .. } => 0.0,
                // Screening has shown that counts matter, given the context.
                Stage::Frequency(Scope::Episode)
                    if ranked
                        .iter()
                        .take(SHORTLIST_LEN)
                        .any(|item| matches!(item, Candidate::Count(..))) =>
                {
                    0.0
                }
                // These counts ignore the context, so they recover little of its regret.
                Stage::Frequency(Scope::Episode) => self.base_regret / 4.0,
                Stage::Frequency(_) => self.base_regret,
            };
            let improvement = next_gain.total - gain.total - penalty;
            let preference = option.as_candidate().map_or(0.85, Candidate::compute_preference);
            (improvement > MIN_IMPROVEMENT).then_some((improvement * preference, option, next_gain))
        });
        let scored: Vec<_> = scored.collect();
        let best = scored.into_iter().rev().max_by(|left, right| left.0.total_cmp(&right.0));
        best.map(|(_, stage, next_gain)| (stage, next_gain))
    }

    /// Whether the increase from `before` to `after` is half of either threshold, and not noise.
    fn is_material(&self, before: Gain, after: Gain) -> bool {
        let (step_count, episode_count) = self.log.estimate_size(self.log.discovery_end);
        let (total, decisive) = (after.total - before.total, after.decisive - before.decisive);
        let noise = MIN_IMPROVEMENT + libm::sqrt(before.total);
        total > noise
            && (total > self.settings.memory_threshold / 2.0 * step_count
                || total.min(decisive) > self.settings.episode_threshold / 2.0 * episode_count)
    }

    /// Removes the stages that later ones made redundant, and returns each other stage's gain.
    fn prune_stages(&self, mut stages: Vec<Stage>, mut gain: Gain) -> Vec<(Stage, f64)> {
        for position in (0..stages.len().saturating_sub(1)).rev() {
            let mut reduced = stages.clone();
            reduced.remove(position);
            let reduced_gain = self.evaluate_stages(&reduced);
            if !self.is_material(reduced_gain, gain) {
                (stages, gain) = (reduced, reduced_gain);
            }
        }
        let mut totals: Vec<f64> =
            (1..stages.len()).map(|len| self.evaluate_stages(&stages[..len]).total).collect();
        totals.insert(0, 0.0);
        totals.push(gain.total);
        stages
            .into_iter()
            .zip(totals.array_windows().map(|[before, after]| after - before))
            .collect()
    }
}
