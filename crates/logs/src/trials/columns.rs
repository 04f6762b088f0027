//! Assigns the columns of a table to roles.

use rungs_table::names::{ColumnAliases, may_match_field};
use rungs_table::{Column, ColumnRequest, ColumnUsage, Error};

use super::counts;
use super::options::RowOptions;
use super::report::RowsParseReport;
use super::roles::{COUNT, ColumnRole, ID, INVALID, TRIGGERED};
use super::rows::RowValidator;
use crate::source::Source;

/// Extracts the columns of each of `roles` and passes them to `reader`. Of the remaining columns,
/// those that `select_other` gives a usage are read in full, and the others are sampled.
pub(super) fn read_role_columns<T, const N: usize>(
    source: &Source<'_>,
    roles: &[(&ColumnRole, &[String], ColumnUsage); N],
    select_other: &(dyn Fn(&str) -> Option<ColumnUsage> + Sync),
    options: &RowOptions,
    reader: impl FnOnce(&mut RowValidator<'_>, [Vec<Column>; N]) -> Result<T, Error>,
) -> Result<(T, RowsParseReport), Error> {
    let select_column = |field: &str| {
        let explicit = roles.iter().find(|(_, specified, _)| {
            specified.iter().any(|specified| may_match_field(specified, field))
        });
        let find_by_alias = || {
            roles.iter().find(|(role, specified, _)| {
                specified.is_empty() && (role.2.contains_name(field) || role.has_member(field))
            })
        };
        explicit.or_else(find_by_alias).map(|&(_, _, usage)| usage).or_else(|| select_other(field))
    };
    let request =
        ColumnRequest { sampling_filter: &|_| true, ..ColumnRequest::new(&select_column) };
    source.read_table(&options.read, request, |mut table| {
        let mut role_columns = [const { Vec::new() }; N];
        for (columns, (role, specified, _)) in role_columns.iter_mut().zip(roles) {
            if *specified != ["none"] || table.names.contains(&specified[0]) {
                *columns = table.take_named_columns(specified, role.1)?;
            }
        }
        table.columns.retain(|column| {
            !options.ignore.iter().any(|pattern| may_match_field(pattern, &column.field))
        });
        for (columns, (role, _, _)) in
            role_columns.iter_mut().zip(roles).filter(|(_, (_, specified, _))| specified.is_empty())
        {
            if !table.names.iter().any(|name| ColumnAliases(role.0).contains_name(name)) {
                *columns = table.take_columns(|column| role.has_member(&column.field))?;
            }
            if role.0 == COUNT.0 {
                table.columns.retain(|column| {
                    !role.2.contains_name(&column.field) || counts::is_possible_count_column(column)
                });
            }
            if columns.is_empty() {
                *columns = table.take_aliased_columns(role.2)?;
            }
            // Columns such as task and seed form a composite id, in the same order for every file.
            if role.0 == ID.0 {
                for name in role.2.iter_keys() {
                    columns.extend(table.take_aliased_columns(ColumnAliases(name))?);
                }
                if !columns.iter().all(|column| column.data.is_blank()) {
                    columns.retain(|column| !column.data.is_blank());
                }
            }
            // An agent without a trigger may leave that column blank.
            if [TRIGGERED.0, INVALID.0].contains(&role.0) {
                columns.retain(|column| !column.data.is_blank());
            }
        }
        let fields: Vec<&str> =
            role_columns.iter().flatten().map(|column| column.field.as_str()).collect();
        let collect_names =
            |columns: &Vec<Column>| columns.iter().map(|column| column.name.clone()).collect();
        let columns = roles
            .iter()
            .zip(&role_columns)
            .filter(|(_, columns)| !columns.is_empty())
            .map(|((role, ..), columns)| (role.0, collect_names(columns)));
        let mut report = RowsParseReport {
            table: table.build_report(&fields),
            columns: columns.collect(),
            left_out: 0,
            tool: None,
        };
        let mut rows = RowValidator::new(&table, options);
        let output = reader(&mut rows, role_columns)?;
        report.left_out = (table.row_count - rows.iter_complete_rows().count()) as u64;
        Ok((output, report))
    })
}
