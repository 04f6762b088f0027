//! The text of a ranking of agents.

use std::fmt::{self, Formatter};

use rungs_api::admit::{AgentPair, RankedAgent, Ranking};

use super::analysis::{
    describe_test, describe_units, get_unit_name, select_precision, suggest_designs,
};
use super::text::{MAX_ROWS, Precision, escape_label, format_percent, write_table};
use crate::terminal::wrap_paragraph;

/// Formats a ranking, its pairs and its categories. The text ends with a newline.
pub fn format_ranking(ranking: &Ranking) -> String {
    fmt::from_fn(|f| write_ranking(f, ranking)).to_string()
}

fn write_ranking(f: &mut Formatter<'_>, ranking: &Ranking) -> fmt::Result {
    let (precision, units) = (select_ranking_precision(ranking), get_unit_name(&ranking.analysis));
    writeln!(f, "{}", summarize_ranking(ranking))?;
    let format_count = |count: u64| if count > 0 { count.to_string() } else { String::new() };
    let rows = ranking.agents.iter().map(|agent| {
        [
            escape_label(&agent.name),
            format_ranks(agent),
            agent.episodes.to_string(),
            precision.format_optional(agent.mean),
            precision.format_value(agent.low),
            precision.format_value(agent.high),
            format_count(agent.missing),
            format_count(agent.next),
        ]
    });
    let name_column = |name, get_count: fn(&RankedAgent) -> u64| {
        if ranking.agents.iter().any(|agent| get_count(agent) > 0) { name } else { "" }
    };
    let [missing, next] =
        [name_column("missing", |a| a.missing), name_column("play next", |a| a.next)];
    write_table(f, ["agent", "rank", units, "mean", "low", "high", missing, next], 2, rows)?;
    let pairs = select_printed_pairs(ranking);
    let rows = pairs.iter().map(|pair| {
        let [gain, low, high] = [pair.gain, pair.low, pair.high].map(|x| precision.format_value(x));
        [
            escape_label(&pair.better),
            escape_label(&pair.worse),
            describe_pair(pair),
            gain,
            low,
            high,
        ]
    });
    write_table(f, ["ahead", "behind", "decision", "gain", "low", "high"], 3, rows)?;
    if pairs.len() < ranking.pairs.len() {
        writeln!(f, "  These are the adjacent agents. The JSON output has every pair.")?;
    }
    if !ranking.categories.is_empty() {
        let mut rows = Vec::new();
        for category in &ranking.categories {
            rows.extend(category.agents.iter().map(|agent| {
                let [mean, gain] = [agent.mean, agent.gain].map(|x| precision.format_optional(x));
                let episodes = agent.episodes.to_string();
                [escape_label(&category.name), escape_label(&agent.name), episodes, mean, gain]
            }));
        }
        write_table(
            f,
            ["category", "agent", units, "mean", "gain over first"],
            2,
            rows.into_iter(),
        )?;
    }
    writeln!(f)?;
    list_ranking_notes(ranking)
        .iter()
        .try_for_each(|note| writeln!(f, "{}", wrap_paragraph("", note)))
}

/// Returns all pairs if they fit in a table, and otherwise those of adjacent agents.
fn select_printed_pairs(ranking: &Ranking) -> Vec<&AgentPair> {
    if ranking.pairs.len() <= MAX_ROWS {
        return ranking.pairs.iter().collect();
    }
    // Each agent's pairs are consecutive, and begin with the next agent.
    let mut pairs = ranking.pairs.iter();
    let take_first = |count| pairs.by_ref().take(count).reduce(|first, _| first);
    (1..ranking.agents.len()).rev().filter_map(take_first).collect()
}

pub(super) fn select_ranking_precision(ranking: &Ranking) -> Precision {
    select_precision(&ranking.analysis, ranking.pairs.iter().map(|pair| pair.high - pair.low))
}

pub(super) fn summarize_ranking(ranking: &Ranking) -> String {
    let decided_count = ranking.pairs.iter().filter(|pair| pair.decided).count();
    let (pair_count, level) = (ranking.pairs.len(), format_percent(ranking.level));
    format!("{decided_count} of {pair_count} pairs decided, at a family-wise level of {level}")
}

/// Formats the ranks that the decided pairs allow.
pub(super) fn format_ranks(agent: &RankedAgent) -> String {
    match (agent.best_rank, agent.worst_rank) {
        (best, worst) if best == worst => best.to_string(),
        (best, worst) => format!("{best} to {worst}"),
    }
}

pub(super) fn describe_pair(pair: &AgentPair) -> String {
    match pair.estimated_total {
        _ if pair.decided => "better".into(),
        _ if pair.equivalent => "equivalent".into(),
        Some(total) => format!("undecided until about {total}"),
        None => "undecided".into(),
    }
}

pub(super) fn list_ranking_notes(ranking: &Ranking) -> Vec<String> {
    let mut notes = describe_units(&ranking.analysis);
    notes.extend(ranking.tests.iter().map(describe_test));
    if ranking.agents.iter().all(|agent| agent.episodes == 1) {
        notes.push(
            "Each agent has only one score, which cannot decide a pair. Supply one per episode or \
             task; if unused columns are the tasks, pass the score's column to --ignore."
                .into(),
        );
    }
    if ranking.pairs.iter().any(|pair| pair.estimated_total.is_some()) {
        notes.push(format!(
            "The number after \"until about\" is how many {} per agent would decide the pair, with \
             scores like these.",
            get_unit_name(&ranking.analysis)
        ));
    }
    if ranking.agents.iter().any(|agent| agent.missing > 0) {
        notes.push(
            "A missing result is not in the mean, but counts against a decision in either direction; \
             pass --skip-missing if results are missing independently of their outcomes."
                .into(),
        );
    }
    if ranking.agents.iter().any(|agent| agent.next > 0) {
        notes.extend(suggest_designs(&ranking.analysis).map(String::from));
    }
    notes
}
