//! Compares two sources of packets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use rungs_packet::Sealed;
use serde::Serialize;
use serde_json::{Value, json};

use super::filter::{PacketFilter, format_case_suffix};
use crate::error::ensure_input;
use crate::{Error, Result};

/// The maximum number of differences listed per packet. Further ones are only counted.
const MAX_LISTED_DIFFERENCES: usize = 12;
/// Keys that change with any upstream change, so their differences are counted separately.
const PROVENANCE_KEYS: [&str; 3] = ["digest", "parents", "registration"];

/// The differences between two sources of packets.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Diff {
    /// The number of equal packets.
    pub same: usize,
    /// The number of packets that differ only in their provenance.
    pub provenance_only: usize,
    /// The packets with different values.
    pub changed: Vec<ChangedPacket>,
    /// The names of the packets that only the first source has.
    pub only_old: Vec<String>,
    /// The names of the packets that only the second source has.
    pub only_new: Vec<String>,
}

/// A packet whose values differ between the sources.
#[derive(Debug, Clone, Serialize)]
pub struct ChangedPacket {
    /// The packet's kind and case.
    pub packet: String,
    /// The first differences.
    pub values: Vec<Difference>,
    /// The number of differences omitted from `values`.
    pub more: usize,
}

/// One value that differs.
#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    /// The path of the value within the packet.
    pub path: String,
    /// The value in the first source.
    pub old: Value,
    /// The value in the second source.
    pub new: Value,
}

/// Unmatched packets by file index and name, stored as JSON text, which is smaller than a `Value`.
type PendingPackets = BTreeMap<(usize, String), VecDeque<String>>;

fn format_packet_name(packet: &Sealed) -> String {
    format!("{}{}", packet.kind, format_case_suffix(packet))
}

impl ChangedPacket {
    fn compare_values(&mut self, path: &str, old: &Value, new: &Value) {
        match (old, new) {
            (Value::Object(old_items), Value::Object(new_items)) => {
                let keys: BTreeSet<_> = old_items.keys().chain(new_items.keys()).collect();
                for key in keys
                    .into_iter()
                    .filter(|key| !path.is_empty() || !PROVENANCE_KEYS.contains(&key.as_str()))
                {
                    self.compare_values(&format!("{path}.{key}"), &old[key], &new[key]);
                }
            }
            (Value::Array(old_items), Value::Array(new_items)) if old_items != new_items => {
                for index in 0..old_items.len().max(new_items.len()) {
                    self.compare_values(&format!("{path}[{index}]"), &old[index], &new[index]);
                }
                // A missing element reads as null, so an appended null changes only the length.
                self.compare_values(
                    &format!("{path}.length"),
                    &old_items.len().into(),
                    &new_items.len().into(),
                );
            }
            // 1 and 1.0 have the same canonical form, and therefore the same digest.
            _ if old == new || old.as_f64().is_some_and(|old| new.as_f64() == Some(old)) => {}
            _ if self.values.len() == MAX_LISTED_DIFFERENCES => self.more += 1,
            _ => self.values.push(Difference {
                path: path[1..].into(),
                old: old.clone(),
                new: new.clone(),
            }),
        }
    }
}

impl Diff {
    fn compare_packets(&mut self, old: &str, new: &Sealed) -> Result<()> {
        let (old, mut changed) = (
            serde_json::from_str::<Value>(old).map_err(Error::input)?,
            ChangedPacket { packet: format_packet_name(new), values: Vec::new(), more: 0 },
        );
        let new = json!(new);
        changed.compare_values("", &old, &new);
        if !changed.values.is_empty() {
            self.changed.push(changed);
        } else if PROVENANCE_KEYS.iter().all(|key| old[key] == new[key]) {
            self.same += 1;
        } else {
            self.provenance_only += 1;
        }
        Ok(())
    }
}

/// Compares `old` and `new`, pairing packets of the same kind and case in order. If each source has
/// exactly one packet, the two are always paired.
///
/// # Errors
/// If a source cannot be read, or no packet matches `filter`.
pub fn diff_packets([old, new]: [&Path; 2], filter: &PacketFilter) -> Result<Diff> {
    ensure_input!(old != new || old != Path::new("-"), "only one source can be stdin");
    let (mut pending, mut counts) = (PendingPackets::new(), [0, 0]);
    filter.for_each_match::<Error>(old, |location, packet| {
        counts[0] += 1;
        pending
            .entry((location.file_index, format_packet_name(&packet)))
            .or_default()
            .push_back(packet.to_line());
        Ok(())
    })?;
    let (mut diff, mut unmatched) = (Diff::default(), None);
    filter.for_each_match::<Error>(new, |location, packet| {
        counts[1] += 1;
        match pending
            .get_mut(&(location.file_index, format_packet_name(&packet)))
            .and_then(VecDeque::pop_front)
        {
            Some(old) => return diff.compare_packets(&old, &packet),
            None => diff.only_new.push(format_packet_name(&packet)),
        }
        unmatched = Some(packet);
        Ok(())
    })?;
    ensure_input!(counts != [0, 0], "no packet matches these filters");
    let mut remaining =
        pending.iter().flat_map(|((_, name), lines)| lines.iter().map(move |line| (name, line)));
    if let ([1, 1], Some(new), Some((_, old))) = (counts, &unmatched, remaining.clone().next()) {
        diff.only_new.clear();
        diff.compare_packets(old, new)?;
        remaining.next();
    }
    diff.only_old = remaining.map(|(name, _)| name.clone()).collect();
    Ok(diff)
}
