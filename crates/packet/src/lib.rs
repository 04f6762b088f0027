//! Versioned packets with their validation, digests and JSON Schemas: the only interface between
//! components and worlds.
//!
//! - A [`Packet`] wraps a [`Payload`] with its [`Origin`], parents and [`Uncertainty`].
//! - A [`Role`] defines the payload types of one workflow stage. A [`Component`] implements the
//!   role, a [`Source`] responds to its requests, and [`converse`] passes messages between them.
//! - An [`Interface`] applies the four checks, and is the only constructor of an [`Input`].
//!
//! This crate must not depend on how verdicts are computed or how evidence is produced.

mod catalog;
mod component;
mod digest;
mod envelope;
mod field;
mod interface;
mod json;
mod origin;
mod packet;
mod payload;
mod protocol;
mod role;
mod sealed;
mod uncertainty;
mod upstream;
mod validation_error;
mod verdict;

pub mod candidate;
pub mod clic;
pub mod dial;
pub mod extend;
pub mod extension;
pub mod monitor;
pub mod optic;
pub mod regime;
pub mod relic;
pub mod run;
pub mod text_game;

pub use catalog::{Kind, list_kinds};
pub use component::{Component, Fault, Source, Step};
pub use digest::Digest;
pub use field::read_field;
pub use interface::{Input, Interface};
pub use json::{MAX_MEGABYTES, SizeLimitError, check_size_limits, format_syntax_error};
pub use origin::{Case, Origin};
pub use packet::{AnyPacket, Link, Packet};
pub use payload::{Payload, Upgrade, read_body};
pub use protocol::{EvidenceRetention, TaskOutcome, converse};
pub use role::Role;
pub use sealed::Sealed;
pub use uncertainty::{Estimate, Text, Uncertainty};
pub use upstream::Upstream;
pub use validation_error::ValidationError;
pub use verdict::{Extension, Verdict};
