//! `rungs conform`.

use anyhow::{Result, bail, ensure};
use rungs_api::components::{ConformOptions, check_conformance, check_environment};
use rungs_api::extend::ProcessEnvironment;
use rungs_api::harness::{self, Settings, parse_setting};
use rungs_api::{Error, ErrorClass};
use rungs_report::components::format_conformance;
use serde_json::{Value, json};

use super::external::ProcessArgs;
use crate::{console::Console, control::install_stop_handler};

/// Run the conformance suite on an external component or environment; exit 1 if it fails
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs conform --component relic='python3 my_relic.py'
  rungs conform --ladder extend --component relic='python3 my_gate.py'
  rungs conform --environment 'python3 my_environment.py'
  rungs conform --component world='python3 my_world.py' --settings '{ actions = 3 }'")]
pub(crate) struct Args {
    /// The role's settings, as an inline TOML table
    #[arg(long, value_name = "TABLE", default_value = "{}", value_parser = parse_settings_table)]
    settings: Settings,
    /// The task's budget, in the unit that the role defines
    #[arg(long, value_name = "N")]
    budget: Option<u64>,
    /// The number of worlds of each kind; more detect a smaller excess of false admissions
    #[arg(long, value_name = "N")]
    worlds: Option<u64>,
    /// The ladder whose role is tested: agentic, dial-url, alfworld or extend [default: the first
    /// of these that has the role]
    #[arg(long, value_name = "NAME")]
    ladder: Option<String>,
    /// Test RELIC in the role of ALFWorld's schema composer
    #[arg(long)]
    composer: bool,
    /// Test a shell command that implements the environment protocol of `rungs extend --command`
    #[arg(long, value_name = "COMMAND",
          conflicts_with_all = ["settings", "budget", "worlds", "ladder", "composer"])]
    environment: Option<String>,
    #[command(flatten)]
    processes: ProcessArgs,
}

fn parse_settings_table(text: &str) -> Result<Settings, &'static str> {
    match parse_setting(text) {
        Value::Object(table) => Ok(table),
        _ => Err("expected a table, such as '{ batch = 10 }'"),
    }
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let Self { settings, budget, worlds, ladder, composer, environment, processes } = self;
        let is_stopped = install_stop_handler()?;
        let (role, outcome) = match (&processes.create_programs()?[..], environment) {
            ([(id, program)], None) => {
                let options = ConformOptions { settings, budget, worlds, ladder, composer };
                (id.role.clone(), check_conformance(&id.role, program, &options)?)
            }
            ([], Some(command)) => {
                let limits = processes.build_limits()?;
                let mut environment = ProcessEnvironment::spawn_command(&command, &limits)?;
                ("environment".into(), check_environment(&mut environment))
            }
            _ => bail!("expected exactly one --component ROLE=COMMAND, or --environment COMMAND"),
        };
        ensure!(!is_stopped(), Error::from(harness::Error::Interrupted));
        match outcome {
            Ok(report) => console
                .print_result(&json!({ "conforms": true, "findings": report.findings }), || {
                    format_conformance(&role, &report)
                }),
            Err(failure) => {
                console.print_failure(
                    &json!({ "conforms": false, "check": failure.check, "why": failure.why }),
                );
                Err(Error::new(ErrorClass::Check, failure.to_string()).into())
            }
        }
    }
}
