//! One process that holds its state between requests.

use std::time::Instant;

use serde::Serialize;

use crate::child::{Child, GRACE_PERIOD, Limits};
use crate::failure::Failure;
use crate::wire::encode_line;

/// A process that responds to each line of JSON with one line. Dropping it ends the process.
pub struct Connection {
    child: Child,
    limits: Limits,
    has_failed: bool,
}

impl Connection {
    /// Spawns the shell command line `command`.
    ///
    /// # Errors
    /// With the cause, if no shell can be started.
    pub fn spawn_command(command: &str, limits: Limits) -> Result<Self, String> {
        let child = Child::spawn_command(command).map_err(|e| Failure::System(e).to_string())?;
        Ok(Self { child, limits, has_failed: false })
    }

    /// Sends `request`, and parses the response line with `parse_response`.
    ///
    /// # Errors
    /// With the name of the fault, its cause and the end of the process's stderr.
    pub fn send_request<T>(
        &mut self,
        request: &impl Serialize,
        parse_response: impl FnOnce(&[u8]) -> Result<T, String>,
    ) -> Result<T, String> {
        let response = self.child.send_request(&encode_line(request), &self.limits, parse_response);
        self.has_failed |= response.is_err();
        response.map_err(|failure| format!("{failure}\n{}", self.format_stderr_tail()))
    }

    /// Formats the end of the process's stderr as a suffix for an error message.
    pub fn format_stderr_tail(&mut self) -> String {
        self.child.format_stderr_tail()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !self.has_failed {
            self.child.close_stdin();
            self.child.wait_for_exit(Instant::now() + GRACE_PERIOD);
        }
    }
}
