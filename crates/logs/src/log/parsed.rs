//! A parsed log.

use rungs_packet::dial::Episodes;
use rungs_table::{Column, SourceMap};

use super::histories::History;
use super::options::LogOptions;
use super::report::{LogReport, Role};

/// A log under its default reading, with what is needed to derive alternative readings.
#[derive(Debug)]
pub struct Log {
    /// The episodes.
    pub episodes: Episodes,
    /// How the table was read.
    pub report: LogReport,
    pub(super) options: LogOptions,
    pub(super) source_name: Option<String>,
    /// The stored columns without a role, in source order. A sampled column may have fewer rows.
    pub(super) unused: Vec<Column>,
    /// The flags of the sorted rows, to which the fields below refer too.
    pub(super) row_flags: Vec<u8>,
    pub(super) histories: Vec<History>,
    pub(super) source_map: SourceMap,
    /// The timestamps, if the durations are their differences.
    pub(super) time: Option<Column>,
    /// The duration column, after any shift.
    pub(super) duration: Option<Column>,
    pub(super) end_flags: Vec<Column>,
    pub(super) has_episode_ids: bool,
}

impl Log {
    /// Returns the names of the columns with one of `roles`. A list is named once, without indices.
    pub(super) fn list_column_names(&self, roles: &[Role]) -> Vec<&str> {
        let columns = self.report.columns.iter().filter(|column| roles.contains(&column.role));
        let mut names: Vec<&str> = columns
            .map(|column| match column.name.split_once('[') {
                Some((list, index)) if index.starts_with(char::is_numeric) => list,
                _ => &column.name,
            })
            .collect();
        names.dedup();
        names
    }

    pub(super) fn has_any_role(&self, roles: &[Role]) -> bool {
        roles.iter().any(|&role| self.report.has_role(role))
    }
}
