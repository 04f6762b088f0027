//! Reading the tallies of a stored rung by split.

use std::iter::Peekable;

use rungs_packet::Packet;
use rungs_packet::run::{Sums, Tally};
use rungs_stats::Moments;

use crate::block::{BlockSpan, iter_block_spans};
use crate::run::{journal::Journal, lines::ValidationMode};
use crate::{Error, StoredRung};

pub(super) fn get_moments(tally: &Tally, arm: &str, measure: &str) -> Moments {
    let sums = tally.arms.get(arm).and_then(|row| row.get(measure));
    sums.map_or_default(|&Sums(count, sum, squares)| Moments { count, sum, squares })
}

pub(super) fn open_journal(rung: &StoredRung) -> Result<Journal, Error> {
    Journal::open(&rung.get_packets_path(), ValidationMode::TerminatorsOnly, &mut |_| Ok(()))
}

/// Reads the tallies of a rung, one split at a time.
pub(super) struct TallyReader<'a> {
    rung: &'a StoredRung,
    journal: Journal,
    spans: Peekable<Box<dyn Iterator<Item = BlockSpan> + 'a>>,
    /// The split of the last tally read.
    split: usize,
}

impl<'a> TallyReader<'a> {
    pub(super) fn open(rung: &'a StoredRung) -> Result<Self, Error> {
        let spans: Box<dyn Iterator<Item = BlockSpan>> = Box::new(iter_block_spans(rung.plan()));
        Ok(Self { rung, journal: open_journal(rung)?, spans: spans.peekable(), split: 0 })
    }

    /// Returns the next tally of `split`, or `None` after its last.
    pub(super) fn read_tally(&mut self, split: usize) -> Result<Option<Packet<Tally>>, Error> {
        if split < self.split {
            // The other run lists its splits in another order.
            *self = Self::open(self.rung)?;
        }
        while let Some(span) = self.spans.next_if(|span| span.split <= split) {
            let tally = self.journal.read_block(&span, &mut |_| Ok(()))?;
            self.split = span.split;
            if span.split == split {
                return Ok(Some(tally));
            }
        }
        Ok(None)
    }
}
