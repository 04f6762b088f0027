//! Registrations, replication, endpoints and the run directory.
//!
//! A [`Ladder`] defines how one case is run. The rest is generic over ladders: a [`Catalog`]
//! converts a [`Registration`] or an [`Ablation`] into a validated [`Design`], and a [`Job`] runs
//! designs and writes a [`RunDirectory`] with a [`Summary`].
//!
//! This crate must not depend on any specific component, world or ladder.

mod ablation;
mod block;
mod catalog;
mod error;
mod expression;
mod files;
mod ladder;
mod measures;
mod metrics;
mod model_files;
mod presentation;
mod registration;
mod run;
mod stage;
mod summary;
mod validation;

pub use ablation::{Ablation, Sweep};
pub use block::{Block, CaseRun};
pub use catalog::{Catalog, Overrides};
pub use error::{Error, InvalidSetting};
pub use files::{is_absent_or_empty, read_bytes, write_file_atomically};
pub use ladder::{Adaptation, ArmComparator, Design, Experiment, Ladder, Preamble};
pub use metrics::Metric;
pub use model_files::{add_model_splits, is_file_name};
pub use presentation::{CostPlot, Presentation, RecoveryPlot};
pub use registration::{
    Arm, ComponentId, EXTERNAL, Endpoint, Outcome, ParsedRegistration, Registration, RunPolicy,
    Settings, Split, parse_setting,
};
pub use run::{
    Event, Job, MetricDifference, RecordedVerdict, ReplayResult, Replayer, Reporter, Reproduction,
    RunDiff, RunDirectory, RungDiff, SettingChange, Shard, StoredRung, VerdictChange, verify_run,
};
pub use rungs_packet::run::{Measure, Scale};
pub use stage::{Part, Plugins, Stage};
pub use summary::{EndpointResult, MetricEstimate, Row, RungSummary, Summary};
