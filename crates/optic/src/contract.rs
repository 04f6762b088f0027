//! The probe's contract: each clause's test script and statistic, and the decision rule.

use std::cmp::Ordering;

use rungs_packet::optic::{Clause, Operation, Probe, Reason, Script, ScriptResults, Task, Verdict};
use rungs_stats::Interval;

use crate::Thresholds;

/// Successes among trials: counts in a sample, and probabilities in an exact distribution.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Rate {
    pub successes: f64,
    pub trials: f64,
}

/// One script, and a contingency table of its results.
pub(crate) struct ClauseTest {
    pub clause: Clause,
    pub name: &'static str,
    operations: Vec<Operation>,
    /// How many episodes were observed.
    pub episodes: u32,
    alphabet_size: u32,
    /// Rows of `column_count` weights. A Boolean clause has one row: false, then true. `Reveals`
    /// has a row per response and a column per better action. `Compound` has a row per response of
    /// the part, then one for no valid response, and a column per response of the probe.
    table: Vec<f64>,
    column_count: usize,
}

/// Builds the clause tests for the probe `sequence`.
pub(crate) fn build_clause_tests(task: &Task, sequence: &[u32], pulls: u32) -> Vec<ClauseTest> {
    let run_probe = || Operation::Run(sequence.to_vec());
    let [pull_first, pull_second] =
        task.actions.map(|action| move || Operation::Pull { action, times: pulls });
    let responses = task.responses as usize;
    let build_test = |clause, name, operations| {
        let (rows, column_count) = match clause {
            Clause::Reveals => (responses, 2),
            Clause::Compound => (responses + 1, responses),
            _ => (1, 2),
        };
        let (alphabet_size, table) = (task.responses, vec![0.0; rows * column_count]);
        ClauseTest { clause, name, operations, episodes: 0, alphabet_size, table, column_count }
    };
    let mut tests = vec![
        build_test(Clause::Completes, "completes", vec![run_probe()]),
        build_test(Clause::Alphabet, "within the alphabet", vec![run_probe()]),
        build_test(Clause::Repeatable, "repeatable", vec![run_probe(), run_probe()]),
        build_test(
            Clause::Undisturbed,
            "undisturbed",
            vec![pull_first(), pull_second(), run_probe(), pull_first(), pull_second()],
        ),
        build_test(Clause::Reveals, "reveals", vec![run_probe(), pull_first(), pull_second()]),
    ];
    let singletons = sequence.iter().map(|&primitive| ("a part alone fails", vec![primitive]));
    let reversed = ("the reverse fails", sequence.iter().rev().copied().collect());
    for (name, part) in singletons.chain([reversed]).filter(|(_, part)| part != sequence) {
        tests.push(build_test(Clause::Compound, name, vec![Operation::Run(part), run_probe()]));
    }
    tests
}

/// Returns the index of the greater of the first two `rewards`, or `None` on a tie.
pub(crate) fn find_better_action(rewards: &[f64]) -> Option<usize> {
    match rewards[0].total_cmp(&rewards[1]) {
        Ordering::Equal => None,
        order => Some(usize::from(order == Ordering::Less)),
    }
}

impl ClauseTest {
    pub(crate) fn build_script(&self, episodes: Option<u32>) -> Script {
        Script { operations: self.operations.clone(), episodes }
    }

    pub(crate) fn record_readings(&mut self, readings: &ScriptResults) {
        self.episodes += readings.script.episodes.unwrap_or(0);
        for (responses, rewards, weight) in readings.iter_episodes() {
            if let Some((row, column)) = self.locate_cell(responses, rewards) {
                self.table[row * self.column_count + column] += weight;
            }
        }
    }

    /// Returns the table cell for an episode, or `None` if its failure belongs to another clause.
    #[inline]
    fn locate_cell(&self, responses: &[Option<u32>], rewards: &[f64]) -> Option<(usize, usize)> {
        let get_valid_response =
            |run: usize| responses[run].filter(|&r| r < self.alphabet_size).map(|r| r as usize);
        let to_boolean_cell = |condition: bool| Some((0, usize::from(condition)));
        match self.clause {
            Clause::Completes => to_boolean_cell(responses[0].is_some()),
            Clause::Alphabet => to_boolean_cell(responses[0]? < self.alphabet_size),
            Clause::Repeatable => to_boolean_cell(get_valid_response(0)? == get_valid_response(1)?),
            Clause::Undisturbed => {
                to_boolean_cell(find_better_action(rewards)? == find_better_action(&rewards[2..])?)
            }
            Clause::Reveals => Some((get_valid_response(0)?, find_better_action(rewards)?)),
            Clause::Compound => Some((
                get_valid_response(0).unwrap_or(self.alphabet_size as usize),
                get_valid_response(1)?,
            )),
        }
    }

    /// Returns the rates that must exceed the clause's threshold.
    pub(crate) fn compute_rates(&self) -> impl Iterator<Item = Rate> + use<> {
        let iter_rows = || self.table.chunks(self.column_count);
        let trials = self.table.iter().sum();
        let (first, second) = match self.clause {
            Clause::Reveals => {
                // Each response is decoded as the action under which it has the higher likelihood.
                let totals = [0, 1].map(|action| iter_rows().map(|row| row[action]).sum::<f64>());
                let decode_action =
                    |row: &[f64]| usize::from(row[1] * totals[0] > row[0] * totals[1]);
                let [first, second] = [0, 1].map(|action| Rate {
                    successes: iter_rows()
                        .filter(|row| decode_action(row) == action)
                        .map(|row| row[action])
                        .sum(),
                    trials: totals[action],
                });
                (first, Some(second))
            }
            Clause::Compound => {
                // The part's responses get the best-fitting decoding, which is conservative.
                let valid_rows = iter_rows().take(self.alphabet_size as usize);
                let predicted: f64 =
                    valid_rows.map(|row| row.iter().copied().fold(0.0, f64::max)).sum();
                (Rate { successes: trials - predicted, trials }, None)
            }
            _ => (Rate { successes: self.table[1], trials }, None),
        };
        [first].into_iter().chain(second)
    }
}

/// The decision rule of every variant: admits if each interval is above its clause's threshold,
/// rejects if one is entirely at or below it, and abstains otherwise.
pub(crate) fn compute_verdict(
    intervals: &[(Clause, Interval)],
    thresholds: &Thresholds,
    probe: &Probe,
) -> Verdict {
    let find_first_failure = |bound: fn(Interval) -> f64| {
        let failing = intervals
            .iter()
            .copied()
            .find(|&(clause, interval)| bound(interval) <= thresholds.get_entry(clause).1);
        failing.map(|(clause, _)| Reason::Clause { clause })
    };
    match (
        find_first_failure(|interval| interval.high),
        find_first_failure(|interval| interval.low),
    ) {
        (Some(reason), _) => Verdict::Rejected { reason },
        (None, Some(reason)) => Verdict::Abstained { reason },
        (None, None) => Verdict::Admitted { extension: probe.clone() },
    }
}

/// Returns the probe that `task` registers, or a fault if it has none.
pub(crate) fn get_registered_probe(task: &Task) -> Result<Probe, rungs_packet::Fault> {
    let build_fault = || rungs_packet::Fault::new("optic", "this variant needs a registered probe");
    Ok(Probe { sequence: task.probe.clone().ok_or_else(build_fault)?, responses: task.responses })
}
