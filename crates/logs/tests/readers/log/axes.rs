//! Tests of arrays with an axis of environments or episodes beside that of time.

use std::path::Path;

use rungs_logs::{Array, LogOptions, Source, read_log};
use serde_json::{Value, json};

use crate::support::{format_episodes, render_log};

type NamedArray = (&'static str, Vec<usize>, Vec<f64>);

/// Returns the array `name` of `shape`, whose element at `[i, j, k]` is `get_value(i, j, k)`.
fn build_array(
    name: &'static str,
    shape: &[usize],
    get_value: impl Fn(usize, usize, usize) -> f64,
) -> NamedArray {
    let (inner, width) = (shape[1], shape.get(2).copied().unwrap_or(1));
    let indices = 0..shape.iter().product();
    let values = indices.map(|n| get_value(n / width / inner, n / width % inner, n % width));
    (name, shape.to_vec(), values.collect())
}

fn write_array(directory: &Path, name: &str, shape: &[usize], values: &[f64]) {
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape:?}}}");
    let mut bytes =
        [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    std::fs::write(directory.join(format!("{name}.npy")), bytes).unwrap();
}

/// Reads `arrays` from memory and from `.npy` files. Returns their episodes, which must be equal.
fn render_arrays(arrays: &[NamedArray], options: Value) -> Result<String, String> {
    let (options, directory) =
        (serde_json::from_value(options).unwrap(), tempfile::tempdir().unwrap());
    let mut borrowed = Vec::new();
    for (name, shape, values) in arrays {
        write_array(directory.path(), name, shape, values);
        borrowed.push(((*name).into(), Array::Doubles(values, values.len() / shape[0]), shape[1]));
    }
    let [from_memory, from_files] = [Source::Arrays(borrowed), directory.path().into()]
        .map(|source| read_log(&source, &options).map(|(episodes, _)| format_episodes(&episodes)));
    assert_eq!(from_memory.as_ref().ok(), from_files.as_ref().ok());
    from_memory.map_err(|error| error.to_string())
}

/// Returns a pseudorandom number below `bound`.
fn draw_number(key: (usize, usize, usize), bound: u64) -> f64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    (BuildHasherDefault::<DefaultHasher>::default().hash_one(key) % bound) as f64
}

#[test]
fn values_show_axis_of_time() {
    let get_position = |stream, time: usize, part| {
        (0..time).map(|step| draw_number((stream, step, part), 2)).sum::<f64>().abs() % 7.0
    };
    let get_reward = |stream, time| draw_number((stream, time, 9), 3);
    for (stream_count, length) in [(4, 300), (60, 20), (35, 35)] {
        let format_stream = |stream| {
            let steps = (0..length).map(|time| {
                let [x, y] = [0, 1].map(|part| get_position(stream, time, part));
                format!("{x},{y} ({})", get_reward(stream, time))
            });
            steps.collect::<Vec<_>>().join(" ")
        };
        let expected = (0..stream_count).map(format_stream).collect::<Vec<_>>().join(" | ");
        let time_major = [
            build_array("obs", &[length, stream_count, 2], |t, n, k| get_position(n, t, k)),
            build_array("rewards", &[length, stream_count], |t, n, _| get_reward(n, t)),
        ];
        let stream_major = [
            build_array("obs", &[stream_count, length, 2], get_position),
            build_array("rewards", &[stream_count, length, 1], |n, t, _| get_reward(n, t)),
        ];
        for arrays in [time_major, stream_major] {
            assert!(render_arrays(&arrays, json!({})) == Ok(expected.clone()), "{:?}", arrays[0].1);
        }
    }
}

#[test]
fn final_observation_shows_axis_of_time() {
    let get_value = |i, j, k| (100 * k + 10 * i + j) as f64;
    let rewards = build_array("rewards", &[2, 2], get_value);
    let render_shape = |shape| {
        render_arrays(&[build_array("obs", shape, get_value), rewards.clone()], json!({})).unwrap()
    };
    assert_eq!(
        render_shape(&[2, 3, 2]),
        "0,100 (0) 1,101 (1) 2,102 | 10,110 (10) 11,111 (11) 12,112"
    );
    assert_eq!(
        render_shape(&[3, 2, 2]),
        "0,100 (0) 10,110 (10) 20,120 | 1,101 (1) 11,111 (11) 21,121"
    );
}

#[test]
fn padding_of_short_episodes_is_excluded() {
    let pad_episode = |value: f64, episode, time, length| {
        if episode == 0 && time >= length { 0.0 } else { value }
    };
    let arrays = [
        build_array("obs", &[2, 4, 2], |n, t, _| pad_episode(t as f64 + 0.5, n, t, 2)),
        build_array("rewards", &[2, 3], |n, t, _| pad_episode(1.0, n, t, 1)),
    ];
    assert_eq!(
        render_arrays(&arrays, json!({})).unwrap(),
        "~0.5,~0.5 (1) ~1.5,~1.5 | ~0.5,~0.5 (1) ~1.5,~1.5 (1) ~2.5,~2.5 (1) ~3.5,~3.5"
    );
}

#[test]
fn independent_values_need_flags_or_an_option() {
    let mut arrays = vec![
        build_array("obs", &[200, 12, 2], |i, j, k| draw_number((i, j, k), 3)),
        build_array("rewards", &[200, 12], |i, j, _| draw_number((i, j, 9), 2)),
    ];
    let count_episodes = |arrays: &[NamedArray], options| {
        render_arrays(arrays, options).map(|episodes| episodes.split('|').count())
    };
    assert!(count_episodes(&arrays, json!({})).unwrap_err().contains("pass --interleaved 12;"));
    assert_eq!(count_episodes(&arrays, json!({"interleaved": 12})), Ok(12));
    assert_eq!(count_episodes(&arrays, json!({"sequences": true})), Ok(200));
    assert_eq!(count_episodes(&arrays, json!({"sequences": false})), Ok(1));
    arrays.push(build_array("dones", &[200, 12], |_, j, _| f64::from(j == 11)));
    assert_eq!(count_episodes(&arrays, json!({})), Ok(200));
    arrays[2] = build_array("dones", &[200, 12], |i, _, _| f64::from(i % 50 == 49));
    assert_eq!(count_episodes(&arrays, json!({})), Ok(48));
}

#[test]
fn lists_with_environment_axis_equal_arrays() {
    let get_observation = |time, stream, part| draw_number((time, stream, part), 3);
    let get_flag = |time: usize, stream: usize, _| f64::from((time + stream) % 20 == 19);
    let arrays = [
        build_array("obs", &[200, 3, 2], get_observation),
        build_array("dones", &[200, 3], get_flag),
    ];
    let format_row = |time| {
        let observations = [0, 1, 2].map(|n| [0, 1].map(|part| get_observation(time, n, part)));
        let flags = [0, 1, 2].map(|stream| get_flag(time, stream, 0));
        format!("{}\n", json!({"step": time, "obs": observations, "dones": flags}))
    };
    let text: String = (0..200).map(format_row).collect();
    assert_eq!(Ok(render_log(text)), render_arrays(&arrays, json!({})));
}

#[test]
fn array_of_lengths_or_ends_splits_episodes() {
    let render_boundaries = |name: &str, boundaries: &[f64]| {
        let directory = tempfile::tempdir().unwrap();
        for (name, values) in [("obs", &[1.0, 2.0, 3.0, 4.0, 5.0][..]), (name, boundaries)] {
            write_array(directory.path(), name, &[values.len()], values);
        }
        let log = read_log(&directory.path().into(), &LogOptions::default());
        format_episodes(&log.unwrap().0)
    };
    assert_eq!(render_boundaries("traj_lengths", &[2.0, 3.0]), "1 2 | 3 4 5");
    assert_eq!(render_boundaries("episode_ends", &[2.0, 5.0]), "1 2 | 3 4 5");
    assert_eq!(render_boundaries("episode_lengths", &[2.0, 9.0]), "1 2 3 4 5");
}
