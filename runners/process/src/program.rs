//! A command line as a component or a world.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rungs_packet::regime::{Draw, Simulator, Truth};
use rungs_packet::{Component, Digest, Fault, Input, Payload, Role, Step, clic, optic, relic};
use serde_json::json;

use crate::Settings;
use crate::child::{Child, GRACE_PERIOD, Limits};
use crate::failure::Failure;
use crate::fingerprint;
use crate::wire::{self, Message};

/// A shell command line and its pool of processes.
///
/// A process is spawned when none is idle, so the pool size is the peak number of concurrent
/// conversations. Dropping the last clone terminates all processes and their children.
#[derive(Clone)]
pub struct Program(Arc<Pool>);

struct Pool {
    command: String,
    limits: Limits,
    idle: Mutex<Vec<Child>>,
}

impl Drop for Pool {
    fn drop(&mut self) {
        let idle = self.idle.get_mut().unwrap_or_else(PoisonError::into_inner);
        idle.iter_mut().for_each(Child::close_stdin);
        let deadline = Instant::now() + GRACE_PERIOD;
        for child in idle {
            child.wait_for_exit(deadline);
        }
    }
}

impl Program {
    /// Creates an empty pool for `command`. Processes are spawned on demand.
    pub fn new(command: &str, limits: Limits) -> Self {
        Self(Arc::new(Pool { command: command.into(), limits, idle: Mutex::default() }))
    }

    /// Creates a component for role `R`. `settings` are sent with each task.
    pub fn create_component<R: Role>(&self, settings: &Settings) -> Box<dyn Component<R>> {
        Box::new(self.create_client(settings))
    }

    /// Creates a simulator of regime worlds. `settings` are sent with each request.
    pub fn create_simulator(&self, settings: &Settings) -> Box<dyn Simulator> {
        Box::new(self.create_client(settings))
    }

    /// Computes a digest of the command line, in which each executable and input file is
    /// represented by its contents instead of its path.
    pub fn compute_fingerprint(&self) -> Digest {
        fingerprint::compute_fingerprint(&self.0.command)
    }

    fn create_client(&self, settings: &Settings) -> Client {
        let (program, settings) = (self.clone(), settings.clone());
        Client { program, settings, active_child: None, measures: Vec::new() }
    }

    fn lock_idle_children(&self) -> MutexGuard<'_, Vec<Child>> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends `request_line` to `child`, or else an idle or new process, which is killed on failure.
    fn send_request<T>(
        &self,
        party: &str,
        child: Option<Child>,
        request_line: &[u8],
        parse_response: impl FnOnce(&Message) -> Result<T, String>,
    ) -> Result<(T, Child), Fault> {
        let make_fault = |cause: String| Fault::new(format!("{party}/external"), cause);
        let child = child.or_else(|| self.lock_idle_children().pop());
        let child = child.map_or_else(|| Child::spawn_command(&self.0.command), Ok);
        let mut child = child.map_err(|error| make_fault(Failure::System(error).to_string()))?;
        match child.send_request(request_line, &self.0.limits, |line| {
            parse_response(&Message::from_line(line)?)
        }) {
            Ok(response) => Ok((response, child)),
            Err(failure) => Err(make_fault(format!("{failure}\n{}", child.format_stderr_tail()))),
        }
    }
}

struct Client {
    program: Program,
    settings: Settings,
    /// The process that holds the state of the current conversation.
    active_child: Option<Child>,
    /// The measures in the last response.
    measures: Vec<(String, f64)>,
}

impl Client {
    fn request_step<R: Role>(&mut self, request_line: &[u8]) -> Result<Step<R>, Fault> {
        let ((step, measures), child) = self.program.send_request(
            R::NAME,
            self.active_child.take(),
            request_line,
            |message| Ok((message.decode_step()?, wire::decode_measures(&message.0["measures"])?)),
        )?;
        self.measures = measures;
        match step {
            Step::Request(_) => self.active_child = Some(child),
            Step::Conclude(..) => self.program.lock_idle_children().push(child),
        }
        Ok(step)
    }

    fn query_world<T: Payload>(&self, request_line: &[u8]) -> Result<T, Fault> {
        let (response, child) =
            self.program.send_request("world", None, request_line, Message::decode_body)?;
        self.program.lock_idle_children().push(child);
        Ok(response)
    }

    fn request_evidence<T: Payload>(
        &self,
        draw: &Draw,
        request: &impl Payload,
    ) -> Result<T, Fault> {
        self.query_world(&wire::encode_packet(
            request,
            json!({ "draw": draw, "settings": self.settings }),
        ))
    }
}

impl<R: Role> Component<R> for Client {
    fn start(&mut self, input: &Input<R>) -> Result<Step<R>, Fault> {
        self.request_step(&wire::encode_task(input, &self.settings))
    }

    fn observe(&mut self, evidence: &R::Evidence) -> Result<Step<R>, Fault> {
        self.request_step(&wire::encode_packet(evidence, ()))
    }

    fn take_measures(&mut self) -> Vec<(String, f64)> {
        std::mem::take(&mut self.measures)
    }
}

impl Simulator for Client {
    fn truth(&self, draw: &Draw) -> Result<Truth, Fault> {
        self.query_world(&wire::encode_line(&json!({
            "kind": "truth.request",
            "version": Truth::VERSION,
            "body": {},
            "draw": draw,
            "settings": self.settings,
        })))
    }

    fn clic(&self, draw: &Draw, request: &clic::Request) -> Result<clic::Evidence, Fault> {
        self.request_evidence(draw, request)
    }

    fn optic(&self, draw: &Draw, request: &optic::Request) -> Result<optic::Evidence, Fault> {
        self.request_evidence(draw, request)
    }

    fn relic(&self, draw: &Draw, request: &relic::Request) -> Result<relic::Evidence, Fault> {
        self.request_evidence(draw, request)
    }
}
