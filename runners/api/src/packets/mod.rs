//! Checking, selecting and comparing packets.
//!
//! A source is a file with one or more packets, a run directory, or `-` for stdin.

mod check;
mod diff;
mod filter;
mod read;

pub use check::{CheckReport, MAX_ERRORS, check_packets};
pub use diff::{ChangedPacket, Diff, Difference, diff_packets};
pub use filter::{PacketFilter, format_case_suffix, select_packets};
pub use read::PacketLocation;
pub use rungs_testkit::{format_inline, show as abbreviate_packet};
