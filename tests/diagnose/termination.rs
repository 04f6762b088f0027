//! Tests of memory that predicts only when an episode terminates.

use rand::RngExt;
use rungs_stats::{Seed, Stream};

use crate::support::Sandbox;

/// Generates a log of coin tosses with the end flag `flag`. `is_last` takes the episode's number of
/// steps, its number of `sprint` actions and the length that was drawn for it.
fn generate_log(flag: &str, is_last: fn(&mut Stream, [u32; 3]) -> bool) -> String {
    let mut stream = Seed::new("termination").to_stream();
    let mut log = format!("episode,obs,action,reward,{flag}\n");
    for episode in 0..600 {
        let (mut sprint_count, length) = (0, stream.random_range(5..25));
        for step_count in 1.. {
            let (side, is_sprint): (bool, bool) = stream.random();
            sprint_count += u32::from(is_sprint);
            let is_last = is_last(&mut stream, [step_count, sprint_count, length]);
            let action = if is_sprint { "sprint" } else { "walk" };
            log += &format!("{episode},{},{action},1,{is_last}\n", u8::from(side));
            if is_last {
                break;
            }
        }
    }
    log
}

#[test]
fn hidden_battery_is_memory_that_augment_repairs() {
    let sandbox = Sandbox::new();
    for flag in ["terminated", "done"] {
        let log = generate_log(flag, |_, [_, sprint_count, _]| sprint_count == 5);
        sandbox.write_file("log.csv", log);
        let result = sandbox.capture_json(&format!("diagnose log.csv --extension {flag}.json"));
        assert_eq!(result["type"], "pomdp", "{result}");
        assert_eq!(result["extension"][0]["definition"]["column"], "action", "{result}");
        assert!(result["summary"].to_string().contains("whether the episode terminates"));
        sandbox
            .capture_stdout(&format!("augment log.csv --extension {flag}.json --out {flag}.csv"));
        assert_ne!(sandbox.capture_json(&format!("diagnose {flag}.csv"))["type"], "pomdp");
    }
}

#[test]
fn time_limits_and_truncations_are_not_memory() {
    let sandbox = Sandbox::new();
    for log in [
        generate_log("terminated", |_, [step_count, _, length]| step_count == length),
        generate_log("done", |stream, [step_count, ..]| {
            step_count == 15 || stream.random_bool(0.1)
        }),
        generate_log("truncated", |_, [_, sprint_count, _]| sprint_count == 5),
    ] {
        sandbox.write_file("log.csv", log);
        assert_eq!(sandbox.capture_json("diagnose log.csv")["type"], "mdp");
    }
}
