//! A parsed table, from which a reader takes columns by name.

use std::ops::Range;

use super::column::Column;
use super::report::TableReport;
use super::source_map::SourceMap;
use crate::error::{Error, ErrorKind, format_name_list, quote_text};
use crate::names::{self, ColumnAliases, compare_natural_order, find_strictest_matcher};

/// The columns that a reader might need. A reader removes those that it uses.
pub struct Table {
    /// The stored columns.
    pub columns: Vec<Column>,
    /// The number of rows.
    pub row_count: usize,
    /// Every top-level name in the source, stored or not.
    pub names: Vec<String>,
    /// The source location of each row.
    pub source_map: SourceMap,
    /// The format and the skipped lines.
    pub report: TableReport,
    /// The rows that come from two leading axes of arrays.
    pub merged_rows: Vec<MergedRows>,
}

/// One of the two leading axes of an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    /// The first axis.
    Outer,
    /// The second axis.
    Inner,
}

/// Rows that are the elements of two leading axes, in row-major order.
#[derive(Debug, Clone)]
pub struct MergedRows {
    /// The rows in the table.
    pub rows: Range<usize>,
    /// The length of the second axis.
    pub inner_length: usize,
    /// The axis along which some arrays have one more element than others.
    pub longer_axis: Option<Axis>,
    /// Whether some array has a third axis.
    pub has_vectors: bool,
}

impl Table {
    /// Removes and returns the columns that satisfy `predicate`, sorted by name.
    ///
    /// # Errors
    /// Fails if a matching column has a parse error.
    pub fn take_columns(
        &mut self,
        predicate: impl Fn(&Column) -> bool,
    ) -> Result<Vec<Column>, Error> {
        let mut taken: Vec<Column> =
            self.columns.extract_if(.., |column| predicate(column)).collect();
        taken.sort_by(|a, b| compare_natural_order(&a.name, &b.name));
        for column in &mut taken {
            if let Some(error) = column.error.take() {
                return Err(self.source_map.build_error(&column.name, error));
            }
        }
        Ok(taken)
    }

    /// Removes and returns the columns that match `patterns`, the values of `flag`, in that order.
    /// A pattern that is the exact name of a field selects only that field.
    ///
    /// # Errors
    /// Fails if a pattern matches no column, or a matching column has a parse error.
    pub fn take_named_columns(
        &mut self,
        patterns: &[String],
        flag: &'static str,
    ) -> Result<Vec<Column>, Error> {
        let mut taken = Vec::new();
        for pattern in patterns {
            let is_exact = |column: &Column| column.field == *pattern;
            if taken.iter().chain(&self.columns).any(is_exact) {
                taken.extend(self.take_columns(is_exact)?);
                continue;
            }
            let build_error = || ErrorKind::UnknownColumn {
                flag,
                name: quote_text(pattern),
                columns: format_name_list(&self.names),
            };
            let matches =
                find_strictest_matcher(pattern, self.columns.iter().map(|column| &column.name))
                    .ok_or_else(build_error)?;
            taken.extend(self.take_columns(|column| matches(pattern, &column.name))?);
        }
        Ok(taken)
    }

    /// Removes and returns the columns of the field that matches the earliest of `aliases`.
    ///
    /// # Errors
    /// Fails if a matching column has a parse error.
    pub fn take_aliased_columns(&mut self, aliases: ColumnAliases) -> Result<Vec<Column>, Error> {
        let keys: Vec<String> = self
            .columns
            .iter()
            .map(|column| names::normalize_unitless_name(&column.field))
            .collect();
        match aliases.iter_keys().find(|name| keys.iter().any(|key| key == name)) {
            Some(name) => {
                self.take_columns(|column| names::normalize_unitless_name(&column.field) == name)
            }
            None => Ok(Vec::new()),
        }
    }

    /// Returns the error for a missing column for `role`, which suggests `flag`.
    pub fn build_missing_column_error(&self, role: &'static str, flag: &'static str) -> Error {
        ErrorKind::NoColumn { role, flag, columns: format_name_list(&self.names) }.into()
    }

    /// Returns the parse report, with every field that is not in `used` listed as unused.
    pub fn build_report(&self, used: &[&str]) -> TableReport {
        let unused =
            self.names.iter().filter(|name| !name.is_empty() && !used.contains(&name.as_str()));
        let mut unused: Vec<String> = unused.cloned().collect();
        unused.sort_by(|a, b| compare_natural_order(a, b));
        TableReport { unused, ..self.report.clone() }
    }
}

/// Returns the only element of `columns`, if any. `flag` is the option that selects them.
///
/// # Errors
/// Fails if `columns` has more than one element.
pub fn require_single_column(
    mut columns: Vec<Column>,
    flag: &'static str,
) -> Result<Option<Column>, ErrorKind> {
    if columns.len() > 1 {
        return Err(ErrorKind::AmbiguousColumn {
            flag,
            columns: format_name_list(columns.iter().map(|column| &column.name)),
        });
    }
    Ok(columns.pop())
}
