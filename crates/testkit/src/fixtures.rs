//! Upstream packets that pass every interface check, built without running any component.

use rungs_packet::{
    Estimate, Input, Interface, Link, Origin, Packet, Payload, Role, Uncertainty, Upstream, clic,
    optic, relic,
};
use rungs_stats::Seed;

use crate::{Scenario, TestableRole};

fn build_admitted_verdict<V: Payload>(
    role: &str,
    parents: Vec<Link>,
    intervals: Vec<Estimate>,
) -> Packet<V> {
    let uncertainty = Uncertainty::Estimated { method: "fixture".into(), level: 0.95, intervals };
    let origin = Origin::new_unregistered(&format!("{role}/fixture"));
    Packet::new(origin, parents, uncertainty, V::build_example())
}

fn build_estimate(name: &str, [low, estimate, high]: [f64; 3], threshold: Option<f64>) -> Estimate {
    Estimate { name: name.to_owned().into(), estimate, low, high, samples: 100, threshold }
}

/// Returns a CLIC verdict that admits a hidden regime reversing the ranking of actions 0 and 1.
pub fn clic_verdict() -> Packet<clic::Verdict> {
    build_admitted_verdict(
        "clic",
        Vec::new(),
        vec![build_estimate("witness", [0.02, 0.04, 0.06], Some(0.005))],
    )
}

/// Returns a child of [`clic_verdict`] that certifies the probe `[0, 1]`, with two responses.
pub fn optic_verdict() -> Packet<optic::Verdict> {
    build_admitted_verdict(
        "optic",
        clic_verdict().collect_links(),
        vec![build_estimate("completes", [0.92, 0.99, 1.0], Some(0.85))],
    )
}

/// Returns a child of both verdicts that admits the policy `[1, 0]` (mean reward 0.7 versus 0.3).
pub fn relic_verdict() -> Packet<relic::Verdict> {
    let build_cell_estimate = |(context, action)| {
        let bounds = if context == action { [0.2, 0.3, 0.42] } else { [0.58, 0.7, 0.8] };
        build_estimate(&relic::cell_name(context, action), bounds, None)
    };
    let cells = [(0, 0), (0, 1), (1, 0), (1, 1)].map(build_cell_estimate);
    build_admitted_verdict("relic", (clic_verdict(), optic_verdict()).collect_links(), cells.into())
}

/// Returns the input of role `R`: `task` with the role's upstream fixtures as its parents.
///
/// ```
/// use rungs_packet::{Payload, relic};
///
/// let task = relic::Task { budget: 100, ..relic::Task::build_example() };
/// let input = rungs_testkit::fixtures::input::<relic::Relic>(task);
/// let (_clic, optic) = input.upstream();
/// assert_eq!(optic.body().as_admitted().map(|probe| probe.responses), Some(2));
/// ```
pub fn input<R: TestableRole>(task: R::Task) -> Input<R> {
    open_input((task, R::build_upstream()))
}

/// Returns the input of the world of `scenario` with `seed`, if it differs from the fixtures.
pub(crate) fn build_world_input<R: Role>(scenario: &Scenario<R>, seed: Seed) -> Option<Input<R>> {
    scenario.build_input.as_ref().map(|build_input| open_input(build_input(seed)))
}

fn open_input<R: Role>((task, upstream): (R::Task, R::Upstream)) -> Input<R> {
    let task =
        Packet::new_exact(Origin::new_unregistered("testkit"), upstream.collect_links(), task);
    Interface::default().open(task, upstream).expect("the fixtures have valid provenance")
}
