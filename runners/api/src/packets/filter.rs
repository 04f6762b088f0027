//! Selects packets by kind and case.

use std::path::Path;

use rungs_packet::{Sealed, ValidationError};

use super::read::{self, PacketLocation};
use crate::error::ensure_input;
use crate::{Error, Result};

/// Conditions that a packet must all meet. `None` matches any packet.
#[derive(Debug, Clone, Default)]
pub struct PacketFilter {
    /// The packet's kind, such as `relic.verdict`.
    pub kind: Option<&'static str>,
    /// The split of its case.
    pub split: Option<String>,
    /// The zero-based index of its case.
    pub index: Option<u64>,
    /// The arm that produced it.
    pub arm: Option<String>,
}

impl PacketFilter {
    fn matches_packet(&self, packet: &Sealed) -> bool {
        let case = packet.case.as_ref();
        self.kind.is_none_or(|kind| kind == packet.kind)
            && self
                .split
                .as_deref()
                .is_none_or(|split| case.is_some_and(|case| *case.split == *split))
            && self.index.is_none_or(|index| case.is_some_and(|case| case.index == index))
            && self.arm.as_deref().is_none_or(|arm| case.is_some_and(|case| *case.arm == *arm))
    }

    /// Calls `visit` on each matching packet of `source`. An unreadable envelope is an error.
    pub(super) fn for_each_match<E: From<Error>>(
        &self,
        source: &Path,
        mut visit: impl FnMut(PacketLocation, Sealed) -> Result<(), E>,
    ) -> Result<(), E> {
        let filter_packet = |packet: Result<Sealed, ValidationError>| {
            packet.map(|sealed| self.matches_packet(&sealed).then_some(sealed))
        };
        read::for_each_packet(source, filter_packet, |location, packet| {
            let packet = packet.map_err(|error| Error::input(format!("{location}: {error}")))?;
            packet.map_or(Ok(()), |packet| visit(location, packet))
        })
    }
}

/// Formats the case of `packet` as a heading suffix; empty if it has no case.
pub fn format_case_suffix(packet: &Sealed) -> String {
    let case = packet.case.as_ref();
    case.map_or_default(|case| format!(" ({} {}, arm {})", case.split, case.index, case.arm))
}

/// Calls `visit` on each packet of `source` that matches `filter`, in order.
///
/// # Errors
/// If `source` cannot be read, no packet matches, or `visit` fails.
pub fn select_packets<E: From<Error>>(
    source: &Path,
    filter: &PacketFilter,
    mut visit: impl FnMut(PacketLocation, Sealed) -> Result<(), E>,
) -> Result<(), E> {
    let mut has_match = false;
    filter.for_each_match(source, |location, packet| {
        has_match = true;
        visit(location, packet)
    })?;
    ensure_input!(has_match, "no packet of {} matches these filters", source.display());
    Ok(())
}
