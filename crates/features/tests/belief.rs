//! The belief of a learned model.

use rungs_features::{Error, Tracker};
use rungs_packet::extend::{SpaceColumn, Spaces};
use rungs_packet::extension::{
    BeliefModel, Context, Definition, Feature, StateExtension, Transition,
};

/// A fixed hidden bit, of which each observation is a reading that is right 80% of the time.
fn build_sensor_extension() -> StateExtension {
    let labels = ["low", "high", "broken"].map(String::from).to_vec();
    let observation = vec![SpaceColumn { name: "obs".into(), labels }];
    let spaces = Spaces { observation, actions: vec!["read".into()], placeholder: None };
    let transitions = [0, 1].into_iter().flat_map(|from| {
        let blocks = [(0, vec![8e8, 0.0, 0.0, 2e8]), (1, vec![2e8, 0.0, 0.0, 8e8])];
        blocks.map(|(to, counts)| Transition { from, action: 0, reward: 0.0, to: Some(to), counts })
    });
    let model = BeliefModel {
        columns: vec!["obs".into()],
        action: "action".into(),
        reward: "reward".into(),
        reward_boundaries: Vec::new(),
        contexts: [0.0, 1.0].map(|v| Context { values: vec![v], start: vec![1.0, 1.0] }).to_vec(),
        transitions: transitions.collect(),
    };
    let feature = Feature {
        name: "is_high".into(),
        predictive: true,
        definition: Definition::Belief { state: 1 },
    };
    StateExtension {
        inputs: spaces.build_inputs(),
        features: vec![feature],
        model: Some(model),
        log: None,
    }
}

#[test]
fn belief_follows_bayes_rule_and_recovers_from_unknown_context() {
    let mut tracker = Tracker::new(&build_sensor_extension()).unwrap();
    assert_eq!(tracker.reset(&[0.0; 3]), [0.5]);
    for (reading, expected) in [(1.0, 0.8), (1.0, 16.0 / 17.0), (0.0, 0.8), (2.0, 0.0), (0.0, 0.2)]
    {
        let belief = tracker.step(&[reading, 0.0, 0.0])[0];
        assert!((belief - expected).abs() < 1e-6, "{belief} after {reading}");
    }
}

#[test]
fn inconsistent_or_oversized_model_is_refused() {
    let edits: [fn(&mut StateExtension); 5] = [
        |extension| extension.model = None,
        |extension| extension.model.as_mut().unwrap().transitions[0].to = Some(2),
        |extension| extension.model.as_mut().unwrap().transitions[0].counts[0] = f64::NAN,
        |extension| extension.model.as_mut().unwrap().columns[0] = "reward".into(),
        |extension| {
            extension.inputs[1].labels = (0..10_000).map(|index| index.to_string()).collect();
            let context = Context { values: vec![2.0], start: vec![0.0; 10_000] };
            extension.model.as_mut().unwrap().contexts.push(context);
        },
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        let mut extension = build_sensor_extension();
        edit(&mut extension);
        assert!(matches!(Tracker::new(&extension), Err(Error::InvalidModel(_))), "edit {index}");
    }
}
