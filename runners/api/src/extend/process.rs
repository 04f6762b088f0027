//! An environment in another process, which speaks the protocol of `docs/extend.md`.

use rungs_packet::extend::{Environment, Spaces, StepResult};
use rungs_packet::{Fault, check_size_limits, format_syntax_error};
use rungs_process::{Connection, Limits};
use serde::Serialize;
use serde_json::Value;

use super::description::SpaceDescription;
use super::values::{ObservationEncoder, format_excerpt, format_label};
use crate::{Error, ErrorClass, Result};

const PARTY: &str = "environment";

#[derive(Serialize)]
#[serde(tag = "request", rename_all = "kebab-case")]
enum Request<'a> {
    Spaces,
    Reset { seed: u32 },
    Step { action: &'a Value },
}

/// An environment whose resets and steps are requests to a process.
pub struct ProcessEnvironment {
    connection: Connection,
    description: SpaceDescription,
    encoder: ObservationEncoder,
}

/// Parses a response. `NaN` and `Infinity`, which Python writes, are read as strings, so that the
/// fault can name their field.
fn parse_response(line: &[u8]) -> Result<Value, String> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    check_size_limits(line).map_err(|error| error.to_string())?;
    let response: Value = serde_json::from_slice(line).or_else(|error| {
        let text = String::from_utf8_lossy(line).replace("-Infinity", "Infinity");
        let quoted = text.replace("NaN", "\"NaN\"").replace("Infinity", "\"Infinity\"");
        let cause = format_syntax_error(line, &error);
        serde_json::from_str(&quoted).map_err(|_| {
            format!("not valid JSON: {cause}. Write one line per request, and log to stderr")
        })
    })?;
    if response.is_object() { Ok(response) } else { Err("expected a JSON object".into()) }
}

/// Returns the Boolean field of `response` that is probably meant as the missing flag `key`.
/// Ignoring it would run past the end of every episode.
fn find_misspelled_flag<'a>(response: &'a Value, key: &str) -> Option<&'a str> {
    let is_similar = |name: &str| {
        let name = name.to_lowercase();
        name.contains(&key[..4]) || (key == "terminated" && name.contains("done"))
    };
    let mut fields = response.as_object()?.iter();
    let is_flag = |value: &Value| value.is_boolean() || *value == 1;
    fields.find(|(name, value)| is_flag(value) && is_similar(name)).map(|(name, _)| name.as_str())
}

fn parse_flag(response: &Value, key: &str) -> Result<bool, String> {
    match &response[key] {
        Value::Null => match find_misspelled_flag(response, key) {
            Some(name) => Err(format!("malformed response: expected `{key}` instead of `{name}`")),
            None => Ok(false),
        },
        Value::Bool(flag) => Ok(*flag),
        value => Err(format!(
            "malformed response: `{key}` must be true or false; got {}",
            format_excerpt(value)
        )),
    }
}

impl ProcessEnvironment {
    /// Spawns the shell command line `command`, and requests its spaces.
    ///
    /// # Errors
    /// With the class `Input` if the process responds with an error or invalid spaces, and with the
    /// class `Fault` if it does not respond.
    pub fn spawn_command(command: &str, limits: &Limits) -> Result<Self> {
        let make_fault = |cause| match (limits.should_stop)() {
            true => Error::from(rungs_harness::Error::Interrupted),
            false => Error::new(ErrorClass::Fault, Fault::new(PARTY, cause)),
        };
        let mut connection =
            Connection::spawn_command(command, limits.clone()).map_err(make_fault)?;
        let response =
            connection.send_request(&Request::Spaces, parse_response).map_err(make_fault)?;
        if !response["error"].is_null() {
            return Err(Error::input(format_label(&response["error"])));
        }
        let description = SpaceDescription::from_value(&response)?;
        Ok(Self { connection, encoder: ObservationEncoder::new(&description.spaces), description })
    }

    /// The process's description of its spaces.
    pub fn description(&self) -> &SpaceDescription {
        &self.description
    }

    /// Returns the encoded observation in `response`.
    fn read_observation(&mut self, response: &Value) -> Result<Vec<u32>, String> {
        if !response["error"].is_null() {
            let (message, tail) = (&response["error"], self.connection.format_stderr_tail());
            return Err(format!("exception: {}\n{tail}", format_label(message)));
        }
        let observation = response.get("observation");
        let observation = observation.ok_or_else(|| {
            format!("malformed response: `observation` is missing in {}", format_excerpt(response))
        })?;
        let encoded = self.encoder.encode_observation(observation);
        encoded.map_err(|cause| format!("invalid observation: {cause}"))
    }

    fn request_step(&mut self, action: u32) -> Result<StepResult, String> {
        let request = Request::Step { action: &self.description.actions[action as usize] };
        let response = self.connection.send_request(&request, parse_response)?;
        let observation = self.read_observation(&response)?;
        let reward = response.get("reward").ok_or("malformed response: `reward` is missing")?;
        let reward = reward.as_f64().ok_or_else(|| {
            format!("invalid reward: expected a finite number; got {}", format_excerpt(reward))
        })?;
        let terminated = parse_flag(&response, "terminated")?;
        Ok(StepResult {
            observation,
            reward,
            terminated,
            truncated: parse_flag(&response, "truncated")?,
        })
    }
}

impl Environment for ProcessEnvironment {
    fn spaces(&self) -> &Spaces {
        &self.description.spaces
    }

    fn reset(&mut self, seed: u32) -> Result<Vec<u32>, Fault> {
        let response = self.connection.send_request(&Request::Reset { seed }, parse_response);
        let observation = response.and_then(|response| self.read_observation(&response));
        observation.map_err(|cause| Fault::new(PARTY, cause))
    }

    fn step(&mut self, action: u32) -> Result<StepResult, Fault> {
        self.request_step(action).map_err(|cause| Fault::new(PARTY, cause))
    }
}
