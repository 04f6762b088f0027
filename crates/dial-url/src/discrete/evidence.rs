//! The tests of each target of a log.

use super::candidate::Candidate;
use super::catalog::Catalog;
use super::factors::{add_confounders, reduce_target};
use super::index::Index;
use super::log::EncodedLog;
use super::search::{Selection, search_history};
use super::stage::Stage;
use super::table::{Allowance, BoundCalculator, TableStatistics};
use super::target::{Target, Term};
use crate::settings::ValidatedSettings;
use crate::symbols::Symbols;
use rayon::prelude::*;
use rungs_packet::extension::ColumnRole::{self, Action, Duration, Observation, Reward};
use std::sync::OnceLock;

/// The maximum number of single lags that are screened for one target.
pub(super) const MAX_LAG_CANDIDATES: usize = 4096;
/// The number of single lags for each observation column, when there are many such targets.
const MIN_LAG_CANDIDATES: usize = 256;
/// The number of values whose counts are checked for dependence on omitted columns.
const MAX_CHECKED_COUNTS: u32 = 16;
/// The held-out gain, in nats, from which a predictor is checked for dependence on omitted columns.
const MIN_CHECKED_MARGIN: f64 = 3.0;
/// The roles of the variables that form the history.
pub(super) const HISTORY_ROLES: [ColumnRole; 4] = [Observation, Action, Reward, Duration];

/// A target, with the result of its search.
pub(super) struct TargetEvidence {
    pub target: Target,
    /// All of the target's steps.
    pub index: Index,
    pub allowance: Allowance,
    pub selection: Selection,
    /// The target's steps in the log's surrogate.
    surrogate_index: OnceLock<Index>,
}

impl TargetEvidence {
    fn new(log: &EncodedLog, target: Target) -> Self {
        let index = target.build_index(log, log.row_count());
        let counts = target.outcome.count_codes(target.rows.iter().map(|&row| row as usize));
        let outcome_count = counts.iter().filter(|&&count| count > 0).count();
        let allowance = Allowance::new(&index, outcome_count);
        Self {
            target,
            index,
            allowance,
            selection: Selection::default(),
            surrogate_index: OnceLock::new(),
        }
    }

    /// Returns the table statistics of `candidate` on all steps.
    pub(super) fn tabulate_candidate(
        &self,
        log: &EncodedLog,
        candidate: &Candidate,
    ) -> TableStatistics {
        let cells = candidate.gather_symbols(log, &self.index, log.row_count());
        self.tabulate_cells(log, candidate, &cells)
    }

    /// Returns the table statistics of `candidate`, whose code at each indexed visit is in `cells`.
    ///
    /// Where a context is visited in a few long runs, earlier outcomes determine the sizes of the
    /// cells, and the mean under permutations is too low. The surrogate measures that bias.
    pub(super) fn tabulate_cells(
        &self,
        log: &EncodedLog,
        candidate: &Candidate,
        cells: &Symbols,
    ) -> TableStatistics {
        let mut statistics = TableStatistics::from_cells(log, &self.index, cells);
        if let Some(surrogate) = log.surrogate.as_deref().filter(|_| statistics.exceeds_noise()) {
            let index = self.surrogate_index.get_or_init(|| {
                let target = Target::new(
                    surrogate,
                    self.target.variables.clone(),
                    self.target.given.clone(),
                );
                target.build_index(surrogate, surrogate.row_count())
            });
            let cells = candidate.gather_symbols(surrogate, index, surrogate.row_count());
            let control = TableStatistics::from_cells(surrogate, index, &cells);
            if control.exceeds_noise() {
                statistics.subtract_control(&control);
            }
        }
        statistics
    }

    /// Returns the previous step's values of the target and its context, and its action and reward.
    pub(super) fn build_previous_step(&self, log: &EncodedLog) -> Candidate {
        let Target { variables, given, .. } = &self.target;
        let is_included = |&variable: &usize| {
            log.variables[variable].role != Observation
                || variables.contains(&variable)
                || given.iter().any(|term| term.variable == variable)
        };
        Candidate::Lags(
            (0..log.variables.len()).filter(is_included).map(|index| (index, 1)).collect(),
        )
    }

    /// Returns the screened candidates whose tables are bounded: the best, and the best single lag.
    pub(super) fn list_finalists(&self) -> Vec<&Candidate> {
        let ranked = &self.selection.ranked;
        let best_lag = ranked.iter().find(|candidate| candidate.as_single_lag().is_some());
        let mut finalists: Vec<_> = ranked.first().into_iter().chain(best_lag).collect();
        finalists.dedup();
        finalists
    }
}

/// Returns the reward and the next observation, each given every current column.
pub(super) fn index_joint_targets(log: &EncodedLog) -> Vec<TargetEvidence> {
    let (mut given, mut problems) =
        (Term::list_terms(log, &[Observation, Action], false), Vec::new());
    for role in [Reward, Observation] {
        let variables = log.list_variables(&[role]);
        if !variables.is_empty() {
            problems.push((variables, given.clone()));
            given.extend(Term::list_terms(log, &[role], role == Observation));
        }
    }
    let targets =
        problems.into_par_iter().map(|(variables, given)| Target::new(log, variables, given));
    targets.map(|target| TargetEvidence::new(log, target)).collect()
}

/// Searches each reward and next observation column, given only the columns that it depends on.
pub(super) fn search_factored_targets(
    log: &EncodedLog,
    catalog: &Catalog,
    calculator: &BoundCalculator,
    settings: ValidatedSettings,
) -> Vec<TargetEvidence> {
    let mut terms = Term::list_terms(log, &[Observation, Action], false);
    let context_len = terms.len();
    terms.extend(Term::list_terms(log, &[Reward], false));
    terms.extend(Term::list_terms(log, &[Observation], true));
    let lag_count = (MAX_LAG_CANDIDATES / (terms.len() - context_len)).max(MIN_LAG_CANDIDATES);
    let small_catalog = Catalog::new(log, catalog.max_lag, lag_count);
    let search_term = |position: usize| {
        let (term, available) = (terms[position], &terms[..position]);
        let catalog = if term.is_next { &small_catalog } else { catalog };
        let mut target = reduce_target(log, vec![term.variable], available);
        loop {
            let mut evidence = TargetEvidence::new(log, target);
            evidence.selection = search_history(log, &evidence.target, catalog, settings);
            let previous_step = evidence.build_previous_step(log);
            let is_significant = |candidate: &&Candidate| {
                let statistics = evidence.tabulate_candidate(log, candidate);
                calculator.compute_bounds(&statistics, 8, Allowance::default()).low > 0.0
            };
            let tabulated = evidence.list_finalists().into_iter().chain([&previous_step]);
            let mut features: Vec<Candidate> = tabulated.filter(is_significant).cloned().collect();
            // Stages that gain nothing on the test rows were selected by chance, and show no memory.
            let Selection { tested, test_scores, .. } = &evidence.selection;
            let margins = test_scores
                .iter()
                .map(|score| score.full.max(score.decisive) - score.max_without_history);
            let has_gain = margins.sum::<f64>() > MIN_CHECKED_MARGIN;
            for stage in tested.iter().filter(|_| has_gain) {
                features.extend(list_stage_features(log, term.variable, stage));
            }
            match add_confounders(log, &evidence.target, &features, available) {
                Some(adjusted) => target = adjusted,
                None => return evidence,
            }
        }
    };
    (context_len..terms.len()).into_par_iter().map(search_term).collect()
}

/// Returns features that depend on every column for which `stage`, which predicts `variable`, could
/// be a proxy.
fn list_stage_features(log: &EncodedLog, variable: usize, stage: &Stage) -> Vec<Candidate> {
    if let Some(candidate) = stage.as_candidate() {
        return vec![candidate.clone()];
    }
    // A frequency stage reads the counts of the variable's earlier values.
    let codes = 0..log.variables[variable].symbols.count.min(MAX_CHECKED_COUNTS);
    let counts = codes.map(|code| Candidate::Count(variable, code));
    counts.chain([Candidate::Lags(vec![(variable, 1)])]).collect()
}
