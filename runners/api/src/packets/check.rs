//! Validates packets and their links to their parents.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rungs_packet::{Case, Digest, Payload, Sealed, ValidationError, run::Plan};
use serde::Serialize;

use super::read::{self, PacketLocation};
use crate::{Error, Result};

/// Validation stops after this number of errors.
pub const MAX_ERRORS: usize = 10_000;

/// The result of [`check_packets`].
#[derive(Debug, Clone, Default, Serialize)]
pub struct CheckReport {
    /// Whether `errors` is empty.
    pub valid: bool,
    /// The number of packets that were checked.
    pub packets: usize,
    /// The number of parent links that resolved within the same source and were checked.
    pub parents: usize,
    /// The number of parent links that did not resolve within the same source.
    pub parents_elsewhere: usize,
    /// Each validation error, with its location.
    #[serde(rename = "refusals")]
    pub errors: Vec<String>,
}

/// The fields of a packet that are retained to check its parents after all packets are read.
struct Envelope {
    is_plan: bool,
    digest: Digest,
    registration: Digest,
    case: Option<Case>,
    parents: Vec<Digest>,
}

impl Envelope {
    /// Runs the single-packet checks. An invalid packet's envelope is still returned, as a parent.
    fn validate_packet(
        packet: Result<Sealed, ValidationError>,
    ) -> (Option<Self>, Option<ValidationError>) {
        let packet = match packet {
            Ok(packet) => packet,
            Err(error) => return (None, Some(error)),
        };
        let error = packet.validate_contents().err();
        let Sealed { kind, digest, registration, case, parents, .. } = packet;
        (Some(Self { is_plan: kind == Plan::KIND, digest, registration, case, parents }), error)
    }

    fn find_parent_mismatch(&self, parent: &Self) -> Option<&'static str> {
        let cases = self.case.as_ref().zip(parent.case.as_ref());
        if self.registration != parent.registration {
            Some("was made under another registration")
        } else if cases.is_some_and(|(a, b)| (&a.split, a.index) != (&b.split, b.index)) {
            Some("is about another case")
        } else {
            None
        }
    }
}

impl CheckReport {
    fn record_error(
        &mut self,
        location: &PacketLocation,
        error: ValidationError,
    ) -> Result<(), EarlyExit> {
        self.errors.push(format!("{location}: {error}"));
        if self.errors.len() < MAX_ERRORS { Ok(()) } else { Err(EarlyExit::TooManyErrors) }
    }

    fn check_source(&mut self, source: &Path) -> Result<(), EarlyExit> {
        let mut envelopes = Vec::new();
        read::for_each_packet::<_, EarlyExit>(
            source,
            Envelope::validate_packet,
            |location, (envelope, error)| {
                self.packets += 1;
                error.map_or(Ok(()), |error| self.record_error(&location, error))?;
                envelopes.extend(envelope.map(|envelope| (location, envelope)));
                Ok(())
            },
        )?;
        // A file that contains a plan was written by a run, so it must contain every parent.
        let plans = envelopes.iter().filter(|(_, envelope)| envelope.is_plan);
        let complete_files: BTreeSet<_> = plans.map(|(location, _)| location.file_index).collect();
        let by_digest: BTreeMap<_, _> =
            envelopes.iter().map(|(_, envelope)| (envelope.digest, envelope)).collect();
        for (location, child) in &envelopes {
            for digest in &child.parents {
                let parent = by_digest.get(digest);
                self.parents += usize::from(parent.is_some());
                self.parents_elsewhere += usize::from(parent.is_none());
                let missing = complete_files.contains(&location.file_index).then_some("is missing");
                if let Some(cause) =
                    parent.map_or(missing, |parent| child.find_parent_mismatch(parent))
                {
                    let cause = format!("parent {} {cause}", digest.to_short_hex());
                    self.record_error(location, ValidationError::Provenance(cause))?;
                }
            }
        }
        Ok(())
    }
}

/// The reason that a source was not checked to its end.
enum EarlyExit {
    TooManyErrors,
    Unreadable(Error),
}

impl From<Error> for EarlyExit {
    fn from(error: Error) -> Self {
        Self::Unreadable(error)
    }
}

/// Checks the version, type, uncertainty and provenance of each packet in `sources`.
///
/// # Errors
/// If a source cannot be read as JSON. Invalid packets are listed in the report.
pub fn check_packets(sources: &[PathBuf]) -> Result<CheckReport> {
    let mut report = CheckReport::default();
    match sources.iter().try_for_each(|source| report.check_source(source)) {
        Err(EarlyExit::Unreadable(error)) => Err(error),
        Ok(()) | Err(EarlyExit::TooManyErrors) => {
            Ok(CheckReport { valid: report.errors.is_empty(), ..report })
        }
    }
}
