//! Writing and reading run directories.
//!
//! A rung's `packets.jsonl` is also its journal. It has a header that ends in a `run.plan`, then
//! one section per block, each ending in a `run.tally`. Resuming truncates it after the last
//! complete section, a shard contains every Nth section, and merging interleaves the sections.

mod diff;
mod directory;
mod execute;
mod job;
mod journal;
mod launch;
mod lines;
mod merge;
mod recorded;
mod replay;
mod reproduce;
mod resume;
mod shard;
mod staging;
mod verify;

pub use diff::{MetricDifference, RunDiff, RungDiff, SettingChange};
pub use directory::{Reporter, RunDirectory, StoredRung};
pub use job::{Event, Job};
pub use recorded::{RecordedVerdict, Replayer};
pub use replay::{ReplayResult, VerdictChange};
pub use reproduce::Reproduction;
pub use shard::Shard;
pub use verify::verify_run;
