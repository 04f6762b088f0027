//! Tests that commands exit cleanly on a closed pipe, full disk, read-only directory or SIGINT.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::{fs::PermissionsExt, process::ExitStatusExt};
use std::process::{Command, Output, Stdio};

use crate::registration::RUNG;
use crate::support::{Sandbox, send_signal};

/// Every command that needs no external data. `OUT` is a placeholder for a new output path.
const COMMANDS: [&str; 18] = [
    "--help",
    "run mine.toml --keep 1 --out OUT",
    "list",
    "show agentic-0d",
    "register mine.toml --lock OUT",
    "ablate mine.toml --remove optic --keep 0 --out OUT",
    "diagnose log.csv --report OUT.html",
    "admit trials.csv",
    "power --gap 0.9",
    "simulate direct",
    "alfworld play",
    "packet check run",
    "packet show run",
    "packet diff run run",
    "conform --worlds 20 --component relic='sh serve.sh'",
    "verify run",
    "replay run",
    "merge shard --out OUT",
];

fn create_populated_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("mine.toml", RUNG);
    sandbox
        .write_file("log.csv", sandbox.capture_stdout("simulate direct --episodes 20 --steps 10"));
    sandbox.write_file("trials.csv", "context,action,reward\na,x,1\na,y,0\nb,x,0\nb,y,1\n");
    sandbox
        .write_file("serve.sh", format!("tee -a heard | '{}' serve", env!("CARGO_BIN_EXE_rungs")));
    sandbox.capture_stdout(
        "run mine.toml --keep 1 --out run --component relic='sh serve.sh' --threads 1",
    );
    sandbox.write_file("task.json", sandbox.read_file("heard").lines().next().unwrap());
    sandbox.write_file("serve.sh", format!("exec '{}' serve", env!("CARGO_BIN_EXE_rungs")));
    fs::remove_dir_all(sandbox.resolve_path("run")).unwrap();
    sandbox.capture_stdout("run mine.toml --keep 1 --out run");
    sandbox.capture_stdout("run mine.toml --keep 1 --out shard --shard 1/1");
    sandbox
}

/// Returns the write end of a pipe whose read end is closed.
fn create_closed_pipe() -> Stdio {
    io::pipe().unwrap().1.into()
}

fn extract_status_and_stderr(output: Output) -> (Option<i32>, String) {
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn closed_pipe_exits_silently_and_full_disk_reports_error() {
    let (sandbox, mut names) = (create_populated_sandbox(), 0..);
    let mut run_redirected = |line: &str, stdout: Stdio, stderr: Stdio| {
        let line = line.replace("OUT", &format!("out-{}", names.next().unwrap()));
        let stdin = File::open(sandbox.resolve_path("task.json")).unwrap();
        extract_status_and_stderr(
            sandbox
                .build_command(&line)
                .stdin(stdin)
                .stdout(stdout)
                .stderr(stderr)
                .output()
                .unwrap(),
        )
    };
    for line in COMMANDS.into_iter().chain(["serve"]) {
        let (status, error_output) = run_redirected(line, create_closed_pipe(), Stdio::piped());
        assert!(
            status == Some(0) && !error_output.contains("error"),
            "{line}: {status:?} {error_output}"
        );
        assert_eq!(
            run_redirected(
                &format!("{line} --json -vv"),
                create_closed_pipe(),
                create_closed_pipe()
            )
            .0,
            Some(0),
            "{line}"
        );
        let (status, error_output) =
            run_redirected(line, File::create("/dev/full").unwrap().into(), Stdio::piped());
        assert!(
            status == Some(1) && error_output.contains("cannot write"),
            "{line}: {status:?} {error_output}"
        );
    }
}

#[test]
fn closed_pipe_preserves_failure_status() {
    let sandbox = create_populated_sandbox();
    sandbox.write_file("run/notes.txt", "");
    sandbox.write_file("bad.json", "{}");
    for (status, line) in [
        (1, "verify run"),
        (1, "replay run"),
        (1, "packet check bad.json"),
        (1, "conform --component relic=true"),
        (1, "run mine.toml --check --set control=shuffled-rewards"),
        (2, "show nothing"),
        (2, "walk"),
    ] {
        let mut command = sandbox.build_command(&format!("{line} --json"));
        let exit_status =
            command.stdout(create_closed_pipe()).stderr(create_closed_pipe()).status().unwrap();
        assert_eq!(exit_status.code(), Some(status), "{line}");
    }
}

fn set_mode_recursively(sandbox: &Sandbox, mode: &str) {
    assert!(
        Command::new("chmod")
            .args(["-R", mode])
            .arg(sandbox.resolve_path(""))
            .status()
            .unwrap()
            .success()
    );
}

/// Runs `line` with file permissions enforced. As root, this drops `CAP_DAC_OVERRIDE`.
fn run_with_permission_checks(sandbox: &Sandbox, line: &str) -> (Option<i32>, String) {
    let probe = tempfile::NamedTempFile::new().unwrap();
    fs::set_permissions(&probe, Permissions::from_mode(0o400)).unwrap();
    let is_root = fs::write(&probe, "").is_ok();
    let setpriv = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"];
    extract_status_and_stderr(
        sandbox.build_wrapped_command(if is_root { &setpriv } else { &[] }, line).output().unwrap(),
    )
}

#[test]
fn read_only_directory_fails_only_writing_commands() {
    let sandbox = create_populated_sandbox();
    set_mode_recursively(&sandbox, "a-w");
    let results = COMMANDS.map(|line| run_with_permission_checks(&sandbox, line));
    set_mode_recursively(&sandbox, "u+w");
    for (line, (status, error_output)) in COMMANDS.iter().zip(results) {
        let writes = line.contains("OUT");
        let reports_path = error_output.contains("cannot write") && error_output.contains("OUT");
        assert_eq!((status, reports_path), (Some(writes.into()), writes), "{line}: {error_output}");
    }
}

#[test]
fn failed_write_preserves_existing_file() {
    let sandbox = create_populated_sandbox();
    sandbox.write_file("page.html", "earlier");
    sandbox.write_file("rungs.lock", "# earlier\n");
    let before = sandbox.read_files("");
    for (line, file) in
        [("diagnose log.csv --report page.html", "page.html"), ("register mine.toml", "rungs.lock")]
    {
        assert!(sandbox.run_with_ulimit("-f 0", 1, line).contains(&format!("cannot write {file}")));
        fs::set_permissions(sandbox.resolve_path(file), Permissions::from_mode(0o444)).unwrap();
        assert_eq!(run_with_permission_checks(&sandbox, line).0, Some(1), "{line}");
    }
    sandbox.run_with_ulimit("-f 8", 1, "merge shard --out merged");
    assert_eq!(sandbox.read_files(""), before);
}

#[test]
fn sigint_during_input_exits_without_output() {
    let sandbox = create_populated_sandbox();
    let packets = sandbox.read_file("run/rungs/mine/packets.jsonl");
    let rows = "context,action,reward\n".to_owned() + &"a,x,1\n".repeat(50_000);
    for (line, input) in [
        ("packet check", packets.repeat(10)),
        ("packet diff - run", packets.repeat(10)),
        ("admit -", rows),
        (
            "diagnose - --report page.html",
            sandbox.capture_stdout("simulate direct --episodes 1000"),
        ),
        ("serve", "\n".repeat(200_000)),
    ] {
        // Tests that a shell runs in the background inherit an ignored SIGINT disposition.
        let mut command = sandbox.build_wrapped_command(&["env", "--default-signal=INT"], line);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // `input` exceeds the pipe buffer, so the command is reading when the signal arrives.
        stdin.write_all(input.as_bytes()).unwrap();
        send_signal(&child, "INT");
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.signal(), &output.stdout[..]), (Some(2), &b""[..]), "{line}");
    }
    assert!(!sandbox.resolve_path("page.html").exists());
}

#[test]
fn interrupted_merge_or_replay_leaves_no_output() {
    use rungs_harness::{Error, Job, Plugins};
    let (sandbox, catalog) = (
        create_populated_sandbox(),
        rungs_api::catalog::DataPaths::default().build_catalog(&Plugins::default()),
    );
    let job = Job { should_stop: &|| true, ..Job::default() };
    let merged = job.merge_shards(
        &catalog,
        &[sandbox.resolve_path("shard")],
        &sandbox.resolve_path("merged"),
    );
    assert!(matches!(merged, Err(Error::Interrupted)));
    assert!(
        !sandbox.resolve_path("merged").exists()
            && !sandbox.resolve_path("merged.partial").exists()
    );
    assert!(matches!(
        job.reproduce_run(&catalog, &sandbox.resolve_path("run")),
        Err(Error::Interrupted)
    ));
}
