//! Operations on registered rungs and run directories.

mod launch;
mod registry;
mod replay;
mod sbatch;
mod slurm;
mod stored;

pub use launch::{
    RunOptions, RunPlan, RunResult, merge_shards, plan_ablation, plan_run, read_ablation,
};
pub use registry::{RegisteredRung, RungDetails, list_rungs, register_rung, show_rung};
pub use replay::{Replay, ReplayOptions, replay_run};
pub use slurm::{BatchJob, SlurmOptions, Submission, SubmittedJobs, plan_submission};
pub use stored::{Verification, VerifiedRung, diff_runs, read_packets, verify_run};
