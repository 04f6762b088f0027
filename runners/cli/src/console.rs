//! Console output: results go to stdout, and diagnostics to stderr.

use std::{
    ffi::OsString,
    io::{self, Write},
};

use anyhow::Result;
use rungs_api::{Error, ErrorClass};
use rungs_report::terminal::{EscapeMode, escape_control_characters};
use serde::Serialize;
use serde_json::json;

pub(crate) struct Console {
    pub json: bool,
    /// The raw command-line arguments, including the program name.
    pub argv: Vec<OsString>,
}

impl Console {
    /// Prints a command's result: `value` under `--json`, and `text` otherwise.
    pub(crate) fn print_result(
        &self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        self.print_line(if self.json { serde_json::to_string_pretty(value)? } else { text() })
    }

    /// Like [`Console::print_result`], but with the keys of every JSON object sorted.
    pub(crate) fn print_sorted_result(
        &self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        self.print_result(&serde_json::to_value(value)?, text)
    }

    /// Under `--json`, prints `value`, the cause of a failed check. Write errors are ignored.
    pub(crate) fn print_failure(&self, value: &impl Serialize) {
        if self.json {
            drop(self.print_result(value, String::new));
        }
    }

    /// Under `--json`, prints `{key: false, "cause": ...}` if `error` is a failed check.
    pub(crate) fn print_check_failure(&self, key: &str, error: &Error) {
        if error.class() == ErrorClass::Check {
            self.print_failure(&json!({ key: false, "cause": error.to_string() }));
        }
    }

    /// Prints `text` to stdout, with control characters escaped.
    pub(crate) fn print_line(&self, text: impl AsRef<str>) -> Result<()> {
        let text = escape_control_characters(text.as_ref(), EscapeMode::Output);
        Ok(writeln!(io::stdout(), "{text}").map_err(Error::from_write_error)?)
    }

    /// Prints `text` to stderr. Write errors are ignored, because they cannot be reported.
    pub(crate) fn print_diagnostic(&self, text: impl AsRef<str>) {
        drop(writeln!(
            io::stderr(),
            "{}",
            escape_control_characters(text.as_ref(), EscapeMode::Output)
        ));
    }
}
