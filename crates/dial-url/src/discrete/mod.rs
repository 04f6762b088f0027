//! The rule for logs whose observations and actions are discrete.
//!
//! The last steps are tabulated on all rows. Every other feature of the history is screened on some
//! episodes, and the best are tested on the others. If the joint tables are too sparse to decide,
//! each outcome column is conditioned only on the columns that it depends on. A large log is
//! decided on a sample of its episodes, which grows while the result is undecided.

mod abstention;
mod candidate;
mod catalog;
mod evidence;
mod factors;
mod gains;
mod index;
mod log;
mod predictor;
mod repair;
mod screen;
mod search;
mod stage;
mod summary;
mod surrogate;
mod table;
mod target;

use crate::analysis::{MemoryAnalysis, Scope};
use crate::settings::ValidatedSettings;
use crate::verdict;
use catalog::Catalog;
use gains::Tables;
use log::EncodedLog;
use rayon::prelude::*;
use rungs_packet::dial::{AbstentionCause, Episodes, Estimator, Finding, LastRow};
use rungs_packet::extension::ColumnRole;
use rungs_stats::Interval;
use summary::Results;
use table::BoundCalculator;

/// The minimum numbers of rows and of episodes in the first sample of a large log.
const MIN_SAMPLE_ROWS: usize = 1 << 16;
const MIN_SAMPLE_EPISODES: usize = 500;
/// The factor by which an undecided sample grows, and the size at which it stops.
const SAMPLE_GROWTH: usize = 8;
const MAX_SAMPLE_ROWS: usize = 1 << 22;
/// The maximum number of observation columns that are predicted separately.
const MAX_FACTORED_COLUMNS: usize = 128;
/// Binning a normal reward into terciles retains 79% of the information about a shift of its mean,
/// and it is binned both as history and as outcome.
const TERCILE_EFFICIENCY: f64 = 0.79 * 0.79;

/// Returns the number of rows in each successive sample.
fn list_sample_sizes(episodes: &Episodes) -> Vec<usize> {
    let max_size = episodes.row_count().min(MAX_SAMPLE_ROWS);
    let mean_length = episodes.row_count() / episodes.ends.len();
    let first = MIN_SAMPLE_ROWS.max(MIN_SAMPLE_EPISODES * mean_length);
    let sizes = std::iter::successors(Some(first), |size| Some(size * SAMPLE_GROWTH));
    sizes.take_while(|size| 2 * size <= max_size).chain([max_size]).collect()
}

/// Analyzes the memory of `episodes`.
pub(crate) fn analyze_memory(
    episodes: &Episodes,
    settings: ValidatedSettings,
    scope: Scope,
) -> MemoryAnalysis {
    let has_last_steps = episodes.last_row == LastRow::Step && !episodes.reward.is_empty();
    let min_rows = 3 - usize::from(has_last_steps);
    let mut analysis = build_empty_analysis(settings);
    if episodes.iter_row_ranges().all(|rows| rows.len() < min_rows) {
        return analysis;
    }
    let sizes = list_sample_sizes(episodes);
    for &size in &sizes {
        let log = EncodedLog::new(episodes, size, settings.duration_tolerance);
        if log.find_max_lag() == 0 {
            continue;
        }
        let attempt = Attempt { source: episodes, log: &log, settings, scope };
        analysis = attempt.analyze_sample(sizes.len());
        let cause = analysis.abstention.as_ref().map(|abstention| abstention.cause);
        if cause.is_none_or(|cause| cause == AbstentionCause::HistoryDeterminesAction) {
            break;
        }
    }
    analysis
}

fn build_empty_analysis(settings: ValidatedSettings) -> MemoryAnalysis {
    let gain = Interval { estimate: 0.0, low: 0.0, high: f64::INFINITY };
    let mut memory = verdict::build_single_lag_memory(gain, Estimator::Counts, settings);
    (memory.lags, memory.scan) = (0, Vec::new());
    MemoryAnalysis { memory, repair: None, abstention: Some(abstention::explain_short_episodes()) }
}

/// The analysis of one sample.
struct Attempt<'a> {
    source: &'a Episodes,
    log: &'a EncodedLog<'a>,
    settings: ValidatedSettings,
    scope: Scope,
}

impl Attempt<'_> {
    /// Analyzes the sample, which is one of `sample_count` that share the error rate.
    fn analyze_sample(&self, sample_count: usize) -> MemoryAnalysis {
        let Self { log, settings, .. } = *self;
        let column_count = log.list_variables(&[ColumnRole::Observation]).len();
        let can_factor = (2..=MAX_FACTORED_COLUMNS).contains(&column_count);
        let level = settings.level.jointly(sample_count * (1 + usize::from(can_factor)));
        let is_binned = log
            .variables
            .iter()
            .any(|variable| variable.role == ColumnRole::Reward && variable.get_labels().is_none());
        let calculator = &BoundCalculator::new(
            log,
            settings.level,
            level,
            if is_binned { TERCILE_EFFICIENCY } else { 1.0 },
        );
        let max_lag = settings.lags.min(log.find_max_lag());

        let targets = evidence::index_joint_targets(log);
        let gains = Tables { log, targets: &targets, calculator }.bound_last_steps(max_lag);
        let mut results = Results { log, targets, gains, max_lag, is_factored: false, level };
        let is_present =
            results.gains.iter().any(|entry| entry.gain.low > settings.memory_threshold);
        if is_present && self.scope == Scope::Verdict {
            return MemoryAnalysis {
                memory: results.summarize_memory(settings),
                repair: None,
                abstention: None,
            };
        }
        let catalog = &Catalog::new(log, max_lag, evidence::MAX_LAG_CANDIDATES);
        results.max_lag = catalog.max_lag;
        results.targets.par_iter_mut().for_each(|evidence| {
            evidence.selection = search::search_history(log, &evidence.target, catalog, settings);
        });
        results
            .gains
            .extend(Tables { log, targets: &results.targets, calculator }.bound_finalists(catalog));
        let joint = self.conclude_analysis(&results, catalog);
        // In sparse contexts, a predictor may fail to learn a feature that the tables show.
        let is_repaired =
            results.targets.iter().any(|evidence| !evidence.selection.extension.is_empty())
                && !results.targets.iter().any(|evidence| evidence.target.is_sparse());
        let needs_factors = match joint.memory.finding {
            Finding::Undecided => {
                joint.memory.gain.high.is_none_or(|high| high >= joint.memory.threshold)
            }
            Finding::Present => !is_repaired && self.scope == Scope::Repair,
            Finding::Absent | Finding::Negligible => false,
        };
        if !can_factor || !needs_factors {
            return joint;
        }

        let targets = evidence::search_factored_targets(log, catalog, calculator, settings);
        let tables = Tables { log, targets: &targets, calculator };
        let mut gains = vec![tables.bound_previous_step()];
        gains.extend(tables.bound_finalists(catalog));
        let factored = self
            .conclude_analysis(&Results { targets, gains, is_factored: true, ..results }, catalog);
        // Reduced contexts cannot refute a gain that the joint tables have shown.
        let is_refuted = factored.memory.gain.high.is_some_and(|high| high < joint.memory.gain.low)
            || joint.memory.gain.low > 0.0 && factored.memory.finding == Finding::Absent;
        match (joint.memory.finding, factored.memory.finding) {
            (_, Finding::Present) => factored,
            (Finding::Present, _) => joint,
            _ if is_refuted => joint,
            (_, Finding::Undecided) if factored.memory.gain.high > joint.memory.gain.high => joint,
            _ => factored,
        }
    }

    fn conclude_analysis(&self, results: &Results, catalog: &Catalog) -> MemoryAnalysis {
        let (settings, mut repair) = (self.settings, None);
        let mut memory = results.summarize_memory(settings);
        let abstention = match memory.finding {
            Finding::Present => None,
            Finding::Undecided => Some(abstention::explain_bounds(results, &memory)),
            Finding::Absent | Finding::Negligible => {
                abstention::check_action_randomness(results, catalog, settings)
            }
        };
        if abstention.is_some() {
            memory.finding = Finding::Undecided;
        }
        if self.scope == Scope::Repair
            && (memory.finding == Finding::Present || memory.gain.low > 0.0)
        {
            memory.columns = repair::estimate_column_gains(results);
            if memory.finding == Finding::Present {
                repair = repair::build_repair(self.source, results, settings.memory_threshold);
            }
        }
        MemoryAnalysis { memory, repair, abstention }
    }
}
