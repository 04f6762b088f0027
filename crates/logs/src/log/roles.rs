//! Assigns roles to the columns of a log: first from the options, then by standard column names.

use rungs_table::names::{
    ColumnAliases, NAME_MATCHERS, matches_whole_name, may_match_field, normalize_name,
    normalize_unitless_name,
};
use rungs_table::{
    Column, ColumnData, EncodedColumn, Error, ErrorKind, RawTextInfo, SECONDS_PER_DAY, SourceMap,
    Table, Value, format_name_list, label_absent_elements, limits, quote_text,
    require_single_column,
};

use super::column_names::{
    self as aliases, is_component_of, is_counter_component, is_named_component, strip_next_marker,
    strip_previous_marker,
};
use super::error::LogErrorKind;
use super::mask::Mask;
use super::options::{LogOptions, NO_COLUMN};
use super::report::Role;
use super::subscripts::{get_time_offset, strip_time_offset};
use super::successors::{check_numbered_pair, take_suffixed_successor};

/// The columns of a log, grouped by role.
pub(super) struct RoleColumns {
    /// The columns that jointly identify an episode.
    pub episode: Vec<Column>,
    /// Whether each combination of values in `episode` is known to be a single episode.
    pub has_episode_ids: bool,
    pub step: Option<Column>,
    /// One timestamp column, or a date column and a time-of-day column.
    pub time: Vec<Column>,
    pub duration: Option<Column>,
    pub end_flags: Vec<Column>,
    pub start_flags: Vec<Column>,
    /// The columns whose name, such as `prev_action`, assigns them to the previous step.
    pub late_names: Vec<String>,
    pub mask: Option<(Mask, Column)>,
    pub observation: Vec<Column>,
    /// Empty, or one column for each column of `observation`.
    pub next: Vec<Column>,
    pub action: Vec<Column>,
    pub reward: Vec<Column>,
}

impl RoleColumns {
    pub(super) fn assign_roles(table: &mut Table, options: &LogOptions) -> Result<Self, Error> {
        let is_unknown =
            |pattern: &&String| !table.names.iter().any(|name| may_match_field(pattern, name));
        if let Some(pattern) = options.ignore.iter().find(is_unknown) {
            return Err(ErrorKind::UnknownColumn {
                flag: "--ignore",
                name: quote_text(pattern),
                columns: format_name_list(&table.names),
            }
            .into());
        }
        remove_ignored_columns(&mut table.columns, &table.names, options);
        let mut roles = Self::from_options(table, options)?;
        // Drop columns that are entirely blank, even if their names are recognized.
        table.columns.retain(|column| column.error.is_some() || !column.data.is_blank());
        roles.find_variables(table)?;
        roles.find_time_columns(table, options)?;
        roles.find_episodes(table)?;
        roles.find_fallback_columns(table)?;
        let masks =
            table.columns.extract_if(.., |column| aliases::MASK.contains_name(&column.name));
        let variables: Vec<&Column> = roles.observation.iter().chain(&roles.action).collect();
        let has_boundaries = !roles.end_flags.is_empty() || roles.has_episode_ids;
        roles.mask = masks.into_iter().find_map(|column| {
            Some((Mask::classify_column(&column, &variables, has_boundaries)?, column))
        });
        Ok(roles)
    }

    /// Fills an unassigned action or reward role from columns with ambiguous names.
    fn find_fallback_columns(&mut self, table: &mut Table) -> Result<(), Error> {
        if self.action.is_empty() {
            self.action = table.take_aliased_columns(aliases::MAYBE_ACTION)?;
            label_absent_elements(&mut self.action);
        }
        for name in aliases::MAYBE_REWARD.iter_keys() {
            if self.reward.is_empty() {
                self.reward = table.take_columns(|column| {
                    normalize_unitless_name(&column.name) == name
                        && self.changes_within_episodes(&column.data)
                })?;
            }
        }
        Ok(())
    }

    /// Returns whether `data` is numeric and differs between two adjacent rows of one episode.
    fn changes_within_episodes(&self, data: &ColumnData) -> bool {
        let Ok(numbers) = data.to_numeric_view(ErrorKind::NotNumber) else { return false };
        let steps = self
            .step
            .as_ref()
            .and_then(|step| step.data.to_numeric_view(LogErrorKind::NotStep).ok());
        let continues_episode = |row: usize| {
            let mut boundary_columns =
                self.episode.iter().chain(&self.end_flags).chain(&self.start_flags);
            boundary_columns
                .all(|column| column.data.get_value(row - 1) == column.data.get_value(row))
                && steps
                    .as_ref()
                    .is_none_or(|steps| steps.get_number(row - 1) < steps.get_number(row))
        };
        (1..data.len()).any(|row| {
            (numbers.get_number(row) - numbers.get_number(row - 1)).abs() > 0.0
                && continues_episode(row)
        })
    }

    fn from_options(table: &mut Table, options: &LogOptions) -> Result<Self, Error> {
        let duration = if options.is_untimed() { &[] } else { options.duration.as_slice() };
        Ok(Self {
            next: take_named_variable(table, &options.next_observation, "--next-observation")?,
            episode: table.take_named_columns(&options.episode, "--episode")?,
            has_episode_ids: !options.episode.is_empty(),
            step: require_single_column(
                table.take_named_columns(options.step.as_slice(), "--step")?,
                "--step",
            )?,
            time: table.take_named_columns(&options.time, "--time")?,
            duration: require_single_column(
                table.take_named_columns(duration, "--duration")?,
                "--duration",
            )?,
            end_flags: table.take_named_columns(&options.done, "--done")?,
            start_flags: table.take_named_columns(options.start.as_slice(), "--start")?,
            mask: None,
            late_names: Vec::new(),
            action: take_named_variable(table, &options.action, "--action")?,
            reward: take_named_variable(table, &options.reward, "--reward")?,
            observation: match options.is_unobserved() {
                true => vec![build_constant_column(table.row_count)],
                false => take_named_variable(table, &options.observation, "--observation")?,
            },
        })
    }

    fn find_variables(&mut self, table: &mut Table) -> Result<(), Error> {
        let is_auto_detected = self.observation.is_empty();
        if is_auto_detected {
            self.observation = take_variable_columns(table, aliases::OBSERVATION, 0)?;
        }
        let is_next = |column: &Column| strip_next_marker(&column.field).is_some();
        if self.observation.is_empty() && table.columns.iter().any(is_next) {
            // `old_state` precedes `new_state`.
            self.observation =
                take_matching_columns(table, aliases::OBSERVATION, strip_previous_marker)?;
        }
        if self.next.is_empty() {
            self.next = take_suffixed_successor(&mut self.observation, table, is_auto_detected)?;
        }
        label_absent_elements(&mut self.observation);
        // The action or the reward of the step from time t may have the subscript t + 1.
        let start = self.observation.first().map_or(0, |column| get_time_offset(&column.field));
        let has_previous_observation =
            self.observation.iter().any(|column| strip_previous_marker(&column.field).is_some());
        for (columns, names) in
            [(&mut self.action, aliases::ACTION), (&mut self.reward, aliases::REWARD)]
        {
            for offset in [start, start + 1, 0] {
                if columns.is_empty() {
                    *columns = take_variable_columns(table, names, offset)?;
                }
            }
            if columns.is_empty() && !has_previous_observation {
                *columns = take_matching_columns(table, names, strip_previous_marker)?;
                self.late_names.extend(columns.iter().map(|column| column.name.clone()));
            }
            label_absent_elements(columns);
        }
        if self.observation.len() + self.action.len() + self.reward.len() > limits::MAX_VARIABLES {
            return Err(ErrorKind::LimitExceeded(
                limits::MAX_VARIABLES,
                "columns of observations, actions and rewards; name fewer with --observation",
            )
            .into());
        }
        let Some(current) = self.observation.first() else {
            // A bandit's log has actions and rewards.
            let flag = match self.action.is_empty() || self.reward.is_empty() {
                true => "--observation",
                false => "--observation, which may be `none`",
            };
            return Err(table.build_missing_column_error("observation", flag));
        };
        if self.next.is_empty() {
            let observation_keys: Vec<String> =
                self.observation.iter().map(|column| normalize_name(&column.name)).collect();
            let find_observation_index = |column: &Column| {
                let current_key = normalize_name(&strip_next_marker(&column.name)?);
                observation_keys.iter().position(|observation_key| *observation_key == current_key)
            };
            self.next = table.take_columns(|column| find_observation_index(column).is_some())?;
            self.next.sort_by_cached_key(find_observation_index);
            if self.next.is_empty() && is_auto_detected {
                self.next = take_matching_columns(table, aliases::OBSERVATION, strip_next_marker)?;
            }
        }
        let is_previous = |column: &&Column| {
            strip_previous_marker(&column.name)
                .is_some_and(|name| normalize_name(&name) == normalize_name(&current.name))
        };
        if let Some(previous) = table
            .columns
            .iter()
            .find(is_previous)
            .filter(|_| is_auto_detected && self.next.is_empty())
        {
            return Err(LogErrorKind::PreviousObservation {
                previous: quote_text(&previous.field),
                current: quote_text(&current.field),
            }
            .into());
        }
        if is_auto_detected && self.next.is_empty() {
            check_numbered_pair(&self.observation, table)?;
        }
        label_absent_elements(&mut self.next);
        if !self.next.is_empty() && self.next.len() != self.observation.len() {
            if !current.ragged {
                let list_names = |columns: &[Column]| {
                    format_name_list(columns.iter().map(|column| &column.name))
                };
                return Err(LogErrorKind::Unpaired {
                    observation: list_names(&self.observation),
                    next: list_names(&self.next),
                }
                .into());
            }
            // Variable-length lists cannot be compared elementwise; use the following row.
            self.next.clear();
        }
        Ok(())
    }

    fn find_time_columns(&mut self, table: &mut Table, options: &LogOptions) -> Result<(), Error> {
        if self.step.is_none() {
            self.step =
                require_single_column(table.take_aliased_columns(aliases::STEP)?, "--step")?;
        }
        if self.duration.is_none() && !options.is_untimed() {
            self.duration = require_single_column(
                table.take_aliased_columns(aliases::DURATION)?,
                "--duration",
            )?;
        }
        if self.time.is_empty() && (self.step.is_none() || self.duration.is_none()) {
            self.time.extend(require_single_column(
                table.take_aliased_columns(aliases::TIME)?,
                "--time",
            )?);
            let is_time_of_day = |time: &Column| {
                normalize_name(&time.name) == "time"
                    && check_all_numbers(&time.data, |time| (0.0..SECONDS_PER_DAY).contains(&time))
            };
            if self.time.iter().any(is_time_of_day) {
                self.time.extend(table.take_columns(|column| {
                    normalize_name(&column.name) == "date"
                        && check_all_numbers(&column.data, |date| date % SECONDS_PER_DAY == 0.0)
                })?);
            }
        }
        Ok(())
    }

    fn find_episodes(&mut self, table: &mut Table) -> Result<(), Error> {
        if self.end_flags.is_empty() {
            // A `timeout` that is above 1 in every row is a setting.
            self.end_flags = table.take_columns(|column| {
                aliases::END_FLAG.contains_name(&column.field)
                    && !check_all_numbers(&column.data, |number| number > 1.0)
            })?;
        }
        if self.start_flags.is_empty() {
            self.start_flags = table.take_aliased_columns(aliases::START_FLAG)?;
        }
        if self.episode.is_empty() {
            self.episode = table.take_columns(|column| aliases::is_stream_column(&column.name))?;
            let mut id_columns =
                table.take_columns(|column| aliases::is_episode_column(&column.name))?;
            if id_columns.is_empty() {
                id_columns = table.take_columns(|column| {
                    aliases::MAYBE_EPISODE.contains_name(&column.name)
                        && column.data.has_duplicates()
                })?;
            }
            self.has_episode_ids = !id_columns.is_empty();
            self.episode.extend(id_columns);
        }
        Ok(())
    }

    /// Keeps only `rows`, in the given order, in every column, `row_flags` and `source_map`.
    pub(super) fn select_rows(
        &mut self,
        rows: Vec<u32>,
        row_flags: &mut Vec<u8>,
        source_map: &mut SourceMap,
    ) {
        self.iter_columns_mut()
            .for_each(|(_, column)| column.data = column.data.select_rows(&rows));
        *row_flags = rows.iter().map(|&row| row_flags[row as usize]).collect();
        source_map.reorder_rows(rows);
    }

    /// Iterates over every column with its role.
    pub(super) fn iter_columns_mut(&mut self) -> impl Iterator<Item = (Role, &mut Column)> {
        [
            (Role::Episode, &mut self.episode[..]),
            (Role::Step, self.step.as_mut_slice()),
            (Role::Observation, &mut self.observation[..]),
            (Role::Action, &mut self.action[..]),
            (Role::Reward, &mut self.reward[..]),
            (Role::NextObservation, &mut self.next[..]),
            (Role::Duration, self.duration.as_mut_slice()),
            (Role::Time, &mut self.time[..]),
            (Role::Start, &mut self.start_flags[..]),
            (Role::End, &mut self.end_flags[..]),
            (
                Role::Mask,
                self.mask.as_mut().map_or(&mut [], |mask| std::slice::from_mut(&mut mask.1)),
            ),
        ]
        .into_iter()
        .flat_map(|(role, columns)| columns.iter_mut().map(move |column| (role, column)))
    }
}

/// Returns a derived column with `name`, which may be a path inside a field.
pub(super) fn build_column(name: String, data: ColumnData) -> Column {
    let field = name.split(['.', '[']).next().unwrap_or_default().to_owned();
    Column { name, field, data, ragged: false, error: None, raw_text: RawTextInfo::default() }
}

/// Returns the observation of a log that has none.
fn build_constant_column(row_count: usize) -> Column {
    let encoded = EncodedColumn::new(vec![0; row_count], vec![Value::Text(NO_COLUMN.into())]);
    build_column(NO_COLUMN.to_owned(), ColumnData::Encoded(encoded))
}

/// Removes from `table` the columns of the variable that `patterns`, the values of `flag`, select. A
/// pattern that matches no whole name selects its components, such as `obs_0` and `obs_x`.
fn take_named_variable(
    table: &mut Table,
    patterns: &[String],
    flag: &'static str,
) -> Result<Vec<Column>, Error> {
    let (mut taken, is_observation) = (Vec::new(), flag.ends_with("observation"));
    for (index, pattern) in patterns.iter().enumerate() {
        if patterns[..index].contains(pattern) {
            continue;
        }
        let is_whole = |column: &Column| matches_whole_name(pattern, &column.name);
        let is_used = table.names.contains(pattern);
        let components = match is_used || table.columns.iter().any(is_whole) {
            true => Vec::new(),
            false => table.take_columns(|column| {
                is_named_component(pattern, &column.field, is_observation)
            })?,
        };
        taken.extend(match components.is_empty() {
            true => table.take_named_columns(std::slice::from_ref(pattern), flag)?,
            false => components,
        });
    }
    Ok(taken)
}

/// Removes the `columns` that `options.ignore` matches. A pattern that is one of the `field_names`
/// matches only that field.
pub(super) fn remove_ignored_columns(
    columns: &mut Vec<Column>,
    field_names: &[String],
    options: &LogOptions,
) {
    for pattern in &options.ignore {
        if field_names.contains(pattern) {
            columns.retain(|column| column.field != *pattern);
        } else {
            columns.retain(|column| {
                !NAME_MATCHERS.iter().any(|matches| matches(pattern, &column.name))
            });
        }
    }
}

/// Removes from `table` the columns of the variable with one of `aliases`, but not its next values.
/// `time_offset` is that of their subscript, or 0 if they have none.
pub(super) fn take_variable_columns(
    table: &mut Table,
    aliases: ColumnAliases,
    time_offset: i8,
) -> Result<Vec<Column>, Error> {
    take_matching_columns(table, aliases, |field| {
        strip_time_offset(field, time_offset)
            .filter(|name| aliases.contains_name(name) || strip_next_marker(name).is_none())
    })
}

/// Removes from `table` the field that matches `aliases`, or else its components, such as `obs_0`
/// and `obs_1`. `map_name` returns the name by which a field is matched.
fn take_matching_columns(
    table: &mut Table,
    aliases: ColumnAliases,
    map_name: impl Fn(&str) -> Option<String>,
) -> Result<Vec<Column>, Error> {
    let mut take_fields = |predicate: &dyn Fn(&str) -> bool| {
        table.take_columns(|column| map_name(&column.field).is_some_and(|field| predicate(&field)))
    };
    for alias in aliases.iter_keys() {
        let mut taken = take_fields(&|field| normalize_name(field) == alias)?;
        if taken.is_empty() {
            // Components precede a name with a unit: `obs_s` may be one of several.
            taken = take_fields(&|field| is_component_of(alias, field))?;
            if taken.is_empty() {
                taken = take_fields(&|field| normalize_unitless_name(field) == alias)?;
            } else {
                taken.extend(take_fields(&|field| is_counter_component(alias, field))?);
            }
        }
        if !taken.is_empty() {
            return Ok(taken);
        }
    }
    Ok(Vec::new())
}

/// Returns whether `data` is numeric and every non-missing value satisfies `predicate`.
fn check_all_numbers(data: &ColumnData, predicate: impl Fn(f64) -> bool) -> bool {
    let is_accepted = |number: f64| number.is_nan() || predicate(number);
    data.to_numeric_view(ErrorKind::NotNumber)
        .is_ok_and(|numbers| (0..data.len()).all(|row| is_accepted(numbers.get_number(row))))
}
