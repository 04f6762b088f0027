//! Terminal text for packets, their validation and their differences.

use rungs_api::packets::{
    ChangedPacket, CheckReport, Diff, PacketLocation, abbreviate_packet, format_case_suffix,
    format_inline,
};
use rungs_packet::Sealed;
use serde_json::Value;

const MAX_LISTED_ERRORS: usize = 20;

/// Formats `packet` in abbreviated form, with its `location` and any validation error.
pub fn format_packet(location: &PacketLocation, packet: &Sealed) -> String {
    let text = abbreviate_packet(packet);
    let (heading, contents) = text.split_once('\n').unwrap_or((&text, ""));
    let parents: Vec<_> = packet.parents.iter().map(|parent| parent.to_short_hex()).collect();
    let (digest, parents) = (packet.digest.to_short_hex(), format_inline(&parents.into()));
    let error_line =
        packet.validate_contents().err().map_or_default(|error| format!("  REFUSED: {error}\n"));
    format!(
        "{heading}{}\n{contents}\n  digest: {digest}, parents: {parents}\n  at: {location}\n{error_line}",
        format_case_suffix(packet)
    )
}

/// Formats the counts of a valid `report`, or the first errors of an invalid one.
pub fn format_check_report(report: &CheckReport) -> String {
    let CheckReport { valid, packets, parents, parents_elsewhere, errors } = report;
    if *valid {
        return format!(
            "Valid. Packets: {packets}. Parents checked: {parents}. Parents not in the source: {parents_elsewhere}."
        );
    }
    let (first, rest) = errors.split_at(errors.len().min(MAX_LISTED_ERRORS));
    let more = (!rest.is_empty()).then(|| format!("\nand {} more; --json lists them", rest.len()));
    first.join("\n") + &more.unwrap_or_default()
}

/// Formats each difference of `diff`, followed by the totals.
pub fn format_diff(diff: &Diff) -> String {
    // Numbers are printed at full precision, because they may differ only in the last digit.
    let format_value = |value: &Value| {
        if value.is_number() { value.to_string() } else { format_inline(value) }
    };
    let mut lines = Vec::new();
    for ChangedPacket { packet, values, more } in &diff.changed {
        lines.push(packet.clone());
        lines.extend(values.iter().map(|difference| {
            format!(
                "  {}: {} -> {}",
                difference.path,
                format_value(&difference.old),
                format_value(&difference.new)
            )
        }));
        lines.extend((*more > 0).then(|| format!("  and {more} more")));
    }
    lines.extend(diff.only_old.iter().map(|packet| format!("only in the first: {packet}")));
    lines.extend(diff.only_new.iter().map(|packet| format!("only in the second: {packet}")));
    lines.push(format!(
        "Changed: {}. Other provenance only: {}. The same: {}. Unmatched: {}.",
        diff.changed.len(),
        diff.provenance_only,
        diff.same,
        diff.only_old.len() + diff.only_new.len()
    ));
    lines.join("\n")
}
