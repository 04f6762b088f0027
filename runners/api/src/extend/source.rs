//! Resolves a name or a command to an environment.

use std::path::Path;

use rungs_harness::{is_file_name, read_bytes};
use rungs_packet::extend::Environment;
use rungs_process::Limits;
use rungs_worlds::finite::{Model, build_task, list_task_names};
use serde_json::Value;

use super::description::SpaceDescription;
use super::process::ProcessEnvironment;
use crate::error::ensure_input;
use crate::{Error, ErrorClass, Result};

/// The environment variable that names the Python interpreter for a Gymnasium id.
const PYTHON_VARIABLE: &str = "RUNGS_PYTHON";

/// The environment in which an agent is extended.
pub enum EnvironmentSource<'a> {
    /// A built-in environment or a `.pomdp` file, which the run directory can simulate again.
    Model(Box<LoadedModel>),
    /// Any other environment, whose episodes are recorded.
    Live(LiveEnvironment<'a>),
}

/// A parsed model.
pub struct LoadedModel {
    pub(super) name: String,
    /// The contents of its file; empty for a built-in environment.
    pub(super) bytes: Vec<u8>,
    pub(super) model: Model,
}

/// An environment that the caller implements. It is called on the caller's thread only.
pub struct LiveEnvironment<'a> {
    /// The name that the run directory and its report have.
    pub name: String,
    /// The environment.
    pub environment: Box<dyn Environment + 'a>,
    /// The JSON value of each action, which the policy returns.
    pub actions: Vec<Value>,
    /// The type of an action in the environment's language. It is saved with the policy, unread.
    pub action_type: Option<Value>,
}

fn has_version_suffix(name: &str) -> bool {
    name.rsplit_once("-v").is_some_and(|(_, version)| version.parse::<u32>().is_ok())
}

impl EnvironmentSource<'_> {
    /// Returns whether `name` is not a Gymnasium id. An id ends in `-vN` or contains `:`, and is not
    /// the name of a file.
    pub fn is_model_name(name: &str) -> bool {
        Path::new(name).is_file()
            || crate::files::has_suffix(Path::new(name), &["pomdp"])
            || !(has_version_suffix(name) || name.contains(':'))
    }

    /// Opens `name`: a built-in environment, a `.pomdp` file, or a Gymnasium id, which runs in a
    /// Python process under `limits`.
    ///
    /// # Errors
    /// If `name` is none of these, or the environment is invalid or does not start.
    pub fn from_name(name: &str, limits: &Limits) -> Result<Self> {
        if !Self::is_model_name(name) {
            return Self::from_gymnasium_id(name, limits);
        } else if let Some(model) = build_task(name) {
            let name = name.to_ascii_lowercase();
            return Ok(Self::Model(Box::new(LoadedModel { name, bytes: Vec::new(), model })));
        }
        let path = Path::new(name);
        ensure_input!(
            is_file_name(name) || path.is_file(),
            "`{name}` is not a .pomdp file, a Gymnasium id with its version (such as FrozenLake-v1) or a built-in environment ({})",
            list_task_names().join(", ")
        );
        ensure_input!(
            !crate::files::has_suffix(path, &["py", "js", "sh", "jl", "r"]),
            "{name} is not a .pomdp file; run a program with --command, as in --command 'python3 my_environment.py'"
        );
        let bytes = read_bytes(path, Model::MAX_FILE_MEGABYTES)?;
        let model = Model::parse_file(name, &bytes).map_err(Error::input)?;
        // A run directory holds no path, and the name must not be read as a built-in one.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = if is_file_name(&name) { name.into() } else { format!("{name}.pomdp") };
        Ok(Self::Model(Box::new(LoadedModel { name, bytes, model })))
    }

    /// Spawns the shell command line `command` as an environment.
    ///
    /// # Errors
    /// If the process does not respond with valid spaces.
    pub fn from_command(command: &str, limits: &Limits) -> Result<Self> {
        Ok(Self::from_process("process", ProcessEnvironment::spawn_command(command, limits)?))
    }

    fn from_process(name: &str, process: ProcessEnvironment) -> Self {
        let SpaceDescription { actions, action_type, .. } = process.description().clone();
        let environment = Box::new(process);
        Self::Live(LiveEnvironment { name: name.into(), environment, actions, action_type })
    }

    fn from_gymnasium_id(id: &str, limits: &Limits) -> Result<Self> {
        let python = std::env::var(PYTHON_VARIABLE).ok().filter(|python| !python.is_empty());
        let python = python.as_deref().unwrap_or("python3");
        let command =
            shlex::try_join(["exec", python, "-m", "rungs.gym", id]).map_err(Error::input)?;
        match ProcessEnvironment::spawn_command(&command, limits) {
            Ok(process) => Ok(Self::from_process(id, process)),
            Err(error) if error.class() == ErrorClass::Fault => Err(Error::input(format!(
                "`{id}` is read as a Gymnasium id, which needs the Python packages rungs and gymnasium in `{python}`; install them, or set {PYTHON_VARIABLE} to an interpreter that has them\n{error}"
            ))),
            Err(error) => Err(error),
        }
    }
}
