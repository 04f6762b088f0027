//! Finds the current columns that a target depends on, so that the others need not split its counts.

use super::candidate::Candidate;
use super::index::Index;
use super::log::EncodedLog;
use super::screen::{SCREEN_VISIT_COUNT, compute_evidence, find_top_pairs};
use super::target::{Target, Term};
use crate::symbols::Symbols;
use rungs_packet::extension::ColumnRole;

/// The evidence, in nats beyond the penalty for multiplicity, at which a column is included.
const MIN_EVIDENCE: f64 = 4.0;
/// A reduced context must have this many steps per value, or else all columns are included.
const MIN_VISITS_PER_CONTEXT: usize = 3;

/// Extends `given` with the terms of `available` that `outcome` depends on in `rows`.
///
/// Single terms and pairs are added greedily. If the remaining terms still predict `outcome`
/// jointly, or the context becomes too sparse to test them, the result is all of `available`.
fn select_terms(
    log: &EncodedLog,
    (rows, outcome): (&[u32], &Symbols),
    mut given: Vec<Term>,
    available: &[Term],
) -> Vec<Term> {
    loop {
        let context = Term::join_terms(log, &given);
        let others: Vec<Term> =
            available.iter().copied().filter(|term| !given.contains(term)).collect();
        if others.is_empty() || context.count_distinct() * MIN_VISITS_PER_CONTEXT > rows.len() {
            return available.to_vec();
        }
        let index = Index::new(log, rows, &context, outcome).subsample_groups(SCREEN_VISIT_COUNT);
        let gather_term = |term: &Term| {
            let (symbols, offset) =
                (&log.variables[term.variable].symbols, u32::from(term.is_next));
            let codes =
                index.visits.iter().map(|visit| symbols.codes[(visit.row + offset) as usize]);
            Symbols { codes: codes.collect(), count: symbols.count }
        };
        let columns: Vec<Symbols> = others.iter().map(gather_term).collect();
        let penalty = libm::log(others.len() as f64);
        // Returns the set of columns with the most evidence, if it is significant.
        let find_best = |sets: Vec<Vec<usize>>, penalty: f64| {
            let scored = sets.into_iter().map(|set| {
                let evidence = match set[..] {
                    [only] => compute_evidence(&index, &columns[only]),
                    _ => {
                        let parts = set.iter().map(|&i| (&columns[i], 0));
                        compute_evidence(&index, &Symbols::join_parts(parts, index.visits.len()))
                    }
                };
                (evidence, set)
            });
            let best = scored.rev().max_by(|left, right| left.0.total_cmp(&right.0));
            best.filter(|&(evidence, _)| evidence > MIN_EVIDENCE + penalty).map(|(_, set)| set)
        };
        let best = find_best((0..others.len()).map(|i| vec![i]).collect(), penalty)
            .or_else(|| {
                let pairs = find_top_pairs(&index, others.len(), |i| columns[i].clone());
                find_best(pairs.into_iter().map(Vec::from).collect(), 2.0 * penalty)
            })
            .or_else(|| find_best(vec![(0..others.len()).collect()], 0.0));
        match best {
            Some(set) => given.extend(set.into_iter().map(|i| others[i])),
            None => return given,
        }
    }
}

/// Returns the target of `variables`, given the actions and the terms of `available` that it
/// depends on. The terms keep their order in `available`.
pub(super) fn reduce_target(log: &EncodedLog, variables: Vec<usize>, available: &[Term]) -> Target {
    let is_action = |term: &Term| log.variables[term.variable].role == ColumnRole::Action;
    let actions = available.iter().copied().filter(is_action).collect();
    let marginal = Target::new(log, variables, actions);
    let given = select_terms(log, (&marginal.rows, &marginal.outcome), marginal.given, available);
    let given = available.iter().copied().filter(|term| given.contains(term)).collect();
    Target::new(log, marginal.variables, given)
}

/// Returns `target` with the omitted terms of `available` that any of `features` depends on, or
/// `None` if there are none.
///
/// A feature that depends on an omitted column could predict the outcome as a proxy for it. If it is
/// independent of them, its gain given all columns is at least its gain given the reduced context.
pub(super) fn add_confounders(
    log: &EncodedLog,
    target: &Target,
    features: &[Candidate],
    available: &[Term],
) -> Option<Target> {
    // Omitting a part of the outcome cannot create memory in a Markov process.
    let is_current =
        |term: &Term| !term.is_next && log.variables[term.variable].role != ColumnRole::Reward;
    let eligible: Vec<Term> = available
        .iter()
        .copied()
        .filter(|term| is_current(term) || target.given.contains(term))
        .collect();
    let given = features.iter().fold(target.given.clone(), |given, feature| {
        let symbols = feature.compute_symbols(log, log.row_count());
        select_terms(log, (&target.rows, &symbols), given, &eligible)
    });
    (given.len() > target.given.len()).then(|| {
        let given = eligible.into_iter().filter(|term| given.contains(term)).collect();
        Target::new(log, target.variables.clone(), given)
    })
}
