//! Reading `packets.jsonl` section by section.

use std::{collections::BTreeSet, path::Path};

use rungs_packet::run::{Plan, Tally};
use rungs_packet::{Digest, Packet, Payload};

use super::lines::{SectionTerminator, ValidatedPacket, ValidatingReader, ValidationMode};
use crate::block::BlockSpan;
use crate::summary::Totals;
use crate::{Error, Shard};

/// A callback for each line read. Returning an error aborts the read.
pub(super) type LineSink<'a> = &'a mut dyn FnMut(&str) -> Result<(), Error>;

/// A reader of a rung's packets, positioned after the header.
pub(super) struct Journal {
    pub lines: ValidatingReader,
    pub plan: Packet<Plan>,
    header: BTreeSet<Digest>,
}

impl Journal {
    pub(super) fn open(path: &Path, mode: ValidationMode, sink: LineSink) -> Result<Self, Error> {
        let mut lines = ValidatingReader::open(path, mode)?;
        let (Some(SectionTerminator::Plan(plan)), mut header) =
            read_section(&mut lines, &BTreeSet::new(), sink)?
        else {
            return Err(lines.make_error(format!("a `{}` is missing before this", Plan::KIND)));
        };
        header.insert(plan.digest());
        Ok(Self { lines, plan, header })
    }

    /// Reads the next section, which must belong to `span`, and returns its tally.
    pub(super) fn read_block(
        &mut self,
        span: &BlockSpan,
        sink: LineSink,
    ) -> Result<Packet<Tally>, Error> {
        let tally = match read_section(&mut self.lines, &self.header, sink)?.0 {
            Some(SectionTerminator::Tally(tally)) if tally.body().block == span.number => tally,
            _ => {
                return Err(self
                    .lines
                    .make_error(format!("block {} is missing before this", span.number)));
            }
        };
        if !tally.has_parent(&*self.plan)
            || tally.origin().registration != self.plan.origin().registration
        {
            return Err(self.lines.make_error("this tally belongs to a different plan"));
        }
        let rows = tally.body().arms.values().chain(tally.body().differences.values());
        if rows.flat_map(|row| row.values()).any(|sums| sums.0 > span.case_count()) {
            return Err(self.lines.make_error("this tally counts more cases than its block has"));
        }
        Ok(tally)
    }

    /// Reads all blocks of `shard`, and sums their tallies by split.
    pub(super) fn read_totals(
        &mut self,
        shard: Option<Shard>,
        sink: LineSink,
    ) -> Result<Vec<Totals>, Error> {
        let plan = self.plan.clone();
        let mut totals = vec![Totals::default(); plan.body().splits.len()];
        for span in Shard::iter_spans(shard, plan.body()) {
            totals[span.split].add_tally(self.read_block(&span, sink)?.body());
        }
        self.expect_eof().map(|()| totals)
    }

    pub(super) fn expect_eof(&mut self) -> Result<(), Error> {
        match self.lines.read_line()? {
            Some(_) => Err(self.lines.make_error("unexpected line after the last block")),
            None => Ok(()),
        }
    }
}

/// Reads through the next plan or tally, or to EOF. Returns it and the digests that precede it.
fn read_section(
    lines: &mut ValidatingReader,
    header: &BTreeSet<Digest>,
    sink: LineSink,
) -> Result<(Option<SectionTerminator>, BTreeSet<Digest>), Error> {
    let (mut digests, mut first_registration) = (BTreeSet::new(), None);
    while let Some((text, packet)) = lines.read_line()? {
        sink(&text)?;
        let Some(ValidatedPacket { digest, registration, parents, terminator }) = packet else {
            continue;
        };
        if lines.mode == ValidationMode::Full {
            let is_known = |parent| digests.contains(parent) || header.contains(parent);
            if let Some(parent) = parents.iter().find(|&parent| !is_known(parent)) {
                let cause =
                    format!("provenance check: parent {} is missing", parent.to_short_hex());
                return Err(lines.make_error(cause));
            }
            if *first_registration.get_or_insert(registration) != registration {
                return Err(
                    lines.make_error("provenance check: the packet has a different registration")
                );
            }
            if terminator.is_some() && !digests.is_subset(&parents.into_iter().collect()) {
                return Err(
                    lines.make_error("provenance check: a packet was added before this one")
                );
            }
        }
        if terminator.is_some() {
            return Ok((terminator, digests));
        }
        if header.contains(&digest) || !digests.insert(digest) {
            return Err(lines.make_error("duplicate packet"));
        }
    }
    Ok((None, digests))
}
