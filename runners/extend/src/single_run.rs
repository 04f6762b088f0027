//! One run of the workflow on a user's environment, as a rung with one case.
//!
//! The workflow runs while the rung is prepared, so its packets are rung-level ones.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use rungs_harness::{
    Arm, Block, Design, Error, Experiment, Ladder, Measure, Plugins, Preamble, Registration,
    RunPolicy, Settings, Split, is_file_name,
};
use rungs_packet::extend::{Environment, Outcome, Policy};
use rungs_packet::{EvidenceRetention, Packet};
use rungs_worlds::finite::Model;

use crate::recording::{Playback, Recorder};
use crate::settings::{Configuration, RawSettings, load_model};
use crate::workflow::{Progress, Workflow, WorkflowError, WorkflowResult};

/// The minimum number of steps between two progress reports within a round.
const PROGRESS_INTERVAL: u64 = 100;

rungs_harness::measures! {
    /// The measures of the run.
    enum Measured {
        Admitted = ("admitted", Rate, "a policy with memory was admitted"),
        LearningSteps = ("learning_steps", Amount, "steps of discovery"),
        GateSteps = ("gate_steps", Amount, "steps that the gate used"),
    }
}

/// The ladder of the run directories that `rungs extend` writes. It has no registered rung.
pub struct SingleRun {
    plugins: Plugins,
    stored_directory: Option<PathBuf>,
}

/// The environment of a run.
pub enum Target<'a> {
    /// The model that the design names.
    Model(&'a Model),
    /// An environment whose episodes are recorded.
    Live(&'a mut dyn Environment),
}

/// The packets of a run.
pub struct CompletedRun {
    /// The result.
    pub outcome: Packet<Outcome>,
    /// The admitted policy, or else the memoryless one.
    pub policy: Packet<Policy>,
}

impl CompletedRun {
    /// Converts the run to what the harness saves.
    pub fn into_experiment(self) -> (Self, Preamble) {
        let packets = vec![self.outcome.to_link(), self.policy.to_link()];
        (self, Preamble { packets, ..Preamble::default() })
    }
}

impl Experiment for CompletedRun {
    fn run_block(&self, block: &mut Block) -> Result<(), Error> {
        let outcome = self.outcome.body();
        block.for_each_case(|case| {
            case.record_value(0, Measured::Admitted, outcome.abstention.is_none());
            case.record_value(0, Measured::LearningSteps, outcome.learning_steps as f64);
            case.record_value(0, Measured::GateSteps, outcome.gate_steps as f64);
            Ok(())
        })
    }
}

impl SingleRun {
    const ID: &str = "extend-run";

    /// Creates the ladder. `stored_directory` is the finished run whose recording a replay reads.
    pub fn new(plugins: Plugins, stored_directory: Option<PathBuf>) -> Self {
        Self { plugins, stored_directory }
    }

    /// Builds the registration of a run with `seed` and `settings`.
    pub fn build_registration(seed: &str, settings: Settings) -> Registration {
        Registration {
            id: "extend".into(),
            ladder: Self::ID.into(),
            question: "Does a policy with memory beat the best memoryless one?".into(),
            limits: String::new(),
            expected: rungs_harness::Outcome::NotTested,
            runs: RunPolicy::default(),
            seed: Some(seed.into()),
            replications: 1,
            primary: None,
            settings,
            splits: vec![Split {
                name: "environment".into(),
                replications: None,
                set: Settings::new(),
            }],
            arms: vec![Arm { name: "extend".into(), set: Settings::new() }],
            metrics: Vec::new(),
            endpoints: Vec::new(),
        }
    }

    fn parse_configuration(&self, design: &Design) -> Result<Configuration, Error> {
        let cells = design.parse_cells(|raw| Configuration::from_settings(raw, &self.plugins))?;
        let mut cells = cells.into_iter().flatten();
        cells.next().filter(|_| cells.next().is_none()).ok_or_else(|| {
            Error::Input(format!("a rung of `{}` must have one split and one arm", Self::ID))
        })
    }

    /// Runs the workflow of `design` on `target`. A live environment is recorded in `staging`, and
    /// an earlier recording there is continued. `on_progress` takes the number of steps so far, and
    /// returns whether to continue.
    ///
    /// # Errors
    /// If the environment or a component faults, a write fails, or `on_progress` returns false.
    pub fn run_workflow(
        &self,
        design: &Design,
        target: Target,
        staging: &Path,
        on_progress: &dyn Fn(u64) -> bool,
    ) -> Result<CompletedRun, Error> {
        let configuration = self.parse_configuration(design)?;
        match target {
            Target::Model(model) => run_on_model(&configuration, design, model, on_progress),
            Target::Live(environment) => {
                let mut recorder = Recorder::open_directory(staging, environment)?;
                let run = run_once(&configuration, design, &mut recorder, None, on_progress)?;
                recorder.finish_recording().map(|()| run)
            }
        }
    }
}

fn run_on_model(
    configuration: &Configuration,
    design: &Design,
    model: &Model,
    on_progress: &dyn Fn(u64) -> bool,
) -> Result<CompletedRun, Error> {
    let revealed = configuration.is_revealed.then(|| model.clone().into_fully_observable());
    let mut environment = configuration.create_environment(revealed.as_ref().unwrap_or(model));
    run_once(configuration, design, &mut environment, model.discount(), on_progress)
}

fn run_once(
    configuration: &Configuration,
    design: &Design,
    environment: &mut dyn Environment,
    model_discount: Option<f64>,
    on_progress: &dyn Fn(u64) -> bool,
) -> Result<CompletedRun, Error> {
    let limits = configuration.resolve_limits(model_discount);
    let mut reported_steps = 0;
    let mut handle_progress = |progress: Progress| {
        let steps = match progress {
            Progress::Learning(steps) => steps,
            Progress::Round(round, _) => round.steps,
            Progress::Gate(steps) => limits.steps + steps,
        };
        if steps >= reported_steps + PROGRESS_INTERVAL || matches!(progress, Progress::Round(..)) {
            reported_steps = steps;
            if !on_progress(steps) {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    };
    let workflow = Workflow {
        environment,
        limits,
        seed: design.derive_seed(),
        origin: design.make_origin("runner"),
        retention: EvidenceRetention::Retain,
        on_progress: &mut handle_progress,
    };
    match workflow.run(&mut configuration.stages.create_components()?) {
        Ok(WorkflowResult { outcome, policy, .. }) => Ok(CompletedRun { outcome, policy }),
        // Stopping aborts the wait for a process, which is no fault.
        Err(WorkflowError::Fault(fault)) if on_progress(reported_steps) => Err(fault.into()),
        Err(_) => Err(Error::Interrupted),
    }
}

impl Ladder for SingleRun {
    fn id(&self) -> &'static str {
        Self::ID
    }

    fn list_measures(&self) -> Vec<Measure> {
        Measured::all()
    }

    fn default_ablation_measures(&self) -> &'static [&'static str] {
        &["admitted"]
    }

    fn cost_measure(&self) -> &'static str {
        "gate_steps"
    }

    fn list_input_files(&self, design: &Design) -> Result<Vec<String>, Error> {
        let cells = design.parse_cells(|raw: RawSettings| Ok(raw))?.into_iter().flatten();
        Ok(cells
            .filter(|raw| !raw.recorded && is_file_name(&raw.world))
            .map(|raw| raw.world)
            .collect())
    }

    fn validate_settings(&self, design: &Design) -> Result<(), Error> {
        self.parse_configuration(design).map(drop)
    }

    fn prepare_experiment<'a>(
        &'a self,
        design: &'a Design,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<(Box<dyn Experiment + 'a>, Preamble), Error> {
        let (configuration, on_progress) = (self.parse_configuration(design)?, |_| !should_stop());
        let run = if configuration.is_recorded {
            let directory = self.stored_directory.as_deref();
            let directory =
                directory.ok_or(Error::Input("only a replay has a recording".into()))?;
            let playback = Playback::open_archive(directory).map_err(Error::from);
            let run = playback.and_then(|mut playback| {
                run_once(&configuration, design, &mut playback, None, &on_progress)
            });
            run.map_err(|error| match error {
                Error::Fault(fault) if Playback::is_party(&fault) => Error::Check(format!(
                    "the replay differs from {}: {}",
                    fault.party, fault.cause
                )),
                error => error,
            })?
        } else {
            let model = load_model(design, &configuration.world).map_err(Error::Input)?;
            run_on_model(&configuration, design, &model, &on_progress)?
        };
        let (experiment, preamble) = run.into_experiment();
        Ok((Box::new(experiment), preamble))
    }
}
