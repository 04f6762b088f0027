//! Tests of `conform` and `serve` in the roles of `extend`, and on an environment process.

use std::fs;

use insta::assert_snapshot;

use super::format_serve_flag;
use crate::support::{Sandbox, get_workspace_root};

#[test]
fn served_components_conform() {
    for role in ["dial-url", "clic", "optic", "planner", "relic"] {
        let line = format!("conform --ladder extend --worlds 20 {}", format_serve_flag(role));
        assert_eq!(Sandbox::new().capture_json(&line)["conforms"], true, "{role}");
    }
}

#[test]
fn rejects_ladder_or_budget_that_does_not_apply() {
    let lines = [
        "conform --ladder extend --component monitor=cat",
        "conform --ladder other --component relic=cat",
        "conform --budget 5 --component planner=cat",
        "conform --environment cat --component planner=cat",
    ];
    assert_snapshot!(lines.map(|line| Sandbox::new().capture_stderr(2, line)).concat(), @r"
    error: `ladder` must be one that has the role `monitor` (agentic); got `extend`
    error: `ladder` must be one that has the role `relic` (agentic, alfworld, extend); got `other`
    error: the role `planner` of the ladder `extend` has no `budget` to set
    error: expected exactly one --component ROLE=COMMAND, or --environment COMMAND
    ");
}

#[test]
fn example_environment_conforms_unless_it_ignores_seed() {
    let (sandbox, line) = (Sandbox::new(), "conform --environment 'python3 environment.py'");
    let source =
        fs::read_to_string(get_workspace_root().join("examples/my_environment.py")).unwrap();
    sandbox.write_file("environment.py", &source);
    assert!(sandbox.capture_stdout(line).ends_with("The environment conforms.\n"));
    sandbox.write_file("environment.py", source.replace(r#"Random(request["seed"])"#, "Random()"));
    let error = sandbox.capture_stderr(1, line);
    assert!(error.contains("equal actions differ at the reset"), "{error}");
}
