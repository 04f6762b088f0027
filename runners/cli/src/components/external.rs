//! `--component ROLE=COMMAND`, the only source of external commands to execute.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use rungs_api::components::{ExternalComponents, Limits, Program, ROLES, parse_component_id};
use rungs_api::harness::ComponentId;

use crate::control::install_stop_handler;

#[derive(clap::Args)]
pub(crate) struct ProcessArgs {
    /// A shell command that implements the packet protocol as clic, optic, relic, monitor, dial-url,
    /// planner or world. ROLE:NAME=COMMAND gives the component for the arms with ROLE.external = "NAME"
    #[arg(long, value_name = "ROLE=COMMAND", value_parser = parse_component,
          help_heading = "External components")]
    component: Vec<(ComponentId, String)>,
    /// The timeout for each response from an external process
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_timeout,
          help_heading = "External components")]
    timeout: Duration,
}

fn parse_component(text: &str) -> Result<(ComponentId, String), String> {
    let parts = text.split_once('=').filter(|(_, command)| !command.trim().is_empty());
    let (id, command) = parts.ok_or_else(|| {
        let roles = ROLES.join(", ");
        format!("expected a role ({roles}) and a command, as in relic='python3 my_relic.py'")
    })?;
    Ok((parse_component_id(id).map_err(|error| error.to_string())?, command.into()))
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}

impl ProcessArgs {
    /// Builds the limits of a process. SIGINT and SIGTERM then stop it, instead of ending rungs.
    pub(crate) fn build_limits(&self) -> Result<Limits> {
        Ok(Limits { timeout: self.timeout, should_stop: Arc::new(install_stop_handler()?) })
    }

    /// Creates each component's program. A process is not spawned until its first request.
    pub(crate) fn create_programs(&self) -> Result<Vec<(ComponentId, Program)>> {
        // Without a child process to clean up, signals keep their default action.
        if self.component.is_empty() {
            return Ok(Vec::new());
        }
        let limits = self.build_limits()?;
        let create_program = |(id, command): &(ComponentId, String)| {
            (id.clone(), Program::new(command, limits.clone()))
        };
        Ok(self.component.iter().map(create_program).collect())
    }

    pub(crate) fn build_components(&self) -> Result<ExternalComponents> {
        let mut components = ExternalComponents::default();
        for (id, program) in self.create_programs()? {
            components.add_component(id, program)?;
        }
        Ok(components)
    }
}
