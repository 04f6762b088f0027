//! Counts the wins and losses of two agents, for the gates with fixed thresholds.

use rungs_packet::candidate::{Comparison, Outcomes, Pairs, WinLossCounts};
use rungs_relic::candidate::Variant;

use super::error::Error;
use super::evaluation::Evaluation;
use super::units::{Entry, Units};

/// Whether each agent wins its missing episodes; `None` excludes them.
type MissingWinners = Option<[bool; 2]>;

/// Checks that every score is a win or a loss, and that intervals have independent episodes.
pub(super) fn check_countable(
    evaluation: &Evaluation<'_>,
    units: &Units<'_>,
    variant: Variant,
) -> Result<(), Error> {
    let mut scores = evaluation.results.agents.iter().flat_map(|agent| &agent.scores);
    let range = evaluation.scale.range.unwrap_or_default();
    let is_partial = |score: f64| !score.is_nan() && !matches!(range.to_unit(score), Ok(0.0 | 1.0));
    if let Some(&score) = scores.find(|&&score| is_partial(score)) {
        return Err(Error::NotWinOrLoss(score));
    }
    if variant != Variant::Interval {
        return Ok(());
    }
    if let Some(&cluster) = units.layout.cluster_columns.first() {
        return Err(Error::ClusteredEpisodes(evaluation.results.columns[cluster].name.clone()));
    }
    match iter_included(units, None).find(|pair| units.layout.is_paired && has_repeats(pair)) {
        Some([entry, _]) => {
            let row = entry.first_row.unwrap_or_default() as usize;
            Err(Error::RepeatedId(units.layout.format_key(&evaluation.results, 0, row)))
        }
        None => Ok(()),
    }
}

/// Counts the outcomes. Repeats of an id cannot be paired, so they yield unpaired totals.
pub(super) fn count_outcomes(
    evaluation: &Evaluation<'_>,
    units: &Units<'_>,
    winners: MissingWinners,
) -> Comparison {
    let [baseline, candidate] = count_totals(units, winners);
    let mut outcomes = Outcomes::Unpaired { baseline, candidate };
    if units.layout.is_paired && !iter_included(units, winners).any(|pair| has_repeats(&pair)) {
        let mut pairs = Pairs::default();
        for pair in iter_included(units, winners) {
            let [baseline, candidate] = count_wins(pair, winners).map(|counts| counts.won > 0);
            pairs.record_episode(baseline, candidate);
        }
        outcomes = Outcomes::Paired(pairs);
    }
    let results = &evaluation.results.agents[1];
    let count_triggers = |[_, entry]: [Entry; 2]| {
        entry.trigger_count + entry.missing_count * u64::from(winners.is_some_and(|wins| wins[1]))
    };
    let triggered =
        results.triggered.as_ref().map(|_| iter_included(units, winners).map(count_triggers).sum());
    // Invalid actions in unpaired episodes are counted too.
    Comparison { outcomes, triggered, invalid: results.invalid }
}

/// Returns each agent's wins and losses in the included episodes.
pub(super) fn count_totals(units: &Units<'_>, winners: MissingWinners) -> [WinLossCounts; 2] {
    let mut totals = [WinLossCounts { won: 0, lost: 0 }; 2];
    for pair in iter_included(units, winners) {
        for (total, counts) in totals.iter_mut().zip(count_wins(pair, winners)) {
            total.won += counts.won;
            total.lost += counts.lost;
        }
    }
    totals
}

/// Returns the entries of both agents. An unpaired entry has an empty one as its counterpart.
fn iter_included(units: &Units<'_>, winners: MissingWinners) -> impl Iterator<Item = [Entry; 2]> {
    let is_paired = units.layout.is_paired;
    let is_included = move |pair: &[Entry; 2]| {
        is_paired && (winners.is_some() || pair.iter().all(|entry| entry.result_count > 0))
    };
    let baseline = units.entries[0].iter().map(|&entry| [entry, Entry::default()]);
    let candidate = units.entries[1].iter().map(|&entry| [Entry::default(), entry]);
    let unpaired = baseline.chain(candidate).filter(move |_| !is_paired);
    units.iter_matches([0, 1]).filter(is_included).chain(unpaired)
}

fn has_repeats(pair: &[Entry; 2]) -> bool {
    pair.iter().any(|entry| entry.count_episodes() > 1)
}

fn count_wins(pair: [Entry; 2], winners: MissingWinners) -> [WinLossCounts; 2] {
    [0, 1].map(|side| {
        let Entry { mean, result_count, missing_count, .. } = pair[side];
        let won = (mean * result_count as f64).round() as u64;
        let count_missing =
            |is_won| missing_count * u64::from(winners.is_some_and(|w| w[side] == is_won));
        WinLossCounts {
            won: won + count_missing(true),
            lost: result_count - won + count_missing(false),
        }
    })
}
