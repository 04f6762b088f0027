use super::dataset::{Dataset, find_reward_boundaries};
use super::inference::{compute_counts, compute_log_likelihoods};
use super::model::Model;
use super::prior::compute_log_evidence;
use super::round::Round;
use super::settings::Settings;
use rand::RngExt;
use rungs_packet::extend::{Memory, MemoryTask, Rollout, Rollouts, SpaceColumn, Spaces};
use rungs_packet::extension::StateExtension;
use rungs_stats::{Seed, Stream};

fn build_spaces() -> Spaces {
    let build_labels = |count: u32| (0..count).map(|index| index.to_string()).collect();
    let column = SpaceColumn { name: "obs".into(), labels: build_labels(3) };
    Spaces { observation: vec![column], actions: build_labels(2), placeholder: None }
}

/// Samples episodes with random actions. `respond` takes the observations so far and the action,
/// and returns the reward and the next observation.
fn sample_log(
    [episode_count, step_count]: [usize; 2],
    respond: impl Fn(&[u32], u32, &mut Stream) -> (f64, u32),
) -> Rollouts {
    let mut stream = Seed::new("latent tests").to_stream();
    let sample_episode = |_| {
        let mut episode =
            Rollout { observations: vec![stream.random_range(0..2)], ..Rollout::default() };
        for _ in 0..step_count {
            let action = stream.random_range(0..2);
            let (reward, observation) = respond(&episode.observations, action, &mut stream);
            episode.actions.push(action);
            episode.rewards.push(reward);
            episode.observations.push(observation);
        }
        episode
    };
    Rollouts { episodes: (0..episode_count).map(sample_episode).collect() }
}

fn respond_randomly(_: &[u32], _: u32, stream: &mut Stream) -> (f64, u32) {
    (stream.random_range(0..2).into(), stream.random_range(0..3))
}

fn fit_log(log: &Rollouts) -> Memory {
    let task = MemoryTask { spaces: build_spaces(), previous: None, seed: 0 };
    let (reward_boundaries, stream) = (find_reward_boundaries(log), Seed::new("fit").to_stream());
    let mut round = Round { settings: Settings::default(), task, log, reward_boundaries, stream };
    round.fit_memory().unwrap()
}

/// Returns a dataset of `log`, and a random model of it with `sizes` states per observation.
fn build_random_model(log: &Rollouts, sizes: [usize; 3]) -> (Dataset, Model) {
    let extension = StateExtension { inputs: build_spaces().build_inputs(), ..Default::default() };
    let data = Dataset::new(log, extension, find_reward_boundaries(log)).unwrap();
    let mut model = Model::new(&data, [&[1, 1][..], &sizes].concat());
    let mut stream = Seed::new("model").to_stream();
    model.counts.fill_with(|| stream.random_range(1.0..10.0));
    model.normalize_counts(&data);
    (data, model)
}

/// Calls `visit` with the probability and the parameter indices of each hidden path along `steps`.
fn enumerate_paths(
    (data, model): (&Dataset, &Model),
    (steps, state): (&[u32], usize),
    path: &mut Vec<usize>,
    visit: &mut dyn FnMut(f64, &[usize]),
) {
    let Some((&edge, rest)) = steps.split_first() else {
        return visit(path.iter().map(|&i| f64::from(model.probabilities[i])).product(), path);
    };
    for next in 0..model.sizes[data.edges[edge as usize].to] {
        path.push(model.locate_row(edge as usize, state) + next);
        enumerate_paths((data, model), (rest, next), path, visit);
        path.pop();
    }
}

#[test]
fn forward_backward_matches_enumeration_at_each_width() {
    let log = sample_log([12, 3], respond_randomly);
    for sizes in [[1, 3, 2], [6, 1, 3], [2, 9, 3], [2, 1, 17]] {
        let (data, mut model) = build_random_model(&log, sizes);
        let (mut log_likelihood, mut expected) = (0.0, vec![0.0; model.counts.len()]);
        for steps in data.episodes.iter().map(|episode| &data.steps[episode.clone()]) {
            let mut total = 0.0;
            enumerate_paths((&data, &model), (steps, 0), &mut Vec::new(), &mut |p, _| total += p);
            enumerate_paths((&data, &model), (steps, 0), &mut Vec::new(), &mut |p, path| {
                path.iter().for_each(|&index| expected[index] += p / total);
            });
            log_likelihood += libm::log(total);
        }
        let pass = compute_counts(&mut model, &data, &data.episodes);
        assert!((pass.log_likelihood - log_likelihood).abs() < 1e-3, "{sizes:?}");
        assert!((compute_log_likelihoods(&model, &data)[0] - log_likelihood).abs() < 1e-3);
        let errors = model.counts.iter().zip(expected).map(|(&c, e)| (f64::from(c) - e).abs());
        assert!(errors.fold(0.0, f64::max) < 1e-4, "{sizes:?}");
    }
}

#[test]
fn long_episode_has_finite_counts() {
    let log = sample_log([1, 20_000], respond_randomly);
    let (data, mut model) = build_random_model(&log, [1, 4, 2]);
    compute_counts(&mut model, &data, &data.episodes);
    assert!((model.counts.iter().sum::<f32>() - 20_001.0).abs() < 5.0);
}

#[test]
fn log_evidence_matches_polya_urn() {
    // Under a concentration of 1.5, the sequence a, a, a, a, a, a, a, a, b has this probability.
    let factors = (0..8).map(|n| (0.75 + f64::from(n)) / (1.5 + f64::from(n)));
    let expected = libm::log(factors.product::<f64>() * 0.75 / 9.5);
    let evidence = compute_log_evidence(&[(8.0, 0.5), (1.0, 0.5)]);
    assert!((evidence + super::prior::COMPONENT_LENGTH - expected).abs() < 1e-9);
}

#[test]
fn markov_log_gets_no_memory() {
    let memory = fit_log(&sample_log([100, 30], respond_randomly));
    assert!(memory.extension.features.is_empty() && memory.gain < 1e-6, "{}", memory.gain);
}

#[test]
fn cue_at_start_gets_its_exact_gain() {
    // One bit, shown only at the start, decides each of 10 rewards. Without it, the first reward is
    // known, and each of the other 9 costs ln 2.
    let memory =
        fit_log(&sample_log([200, 10], |history, action, _| ((history[0] == action).into(), 2)));
    assert!((memory.gain - 0.9 * std::f64::consts::LN_2).abs() < 0.01, "{}", memory.gain);
}

#[test]
fn long_lag_becomes_a_feature() {
    let memory = fit_log(&sample_log([60, 50], |history, action, stream| {
        let target = history.len().checked_sub(21).map(|index| history[index]);
        ((target == Some(action)).into(), stream.random_range(0..2))
    }));
    assert_eq!(memory.model().columns, ["obs", "obs_lag_20"]);
}

#[test]
fn short_lag_gets_a_model_that_predicts_its_next_value() {
    let memory = fit_log(&sample_log([100, 30], |history, action, stream| {
        let target = history.len().checked_sub(3).map(|index| history[index]);
        ((target == Some(action)).into(), stream.random_range(0..2))
    }));
    assert_eq!(memory.model().columns, ["obs"]);
    // Each of the last 28 rewards of an episode costs about ln 2 without the memory.
    assert!(memory.gain > 0.6, "{}", memory.gain);
}

#[test]
fn many_distinct_rewards_get_few_levels() {
    let log = sample_log([10, 30], |_, _, stream| (stream.random(), 0));
    let boundaries = find_reward_boundaries(&log);
    assert!((3..=6).contains(&boundaries.len()) && boundaries.is_sorted(), "{boundaries:?}");
}
