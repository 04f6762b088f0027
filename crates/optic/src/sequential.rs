//! OPTIC's anytime-valid gate. Each test stops as soon as its own clause is certified.
//!
//! Admission requires every clause, and a false admission is false in a clause that the world fixed
//! in advance, so each is tested at the full error rate. Only `reveals` needs a multiplicity
//! correction, because the mapping from responses to actions is selected from the data.

use rungs_packet::optic::{Clause, Evidence, Optic, Probe, Reason, Request, Task, Verdict};
use rungs_packet::{Component, Estimate, Fault, Input, Step, Uncertainty};
use rungs_stats::sequential::{METHOD, MeanTest};
use rungs_stats::{Interval, Level, Moments};

use crate::ValidatedSettings;
use crate::contract::{ClauseTest, build_clause_tests, get_registered_probe};

pub(crate) struct Sequential {
    validated: ValidatedSettings,
    probe: Probe,
    checks: Vec<SequentialCheck>,
}

struct SequentialCheck {
    test: ClauseTest,
    /// The number of rates from which each tested rate is selected by the data.
    multiplicity: f64,
    mean_test: MeanTest,
    threshold: f64,
    is_certified: bool,
}

impl SequentialCheck {
    fn compute_rates(&self) -> impl Iterator<Item = Moments> {
        self.test
            .compute_rates()
            .map(|rate| Moments::from_successes(rate.successes as u64, rate.trials as u64))
    }

    /// Returns simultaneous intervals over `count` rates, which are wider than the gate's bounds.
    fn build_estimates(&self, level: Level, count: usize) -> impl Iterator<Item = Estimate> {
        let test = MeanTest::from_joint_level(level, self.multiplicity * count as f64);
        self.compute_rates().map(move |rate| {
            let Interval { estimate, low, high } = test.compute_interval(&rate);
            let name = self.test.name.into();
            Estimate { name, estimate, low, high, samples: rate.count, threshold: None }
        })
    }
}

impl Sequential {
    pub(crate) fn new(validated: &ValidatedSettings) -> Self {
        Self {
            validated: validated.clone(),
            probe: Probe { sequence: vec![], responses: 0 },
            checks: vec![],
        }
    }

    /// Starts certifying `probe` at the error rate `alpha`, on new evidence only.
    pub(crate) fn start_certification(
        &mut self,
        task: &Task,
        probe: Probe,
        alpha: f64,
    ) -> Step<Optic> {
        let settings = &self.validated.0;
        let tests = build_clause_tests(task, &probe.sequence, settings.pulls);
        // Union bound over the rates, any of which could be falsely rejected.
        let beta = settings.power.alpha()
            / tests.iter().flat_map(ClauseTest::compute_rates).count() as f64;
        // A decoding that maps every response to one action has a rate of 0, and never passes.
        let decoding_count = (libm::exp2(task.responses.into()) - 2.0).max(1.0);
        let build_check = |test: ClauseTest| {
            let multiplicity = if test.clause == Clause::Reveals { decoding_count } else { 1.0 };
            let threshold = settings.thresholds.get_entry(test.clause).1;
            SequentialCheck {
                test,
                multiplicity,
                mean_test: MeanTest::new(alpha / multiplicity, beta),
                threshold,
                is_certified: false,
            }
        };
        self.checks = tests.into_iter().map(build_check).collect();
        self.probe = probe;
        self.request_next_batch()
    }

    fn iter_undecided(&self) -> impl Iterator<Item = &SequentialCheck> {
        self.checks.iter().filter(|check| !check.is_certified)
    }

    fn request_next_batch(&self) -> Step<Optic> {
        let settings = &self.validated.0;
        let build_script = |SequentialCheck { test, .. }: &SequentialCheck| {
            test.build_script(Some(settings.batch.min(settings.max_episodes - test.episodes)))
        };
        Step::Request(Request { scripts: self.iter_undecided().map(build_script).collect() })
    }

    fn compute_verdict(&self) -> Option<Verdict> {
        let to_reason = |check: &SequentialCheck| Reason::Clause { clause: check.test.clause };
        let is_refuted = |check: &&SequentialCheck| {
            check.compute_rates().any(|rate| check.mean_test.is_below(&rate, check.threshold))
        };
        let Some(first) = self.iter_undecided().next() else {
            return Some(Verdict::Admitted { extension: self.probe.clone() });
        };
        if let Some(check) = self.iter_undecided().find(is_refuted) {
            return Some(Verdict::Rejected { reason: to_reason(check) });
        }
        (first.test.episodes >= self.validated.0.max_episodes)
            .then(|| Verdict::Abstained { reason: to_reason(first) })
    }
}

impl Component<Optic> for Sequential {
    fn start(&mut self, input: &Input<Optic>) -> Result<Step<Optic>, Fault> {
        Ok(self.start_certification(
            input.task(),
            get_registered_probe(input.task())?,
            self.validated.0.level.alpha(),
        ))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Optic>, Fault> {
        let undecided = self.checks.iter_mut().filter(|check| !check.is_certified);
        for (check, readings) in undecided.zip(&evidence.readings) {
            check.test.record_readings(readings);
            let is_certified =
                check.compute_rates().all(|rate| check.mean_test.is_above(&rate, check.threshold));
            check.is_certified = is_certified;
        }
        let Some(verdict) = self.compute_verdict() else { return Ok(self.request_next_batch()) };
        let (level, count) = (
            self.validated.0.level,
            self.checks.iter().flat_map(SequentialCheck::compute_rates).count(),
        );
        let intervals =
            self.checks.iter().flat_map(|check| check.build_estimates(level, count)).collect();
        let level = level.get();
        Ok(Step::Conclude(
            verdict,
            Uncertainty::Estimated { method: METHOD.into(), level, intervals },
        ))
    }
}
