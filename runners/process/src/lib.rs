//! Components and worlds as external processes that exchange packets as JSON Lines, with one
//! response line per request line.
//!
//! - A [`Program`] wraps a command line as a component of any role, or as a world.
//! - A [`Connection`] exchanges lines of any content with one process, such as an environment.
//! - A [`Server`] implements the process side of the protocol for a component written in Rust.
//!
//! `docs/packets.md` specifies the protocol. Commands come only from the caller, and files are read
//! only to hash them, so stored data cannot cause a program to be executed.

mod child;
mod connection;
mod failure;
mod fingerprint;
mod program;
mod server;
mod shell;
mod wire;

pub use child::Limits;
pub use connection::Connection;
pub use program::Program;
pub use server::{FromSealed, Server};
pub use wire::decode_measures;

/// The settings table sent to a process.
pub type Settings = serde_json::Map<String, serde_json::Value>;
