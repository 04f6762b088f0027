//! The server side of the process protocol.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{BufRead, Read, Write};

use rungs_packet::{
    Component, Extension, Interface, MAX_MEGABYTES, Packet, Payload, Role, Sealed, Step,
    ValidationError, Verdict,
};
use serde_json::Value;

use crate::Settings;
use crate::wire::{self, Message};

type ServerResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// A role's upstream verdicts, deserializable from sealed packets.
pub trait FromSealed: Sized {
    /// Consumes and opens as many packets from `sealed` as `Self` requires.
    ///
    /// # Errors
    /// Fails if a packet is missing or invalid.
    fn from_sealed(sealed: &mut impl Iterator<Item = Sealed>) -> Result<Self, ValidationError>;
}

impl FromSealed for () {
    fn from_sealed(_: &mut impl Iterator<Item = Sealed>) -> Result<Self, ValidationError> {
        Ok(())
    }
}

impl<X: Extension> FromSealed for Packet<Verdict<X>> {
    fn from_sealed(sealed: &mut impl Iterator<Item = Sealed>) -> Result<Self, ValidationError> {
        let make_missing_error =
            || ValidationError::Provenance(format!("`upstream` lacks a `{}`", X::VERDICT));
        sealed.next().ok_or_else(make_missing_error)?.open()
    }
}

impl<A: FromSealed, B: FromSealed> FromSealed for (A, B) {
    fn from_sealed(sealed: &mut impl Iterator<Item = Sealed>) -> Result<Self, ValidationError> {
        Ok((A::from_sealed(sealed)?, B::from_sealed(sealed)?))
    }
}

/// Takes an evidence message, and returns the response and whether the conversation has ended.
type Session = Box<dyn FnMut(&Message) -> ServerResult<(Vec<u8>, bool)>>;

/// Takes a task message, and returns the response and the session if the conversation continues.
type TaskHandler = Box<dyn Fn(Message) -> ServerResult<(Vec<u8>, Option<Session>)>>;

/// Serves components to `rungs --component`, dispatching on the task's kind.
///
/// ```
/// use rungs_packet::relic::{Evidence, Reason, Relic, Verdict};
/// use rungs_packet::{Component, Fault, Input, Step, Uncertainty};
/// use rungs_process::Server;
///
/// /// A RELIC component that requests no trials and always abstains.
/// struct AlwaysAbstain;
///
/// impl Component<Relic> for AlwaysAbstain {
///     fn start(&mut self, _: &Input<Relic>) -> Result<Step<Relic>, Fault> {
///         let reason = Reason::BudgetSpent { context: 0 };
///         Ok(Step::Conclude(Verdict::Abstained { reason }, Uncertainty::Exact))
///     }
///
///     fn observe(&mut self, _: &Evidence) -> Result<Step<Relic>, Fault> {
///         Err(Fault::new("always-abstain", "no evidence was requested"))
///     }
/// }
///
/// let server = Server::default().with::<Relic>(|_settings| Ok(Box::new(AlwaysAbstain)));
///
/// // A program passes its stdin and stdout here.
/// let (task, mut output) = (r#"{"kind":"clic.task","version":1}"#, Vec::new());
/// let error = server.serve(task.as_bytes(), &mut output).unwrap_err();
/// assert_eq!(error.to_string(), "line 1: expected one of relic.task; found `clic.task`");
/// ```
#[derive(Default)]
pub struct Server(BTreeMap<&'static str, TaskHandler>);

fn encode_response<R: Role>(step: &Step<R>, component: &mut dyn Component<R>) -> (Vec<u8>, bool) {
    (wire::encode_step(step, component), matches!(step, Step::Conclude(..)))
}

impl Server {
    /// Registers role `R`. `factory` is called for each task with the role's settings table.
    #[must_use]
    pub fn with<R: Role<Upstream: FromSealed>>(
        mut self,
        factory: impl Fn(Settings) -> ServerResult<Box<dyn Component<R>>> + 'static,
    ) -> Self {
        let handle_task = move |Message(mut task): Message| {
            let mut take_field = |key| task.as_object_mut().and_then(|fields| fields.remove(key));
            let settings = take_field("settings").map(serde_json::from_value).transpose()?;
            let upstream = take_field("upstream").unwrap_or(Value::Array(Vec::new()));
            let mut upstream = serde_json::from_value::<Vec<Sealed>>(upstream)?.into_iter();
            // The runner's interface has already enforced the registered level.
            let input = Interface { level: 0.0 }.open::<R>(
                Sealed::from_value(task)?.open()?,
                FromSealed::from_sealed(&mut upstream)?,
            )?;
            let mut component = factory(settings.unwrap_or_default())?;
            let (line, ended) = encode_response(&component.start(&input)?, &mut *component);
            let session: Session = Box::new(move |evidence| {
                Ok(encode_response(&component.observe(&evidence.decode_body()?)?, &mut *component))
            });
            Ok((line, (!ended).then_some(session)))
        };
        self.0.insert(R::Task::KIND, Box::new(handle_task));
        self
    }

    /// Writes one response to `output` for each line of `input`, until EOF.
    ///
    /// # Errors
    /// Fails on an I/O error, or with the number of the first line that cannot be handled.
    pub fn serve(&self, mut input: impl BufRead, mut output: impl Write) -> ServerResult<()> {
        let (mut line, mut session) = (Vec::new(), None);
        for line_number in 1u64.. {
            line.clear();
            // Reading one byte past the limit is enough for the size check to reject the line.
            let max_bytes = ((MAX_MEGABYTES as u64) << 20) + 1;
            if input.by_ref().take(max_bytes).read_until(b'\n', &mut line)? == 0 {
                break;
            } else if line.trim_ascii().is_empty() {
                continue;
            }
            let response = self.handle_line(&line, &mut session);
            output.write_all(&response.map_err(|error| format!("line {line_number}: {error}"))?)?;
            output.flush()?;
        }
        Ok(())
    }

    fn handle_line(&self, line: &[u8], session: &mut Option<Session>) -> ServerResult<Vec<u8>> {
        let message = Message::from_line(line)?;
        if let Some(handle_task) = self.0.get(message.kind()) {
            let (line, new_session) = handle_task(message)?;
            *session = new_session;
            return Ok(line);
        }
        let Some(mut observe) = session.take() else {
            let tasks = self.0.keys().copied().collect::<Vec<_>>().join(", ");
            return Err(format!("expected one of {tasks}; found `{}`", message.kind()).into());
        };
        let (line, ended) = observe(&message)?;
        *session = (!ended).then_some(observe);
        Ok(line)
    }
}
