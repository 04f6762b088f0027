//! Scores a policy on the true model, which no component sees.

use rand::RngExt;
use rungs_features::Tracker;
use rungs_packet::Fault;
use rungs_packet::extend::{Environment, Plan, PlannerTask, Policy};
use rungs_packet::extension::StateExtension;
use rungs_relic::planner::Planner;
use rungs_stats::Seed;
use rungs_worlds::finite::{Model, ModelEnvironment};

use crate::Agent;
use crate::workflow::compute_horizon;

const PARTY: &str = "the evaluator";
/// Differences of at most this fraction of the larger return are attributed to the planner's
/// tolerance, and are no gap.
const GAP_TOLERANCE: f64 = 1e-3;

/// The value of memory in a true model.
pub(crate) enum Reference {
    /// The planner's policy beats the best memoryless one.
    Gap { plan: Box<Plan>, discount: f64 },
    /// A memoryless policy is as good as the planner's.
    NoGap,
    /// The model is too large to plan in.
    Unknown,
}

impl Reference {
    /// Plans in the true `model` with the factor `discount`.
    pub(crate) fn from_model(model: &Model, discount: f64) -> Result<Self, Fault> {
        let spaces = model.build_spaces();
        let mut extension = StateExtension { inputs: spaces.build_inputs(), ..Default::default() };
        let values = Tracker::new(&extension).and_then(|mut tracker| {
            let labels = spaces.observation[0].labels.iter();
            labels.map(|label| tracker.encode_label(0, label)).collect::<Result<Vec<_>, _>>()
        });
        extension.model = model.build_belief_model(&values.map_err(|e| Fault::new(PARTY, e))?);
        if extension.model.is_none() {
            return Ok(Self::Unknown);
        }
        let task = PlannerTask { spaces, discount, is_final: true, seed: 0 };
        let plan = Planner::compute_plan(&task, &extension).map_err(|e| Fault::new(PARTY, e))?;
        let has_gap = |plan: &Plan| {
            let (candidate, baseline) = (plan.candidate.value, plan.baseline.value);
            candidate - baseline > GAP_TOLERANCE * candidate.abs().max(baseline.abs()).max(1e-6)
        };
        Ok(plan
            .filter(has_gap)
            .map_or(Self::NoGap, |plan| Self::Gap { plan: plan.into(), discount }))
    }
}

/// Compares policies with the planner's, on the same random numbers.
pub(crate) struct GapEstimator<'a> {
    model: &'a Model,
    discount: f64,
    episode_count: u32,
    seed: Seed,
    gap: f64,
    /// The mean return of the planner's policy on those episodes.
    planner_return: f64,
}

impl<'a> GapEstimator<'a> {
    /// Creates an estimator that simulates `episode_count` episodes, if `reference` has a gap.
    pub(crate) fn new(
        model: &'a Model,
        reference: &Reference,
        episode_count: u32,
        seed: Seed,
    ) -> Result<Option<Self>, Fault> {
        let &Reference::Gap { ref plan, discount } = reference else { return Ok(None) };
        let gap = plan.candidate.value - plan.baseline.value;
        let estimator = Self { model, discount, episode_count, seed, gap, planner_return: 0.0 };
        let planner_return = estimator.estimate_return(&plan.candidate.policy)?;
        Ok(Some(Self { planner_return, ..estimator }))
    }

    /// Estimates (return - memoryless) / (planner - memoryless) for `policy`.
    pub(crate) fn estimate_gap_closed(&self, policy: &Policy) -> Result<f64, Fault> {
        Ok(1.0 - (self.planner_return - self.estimate_return(policy)?) / self.gap)
    }

    fn estimate_return(&self, policy: &Policy) -> Result<f64, Fault> {
        let agent = Agent::new(policy, self.seed.derive_child("policy"));
        let mut agent = agent.map_err(|cause| Fault::new(PARTY, cause))?;
        let mut environment = ModelEnvironment::new(self.model);
        let (mut seeds, mut total) = (self.seed.derive_child("episodes").to_stream(), 0.0);
        for _ in 0..self.episode_count {
            let (mut action, mut weight) = (agent.reset(&environment.reset(seeds.random())?), 1.0);
            for _ in 0..compute_horizon(self.discount) {
                let result = environment.step(action)?;
                total += weight * result.reward;
                if result.terminated {
                    break;
                }
                weight *= self.discount;
                action = agent.step(result.reward, &result.observation);
            }
        }
        Ok(total / f64::from(self.episode_count))
    }
}

#[cfg(test)]
mod tests {
    use rungs_worlds::finite::build_task;

    use super::*;

    /// Returns the memoryless and the planner's return, if they differ.
    fn compute_values(model: &Model) -> Option<[f64; 2]> {
        match Reference::from_model(model, 0.95).expect("the model is valid") {
            Reference::Gap { plan, .. } => Some([plan.baseline.value, plan.candidate.value]),
            Reference::NoGap => None,
            Reference::Unknown => panic!("the model is small"),
        }
    }

    #[test]
    fn references_match_closed_forms() {
        let discount = |steps| libm::pow(0.95, steps);
        for (name, expected) in [
            // Without memory, the best policy advances after one cue, and stays after the other.
            ("cue-corridor", Some([discount(5.0) / 2.0, discount(5.0)])),
            ("delayed-recall", Some([discount(12.0) / 3.0, discount(12.0)])),
            ("weather", None),
            ("inventory", None),
        ] {
            let model = build_task(name).expect("the name is built in");
            let round_values =
                |values: [f64; 2]| values.map(|value| libm::round(value * 1e3) as i32);
            assert_eq!(
                compute_values(&model).map(round_values),
                expected.map(round_values),
                "{name}"
            );
            assert_eq!(compute_values(&model.into_fully_observable()), None, "{name}");
        }
    }

    #[test]
    fn planner_takes_detour() {
        let values = build_task("detour").and_then(|model| compute_values(&model));
        // Two steps west and four steps east precede the reward.
        assert!(values.is_some_and(|[_, value]| (value - libm::pow(0.95, 6.0)).abs() < 1e-3));
    }

    #[test]
    fn simulated_returns_match_planned_ones() {
        for name in ["noisy-sensor", "aliased-maze"] {
            let model = build_task(name).expect("the name is built in");
            let reference = Reference::from_model(&model, 0.95).expect("the model is valid");
            let Reference::Gap { plan, .. } = &reference else { panic!("{name} has a gap") };
            let estimator = GapEstimator::new(&model, &reference, 50_000, Seed::new("test"));
            let estimator = estimator.ok().flatten().expect("there is a gap");
            let closed = estimator.estimate_gap_closed(&plan.baseline.policy).expect("it is valid");
            assert!(closed.abs() < 0.05, "{name}: {closed}");
            assert!((estimator.planner_return - plan.candidate.value).abs() < 0.05 * estimator.gap);
        }
    }

    #[test]
    #[ignore = "needs ../shared/data/pomdp"]
    fn references_match_independent_values() {
        let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/pomdp");
        let read_file =
            |name: &str| std::fs::read(format!("{directory}/{name}")).expect("it exists");
        let table = String::from_utf8(read_file("values.csv")).expect("it is ASCII");
        for line in table.lines().skip(1) {
            let fields: Vec<_> = line.split(',').collect();
            let expected = [1, 2].map(|index| fields[index].parse::<f64>().expect("a number"));
            let model = Model::parse_file(fields[0], &read_file(fields[0])).expect("it is valid");
            let (values, gap) = (compute_values(&model), expected[1] - expected[0]);
            let is_close = |values: [f64; 2]| {
                values.iter().zip(expected).all(|(left, right)| (left - right).abs() < 0.05 * gap)
            };
            assert!(values.map_or(gap == 0.0, is_close), "{line}: {values:?}");
        }
    }
}
