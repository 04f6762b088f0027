//! The conformance suite for an external component.

use rungs_harness::Settings;
use rungs_packet::extend::{DecisionsRole, GateRole, MemoryRole, PlannerRole, ProbesRole};
use rungs_packet::{
    Fault, Role, clic::Clic, dial::DialUrl, monitor::Monitor, optic::Optic, relic::Relic,
    text_game::Composer,
};
use rungs_testkit::{Failure, Report, Suite, TestableRole, check_world, transcript};

use super::external::{ComponentFactory, WORLD};
use crate::error::ensure_input;
use crate::{Error, ErrorClass, Result};

/// The maximum `budget`. DIAL-URL uses the entire budget for one log, which must fit in a packet.
const MAX_BUDGET: u64 = 50_000;
const MIN_WORLD_COUNT: u64 = 20;
/// The ladders that have a role, in the order in which a role's name is looked up.
const LADDERS: [&str; 4] = ["agentic", "dial-url", "alfworld", "extend"];

/// The options of [`check_conformance`].
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConformOptions {
    /// The role's settings.
    pub settings: Settings,
    /// The task's budget, in the unit that the role defines; `None` for the role's default.
    pub budget: Option<u64>,
    /// The number of worlds of each kind; `None` for the role's default.
    pub worlds: Option<u64>,
    /// The ladder whose role is tested; `None` for the first that has a role of that name.
    pub ladder: Option<String>,
    /// Whether to test RELIC in the role of ALFWorld's schema composer.
    pub composer: bool,
}

/// The conformance suite and the transcript of one role, for the instances of a factory `F`.
struct RoleTests<F> {
    ladder: &'static str,
    role: &'static str,
    has_fixed_budget: bool,
    run_suite: fn(&F, &ConformOptions) -> Result<Report, Failure>,
    record_transcript: fn(&F, &Settings) -> Result<String, Fault>,
}

impl<F: ComponentFactory> RoleTests<F> {
    fn new<R: TestableRole>(ladder: &'static str) -> Self {
        Self {
            ladder,
            role: R::NAME,
            has_fixed_budget: R::HAS_FIXED_BUDGET,
            run_suite: |factory, options| {
                Suite::<R>::default()
                    .budget(options.budget.unwrap_or(R::DEFAULT_BUDGET))
                    .worlds(options.worlds.unwrap_or(R::DEFAULT_WORLD_COUNT))
                    .check(|| factory.create_component(&options.settings))
            },
            record_transcript: |factory, settings| {
                transcript::<R>(&mut *factory.create_component(settings))
            },
        }
    }

    /// Returns the tests of `role` in the ladder that `options` select; `None` for a world.
    fn find_role(role: &str, options: &ConformOptions) -> Result<Option<Self>> {
        let [agentic, dial_url, alfworld, extend] = LADDERS;
        let ladder = options.ladder.as_deref().or(options.composer.then_some(alfworld));
        ensure_input!(
            !options.composer || (role == Composer::NAME && ladder == Some(alfworld)),
            "--composer requires the role `relic`, in the ladder `{alfworld}`"
        );
        let is_selected = |name: &str| ladder.is_none_or(|ladder| ladder == name);
        if role == WORLD && is_selected(agentic) {
            return Ok(None);
        }
        let roles = [
            Self::new::<Clic>(agentic),
            Self::new::<Optic>(agentic),
            Self::new::<Relic>(agentic),
            Self::new::<Monitor>(agentic),
            Self::new::<DialUrl>(dial_url),
            Self::new::<Composer>(alfworld),
            Self::new::<MemoryRole>(extend),
            Self::new::<DecisionsRole>(extend),
            Self::new::<ProbesRole>(extend),
            Self::new::<PlannerRole>(extend),
            Self::new::<GateRole>(extend),
        ];
        let mut candidates: Vec<_> = roles.into_iter().filter(|tests| tests.role == role).collect();
        if let Some(index) = candidates.iter().position(|tests| is_selected(tests.ladder)) {
            return Ok(Some(candidates.swap_remove(index)));
        }
        let ladders = candidates.iter().map(|tests| tests.ladder);
        let ladders: Vec<_> = ladders.chain((role == WORLD).then_some(agentic)).collect();
        Err(Error::input(format!(
            "`ladder` must be one that has the role `{role}` ({}); got `{}`",
            ladders.join(", "),
            ladder.unwrap_or_default()
        )))
    }
}

/// Runs the conformance suite of `role` on the instances of `factory`. Returns the findings if the
/// component conforms, and otherwise the check that failed.
///
/// # Errors
/// If an option is out of range, or does not apply to `role`.
pub fn check_conformance(
    role: &str,
    factory: &impl ComponentFactory,
    options: &ConformOptions,
) -> Result<Result<Report, Failure>> {
    ensure_input!(
        options.budget.is_none_or(|budget| (1..=MAX_BUDGET).contains(&budget)),
        "`budget` must be from 1 to {MAX_BUDGET}"
    );
    ensure_input!(
        options.worlds.is_none_or(|count| count >= MIN_WORLD_COUNT),
        "`worlds` must be at least {MIN_WORLD_COUNT}"
    );
    let Some(tests) = RoleTests::find_role(role, options)? else {
        let mut shape = options.settings.clone();
        shape.retain(|key, _| key != "options" && key != "variant");
        let shape = serde_json::from_value(shape.into())
            .map_err(|error| Error::input(format!("in --settings: {error}")))?;
        return Ok(check_world(&*factory.create_simulator(&options.settings), shape));
    };
    ensure_input!(
        options.budget.is_none() || !tests.has_fixed_budget,
        "the role `{role}` of the ladder `{}` has no `budget` to set",
        tests.ladder
    );
    Ok((tests.run_suite)(factory, options))
}

/// Runs an instance of `factory` on one fixed world of `role`, and formats its packets as text that
/// is the same on every machine. `budget` and `worlds` in `options` do not apply.
///
/// # Errors
/// If `role` is not that of a component, or the component faults.
pub fn record_transcript(
    role: &str,
    factory: &impl ComponentFactory,
    options: &ConformOptions,
) -> Result<String> {
    let tests = RoleTests::find_role(role, options)?
        .ok_or_else(|| Error::input(format!("the role `{role}` has no transcript")))?;
    (tests.record_transcript)(factory, &options.settings)
        .map_err(|fault| Error::new(ErrorClass::Fault, fault))
}
