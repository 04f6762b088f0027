//! Tests that killed, sharded and Slurm runs are byte-identical to an uninterrupted local run.

mod slurm;

use std::{
    fs,
    process::{Child, Stdio},
    thread::sleep,
    time::Duration,
};

use insta::assert_snapshot;
use rand::RngExt;
use rungs_stats::Seed;

use crate::support::{Sandbox, send_signal, wait_until};

const JOB: &str = "run agentic-0d.2 dial-url-0 agentic-0b --replications 300 --keep 2";
const JOURNAL: &str = "rungs/agentic-0d.2/packets.jsonl";

fn create_reference_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout(&format!("{JOB} --out plain"));
    sandbox
}

fn spawn_command(sandbox: &Sandbox, line: &str) -> Child {
    sandbox.build_command(line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

fn get_journal_size(sandbox: &Sandbox, directory: &str) -> u64 {
    fs::metadata(sandbox.resolve_path(directory).join(JOURNAL)).map_or(0, |metadata| metadata.len())
}

#[test]
fn resumed_run_is_byte_identical_after_50_random_kills() {
    let (sandbox, mut stream) = (create_reference_run(), Seed::new("kills").to_stream());
    let (mut kills, mut round) = (0, 0);
    while kills < 50 {
        let out = format!("killed-{round}");
        let mut child = spawn_command(&sandbox, &format!("{JOB} --out {out} --resume"));
        // The longer delays let the run make progress on a slow machine.
        sleep(Duration::from_micros(stream.random_range(0..1000) << stream.random_range(4..10)));
        child.kill().unwrap();
        kills += usize::from(child.wait().unwrap().code().is_none());
        if kills == 50 {
            sandbox.capture_stdout(&format!("{JOB} --out {out} --resume"));
        }
        if sandbox.resolve_path(&out).exists() {
            sandbox.assert_directories_equal("plain", &out);
            round += 1;
        }
    }
    assert!(round > 0);
}

#[test]
fn run_resumes_after_disk_full() {
    let sandbox = create_reference_run();
    let message = sandbox.run_with_ulimit("-f 300", 1, &format!("{JOB} --out full"));
    assert!(message.contains("--out full --resume"), "{message}");
    assert!(
        !sandbox.resolve_path("full").exists() && get_journal_size(&sandbox, "full.partial") > 0
    );

    assert!(sandbox.capture_stderr(2, &format!("{JOB} --out full")).contains("unfinished run"));
    let changed = sandbox.capture_stderr(2, &format!("{JOB} --out full --resume --seed other"));
    assert!(changed.contains(r#"and is now "other""#), "{changed}");
    sandbox.capture_stdout(&format!("{JOB} --out full --resume"));
    sandbox.assert_directories_equal("plain", "full");
    assert!(!sandbox.resolve_path("full.partial").exists());
}

#[test]
fn resume_verifies_finished_directory() {
    let sandbox = Sandbox::new();
    let line = "run agentic-0d.2 --replications 8 --keep 1 --out run --resume";
    assert_eq!(sandbox.capture_json(line), sandbox.capture_json(line));
    let path = format!("run/{JOURNAL}");
    let text = sandbox.read_file(&path);
    let last_line_start = text.trim_end().rfind('\n').unwrap() + 1;
    for length in [last_line_start, text.len() - 9, 0] {
        sandbox.write_file(&path, &text[..length]);
        assert!(sandbox.capture_stderr(1, line).contains(JOURNAL));
    }
}

#[test]
fn rejects_models_that_no_rung_uses() {
    let sandbox = Sandbox::new();
    let model = "discount: 0.9\nvalues: reward\nstates: 2\nactions: 2\nobservations: 2\n\
                 T: * uniform\nO: * uniform\nR: 0 : * : * : * 1\n";
    fs::create_dir(sandbox.resolve_path("models")).unwrap();
    sandbox.write_file("models/coin.pomdp", model);
    for line in [
        "run agentic-0d --models missing.pomdp",
        "run dial-url-1 --models models",
        "ablate agentic-0d --remove optic --models models",
    ] {
        assert!(sandbox.capture_stderr(2, line).contains("--models applies only to `dial-url-3`"));
    }
    for line in [
        "run agentic-0d dial-url-3 --models ./models/",
        "ablate dial-url-3 --force-null --models models/coin.pomdp",
        "run extend --models models",
    ] {
        assert!(sandbox.capture_stdout(&format!("{line} --dry-run")).contains("coin-revealed"));
    }
}

#[test]
fn sigint_exits_cleanly_and_preserves_journal() {
    let sandbox = Sandbox::new();
    let child =
        spawn_command(&sandbox, "run agentic-0d.2 --replications 200000 --keep 0 --out long");
    wait_until("nothing was written", || get_journal_size(&sandbox, "long.partial") > 0);
    let concurrent_error = sandbox
        .capture_stderr(2, "run agentic-0d.2 --replications 200000 --keep 0 --out long --resume");
    send_signal(&child, "INT");
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--resume"));
    assert!(!sandbox.resolve_path("long").exists() && concurrent_error.contains("another process"));
}

#[test]
fn merge_is_byte_identical_and_reports_invalid_shards() {
    let sandbox = create_reference_run();
    for index in 1..=7 {
        sandbox.capture_stdout(&format!("{JOB} --shard {index}/7 --out parts/{index}"));
    }
    sandbox.capture_stdout("verify parts/3");
    sandbox.capture_stdout("merge parts --out merged");
    sandbox.assert_directories_equal("plain", "merged");

    sandbox.capture_stdout(&format!("{JOB} --shard 5/7 --seed other --out other"));
    let invalid_merge =
        "merge other parts/1 parts/2 parts/2 parts/3 parts/6 parts/7 plain --out wrong";
    assert_snapshot!(sandbox.capture_stderr(2, invalid_merge));
    let journal = format!("parts/4/{JOURNAL}");
    sandbox.write_file(
        &journal,
        sandbox.read_file(&journal).replacen(r#""admitted":["#, r#""admitted":[1"#, 1),
    );
    assert!(sandbox.capture_stderr(1, "merge parts --out wrong").contains(&journal));
    assert!(
        !sandbox.resolve_path("wrong").exists() && !sandbox.resolve_path("wrong.partial").exists()
    );
}

const METACHARACTER_PATH: &str = r#"it's a "run" $(touch hacked) 100%j"#;

#[test]
fn dry_run_prints_scripts_without_submitting() {
    let sandbox = Sandbox::new();
    let out = shlex::try_quote(METACHARACTER_PATH).unwrap();
    let plan = sandbox
        .capture_json(&format!("{JOB} --out {out} --slurm --shards=3 --sbatch --time=5 --dry-run"));
    let parse_last_line = |job: &str| {
        shlex::split(plan[job]["script"].as_str().unwrap().lines().last().unwrap()).unwrap()
    };
    let expected = format!("{JOB} --json --resume --shard $SLURM_ARRAY_TASK_ID/3 --out");
    let array = parse_last_line("array");
    assert_eq!(array[2..array.len() - 1].join(" "), expected);
    assert!(parse_last_line("merge").last().unwrap().ends_with(METACHARACTER_PATH));
    assert_eq!(plan["array"]["options"].as_array().unwrap()[3..], ["--array=1-3", "--time=5"]);
    assert!(sandbox.read_files("").is_empty());
}

#[test]
#[ignore = "needs Slurm: see .ci/slurm"]
fn slurm_run_is_byte_identical() {
    let sandbox = create_reference_run();
    sandbox.capture_stdout(&format!(
        "{JOB} --out {} --slurm --shards 3",
        shlex::try_quote(METACHARACTER_PATH).unwrap()
    ));
    wait_until("nothing was merged", || sandbox.resolve_path(METACHARACTER_PATH).exists());
    sandbox.assert_directories_equal("plain", METACHARACTER_PATH);
    assert!(!sandbox.resolve_path("hacked").exists());
}
