//! Bindings for `extend` on a model, or on a Python environment with finite spaces.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pyo3::{exceptions::PyKeyboardInterrupt, intern, prelude::*};
use rungs_api::components::Limits;
use rungs_api::extend::{
    Environment, EnvironmentSource, ExtendHooks, ExtendOptions, LiveEnvironment, Progress,
    SpaceDescription, Spaces, StepResult, extend_agent,
};
use rungs_api::packet::Fault;
use rungs_report::extend::{format_extend_result, render_extend_page};
use serde::Deserialize;

use super::policy::PolicyRunner;
use crate::convert::{SerializedResult, from_json, to_json, to_python_error};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    steps: Option<u64>,
    gate_steps: Option<u64>,
    discount: Option<f64>,
    horizon: Option<u32>,
    seed: String,
}

/// An instance of `rungs.gym._finite.FiniteEnvironment`.
struct PythonEnvironment {
    instance: Py<PyAny>,
    spaces: Spaces,
    stopped: Arc<AtomicBool>,
}

impl PythonEnvironment {
    /// Passes the instance to `call`. The message of an exception already names the fault.
    fn call_instance<T>(
        &self,
        call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>,
    ) -> Result<T, Fault> {
        Python::attach(|py| {
            call(self.instance.bind(py)).map_err(|error| {
                let is_interrupt = error.is_instance_of::<PyKeyboardInterrupt>(py);
                self.stopped.fetch_or(is_interrupt, Ordering::Relaxed);
                Fault::new("environment", error.value(py))
            })
        })
    }
}

impl Environment for PythonEnvironment {
    fn spaces(&self) -> &Spaces {
        &self.spaces
    }

    fn reset(&mut self, seed: u32) -> Result<Vec<u32>, Fault> {
        self.call_instance(|instance| {
            instance.call_method1(intern!(instance.py(), "reset_indexed"), (seed,))?.extract()
        })
    }

    fn step(&mut self, action: u32) -> Result<StepResult, Fault> {
        let (observation, reward, terminated, truncated) = self.call_instance(|instance| {
            instance.call_method1(intern!(instance.py(), "step_indexed"), (action,))?.extract()
        })?;
        Ok(StepResult { observation, reward, terminated, truncated })
    }
}

/// Returns whether `name` is a file or a built-in environment, and not a Gymnasium id.
#[pyfunction]
pub(crate) fn is_model_name(name: PathBuf) -> bool {
    EnvironmentSource::is_model_name(&name.to_string_lossy())
}

/// Extends `source`, which is the name of a model or a `FiniteEnvironment`. The JSON `options`
/// override `defaults`, and `on_progress` takes the steps so far and the learning budget.
pub(crate) fn extend_finite(
    source: Bound<'_, PyAny>,
    options: &str,
    defaults: ExtendOptions,
    on_progress: Py<PyAny>,
    stopped: &Arc<AtomicBool>,
) -> PyResult<(SerializedResult, PolicyRunner)> {
    let Options { steps, gate_steps, discount, horizon, seed } = from_json(options)?;
    let options = ExtendOptions {
        steps: steps.unwrap_or(defaults.steps),
        gate_steps: gate_steps.unwrap_or(defaults.gate_steps),
        discount,
        horizon,
        seed,
        ..defaults
    };
    let (name, description): (String, Option<serde_json::Value>) = match source.extract() {
        Ok(name) => (name, None),
        Err(_) => {
            let spaces: String = source.call_method0("encode_spaces")?.extract()?;
            (source.getattr("name")?.extract()?, Some(from_json(&spaces)?))
        }
    };
    let (py, instance) = (source.py(), source.unbind());
    let result = py.detach(|| {
        let source = match &description {
            // A model starts no process, so the limits do not apply.
            None => {
                let limits = Limits { timeout: Duration::MAX, should_stop: Arc::new(|| false) };
                EnvironmentSource::from_name(&name, &limits)?
            }
            Some(description) => {
                let SpaceDescription { spaces, actions, action_type } =
                    SpaceDescription::from_value(description)?;
                let environment =
                    Box::new(PythonEnvironment { instance, spaces, stopped: stopped.clone() });
                EnvironmentSource::Live(LiveEnvironment { name, environment, actions, action_type })
            }
        };
        let hooks = ExtendHooks {
            // A failure to print progress must not end the run.
            on_progress: &|Progress { steps, learning_budget }| {
                Python::attach(|py| drop(on_progress.call1(py, (steps, learning_budget))));
            },
            should_stop: &|| stopped.load(Ordering::Relaxed),
            render_page: Some(render_extend_page),
        };
        extend_agent(source, &options, &hooks)
    });
    let result = result.map_err(to_python_error)?;
    let text = format_extend_result(&result);
    Ok(((to_json(&result)?, text), PolicyRunner::from_file(result.policy, options.seed)?))
}
