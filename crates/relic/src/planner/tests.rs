use super::Planner;
use rungs_packet::extend::{ACTION_COLUMN, Plan, PlannerTask, REWARD_COLUMN, SpaceColumn, Spaces};
use rungs_packet::extension::{BeliefModel, Context, StateExtension, Transition};

/// Plans in a model whose contexts all have two states, and whose episodes start in the first
/// context. Each transition is its context, action, reward, next context and probabilities.
fn plan_model(
    [context_count, action_count]: [u32; 2],
    transitions: impl Iterator<Item = (u32, u32, f64, u32, [f64; 4])>,
) -> Plan {
    let build_labels = |count: u32| (0..count).map(|index| index.to_string()).collect();
    let column = SpaceColumn { name: "obs".into(), labels: build_labels(context_count) };
    let spaces = Spaces {
        observation: vec![column],
        actions: build_labels(action_count),
        placeholder: None,
    };
    let build_context =
        |index: u32| Context { values: vec![index.into()], start: vec![f64::from(index == 0); 2] };
    let transitions = transitions.map(|(from, action, reward, to, probabilities)| {
        let counts = probabilities.map(|probability| 1e9 * probability).to_vec();
        Transition { from, action, reward, to: Some(to), counts }
    });
    let model = BeliefModel {
        columns: vec!["obs".into()],
        action: ACTION_COLUMN.into(),
        reward: REWARD_COLUMN.into(),
        reward_boundaries: vec![-50.0, 0.0],
        contexts: (0..context_count).map(build_context).collect(),
        transitions: transitions.collect(),
    };
    let extension =
        StateExtension { inputs: spaces.build_inputs(), model: Some(model), ..Default::default() };
    let task = PlannerTask { spaces, discount: 0.95, is_final: true, seed: 0 };
    Planner::compute_plan(&task, &extension).unwrap().unwrap()
}

#[test]
fn noisy_sensor_matches_solution_of_threshold_policy() {
    let transitions = (0..3).flat_map(|from| {
        let [first, second] = [[0.5, 0.5, 0.0, 0.0], [0.0, 0.0, 0.5, 0.5]];
        [
            (from, 0, -1.0, 1, [0.85, 0.0, 0.0, 0.15]),
            (from, 0, -1.0, 2, [0.15, 0.0, 0.0, 0.85]),
            (from, 1, 10.0, 0, first),
            (from, 1, -100.0, 0, second),
            (from, 2, 10.0, 0, second),
            (from, 2, -100.0, 0, first),
        ]
    });
    let plan = plan_model([3, 3], transitions);
    // The optimal policy senses until the signal counts differ by two. At index 2 they are equal.
    let mut values = [0.0; 5];
    for _ in 0..2000 {
        let back_up_value =
            |index: usize| -1.0 + 0.95 * (0.85 * values[index + 1] + 0.15 * values[index - 1]);
        let [low, middle, high] = [1, 2, 3].map(back_up_value);
        values = [-100.0 + 0.95 * values[2], low, middle, high, 10.0 + 0.95 * values[2]];
    }
    assert!((plan.candidate.value - values[2]).abs() < 0.05, "{}", plan.candidate.value);
    assert!((plan.baseline.value + 20.0).abs() < 0.01, "{}", plan.baseline.value);
}

#[test]
fn best_memoryless_policy_can_be_stochastic() {
    // The right action switches the hidden state and is rewarded. The other one costs as much.
    let transitions = [
        (0, 0, 1.0, 0, [0.0, 1.0, 0.0, 0.0]),
        (0, 0, -1.0, 0, [0.0, 0.0, 0.0, 1.0]),
        (0, 1, 1.0, 0, [0.0, 0.0, 1.0, 0.0]),
        (0, 1, -1.0, 0, [1.0, 0.0, 0.0, 0.0]),
    ];
    let Plan { candidate, baseline } = plan_model([1, 2], transitions.into_iter());
    let probability = baseline.policy.controller.rules[0][0].probabilities[0];
    assert!((probability - 0.5).abs() < 0.02 && baseline.value.abs() < 0.02, "{probability}");
    assert!((candidate.value - 19.0).abs() < 0.02, "{}", candidate.value);
}
