//! OPTIC on sampled episodes, with a fixed or an active budget.
//!
//! The active variant tests Wilson intervals repeatedly, so its level is empirical, not proved.

use rungs_packet::optic::{Evidence, Optic, Probe, Request, Task, Verdict};
use rungs_packet::{Component, Estimate, Fault, Input, Step, Uncertainty};
use rungs_stats::{Interval, Level, wilson};

use crate::ValidatedSettings;
use crate::contract::{ClauseTest, build_clause_tests, compute_verdict, get_registered_probe};

pub(crate) struct Sampled {
    validated: ValidatedSettings,
    probe: Probe,
    tests: Vec<ClauseTest>,
    interval_level: Level,
    /// The indices of the tests in the last request.
    requested: Vec<usize>,
}

impl Sampled {
    pub(crate) fn new(validated: &ValidatedSettings) -> Self {
        let probe = Probe { sequence: vec![], responses: 0 };
        Self {
            validated: validated.clone(),
            probe,
            tests: vec![],
            interval_level: validated.0.level,
            requested: vec![],
        }
    }

    /// Starts certifying `probe`, on new evidence only.
    pub(crate) fn start_certification(&mut self, task: &Task, probe: Probe) -> Step<Optic> {
        self.tests = build_clause_tests(task, &probe.sequence, self.validated.0.pulls);
        self.interval_level = self
            .validated
            .0
            .level
            .jointly(self.tests.iter().flat_map(ClauseTest::compute_rates).count());
        self.probe = probe;
        self.requested = (0..self.tests.len()).collect();
        self.request_episodes(self.validated.0.episodes)
    }

    fn request_episodes(&self, episodes: u32) -> Step<Optic> {
        let count_remaining =
            |test: &ClauseTest| self.validated.0.get_episode_limit() - test.episodes;
        let requested = self.requested.iter().map(|&index| &self.tests[index]);
        let scripts = requested
            .map(|test| test.build_script(Some(episodes.min(count_remaining(test)))))
            .collect();
        Step::Request(Request { scripts })
    }

    fn compute_intervals(
        &self,
        test: &ClauseTest,
    ) -> impl Iterator<Item = (Interval, u64)> + use<> {
        let level = self.interval_level;
        test.compute_rates().map(move |rate| {
            (wilson(rate.successes as u64, rate.trials as u64, level), rate.trials as u64)
        })
    }

    fn get_threshold(&self, test: &ClauseTest) -> f64 {
        self.validated.0.thresholds.get_entry(test.clause).1
    }

    fn build_uncertainty(&self) -> Uncertainty {
        let build_estimates = |test: &ClauseTest| {
            let (name, threshold) = (test.name, Some(self.get_threshold(test)));
            self.compute_intervals(test).map(move |(Interval { estimate, low, high }, samples)| {
                Estimate { name: name.into(), estimate, low, high, samples, threshold }
            })
        };
        let intervals = self.tests.iter().flat_map(build_estimates).collect();
        Uncertainty::Estimated {
            method: "wilson".into(),
            level: self.validated.0.level.get(),
            intervals,
        }
    }
}

impl Component<Optic> for Sampled {
    fn start(&mut self, input: &Input<Optic>) -> Result<Step<Optic>, Fault> {
        Ok(self.start_certification(input.task(), get_registered_probe(input.task())?))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Optic>, Fault> {
        for (&index, readings) in self.requested.iter().zip(&evidence.readings) {
            self.tests[index].record_readings(readings);
        }
        let compute_clause_intervals = |test: &ClauseTest| {
            let clause = test.clause;
            self.compute_intervals(test).map(move |(interval, _)| (clause, interval))
        };
        let intervals: Vec<_> = self.tests.iter().flat_map(compute_clause_intervals).collect();
        let verdict = compute_verdict(&intervals, &self.validated.0.thresholds, &self.probe);
        let is_undecided = |test: &ClauseTest| {
            self.compute_intervals(test)
                .any(|(interval, _)| interval.low <= self.get_threshold(test))
        };
        self.requested =
            (0..self.tests.len()).filter(|&index| is_undecided(&self.tests[index])).collect();
        let is_within_budget = self
            .requested
            .iter()
            .all(|&index| self.tests[index].episodes < self.validated.0.get_episode_limit());
        Ok(match verdict {
            Verdict::Abstained { .. } if is_within_budget => {
                self.request_episodes(self.validated.0.batch)
            }
            verdict => Step::Conclude(verdict, self.build_uncertainty()),
        })
    }
}
