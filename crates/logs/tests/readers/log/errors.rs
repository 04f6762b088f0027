//! Tests of invalid or ambiguous input and its error messages.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::{render_log_with_options, render_parse_errors, try_parse_log};

#[test]
fn errors_report_location_and_fix() {
    let cases: &[&[u8]] = &[
        b"obs,action\n",
        b"x,y\n1,2\n",
        b"obs,reward\r\n1,0\r\n\r\n2,lots\r\n",
        b"obs\n0.5\n0.7\ninf\n",
        b"time,obs\n2024-01-02,a\nsoon,b\n",
        b"obs,action\n1,left\n2,Left\n",
        b"obs,done\n1,0\n2,maybe\n",
        b"step,obs\n0,a\n0,x\n1,b\n1,y\n2,c\n2,z\n",
        b"step,time,obs\n0,5,a\n1,4,b\n",
        b"obs,duration\na,-1\nb,1\n",
        b"obs_0,obs_1,next_obs_0\n1,2,3\n",
        b"prev_obs,action,obs\n1,a,2\n",
        b"obs,action\n[0.1 0.2],a\n[0.4 0.5],a\n[0.3],b\n",
        b"episode,obs\n0,a\n1,b\n",
    ];
    insta::assert_snapshot!(render_parse_errors(cases));
}

#[test]
fn suggested_options_resolve_errors() {
    for (text, options, expected) in [
        ("x,y\n1,2\n", json!({"observation": ["x"], "action": ["y"]}), "1 (2)"),
        ("obs,reward\n1,0\n2,lots\n", json!({"missing": ["lots"]}), "1 (0) 2"),
        ("obs,action\n1,a\n2,b,c\n3,a\n", json!({"skip_ragged": true}), "1 (a) | 3 (a)"),
        ("obs;reward\n1;1,234\n", json!({"decimal": "point"}), "1 (1234)"),
        ("obs;reward\n1;1,234\n", json!({"decimal": "comma"}), "1 (~1.234)"),
        ("obs,action\n\"3,4\",a\n", json!({"decimal": "point"}), "3,4 (a)"),
        ("date,obs\n01/02/2024,a\n01/03/2024,b\n", json!({"dates": "month-first"}), "a (@86400) b"),
        ("date,obs\n01/02/2024,a\n01/03/2024,b\n", json!({"dates": "day-first"}), "a (@1) b"),
        ("obs\nleft\nLeft\nLEFT.\n", json!({"labels": "fold"}), "LEFT. LEFT. LEFT."),
        ("obs\nleft\nLeft\n", json!({"labels": "exact"}), "left Left"),
        ("step,time,obs\n0,5,a\n1,4,b\n", json!({"ignore": ["time"]}), "a b"),
    ] {
        assert_eq!(render_log_with_options(text, options), expected, "{text}");
    }
}

#[test]
fn rejects_unknown_option() {
    assert!(
        serde_json::from_value::<rungs_logs::LogOptions>(json!({"observatoin": ["x"]})).is_err()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// `try_parse_log` also asserts that the row counts sum to the total.
    #[test]
    fn arbitrary_text_does_not_panic(
        names in prop::sample::subsequence(vec!["episode", "step", "time", "obs", "action", "reward", "next_obs", "done", "dt"], 1..7),
        cells in prop::collection::vec("[0-2]|[0-2]|[0-2]|[0-2]||\\[[01 ]{0,3}\\]|[-0-9.,:\"\r\n(){}é ]{0,3}", 0..40),
    ) {
        let rows: Vec<_> = cells.chunks_exact(names.len()).map(|row| row.join(",")).collect();
        if let Ok((episodes, _)) = try_parse_log(format!("{}\n{}", names.join(","), rows.join("\n")), json!({"skip_ragged": true})) {
            prop_assert!(!crate::support::format_episodes(&episodes).contains("NaN"));
        }
    }
}
