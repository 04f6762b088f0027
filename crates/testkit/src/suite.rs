//! The conformance suite for components.

use std::marker::PhantomData;

use rungs_packet::{
    Component, EvidenceRetention, Fault, Input, Interface, Link, Origin, Sealed, TaskOutcome,
    Uncertainty, converse,
};
use rungs_stats::{Level, Seed, wilson};

use crate::{Check, Failure, Report, Scenario, TestableRole, fixtures};

/// The number of worlds per scenario that run twice, with every packet serialized and parsed.
const REPEATED_WORLD_COUNT: u64 = 3;
/// The confidence needed to report a rate as too high, so that a valid component rarely fails.
const FAILURE_CONFIDENCE: f64 = 0.9999;

/// The conformance suite of a role. Its worlds are the same on every run and machine.
pub struct Suite<R> {
    budget: u64,
    world_count: u64,
    role: PhantomData<R>,
}

impl<R: TestableRole> Default for Suite<R> {
    fn default() -> Self {
        Self { budget: R::DEFAULT_BUDGET, world_count: R::DEFAULT_WORLD_COUNT, role: PhantomData }
    }
}

pub(crate) fn derive_world_seed(scenario: &str, index: u64) -> Seed {
    Seed::new("testkit").derive_child(scenario).derive_index(index)
}

/// A component instance with the input of the worlds that have none of their own.
struct ComponentUnderTest<'a, R: TestableRole> {
    component: Box<dyn Component<R>>,
    input: &'a Input<R>,
}

impl<R: TestableRole> Suite<R> {
    /// Sets the task's `budget`, in the role's unit.
    #[must_use]
    pub fn budget(self, budget: u64) -> Self {
        Self { budget, ..self }
    }

    /// Sets the number of worlds per scenario. More worlds detect a smaller excess error rate.
    #[must_use]
    pub fn worlds(self, world_count: u64) -> Self {
        Self { world_count: world_count.max(1), ..self }
    }

    /// Runs every component [`Check`] on the instances that `create_component` returns.
    ///
    /// # Errors
    /// Returns the first check that fails, with its message.
    pub fn check(
        &self,
        create_component: impl Fn() -> Box<dyn Component<R>>,
    ) -> Result<Report, Failure> {
        let input = &fixtures::input::<R>(R::build_task(self.budget));
        let create_instance = || ComponentUnderTest { component: create_component(), input };
        let (scenarios, mut reused_instance) = (R::build_scenarios(), create_instance());
        for index in 0..REPEATED_WORLD_COUNT {
            for scenario in &scenarios {
                let first = create_instance().collect_packets(scenario, index)?;
                if reused_instance.collect_packets(scenario, index)? != first {
                    return Err(Check::Deterministic.into_failure(format!(
                        "where {}, the same world produced different requests or a different verdict on the second \
                         run; `start` must reset all state, and random generators need a fixed seed",
                        scenario.name
                    )));
                }
            }
        }
        let findings = scenarios
            .iter()
            .map(|scenario| self.check_admission_rates(scenario, &mut reused_instance));
        Ok(Report { findings: findings.collect::<Result<_, _>>()? })
    }

    fn check_admission_rates(
        &self,
        scenario: &Scenario<R>,
        instance: &mut ComponentUnderTest<R>,
    ) -> Result<String, Failure> {
        let (mut true_admissions, mut false_admissions, mut total_cost, mut declared_level) =
            (0, 0, 0, 1f64);
        for index in 0..self.world_count {
            let (outcome, is_true) =
                instance.run_world(scenario, index, EvidenceRetention::Discard)?;
            total_cost += outcome.total_cost;
            if outcome.verdict.body().as_admitted().is_some() {
                *(if is_true { &mut true_admissions } else { &mut false_admissions }) += 1;
                if let Uncertainty::Estimated { level, .. } = outcome.verdict.uncertainty() {
                    declared_level = declared_level.min(*level);
                }
            }
        }
        let (name, world_count, required_level) =
            (scenario.name, self.world_count, Interface::default().level);
        if R::IS_PROPOSAL {
            declared_level = 0.0;
        }
        let requirement = scenario.requirement.map_or_default(|text| format!("; {text}"));
        let max_error_rate = 1.0 - declared_level.max(required_level);
        let rate = wilson(
            false_admissions,
            world_count,
            Level::new(FAILURE_CONFIDENCE).unwrap_or_default(),
        );
        if false_admissions > 0 && rate.low > max_error_rate {
            let level_description = match declared_level {
                1.0 => "its declared exact uncertainty".into(),
                level if level < required_level => format!("the default level of {required_level}"),
                level => format!("its declared level of {level}"),
            };
            return Err(Check::FalseAdmissions.into_failure(format!(
                "where {name}, it made a false admission in {false_admissions} of {world_count} worlds ({:.1}%), \
                 and {level_description} allows {:.1}%{requirement}",
                100.0 * rate.estimate,
                100.0 * max_error_rate
            )));
        } else if scenario.has_effect && 2 * true_admissions < world_count {
            let budget =
                (!R::HAS_FIXED_BUDGET).then(|| format!(" with a budget of {}", self.budget));
            return Err(Check::Power.into_failure(format!(
                "where {name}, it made a true admission in {true_admissions} of {world_count} worlds, and at least half are required{}{requirement}",
                budget.unwrap_or_default()
            )));
        }
        let cost = (!R::HAS_FIXED_BUDGET)
            .then(|| format!(", spending {} in each", total_cost / world_count));
        Ok(format!(
            "where {name}: {true_admissions} true and {false_admissions} false admissions in {world_count} worlds{}",
            cost.unwrap_or_default()
        ))
    }
}

impl<R: TestableRole> ComponentUnderTest<'_, R> {
    fn run_world(
        &mut self,
        scenario: &Scenario<R>,
        index: u64,
        retention: EvidenceRetention,
    ) -> Result<(TaskOutcome<R>, bool), Failure> {
        let seed = derive_world_seed(scenario.name, index);
        let world_input = fixtures::build_world_input(scenario, seed);
        let result = (scenario.run_world)(seed, &mut |source| {
            converse(
                &mut *self.component,
                world_input.as_ref().unwrap_or(self.input),
                source,
                Origin::new_unregistered(R::NAME),
                retention,
            )
        });
        result.map_err(|fault: Fault| {
            Check::Protocol.into_failure(format!("where {}, {fault}", scenario.name))
        })
    }

    /// Returns the verdict and its parents after a serialization round trip.
    fn collect_packets(
        &mut self,
        scenario: &Scenario<R>,
        index: u64,
    ) -> Result<Vec<Sealed>, Failure> {
        let verdict = self.run_world(scenario, index, EvidenceRetention::Retain)?.0.verdict;
        let links = verdict.parents().iter().cloned().chain([verdict.to_link()]);
        let lines = links.filter_map(|link| match link {
            Link::Live(packet) => Some(packet.seal().to_line()),
            Link::Sealed(_) => None,
        });
        let parsed = lines.map(|line| {
            Sealed::from_json(&line).and_then(|packet| packet.validate_contents().map(|()| packet))
        });
        let to_failure = |error| {
            Check::Protocol
                .into_failure(format!("a packet fails the serialization round trip: {error}"))
        };
        parsed.collect::<Result<_, _>>().map_err(to_failure)
    }
}
