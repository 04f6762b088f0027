//! Tests of the text and the page of an outcome of `extend`.

use insta::assert_snapshot;
use rungs_packet::extend::{
    Abstention, Controller, DecisionPoint, GateReason, Memory, Outcome, Policy, Probe,
    RETURN_NAMES, Rule, SpaceColumn, Spaces,
};
use rungs_packet::extension::{
    BeliefModel, Context, Definition, Feature, StateExtension, Transition,
};
use rungs_packet::{Estimate, Payload};
use rungs_report::extend::{format_outcome, render_outcome_page};

fn build_spaces(observations: &[&str], actions: &[&str]) -> Spaces {
    let to_labels = |labels: &[&str]| labels.iter().map(|&label| label.into()).collect();
    let column = SpaceColumn { name: "obs".into(), labels: to_labels(observations) };
    Spaces { observation: vec![column], actions: to_labels(actions), placeholder: None }
}

/// Returns an admission of `model`, whose contexts have `obs` and then each of `features`.
fn build_outcome(spaces: Spaces, features: Vec<Feature>, model: BeliefModel) -> Outcome {
    let names = features.iter().map(|feature| feature.name.clone());
    let columns = std::iter::once("obs".into()).chain(names).collect();
    let model = BeliefModel { columns, action: "action".into(), reward: "reward".into(), ..model };
    let extension =
        StateExtension { inputs: spaces.build_inputs(), features, model: Some(model), log: None };
    let build_estimate = |(name, estimate): (&'static str, f64)| Estimate {
        name: name.into(),
        estimate,
        low: estimate - 0.125,
        high: estimate + 0.25,
        samples: 64,
        threshold: None,
    };
    Outcome {
        spaces,
        abstention: None,
        gate_steps: 2500,
        level: Some(0.95),
        memory: Some(Memory { extension, gain: 0.2 }),
        returns: RETURN_NAMES.into_iter().zip([-0.5, 1.0, 1.5]).map(build_estimate).collect(),
        ..Outcome::build_example()
    }
}

/// Returns a maze in which action 2 shows a cue, which selects the rewarded action at the junction.
fn build_maze(observations: [&str; 4], actions: [&str; 3]) -> (Outcome, Policy) {
    let starts = [vec![90.0], vec![0.0], vec![0.0], vec![0.0, 0.0]];
    let contexts =
        (0..).zip(starts).map(|(i, start)| Context { values: vec![f64::from(i)], start });
    let transitions = [
        (0, 0, 0.0, Some(3), vec![15.0, 15.0]),
        (0, 2, 0.0, Some(1), vec![30.0]),
        (0, 2, 0.0, Some(2), vec![30.0]),
        (1, 0, 0.0, Some(3), vec![30.0, 0.0]),
        (2, 0, 0.0, Some(3), vec![0.0, 30.0]),
        (3, 0, 1.0, None, vec![20.0, 0.0]),
        (3, 1, 1.0, None, vec![0.0, 20.0]),
    ];
    let transitions = transitions.map(|(from, action, reward, to, counts)| Transition {
        from,
        action,
        reward,
        to,
        counts,
    });
    let model = BeliefModel {
        contexts: contexts.collect(),
        transitions: transitions.into(),
        ..BeliefModel::default()
    };
    let point =
        DecisionPoint { contexts: vec![3], actions: vec![0, 1], regret: 0.5, explained: true };
    let outcome = Outcome {
        points: vec![point],
        probes: vec![Probe { point: 0, actions: vec![2], information: 0.69 }],
        ..build_outcome(build_spaces(&observations, &actions), Vec::new(), model)
    };
    let build_rule = |action, values: &[f64]| Rule {
        values: values.into(),
        probabilities: (0..3).map(|index| f64::from(index == action)).collect(),
    };
    let rules = vec![
        vec![build_rule(2, &[1.0])],
        vec![build_rule(0, &[1.0])],
        vec![build_rule(0, &[1.0])],
        vec![build_rule(0, &[1.0, 0.0]), build_rule(1, &[0.0, 1.0])],
    ];
    let policy = Policy {
        spaces: outcome.spaces.clone(),
        extension: outcome.memory.clone().unwrap().extension,
        controller: Controller { rules, fallback: vec![0.5, 0.5, 0.0] },
    };
    (outcome, policy)
}

fn build_default_maze() -> (Outcome, Policy) {
    build_maze(["start", "red", "green", "junction"], ["left", "right", "look"])
}

/// Returns the text of each row of the first diagram of `page`, with `|` between its cells.
fn extract_diagram_rows(page: &str) -> Vec<String> {
    let table = page.split("<table class=\"states\">").nth(1).unwrap();
    let rows = table.split("</table>").next().unwrap().split_terminator("</tr>");
    let strip_tags = |row: &str| -> String {
        let row = row.replace("</td>", " | ").replace("</th>", " | ");
        row.split('<').map(|piece| piece.split_once('>').map_or(piece, |split| split.1)).collect()
    };
    rows.map(|row| strip_tags(row).trim_end().to_owned()).filter(|row| !row.is_empty()).collect()
}

#[test]
fn text_gives_findings_or_cause_and_next_step() {
    let admitted = build_default_maze().0;
    let abstain = |abstention| Outcome { abstention: Some(abstention), ..admitted.clone() };
    let skip_gate = |outcome| Outcome { gate_steps: 0, returns: Vec::new(), ..outcome };
    let outcomes = [
        admitted.clone(),
        Outcome::build_example(),
        abstain(Abstention::Gate { reason: GateReason::BudgetExhausted }),
        skip_gate(abstain(Abstention::NotEvaluated { role: "planner".into() })),
    ];
    assert_snapshot!(outcomes.each_ref().map(format_outcome).join("\n---\n"));
}

#[test]
fn small_positive_lower_bound_is_not_rounded_to_zero() {
    let mut outcome = build_default_maze().0;
    outcome.returns[2].low = 0.0003;
    assert!(format_outcome(&outcome).contains(" 0.0003 to 1.7500"));
    assert!(render_outcome_page("maze", &outcome, None).contains("at least 0.0003"));
}

#[test]
fn diagram_shows_action_and_successors_of_each_state() {
    let (outcome, mut policy) = build_default_maze();
    let format_rows = |policy: Option<&Policy>| {
        extract_diagram_rows(&render_outcome_page("maze", &outcome, policy)).join("\n")
    };
    let with_memory = format_rows(Some(&policy));
    policy.extension.model.as_mut().unwrap().transitions.clear();
    policy.extension.model.as_mut().unwrap().contexts[3].start.pop();
    policy.controller.rules[3].clear();
    assert_snapshot!([with_memory, format_rows(Some(&policy)), format_rows(None)].join("\n\n"));
}

#[test]
fn diagram_marks_initial_state_and_draws_arcs_between_rows() {
    let (outcome, policy) = build_default_maze();
    let page = render_outcome_page("maze", &outcome, Some(&policy));
    assert!(page.contains("<b class=\"s2 start\">1</b>") && page.contains("<b class=\"s1\">5</b>"));
    // State 1 leads to the next two rows, and states 2 and 3 to the row two below. A row is 34 high.
    let arrowheads = page.split("<polygon points=\"").skip(1);
    let tips: Vec<_> = arrowheads.map(|rest| rest.split(' ').next().unwrap()).collect();
    assert_eq!(tips, ["-12,30", "-12,64", "-12,64", "-12,64"]);
}

#[test]
fn large_diagram_is_truncated_and_decodes_numeric_labels() {
    let labels: Vec<_> = (10..60).map(|number| number.to_string()).collect();
    let spaces = build_spaces(&labels.iter().map(|label| &**label).collect::<Vec<_>>(), &["go"]);
    let definition = Definition::Lag { column: "obs".into(), lag: 3 };
    let feature = Feature { name: "obs_lag_3".into(), predictive: true, definition };
    let build_context = |index: u32| Context {
        values: [10 + index / 50, 10 + index % 50].map(f64::from).into(),
        start: vec![1.0],
    };
    let model =
        BeliefModel { contexts: (0..2500).map(build_context).collect(), ..Default::default() };
    let point =
        DecisionPoint { contexts: vec![2499], actions: vec![0], regret: 1.0, explained: true };
    let outcome = Outcome { points: vec![point], ..build_outcome(spaces, vec![feature], model) };
    assert!(format_outcome(&outcome).contains("memory    `obs` 3 steps back\n"));
    let page = render_outcome_page("large", &outcome, None);
    let rows = extract_diagram_rows(&page);
    assert_eq!(rows.len(), 1 + 32);
    assert!(rows[29].starts_with("obs=59 | 10 | 2451 |"), "the aliased observation: {}", rows[29]);
    assert_eq!(page.matches("<td class=\"node\">").count(), 32 + 400);
}

#[test]
fn labels_stay_text() {
    let label = "\"><script>`\x1b[2J\n";
    let (outcome, policy) = build_maze([label; 4], [label; 3]);
    let page = render_outcome_page(label, &outcome, Some(&policy));
    assert!(!page.contains("<script") && page.contains("&lt;script&gt;"));
    assert!(format_outcome(&outcome).contains("`\"><script>'\u{fffd}[2J\u{fffd}`"));
}

#[test]
fn invalid_indices_do_not_panic() {
    let (mut outcome, mut policy) = build_default_maze();
    outcome.points[0].contexts = vec![99];
    outcome.probes[0].actions = vec![99];
    policy.controller.rules.clear();
    assert!(render_outcome_page("maze", &outcome, Some(&policy)).contains("most frequent action"));
    outcome.memory.as_mut().unwrap().extension.model.as_mut().unwrap().contexts.clear();
    assert!(!render_outcome_page("maze", &outcome, None).contains("<table"));
    assert!(format_outcome(&outcome).starts_with("Admitted."));
}
