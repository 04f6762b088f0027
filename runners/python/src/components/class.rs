//! An instance of a Python class as a component or a world.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::{intern, prelude::*};
use rungs_api::components::{WORLD, decode_measures};
use rungs_api::harness::Settings;
use rungs_api::packet::regime::{Draw, Simulator, Truth};
use rungs_api::packet::{
    Component, Fault, Input, Link, Payload, Role, Step, Upstream, clic, optic, read_field, relic,
};
use serde_json::{Value, json};

use super::value::{to_object, to_value};

/// The verdicts upstream of a task. They are sealed only if the component reads them.
#[pyclass(frozen, module = "rungs._native")]
struct UpstreamVerdicts(Vec<Link>);

#[pymethods]
impl UpstreamVerdicts {
    fn __call__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let seal_link = |link: &Link| match link {
            Link::Live(packet) => Some(json!(packet.seal())),
            Link::Sealed(_) => None,
        };
        to_object(py, &self.0.iter().filter_map(seal_link).collect())
    }
}

/// A subclass of `rungs.components.Component` or `World`, instantiated at its first call.
pub(super) struct ClassInstance {
    class: Arc<Py<PyAny>>,
    settings: Settings,
    stopped: Arc<AtomicBool>,
    instance: OnceCell<Py<PyAny>>,
    /// The measures of the last verdict.
    measures: Vec<(String, f64)>,
}

fn make_fault(role: &str, cause: impl ToString) -> Fault {
    Fault::new(format!("{role}/external"), cause)
}

impl ClassInstance {
    pub(super) fn new(class: Arc<Py<PyAny>>, settings: Settings, stopped: Arc<AtomicBool>) -> Self {
        Self { class, settings, stopped, instance: OnceCell::new(), measures: Vec::new() }
    }

    /// Passes the instance to `call`, and converts the result. An exception becomes a fault.
    fn call_instance(
        &self,
        role: &str,
        call: impl for<'py> FnOnce(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
    ) -> Result<Value, Fault> {
        if self.stopped.load(Ordering::Relaxed) {
            return Err(make_fault(role, "interrupted"));
        }
        Python::attach(|py| {
            let result =
                self.get_instance(py).and_then(|instance| to_value(&call(instance.bind(py))?));
            result.map_err(|error| {
                let traceback = error.traceback(py).and_then(|traceback| traceback.format().ok());
                make_fault(role, format!("{error}\n{}", traceback.unwrap_or_default()).trim_end())
            })
        })
    }

    fn get_instance(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        if let Some(instance) = self.instance.get() {
            return Ok(instance);
        }
        let instance = self.class.call1(py, (to_object(py, &json!(self.settings))?,))?;
        Ok(self.instance.get_or_init(|| instance))
    }

    /// Decodes `response`: `[request]`, or `[verdict, uncertainty, measures]`.
    fn decode_step<R: Role>(&mut self, response: &Value) -> Result<Step<R>, Fault> {
        let mut decode = || {
            if response.get(1).is_none() {
                return read_field("request", &response[0]).map(Step::Request);
            }
            self.measures = decode_measures(&response[2])?;
            let uncertainty = read_field("uncertainty", &response[1])?;
            Ok(Step::Conclude(read_field("verdict", &response[0])?, uncertainty))
        };
        decode().map_err(|cause| make_fault(R::NAME, format!("malformed response: {cause}")))
    }

    fn query_world<T: Payload>(&self, method: &str, arguments: Value) -> Result<T, Fault> {
        let response = self.call_instance(WORLD, |world| {
            let arguments = to_object(world.py(), &arguments)?;
            world.call_method1(intern!(world.py(), "_respond"), (method, arguments))
        })?;
        read_field(method, &response)
            .map_err(|cause| make_fault(WORLD, format!("malformed response: {cause}")))
    }
}

impl<R: Role> Component<R> for ClassInstance {
    fn start(&mut self, input: &Input<R>) -> Result<Step<R>, Fault> {
        let task = json!(input.task());
        let upstream = UpstreamVerdicts(input.upstream().collect_links());
        let response = self.call_instance(R::NAME, |component| {
            let arguments = (R::Task::KIND, to_object(component.py(), &task)?, upstream);
            component.call_method1(intern!(component.py(), "_start"), arguments)
        })?;
        self.decode_step(&response)
    }

    fn observe(&mut self, evidence: &R::Evidence) -> Result<Step<R>, Fault> {
        let evidence = json!(evidence);
        let response = self.call_instance(R::NAME, |component| {
            let arguments = (to_object(component.py(), &evidence)?,);
            component.call_method1(intern!(component.py(), "_observe"), arguments)
        })?;
        self.decode_step(&response)
    }

    fn take_measures(&mut self) -> Vec<(String, f64)> {
        std::mem::take(&mut self.measures)
    }
}

impl Simulator for ClassInstance {
    fn truth(&self, draw: &Draw) -> Result<Truth, Fault> {
        self.query_world("get_truth", json!([draw]))
    }

    fn clic(&self, draw: &Draw, request: &clic::Request) -> Result<clic::Evidence, Fault> {
        self.query_world("sample_clic", json!([draw, request]))
    }

    fn optic(&self, draw: &Draw, request: &optic::Request) -> Result<optic::Evidence, Fault> {
        self.query_world("sample_optic", json!([draw, request]))
    }

    fn relic(&self, draw: &Draw, request: &relic::Request) -> Result<relic::Evidence, Fault> {
        self.query_world("sample_relic", json!([draw, request]))
    }
}
