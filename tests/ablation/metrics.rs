//! Tests of metrics that a registration defines, and of measures that components report.

use insta::assert_snapshot;

use crate::support::Sandbox;

fn write_registration(sandbox: &Sandbox, metrics: &str) {
    let text = "id = 'mine'\nladder = 'agentic'\nquestion = '?'\nexpected = 'passed'\n\
        replications = 16\nsplits = [{ name = 's' }]\n\
        arms = [{ name = 'a' }, { name = 'b', set = { relic.trials = 40 } }]\n\
        endpoints = [{ arm = 'b', minus = 'a', measure = 'm', at_most = 0 }]\n";
    sandbox.write_file("mine.toml", format!("{text}metrics = [{metrics}]\n"));
}

#[test]
fn metric_is_computed_per_case_and_can_be_gated_and_locked() {
    let sandbox = Sandbox::new();
    let metrics = "{ name = 'total', expression = 'coalesce(trials, 0) + clic_episodes' }, \
        { name = 'm', expression = 'total / 2 - clic_episodes / 2' }, \
        { name = 'cheap', expression = 'trials < 320', scale = 'rate' }";
    write_registration(&sandbox, metrics);
    sandbox.capture_stdout("register mine.toml");
    let rung = &sandbox.capture_json("run mine.toml --keep 1 --out run --check")["rungs"][0];
    let get_metric = |name: &str| rung["metrics"][format!("s.{name}")].as_f64().unwrap();
    assert_eq!(rung["exploratory"], false);
    assert_eq!(2.0 * get_metric("b.m"), get_metric("b.trials"));
    assert_eq!(rung["endpoints"][0]["figure"]["estimate"], get_metric("b.m") - get_metric("a.m"));
    assert!(get_metric("a.cheap") == 0.0 && get_metric("b.cheap") > 0.5);
    assert_eq!(sandbox.capture_json("replay run")["reproduced"], true);

    write_registration(&sandbox, &metrics.replace("320", "321"));
    assert_eq!(sandbox.capture_json("show mine.toml")["registered"], false);
}

#[test]
fn invalid_metric_is_reported() {
    let sandbox = Sandbox::new();
    let messages = [
        (2, "name = 'trials', expression = '1'"),
        (2, "name = 'a-b', expression = '1'"),
        (2, "name = 'm', expression = 'm + 1'"),
        (2, "name = 'm', expression = 'trials +'"),
        (1, "name = 'm', expression = 'trials / admitted_falsely'"),
        (1, "name = 'm', expression = 'trials', scale = 'share'"),
    ]
    .map(|(status, fields)| {
        write_registration(&sandbox, &format!("{{ {fields} }}"));
        let message = sandbox.capture_stderr(status, "run mine.toml --threads 1");
        message.trim().split("; expected one of").next().unwrap().to_owned()
    });
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn process_reports_its_own_measures() {
    let sandbox = Sandbox::new();
    let write_program = |value: &str| {
        let script = format!(r#"s/"uncertainty"/"measures":{{"rounds":{value}}},&/"#);
        let binary_path = env!("CARGO_BIN_EXE_rungs");
        sandbox.write_file("reporting.sh", format!("'{binary_path}' serve | sed -u '{script}'"));
    };
    write_program("3");
    for (rung, role) in [("agentic-0d", "optic"), ("dial-url-0", "dial-url")] {
        let name = format!("{}.rounds", role.replace('-', "_"));
        let run = sandbox.capture_json(&format!(
            "ablate {rung} --replications 2 --keep 0 --component '{role}=sh reporting.sh' \
             --measure {name} --metric 'double=2 * {name}'"
        ));
        let rows = run["rungs"][0]["rows"].as_array().unwrap();
        for (measure, expected) in [(&*name, 3.0), ("double", 6.0)] {
            let selected: Vec<_> = rows.iter().filter(|row| row["measure"] == measure).collect();
            assert_ne!(selected.len(), 0);
            assert!(
                selected
                    .iter()
                    .all(|row| row["arm"] != "base" && row["figure"]["estimate"] == expected)
            );
        }
    }
    let ablation = "ablate agentic-0d --replications 2 --component 'relic=sh reporting.sh'";
    let output = sandbox.run_command(&format!("{ablation} --measure relic.rounds"));
    assert!(output.stdout.contains(" 3.000") && output.stderr.is_empty(), "{}", output.stdout);
    let output = sandbox.run_command(&format!("{ablation} --metric 'm=coalesce(relic.runds, 0)'"));
    assert_snapshot!(output.stderr, @"warning: no component reported `relic.runds`; reported: relic.rounds");
    let run = sandbox
        .capture_json(&format!("{ablation} --measure relic.rounds --vary relic.options.bold=true"));
    assert_eq!(run["rungs"][0]["metrics"]["admission.relic.options.bold=true.relic.rounds"], 3.0);

    write_program("\"3\"");
    let error = sandbox.capture_stderr(1, "run agentic-0d --component 'relic=sh reporting.sh'");
    assert!(error.contains("`measures.rounds` must be a finite number"), "{error}");
}
