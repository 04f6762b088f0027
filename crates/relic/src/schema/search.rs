//! A breadth-first search over well-typed compositions. It uses game outcomes only, not the task.

use std::cmp::Reverse;

use rungs_packet::text_game::{CompositionResult, Stage};

use super::{Grammar, Settings};

#[derive(Debug, Clone, Default)]
pub(super) struct Search {
    /// The compositions of the current length.
    frontier: Vec<Vec<Stage>>,
    /// The result with the most wins. Ties are broken by fewest stages, and then by fewest steps.
    pub best: CompositionResult,
    pub tried: u64,
}

impl Search {
    pub(super) fn new() -> Self {
        Self { frontier: vec![Vec::new()], ..Self::default() }
    }

    /// Extends the frontier by one stage and returns it. It is empty when the search has finished.
    pub(super) fn expand_frontier(
        &mut self,
        settings: &Settings,
        grammar: Grammar,
    ) -> Vec<Vec<Stage>> {
        let iter_allowed_stages =
            || Stage::ALL.into_iter().filter(|stage| !settings.withheld.contains(stage));
        let extensible = self.frontier.iter().filter(|prefix| prefix.len() < settings.longest);
        self.frontier = extensible
            .flat_map(|prefix| iter_allowed_stages().map(|stage| [&prefix[..], &[stage]].concat()))
            .filter(|stages| grammar(stages) == stages.len())
            .collect();
        self.frontier.clone()
    }

    /// Records the `results` for [`Search::expand_frontier`], and prunes each composition of which
    /// no extension could exceed the best win count or reach `min_win_rate`.
    pub(super) fn record_results(&mut self, results: &[CompositionResult], min_win_rate: f64) {
        let compute_rank =
            |result: &&CompositionResult| (Reverse(result.won), result.stages.len(), result.steps);
        let previous_best = (self.tried > 0).then_some(&self.best);
        let best = previous_best.into_iter().chain(results).min_by_key(compute_rank);
        self.best = best.cloned().unwrap_or_default();
        self.tried += results.len() as u64;
        let mut viable = results.iter().map(|result| {
            result.survived > self.best.won
                && meets_win_rate(result.survived, result.games, min_win_rate)
        });
        self.frontier.retain(|_| viable.next() == Some(true));
    }

    /// Returns the best composition if its win rate on the discovery games reaches `min_win_rate`.
    pub(super) fn select_proposal(&self, min_win_rate: f64) -> Option<&[Stage]> {
        meets_win_rate(self.best.won, self.best.games, min_win_rate).then_some(&self.best.stages)
    }
}

fn meets_win_rate(wins: u32, games: u32, min_win_rate: f64) -> bool {
    wins > 0 && f64::from(wins) / f64::from(games) >= min_win_rate
}
