//! Runs the workflow once, and saves it as a run directory.

use std::path::{Path, PathBuf};

use rungs_extend::{DEFAULT_GATE_STEPS, DEFAULT_STEPS, JOURNAL_FILE, SingleRun, Target};
use rungs_harness::{Design, Job, Overrides, ParsedRegistration, Settings, write_file_atomically};
use serde_json::{Value, json};

use super::policy_file::{POLICY_FILE, PolicyFile};
use super::result::ExtendResult;
use super::source::{EnvironmentSource, LiveEnvironment};
use crate::augment::write_extension;
use crate::catalog::DataPaths;
use crate::components::ExternalComponents;
use crate::error::ensure_input;
use crate::{Error, ErrorClass, Result};

/// The options of [`extend_agent`].
#[derive(Clone)]
pub struct ExtendOptions {
    /// The maximum number of steps of discovery.
    pub steps: u64,
    /// The maximum number of steps of the gate.
    pub gate_steps: u64,
    /// The discount factor. The default is the model's if it is in (0, 1), and otherwise 0.99.
    pub discount: Option<f64>,
    /// The maximum number of steps of an episode. The default follows from the discount factor.
    pub horizon: Option<u32>,
    /// The root of every random stream.
    pub seed: String,
    /// Overrides of the components' settings.
    pub set: Settings,
    /// The external components.
    pub components: ExternalComponents,
    /// The run directory. Without one, only the episodes before a fault are saved.
    pub output_directory: Option<PathBuf>,
    /// Whether to continue an unfinished run in `output_directory`.
    pub resume: bool,
}

impl Default for ExtendOptions {
    fn default() -> Self {
        Self {
            steps: DEFAULT_STEPS,
            gate_steps: DEFAULT_GATE_STEPS,
            discount: None,
            horizon: None,
            seed: "0".into(),
            set: Settings::new(),
            components: ExternalComponents::default(),
            output_directory: None,
            resume: false,
        }
    }
}

/// The progress of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The number of steps so far. Beyond `learning_budget`, they are the gate's.
    pub steps: u64,
    /// The maximum number of steps of discovery.
    pub learning_budget: u64,
}

/// The callbacks of [`extend_agent`].
#[derive(Clone, Copy)]
pub struct ExtendHooks<'a> {
    /// Called after each round, and every 100 steps of a live environment.
    pub on_progress: &'a dyn Fn(Progress),
    /// Polled as often; returning true stops the run in a resumable state.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
    /// Renders `report.html`.
    pub render_page: Option<fn(&ExtendResult) -> String>,
}

impl Default for ExtendHooks<'_> {
    fn default() -> Self {
        Self { on_progress: &|_| {}, should_stop: &|| false, render_page: None }
    }
}

/// Learns a policy with memory in `source`, and admits it if it beats the memoryless one.
///
/// # Errors
/// If an option is invalid, the environment or a component faults, the directory cannot be written,
/// or the run is stopped. The message says where the episodes so far are kept.
pub fn extend_agent(
    mut source: EnvironmentSource,
    options: &ExtendOptions,
    hooks: &ExtendHooks,
) -> Result<ExtendResult> {
    let design = build_design(&source, options)?;
    let temporary = match options.output_directory {
        Some(_) => None,
        None => Some(tempfile::tempdir().map_err(Error::from_write_error)?),
    };
    let path = (options.output_directory.clone())
        .or(temporary.as_ref().map(|directory| directory.path().join("run")))
        .unwrap_or_default();
    let error = match execute_design(&design, &mut source, &path, options, hooks) {
        Ok(result) => {
            let directory = temporary.is_none().then(|| path.display().to_string());
            return Ok(ExtendResult { directory, ..result });
        }
        Err(error) => error,
    };
    let journal = path.with_added_extension("partial").join(JOURNAL_FILE);
    if matches!(error.class(), ErrorClass::Input | ErrorClass::Check) || !journal.exists() {
        return Err(error);
    }
    drop(temporary.map(tempfile::TempDir::keep));
    let (journal, path) = (journal.display(), path.display());
    let message = format!(
        "{error}\nThe episodes so far are kept in {journal}: repeat the command with --out {path} --resume"
    );
    Err(Error::new(error.class(), message))
}

fn build_design(source: &EnvironmentSource, options: &ExtendOptions) -> Result<Design> {
    let (name, bytes, is_recorded) = match source {
        EnvironmentSource::Model(model) => (&model.name, &model.bytes[..], false),
        EnvironmentSource::Live(LiveEnvironment { name, environment, actions, .. }) => {
            let count = environment.spaces().actions.len();
            ensure_input!(actions.len() == count, "`actions` must have {count} values");
            (name, &[][..], true)
        }
    };
    let ExtendOptions { steps, gate_steps, discount, horizon, seed, set, components, .. } = options;
    // JSON would represent NaN as a missing value.
    ensure_input!(discount.is_none_or(f64::is_finite), "`discount` must be in (0, 1)");
    for key in ["world", "recorded"] {
        ensure_input!(!set.contains_key(key), "`{key}` is not a setting of a single run");
    }
    let settings = [
        ("world", json!(name)),
        ("recorded", json!(is_recorded)),
        ("steps", json!(steps)),
        ("gate_steps", json!(gate_steps)),
        ("discount", json!(discount)),
        ("horizon", json!(horizon)),
    ];
    let settings = settings.into_iter().filter(|(_, value)| !value.is_null());
    let settings = settings.map(|(key, value)| (key.to_owned(), value)).collect();
    let mut parsed = ParsedRegistration::from(SingleRun::build_registration(seed, settings));
    let ids = components.iter_ids().cloned().collect();
    Overrides { set: set.clone(), components: ids, ..Overrides::default() }.apply_to(&mut parsed);
    let catalog = components.build_catalog(&DataPaths::default());
    let catalog = catalog.with(SingleRun::new(components.plugins().clone(), None));
    let design = catalog.build_design_with(parsed, |_| Ok(bytes.to_vec()))?;
    components.check_used(std::slice::from_ref(&design))?;
    Ok(design)
}

fn execute_design(
    design: &Design,
    source: &mut EnvironmentSource,
    path: &Path,
    options: &ExtendOptions,
    hooks: &ExtendHooks,
) -> Result<ExtendResult> {
    let (name, target, actions, action_type) = match source {
        EnvironmentSource::Model(loaded) => {
            let actions = loaded.model.build_spaces().actions.into_iter().map(Value::from);
            (&loaded.name, Target::Model(&loaded.model), actions.collect(), None)
        }
        EnvironmentSource::Live(LiveEnvironment { name, environment, actions, action_type }) => {
            (&*name, Target::Live(&mut **environment), actions.clone(), action_type.clone())
        }
    };
    let on_progress = |steps| {
        (hooks.on_progress)(Progress { steps, learning_budget: options.steps });
        !(hooks.should_stop)()
    };
    let ladder = SingleRun::new(options.components.plugins().clone(), None);
    let job = Job { threads: 1, resume: options.resume, ..Job::default() };
    let mut new_result = None;
    let directory = job.run_prepared_design(design, path, JOURNAL_FILE, |staging| {
        let run = ladder.run_workflow(design, target, staging, &on_progress)?;
        let policy = PolicyFile::new(run.policy.clone(), actions, action_type);
        let result = ExtendResult::from_parts(name.clone(), run.outcome.body().clone(), policy);
        write_file_atomically(&staging.join(POLICY_FILE), result.policy.to_json().as_bytes())?;
        let extension_path = staging.join("extension.json");
        write_extension(&extension_path, result.policy.policy().extension.clone()).map_err(
            |error| rungs_harness::Error::Write {
                path: extension_path,
                cause: std::io::Error::other(error),
            },
        )?;
        if let Some(render_page) = hooks.render_page {
            write_file_atomically(&staging.join("report.html"), render_page(&result).as_bytes())?;
        }
        new_result = Some(result);
        Ok(run.into_experiment())
    })?;
    new_result.map_or_else(|| ExtendResult::from_directory(name.clone(), &directory), Ok)
}
