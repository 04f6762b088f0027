//! Builds and diagnoses the logs of the rule's tests.

use rungs_dial_url::{Settings, diagnose_episodes};
use rungs_packet::dial::{Carrier, Column, Diagnosis, Episodes, Values};
use rungs_stats::{Seed, Stream};
use rungs_worlds::finite::{Behaviour, World};

pub(crate) fn create_stream(name: &str) -> Stream {
    Seed::new(name).to_stream()
}

pub(crate) fn load_world(name: &str) -> World {
    World::from_name(name).expect("`name` must be a built-in world").0
}

pub(crate) fn diagnose_with_defaults(log: &Episodes) -> Diagnosis {
    diagnose_episodes(log, &Settings::default()).expect("`log` must be valid")
}

pub(crate) fn sample_log(
    world: &World,
    episodes: u32,
    steps: u32,
    behaviour: Behaviour,
) -> Episodes {
    world.sample_episodes(episodes, steps, behaviour, &mut create_stream("log"))
}

pub(crate) fn build_discrete_column(name: &str, codes: Vec<u32>) -> Vec<Column> {
    let labels =
        (0..=codes.iter().copied().max().unwrap_or(0)).map(|code| code.to_string()).collect();
    vec![Column { name: name.into(), values: Values::Discrete { codes, labels } }]
}

pub(crate) fn build_continuous_column(name: &str, values: Vec<f64>) -> Vec<Column> {
    vec![Column { name: name.into(), values: Values::Continuous(values) }]
}

/// Builds a log of `episodes` episodes of `rows` rows each, with only the `observation` columns.
pub(crate) fn build_observation_log(
    observation: Vec<Column>,
    episodes: u32,
    rows: u32,
) -> Episodes {
    Episodes {
        ends: (1..=episodes).map(|episode| episode * rows).collect(),
        observation,
        ..Episodes::default()
    }
}

/// Generates `rows` values. `generate_next` receives all previous values.
pub(crate) fn generate_series<T: Copy + Default>(
    rows: usize,
    mut generate_next: impl FnMut(&[T], &mut Stream) -> T,
) -> Vec<T> {
    let (mut values, mut stream) = (vec![T::default(); 4], create_stream("series"));
    (4..rows).for_each(|_| values.push(generate_next(&values, &mut stream)));
    values
}

pub(crate) fn get_strongest_carrier(diagnosis: &Diagnosis) -> Option<(u32, Carrier)> {
    diagnosis.memory.strongest.map(|gain| (gain.lag, gain.carrier))
}
