//! Reads and writes policy files. A policy is data: reading or running one executes nothing.

use std::path::Path;

use rungs_packet::extend::Policy;
use rungs_packet::{Packet, Sealed, check_size_limits, format_syntax_error};
use serde::Serialize;
use serde_json::Value;

use crate::augment::parse_extension;
use crate::error::ensure_input;
use crate::{Error, Result};

/// The name of the policy in a run directory.
pub(super) const POLICY_FILE: &str = "policy.json";
const FORMAT_VERSION: u64 = 1;
const MAX_FILE_MEGABYTES: u64 = 64;

/// A policy, with the value of each action in its environment.
#[derive(Debug, Clone)]
pub struct PolicyFile {
    packet: Packet<Policy>,
    actions: Vec<Value>,
    action_type: Option<Value>,
}

#[derive(Serialize)]
struct Contents<'a> {
    format: u64,
    actions: &'a [Value],
    #[serde(skip_serializing_if = "Option::is_none")]
    action_type: Option<&'a Value>,
    policy: Sealed,
}

impl PolicyFile {
    pub(super) fn new(
        packet: Packet<Policy>,
        actions: Vec<Value>,
        action_type: Option<Value>,
    ) -> Self {
        Self { packet, actions, action_type }
    }

    /// Reads `path`, which is a run directory of `extend` or its `policy.json`.
    ///
    /// # Errors
    /// If the file is missing, invalid or too large. The message names it.
    pub fn from_path(path: &Path) -> Result<Self> {
        let file = if path.is_dir() { path.join(POLICY_FILE) } else { path.to_owned() };
        ensure_input!(
            !path.is_dir() || file.is_file(),
            "{} has no {POLICY_FILE}: expected a directory that `rungs extend` has completed. A run with a learner stores no policy",
            path.display()
        );
        let bytes = rungs_harness::read_bytes(&file, MAX_FILE_MEGABYTES)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Self::from_json(&text).map_err(|error| error.with_context(file.display()))
    }

    /// Parses `json`, the contents of a policy file.
    ///
    /// # Errors
    /// If `json` is not a policy, was modified, or exceeds a limit.
    pub fn from_json(json: &str) -> Result<Self> {
        check_size_limits(json.as_bytes()).map_err(Error::input)?;
        let mut value: Value = serde_json::from_str(json).map_err(|error| {
            let cause = format_syntax_error(json.as_bytes(), &error);
            Error::input(format!("line {}: not valid JSON: {cause}", error.line()))
        })?;
        let (Some(format), true) = (value["format"].as_u64(), value["policy"].is_object()) else {
            return Err(Error::input(format!("expected the {POLICY_FILE} of `rungs extend`")));
        };
        ensure_input!(
            format == FORMAT_VERSION,
            "the policy has format {format}, and this build reads {FORMAT_VERSION}"
        );
        let sealed = Sealed::from_value(value["policy"].take()).map_err(Error::input)?;
        let packet = sealed.open::<Policy>().map_err(Error::input)?;
        let Policy { spaces, extension, .. } = packet.body();
        rungs_extend::check_spaces(spaces).map_err(Error::input)?;
        parse_extension(&serde_json::to_string(extension).map_err(Error::input)?)?;
        match value["actions"].take() {
            Value::Array(actions) if actions.len() == spaces.actions.len() => {
                Ok(Self { packet, actions, action_type: value.get("action_type").cloned() })
            }
            _ => Err(Error::input("`actions` must have one value for each action of the policy")),
        }
    }

    /// Returns the contents of a policy file.
    pub fn to_json(&self) -> String {
        let (actions, action_type, policy) =
            (&self.actions, self.action_type(), self.packet.seal());
        let contents = Contents { format: FORMAT_VERSION, actions, action_type, policy };
        serde_json::to_string(&contents).expect("all map keys in packets are strings") + "\n"
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        self.packet.body()
    }

    /// The value of each action. Those of a model are strings.
    pub fn actions(&self) -> &[Value] {
        &self.actions
    }

    /// The type of an action in the environment's language, if the environment gave one.
    pub fn action_type(&self) -> Option<&Value> {
        self.action_type.as_ref()
    }
}
