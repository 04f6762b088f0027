//! The prediction problems into which the outcome of a step is decomposed.
//!
//! By the chain rule, the history gain is the sum of the gains of the reward given the context, and
//! of each part of the next observation given the context and the earlier parts of the outcome.

use super::index::Index;
use super::log::{Domain, EncodedLog};
use crate::symbols::{Symbols, compute_terciles, find_tercile};
use rungs_packet::extension::ColumnRole;

/// Contexts are sparse if they have fewer steps than this for each of their outcomes, on average.
const MIN_VISITS_PER_OUTCOME: usize = 20;

/// A variable in the current row or in the next one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Term {
    pub variable: usize,
    pub is_next: bool,
}

impl Term {
    /// Returns the terms of the variables that have one of `roles`.
    pub(super) fn list_terms(log: &EncodedLog, roles: &[ColumnRole], is_next: bool) -> Vec<Self> {
        log.list_variables(roles).into_iter().map(|variable| Self { variable, is_next }).collect()
    }

    /// Returns the joint variable of `terms`. A next value in an episode's last row is arbitrary.
    pub(super) fn join_terms(log: &EncodedLog, terms: &[Self]) -> Symbols<'static> {
        let parts =
            terms.iter().map(|term| (&log.variables[term.variable].symbols, term.is_next.into()));
        Symbols::join_parts(parts, log.row_count())
    }
}

/// A part of a step to predict, and the terms that it is conditioned on.
pub(super) struct Target {
    pub role: ColumnRole,
    /// The predicted variables. Observations are predicted in the next row.
    pub variables: Vec<usize>,
    pub given: Vec<Term>,
    pub context: Symbols<'static>,
    pub outcome: Symbols<'static>,
    /// The steps that have a predecessor and this outcome, in ascending order.
    pub rows: Vec<u32>,
}

impl Target {
    /// Creates the target of `variables`, which must be non-empty and have equal roles.
    pub(super) fn new(log: &EncodedLog, variables: Vec<usize>, given: Vec<Term>) -> Self {
        let role = log.variables[variables[0]].role;
        let trailing_row_count =
            usize::from(role == ColumnRole::Observation || !log.has_last_steps);
        let mut rows = Vec::with_capacity(log.row_count());
        for episode in &log.episodes {
            let end = episode.end.saturating_sub(trailing_row_count);
            rows.extend(episode.start as u32 + 1..end as u32);
        }
        let context = Term::join_terms(log, &given);
        let outcome = match role {
            ColumnRole::Reward => encode_rewards(log, &variables, &context, &rows),
            _ => log.join_variables(&variables),
        };
        let mut target = Self { role, variables, given, context, outcome, rows };
        if role == ColumnRole::Observation {
            target.outcome.codes.to_mut().rotate_left(1);
        }
        target
    }

    /// Returns the steps before row `end`.
    pub(super) fn get_rows(&self, end: usize) -> &[u32] {
        &self.rows[..self.rows.partition_point(|&row| (row as usize) < end)]
    }

    /// Indexes the steps before row `end`.
    pub(super) fn build_index(&self, log: &EncodedLog, end: usize) -> Index {
        Index::new(log, self.get_rows(end), &self.context, &self.outcome)
    }

    /// Whether the outcomes of a context have too few steps each for a table of the history.
    pub(super) fn is_sparse(&self) -> bool {
        let pair_count = self.context.join_symbols(&self.outcome).count_distinct();
        pair_count * MIN_VISITS_PER_OUTCOME > self.rows.len().max(1000)
    }

    /// Whether a continuous variable is predicted by its tercile.
    pub(super) fn is_binned(&self, log: &EncodedLog) -> bool {
        self.variables.iter().any(|&variable| log.variables[variable].get_labels().is_none())
    }

    /// Formats the context of `row` with column names and labels, such as `obs=3, action=left`.
    pub(super) fn format_context(&self, log: &EncodedLog, row: usize) -> String {
        let assignments = self.given.iter().filter_map(|&Term { variable, is_next }| {
            let variable = &log.variables[variable];
            let code = variable.symbols.codes[row + usize::from(is_next)];
            let prefix = if is_next { "next " } else { "" };
            Some(format!("{prefix}{}={}", variable.name, variable.get_labels()?[code as usize]))
        });
        assignments.collect::<Vec<_>>().join(", ")
    }
}

/// Encodes the reward `variables`. Continuous ones are binned into terciles within each context.
/// Unlike binning an observation, this cannot create memory, since the context is unchanged.
fn encode_rewards(
    log: &EncodedLog,
    variables: &[usize],
    context: &Symbols,
    rows: &[u32],
) -> Symbols<'static> {
    variables.iter().fold(log.join_variables(&[]), |joint, &variable| {
        let variable = &log.variables[variable];
        let Domain::Numbers(values) = &variable.domain else {
            return joint.join_symbols(&variable.symbols);
        };
        let mut samples = vec![Vec::new(); context.count as usize];
        for &row in rows {
            samples[context.codes[row as usize] as usize].push(values[row as usize]);
        }
        let cut_points: Vec<_> =
            samples.into_iter().map(|mut sample| compute_terciles(&mut sample)).collect();
        let pairs = values.iter().zip(&*context.codes);
        joint.join_codes(
            pairs.map(|(&value, &code)| find_tercile(value, cut_points[code as usize])),
            3,
        )
    })
}
