//! The episode results of several agents, with the columns that may identify or group them.

use rungs_table::names::{normalize_name, split_words};
use rungs_table::{Column, EncodedColumn, Error, ErrorKind, Value, format_name_list, quote_text};

use super::kinds::{
    CONDITION_ALIASES, ColumnKind, METRIC_NAME_ALIASES, REPEAT_WORDS, RUN_STATE_ALIASES,
    TOTAL_ALIASES, TRAINING_STEP_ALIASES, UNFINISHED_STATES,
};
use super::report::RowsParseReport;

/// The results of one or more agents, with one dictionary per label column.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ResultSet {
    /// The label columns that every source has, the ids first.
    pub columns: Vec<LabelColumn>,
    /// The agents, in order of first occurrence.
    pub agents: Vec<AgentResults>,
    /// The parse report of each source.
    pub reports: Vec<RowsParseReport>,
}

/// The name and the dictionary of a column of labels.
#[derive(Debug, Clone, PartialEq)]
pub struct LabelColumn {
    /// Its name in the first source.
    pub name: String,
    /// The meaning that its name suggests.
    pub kind: ColumnKind,
    /// Whether it is part of the id, by option or by alias.
    pub is_id: bool,
    /// Whether it contains text, and not only numbers.
    pub is_text: bool,
    /// Whether it increases by 1 in each row of every source.
    pub is_row_counter: bool,
    /// The label of each code. Code 0 is a missing value.
    pub values: Vec<String>,
}

impl LabelColumn {
    /// Whether it is named like a setting or a measured quantity, such as `split` or `metric`.
    pub fn is_condition(&self) -> bool {
        CONDITION_ALIASES.contains_name(&self.name)
    }

    /// Whether its name suggests neither a repeat counter, a cluster nor an outcome.
    pub fn may_be_condition(&self) -> bool {
        matches!(self.kind, ColumnKind::Category | ColumnKind::Descriptor | ColumnKind::Other)
            && !split_words(&self.name).iter().any(|word| REPEAT_WORDS.contains_name(word))
    }

    /// Whether its values name the metric of each row's score.
    pub fn is_metric_name(&self) -> bool {
        METRIC_NAME_ALIASES.contains_name(&self.name)
    }

    /// Returns the codes of states such as `crashed`, if this is an experiment tracker's run state.
    pub fn list_unfinished_codes(&self) -> Vec<u32> {
        let is_run_state = RUN_STATE_ALIASES.contains_name(&self.name)
            && self.values.iter().any(|state| state.eq_ignore_ascii_case("finished"));
        let states = (0..).zip(&self.values).take_while(|_| is_run_state);
        states.filter(|state| UNFINISHED_STATES.contains_name(state.1)).map(|s| s.0).collect()
    }

    /// Whether it is named like the denominator of a count.
    pub fn is_total(&self) -> bool {
        TOTAL_ALIASES.contains_name(&self.name)
    }

    /// Whether it is named like the horizontal axis of a learning curve.
    pub fn is_training_step(&self) -> bool {
        TRAINING_STEP_ALIASES.contains_name(&self.name)
    }
}

/// One agent's episodes, in the order of its sources.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct AgentResults {
    /// The agent's name.
    pub name: String,
    /// The score of each row; NaN for an episode that is listed without a result.
    pub scores: Vec<f64>,
    /// The number of identical episodes in each row; empty if that is 1 throughout.
    pub counts: Vec<u64>,
    /// Whether the trigger fired in each row; `None` if that is not recorded.
    pub triggered: Option<Vec<bool>>,
    /// The total number of invalid actions; `None` if that is not recorded.
    pub invalid: Option<u64>,
    /// The codes of each label column. Those of a sampled column cover only the first rows.
    pub labels: Vec<Vec<u32>>,
    /// Whether the source omits failures, so that an id without a row has a score of 0.
    pub omits_failures: bool,
}

impl AgentResults {
    /// Returns the number of episodes in `row`.
    pub fn get_count(&self, row: usize) -> u64 {
        self.counts.get(row).copied().unwrap_or(1)
    }
}

impl ResultSet {
    /// Returns the index of the label column `name`, the value of `flag`.
    ///
    /// # Errors
    /// If some source has no such column.
    pub fn find_column(&self, name: &str, flag: &'static str) -> Result<usize, Error> {
        let iter_names = || self.columns.iter().map(|column| column.name.as_str());
        let has_key = |other: &str| normalize_name(other) == normalize_name(name);
        let build_error = || {
            let columns = format_name_list(iter_names());
            ErrorKind::UnknownColumn { flag, name: quote_text(name), columns }.into()
        };
        (iter_names().position(|other| other == name))
            .or_else(|| iter_names().position(has_key))
            .or_else(|| iter_names().position(|other| other.rsplit('.').take(1).any(has_key)))
            .ok_or_else(build_error)
    }

    /// Whether every row of every agent has a label in `column`.
    pub fn is_complete(&self, column: usize) -> bool {
        self.agents.iter().all(|agent| {
            agent.labels[column].len() == agent.scores.len() && !agent.labels[column].contains(&0)
        })
    }
}

/// The label columns of one table.
#[derive(Default)]
pub(super) struct TableLabels {
    pub columns: Vec<LabelColumn>,
    codes: Vec<Vec<u32>>,
}

impl TableLabels {
    /// Collects the `ids`, and those of `unused` that can identify or group episodes.
    pub(super) fn new<'c>(
        ids: impl IntoIterator<Item = (String, EncodedColumn)>,
        unused: impl Iterator<Item = &'c Column>,
    ) -> Self {
        let mut labels = Self::default();
        ids.into_iter().for_each(|(name, encoded)| labels.add_column(name, encoded, true));
        for column in unused.filter(|column| column.error.is_none()) {
            let encoded = column.data.clone().into_encoded();
            let is_fraction = |value: &Value| matches!(value, Value::Number(x) if x.fract() != 0.0);
            let is_measurement = 2 * (encoded.values.len() - 1) > encoded.codes.len()
                && encoded.values.iter().any(is_fraction);
            if !is_measurement {
                labels.add_column(column.name.clone(), encoded, false);
            }
        }
        labels
    }

    fn add_column(&mut self, name: String, encoded: EncodedColumn, is_id: bool) {
        let kind = match ColumnKind::from_name(&name) {
            kind @ (ColumnKind::GenericId | ColumnKind::Seed | ColumnKind::Counter) => kind,
            kind @ ColumnKind::Cluster => kind,
            _ if is_id => ColumnKind::Task,
            kind => kind,
        };
        self.columns.push(LabelColumn {
            name,
            kind,
            is_id,
            is_text: matches!(encoded.values.last(), Some(Value::Text(_))),
            is_row_counter: is_row_counter(&encoded),
            values: encoded.values.iter().map(Value::to_string).collect(),
        });
        self.codes.push(encoded.codes);
    }

    /// Returns the codes of each column at `rows`, which are in increasing order.
    pub(super) fn select_rows(&self, rows: &[u32]) -> Vec<Vec<u32>> {
        let select_codes = |codes: &Vec<u32>| {
            rows.iter().map_while(|&row| codes.get(row as usize).copied()).collect()
        };
        self.codes.iter().map(select_codes).collect()
    }
}

/// Whether `column` holds consecutive integers in increasing order.
pub(super) fn is_row_counter(column: &EncodedColumn) -> bool {
    let is_increment =
        |pair: &[Value]| matches!(pair, [Value::Number(a), Value::Number(b)] if a + 1.0 == *b);
    column.codes.iter().copied().eq(1..=column.codes.len() as u32)
        && column.values[1..].windows(2).all(is_increment)
}
