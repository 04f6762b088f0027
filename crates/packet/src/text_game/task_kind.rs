//! The task types of text games.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A task type, as parsed from the task description.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum TaskKind {
    /// Put an object in a receptacle.
    Place,
    /// Examine an object under a lamp.
    Look,
    /// Put a cleaned object in a receptacle.
    Clean,
    /// Put a heated object in a receptacle.
    Heat,
    /// Put a cooled object in a receptacle.
    Cool,
    /// Put two objects of one type in a receptacle.
    Two,
}

impl fmt::Display for TaskKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
