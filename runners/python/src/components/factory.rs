//! A class or a shell command as a component factory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pyo3::prelude::*;
use rungs_api::components::{ComponentFactory, Limits, Program};
use rungs_api::harness::Settings;
use rungs_api::packet::{Component, Digest, Role, regime::Simulator};

use super::class::ClassInstance;

/// A component as Python passes it.
#[derive(FromPyObject)]
pub(crate) enum FactoryDefinition {
    /// A shell command line.
    Command(String),
    /// A class, and the text that identifies its implementation.
    Class(Py<PyAny>, String),
}

#[derive(Clone)]
pub(crate) enum Factory {
    Program(Program),
    Class { class: Arc<Py<PyAny>>, fingerprint: Digest, stopped: Arc<AtomicBool> },
}

impl Factory {
    /// Creates a factory whose instances fault once `stopped` is set. `timeout` applies to each
    /// response of a process.
    pub(crate) fn new(
        definition: FactoryDefinition,
        timeout: Duration,
        stopped: Arc<AtomicBool>,
    ) -> Self {
        match definition {
            FactoryDefinition::Command(command) => {
                let should_stop = Arc::new(move || stopped.load(Ordering::Relaxed));
                Self::Program(Program::new(&command, Limits { timeout, should_stop }))
            }
            FactoryDefinition::Class(class, source) => {
                let fingerprint = Digest::from_bytes(source.as_bytes());
                Self::Class { class: Arc::new(class), fingerprint, stopped }
            }
        }
    }
}

impl ComponentFactory for Factory {
    fn create_component<R: Role>(&self, settings: &Settings) -> Box<dyn Component<R>> {
        match self {
            Self::Program(program) => program.create_component(settings),
            Self::Class { class, stopped, .. } => {
                Box::new(ClassInstance::new(class.clone(), settings.clone(), stopped.clone()))
            }
        }
    }

    fn create_simulator(&self, settings: &Settings) -> Box<dyn Simulator> {
        match self {
            Self::Program(program) => program.create_simulator(settings),
            Self::Class { class, stopped, .. } => {
                Box::new(ClassInstance::new(class.clone(), settings.clone(), stopped.clone()))
            }
        }
    }

    fn compute_fingerprint(&self) -> Digest {
        match self {
            Self::Program(program) => program.compute_fingerprint(),
            Self::Class { fingerprint, .. } => *fingerprint,
        }
    }
}
