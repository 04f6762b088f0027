//! Planning, executing and merging runs and ablations.

use std::path::{Path, PathBuf};

use rungs_harness::{
    Ablation, Catalog, Design, Job, Overrides, Reporter, RunDirectory, RungSummary, Shard,
};
use serde::Serialize;

use crate::catalog::{DataPaths, build_default_catalog};
use crate::components::{ExternalComponents, WORLD};
use crate::error::ensure_input;
use crate::{Error, ErrorClass, Result};

/// The options of [`plan_run`] and [`plan_ablation`].
#[derive(Clone, Default)]
pub struct RunOptions {
    /// The external data of the ladders.
    pub data: DataPaths,
    /// Overrides of the registrations, for every arm.
    pub overrides: Overrides,
    /// The external components.
    pub components: ExternalComponents,
}

/// Validated designs that are ready to run.
pub struct RunPlan {
    catalog: Catalog,
    designs: Vec<Design>,
}

/// Validates `targets`, which are ladders, rungs or registration files; empty selects every ladder.
///
/// ```
/// use rungs_api::runs::{RunOptions, plan_run};
///
/// let plan = plan_run(&["agentic-0d.2"], &RunOptions::default())?;
/// assert_eq!(plan.designs()[0].registration().id, "agentic-0d.2");
/// # Ok::<(), rungs_api::Error>(())
/// ```
///
/// # Errors
/// If a target is unknown, or a registration or override is invalid.
pub fn plan_run(targets: &[impl AsRef<str>], options: &RunOptions) -> Result<RunPlan> {
    let targets: Vec<_> = targets.iter().map(AsRef::as_ref).collect();
    let catalog = options.components.build_catalog(&options.data);
    let components = options.components.iter_ids().cloned().collect();
    let overrides = Overrides { components, ..options.overrides.clone() };
    RunPlan::new(catalog.select_designs(&targets, &overrides)?, catalog, options)
}

/// Reads the ablation file `target`, or else starts an empty ablation of the rung `target`.
///
/// # Errors
/// If the file is invalid.
pub fn read_ablation(target: &str) -> Result<Ablation> {
    let path = Path::new(target);
    Ok(if path.is_file() { Ablation::from_file(path)? } else { Ablation::of(target) })
}

/// Validates `ablation`. An unnamed external world applies to every arm. Any other external
/// component gets a separate arm, unless an arm already uses it.
///
/// # Errors
/// If the ablation, its rung or an override is invalid.
pub fn plan_ablation(mut ablation: Ablation, options: &RunOptions) -> Result<RunPlan> {
    let ids = options.components.iter_ids().cloned();
    let (components, separate): (Vec<_>, _) =
        ids.partition(|id| id.role == WORLD && id.name.is_none());
    ablation.components = separate;
    let overrides = Overrides { components, ..options.overrides.clone() };
    let catalog = options.components.build_catalog(&options.data);
    RunPlan::new(vec![ablation.design(&catalog, &overrides)?], catalog, options)
}

impl RunPlan {
    /// Fails if no design uses one of the components in `options`, or any of its models.
    fn new(designs: Vec<Design>, catalog: Catalog, options: &RunOptions) -> Result<Self> {
        options.components.check_used(&designs)?;
        let models = &options.data.models;
        let is_model = |name: &str| {
            let path = Path::new(".").join(name);
            models.iter().any(|model| path.starts_with(Path::new(".").join(model)))
        };
        ensure_input!(
            models.is_empty() || designs.iter().flat_map(Design::iter_input_names).any(is_model),
            "--models applies only to `dial-url-3` and `extend-0`, and neither is selected: select one, or omit --models"
        );
        Ok(Self { catalog, designs })
    }

    /// The designs, in the order in which they run.
    pub fn designs(&self) -> &[Design] {
        &self.designs
    }

    /// Runs the designs as `job`, and saves them in `output_directory` with the files that
    /// `reporter` renders. Without `output_directory`, nothing is saved.
    ///
    /// # Errors
    /// If a component faults, the directory cannot be written, or the job is interrupted.
    pub fn execute(
        &self,
        job: &Job,
        output_directory: Option<&Path>,
        reporter: Reporter,
    ) -> Result<RunResult> {
        let Some(path) = output_directory else {
            let rungs = job.summarise(&self.designs)?.rungs;
            return Ok(RunResult::Complete { rungs, directory: None });
        };
        let catalog = self.catalog.clone().with_reporter(reporter);
        RunResult::from_directory(&job.run_designs(&catalog, &self.designs, path)?)
    }
}

/// Merges `shards`, or the shards in those directories, into `output_directory`.
///
/// # Errors
/// If a shard is missing, modified or from another run, or the directory cannot be written.
pub fn merge_shards(
    job: &Job,
    shards: &[PathBuf],
    output_directory: &Path,
    reporter: Reporter,
) -> Result<RunResult> {
    let catalog = build_default_catalog().with_reporter(reporter);
    RunResult::from_directory(&job.merge_shards(&catalog, shards, output_directory)?)
}

/// The result of a run or a merge.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum RunResult {
    /// One shard, which has no summary until it is merged.
    Shard {
        /// The shard that was run.
        shard: Shard,
        /// The directory in which it is saved.
        #[serde(rename = "folder")]
        directory: String,
    },
    /// A complete run.
    Complete {
        /// The results of each rung.
        rungs: Vec<RungSummary>,
        /// The directory in which the run is saved, if any.
        #[serde(rename = "folder")]
        directory: Option<String>,
    },
}

impl RunResult {
    fn from_directory(run: &RunDirectory) -> Result<Self> {
        let directory = run.path().display().to_string();
        Ok(match run.shard() {
            Some(shard) => Self::Shard { shard, directory },
            None => Self::Complete { rungs: run.read_summary()?.rungs, directory: Some(directory) },
        })
    }

    /// The results of each rung; empty for a shard.
    pub fn rungs(&self) -> &[RungSummary] {
        match self {
            Self::Shard { .. } => &[],
            Self::Complete { rungs, .. } => rungs,
        }
    }

    /// Checks each rung's outcome against its registered expectation.
    ///
    /// # Errors
    /// Lists the rungs whose outcome differs.
    pub fn check_expectations(&self) -> Result<()> {
        let mismatches = self.rungs().iter().filter(|rung| rung.outcome != rung.expected);
        let mismatches: String = mismatches
            .map(|rung| format!("\n  {}: {}, expected: {}", rung.id, rung.outcome, rung.expected))
            .collect();
        if mismatches.is_empty() {
            return Ok(());
        }
        Err(Error::new(ErrorClass::Check, format!("check failed{mismatches}")))
    }
}
