//! The parse report of trials and results.

use std::fmt;

use rungs_table::names::is_within;
use rungs_table::{SkipReason, TableReport, format_count, format_name_list};
use serde::Serialize;

use super::roles::{REWARD, SCORE};

/// The parse report for a table of trials or results.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RowsParseReport {
    /// The format, the row count, and the skipped lines and unused columns.
    #[serde(flatten)]
    pub table: TableReport,
    /// Each assigned role, with the names of its columns.
    pub columns: Vec<(&'static str, Vec<String>)>,
    /// The number of rows skipped because of a missing value.
    pub left_out: u64,
    /// A description of the format, if the file is the output of a known evaluation tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<&'static str>,
}

impl RowsParseReport {
    /// Returns the name of the column of scores or rewards; `None` if each agent has its own.
    pub fn get_score_name(&self) -> Option<&str> {
        let (_, names) =
            self.columns.iter().find(|(role, _)| [SCORE.0, REWARD.0].contains(role))?;
        names.first().map(String::as_str)
    }

    /// Records that the columns `names` have `role`, instead of those that had it.
    pub fn assign_role(&mut self, role: &'static str, names: Vec<String>) {
        let replaced = self.columns.extract_if(.., |entry| entry.0 == role);
        self.table.unused.extend(replaced.flat_map(|entry| entry.1));
        self.table.unused.retain(|field| !names.iter().any(|name| is_within(name, field)));
        self.columns.push((role, names));
    }
}

impl fmt::Display for RowsParseReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let roles: Vec<_> = self
            .columns
            .iter()
            .map(|(role, names)| format!("{role} {}", format_name_list(names)))
            .collect();
        match self.tool {
            Some(tool) => {
                write!(f, "{} of {tool}", format_count(self.table.rows, "row"))?;
                if let Some(&count) = self.table.skipped.get(&SkipReason::Totals) {
                    write!(f, "; skipped {}", format_count(count, "total"))?;
                }
                write!(f, ".")?;
            }
            None => self.table.fmt(f)?,
        }
        write!(f, " Read as {}.", roles.join("; "))?;
        if !self.table.unused.is_empty() {
            write!(f, " Not used: {}.", format_name_list(&self.table.unused))?;
        }
        if self.left_out > 0 {
            write!(f, " Left out {} with a missing value.", format_count(self.left_out, "row"))?;
        }
        Ok(())
    }
}
