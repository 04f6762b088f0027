//! Tests that each subprocess fault is reported and leaves no running process.

use std::process::Stdio;

use super::format_component_flag;
use crate::support::{Sandbox, send_signal, wait_until};

const VERDICT: &str = r#"{"kind":"clic.verdict","version":1,"body":{"verdict":"abstained","reason":{"type":"witness"}},"uncertainty":{"type":"exact"}}"#;

/// Returns the flags for a CLIC subprocess that spawns a child, writes a line to stderr and then
/// runs the shell code `fault_script`. `timeout` is in seconds.
fn format_faulty_component_flags(fault_script: &str, timeout: f64) -> String {
    let script = format!(
        "sleep 600 & echo $$ $! > draft; mv draft pids; echo my last words >&2; {fault_script}"
    );
    format!("--timeout {timeout} {}", format_component_flag("clic", &script))
}

fn format_faulty_run_command(fault_script: &str, timeout: f64) -> String {
    format!(
        "run agentic-0d --out run --threads 1 {}",
        format_faulty_component_flags(fault_script, timeout)
    )
}

fn assert_processes_terminated(sandbox: &Sandbox) {
    for pid in sandbox.read_file("pids").split_whitespace() {
        // An orphaned process remains a zombie until it is reaped.
        let read_stat = || std::fs::read_to_string(format!("/proc/{pid}/stat"));
        wait_until("a subprocess is still running", || {
            read_stat().map_or(true, |stat| stat.contains(") Z"))
        });
    }
}

#[test]
fn faults_report_stderr_and_terminate_subprocesses() {
    let build_response_script = |line: &str| format!("read -r task; echo '{line}'; wait");
    let cases = [
        (
            "read -r task; exit 3".into(),
            60.0,
            "crash: the process exited before responding (exit status: 3)",
        ),
        ("exit 0".into(), 60.0, "crash:"),
        ("no-such-program".into(), 60.0, "(exit status: 127)"),
        ("read -r task; wait".into(), 2.0, "hang: no complete line within 2s"),
        ("wait".into(), 2.0, "not reading: the process left its stdin unread"),
        (format!("echo '{VERDICT}'; wait"), 60.0, "not reading: the process wrote"),
        ("kill $!; exec >&-; exec sleep 600".into(), 60.0, "closed pipe"),
        (build_response_script("hello"), 60.0, "malformed response: not valid JSON"),
        (
            build_response_script(
                &VERDICT.replace("}}", &format!(r#"}},"note":"{:200}","mean":NaN}}"#, "")),
            ),
            60.0,
            r#"a number is not finite near `","mean":NaN}"#,
        ),
        (build_response_script(&"[".repeat(200)), 60.0, "recursion limit"),
        (
            "read -r task; yes {}, | head -c 3000000 | tr -d '\\n'; echo".into(),
            60.0,
            "10000000 values",
        ),
        (
            build_response_script(&VERDICT.replace(":1,", ":2,")),
            60.0,
            "malformed response: version check",
        ),
        (
            build_response_script(&VERDICT.replace("clic.", "optic.")),
            60.0,
            "expected `clic.request` or `clic.verdict`",
        ),
        (
            build_response_script(&VERDICT.replace("uncertainty", "doubt")),
            60.0,
            "a verdict must have an `uncertainty`",
        ),
        (
            build_response_script(&VERDICT.replace(
                r#""exact""#,
                r#""estimated","method":"z","level":0.95,"intervals":[{"samples":80.0}]"#,
            )),
            60.0,
            "`uncertainty.intervals[0].samples` must be an integer",
        ),
        ("cat /dev/zero".into(), 60.0, "line too long"),
        (format!("read -r task; yes '{VERDICT}'"), 60.0, "extra output"),
        ("yes my last words >&2".into(), 60.0, "stderr overflow"),
    ];
    std::thread::scope(|scope| {
        for (fault_script, timeout, expected_message) in &cases {
            scope.spawn(move || {
                let sandbox = Sandbox::new();
                let message =
                    sandbox.capture_stderr(1, &format_faulty_run_command(fault_script, *timeout));
                for part in [
                    "fault in clic/external (case 0 of `admission`)",
                    expected_message,
                    "my last words",
                ] {
                    assert!(message.contains(part), "{fault_script}: no {part:?} in {message}");
                }
                assert!(message.len() < 3000 && !sandbox.resolve_path("run.partial").exists());
                assert_processes_terminated(&sandbox);
            });
        }
    });
}

#[test]
fn accepts_bom_blank_lines_and_crlf_in_responses() {
    let sandbox = Sandbox::new();
    let collect_metrics = |format: &str| {
        let script = format!("while read -r task; do printf '{format}' '{VERDICT}'; done");
        let line =
            format!("run agentic-0d --replications 2 {}", format_component_flag("clic", &script));
        sandbox.capture_json(&line)["rungs"][0]["metrics"].clone()
    };
    let expected = collect_metrics(r"%s\n");
    for format in [r"\357\273\277%s\r\n", r"\r\n %s \r\n\r\n"] {
        assert_eq!(collect_metrics(format), expected, "{format}");
    }
}

#[test]
fn kills_subprocess_that_does_not_exit() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout(&format_faulty_run_command(
        &format!("while read -r task; do echo '{VERDICT}'; done; wait"),
        60.0,
    ));
    assert_processes_terminated(&sandbox);
}

#[test]
fn signals_terminate_subprocesses() {
    let (sandbox, hang) = (Sandbox::new(), format_faulty_component_flags("wait", 600.0));
    sandbox.capture_stdout("run agentic-0d --replications 1 --out recorded");
    for (name, status) in [("INT", Some(130)), ("TERM", Some(130)), ("KILL", None)] {
        for command in [
            format!("run agentic-0d --threads 1 --out run-{name}"),
            format!("ablate agentic-0d --threads 1 --out ablate-{name}"),
            "replay recorded --threads 1".into(),
            "conform".into(),
        ] {
            let mut rungs = sandbox.build_command(&format!("{command} {hang}"));
            let mut rungs = rungs.stderr(Stdio::null()).spawn().unwrap();
            wait_until("the component never started", || sandbox.resolve_path("pids").exists());
            send_signal(&rungs, name);
            assert_eq!(rungs.wait().unwrap().code(), status, "{command}");
            assert_processes_terminated(&sandbox);
            std::fs::remove_file(sandbox.resolve_path("pids")).unwrap();
        }
        let path_exists = |directory: String| sandbox.resolve_path(&directory).exists();
        assert!(path_exists(format!("run-{name}.partial")) && !path_exists(format!("run-{name}")));
    }
}

#[test]
fn sigint_interrupts_unbounded_request_loop() {
    let sandbox = Sandbox::new();
    let request = r#"{"kind":"relic.request","version":1,"body":{"type":"trials","orders":[{"context":0,"action":0,"trials":1}]}}"#;
    let script = format!("while read -r line; do echo >> heard; echo '{request}'; done");
    let line = format!("conform --budget 50000 {}", format_component_flag("relic", &script));
    let mut rungs = sandbox.build_command(&line).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the component never started", || sandbox.resolve_path("heard").exists());
    send_signal(&rungs, "INT");
    assert_eq!(rungs.wait().unwrap().code(), Some(130));
    assert!(sandbox.read_file("heard").len() < 50_000);
}

#[test]
fn invalid_component_flags_exit_with_status_2() {
    let sandbox = Sandbox::new();
    for (flags, cause) in [
        ("--component relik=true", "expected a role"),
        ("--component relic=", "and a command"),
        ("--component relic=a --component relic=b", "which takes one"),
        ("--component relic=a --timeout 0", "above 0"),
        ("--component dial-url=a", "`dial-url`"),
    ] {
        let message = sandbox.capture_stderr(2, &format!("run agentic-0d {flags}"));
        assert!(message.contains(cause), "{message}");
    }
}
