//! Runs a policy on an environment's JSON values.

use std::io::{BufRead, Read, Write};

use rungs_extend::Agent;
use rungs_packet::{check_size_limits, format_syntax_error};
use rungs_stats::Seed;
use serde_json::{Value, json};

use super::policy_file::PolicyFile;
use super::values::{ObservationEncoder, format_excerpt};
use crate::error::ensure_input;
use crate::{Error, Result};

const MAX_LINE_BYTES: usize = 1 << 20;

/// A policy with the state of its current episode.
///
/// An observation is a scalar, a list with one value per column, or an object by column name.
#[derive(Debug, Clone)]
pub struct PolicyRunner {
    agent: Agent,
    encoder: ObservationEncoder,
    placeholder: Option<Vec<u32>>,
    actions: Vec<Value>,
    has_started: bool,
}

impl PolicyRunner {
    /// Creates a runner that draws the actions of a stochastic policy from `seed`.
    ///
    /// # Errors
    /// If the parts of the policy are inconsistent.
    pub fn new(file: &PolicyFile, seed: &str) -> Result<Self> {
        let agent = Agent::new(file.policy(), Seed::new(seed).derive_child("policy"));
        Ok(Self {
            agent: agent.map_err(|cause| Error::input(format!("invalid policy: {cause}")))?,
            encoder: ObservationEncoder::new(&file.policy().spaces),
            placeholder: file.policy().spaces.placeholder.clone(),
            actions: file.actions().to_vec(),
            has_started: false,
        })
    }

    /// Starts an episode, and returns the first action. The policy of a `.pomdp` model, which has no
    /// first observation, ignores `observation`.
    ///
    /// # Errors
    /// If `observation` is required and is missing or outside the space.
    pub fn reset(&mut self, observation: Option<&Value>) -> Result<&Value> {
        let observation = match (&self.placeholder, observation) {
            (Some(placeholder), _) => placeholder.clone(),
            (None, Some(observation)) => self.encode_observation(observation)?,
            (None, None) => {
                return Err(Error::input("a reset of this policy needs the first `observation`"));
            }
        };
        self.has_started = true;
        Ok(&self.actions[self.agent.reset(&observation) as usize])
    }

    /// Observes the result of the last action, and returns the next action.
    ///
    /// # Errors
    /// If there was no reset, `observation` is outside the space, or `reward` is not finite.
    pub fn step(&mut self, observation: &Value, reward: f64) -> Result<&Value> {
        ensure_input!(self.has_started, "an episode must start with a reset");
        ensure_input!(reward.is_finite(), "`reward` must be finite; got {reward}");
        let observation = self.encode_observation(observation)?;
        Ok(&self.actions[self.agent.step(reward, &observation) as usize])
    }

    fn encode_observation(&self, observation: &Value) -> Result<Vec<u32>> {
        let encoded = self.encoder.encode_observation(observation);
        encoded.map_err(|cause| Error::input(format!("invalid observation: {cause}")))
    }

    /// Writes one line `{"action": ...}` to `output` for each line of `input`, until it ends. Blank
    /// lines are skipped.
    ///
    /// # Errors
    /// With the number of the first invalid line, or if `output` cannot be written.
    pub fn serve_lines(&mut self, mut input: impl BufRead, mut output: impl Write) -> Result<()> {
        let mut line = Vec::new();
        for line_number in 1u64.. {
            line.clear();
            let length =
                input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line);
            if length.map_err(|error| Error::input(format!("cannot read stdin: {error}")))? == 0 {
                break;
            } else if line.trim_ascii().is_empty() && line.len() <= MAX_LINE_BYTES {
                continue;
            }
            let action = self.handle_line(&line);
            let action =
                action.map_err(|error| error.with_context(format!("line {line_number}")))?;
            let response = format!("{}\n", json!({ "action": action }));
            let written = output.write_all(response.as_bytes()).and_then(|()| output.flush());
            written.map_err(Error::from_write_error)?;
        }
        Ok(())
    }

    fn handle_line(&mut self, line: &[u8]) -> Result<&Value> {
        ensure_input!(line.len() <= MAX_LINE_BYTES, "over the limit of {MAX_LINE_BYTES} bytes");
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        check_size_limits(line).map_err(Error::input)?;
        let request: Value = serde_json::from_slice(line).map_err(|error| {
            Error::input(format!("not valid JSON: {}", format_syntax_error(line, &error)))
        })?;
        let observation = request.get("observation").filter(|value| !value.is_null());
        match (&request["reset"], observation, request["reward"].as_f64()) {
            (Value::Bool(true), ..) => self.reset(observation),
            (Value::Bool(false) | Value::Null, Some(observation), Some(reward)) => {
                self.step(observation, reward)
            }
            _ => Err(Error::input(format!(
                r#"expected {{"reset": true}} or {{"observation": ..., "reward": NUMBER}}; got {}"#,
                format_excerpt(&request)
            ))),
        }
    }
}
