//! OPTIC on the exact outcome distribution of each script.

use rungs_packet::optic::{Evidence, Optic, Probe, Request};
use rungs_packet::{Component, Fault, Input, Step, Uncertainty};
use rungs_stats::Interval;

use crate::ValidatedSettings;
use crate::contract::{
    ClauseTest, Rate, build_clause_tests, compute_verdict, get_registered_probe,
};

pub(crate) struct Exact {
    validated: ValidatedSettings,
    probe: Probe,
    tests: Vec<ClauseTest>,
}

impl Exact {
    pub(crate) fn new(validated: &ValidatedSettings) -> Self {
        Self {
            validated: validated.clone(),
            probe: Probe { sequence: vec![], responses: 0 },
            tests: vec![],
        }
    }
}

impl Component<Optic> for Exact {
    fn start(&mut self, input: &Input<Optic>) -> Result<Step<Optic>, Fault> {
        self.probe = get_registered_probe(input.task())?;
        self.tests = build_clause_tests(input.task(), &self.probe.sequence, self.validated.0.pulls);
        Ok(Step::Request(Request {
            scripts: self.tests.iter().map(|test| test.build_script(None)).collect(),
        }))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Optic>, Fault> {
        self.tests
            .iter_mut()
            .zip(&evidence.readings)
            .for_each(|(test, distribution)| test.record_readings(distribution));
        // A rate with a zero denominator is treated as 0, so its clause fails.
        let to_exact_interval =
            |rate: Rate| Interval::from_point(rate.successes / rate.trials.max(f64::MIN_POSITIVE));
        let rates = self.tests.iter().flat_map(|test| {
            test.compute_rates().map(|rate| (test.clause, to_exact_interval(rate)))
        });
        let verdict =
            compute_verdict(&rates.collect::<Vec<_>>(), &self.validated.0.thresholds, &self.probe);
        Ok(Step::Conclude(verdict, Uncertainty::Exact))
    }
}
