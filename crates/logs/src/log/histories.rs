//! Splits flagged rows into contiguous histories and gathers their values from the columns.

use std::ops::Range;

use rayon::prelude::*;
use rungs_packet::dial::{self, Durations, Episodes, LastRow, Values};
use rungs_table::{Column, ColumnData, EncodedColumn};

use super::report::{Alignment, Breaks};
use super::roles::RoleColumns;
use super::row_flags::{ENDS, GAP, MISMATCH, NO_NEXT, NO_STEP, STARTS, UNUSABLE};

/// Consecutive rows of one episode.
#[derive(Debug, Clone, Copy)]
pub(super) struct History {
    start: u32,
    end: u32,
    /// Whether the last row's next observation is appended as an extra row.
    pub extended: bool,
}

impl History {
    /// Returns the range of log rows in this history.
    pub(super) fn rows(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Returns the row count, including the appended row if `extended` is set.
    pub(super) fn len(self) -> usize {
        self.rows().len() + usize::from(self.extended)
    }
}

pub(super) fn split_histories(row_flags: &[u8], alignment: Alignment) -> (Vec<History>, Breaks) {
    let has_next = alignment == Alignment::NextObservation;
    let keeps_final_row = usize::from(alignment != Alignment::NoFinalObservation);
    let no_step = if has_next { NO_STEP | NO_NEXT } else { NO_STEP };
    let (mut histories, mut breaks) = (Vec::new(), Breaks::default());
    let mut push_history = |start: usize, end: usize, extended: bool| {
        let history = History { start: start as u32, end: end as u32, extended };
        if history.len() > keeps_final_row {
            histories.push(history);
        }
    };
    let (mut current_start, mut previous_flags) = (None, 0);
    for (row, &flags) in row_flags.iter().enumerate() {
        let ended = std::mem::replace(&mut previous_flags, flags) & ENDS != 0;
        if current_start.is_some() && !ended && flags & !ENDS == 0 {
            continue;
        }
        if row > 0 && flags & STARTS == 0 {
            breaks.end_flags += u64::from(ended);
            breaks.step_gaps += u64::from(!ended && flags & GAP != 0);
            breaks.mismatches += u64::from(!ended && flags & (GAP | MISMATCH) == MISMATCH);
        }
        if let Some(start) =
            current_start.take_if(|_| ended || flags & (STARTS | GAP | MISMATCH | UNUSABLE) != 0)
        {
            push_history(start, row, has_next);
        }
        if flags & (UNUSABLE | no_step) == 0 {
            current_start = current_start.or(Some(row));
        } else if let Some(start) = current_start.take() {
            push_history(start, row + keeps_final_row, false);
        }
    }
    if let Some(start) = current_start {
        push_history(start, row_flags.len(), has_next);
    }
    (histories, breaks)
}

/// Builds the episodes of a log of `row_count` rows. `histories` must have no missing values.
pub(super) fn assemble_episodes(
    roles: RoleColumns,
    row_count: usize,
    histories: &[History],
    alignment: Alignment,
    durations: Option<Durations>,
) -> Episodes {
    let (last_row, last_step) = match alignment {
        Alignment::NoFinalObservation => (LastRow::Step, LastRowSource::Observed(0)),
        _ => (LastRow::Observation, LastRowSource::PreviousRow),
    };
    let convert_columns = |columns: Vec<Column>, last| {
        columns.into_par_iter().map(|column| convert_column(column, histories, last)).collect()
    };
    let (observation, (action, reward)) = rayon::join(
        || convert_columns(roles.observation, LastRowSource::Observed(row_count)),
        || (convert_columns(roles.action, last_step), convert_columns(roles.reward, last_step)),
    );
    let ends = histories.iter().scan(0, |end, history| {
        *end += history.len() as u32;
        Some(*end)
    });
    Episodes { ends: ends.collect(), observation, action, reward, durations, last_row }
}

/// The source of the value in a history's last row.
#[derive(Clone, Copy)]
enum LastRowSource {
    /// The row itself or, for an appended row, the next observation at this cell offset.
    Observed(usize),
    /// A copy of the previous row.
    PreviousRow,
}

fn convert_column(
    Column { name, mut data, .. }: Column,
    histories: &[History],
    last: LastRowSource,
) -> dial::Column {
    match &mut data {
        ColumnData::Numbers(numbers) => gather_cells(numbers, histories, last),
        ColumnData::Encoded(encoded) => gather_cells(&mut encoded.codes, histories, last),
    }
    dial::Column { name, values: convert_to_values(data) }
}

/// Converts `data`, which must have no missing value, to the values of an episode column.
pub(super) fn convert_to_values(data: ColumnData) -> Values {
    match data {
        ColumnData::Numbers(numbers) => Values::Continuous(numbers),
        ColumnData::Encoded(EncodedColumn { mut codes, values }) => {
            codes.iter_mut().for_each(|code| *code -= 1);
            Values::Discrete {
                codes,
                labels: values[1..].iter().map(ToString::to_string).collect(),
            }
        }
    }
}

/// Replaces `cells` by those of `histories`, in place.
fn gather_cells<T: Copy>(cells: &mut Vec<T>, histories: &[History], last: LastRowSource) {
    let get_last_cell = |history: &History| {
        let last_row = history.rows().start + history.len() - 1;
        match last {
            LastRowSource::PreviousRow => cells[last_row - 1],
            LastRowSource::Observed(offset) if history.extended => cells[last_row - 1 + offset],
            LastRowSource::Observed(_) => cells[last_row],
        }
    };
    let last_cells: Vec<T> = histories.iter().map(get_last_cell).collect();
    // First close the gaps of excluded rows, and then open those for the appended rows.
    let mut source_end = 0;
    for rows in histories.iter().map(|history| history.rows()) {
        if rows.start != source_end {
            cells.copy_within(rows.clone(), source_end);
        }
        source_end += rows.len();
    }
    let mut end: usize = histories.iter().map(|history| history.len()).sum();
    let Some(&filler) = last_cells.first() else { return };
    cells.reserve_exact(end.saturating_sub(cells.len()));
    cells.resize(end, filler);
    cells.shrink_to_fit();
    for (history, last_cell) in histories.iter().zip(last_cells).rev() {
        let (source_start, start) = (source_end - history.rows().len(), end - history.len());
        if source_start != start {
            cells.copy_within(source_start..source_end, start);
        }
        cells[end - 1] = last_cell;
        (source_end, end) = (source_start, start);
    }
}
