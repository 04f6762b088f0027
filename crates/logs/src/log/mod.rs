//! Reads episode logs.
//!
//! A column's name only proposes its role. The reader validates the roles against the data, sorts
//! and flags the rows, and splits them at the flags into contiguous histories. Where the data allow
//! another reading, it fails or offers that reading as an [`Alternative`].

mod align;
mod alternatives;
mod ambiguity;
mod association;
mod axes;
mod calendar;
mod column_names;
mod context;
mod durations;
mod error;
mod histories;
mod kinds;
mod list_axes;
mod mask;
mod options;
mod order;
mod padding;
mod parsed;
mod parser;
mod patterns;
mod report;
mod resets;
mod roles;
mod row_flags;
mod running_totals;
mod sequences;
mod subscripts;
mod successors;
mod thresholds;
mod wide;

use rungs_packet::dial::Episodes;
use rungs_table::{Axis, ColumnRequest, Error, Table, limits};

pub use alternatives::{Alternative, Conflict};
pub use context::{RowContext, is_component_name};
pub use options::LogOptions;
pub use parsed::Log;
pub use report::{Alignment, Breaks, Kind, LogReport, MissingValues, Role, UsedColumn};

use crate::datasets::MINARI;
use crate::source::Source;
use error::LogErrorKind;

/// Reads an episode log from `source`. Returns the episodes and the parse report of its default
/// reading. [`Log::read`] also gives access to the alternatives.
///
/// # Errors
/// As for [`Log::read`].
pub fn read_log(source: &Source<'_>, options: &LogOptions) -> Result<(Episodes, LogReport), Error> {
    Log::read(source, options).map(|log| (log.episodes, log.report))
}

impl Log {
    /// Reads an episode log from `source`.
    ///
    /// # Errors
    /// Fails if `source` is unreadable or ambiguous, or has no observation or no complete step.
    pub fn read(source: &Source<'_>, options: &LogOptions) -> Result<Self, Error> {
        let select_column = |field: &str| column_names::classify_field(options, field);
        let is_scalar = |field: &str| column_names::is_scalar_field(options, field);
        let request = ColumnRequest {
            scalar_filter: (options.sequences != Some(false)).then_some(&is_scalar),
            sampling_filter: &|_| true,
            // One episode may have n + 1 observations for its n actions and rewards.
            may_be_short: column_names::is_step_field,
            ..ColumnRequest::new(&select_column)
        };
        let log = source.read_table(&options.read, request, |mut table| {
            let mut unused: Vec<_> = table
                .columns
                .extract_if(.., |column| select_column(&column.field).is_none())
                .collect();
            if table.row_count == 0 && !table.columns.is_empty() {
                return Err(LogErrorKind::NoRows.into());
            }
            let is_flat = table.merged_rows.is_empty();
            if is_flat && options.sequences.is_none() {
                sequences::check_unnamed_tuples(&table)?;
                if let Some(length) = list_axes::count_environments(&table, options) {
                    return read_list_axes(table, length, options);
                }
            }
            if is_flat && options.sequences != Some(false) {
                sequences::check_flattened_episodes(&table)?;
            }
            let has_episode_rows =
                || table.report.format != MINARI && sequences::has_episode_rows(&table);
            let log = if !is_flat {
                read_merged_axes(&mut table, options)?
            } else if options.sequences.unwrap_or_else(has_episode_rows) {
                return read_sequences(table, options);
            } else {
                parser::parse_table(&mut table, options, false, None)?
            };
            roles::remove_ignored_columns(&mut unused, &table.names, options);
            let scalars = table.columns.into_iter().filter(|column| column.name == column.field);
            unused.extend(scalars.take(limits::MAX_SAMPLED_COLUMNS));
            unused.retain(|column| column.error.is_none() && !column.data.is_blank());
            Ok(Self { unused, ..log })
        })?;
        Ok(Self { source_name: source.format_name(), ..log })
    }
}

fn read_merged_axes(table: &mut Table, options: &LogOptions) -> Result<Log, Error> {
    let axes::Streams { time_axis, options, padding } = axes::separate_streams(table, options)?;
    let mut log = parser::parse_table(table, &options, false, padding)?;
    log.report.time_axis = Some(u8::from(time_axis == Axis::Inner));
    Ok(log)
}

fn read_list_axes(mut table: Table, length: usize, options: &LogOptions) -> Result<Log, Error> {
    let axes::Streams { time_axis, options, padding } =
        list_axes::separate_streams(&mut table, length, options)?;
    let mut log = parser::parse_table(&mut table, &options, false, padding)?;
    log.report.time_axis = Some(u8::from(time_axis == Axis::Inner));
    Ok(log)
}

fn read_sequences(mut table: Table, options: &LogOptions) -> Result<Log, Error> {
    let list_count = table.row_count;
    let expanded_options = sequences::expand_sequences(&mut table, options)?;
    let has_many_short_lists = list_count > table.row_count / list_count.max(1);
    let log = parser::parse_table(&mut table, &expanded_options, true, None)?;
    if options.sequences.is_none() && has_many_short_lists && log.report.breaks.end_flags > 0 {
        return Err(LogErrorKind::AmbiguousListAxis.into());
    }
    Ok(log)
}
