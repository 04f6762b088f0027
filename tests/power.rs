//! Tests of `rungs power`.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn power_rejects_conflicting_flags() {
    for line in [
        "--rates 0.7,0.3 --rates 0.3,0.7 --contexts 5",
        "--gap 0.2 --rehearsals 3",
        "--gap 0.2 --candidate 0.4",
        "--gap 0.2 --episodes 8",
    ] {
        assert!(
            Sandbox::new()
                .capture_stderr(2, &format!("power {line}"))
                .contains("cannot be used with")
        );
    }
}

#[test]
fn power_terminates_on_undecidable_tie() {
    let line = "power --baseline 0.5 --candidate 0.5 --tolerance 1e-12 --worlds 5";
    assert!(
        Sandbox::new().capture_json(line)["trials"]["median"].as_u64().unwrap() > 999_000_000_000
    );
    assert!(Sandbox::new().capture_stdout(line).contains("never decided        5 of the worlds"));
    let capped = "power --baseline 0.5 --candidate 0.5 --tolerance 1e-12 --worlds 1 --max-batch 1";
    assert!(
        Sandbox::new().capture_stderr(2, capped).contains("still undecided after 1000000 batches")
    );
}

#[test]
fn power_decides_all_worlds_with_many_contexts() {
    let forecast =
        Sandbox::new().capture_json("power --gap 0.1 --contexts 10 --actions 3 --worlds 100");
    assert_eq!((&forecast["undecided"], &forecast["admitted"]), (&json!(0.0), &json!(1.0)));
    assert!(forecast["trials"]["mean"].as_f64().unwrap() < 40_000.0, "{forecast}");
}

#[test]
fn power_matches_closed_form_and_increases_with_budget() {
    let sandbox = Sandbox::new();
    let estimate_power =
        |line: &str| sandbox.capture_json(&format!("power {line}"))["admitted"].as_f64().unwrap();
    // P(at least 6 wins of 8) at p = 0.8: scipy.stats.binom.sf(5, 8, 0.8).
    let b3 = estimate_power("--baseline 0 --candidate 0.8 --gate b3 --episodes 8 --worlds 20000");
    assert!((b3 - 0.796_918).abs() < 0.01, "{b3}");
    assert!(estimate_power("--gap 0.4 --worlds 200 --budget 80") < 0.5);
    assert!(estimate_power("--gap 0.4 --worlds 200") > 0.98);
    assert!(estimate_power("--baseline 0.5 --candidate 0.5 --worlds 200") <= 0.05);
}

#[test]
fn power_increases_with_fewer_looks() {
    let estimate_power = |flags: &str| {
        let line = format!("power --baseline 0.4 --candidate 0.7 --worlds 300 {flags}");
        Sandbox::new().capture_json(&line)["admitted"].as_f64().unwrap()
    };
    let powers = ["--budget 60", "--horizon 30", "--final --episodes 30"].map(estimate_power);
    assert!(powers.is_sorted_by(|a, b| a < b), "{powers:?}");
}

#[test]
fn power_simulates_registration() {
    let estimate = Sandbox::new().capture_json("power agentic-0d.2 --rehearsals 5");
    let arms = estimate["arms"].as_array().unwrap();
    let uniform = arms.iter().find(|arm| arm["arm"] == "uniform").unwrap();
    assert_eq!(uniform["trials"], 480.0);
    assert!((uniform["admitted"].as_f64().unwrap() - 0.904).abs() < 0.06);
}
