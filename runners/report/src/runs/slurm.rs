//! Terminal text for Slurm submissions.

use rungs_api::runs::{BatchJob, Submission, SubmittedJobs};

/// Formats the `sbatch` options and the script of each job.
pub fn format_submission(submission: &Submission) -> String {
    let format_job = |job: &BatchJob, extra_options| {
        format!("# sbatch {}{extra_options}\n{}", job.options.join(" "), job.script)
    };
    format_job(&submission.array, "")
        + "\n"
        + &format_job(&submission.merge, " --dependency=afterok:ARRAY")
}

/// Formats the ids and directories of `jobs`.
pub fn format_submitted_jobs(jobs: &SubmittedJobs) -> String {
    let SubmittedJobs { array_job, merge_job, cluster, output_directory, work_directory } = jobs;
    let cluster = cluster.as_ref().map_or_default(|name| format!(" on cluster {name}"));
    format!(
        "Submitted the shards as job {array_job} and their merge as job {merge_job}{cluster}.\n\
         Logs: {work_directory}\nResult: {output_directory}"
    )
}
