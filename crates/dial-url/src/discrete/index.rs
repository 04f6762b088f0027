//! Steps grouped by context and outcome.

use super::log::EncodedLog;
use crate::symbols::Symbols;
use std::hint::select_unpredictable;
use std::ops::Range;

/// The minimum number of visits of a group that [`Index::subsample_groups`] retains.
const MIN_GROUP_SAMPLE: u32 = 8;

/// One step. Its attributes are copied from the log, so that they are read sequentially.
#[derive(Clone, Copy, Default)]
pub(crate) struct Visit {
    pub row: u32,
    pub step_index: u16,
    pub batch_index: u8,
}

/// The visits of one context. A group is the subset of them that has one outcome.
pub(crate) struct Context<'a> {
    /// The range in [`Index::visits`].
    pub visits: Range<usize>,
    pub group_sizes: &'a [u32],
}

impl Context<'_> {
    /// Returns each group's range in [`Index::visits`].
    pub(crate) fn iter_groups(&self) -> impl Iterator<Item = Range<usize>> {
        self.group_sizes.iter().scan(self.visits.start, |end, &size| {
            *end += size as usize;
            Some(*end - size as usize..*end)
        })
    }
}

/// The steps whose context has several outcomes. History can gain nothing in any other context.
#[derive(Default)]
pub(crate) struct Index {
    /// The steps, sorted by context, outcome and row.
    pub visits: Vec<Visit>,
    group_sizes: Vec<u32>,
    /// For each context, its ranges in `visits` and in `group_sizes`.
    contexts: Vec<(Range<usize>, Range<usize>)>,
    /// The number of omitted contexts that have exactly one visit.
    pub singleton_context_count: usize,
}

impl Index {
    pub(crate) fn new(
        log: &EncodedLog,
        rows: &[u32],
        context: &Symbols,
        outcome: &Symbols,
    ) -> Self {
        let sorted = context.sort_rows(&outcome.sort_rows(rows));
        let have_equal_codes =
            |codes: &[u32], left: u32, right: u32| codes[left as usize] == codes[right as usize];
        let (contexts, outcomes) = (&*context.codes, &*outcome.codes);
        let mut index = Self::default();
        for rows in sorted.chunk_by(|&left, &right| have_equal_codes(contexts, left, right)) {
            if have_equal_codes(outcomes, rows[0], rows[rows.len() - 1]) {
                index.singleton_context_count += usize::from(rows.len() == 1);
                continue;
            }
            let groups = rows.chunk_by(|&left, &right| have_equal_codes(outcomes, left, right));
            index.group_sizes.extend(groups.map(|group| group.len() as u32));
            index.visits.extend(rows.iter().map(|&row| Visit {
                row,
                step_index: log.step_indices[row as usize],
                batch_index: log.batch_indices[row as usize],
            }));
            index.end_context();
        }
        index
    }

    fn end_context(&mut self) {
        let (visit_start, group_start) =
            self.contexts.last().map_or((0, 0), |(visits, groups)| (visits.end, groups.end));
        self.contexts.push((visit_start..self.visits.len(), group_start..self.group_sizes.len()));
    }

    pub(crate) fn iter_contexts(&self) -> impl ExactSizeIterator<Item = Context<'_>> {
        self.contexts.iter().map(|(visits, groups)| Context {
            visits: visits.clone(),
            group_sizes: &self.group_sizes[groups.clone()],
        })
    }

    /// Returns about `max_visits` evenly spaced visits, by capping the size of each group.
    ///
    /// Rare contexts and outcomes are retained whole. Sampling by outcome changes the size of a
    /// gain, but it preserves independence between history and outcome.
    pub(crate) fn subsample_groups(self, max_visits: usize) -> Self {
        if self.visits.len() <= max_visits {
            return self;
        }
        let count_visits =
            |cap: u32| self.group_sizes.iter().map(|&size| size.min(cap) as usize).sum::<usize>();
        let mut cap = max_visits as u32;
        while cap > MIN_GROUP_SAMPLE && count_visits(cap) > max_visits {
            cap -= cap / 8;
        }
        let mut sample = Self::default();
        for context in self.iter_contexts() {
            for group in context.iter_groups() {
                let size = group.len().min(cap as usize);
                let positions = (0..size).map(|i| group.start + i * group.len() / size);
                sample.visits.extend(positions.map(|position| self.visits[position]));
                sample.group_sizes.push(size as u32);
            }
            sample.end_context();
        }
        sample
    }

    /// Returns the code of each visit's row.
    pub(crate) fn gather_rows(&self, symbols: &Symbols) -> Symbols<'static> {
        let codes = &*symbols.codes;
        let codes = self.visits.iter().map(|visit| codes[visit.row as usize]).collect();
        Symbols { codes, count: symbols.count }
    }

    /// Returns the code `lag` rows before each visit, or a new code before the episode's start.
    pub(crate) fn gather_lag(&self, symbols: &Symbols, lag: u32) -> Symbols<'static> {
        let (codes, padding_code) = (&*symbols.codes, symbols.count);
        let codes = self.visits.iter().map(|visit| {
            let earlier = codes[visit.row.saturating_sub(lag) as usize];
            select_unpredictable(u32::from(visit.step_index) >= lag, earlier, padding_code)
        });
        Symbols { codes: codes.collect(), count: padding_code + 1 }
    }
}
