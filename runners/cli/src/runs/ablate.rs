//! `rungs ablate`.

use anyhow::Result;
use rungs_api::Error;
use rungs_api::harness::{Metric, Sweep, parse_setting};
use rungs_api::runs::{plan_ablation, read_ablation};
use serde_json::Value;

use super::launch::{LaunchArgs, parse_assignment};
use crate::console::Console;

/// Run variations of one arm of a rung, and compare each with that arm on the same random streams
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rungs ablate agentic-0d.2 --swap relic=fixed,uniform --remove optic --shuffle-rewards
  rungs ablate agentic-0d.2 --vary relic.batch=10,40 --vary relic.margin=0.04,0.12 --dry-run
  rungs ablate agentic-0d.2 --component relic='python3 my_relic.py'
  rungs ablate my-ablation.toml")]
pub(crate) struct Args {
    /// A rung id, a registration file, or an ablation TOML file, which the flags extend
    #[arg(value_name = "RUNG|FILE.toml")]
    target: String,
    /// Add one arm for each listed variant of a component
    #[arg(long, value_name = "COMPONENT=VARIANTS", value_parser = parse_assignment)]
    swap: Vec<(String, String)>,
    /// Add an arm without this component, in which the later stages cannot run
    #[arg(long, value_name = "COMPONENT", value_delimiter = ',')]
    remove: Vec<String>,
    /// Add an arm that skips this component's gate, and still runs the later stages
    #[arg(long, value_name = "COMPONENT", value_delimiter = ',')]
    bypass: Vec<String>,
    /// Add an arm with shuffled rewards
    #[arg(long)]
    shuffle_rewards: bool,
    /// Add an arm in which the null hypothesis holds
    #[arg(long)]
    force_null: bool,
    /// Values to sweep for a registered setting
    #[arg(long, value_name = "KEY=VALUES", value_parser = parse_assignment)]
    vary: Vec<(String, String)>,
    /// How varied settings combine: grid (the default), paired or one-at-a-time
    #[arg(long, value_name = "MODE", value_parser = |text: &str| serde_json::from_value::<Sweep>(text.into()))]
    sweep: Option<Sweep>,
    /// The base arm [default: the rung's primary arm]
    #[arg(long, value_name = "ARM")]
    base: Option<String>,
    /// The measures to compare [default: the ladder's default measures]
    #[arg(long, value_name = "MEASURE", value_delimiter = ',')]
    measure: Vec<String>,
    /// Define and compare a metric, such as 'net=gain - 0.0001 * trials'; may be repeated
    #[arg(long, value_name = "NAME=EXPRESSION", value_parser = parse_assignment)]
    metric: Vec<(String, String)>,
    /// Print the ablation as a registration, for `rungs register`, and run nothing
    #[arg(long)]
    toml: bool,
    #[command(flatten)]
    launch: LaunchArgs,
}

/// Parses `text` as comma-separated values, each of which may be a TOML array.
fn parse_values(text: &str) -> Vec<Value> {
    match parse_setting(&format!("[{text}]")) {
        Value::Array(values) => values,
        _ => text.split(',').map(|value| parse_setting(value.trim())).collect(),
    }
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        let mut ablation = read_ablation(&self.target)?;
        for (component, variants) in &self.swap {
            ablation = variants
                .split(',')
                .fold(ablation, |ablation, variant| ablation.swap(component, variant.trim()));
        }
        ablation = self
            .vary
            .iter()
            .fold(ablation, |ablation, (key, text)| ablation.vary(key, parse_values(text)));
        ablation.remove.extend(self.remove);
        ablation.bypass.extend(self.bypass);
        ablation.metrics.extend(self.metric.iter().map(|(name, text)| Metric::new(name, text)));
        ablation.measures.extend(self.measure);
        ablation.shuffle_rewards |= self.shuffle_rewards;
        ablation.force_null |= self.force_null;
        ablation.sweep = self.sweep.unwrap_or(ablation.sweep);
        ablation.base = self.base.or(ablation.base);

        let plan = plan_ablation(ablation, &self.launch.build_options()?)?;
        if self.toml {
            let registration = plan.designs()[0].registration();
            let text = registration.to_toml().map_err(Error::from)?;
            return console.print_result(registration, || text);
        }
        self.launch.launch_plan(&plan, console)
    }
}
