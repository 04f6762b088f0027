//! Shards: the partitions of a run's blocks.

use std::{fmt, str::FromStr};

use rungs_packet::run::Plan;
use serde::{Deserialize, Serialize};

use crate::block::{BlockSpan, iter_block_spans};

/// One partition of a run, formatted as `2/7` with a 1-based index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub(super) index: u32,
    pub(super) count: u32,
}

impl Shard {
    /// The maximum number of shards in a run.
    pub const MAX: u32 = 1000;

    /// Returns the 0-based index of the shard, out of `count`, that owns `span`.
    pub(super) fn get_owner_index(count: u32, span: &BlockSpan) -> usize {
        (span.number % u64::from(count)) as usize
    }

    /// Iterates in order over the blocks of `shard`, or over all blocks if it is `None`.
    pub(super) fn iter_spans(
        shard: Option<Self>,
        plan: &Plan,
    ) -> impl Iterator<Item = BlockSpan> + Send {
        iter_block_spans(plan).filter(move |span| {
            shard.is_none_or(|shard| {
                Self::get_owner_index(shard.count, span) + 1 == shard.index as usize
            })
        })
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('/');
        let shard =
            parts.and_then(|(i, n)| Some(Self { index: i.parse().ok()?, count: n.parse().ok()? }));
        shard.filter(|s| (1..=s.count).contains(&s.index) && s.count <= Self::MAX).ok_or_else(
            || {
                format!(
                    "a shard must be I/N, with I from 1 to N and N at most {}, such as 2/7",
                    Self::MAX
                )
            },
        )
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> String {
        shard.to_string()
    }
}
