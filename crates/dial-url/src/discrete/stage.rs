//! The stages of a predictor. Each multiplies the probability of an outcome by the ratio of its
//! observed count to its expected count in similar histories.

use super::candidate::Candidate;
use super::index::Index;
use super::log::EncodedLog;
use super::target::Target;
use crate::symbols::Symbols;
use rungs_packet::extension::ColumnRole;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The maximum number of outcomes that are distinguished in a context.
pub(super) const MAX_SLOTS: usize = 64;
/// The prior sample sizes of the two estimates that a stage mixes with its input.
const PRIOR_STRENGTHS: [f64; 2] = [1.0, 16.0];
/// The initial mixture weights of the input and of the two estimates.
const PRIOR_WEIGHTS: [f64; 3] = [0.5, 0.25, 0.25];
/// The lower limit of a mixture weight, which lets a component recover.
const MIN_WEIGHT: f64 = 1e-6;
/// The number of bins of a count within an episode.
const COUNT_BIN_COUNT: usize = 48;
const ABSENT: u32 = u32::MAX;

/// A way to use the history.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Stage {
    /// A table by context and candidate and, if `is_joint`, by the earlier stages' candidates too.
    Table { candidate: Candidate, is_joint: bool },
    /// A table, shared by all contexts, by how often the outcome occurred in the episode.
    Frequency(Scope),
}

/// The earlier steps of the episode in which outcomes are counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Episode,
    /// The steps in which this variable had its current value.
    Variable(usize),
    /// The steps with the current context.
    Context,
}

impl Stage {
    pub(super) fn as_candidate(&self) -> Option<&Candidate> {
        match self {
            Self::Table { candidate, .. } => Some(candidate),
            Self::Frequency(_) => None,
        }
    }
}

/// The outcomes that each context had in the discovery rows. Each has a slot, and a last slot holds
/// all others, so that the alphabet does not depend on the test rows.
pub(super) struct Slots {
    /// For each context code, its index among the predicted contexts.
    context_indices: Vec<u32>,
    /// For each predicted context, one of its rows and its range in `outcomes`.
    contexts: Vec<(usize, Range<usize>)>,
    /// The outcome code of each slot. A context's last slot has the code `outcome.count`.
    outcomes: Vec<u32>,
}

/// A step in a predicted context.
pub(super) struct PredictedStep {
    row: usize,
    pub context: usize,
    pub slots: Range<usize>,
    /// The outcome's offset in `slots`.
    pub outcome: usize,
}

impl Slots {
    pub(super) fn new(target: &Target, index: &Index) -> Self {
        let mut context_indices = vec![ABSENT; target.context.count as usize];
        let (mut contexts, mut outcomes) = (Vec::new(), Vec::new());
        for context in index.iter_contexts() {
            let get_row = |visit: usize| index.visits[visit].row as usize;
            let mut groups: Vec<_> = context.iter_groups().collect();
            groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
            groups.truncate(MAX_SLOTS - 1);
            let (row, start) = (get_row(context.visits.start), outcomes.len());
            outcomes.extend(groups.iter().map(|group| target.outcome.codes[get_row(group.start)]));
            outcomes.push(target.outcome.count);
            context_indices[target.context.codes[row] as usize] = contexts.len() as u32;
            contexts.push((row, start..outcomes.len()));
        }
        Self { context_indices, contexts, outcomes }
    }

    pub(super) fn len(&self) -> usize {
        self.outcomes.len()
    }

    pub(super) fn context_count(&self) -> usize {
        self.contexts.len()
    }

    pub(super) fn get_range(&self, context: usize) -> Range<usize> {
        self.contexts[context].1.clone()
    }

    /// Returns the step in `row`, or `None` if its context is not predicted.
    pub(super) fn find_step(&self, target: &Target, row: usize) -> Option<PredictedStep> {
        let context = self.context_indices[target.context.codes[row] as usize] as usize;
        let (slots, code) = (self.contexts.get(context)?.1.clone(), target.outcome.codes[row]);
        let position = self.outcomes[slots.clone()].iter().position(|&outcome| outcome == code);
        Some(PredictedStep { row, context, outcome: position.unwrap_or(slots.len() - 1), slots })
    }
}

/// The counts of outcomes in the earlier rows of the current episode.
struct EpisodeCounts<'a> {
    log: &'a EncodedLog<'a>,
    target: &'a Target,
    scope: Scope,
    /// The index in `counts` of each slot.
    counters: Vec<u32>,
    counts: Vec<u32>,
    used_counters: Vec<u32>,
    /// The index of the episode after the current one, and the first row that is not counted yet.
    next_episode: usize,
    next_row: usize,
}

/// Returns the bin of `count`: exact up to `2^precision`, and logarithmic above.
fn find_count_bin(count: u32, precision: u32) -> usize {
    let limit = 1 << precision;
    let bin = if count <= limit { count } else { limit + 1 + (count - 1).ilog2() - precision };
    (bin as usize).min(COUNT_BIN_COUNT - 1)
}

impl<'a> EpisodeCounts<'a> {
    fn new(log: &'a EncodedLog, target: &'a Target, slots: &Slots, scope: Scope) -> Self {
        let counters: Vec<u32> = match scope {
            Scope::Episode => slots.outcomes.clone(),
            Scope::Context => (0..slots.len() as u32).collect(),
            Scope::Variable(variable) => {
                let (codes, mut ids) =
                    (&log.variables[variable].symbols.codes, FxHashMap::default());
                let keys = slots.contexts.iter().flat_map(|(row, range)| {
                    slots.outcomes[range.clone()].iter().map(|&outcome| (codes[*row], outcome))
                });
                keys.zip(0..).map(|(key, slot)| *ids.entry(key).or_insert(slot)).collect()
            }
        };
        let counts = vec![0; slots.len().max(target.outcome.count as usize + 1)];
        let used_counters = Vec::new();
        Self { log, target, scope, counters, counts, used_counters, next_episode: 0, next_row: 0 }
    }

    fn increment_counter(&mut self, counter: u32) {
        if self.counts[counter as usize] == 0 {
            self.used_counters.push(counter);
        }
        self.counts[counter as usize] += 1;
    }

    /// Writes the table entry of each slot of `step` to `entries`, and then counts its outcome.
    fn find_entries(&mut self, step: &PredictedStep, entries: &mut [usize]) {
        while let Some(episode) = self.log.episodes.get(self.next_episode)
            && episode.start <= step.row
        {
            self.used_counters.drain(..).for_each(|counter| self.counts[counter as usize] = 0);
            (self.next_episode, self.next_row) = (self.next_episode + 1, episode.start);
        }
        if self.scope == Scope::Episode {
            // The first observation is stored as the outcome of the row before the episode.
            let outcomes = &*self.target.outcome.codes;
            let offset = usize::from(self.target.role == ColumnRole::Observation);
            let is_first = self.next_row == self.log.episodes[self.next_episode - 1].start;
            if is_first && offset == 1 {
                self.increment_counter(
                    outcomes[(self.next_row + outcomes.len() - 1) % outcomes.len()],
                );
            }
            (self.next_row..step.row).for_each(|row| self.increment_counter(outcomes[row]));
            self.next_row = step.row;
        }
        let counters = &self.counters[step.slots.clone()];
        let counts = counters.iter().map(|&counter| self.counts[counter as usize]);
        if self.scope == Scope::Episode {
            entries
                .iter_mut()
                .zip(counts)
                .for_each(|(entry, count)| *entry = find_count_bin(count, 5));
        } else {
            let total: u32 = counts.clone().sum();
            for (entry, count) in entries.iter_mut().zip(counts) {
                *entry =
                    find_count_bin(count, 2) * COUNT_BIN_COUNT + find_count_bin(total - count, 2);
            }
            self.increment_counter(counters[step.outcome]);
        }
        // The slot of unseen outcomes has an entry of its own.
        entries[entries.len() - 1] = COUNT_BIN_COUNT * COUNT_BIN_COUNT;
    }
}

/// The source of a step's table entries.
enum Lookup<'a> {
    /// The joint code of context and features in each row, and each code's first entry.
    Cells {
        codes: Vec<u32>,
        offsets: Vec<u32>,
    },
    Counts(EpisodeCounts<'a>),
}

/// The learned state of a stage.
pub(super) struct StageState<'a> {
    lookup: Lookup<'a>,
    /// The observed and the expected count of each entry.
    table: Vec<[f64; 2]>,
    /// The posterior mixture weights of each context.
    weights: Vec<[f64; 3]>,
    entries: [usize; MAX_SLOTS],
    estimates: [[f64; 2]; MAX_SLOTS],
}

impl<'a> StageState<'a> {
    /// Creates the state of `stage` for the rows before `end`. `earlier` are the earlier candidates.
    pub(super) fn new(
        stage: &Stage,
        earlier: &[&Candidate],
        (log, target, slots): (&'a EncodedLog, &'a Target, &Slots),
        end: usize,
    ) -> Self {
        let (lookup, entry_count) = match stage {
            Stage::Table { candidate, is_joint } => {
                let earlier = if *is_joint { earlier } else { &[] };
                let cells = candidate.compute_symbols(log, end).join_symbols(&target.context);
                let Symbols { codes, count } = earlier.iter().fold(cells, |cells, feature| {
                    cells.join_symbols(&feature.compute_symbols(log, end))
                });
                let offsets = vec![ABSENT; count as usize];
                (Lookup::Cells { codes: codes.into_owned(), offsets }, 0)
            }
            Stage::Frequency(scope) => (
                Lookup::Counts(EpisodeCounts::new(log, target, slots, *scope)),
                COUNT_BIN_COUNT * COUNT_BIN_COUNT + 1,
            ),
        };
        Self {
            lookup,
            table: vec![[0.0; 2]; entry_count],
            weights: vec![PRIOR_WEIGHTS; slots.context_count()],
            entries: [0; MAX_SLOTS],
            estimates: [[0.0; 2]; MAX_SLOTS],
        }
    }

    /// Refines the `probabilities` of the slots of `step`, and then learns from its outcome.
    pub(super) fn refine_prediction(&mut self, step: &PredictedStep, probabilities: &mut [f64]) {
        let entries = &mut self.entries[..probabilities.len()];
        match &mut self.lookup {
            Lookup::Cells { codes, offsets } => {
                let offset = &mut offsets[codes[step.row] as usize];
                if *offset == ABSENT {
                    *offset = self.table.len() as u32;
                    self.table.resize(self.table.len() + entries.len(), [0.0; 2]);
                }
                entries
                    .iter_mut()
                    .zip(*offset as usize..)
                    .for_each(|(entry, index)| *entry = index);
            }
            Lookup::Counts(counts) => counts.find_entries(step, entries),
        }
        let mut totals = [0.0; 2];
        for ((estimate, &entry), &input) in
            self.estimates.iter_mut().zip(&*entries).zip(&*probabilities)
        {
            let [observed, expected] = self.table[entry];
            *estimate = PRIOR_STRENGTHS.map(|strength| {
                input * (observed + strength * input) / (expected + strength * input)
            });
            totals = [totals[0] + estimate[0], totals[1] + estimate[1]];
        }
        let weights = &mut self.weights[step.context];
        let scales = [weights[0], weights[1] / totals[0], weights[2] / totals[1]];
        let compute_terms = |input: f64, estimate: [f64; 2]| {
            [scales[0] * input, scales[1] * estimate[0], scales[2] * estimate[1]]
        };
        let terms = compute_terms(probabilities[step.outcome], self.estimates[step.outcome]);
        let scale = (1.0 - 3.0 * MIN_WEIGHT) / terms.iter().sum::<f64>();
        *weights = terms.map(|term| term * scale + MIN_WEIGHT);
        self.table[entries[step.outcome]][0] += 1.0;
        for ((probability, &entry), &estimate) in
            probabilities.iter_mut().zip(&*entries).zip(&self.estimates)
        {
            self.table[entry][1] += *probability;
            *probability = compute_terms(*probability, estimate).iter().sum();
        }
    }
}
