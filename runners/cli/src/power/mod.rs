//! `rungs power`.

use anyhow::{Context, Result, ensure};
use clap::ArgGroup;
use indicatif::ProgressBar;
use rungs_api::admit::{AgentGate, Rule};
use rungs_api::harness::{Event, Job, Plugins};
use rungs_api::power::{Effect, estimate_power, simulate_effect};
use rungs_report::power::{format_forecast, format_power_estimate};

use crate::admit::{SequentialGateArgs, reject_agent_flags};
use crate::console::Console;
use crate::control::install_stop_handler;
use crate::runs::data::DataArgs;

/// The `subject` arguments other than `--gap`. clap ignores `requires` when one of them conflicts
/// with the required flag, so a flag specific to one subject must list the others as conflicts.
const NON_GAP_SUBJECTS: [&str; 3] = ["rung", "rates", "baseline"];

/// Estimate the probability of admission and the expected number of trials by simulation
#[derive(clap::Args)]
#[command(group = ArgGroup::new("subject").required(true).args(["rung", "gap", "rates", "baseline"]))]
#[command(after_help = "Examples:
  rungs power --gap 0.2                          two contexts by two actions
  rungs power --rates 0.7,0.3 --rates 0.5,0.5    any table, a context at a time
  rungs power --baseline 0.6 --candidate 0.75    two agents
  rungs power agentic-0d.2                       a rung, or your own registration")]
pub(crate) struct Args {
    /// A rung id or a registration file, simulated on random streams other than the registered ones
    #[arg(value_name = "RUNG|FILE.toml", conflicts_with_all = ["SequentialGateArgs", "worlds"])]
    rung: Option<String>,
    /// The number of simulated runs [default: 10 to 100, depending on the rung's size]
    #[arg(long, value_name = "N", conflicts_with_all = ["gap", "rates", "baseline"], value_parser = clap::value_parser!(u64).range(1..=100_000))]
    rehearsals: Option<u64>,
    /// The number of worlds to simulate with the specified effect
    #[arg(long, value_name = "N", default_value_t = 2000)]
    worlds: u64,
    /// The root seed of the random streams
    #[arg(long, value_name = "TEXT", default_value = "power", allow_hyphen_values = true)]
    seed: String,
    #[command(flatten)]
    data: DataArgs,

    /// The margin in success rate of the best action, which differs in each context
    #[arg(long, value_name = "GAP", help_heading = "A table")]
    gap: Option<f64>,
    /// The midpoint between the success rates of the best action and the other actions
    #[arg(
        long,
        value_name = "RATE",
        default_value_t = 0.5,
        conflicts_with_all = NON_GAP_SUBJECTS,
        help_heading = "A table"
    )]
    base: f64,
    /// The number of contexts
    #[arg(long, value_name = "N", default_value_t = 2, conflicts_with_all = NON_GAP_SUBJECTS, help_heading = "A table")]
    contexts: usize,
    /// The number of actions
    #[arg(long, value_name = "N", default_value_t = 2, conflicts_with_all = NON_GAP_SUBJECTS, help_heading = "A table")]
    actions: usize,
    /// Each action's success rate in one context; repeat for each context
    #[arg(long, value_name = "RATES", value_parser = parse_rates, help_heading = "A table")]
    rates: Vec<Vec<f64>>,

    /// The baseline's success rate, on unpaired episodes
    #[arg(long, value_name = "RATE", requires = "candidate", help_heading = "Two agents")]
    baseline: Option<f64>,
    /// The candidate's success rate
    #[arg(long, value_name = "RATE", conflicts_with_all = ["rung", "gap", "rates"], help_heading = "Two agents")]
    candidate: Option<f64>,
    /// The number of episodes per agent, for B3 or --final
    #[arg(long, value_name = "N", conflicts_with_all = ["rung", "gap", "rates"], help_heading = "Two agents")]
    episodes: Option<u64>,
    #[command(flatten)]
    agents: AgentGate,
    #[command(flatten)]
    sequential: SequentialGateArgs,
}

fn parse_rates(text: &str) -> Result<Vec<f64>, std::num::ParseFloatError> {
    text.split(',').map(|rate| rate.trim().parse()).collect()
}

impl Args {
    pub(crate) fn run_command(self, console: &Console) -> Result<()> {
        if self.baseline.is_none() {
            reject_agent_flags(&self.agents)?;
        }
        if let Some(rung) = &self.rung {
            let (stop, bar) = (install_stop_handler()?, ProgressBar::new_spinner());
            let handle_event = |event: Event| {
                if let Event::Preparing(_) = event {
                    bar.inc(1);
                    bar.set_message(format!("rehearsal {}", bar.position()));
                }
            };
            let job = Job { on_event: &handle_event, should_stop: &stop, ..Job::default() };
            let catalog = self.data.to_paths().build_catalog(&Plugins::default());
            let estimate = estimate_power(&catalog, &job, rung, self.rehearsals, &self.seed);
            bar.finish_and_clear();
            let estimate = estimate?;
            return console.print_result(&estimate, || format_power_estimate(&estimate));
        }
        let forecast = simulate_effect(
            &self.build_effect()?,
            &self.sequential.to_options(),
            self.worlds,
            &self.seed,
        )?;
        console.print_result(&forecast, || format_forecast(&forecast).trim_end().into())
    }

    fn build_effect(&self) -> Result<Effect> {
        if let Some(gap) = self.gap {
            ensure!(
                (0.0..=1.0).contains(&gap),
                "--gap must be a difference of rates from 0 to 1; got {gap}"
            );
            return Ok(Effect::build_diagonal(self.contexts, self.actions, self.base, gap)?);
        }
        let Some(rates) = self.baseline.zip(self.candidate).map(<[f64; 2]>::from) else {
            return Ok(Effect::Table(self.rates.clone()));
        };
        Ok(match self.agents.build_rule(self.sequential.to_options())? {
            Rule::Sequential { margin, options } => {
                ensure!(
                    options.is_final == self.episodes.is_some(),
                    "--final and --episodes require each other; limit other designs with --horizon or --budget"
                );
                Effect::Agents { rates, margin, episodes: self.episodes }
            }
            Rule::Fixed(settings) => {
                let episodes = self.episodes.context("a fixed gate requires --episodes")?;
                Effect::FixedGate { rates, settings, episodes }
            }
        })
    }
}
