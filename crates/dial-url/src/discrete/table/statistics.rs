//! Sums the statistics of one feature's tables over all contexts.

use super::null::{Margins, Totals};
use crate::discrete::index::{Context, Index};
use crate::discrete::log::EncodedLog;
use crate::symbols::Symbols;
use crate::top_contexts::TopContexts;
use std::hint::select_unpredictable;

/// The minimum fraction of a context's visits that must be in pairs for them to represent the rest.
const MIN_PAIRED_FRACTION: f64 = 0.25;
/// The ratio of information to chi-square. It is 0.5 for weak dependence, and at most 1.
const INFORMATION_PER_CHI_SQUARE: f64 = 0.6;

/// An estimate of the gain from the pairs of visits that have equal context and history, in nats.
#[derive(Clone, Copy, Default)]
pub(super) struct PairEstimate {
    pub gain: f64,
    /// The variance of `gain` under permutations.
    pub variance: f64,
    /// The plug-in information of the contexts that have too few pairs for an estimate.
    pub unpaired_contexts: f64,
    /// The plug-in information of the unpaired visits of the other contexts.
    pub unpaired_visits: f64,
}

/// The statistics of one feature.
#[derive(Clone)]
pub(crate) struct TableStatistics {
    pub(super) totals: Totals,
    pub(super) pairs: PairEstimate,
    /// For each batch, the influence of its visits on the gain.
    pub(super) influence: Vec<f64>,
    pub top_contexts: TopContexts,
}

/// A sparse table of one context, whose buffers are reused for the next context.
#[derive(Default)]
struct Table {
    /// A cell and its count under one outcome, ordered by outcome.
    entries: Vec<(u32, u32)>,
    /// For each outcome, the end of its entries.
    outcome_ends: Vec<usize>,
    /// For each visit, the index of its entry.
    entry_indices: Vec<u32>,
    /// For each cell, one plus the index of its latest entry, and its number of visits.
    cells: Vec<(u32, u32)>,
    cell_sizes: Vec<u32>,
    outcome_sizes: Vec<u32>,
    influence: Vec<f32>,
}

impl Table {
    fn count_visits(&mut self, context: &Context, codes: &[u32]) {
        self.entries.iter().for_each(|&(cell, _)| self.cells[cell as usize] = (0, 0));
        self.entries.resize(context.visits.len(), (0, 0));
        self.outcome_ends.clear();
        self.entry_indices.clear();
        let mut len = 0;
        for group in context.iter_groups() {
            let first = len;
            self.entry_indices.extend(codes[group].iter().map(|&code| {
                // Avoid an unpredictable branch: always write a new entry, and keep it if needed.
                let (latest, size) = &mut self.cells[code as usize];
                let is_new = *latest <= first;
                self.entries[len as usize] = (code, 0);
                len += u32::from(is_new);
                (*latest, *size) = (select_unpredictable(is_new, len, *latest), *size + 1);
                self.entries[*latest as usize - 1].1 += 1;
                *latest - 1
            }));
            self.outcome_ends.push(len as usize);
        }
        self.entries.truncate(len as usize);
        self.cell_sizes.clear();
        for (&(cell, _), position) in self.entries.iter().zip(1..) {
            let (latest, size) = self.cells[cell as usize];
            if latest == position {
                self.cell_sizes.push(size);
            }
        }
    }

    /// Returns the statistics of the counted visits, and sets the influence of each entry.
    fn compute_statistics(&mut self, context: &Context) -> (Totals, PairEstimate) {
        let (visit_count, mut totals) = (context.visits.len() as u32, Totals::default());
        let visits = f64::from(visit_count);
        let (mut agreement, mut unpaired_information, mut start) = (0.0, 0.0, 0);
        self.influence.clear();
        for (&end, &outcome_size) in self.outcome_ends.iter().zip(context.group_sizes) {
            let outcome_margins = Margins::new(visit_count, outcome_size);
            let weight = (visits - 1.0) / f64::from(outcome_size - 1);
            for &(cell, count) in &self.entries[std::mem::replace(&mut start, end)..end] {
                let cell_size = self.cells[cell as usize].1;
                let margins = outcome_margins.with_cell_size(cell_size);
                let information = margins.compute_information(count);
                totals.plug_in += information;
                self.influence.push(margins.compute_influence(count));
                if cell_size == 1 || outcome_size == 1 {
                    unpaired_information += information;
                } else {
                    let pair_count = f64::from(count) * f64::from(count - 1);
                    agreement += weight * pair_count / f64::from(cell_size - 1);
                }
            }
        }
        self.outcome_sizes.clear();
        self.outcome_sizes.extend(context.group_sizes);
        totals.add_null_moments(visit_count, &mut self.cell_sizes, &mut self.outcome_sizes);

        // For each margin: the fraction of visits in repeated values, and its degrees of freedom.
        let summarize_margin = |sizes: &[u32]| {
            let repeated = sizes.iter().filter(|&&size| size > 1).map(|&size| f64::from(size));
            let fraction = repeated.clone().sum::<f64>() / visits;
            (
                fraction,
                repeated.map(|size| size / (size - 1.0) * (1.0 - size / visits)).sum::<f64>(),
            )
        };
        let (cells, outcomes) =
            (summarize_margin(&self.cell_sizes), summarize_margin(&self.outcome_sizes));
        let fraction = cells.0 * outcomes.0;
        if fraction < MIN_PAIRED_FRACTION {
            return (
                totals,
                PairEstimate { unpaired_contexts: totals.plug_in, ..Default::default() },
            );
        }
        // Under permutations, the mean of `agreement` is exactly `fraction * visits`.
        let scale = INFORMATION_PER_CHI_SQUARE / fraction;
        let pairs = PairEstimate {
            gain: (scale * (agreement - fraction * visits)).min(2.0 * totals.plug_in),
            variance: 2.0 * scale * scale * cells.1 * outcomes.1,
            unpaired_contexts: 0.0,
            unpaired_visits: unpaired_information.max(0.0),
        };
        (totals, pairs)
    }
}

impl TableStatistics {
    /// Returns the statistics of a feature that has no table.
    pub(crate) fn new(log: &EncodedLog) -> Self {
        let (totals, pairs, top_contexts) = Default::default();
        Self { totals, pairs, influence: vec![0.0; log.batch_sizes.len()], top_contexts }
    }

    /// Computes the statistics of `cells`, which has one code per visit of `index`.
    pub(crate) fn from_cells(log: &EncodedLog, index: &Index, cells: &Symbols) -> Self {
        let mut statistics = Self::new(log);
        let mut table = Table { cells: vec![(0, 0); cells.count as usize], ..Table::default() };
        for context in index.iter_contexts() {
            table.count_visits(&context, &cells.codes);
            if table.cell_sizes.len() == 1 {
                continue;
            }
            let (totals, pairs) = table.compute_statistics(&context);
            statistics.add_sums(&totals, &pairs);
            let visits = &index.visits[context.visits];
            let (row, visit_count) = (visits[0].row as usize, visits.len() as u64);
            statistics.top_contexts.add_context(row, totals.compute_gain(), visit_count);
            for (visit, &entry) in visits.iter().zip(&table.entry_indices) {
                let influence = f64::from(table.influence[entry as usize]);
                statistics.influence[usize::from(visit.batch_index)] += influence;
            }
        }
        statistics
    }

    /// Returns the estimated total gain, in nats.
    pub(crate) fn compute_gain(&self) -> f64 {
        self.totals.compute_gain().max(0.0)
    }

    /// Whether the gain exceeds its sampling error under permutations.
    pub(crate) fn exceeds_noise(&self) -> bool {
        self.compute_gain() > 1.5 * libm::sqrt(self.totals.variance)
    }

    /// Subtracts the gain of the same feature in a log that has no memory.
    pub(crate) fn subtract_control(&mut self, control: &Self) {
        self.totals.bias += control.compute_gain();
        self.totals.variance += control.totals.variance;
    }

    /// Adds the statistics of another target. The top contexts are unchanged.
    pub(crate) fn add_target(mut self, other: &Self) -> Self {
        self.add_sums(&other.totals, &other.pairs);
        self.influence.iter_mut().zip(&other.influence).for_each(|(sum, value)| *sum += value);
        self
    }

    fn add_sums(&mut self, totals: &Totals, pairs: &PairEstimate) {
        self.totals.merge_totals(totals);
        self.pairs.gain += pairs.gain;
        self.pairs.variance += pairs.variance;
        self.pairs.unpaired_contexts += pairs.unpaired_contexts;
        self.pairs.unpaired_visits += pairs.unpaired_visits;
    }
}
