//! Converts the columns of a table to episodes.

use rayon::prelude::*;
use rungs_packet::dial::Durations;
use rungs_table::names::find_strictest_matcher;
use rungs_table::{
    Column, ColumnData, Error, ErrorKind, SourceMap, Table, format_name_list, quote_text,
};

use super::ambiguity::Ambiguity;
use super::error::LogErrorKind;
use super::histories::History;
use super::mask::Mask;
use super::options::{LogOptions, NO_COLUMN};
use super::parsed::Log;
use super::report::{Alignment, Kind, LogReport, MissingValues, Role, UsedColumn};
use super::roles::RoleColumns;
use super::row_flags::{
    ENDS, GAP, MISMATCH, NO_NEXT, NO_STEP, STARTS, UNUSABLE, is_first_row, is_last_row,
};
use super::running_totals::{difference_returns, difference_totals};
use super::thresholds::{MIN_CLOCK_GAP_FRACTION, MIN_CLOCK_GAPS};
use super::{align, durations, histories, kinds, order, padding, resets, wide};
use crate::datasets::MINARI;

/// Assigns roles to the columns of `table`, and splits its rows into episodes. `is_expanded` is
/// whether it was expanded from one episode per row. The columns without a role stay in `table`.
/// `padding` is 0 in the rows that are known to be padding.
pub(super) fn parse_table(
    table: &mut Table,
    options: &LogOptions,
    is_expanded: bool,
    padding: Option<Column>,
) -> Result<Log, Error> {
    let mut roles = RoleColumns::assign_roles(table, options)?;
    roles.mask = roles.mask.or(padding.map(|column| (Mask::Padding, column)));
    if options.sequences.is_none()
        && !is_expanded
        && let Some(ambiguity) = wide::detect_sequence_rows(&roles)
    {
        return Err(ambiguity.into_error());
    }
    let vector_flag = roles.end_flags.iter().find(|column| column.name.ends_with("[1]"));
    if let Some(column) = vector_flag.filter(|_| options.done.is_empty()) {
        return Err(Error::from(LogErrorKind::VectorEndFlag).with_column(&column.field));
    }
    let describe_column = |(role, column): (Role, &mut Column)| UsedColumn {
        name: column.name.clone(),
        role,
        kind: None,
        distinct: None,
        late: false,
    };
    let columns = roles.iter_columns_mut().map(describe_column).collect();
    let fields: Vec<&str> =
        roles.iter_columns_mut().map(|(_, column)| column.field.as_str()).collect();
    let report = LogReport {
        table: table.build_report(&fields),
        sequences: is_expanded,
        columns,
        ..LogReport::default()
    };
    let source_map = std::mem::take(&mut table.source_map);
    LogParser { roles, row_flags: vec![0; table.row_count], source_map, report }.parse_rows(options)
}

/// The state of converting columns to episodes. Each column is dropped after its last use.
struct LogParser {
    roles: RoleColumns,
    row_flags: Vec<u8>,
    source_map: SourceMap,
    report: LogReport,
}

impl LogParser {
    fn parse_rows(mut self, options: &LogOptions) -> Result<Log, Error> {
        self.report.padding =
            padding::remove_padding(&mut self.roles, &mut self.row_flags, &mut self.source_map);
        self.order_rows(options)?;
        let is_cumulative = options.cumulative_reward == Some(true);
        if is_cumulative || options.return_to_go.is_some() {
            self.difference_rewards(options)?;
        }
        self.shift_late_values(options)?;
        let is_finite = self.flag_missing_values();
        self.resolve_kinds(options, is_finite)?;
        self.compare_next_observations(options)?;
        if is_cumulative {
            self.exclude_rows_after_breaks();
        } else if options.return_to_go.is_some() {
            self.exclude_steps_before_breaks();
        }
        self.exclude_reset_rows(options)?;
        let histories = self.split_histories()?;
        let (durations, time) = self.compute_durations(&histories, options)?;
        if durations.is_none() && options.step.is_none() {
            self.check_step_gaps()?;
        }
        let Self { mut roles, row_flags, source_map, report } = self;
        let (duration, end_flags) = (roles.duration.take(), std::mem::take(&mut roles.end_flags));
        let has_episode_ids = roles.has_episode_ids;
        let episodes = histories::assemble_episodes(
            roles,
            row_flags.len(),
            &histories,
            report.alignment,
            durations,
        );
        Ok(Log {
            episodes,
            report,
            options: options.clone(),
            source_name: None,
            unused: Vec::new(),
            row_flags,
            histories,
            source_map,
            time,
            duration,
            end_flags,
            has_episode_ids,
        })
    }

    fn order_rows(&mut self, options: &LogOptions) -> Result<(), Error> {
        let Self { roles, row_flags, source_map, report } = self;
        for column in &roles.end_flags {
            align::apply_flag_column(column, ENDS, row_flags, source_map)?;
        }
        durations::merge_time_columns(&mut roles.time, source_map)?;
        let stream_count = options.interleaved.map(|count| count.get() as usize);
        roles.episode.extend(
            stream_count.map(|count| order::number_turns(count, row_flags.len(), source_map)),
        );
        // Without steps, or ids and times, nothing shows that a file continues the previous one.
        if roles.step.is_none() && (roles.time.is_empty() || roles.episode.is_empty()) {
            roles.episode.extend(order::number_files(row_flags.len(), source_map));
        }
        order::sort_rows(roles, row_flags, source_map, report)?;
        for column in std::mem::take(&mut roles.start_flags) {
            align::apply_flag_column(&column, STARTS, row_flags, source_map)?;
        }
        Ok(())
    }

    /// Replaces each reward column, which holds a running total or a return-to-go, by its rewards.
    fn difference_rewards(&mut self, options: &LogOptions) -> Result<(), Error> {
        match (options.return_to_go, options.cumulative_reward) {
            (Some(_), Some(true)) => return Err(LogErrorKind::ConflictingTotals.into()),
            (Some(discount), _) if !(discount > 0.0 && discount <= 1.0) => {
                return Err(LogErrorKind::InvalidDiscount(discount).into());
            }
            _ => {}
        }
        let Self { roles, row_flags, source_map, report } = self;
        for Column { name, data, .. } in &mut roles.reward {
            let totals = (std::mem::take(data).into_numbers(ErrorKind::NotNumber))
                .map_err(|fault| source_map.build_error(name, fault))?;
            *data = match options.return_to_go {
                Some(discount) => {
                    difference_returns(&totals, discount, |row| is_last_row(row_flags, row))
                }
                None => difference_totals(&totals, |row| is_first_row(row_flags, row)),
            };
            report.return_to_go = options.return_to_go;
            report.cumulative_reward = options.return_to_go.is_none();
        }
        Ok(())
    }

    /// Excludes the step before each break within an episode, since its reward is unknown.
    fn exclude_steps_before_breaks(&mut self) {
        for row in 1..self.row_flags.len() {
            if self.row_flags[row] & (GAP | MISMATCH) != 0 && !is_first_row(&self.row_flags, row) {
                self.row_flags[row - 1] |= NO_STEP;
            }
        }
    }

    /// Excludes the first row after each break within an episode, since its increment is unknown.
    fn exclude_rows_after_breaks(&mut self) {
        for row in 0..self.row_flags.len() {
            if self.row_flags[row] & (GAP | MISMATCH) != 0 && !is_first_row(&self.row_flags, row) {
                self.row_flags[row] |= UNUSABLE;
            }
        }
    }

    fn shift_late_values(&mut self, options: &LogOptions) -> Result<(), Error> {
        let step_roles = [Role::Action, Role::Reward, Role::Duration];
        let is_aligned = options.late == [NO_COLUMN];
        let patterns = if is_aligned { &[] } else { &options.late[..] };
        let mut specified = self.resolve_column_names(patterns, "--late", &step_roles)?;
        specified.extend(self.roles.late_names.drain(..).filter(|_| !is_aligned));
        let Self { roles, row_flags, report, .. } = self;
        let has_next = !roles.next.is_empty();
        for (role, column) in roles.iter_columns_mut().filter(|(role, _)| step_roles.contains(role))
        {
            // Minari stores `infos` in the row of the observation that the step produced.
            let is_info = report.table.format == MINARI && column.field == "infos";
            let may_be_late = !is_aligned && (!has_next || role == Role::Duration);
            if specified.contains(&column.name)
                || is_info
                || (may_be_late && align::is_late(&column.data, row_flags))
            {
                column.data = align::shift_values_up(&column.data, row_flags);
                column.raw_text.is_finite = false;
                report.find_columns_mut(&column.name).for_each(|entry| entry.late = true);
            }
        }
        Ok(())
    }

    /// Flags and counts the missing values. Returns whether every number is finite.
    fn flag_missing_values(&mut self) -> bool {
        let Self { roles, row_flags, source_map, report } = self;
        let (has_next, has_steps) =
            (!roles.next.is_empty(), !(roles.action.is_empty() && roles.reward.is_empty()));
        let has_episode_ids = roles.has_episode_ids;
        let has_reset_rows = report.columns.iter().any(|entry| entry.late);
        let get_missing_flag = |role, row_flags: &[u8], row| match role {
            // A reset row is not expected to have an end flag.
            Role::End if has_reset_rows && is_first_row(row_flags, row) => 0,
            Role::Action | Role::Reward | Role::Duration | Role::End => NO_STEP,
            Role::NextObservation => NO_NEXT,
            _ => UNUSABLE,
        };
        let columns: Vec<_> =
            roles.iter_columns_mut().map(|(role, column)| (role, &*column)).collect();
        let has_unknown_values = |(role, column): &(Role, &Column)| {
            !is_complete(column) && (*role != Role::End || align::has_explicit_false(&column.data))
        };
        let incomplete_columns: Vec<_> =
            columns.into_par_iter().filter(has_unknown_values).collect();
        let is_finite = incomplete_columns
            .iter()
            .all(|(_, column)| matches!(column.data, ColumnData::Encoded(_)));
        for &(role, column) in &incomplete_columns {
            column
                .data
                .iter_missing_rows()
                .for_each(|row| row_flags[row] |= get_missing_flag(role, row_flags, row));
        }
        if !has_next {
            align::move_end_flags_to_final_rows(row_flags, has_episode_ids);
        }
        report.alignment = align::infer_alignment(row_flags, has_next, has_steps);
        let blank_in_last_rows = match report.alignment {
            Alignment::NextObservation => 0,
            Alignment::FinalRow => NO_STEP | NO_NEXT,
            Alignment::NoFinalObservation => NO_NEXT,
        };
        for (role, column) in incomplete_columns {
            let is_unexpected = |&row: &usize| {
                get_missing_flag(role, row_flags, row)
                    & if is_last_row(row_flags, row) { !blank_in_last_rows } else { !0 }
                    != 0
            };
            let rows = column.data.iter_missing_rows().filter(is_unexpected);
            let missing = MissingValues::from_rows(&column.name, rows, source_map);
            report.missing.extend(missing.map(|missing| missing.with_marker(column)));
        }
        if let Some(step) = roles.step.take() {
            order::flag_step_gaps(
                &step.data,
                roles.duration.as_ref().map(|column| &column.data),
                row_flags,
            );
        }
        is_finite
    }

    /// Converts each variable to its kind, and appends next observations to their observation column.
    /// If `is_finite`, the numbers need no validation.
    fn resolve_kinds(&mut self, options: &LogOptions, is_finite: bool) -> Result<(), Error> {
        let variables = [Role::Observation, Role::Action, Role::Reward];
        let specified = [
            (
                Kind::Continuous,
                self.resolve_column_names(&options.continuous, "--continuous", &variables)?,
            ),
            (
                Kind::Discrete,
                self.resolve_column_names(&options.discrete, "--discrete", &variables)?,
            ),
        ];
        let Self { roles, row_flags, source_map, report } = self;
        let row_count = row_flags.len();
        let mut next = std::mem::take(&mut roles.next).into_iter();
        for (role, column) in roles.iter_columns_mut().filter(|(role, _)| variables.contains(role))
        {
            let (mut data, mut names) =
                (std::mem::take(&mut column.data), vec![column.name.clone()]);
            if let Some(next) = next.next() {
                data = ColumnData::concat_columns(vec![data, next.data]);
                names.push(next.name);
            }
            let kind = (specified.iter().find(|(_, names)| names.contains(&column.name)))
                .map_or_else(|| kinds::infer_kind(&data, role, row_flags), |(kind, _)| *kind);
            let converted = match data {
                ColumnData::Numbers(_)
                    if is_finite && kind == Kind::Continuous && names.len() == 1 =>
                {
                    Ok(data)
                }
                _ => kinds::convert_to_kind(data, kind, options.read.labels),
            };
            column.data = converted.map_err(|(index, kind)| {
                source_map.build_error(&names[index / row_count], (index % row_count, kind))
            })?;
            for entry in report.find_columns_mut(&column.name) {
                (entry.kind, entry.distinct) = match &column.data {
                    ColumnData::Encoded(encoded) => {
                        (Some(Kind::Discrete), Some(encoded.values.len() as u64 - 1))
                    }
                    ColumnData::Numbers(_) => (Some(Kind::Continuous), None),
                };
            }
        }
        Ok(())
    }

    fn compare_next_observations(&mut self, options: &LogOptions) -> Result<(), Error> {
        let Self { roles, row_flags, report, .. } = self;
        if !report.has_role(Role::NextObservation) {
            return Ok(());
        }
        if !report.sorted
            && options.interleaved.is_none()
            && let Some(count) = align::find_stream_count(&roles.observation, row_flags)
        {
            return Err(Ambiguity::from_stream_count(count).into_error());
        }
        align::flag_mismatches(&roles.observation, 1, row_flags);
        report.shuffled = !report.has_role(Role::Step)
            && !report.has_role(Role::Time)
            && align::is_shuffled(&roles.observation, row_flags);
        if report.shuffled {
            row_flags.iter_mut().for_each(|flags| *flags |= MISMATCH);
        }
        Ok(())
    }

    fn exclude_reset_rows(&mut self, options: &LogOptions) -> Result<(), Error> {
        let has_next = self.report.has_role(Role::NextObservation);
        // If episodes have a row for the first or final observation, that row is the reset.
        let has_final_rows = self.report.alignment == Alignment::FinalRow;
        let specified = options.reset_rows.or(has_final_rows.then_some(false));
        self.report.resets =
            resets::flag_reset_rows(&self.roles, has_next, specified, &mut self.row_flags)
                .map_err(|(row, kind)| {
                    Error::from(kind).with_location(self.source_map.get_location(row))
                })?;
        Ok(())
    }

    /// Rejects a step column with frequent gaps: if it is a timestamp, holding times would be lost.
    fn check_step_gaps(&self) -> Result<(), Error> {
        let (gaps, row_count) = (self.report.breaks.step_gaps, self.row_flags.len() as u64);
        match self.report.columns.iter().find(|entry| entry.role == Role::Step) {
            Some(step)
                if gaps
                    >= MIN_CLOCK_GAPS.max((MIN_CLOCK_GAP_FRACTION * row_count as f64) as u64) =>
            {
                Err(Error::from(LogErrorKind::AmbiguousClock(gaps, row_count))
                    .with_column(&step.name))
            }
            _ => Ok(()),
        }
    }

    fn split_histories(&mut self) -> Result<Vec<History>, Error> {
        let report = &mut self.report;
        let (histories, breaks) = histories::split_histories(&self.row_flags, report.alignment);
        let row_count: u64 = histories.iter().map(|history| history.rows().len() as u64).sum();
        if report.alignment != Alignment::NoFinalObservation {
            report.final_observations =
                histories.iter().filter(|history| !history.extended).count() as u64;
        }
        report.breaks = breaks;
        report.episodes = histories.len() as u64;
        report.steps = row_count - report.final_observations;
        report.left_out = report.padding + self.row_flags.len() as u64 - row_count;
        if histories.is_empty() {
            return Err(LogErrorKind::NoSteps(report.format_lines().join("\n")).into());
        }
        Ok(histories)
    }

    /// Returns the durations, and the timestamps if the durations are their differences.
    fn compute_durations(
        &mut self,
        histories: &[History],
        options: &LogOptions,
    ) -> Result<(Option<Durations>, Option<Column>), Error> {
        if let Some(column) = &self.roles.duration {
            return Ok((Some(durations::from_column(column, histories, &self.source_map)?), None));
        }
        let Some(time) = self.roles.time.pop().filter(|_| !options.is_untimed()) else {
            return Ok((None, None));
        };
        let mut durations = durations::from_times(&time, histories, &self.source_map)?;
        self.report.in_months = durations::convert_to_months(&mut durations, &time, histories);
        // A `t` column that always increments by one is a step index, not a timestamp.
        let has_unit_increments =
            || durations.values.iter().all(|&value| value == 1.0 || value == 0.0);
        if options.time.is_empty()
            && !self.report.in_months
            && time.name.eq_ignore_ascii_case("t")
            && has_unit_increments()
        {
            self.report.find_columns_mut(&time.name).for_each(|entry| entry.role = Role::Step);
            return Ok((None, None));
        }
        Ok((Some(durations), Some(time)))
    }

    /// Returns the names of the used columns in `roles` that match `patterns`, given with `flag`.
    fn resolve_column_names(
        &self,
        patterns: &[String],
        flag: &'static str,
        roles: &[Role],
    ) -> Result<Vec<String>, ErrorKind> {
        let names = self
            .report
            .columns
            .iter()
            .filter(|entry| roles.contains(&entry.role))
            .map(|entry| &entry.name);
        let mut matched_names = Vec::new();
        for pattern in patterns {
            let make_unknown_error = || ErrorKind::UnknownColumn {
                flag,
                name: quote_text(pattern),
                columns: format_name_list(names.clone()),
            };
            let matches =
                find_strictest_matcher(pattern, names.clone()).ok_or_else(make_unknown_error)?;
            matched_names.extend(names.clone().filter(|name| matches(pattern, name)).cloned());
        }
        Ok(matched_names)
    }
}

/// Returns whether `column` has no missing value and no infinite number.
fn is_complete(column: &Column) -> bool {
    // Without early exits, the loops are vectorized.
    match &column.data {
        ColumnData::Numbers(_) if column.raw_text.is_finite => true,
        ColumnData::Encoded(encoded) => {
            encoded.codes.iter().fold(true, |all, &code| all & (code != 0))
        }
        ColumnData::Numbers(numbers) => {
            numbers.iter().fold(true, |all, number| all & number.is_finite())
        }
    }
}
