//! End-to-end tests of the `rungs` binary, and tests of workspace invariants.

#![allow(clippy::unwrap_used)]

mod ablation;
mod admit;
mod admit_agents;
mod admit_cases;
mod alfworld_ladder;
mod alfworld_play;
mod ambiguous_logs;
mod compare;
mod components;
mod diagnose;
mod dial_url;
mod docs;
mod extend;
mod limits;
mod long_runs;
mod power;
mod registration;
mod report;
mod run_directory;
mod sequential;
mod stored;
mod support;
mod termination;
mod workspace;
