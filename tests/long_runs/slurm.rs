//! Tests of Slurm submission against a mock `sbatch`.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::Sandbox;

/// Submits a run with `flags` to an `sbatch` that prints `response`. Returns the exit status, the
/// combined output, and the arguments of each call.
fn submit_run(flags: &str, response: &str) -> (i32, String, Vec<String>) {
    let sandbox = Sandbox::new();
    sandbox.write_file("response", response);
    sandbox.write_file(
        "sbatch",
        "#!/bin/sh\necho \"$*${SBATCH_ARRAY_INX:+ --array}\" >> calls\n/bin/cat response\n",
    );
    fs::set_permissions(sandbox.resolve_path("sbatch"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = sandbox.build_command(&format!("run agentic-0d --out run --slurm {flags}"));
    command.env("PATH", sandbox.resolve_path("")).env("SBATCH_ARRAY_INX", "1-2");
    let output = command.output().unwrap();
    let calls = sandbox.read_file("calls").lines().map(str::to_owned).collect();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text, calls)
}

#[test]
fn dependency_and_array_options_apply_only_to_shards() {
    for options in [
        "--dependency=afterok:7 --array=1-8%2",
        "--dependency afterok:7 --array 1-8%2",
        "-d afterok:7 -a1-8%2",
        "--dep=afterok:7 -a 1-8%2",
    ] {
        let flags: String = options.split(' ').map(|word| format!("--sbatch={word} ")).collect();
        let (status, _, calls) = submit_run(&format!("{flags} --sbatch=--deadline=now"), "123\n");
        assert_eq!((status, calls.len()), (0, 2));
        assert!(calls[0].ends_with(&format!("{options} --deadline=now")), "{}", calls[0]);
        let expected = "--kill-on-invalid-dep=yes --deadline=now --dependency=afterok:123";
        assert!(calls[1].ends_with(expected), "{}", calls[1]);
    }
}

#[test]
fn requeued_jobs_append_to_their_logs() {
    let (_, _, calls) = submit_run("", "123\n");
    assert_eq!(calls.iter().filter(|call| call.contains("--open-mode=append")).count(), 2);
}

#[test]
fn job_id_and_cluster_are_parsed() {
    for response in [
        "123;west\n",
        "Maintenance on 3 May\n123;west\nBye\n",
        "Submitted batch job 123 on cluster west\n",
    ] {
        let (status, text, calls) = submit_run("--sbatch=-Meast,west --sbatch=--quiet", response);
        assert!(status == 0 && text.contains("job 123 on cluster west"), "{text}");
        let expected = "--kill-on-invalid-dep=yes --clusters=west --dependency=afterok:123";
        assert!(calls[0].ends_with("-Meast,west") && calls[1].ends_with(expected), "{calls:?}");
    }
}

#[test]
fn merge_is_not_submitted_without_unique_job_id() {
    for response in ["", "Welcome\n", "12\n34\n"] {
        let (status, text, calls) = submit_run("", response);
        assert_eq!((status, calls.len()), (1, 1));
        assert!(text.contains("expected one job id"), "{text}");
    }
}
