//! Removes buffer padding: masked rows and trailing all-zero rows.

use rungs_table::{ColumnData, SourceMap, Value};

use super::mask::Mask;
use super::roles::RoleColumns;
use super::row_flags::{ENDS, STARTS};
use super::thresholds::MIN_TRAILING_ZERO_ROWS;

/// Removes the padding rows and returns their count. Consumes `roles.mask`.
pub(super) fn remove_padding(
    roles: &mut RoleColumns,
    row_flags: &mut Vec<u8>,
    source_map: &mut SourceMap,
) -> u64 {
    let row_count = row_flags.len();
    let mut padding_mask = None;
    match roles.mask.take() {
        Some((Mask::Padding, mask)) => padding_mask = Some(mask.data),
        Some((Mask::Ends, mask)) => {
            (0..row_count)
                .filter(|&row| is_zero(&mask.data, row))
                .for_each(|row| row_flags[row] |= ENDS);
        }
        None => {}
    }
    let mut is_unwritten =
        |&row: &usize| roles.iter_columns_mut().all(|(_, column)| is_zero(&column.data, row));
    let written_count =
        (0..row_count).rfind(|row| !is_unwritten(row)).map_or(row_count, |last| last + 1);
    let written_count =
        if padding_mask.is_some() || row_count - written_count < MIN_TRAILING_ZERO_ROWS {
            row_count
        } else {
            written_count
        };
    if padding_mask.is_none() && written_count == row_count {
        return 0;
    }
    let is_data =
        |&row: &u32| padding_mask.as_ref().is_none_or(|mask| !is_zero(mask, row as usize));
    let kept: Vec<u32> = (0..written_count as u32).filter(is_data).collect();
    if roles.episode.is_empty() {
        let after_padding = kept.windows(2).filter(|pair| pair[0] + 1 < pair[1]);
        after_padding.for_each(|pair| row_flags[pair[1] as usize] |= STARTS);
    }
    roles.select_rows(kept, row_flags, source_map);
    (row_count - row_flags.len()) as u64
}

fn is_zero(data: &ColumnData, row: usize) -> bool {
    Value::to_number(&data.get_value(row)) == Some(0.0)
}
