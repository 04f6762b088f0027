//! The flags that `rungs admit`, `rungs compare` and `rungs power` share.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rungs_api::admit::{AgentGate, ComparisonOptions, Options, PairingMode, RewardRange};
use rungs_api::logs::{AgentSource, ResultOptions, RowOptions, RowsParseReport, Source};
use rungs_report::terminal::wrap_paragraph;

/// The sequential gate's flags.
#[derive(clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "The gate")]
pub(crate) struct SequentialGateArgs {
    /// The confidence level: one minus the probability of a false admission
    #[arg(long, value_name = "P", default_value_t = Options::default().level)]
    level: f64,
    /// One minus the probability of abstaining when a gap exceeds the tolerance
    #[arg(long, value_name = "P", default_value_t = Options::default().power)]
    power: f64,
    /// The largest negligible gap in mean reward [default: for a policy, scaled to the rewards; none
    /// for agents]
    #[arg(long, value_name = "GAP")]
    tolerance: Option<f64>,
    /// The minimum number of trials per request for an undecided comparison
    #[arg(long, value_name = "N", default_value_t = Options::default().batch)]
    batch: u64,
    /// The maximum number of trials per request for one action in one context
    #[arg(long, value_name = "N")]
    max_batch: Option<u64>,
    /// Abstain when the total number of trials reaches N
    #[arg(long, value_name = "N")]
    budget: Option<u64>,
    /// Each agent plays at most N episodes, with any number of looks. Choose it before the first
    #[arg(long, value_name = "N")]
    horizon: Option<u64>,
    /// The agents' results are complete, and this is the only look at them
    #[arg(long = "final", conflicts_with = "horizon")]
    is_final: bool,
    /// The score or reward is a cost, to be minimized
    #[arg(long)]
    lower_is_better: bool,
    /// The score or reward is maximized, although it is named like a cost
    #[arg(long, conflicts_with = "lower_is_better")]
    higher_is_better: bool,
}

impl SequentialGateArgs {
    pub(crate) fn to_options(&self) -> Options {
        Options {
            level: self.level,
            power: self.power,
            tolerance: self.tolerance,
            batch: self.batch,
            max_batch: self.max_batch,
            budget: self.budget,
            horizon: self.horizon,
            is_final: self.is_final,
            lower_is_better: self.lower_is_better,
            higher_is_better: self.higher_is_better,
        }
    }
}

/// Rejects non-default `gate` flags when no agents are compared, since they would be ignored.
pub(crate) fn reject_agent_flags(gate: &AgentGate) -> Result<()> {
    ensure!(
        *gate == AgentGate::default(),
        "--gate, --margin and B3's thresholds belong to --baseline and --candidate"
    );
    Ok(())
}

fn parse_reward_range(text: &str) -> Result<RewardRange> {
    let Some((low, high)) = text.split_once(',') else { bail!("expected LOW,HIGH, such as -1,1") };
    Ok(RewardRange::new(low.trim().parse()?, high.trim().parse()?)?)
}

/// The flags that say how results are read and paired.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct ReadingArgs {
    /// The minimum and maximum possible reward or score [default: 0,1; unbounded for agents with
    /// other scores]
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, value_parser = parse_reward_range, help_heading = "The gate")]
    pub range: Option<RewardRange>,
    /// Ignore the ids, and treat all episodes as independent
    #[arg(long, conflicts_with = "id", help_heading = "Columns of episode results")]
    pub unpaired: bool,
    /// Pair the nth episodes of all agents, as in a matrix of tasks by agents
    #[arg(long, conflicts_with_all = ["id", "unpaired"], help_heading = "Columns of episode results")]
    pub pair_rows: bool,
    #[command(flatten)]
    pub columns: ResultOptions,
    #[command(flatten)]
    pub rows: RowOptions,
}

impl ReadingArgs {
    pub(super) fn to_options(&self, sequential: &SequentialGateArgs) -> ComparisonOptions {
        ComparisonOptions {
            range: self.range,
            columns: self.columns.clone(),
            rows: self.rows.clone(),
            pairing: match (self.unpaired, self.pair_rows) {
                (true, _) => PairingMode::Unpaired,
                (_, true) => PairingMode::ByRow,
                _ => PairingMode::ById,
            },
            sequential: sequential.to_options(),
        }
    }
}

/// Converts each of `arguments`, a path or `NAME=PATH`, to sources. An existing path is never split.
pub(super) fn parse_sources(arguments: &[PathBuf]) -> Vec<AgentSource<'static>> {
    let parse_source = |argument: &PathBuf| {
        let parts =
            argument.to_str().filter(|_| !argument.exists()).and_then(|a| a.split_once('='));
        let (name, pattern) = parts.filter(|(name, _)| !name.is_empty()).unwrap_or_default();
        match &expand_pattern(Path::new(pattern))[..] {
            [] => vec![AgentSource { name: None, source: Source::from(argument) }],
            paths => (paths.iter())
                .map(|path| AgentSource { name: Some(name.into()), source: Source::from(path) })
                .collect(),
        }
    };
    arguments.iter().flat_map(parse_source).collect()
}

/// Returns the existing paths that match `pattern`, in which each part may have one `*`. A shell
/// does not expand the pattern in `NAME=PATTERN`.
fn expand_pattern(pattern: &Path) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::new()];
    for part in pattern {
        let expand_part = |parent: &PathBuf| {
            let affixes = part.to_str().and_then(|part| part.split_once('*'));
            let Some((prefix, suffix)) = affixes.filter(|_| !parent.join(part).exists()) else {
                return vec![parent.join(part)];
            };
            let entries = Path::new(".").join(parent).read_dir().into_iter().flatten().flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            let is_match = |name: &String| {
                !name.starts_with('.')
                    && name.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix))
            };
            names.filter(is_match).map(|name| parent.join(name)).collect()
        };
        paths = paths.iter().flat_map(expand_part).filter(|path| path.exists()).collect();
    }
    paths.retain(|path| path.exists());
    paths.sort();
    paths
}

/// Appends the parse `reports` to `text`, one paragraph each.
pub(super) fn append_reports(text: &str, reports: &[RowsParseReport]) -> String {
    let paragraphs: Vec<_> =
        reports.iter().map(|report| wrap_paragraph("", &report.to_string())).collect();
    format!("{text}\n{}", paragraphs.join("\n"))
}
