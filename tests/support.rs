//! Shared helpers that run the `rungs` binary in a temporary directory.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::Value;

/// Returns the workspace root directory.
pub(crate) fn get_workspace_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().to_owned()
}

/// Resolves `path` relative to `../shared/data`. Panics if the result does not exist.
pub(crate) fn resolve_shared_path(path: &str) -> String {
    let path = get_workspace_root().join("../shared/data").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path.display().to_string()
}

/// Polls `condition` until it is true. Panics with `timeout_message` after about 90 seconds.
pub(crate) fn wait_until(timeout_message: &str, mut condition: impl FnMut() -> bool) {
    let sleep_one_interval = || std::thread::sleep(std::time::Duration::from_millis(1));
    assert!(
        (0..90_000).any(|_| condition() || (sleep_one_interval(), false).1),
        "{timeout_message}"
    );
}

/// Sends the signal `name`, such as `INT`, to `child`.
pub(crate) fn send_signal(child: &Child, name: &str) {
    let command_line = format!("kill -s {name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &command_line]).status().unwrap().success());
}

/// A temporary working directory, initially empty.
pub(crate) struct Sandbox(tempfile::TempDir);

/// The exit status and captured output of a command.
pub(crate) struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn resolve_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.resolve_path(name), contents).unwrap();
    }

    pub(crate) fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.resolve_path(name)).unwrap()
    }

    /// Builds a `rungs` command from `command_line`, which is split with shell quoting rules.
    pub(crate) fn build_command(&self, command_line: &str) -> Command {
        self.build_wrapped_command(&[], command_line)
    }

    /// Builds a `rungs` command from `command_line`, prefixed with the arguments in `wrapper`.
    pub(crate) fn build_wrapped_command(&self, wrapper: &[&str], command_line: &str) -> Command {
        let arguments = [wrapper, &[env!("CARGO_BIN_EXE_rungs")]].concat();
        let mut command = Command::new(arguments[0]);
        command.args(&arguments[1..]).args(shlex::split(command_line).unwrap());
        command.current_dir(&self.0).env_remove("ALFWORLD_DATA");
        command
    }

    /// Runs `command_line` under the `ulimit` option `limit`, such as `-f 1`, asserts that it exits
    /// with `status`, and returns its stderr.
    pub(crate) fn run_with_ulimit(&self, limit: &str, status: i32, command_line: &str) -> String {
        // With SIGXFSZ ignored, a file size limit fails a write part-way, like a full disk.
        let script = format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" \"$@\"");
        let output =
            self.build_wrapped_command(&["sh", "-c", &script], command_line).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(status), "rungs {command_line:.200}\n{stderr:.2000}");
        stderr
    }

    pub(crate) fn run_command(&self, command_line: &str) -> CommandOutput {
        self.run_with_input(command_line, "")
    }

    pub(crate) fn run_with_input(&self, command_line: &str, input: &str) -> CommandOutput {
        let mut command = self.build_command(command_line);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output().unwrap()
        });
        let decode_utf8 = |bytes| String::from_utf8(bytes).unwrap();
        CommandOutput {
            status: output.status.code().unwrap(),
            stdout: decode_utf8(output.stdout),
            stderr: decode_utf8(output.stderr),
        }
    }

    /// Runs `command_line`, asserts that it succeeds, and returns its stdout.
    pub(crate) fn capture_stdout(&self, command_line: &str) -> String {
        let output = self.run_command(command_line);
        assert_eq!(output.status, 0, "rungs {command_line}\n{}", output.stderr);
        output.stdout
    }

    /// Runs `command_line` with `--json`, asserts that it succeeds, and returns the parsed stdout.
    pub(crate) fn capture_json(&self, command_line: &str) -> Value {
        serde_json::from_str(&self.capture_stdout(&format!("{command_line} --json"))).unwrap()
    }

    /// Runs `command_line`, asserts that it exits with `status`, and returns its stderr.
    pub(crate) fn capture_stderr(&self, status: i32, command_line: &str) -> String {
        let output = self.run_command(command_line);
        assert_eq!(output.status, status, "rungs {command_line}\n{}", output.stderr);
        output.stderr
    }
}

impl Sandbox {
    /// Reads all files under `directory` recursively, keyed by relative path.
    pub(crate) fn read_files(
        &self,
        directory: &str,
    ) -> std::collections::BTreeMap<String, Vec<u8>> {
        let (root, mut files) = (self.resolve_path(directory), std::collections::BTreeMap::new());
        let mut pending = vec![root.clone()];
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else {
                let name = path.strip_prefix(&root).unwrap().display().to_string();
                files.insert(name, fs::read(path).unwrap());
            }
        }
        files
    }

    /// Asserts that the directories `left` and `right` contain byte-identical files.
    #[track_caller]
    pub(crate) fn assert_directories_equal(&self, left: &str, right: &str) {
        let (left, right) = (self.read_files(left), self.read_files(right));
        assert_eq!(left.keys().collect::<Vec<_>>(), right.keys().collect::<Vec<_>>());
        left.iter().for_each(|(name, bytes)| assert!(*bytes == right[name], "{name} differs"));
    }
}
