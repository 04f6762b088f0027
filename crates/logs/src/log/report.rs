//! The parse report of a log.

use rungs_table::{
    Column, ColumnData, SourceLocation, SourceMap, TableReport, format_count, format_name_list,
    quote_text,
};
use serde::Serialize;

/// The parse report of a log. Every row is a step, a final observation, or excluded.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct LogReport {
    /// The format, the row count, and the skipped lines and columns.
    #[serde(flatten)]
    pub table: TableReport,
    /// Whether each row contained a complete episode. If so, the counts below refer to its steps.
    pub sequences: bool,
    /// The columns that were assigned a role.
    pub columns: Vec<UsedColumn>,
    /// How observations align with steps.
    pub alignment: Alignment,
    /// Whether the rows had to be sorted by episode and step.
    pub sorted: bool,
    /// Whether the rows were detected as unordered, so that each step is a separate history.
    pub shuffled: bool,
    /// Whether durations are in calendar months. Omitted from JSON when false.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_months: bool,
    /// Whether the rewards are the increments of a running total. Omitted from JSON when false.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cumulative_reward: bool,
    /// The discount of the return-to-go from which the rewards were recovered, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub return_to_go: Option<f64>,
    /// The axis of time, 0 or 1, if the arrays have another of episodes or environments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_axis: Option<u8>,
    /// The number of contiguous histories. An episode with one break counts as two.
    pub episodes: u64,
    /// Counts of history breaks other than episode starts from an episode or step column.
    pub breaks: Breaks,
    /// The number of rows that are steps.
    pub steps: u64,
    /// The number of rows that contain only the final observation of a history.
    pub final_observations: u64,
    /// The number of excluded rows: rows with a missing value, isolated observations, padding and
    /// resets.
    pub left_out: u64,
    /// The number of rows in `left_out` that are buffer padding.
    pub padding: u64,
    /// The number of rows in `left_out` that are resets after an episode's end.
    pub resets: u64,
    /// The used columns with missing values. Each missing value splits the history.
    pub missing: Vec<MissingValues>,
}

/// A column that was assigned a role.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct UsedColumn {
    /// The column name. A nested value is named by its path, as in `obs.position[0]`.
    pub name: String,
    /// The assigned role.
    pub role: Role,
    /// The kind of its values; `None` unless it is an observation, action or reward.
    pub kind: Option<Kind>,
    /// The number of distinct values; `None` unless the column is discrete.
    pub distinct: Option<u64>,
    /// Whether the values were logged one row late and were shifted up.
    pub late: bool,
}

/// The role of a column in a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// The episode identifier.
    Episode,
    /// The step index.
    Step,
    /// The agent's observation.
    Observation,
    /// The agent's action.
    Action,
    /// The reward for the step.
    Reward,
    /// The observation after the step.
    NextObservation,
    /// The duration of the step.
    Duration,
    /// The start time of the step.
    Time,
    /// A flag on the first row of an episode.
    Start,
    /// A flag on the last step of an episode.
    End,
    /// A mask that is 0 in padding rows or in the last step of an episode.
    Mask,
}

/// The statistical type of a column's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Unordered categorical values.
    Discrete,
    /// Real-valued measurements.
    Continuous,
}

/// How the observations of an episode align with its n steps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Alignment {
    /// Each row has its next observation.
    NextObservation,
    /// There are n + 1 observations: the last row has no action.
    #[default]
    FinalRow,
    /// There are n observations: the observation after the last step is unknown.
    NoFinalObservation,
}

/// Counts of history breaks by cause, excluding missing values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Breaks {
    /// A flag such as `done` was true.
    pub end_flags: u64,
    /// A row's next observation was not the observation of the following row.
    pub mismatches: u64,
    /// The step column skipped a number.
    pub step_gaps: u64,
}

/// The missing values of a used column.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MissingValues {
    /// The column's name.
    pub column: String,
    /// The number of rows in which the value is missing.
    pub rows: u64,
    /// The location of the first missing value.
    pub first: SourceLocation,
    /// In a column of text, a quoted marker such as `NA` that was read as a missing value.
    #[serde(skip)]
    pub marker: Option<String>,
}

impl MissingValues {
    pub(super) fn from_rows(
        column: &str,
        mut rows: impl Iterator<Item = usize>,
        source_map: &SourceMap,
    ) -> Option<Self> {
        let first = source_map.get_location(rows.next()?);
        Some(Self { column: column.to_owned(), rows: 1 + rows.count() as u64, first, marker: None })
    }

    /// Records the missing-value marker of `column`, if the column has other text labels.
    pub(super) fn with_marker(self, column: &Column) -> Self {
        let has_labels = matches!(&column.data, ColumnData::Encoded(encoded)
            if encoded.values.iter().any(|value| value.to_number().is_none()));
        let marker = column.raw_text.missing_marker.as_ref().filter(|_| has_labels);
        Self { marker: marker.map(|(_, marker)| marker.clone()), ..self }
    }
}

impl LogReport {
    /// Formats the report as human-readable lines.
    pub fn format_lines(&self) -> Vec<String> {
        const MAX_MISSING_COLUMNS_SHOWN: usize = 5;
        let mut lines = vec![format!(
            "{}{}",
            self.table,
            if self.sequences { " Each row is a whole episode." } else { "" }
        )];
        lines.extend(self.columns.chunk_by(|a, b| a.role == b.role).map(format_role_columns));
        if !self.table.unused.is_empty() {
            lines.push(format!("Not used: {}.", format_name_list(&self.table.unused)));
        }
        let alignment = match self.alignment {
            Alignment::NextObservation => "each with its next observation",
            Alignment::FinalRow => "with n + 1 observations for n steps",
            Alignment::NoFinalObservation => "with n observations for n steps",
        };
        lines.push(format!(
            "{} in {}, {alignment}.",
            format_count(self.steps, "step"),
            format_count(self.episodes, "episode")
        ));
        if self.sorted {
            lines.push("Rows were sorted into episodes and steps.".to_owned());
        }
        if self.in_months {
            lines.push("Durations are counted in calendar months.".to_owned());
        }
        if self.cumulative_reward {
            lines.push("Rewards are the increments of a running total.".to_owned());
        }
        if let Some(discount) = self.return_to_go {
            lines.push(format!(
                "Rewards are recovered from a return-to-go with discount {discount}."
            ));
        }
        if let Some(axis) = self.time_axis {
            lines.push(format!(
                "Axis {axis} of the arrays is time, and axis {} is the episode or the environment.",
                1 - axis
            ));
        }
        if self.shuffled {
            lines.push("Rows follow on from one another only by chance, so none gives history. Name their order with --episode and --step.".to_owned());
        }
        let Breaks { end_flags, mismatches, step_gaps } = self.breaks;
        for (break_count, cause) in [
            (end_flags, "an end flag was set"),
            (mismatches, "the next observation was not the following row's"),
            (step_gaps, "the step skipped a number (if it is a clock, name it with --time)"),
        ] {
            if break_count > 0 {
                lines.push(format!("Split {} where {cause}.", format_count(break_count, "time")));
            }
        }
        for MissingValues { column, rows, first, marker } in
            self.missing.iter().take(MAX_MISSING_COLUMNS_SHOWN)
        {
            lines.push(format!(
                "{} is missing in {}, first at {first}; history breaks there.",
                quote_text(column),
                format_count(*rows, "row")
            ));
            lines.extend(
                marker.iter().map(|marker| format!("If {marker} is a label, pass --missing ''.")),
            );
        }
        if let Some(others @ 1..) = self.missing.len().checked_sub(MAX_MISSING_COLUMNS_SHOWN) {
            lines.push(format!(
                "Values are missing in {} as well.",
                format_count(others as u64, "other column")
            ));
        }
        for (rows, description) in [
            (self.padding, "of padding gave"),
            (self.resets, "after an end flag held a reset, and gave"),
            (self.left_out - self.padding - self.resets, "gave"),
        ] {
            if rows > 0 {
                lines.push(format!("{} {description} no step.", format_count(rows, "row")));
            }
        }
        lines
    }

    /// Returns whether any column was assigned `role`.
    pub fn has_role(&self, role: Role) -> bool {
        self.columns.iter().any(|entry| entry.role == role)
    }

    /// Returns the entries of `columns` that are named `name`.
    pub(super) fn find_columns_mut(&mut self, name: &str) -> impl Iterator<Item = &mut UsedColumn> {
        self.columns.iter_mut().filter(move |entry| entry.name == name)
    }
}

/// Formats `columns`, which all have the same role, as one line of the report.
fn format_role_columns(columns: &[UsedColumn]) -> String {
    let role = match columns[0].role {
        Role::Episode => "Episode",
        Role::Step => "Step",
        Role::Observation => "Observation",
        Role::Action => "Action",
        Role::Reward => "Reward",
        Role::NextObservation => "Next observation",
        Role::Duration => "Duration",
        Role::Time => "Time",
        Role::Start => "Start flag",
        Role::End => "End flag",
        Role::Mask => "Mask",
    };
    let groups = columns.chunk_by(|a, b| (a.kind, a.late) == (b.kind, b.late)).map(|group| {
        let kind = match (group, group[0].kind) {
            (_, None) => String::new(),
            ([UsedColumn { distinct: Some(distinct), .. }], _) => {
                format!(" (discrete, {})", format_count(*distinct, "value"))
            }
            (_, Some(Kind::Discrete)) => " (discrete)".to_owned(),
            (_, Some(Kind::Continuous)) => " (continuous)".to_owned(),
        };
        format!(
            "{}{kind}{}",
            format_name_list(group.iter().map(|column| &column.name)),
            if group[0].late { ", logged a row late" } else { "" }
        )
    });
    format!("{role}: {}.", groups.collect::<Vec<_>>().join(", "))
}
