//! Screens many terms by their correlation with each target, on the fit examples only.

use super::history::{Feature, History, Horizon, Modulator, Regressor, Term, Transform};
use super::matrix::{
    Basis, Matrix, build_matrix, compute_cross_moments, compute_mean_product, compute_mean_square,
    gather_columns, gather_values, get_row, standardize_values,
};
use super::problem::Problem;
use super::sample::select_evenly;
use rayon::prelude::*;
use rungs_packet::extension::ColumnRole;
use rustc_hash::FxHashMap;

/// The multiply-add budgets for the terms without a modulator, and for those with one.
const PLAIN_BUDGET: usize = 1_500_000_000;
const MODULATED_BUDGET: usize = 600_000_000;
/// The number of lags that are scanned even beyond the budget.
const MIN_LAG_COUNT: usize = 8;
const MAX_MODULATOR_COUNT: usize = 24;
/// The maximum number of pairs of a target and a modulator.
const MAX_PROBE_COUNT: usize = 320;
/// The number of lagged values whose pairwise products are scanned.
const PAIRED_FEATURE_COUNT: usize = 24;
const BLOCK_LENGTH: usize = 64;
/// The maximum number of significant terms that become candidates.
const MAX_SCREENED_COUNT: usize = 96;
/// Lags 1 and 2 are candidates without screening if they have at most this many terms.
const MAX_UNSCREENED_COUNT: usize = 96;
/// The squared z-score at which an unscreened candidate is selected.
const UNSCREENED_PENALTY: f64 = 9.0;

/// A term that the selection may use.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub term: Term,
    /// The squared z-score that the term must reach.
    pub penalty: f64,
}

/// The correlation of a term with a target.
#[derive(Clone, Copy)]
pub(super) struct Score {
    pub term: Term,
    pub target: usize,
    /// The explained fraction of the target's variance, including its noise floor.
    pub explained_fraction: f64,
    pub squared_z: f64,
}

#[derive(Default)]
pub(super) struct Scan {
    pub candidates: Vec<Candidate>,
    /// The best score of each lagged signal.
    pub lag_scores: Vec<Score>,
    /// The largest fraction of each target that a linear term explains.
    pub max_explained_fractions: Vec<f64>,
    pub lag_count: usize,
    pub example_count: usize,
}

/// A target, multiplied by a modulator.
struct Probe {
    target: usize,
    modulator: Option<Modulator>,
    variance: f64,
    /// The target's variance, including its noise floor.
    total_variance: f64,
}

/// Correlates terms with probes, after removing the linear effect of the context from both.
struct Scanner<'a> {
    history: &'a History<'a>,
    indexes: Vec<usize>,
    basis_count: usize,
    probes: Vec<Probe>,
    /// The linear basis and then the probes: without modulators, and all of them.
    plain_rows: Matrix,
    all_rows: Matrix,
}

/// Scans the history of the signals that satisfy `is_source` for terms that predict `targets`.
pub(super) fn scan_history(
    problem: &Problem,
    targets: &[usize],
    max_lag: usize,
    is_source: impl Fn(usize) -> bool,
) -> Scan {
    let dataset = problem.history.dataset;
    let sources: Vec<_> = (0..dataset.signals.len()).filter(|&signal| is_source(signal)).collect();
    let cost_per_lag = sources.len().max(1) * (dataset.context_count + 1 + targets.len());
    let scanner = Scanner::new(problem, targets, (2_000_000 / cost_per_lag).clamp(4000, 12_000));
    let example_count = scanner.indexes.len();
    let lag_count = (PLAIN_BUDGET / (cost_per_lag * example_count)).max(MIN_LAG_COUNT).min(max_lag);
    let lags: Vec<_> = (1..=lag_count)
        .flat_map(|lag| sources.iter().map(move |&signal| Feature::Lag { signal, lag }))
        .collect();

    // Terms are in order of priority, since only a prefix is within the budget for modulators.
    let (recent, remote) = lags.split_at(lags.len().min(2 * sources.len()));
    let (near, far) = remote.split_at(remote.len().min(6 * sources.len()));
    let mut terms: Vec<_> = recent.iter().copied().map(Term::from).collect();
    terms.extend(
        list_summaries(problem, &sources).into_iter().chain(near.iter().copied()).map(Term::from),
    );
    let paired = &lags[..lags.len().min(PAIRED_FEATURE_COUNT)];
    for (index, &feature) in paired.iter().enumerate() {
        let products = paired[..index].iter().map(|&second| Transform::Product(second));
        terms.extend(products.map(|transform| Term { transform, ..feature.into() }));
    }
    terms.extend(far.iter().copied().map(Term::from));
    let magnitudes = lags.iter().take(256);
    terms.extend(
        magnitudes.map(|&feature| Term { transform: Transform::Magnitude, ..feature.into() }),
    );
    let modulated_count = (MODULATED_BUDGET / scanner.all_rows.len()).clamp(1, terms.len());
    let (modulated, plain) = terms.split_at(modulated_count);
    let blocks: Vec<_> = (modulated.chunks(BLOCK_LENGTH).map(|block| (block, &scanner.all_rows)))
        .chain(plain.chunks(BLOCK_LENGTH).map(|block| (block, &scanner.plain_rows)))
        .collect();
    let mut scores: Vec<_> = blocks
        .into_par_iter()
        .flat_map_iter(|(block, rows)| scanner.score_terms(block, rows))
        .collect();
    scores.par_extend(
        (0..targets.len())
            .into_par_iter()
            .flat_map_iter(|probe| scanner.score_residual_features(probe)),
    );

    let test_count = modulated_count * scanner.probes.len() + plain.len() * targets.len();
    let penalty = 2.0 * libm::log(test_count.max(100) as f64);
    let mut max_explained_fractions = vec![0.0_f64; problem.residuals.nrows()];
    let mut lag_scores = FxHashMap::default();
    scores.sort_by(|a, b| b.explained_fraction.total_cmp(&a.explained_fraction));
    for score in scores.iter().filter(|score| score.term.is_linear()) {
        let maximum = &mut max_explained_fractions[score.target];
        *maximum = maximum.max(score.explained_fraction);
        if let Feature::Lag { signal, lag } = score.term.feature {
            lag_scores.entry((lag, signal)).or_insert(*score);
        }
    }
    let mut lag_scores: Vec<_> = lag_scores.into_iter().collect();
    lag_scores.sort_by_key(|entry| entry.0);

    let unscreened_count = [recent.len(), sources.len().min(recent.len()), 0]
        .into_iter()
        .find(|&count| count <= MAX_UNSCREENED_COUNT)
        .unwrap_or(0);
    let mut candidates: Vec<_> = (terms[..unscreened_count].iter())
        .map(|&term| Candidate { term, penalty: UNSCREENED_PENALTY })
        .collect();
    for term in select_screened_terms(&scores, penalty) {
        if candidates.iter().all(|candidate| candidate.term != term) {
            candidates.push(Candidate { term, penalty });
        }
    }
    let lag_scores = lag_scores.into_iter().map(|entry| entry.1).collect();
    Scan { candidates, lag_scores, max_explained_fractions, lag_count, example_count }
}

/// Lists the features that summarize the whole history.
fn list_summaries(problem: &Problem, sources: &[usize]) -> Vec<Feature> {
    let dataset = problem.history.dataset;
    let mut step_indexes: Vec<_> = problem.indexes[..problem.fit_count]
        .iter()
        .map(|&index| dataset.steps[index].step_index)
        .collect();
    step_indexes.sort_unstable();
    let last = step_indexes.len() - 1;
    let mut thresholds: Vec<_> = (1..=16).map(|part| step_indexes[last * part / 16]).collect();
    thresholds.extend([2, 4, step_indexes[last - last / 50]]);
    thresholds.sort_unstable();
    thresholds.dedup();
    let mut features = vec![Feature::StepIndex];
    features.extend(thresholds.into_iter().map(Feature::StepThreshold));
    for &signal in sources {
        if dataset.signals[signal].role == ColumnRole::Observation {
            features.push(Feature::First { signal });
        }
        if !dataset.signals[signal].is_numeric() {
            features.push(Feature::Latch { signal });
        }
    }
    for horizon in [Horizon::Episode, Horizon::Long, Horizon::Short] {
        features.extend(sources.iter().map(|&signal| Feature::Sum { signal, horizon }));
    }
    features
}

/// Returns the best terms in `scores`, which is sorted, taking turns among the targets.
fn select_screened_terms(scores: &[Score], penalty: f64) -> Vec<Term> {
    let (mut family_counts, mut target_counts) = (FxHashMap::default(), FxHashMap::default());
    let mut ranked = Vec::new();
    for score in scores.iter().filter(|score| score.squared_z > penalty) {
        // Adjacent lags and thresholds are redundant, and would displace all other terms.
        let family = match score.term.feature {
            Feature::Lag { signal, .. } => Feature::Lag { signal, lag: 0 },
            Feature::StepThreshold(_) => Feature::StepThreshold(0),
            feature => feature,
        };
        let family_count =
            family_counts.entry((score.target, family, score.term.modulator)).or_insert(0);
        *family_count += 1;
        if *family_count <= 3 {
            let rank = target_counts.entry(score.target).or_insert(0);
            *rank += 1;
            ranked.push((*rank, score.term));
        }
    }
    ranked.sort_by_key(|entry| entry.0);
    // The best terms are kept even if they are not significant, since they set the upper bound.
    let mut terms: Vec<_> = scores.iter().take(8).map(|score| score.term).collect();
    for (_, term) in ranked {
        if terms.len() < MAX_SCREENED_COUNT && !terms.contains(&term) {
            terms.push(term);
        }
    }
    // The best few features may act through a threshold rather than linearly.
    let linear_terms = terms.iter().filter(|term| term.transform == Transform::Identity).take(3);
    for term in linear_terms.copied().collect::<Vec<_>>() {
        let transforms = [-1.3, 0.0, 1.3].map(Transform::Above);
        terms.extend(transforms.map(|transform| Term { transform, ..term }));
    }
    terms
}

impl<'a> Scanner<'a> {
    fn new(problem: &Problem<'a>, targets: &[usize], max_example_count: usize) -> Self {
        let history = problem.history;
        let examples =
            select_evenly(&(0..problem.fit_count).collect::<Vec<_>>(), max_example_count);
        let indexes: Vec<_> = examples.iter().map(|&example| problem.indexes[example]).collect();
        let basis_count = history.dataset.context_count + 1;
        let basis = Basis::new(
            &gather_columns(&problem.basis.values, basis_count, &examples),
            examples.len(),
        );

        let mut pairs: Vec<_> = targets.iter().map(|&target| (target, None)).collect();
        let means =
            || targets.iter().filter(|&&target| !history.residuals.targets[target].is_magnitude);
        pairs.extend(means().map(|&target| {
            (target, Some(Modulator::Prediction(history.residuals.targets[target].outcome)))
        }));
        for modulator in list_modulators(history) {
            pairs.extend(means().map(|&target| (target, Some(modulator))));
        }
        pairs.truncate(targets.len() + MAX_PROBE_COUNT);
        let mut values = build_matrix(pairs.len(), examples.len(), |probe, values| {
            let (target, modulator) = pairs[probe];
            let mut factors = vec![1.0; values.len()];
            if let Some(modulator) = modulator {
                history.apply_modulator(modulator, &indexes, &mut factors);
            }
            let scale = 1.0 / (compute_mean_square(&factors) as f32 + 1e-12).sqrt();
            gather_values(get_row(&problem.residuals, target), &examples, values);
            values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= scale * factor);
        });
        basis.subtract_projection(&mut values);
        let probes = pairs.iter().enumerate().map(|(probe, &(target, modulator))| {
            let (variance, floor) = problem.compute_variance_and_floor(target);
            let probe_variance = compute_mean_square(get_row(&values, probe)) + 1e-12;
            Probe { target, modulator, variance: probe_variance, total_variance: variance + floor }
        });
        let probes = probes.collect();
        let [plain_rows, all_rows] = [targets.len(), pairs.len()].map(|probe_count| {
            build_matrix(basis_count + probe_count, examples.len(), |row, output| {
                output.copy_from_slice(match row.checked_sub(basis_count) {
                    Some(probe) => get_row(&values, probe),
                    None => get_row(&basis.values, row),
                });
            })
        });
        Self { history, indexes, basis_count, probes, plain_rows, all_rows }
    }

    /// Scores `terms` against the probes in `rows`. Returns the best score of each term, and any
    /// other that may be significant.
    fn score_terms(&self, terms: &[Term], rows: &Matrix) -> Vec<Score> {
        let design = build_matrix(terms.len(), self.indexes.len(), |term, values| {
            self.history.evaluate_term(terms[term], &self.indexes, values);
        });
        let moments = compute_cross_moments(&design, rows, self.indexes.len());
        let mut scores = Vec::new();
        for (index, (&term, moments)) in terms.iter().zip(moments.rows()).enumerate() {
            let mean_square = compute_mean_square(get_row(&design, index));
            let predictable: f64 =
                moments.iter().take(self.basis_count).map(|moment| moment * moment).sum();
            let variance = (mean_square - predictable).max(0.0) + 1e-4 * mean_square;
            let mut best = 0.0;
            for (probe, &covariance) in
                self.probes.iter().zip(moments.iter().skip(self.basis_count))
            {
                let score = self.build_score(term, probe, covariance, variance);
                if score.explained_fraction > best || score.squared_z > UNSCREENED_PENALTY {
                    best = score.explained_fraction.max(best);
                    scores.push(score);
                }
            }
        }
        scores
    }

    /// Scores the features of a target's own earlier values. `probe` must have no modulator.
    fn score_residual_features(&self, probe: usize) -> Vec<Score> {
        let target = self.probes[probe].target;
        let mut fits = [Horizon::Short, Horizon::Long, Horizon::Episode]
            .map(|horizon| (Regressor::Constant, horizon))
            .to_vec();
        if !self.history.residuals.targets[target].is_magnitude {
            fits.extend([
                (Regressor::ActionEffect, Horizon::Short),
                (Regressor::ActionEffect, Horizon::Episode),
                (Regressor::Prediction, Horizon::Episode),
            ]);
        }
        let fits = fits.into_iter().map(|(regressor, horizon)| Feature::RunningFit {
            target,
            regressor,
            horizon,
        });
        let mut values = vec![0.0; self.indexes.len()];
        let scores = fits.chain([Feature::PreviousResidual { target }]).map(|feature| {
            self.history.evaluate_term(feature.into(), &self.indexes, &mut values);
            standardize_values(&mut values, self.indexes.len());
            let covariance =
                compute_mean_product(&values, get_row(&self.plain_rows, self.basis_count + probe));
            self.build_score(feature.into(), &self.probes[probe], covariance, 1.0)
        });
        scores.collect()
    }

    fn build_score(&self, term: Term, probe: &Probe, covariance: f64, term_variance: f64) -> Score {
        let explained = covariance * covariance / (term_variance + 1e-20);
        Score {
            term: Term { modulator: probe.modulator, ..term },
            target: probe.target,
            explained_fraction: explained / probe.total_variance,
            squared_z: self.indexes.len() as f64 * explained / probe.variance,
        }
    }
}

/// Lists modulators in order of priority: actions, observations, and products of the two.
fn list_modulators(history: &History) -> Vec<Modulator> {
    let signals = &history.dataset.signals[..history.dataset.context_count];
    let first_action = signals.partition_point(|signal| signal.role == ColumnRole::Observation);
    let (observations, actions) = (0..first_action, first_action..signals.len());
    let products = (observations.clone()).flat_map(|observation| {
        actions.clone().map(move |action| Modulator::Product(observation, action))
    });
    let singles = actions.clone().chain(observations).map(Modulator::Signal);
    singles.chain(products).take(MAX_MODULATOR_COUNT).collect()
}
