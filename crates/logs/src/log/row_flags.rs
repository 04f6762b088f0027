//! Per-row bit flags of a log.

/// The row starts an episode: an episode column changes, or the step or time restarts.
pub(super) const STARTS: u8 = 1;
/// An end flag is set: the episode ends with this row.
pub(super) const ENDS: u8 = 1 << 1;
/// Steps are missing between the previous row and this row.
pub(super) const GAP: u8 = 1 << 2;
/// The previous row's next observation differs from this row's observation.
pub(super) const MISMATCH: u8 = 1 << 3;
/// The row has no observation, episode id, step or time, so it is excluded.
pub(super) const UNUSABLE: u8 = 1 << 4;
/// The row has no action, reward or duration, so it can only end a history.
pub(super) const NO_STEP: u8 = 1 << 5;
/// The row has no next observation.
pub(super) const NO_NEXT: u8 = 1 << 6;

/// Returns whether `row` is the first row of its episode.
#[inline]
pub(super) fn is_first_row(row_flags: &[u8], row: usize) -> bool {
    row == 0 || row_flags[row] & STARTS != 0 || row_flags[row - 1] & ENDS != 0
}

/// Returns whether `row` is the last row of its episode.
#[inline]
pub(super) fn is_last_row(row_flags: &[u8], row: usize) -> bool {
    row + 1 == row_flags.len() || is_first_row(row_flags, row + 1)
}

/// Iterates over the rows that have one of `bits`. Fast when they are few.
pub(super) fn iter_flagged_rows(row_flags: &[u8], bits: u8) -> impl Iterator<Item = usize> {
    const CHUNK_ROWS: usize = 64;
    let chunks = row_flags.chunks(CHUNK_ROWS).zip((0..).step_by(CHUNK_ROWS));
    chunks
        .filter(move |(chunk, _)| chunk.iter().fold(0, |all, flags| all | flags) & bits != 0)
        .flat_map(|(chunk, start)| start..start + chunk.len())
        .filter(move |&row| row_flags[row] & bits != 0)
}
