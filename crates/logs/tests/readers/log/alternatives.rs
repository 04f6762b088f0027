//! Tests of which alternative readings are offered, and that their flags give the same episodes.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rungs_logs::{Conflict, Log, LogOptions, limits};
use serde_json::{Value, json};

use crate::support::{format_episodes, read_temp_file, render_log_with_options};

const ROW_COUNT: usize = 1200;

/// Returns a pseudorandom number below `bound`, which depends on `row` and `bound`.
fn draw_number(row: usize, bound: usize) -> usize {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((row, bound)) as usize % bound
}

/// Returns a random walk on 5 states that stays or advances by one.
fn generate_walk() -> Vec<usize> {
    let advance = |state: &mut usize, row| {
        *state = (*state + draw_number(row, 2)) % 5;
        Some(*state)
    };
    (0..ROW_COUNT).scan(0, advance).collect()
}

fn format_table(header: &str, format_row: impl FnMut(usize) -> String) -> String {
    format!("{header}\n{}", (0..ROW_COUNT).map(format_row).collect::<Vec<_>>().join("\n"))
}

/// Returns the conflict, the refusal and the episodes of each alternative reading of `text`.
fn list_alternatives(text: &str, options: Value) -> Vec<(Conflict, String, String)> {
    let options: LogOptions = serde_json::from_value(options).unwrap();
    let log = read_temp_file(text, |source| Log::read(source, &options)).unwrap();
    let alternatives = log.iter_alternatives(true).map(|alternative| {
        let (conflict, episodes) = (alternative.conflict, alternative.build_episodes(usize::MAX));
        let message = alternative.into_error("EFFECT").to_string();
        (
            conflict,
            message[message.find([',', ':']).unwrap()..].to_owned(),
            format_episodes(&episodes),
        )
    });
    alternatives.collect()
}

/// Asserts that the first alternative reading of `text` has the episodes that `correction` gives,
/// and that both `correction` and `confirmation` rule it out. Returns its conflict and its refusal.
#[track_caller]
fn check_alternative(text: &str, correction: Option<Value>, confirmation: Value) -> String {
    let (conflict, message, episodes) = list_alternatives(text, json!({})).remove(0);
    if let Some(options) = &correction {
        let sort_episodes = |text: &str| {
            let mut episodes: Vec<String> = text.split(" | ").map(str::to_owned).collect();
            episodes.sort();
            episodes
        };
        let expected = render_log_with_options(text, options.clone());
        assert!(sort_episodes(&episodes) == sort_episodes(&expected), "{message}");
    }
    for options in correction.into_iter().chain([confirmation]) {
        assert!(list_alternatives(text, options).iter().all(|other| other.1 != message));
    }
    format!("{conflict:?}{message}")
}

#[test]
fn row_order_alternatives_equal_their_flags() {
    let walk = generate_walk();
    let get_interleaved = |row: usize| walk[row % 4 * 300 + row / 4];
    let mut lane_steps = [0, 600];
    let walk_at = |index: usize| walk[index % ROW_COUNT];
    let messages = [
        check_alternative(
            &format_table("obs", |row| get_interleaved(row).to_string()),
            Some(json!({"interleaved": 4})),
            json!({"interleaved": 1}),
        ),
        check_alternative(
            &format_table("run,the lane,obs", |row| {
                let lane = draw_number(row, 1000) % 2;
                lane_steps[lane] += 1;
                format!("0,{lane},{}", walk_at(lane_steps[lane]))
            }),
            Some(json!({"episode": ["run", "the lane"]})),
            json!({"ignore": ["the lane"]}),
        ),
        check_alternative(
            &format_table("x,obs", |row| format!("{},{}", row % 4, draw_number(row, 3))),
            Some(json!({"episode": ["x"]})),
            json!({"ignore": ["x"]}),
        ),
        check_alternative(
            &format_table("x,obs", |row| format!("{},{}", row / 20, walk[row])),
            Some(json!({"episode": ["x"]})),
            json!({"ignore": ["x"]}),
        ),
        check_alternative(
            &format_table("x,obs", |row| format!("{},{}", row % 30 % 18, walk[row])),
            Some(json!({"step": "x"})),
            json!({"ignore": ["x"]}),
        ),
        check_alternative(
            &format_table("x,obs", |row| format!("{},{}", row % 50 == 3, walk[row])),
            None,
            json!({"ignore": ["x"]}),
        ),
        check_alternative(
            &format_table("episode,x,obs", |row| {
                let index = row / 20 * 20 + row * 7 % 20;
                format!("{},{},{}", row / 20, index % 20, walk[index])
            }),
            Some(json!({"step": "x"})),
            json!({"ignore": ["x"]}),
        ),
        check_alternative(
            &format_table("episode,time,obs", |row| {
                format!("{},{},{}", row / 20, draw_number(row, 900), walk[row])
            }),
            Some(json!({"ignore": ["time"]})),
            json!({"time": ["time"]}),
        ),
    ];
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn step_value_alternatives_equal_their_flags() {
    let walk = generate_walk();
    let format_log = |get_reward: &dyn Fn(usize) -> f64| {
        format_table("episode,obs,action,reward", |row| {
            format!("{},{},{},{}", row / 20, walk[row], draw_number(row, 3), get_reward(row))
        })
    };
    let sum_rewards = |first: usize, last: usize| -> f64 {
        (first..=last).map(|row| 0.1 * draw_number(row, 4) as f64).sum()
    };
    let [accept, reject] = [true, false].map(|value| json!({"cumulative_reward": value}));
    let messages = [
        check_alternative(
            &format_log(&|row| walk[row] as f64),
            Some(json!({"late": ["action", "reward"]})),
            json!({"late": ["none"]}),
        ),
        check_alternative(
            &format_log(&|row| sum_rewards(row / 20 * 20, row)),
            Some(accept.clone()),
            reject.clone(),
        ),
        check_alternative(&format_log(&|row| sum_rewards(0, row)), Some(accept), reject),
        check_alternative(
            &format_log(&|row| draw_number(row / 20, 4) as f64),
            Some(json!({"ignore": ["reward"]})),
            json!({"reward": ["reward"]}),
        ),
    ];
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn timing_alternatives_name_both_flags() {
    let walk = generate_walk();
    let check_column = |name: &str, get_cell: &dyn Fn(usize) -> usize, confirmation| {
        let text = format_table(&format!("episode,obs,{name}"), |row| {
            format!("{},{},{}", row / 20, walk[row], get_cell(row))
        });
        check_alternative(&text, None, confirmation)
    };
    let get_time = |row: usize| 5000 * row + draw_number(row, 4000);
    let messages = [
        check_column("tau", &|row| 1 + row / 20, json!({"duration": "tau"})),
        check_column("tau", &|row| ROW_COUNT - row, json!({"duration": "tau"})),
        check_column("duration", &|row| row % 20, json!({"duration": "duration"})),
        check_column("ts", &|row| 1_700_000_000_000 + get_time(row), json!({"time": ["ts"]})),
        check_column("wait_s", &|row| 1 + draw_number(row, 9), json!({"ignore": ["wait_s"]})),
        check_column("visit_day", &get_time, json!({"duration": "none"})),
    ];
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn ordinary_columns_have_no_alternative() {
    let walk = generate_walk();
    let columns: [(&str, &dyn Fn(usize) -> usize); 10] = [
        ("row", &|row| row),
        ("parity", &|row| row % 2),
        ("hidden_state", &|row| walk[row] / 2),
        ("steps_left", &|row| 20 - row % 20),
        ("stimulus", &|row| row * 7 % 20),
        ("reaction_time", &|row| 200 + draw_number(row, 500)),
        ("is_waiting", &|row| draw_number(row, 2)),
        ("duration", &|row| 1 + draw_number(row, 3)),
        ("timestamp", &|row| 1_700_000_000 + 900 * row + draw_number(row, 800)),
        ("timeout", &|_| 30),
    ];
    for (name, get_cell) in columns {
        let text = format_table(&format!("episode,obs,{name}"), |row| {
            format!("{},{},{}", row / 20, walk[row], get_cell(row))
        });
        assert_eq!(
            list_alternatives(&text, json!({})).first().map(|first| &first.1),
            None,
            "{name}"
        );
    }
}

#[test]
fn periodic_sequence_is_not_interleaved() {
    for period in ["0011", "011", "00000001"] {
        let text = format_table("obs", |row| period[row % period.len()..][..1].to_owned());
        assert!(list_alternatives(&text, json!({})).is_empty(), "{period}");
    }
}

#[test]
fn schedule_within_episodes_is_not_interleaving() {
    let get_observation =
        |row: usize| [draw_number(row, 2), 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3][row % 12];
    let with_flags =
        format_table("obs,done", |row| format!("{},{}", get_observation(row), row % 12 == 11));
    let with_steps =
        format_table("obs,step", |row| format!("{},{}", get_observation(row), row % 12));
    for text in [with_flags, with_steps] {
        assert_eq!(list_alternatives(&text, json!({})), []);
    }
}

#[test]
fn index_of_episodes_scattered_beyond_sample_is_untestable() {
    let episode_count = limits::MAX_SAMPLED_ROWS / 4;
    let format_row = |row: usize| {
        format!("{},{},0\n", row % episode_count, [0, 5, 1, 6, 2, 7, 3, 8, 4][row / episode_count])
    };
    let rows: String = (0..9 * episode_count).map(format_row).collect();
    let alternatives = list_alternatives(&format!("episode,x,obs\n{rows}"), json!({}));
    assert_eq!(alternatives[0].0, Conflict::Untestable);
}

#[test]
fn name_favors_index_that_continuity_does_not() {
    let list_conflicts = |name: &str| {
        // The rows of each episode are sorted by their observation.
        let text = format_table(&format!("episode,{name},obs"), |row| {
            format!("{},{},{}", row / 20, row * 7 % 20, row % 20 / 5)
        });
        list_alternatives(&text, json!({}))
            .into_iter()
            .map(|(conflict, ..)| conflict)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        ["turn_number", "stimulus"].map(list_conflicts),
        [vec![Conflict::MemoryDiffers], vec![]]
    );
}

#[test]
fn time_that_scrambles_rows_does_not_give_holding_times() {
    let walk = generate_walk();
    let text = format_table("episode,time,obs", |row| {
        format!("{},{},{}", row / 20, draw_number(row, 900), walk[row])
    });
    assert_eq!(list_alternatives(&text, json!({}))[1].0, Conflict::HoldingTimesVanish);
}

#[test]
fn sparse_continuous_return_to_go_gives_its_discount() {
    for discount in [0.9f64, 0.997] {
        let text = format_table("episode,obs,reward", |row| {
            let last_reward = 1.0 + draw_number(row / 20, 10_000) as f64 / 1000.0;
            let value = last_reward * discount.powi(19 - (row % 20) as i32);
            format!("{},{},{value:.5}", row / 20, draw_number(row, 3))
        });
        let (alternatives, expected) =
            (list_alternatives(&text, json!({})), format!("--return-to-go {discount};"));
        assert!(
            alternatives.iter().any(|(_, message, _)| message.contains(&expected)),
            "{discount}"
        );
    }
}

#[test]
fn only_episodes_that_recur_in_order_are_copies() {
    let find_copies = |get_source: &dyn Fn(usize) -> usize, options| {
        let text = format_table("episode,obs", |row| {
            format!("{},{}", row / 20, draw_number(20 * get_source(row / 20) + row % 20, 5))
        });
        let mut alternatives = list_alternatives(&text, options).into_iter();
        let (_, message, episodes) = alternatives.find(|other| other.1.contains("identical"))?;
        Some((message, episodes.split('|').count()))
    };
    let (message, episode_count) = find_copies(&|episode| episode % 40, json!({})).unwrap();
    insta::assert_snapshot!(message, @": 20 of the 60 episodes are identical to an earlier one. EFFECT. If they were saved twice, or their runs share a seed, remove the copies; otherwise pass --allow-duplicates");
    assert_eq!(episode_count, 40);
    assert_eq!(find_copies(&|episode| episode / 2, json!({})).unwrap().1, 30);
    assert_eq!(find_copies(&|episode| episode / 2, json!({"allow_duplicates": true})), None);
    assert_eq!(find_copies(&|episode| draw_number(episode, 25), json!({})), None);
}
