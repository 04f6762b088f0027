//! The four verdicts that a component can have.

use std::fmt::{self, Debug, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Payload, Text, Upgrade};

/// The type that a role can admit.
pub trait Extension:
    Debug + Clone + PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static
{
    /// The packet kind of the verdict that contains this extension.
    const VERDICT: &'static str;
    /// The version of that kind.
    const VERSION: u32;
    /// The upgrades of that kind, as in [`Payload::UPGRADES`].
    const UPGRADES: &'static [Upgrade] = &[];
    /// The reason for a rejection or an abstention.
    type Reason: Debug
        + Display
        + Clone
        + PartialEq
        + Serialize
        + DeserializeOwned
        + JsonSchema
        + Send
        + Sync;

    /// Builds a small example value.
    fn build_example() -> Self;
}

/// A component's decision. A crash or a timeout is a [`Fault`](crate::Fault), never a verdict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verdict", rename_all = "kebab-case", deny_unknown_fields, bound = "")]
pub enum Verdict<E: Extension> {
    /// The gate was passed.
    Admitted {
        /// The admitted extension.
        extension: E,
    },
    /// The evidence shows that the gate is not met.
    Rejected {
        /// The reason for the rejection.
        reason: E::Reason,
    },
    /// The component ran, and the evidence is inconclusive.
    Abstained {
        /// The reason for the abstention.
        reason: E::Reason,
    },
    /// The component was skipped, because an upstream component admitted nothing.
    NotEvaluated {
        /// The role that admitted nothing.
        upstream: Text,
    },
}

impl<E: Extension> Verdict<E> {
    /// Returns the extension if the verdict is `Admitted`.
    pub fn as_admitted(&self) -> Option<&E> {
        match self {
            Self::Admitted { extension } => Some(extension),
            _ => None,
        }
    }

    /// Returns the reason for a rejection or an abstention.
    pub fn reason(&self) -> Option<&E::Reason> {
        match self {
            Self::Rejected { reason } | Self::Abstained { reason } => Some(reason),
            _ => None,
        }
    }
}

impl<E: Extension> Display for Verdict<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Admitted { .. } => write!(f, "admitted"),
            Self::Rejected { reason } => write!(f, "rejected: {reason}"),
            Self::Abstained { reason } => write!(f, "abstained: {reason}"),
            Self::NotEvaluated { upstream } => {
                write!(f, "not evaluated: {upstream} admitted nothing")
            }
        }
    }
}

impl<E: Extension> Payload for Verdict<E> {
    const KIND: &'static str = E::VERDICT;
    const VERSION: u32 = E::VERSION;
    const UPGRADES: &'static [Upgrade] = E::UPGRADES;

    fn build_example() -> Self {
        Self::Admitted { extension: E::build_example() }
    }
}
