//! The provenance of packets.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Digest;

/// The provenance of a packet.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    /// The producer's name: a role, or `role/variant`.
    pub producer: Arc<str>,
    /// The digest of the registration under which the packet was produced.
    pub registration: Digest,
    /// The case that the packet refers to; absent for a rung-level packet.
    pub case: Option<Case>,
}

impl Origin {
    /// Creates the origin of a packet from `producer` that belongs to no registered run.
    pub fn new_unregistered(producer: &str) -> Self {
        Self { producer: producer.into(), registration: Digest::from_bytes(b""), case: None }
    }

    /// Returns a copy with the same registration and case, and the given `producer`.
    pub fn with_producer(&self, producer: impl Into<Arc<str>>) -> Self {
        Self { producer: producer.into(), registration: self.registration, case: self.case.clone() }
    }
}

/// One world, game or replication of a split.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// The split's name.
    pub split: Arc<str>,
    /// The zero-based index in the split.
    pub index: u64,
    /// The arm that produced the packet. Later arms with the same settings may reuse it.
    pub arm: Arc<str>,
}
