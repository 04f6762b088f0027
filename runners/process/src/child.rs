//! A child process with bounded waits and bounded buffers.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rungs_packet::MAX_MEGABYTES;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread};

use crate::failure::{Failure, MAX_STDERR_MEGABYTES, format_excerpt};

const TAIL_BYTES: usize = 2000;
const TAIL_LINES: usize = 20;
const PIPE_BYTES: usize = 1 << 16;
/// The interval between checks of the timeout, the process status and cancellation.
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// How long a process may take to exit after its pipes are closed.
pub(crate) const GRACE_PERIOD: Duration = Duration::from_secs(1);

/// The timeout and cancellation check for requests to a process.
#[derive(Clone)]
pub struct Limits {
    /// The timeout for one response. For the first response it includes process startup.
    pub timeout: Duration,
    /// Polled while waiting; returning true aborts the wait with a fault.
    pub should_stop: Arc<dyn Fn() -> bool + Send + Sync>,
}

pub(crate) struct Child {
    process: process::Child,
    /// Held for its `Drop`.
    _group: ProcessGroup,
    stdin: Option<PipeWriter>,
    stdout: PipeReader,
    /// `None` after the pipe is closed.
    stderr: Option<PipeReader>,
    stderr_tail: Vec<u8>,
    read_buffer: Vec<u8>,
}

/// A process group that cannot outlive this process. Its leader is a shell that kills the group
/// when its stdin closes, which the OS does on any exit of this process, including SIGKILL.
struct ProcessGroup(process::Child);

impl ProcessGroup {
    fn new() -> io::Result<Self> {
        let mut leader = build_shell_command("trap '' HUP INT TERM; read -r _; kill -s KILL 0");
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        leader.process_group(0).spawn().map(Self)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // `wait` closes the leader's stdin first.
        drop(self.0.wait());
    }
}

fn build_shell_command(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// Returns the byte count of a non-blocking read or write, or `None` if the pipe is closed.
fn to_byte_count(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Ok(count) => Ok(Some(count).filter(|&count| count > 0)),
        Err(error) => match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::Interrupted => Ok(Some(0)),
            ErrorKind::BrokenPipe => Ok(None),
            _ => Err(error),
        },
    }
}

impl Child {
    pub(crate) fn spawn_command(command: &str) -> io::Result<Self> {
        let group = ProcessGroup::new()?;
        let (child_stdin, stdin) = io::pipe()?;
        let ((stdout, child_stdout), (stderr, child_stderr)) = (io::pipe()?, io::pipe()?);
        ioctl_fionbio(&stdin, true)?;
        ioctl_fionbio(&stdout, true)?;
        ioctl_fionbio(&stderr, true)?;
        let mut command = build_shell_command(command);
        command.stdin(child_stdin).stdout(child_stdout).stderr(child_stderr);
        // Python buffers stdout when it is a pipe, which would cause a timeout.
        command.env("PYTHONUNBUFFERED", "1");
        let process = command.process_group(group.0.id().cast_signed()).spawn()?;
        let (stdin, stderr, read_buffer) = (Some(stdin), Some(stderr), vec![0; PIPE_BYTES]);
        Ok(Self {
            process,
            _group: group,
            stdin,
            stdout,
            stderr,
            stderr_tail: Vec::new(),
            read_buffer,
        })
    }

    /// Sends the line `request`, and parses the response line with `parse_response`.
    pub(crate) fn send_request<T>(
        &mut self,
        request: &[u8],
        limits: &Limits,
        parse_response: impl FnOnce(&[u8]) -> Result<T, String>,
    ) -> Result<T, Failure> {
        let (output, has_unsent) = self.exchange_lines(request, limits)?;
        let output = output.trim_ascii();
        let line = output.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let response = parse_response(line)
            .map_err(|cause| Failure::MalformedResponse { cause, line: format_excerpt(line) })?;
        if line.len() < output.len() {
            Err(Failure::ExtraOutput(format_excerpt(line)))
        } else if has_unsent || self.has_unread_input() {
            Err(Failure::PrematureResponse(format_excerpt(line)))
        } else {
            Ok(response)
        }
    }

    /// Interleaves writes and reads, to avoid a pipe deadlock, until a non-blank line is complete.
    /// Returns the bytes read and whether part of the request is still unsent.
    fn exchange_lines(
        &mut self,
        mut unsent: &[u8],
        limits: &Limits,
    ) -> Result<(Vec<u8>, bool), Failure> {
        let (started, mut output, mut stderr_bytes) = (Instant::now(), Vec::new(), 0);
        let (mut has_text, mut input_closed, mut exited) = (false, false, false);
        loop {
            if (limits.should_stop)() {
                return Err(Failure::Interrupted);
            }
            if let Some(stdin) = self.stdin.as_mut().filter(|_| !unsent.is_empty()) {
                match to_byte_count(stdin.write(unsent))? {
                    Some(count) => unsent = &unsent[count..],
                    None => (input_closed, self.stdin) = (true, None),
                }
            }
            let [has_output, has_stderr] = self.poll_pipes(!unsent.is_empty())?;
            if has_stderr {
                stderr_bytes += self.read_stderr();
            }
            if has_output {
                let Some(count) = to_byte_count(self.stdout.read(&mut self.read_buffer))? else {
                    return Err(self.diagnose_closed_pipe());
                };
                output.extend_from_slice(&self.read_buffer[..count]);
                for &byte in &self.read_buffer[..count] {
                    if has_text && byte == b'\n' {
                        return Ok((output, !unsent.is_empty()));
                    }
                    has_text |= !byte.is_ascii_whitespace();
                }
            } else if exited || input_closed {
                return Err(self.diagnose_closed_pipe());
            } else {
                // Its children may keep the pipes open. After it exits, poll once more for output.
                exited = self.process.try_wait()?.is_some();
            }
            if output.len() > MAX_MEGABYTES << 20 {
                return Err(Failure::LineTooLong);
            } else if stderr_bytes > MAX_STDERR_MEGABYTES << 20 {
                return Err(Failure::StderrOverflow);
            } else if started.elapsed() > limits.timeout {
                let is_not_reading = !unsent.is_empty() || self.has_unread_input();
                let make_failure = if is_not_reading { Failure::NotReading } else { Failure::Hang };
                return Err(make_failure(limits.timeout));
            }
        }
    }

    /// Waits up to `POLL_INTERVAL`, and returns whether stdout and stderr are readable.
    fn poll_pipes(&self, sending: bool) -> io::Result<[bool; 2]> {
        let mut pipes = vec![PollFd::new(&self.stdout, PollFlags::IN)];
        pipes.extend(self.stderr.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        let stdin = self.stdin.iter().filter(|_| sending);
        pipes.extend(stdin.map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        match poll(&mut pipes, Some(&POLL_INTERVAL)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let is_ready = |pipe: usize| !pipes[pipe].revents().is_empty();
        Ok([is_ready(0), self.stderr.is_some() && is_ready(1)])
    }

    /// Allows one unread byte, because a streaming JSON parser may not consume the newline yet.
    fn has_unread_input(&self) -> bool {
        self.stdin.as_ref().is_some_and(|pipe| ioctl_fionread(pipe).is_ok_and(|bytes| bytes > 1))
    }

    fn read_stderr(&mut self) -> usize {
        let Some(pipe) = &mut self.stderr else { return 0 };
        let Ok(Some(count)) = to_byte_count(pipe.read(&mut self.read_buffer)) else {
            self.stderr = None;
            return 0;
        };
        if count > 0 {
            tracing::info!("{}", String::from_utf8_lossy(&self.read_buffer[..count]).trim_end());
        }
        self.stderr_tail.extend_from_slice(&self.read_buffer[..count]);
        self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(TAIL_BYTES));
        count
    }

    fn diagnose_closed_pipe(&mut self) -> Failure {
        self.wait_for_exit(Instant::now() + GRACE_PERIOD).map_or(Failure::Closed, Failure::Crash)
    }

    /// Closes stdin, which signals EOF to the process.
    pub(crate) fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Waits until `deadline` for the process to exit, and returns its status if it does.
    pub(crate) fn wait_for_exit(&mut self, deadline: Instant) -> Option<ExitStatus> {
        loop {
            let status = self.process.try_wait().ok()?;
            self.read_stderr();
            if status.is_some() || Instant::now() > deadline {
                return status;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Formats the tail of the process's stderr as a suffix for an error message.
    pub(crate) fn format_stderr_tail(&mut self) -> String {
        self.read_stderr();
        let text = String::from_utf8_lossy(self.stderr_tail.trim_ascii());
        let lines: Vec<_> = text.lines().collect();
        match &lines[lines.len().saturating_sub(TAIL_LINES)..] {
            [] => "Its stderr is empty.".into(),
            last => format!("Its stderr ends:\n  {}", last.join("\n  ")),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }
}
