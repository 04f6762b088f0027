//! Jobs on rungs, run directories and external components.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, path::PathBuf, sync::Arc, time::Duration};

use pyo3::prelude::*;
use rungs_api::components::{
    ConformOptions, ExternalComponents, check_conformance, parse_component_id, record_transcript,
    serve_external_component,
};
use rungs_api::extend::ExtendOptions;
use rungs_api::harness::{self, Ablation, ComponentId, Overrides, Settings};
use rungs_api::runs::{
    RunOptions, RunPlan, diff_runs, plan_ablation, plan_run, read_packets, register_rung,
};
use rungs_api::{Result, catalog::DataPaths, packet::Sealed};
use rungs_report::components::format_conformance;
use rungs_report::runs::{describe_rung, format_registered_rung, format_run_diff};
use serde::Deserialize;
use serde_json::json;

use crate::components::{Factory, FactoryDefinition};
use crate::convert::{
    Fault, SerializedResult, from_json, to_input_error, to_json, to_python_error,
};
use crate::extend::{PolicyRunner, extend_finite};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LaunchOptions {
    out: Option<PathBuf>,
    replications: Option<u64>,
    seed: Option<String>,
    settings: Settings,
    games: Option<PathBuf>,
    models: Vec<PathBuf>,
    threads: u16,
    keep: Option<u64>,
    resume: bool,
    /// In seconds.
    timeout: Option<f64>,
}

/// A configured job, which another thread can stop.
#[pyclass(frozen, module = "rungs._native")]
pub struct Job {
    launch: LaunchOptions,
    factories: Vec<(ComponentId, Factory)>,
    stopped: Arc<AtomicBool>,
}

#[pymethods]
impl Job {
    #[new]
    fn new(launch: &str, components: Vec<(String, FactoryDefinition)>) -> PyResult<Self> {
        let launch: LaunchOptions = from_json(launch)?;
        if launch.resume && launch.out.is_none() {
            return Err(to_input_error(
                "`resume` requires `out`, the directory of the run to resume",
            ));
        }
        let timeout = Duration::try_from_secs_f64(launch.timeout.unwrap_or(30.0)).ok();
        let timeout = timeout
            .filter(|timeout| !timeout.is_zero())
            .ok_or_else(|| to_input_error("`timeout` must be a number of seconds above 0"))?;
        let stopped = Arc::new(AtomicBool::new(false));
        let create_factory = |(id, definition): (String, _)| {
            Ok((parse_component_id(&id)?, Factory::new(definition, timeout, stopped.clone())))
        };
        let factories: Result<_> = components.into_iter().map(create_factory).collect();
        Ok(Self { launch, factories: factories.map_err(to_python_error)?, stopped })
    }

    fn run(&self, py: Python<'_>, targets: Vec<String>) -> PyResult<SerializedResult> {
        py.detach(|| self.run_plan(|options| plan_run(&targets, options)))
    }

    fn ablate(&self, py: Python<'_>, ablation: &str) -> PyResult<SerializedResult> {
        let ablation: Ablation = from_json(ablation)?;
        py.detach(|| self.run_plan(|options| plan_ablation(ablation, options)))
    }

    fn ablate_file(&self, py: Python<'_>, file: PathBuf) -> PyResult<SerializedResult> {
        py.detach(|| self.run_plan(|options| plan_ablation(Ablation::from_file(&file)?, options)))
    }

    fn register(&self, py: Python<'_>, file: PathBuf) -> PyResult<SerializedResult> {
        let rung = py.detach(|| register_rung(&file, None, &self.build_components()?));
        let rung = rung.map_err(to_python_error)?;
        Ok((to_json(&rung)?, format_registered_rung(&rung)))
    }

    fn diff(
        &self,
        py: Python<'_>,
        runs: [PathBuf; 2],
        measures: Vec<String>,
    ) -> PyResult<SerializedResult> {
        let diff = py.detach(|| {
            let should_stop = &|| self.stopped.load(Ordering::Relaxed);
            let job = harness::Job { should_stop, ..harness::Job::default() };
            diff_runs(&job, [&runs[0], &runs[1]], &measures)
        });
        let diff = diff.map_err(to_python_error)?;
        Ok((to_json(&diff)?, format_run_diff(&diff)))
    }

    fn conform(&self, py: Python<'_>, options: &str) -> PyResult<SerializedResult> {
        let (options, (id, factory)): (ConformOptions, _) =
            (from_json(options)?, self.get_only_factory()?);
        let outcome = py.detach(|| check_conformance(&id.role, factory, &options));
        let report = outcome
            .map_err(to_python_error)?
            .map_err(|failure| Fault::new_err(failure.to_string()))?;
        let value = json!({ "conforms": true, "findings": report.findings });
        Ok((to_json(&value)?, format_conformance(&id.role, &report)))
    }

    fn record_transcript(&self, py: Python<'_>, options: &str) -> PyResult<String> {
        let (options, (id, factory)): (ConformOptions, _) =
            (from_json(options)?, self.get_only_factory()?);
        py.detach(|| record_transcript(&id.role, factory, &options)).map_err(to_python_error)
    }

    fn serve(&self, py: Python<'_>) -> PyResult<()> {
        let (_, factory) = self.get_only_factory()?;
        py.detach(|| serve_external_component(factory, io::stdin().lock(), io::stdout().lock()))
            .map_err(to_python_error)
    }

    fn extend(
        &self,
        source: Bound<'_, PyAny>,
        options: &str,
        on_progress: Py<PyAny>,
    ) -> PyResult<(SerializedResult, PolicyRunner)> {
        let defaults = ExtendOptions {
            set: self.launch.settings.clone(),
            components: source.py().detach(|| self.build_components()).map_err(to_python_error)?,
            output_directory: self.launch.out.clone(),
            resume: self.launch.resume,
            ..ExtendOptions::default()
        };
        extend_finite(source, options, defaults, on_progress, &self.stopped)
    }

    fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}

impl Job {
    fn get_only_factory(&self) -> PyResult<&(ComponentId, Factory)> {
        match &self.factories[..] {
            [only] => Ok(only),
            _ => Err(to_input_error("expected exactly one component")),
        }
    }

    fn build_components(&self) -> Result<ExternalComponents> {
        let mut components = ExternalComponents::default();
        for (id, factory) in &self.factories {
            components.add_component(id.clone(), factory.clone())?;
        }
        Ok(components)
    }

    /// Runs the plan that `build_plan` returns for this job's options.
    fn run_plan(
        &self,
        build_plan: impl FnOnce(&RunOptions) -> Result<RunPlan>,
    ) -> PyResult<SerializedResult> {
        let launch = &self.launch;
        let (seed, set) = (launch.seed.clone(), launch.settings.clone());
        let options = RunOptions {
            data: DataPaths { games: launch.games.clone(), models: launch.models.clone() },
            overrides: Overrides {
                replications: launch.replications,
                seed,
                set,
                ..Overrides::default()
            },
            components: self.build_components().map_err(to_python_error)?,
        };
        let defaults = harness::Job::default();
        let (sender, warnings) = std::sync::mpsc::channel();
        let job = harness::Job {
            threads: launch.threads.into(),
            keep: launch.keep.unwrap_or(defaults.keep),
            resume: launch.resume,
            on_event: &|event| {
                if let harness::Event::Warning(text) = event {
                    drop(sender.send(text.to_owned()));
                }
            },
            should_stop: &|| self.stopped.load(Ordering::Relaxed),
            ..defaults
        };
        let result = build_plan(&options)
            .and_then(|plan| plan.execute(&job, launch.out.as_deref(), rungs_report::report))
            .map_err(to_python_error)?;
        for text in warnings.try_iter() {
            Python::attach(|py| py.import("warnings")?.call_method1("warn", (text,)).map(drop))?;
        }
        let descriptions: Vec<_> = result.rungs().iter().map(describe_rung).collect();
        Ok((to_json(&json!(result))?, descriptions.join("\n")))
    }
}

/// A lazy iterator over the packets of a run directory, as JSON strings.
#[pyclass(module = "rungs._native")]
pub struct Packets(Box<dyn Iterator<Item = Result<Sealed>> + Send + Sync>);

#[pymethods]
impl Packets {
    #[new]
    fn new(py: Python<'_>, directory: PathBuf, rung: Option<&str>) -> PyResult<Self> {
        py.detach(|| read_packets(&directory, rung)).map(Self).map_err(to_python_error)
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self) -> PyResult<Option<String>> {
        self.0.next().map(|packet| to_json(&packet.map_err(to_python_error)?)).transpose()
    }
}
