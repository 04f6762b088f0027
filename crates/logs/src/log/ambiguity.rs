//! The message for a log with several readings, which names the flags that confirm each.

use std::fmt;

use rungs_table::{Cause, Error};

/// Evidence that a log may have another reading, and the flags that select each reading.
#[derive(Debug, Clone)]
pub(super) struct Ambiguity {
    column: Option<String>,
    evidence: String,
    /// For each other reading, the condition under which it is correct, and what to do then.
    choices: Vec<(&'static str, String)>,
    /// The flags that confirm the default reading.
    confirmation: String,
}

impl Ambiguity {
    pub(super) fn new(evidence: impl Into<String>, confirmation: impl Into<String>) -> Self {
        let (evidence, confirmation) = (evidence.into(), confirmation.into());
        Self { column: None, evidence, choices: Vec::new(), confirmation }
    }

    /// Creates an ambiguity about the column `name`, which the flag `confirmation` resolves.
    pub(super) fn from_column(name: &str, evidence: &str, confirmation: &str) -> Self {
        Self {
            column: Some(name.to_owned()),
            ..Self::new(evidence, format_flag(confirmation, [name]))
        }
    }

    /// Creates the ambiguity of rows in which `count` environments may take turns.
    pub(super) fn from_stream_count(count: usize) -> Self {
        let evidence = format!(
            "each row continues the one {count} rows above it, as when environments are interleaved"
        );
        Self::new(evidence, "--interleaved 1")
            .with_choice("they take turns in the rows", format!("--interleaved {count}"))
    }

    /// Adds the reading that `flags` select, which is correct if `condition` holds.
    pub(super) fn with_choice(self, condition: &'static str, flags: impl Into<String>) -> Self {
        self.with_remedy(condition, format!("pass {}", flags.into()))
    }

    /// Adds the imperative `remedy`, which applies if `condition` holds.
    pub(super) fn with_remedy(
        mut self,
        condition: &'static str,
        remedy: impl Into<String>,
    ) -> Self {
        self.choices.push((condition, remedy.into()));
        self
    }

    /// Appends `effect`, which describes how the results of the readings differ, to the evidence.
    pub(super) fn with_effect(mut self, effect: &str) -> Self {
        self.evidence = format!("{}. {effect}", self.evidence);
        self
    }

    pub(super) fn into_error(mut self) -> Error {
        match self.column.take() {
            Some(name) => Error::from(self).with_column(&name),
            None => self.into(),
        }
    }
}

impl fmt::Display for Ambiguity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. ", self.evidence)?;
        for (index, (condition, remedy)) in self.choices.iter().enumerate() {
            write!(f, "{} {condition}, {remedy}; ", if index == 0 { "If" } else { "if" })?;
        }
        write!(f, "otherwise pass {}", self.confirmation)
    }
}

impl std::error::Error for Ambiguity {}

impl Cause for Ambiguity {}

/// Formats `flag` with the column `names` as its value, quoted for a shell.
pub(super) fn format_flag<'a>(flag: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let quoted: Vec<_> = names.into_iter().filter_map(|name| quoter.quote(name).ok()).collect();
    format!("{flag} {}", quoted.join(","))
}
