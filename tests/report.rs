//! Tests of a run's `report.html` and `summary.csv`.

use std::{collections::BTreeMap, process::Command};

use serde_json::{Value, json};

use crate::support::Sandbox;

const SCRIPT: &str = "<script>alert(1)</script>";

/// Creates a run with HTML or formula syntax in its question, limits, split, arms and endpoint.
fn create_run_with_markup_names() -> Sandbox {
    let sandbox = Sandbox::new();
    let long = "x".repeat(150);
    let registration = format!(
        r#"id = "odd"
        ladder = "agentic"
        question = "Is {SCRIPT} or =1+1 asked?"
        limits = "</p><img src=x>"
        expected = "passed"
        replications = 12
        splits = [{{ name = '"><iframe>' }}]
        arms = [
            {{ name = "=1+1", set = {{ relic.variant = "fixed" }} }},
            {{ name = "{SCRIPT}", set = {{ relic.variant = "uniform" }} }},
            {{ name = "{long}", set = {{ control = "forced-null" }} }},
        ]
        endpoints = [
            {{ name = "@SUM(A1)", arm = "=1+1", minus = "{SCRIPT}", measure = "trials", at_most = -1 }},
            {{ arm = "{long}", measure = "admitted" }},
        ]"#
    );
    sandbox.write_file("odd.toml", registration);
    sandbox.capture_stdout("run odd.toml --out run");
    sandbox
}

fn read_summary_csv(sandbox: &Sandbox) -> Vec<BTreeMap<String, String>> {
    let mut reader = csv::Reader::from_path(sandbox.resolve_path("run/summary.csv")).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

#[test]
fn csv_contains_all_summary_estimates() {
    let sandbox = Sandbox::new();
    let rung = sandbox.capture_json("run agentic-0d.2 --out run")["rungs"][0].take();
    let (estimate_rows, endpoints): (Vec<_>, Vec<_>) =
        read_summary_csv(&sandbox).into_iter().partition(|row| row["kind"] == "figure");
    for (rows, expected) in [(estimate_rows, &rung["rows"]), (endpoints, &rung["endpoints"])] {
        assert_eq!(rows.len(), expected.as_array().unwrap().len());
        for (row, expected) in rows.iter().zip(expected.as_array().unwrap()) {
            let parse_number = |column: &str| row[column].parse::<Value>().unwrap().as_f64();
            let estimate = &expected["figure"];
            let (low, high) = (&estimate["interval"][0], &estimate["interval"][1]);
            assert_eq!(parse_number("estimate"), estimate["estimate"].as_f64());
            assert_eq!(parse_number("cases"), estimate["cases"].as_f64());
            assert!(
                low.is_null()
                    || [parse_number("low"), parse_number("high")]
                        == [low, high].map(Value::as_f64)
            );
            assert_eq!(row["gate_outcome"], expected["outcome"].as_str().unwrap_or_default());
            assert_eq!(
                (&*row["split"], &*row["exploratory"]),
                (expected["split"].as_str().unwrap(), "false")
            );
        }
    }
}

#[test]
fn csv_escapes_formulas_but_not_negative_numbers() {
    let rows = read_summary_csv(&create_run_with_markup_names());
    let cells = ["kind", "arm", "minus", "meaning", "estimate", "at_most", "exploratory"];
    assert_eq!(
        cells.map(|column| &*rows[0][column]),
        ["difference", "'=1+1", SCRIPT, "'@SUM(A1)", "-160", "-1", "true"]
    );
}

#[test]
fn report_contains_ladder_and_ablation_plots() {
    let pages: [(&str, &[&str]); 4] = [
        (
            "run agentic-0d agentic-0d.2",
            &["2 rungs of AGENTIC", "Admission against trials", "at RELIC: ", "relic/active"],
        ),
        ("run dial-url-1 --replications 2", &["Recovery by budget", "dial-url.verdict"]),
        (
            "run alfworld-b2-generated --replications 2 --set dqn.episodes=2",
            &["Learning curves", "<polyline", "Your task is to"],
        ),
        (
            "ablate agentic-0d.2 --base fixed --swap relic=uniform",
            &[
                "relic=uniform − base",
                "480 against 320 trials",
                "<b>Exploratory</b>",
                "<code>fixed</code>",
            ],
        ),
    ];
    for (command, parts) in pages {
        let sandbox = Sandbox::new();
        sandbox.capture_stdout(&format!("{command} --out run"));
        let page = sandbox.read_file("run/report.html");
        parts.iter().for_each(|part| assert!(page.contains(part), "{command}: no {part}"));
    }
}

#[test]
fn report_omits_cost_plot_for_identical_arms() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("ablate agentic-0d.2 --base fixed --swap relic=fixed --out run");
    let page = sandbox.read_file("run/report.html");
    assert!(page.contains("Paired differences") && !page.contains("Admission against trials"));
}

/// A page that loads the report in iframes of two widths and writes their layout results as JSON.
const VIEWER: &str = r#"<!doctype html><meta charset="utf-8">
<iframe src="run/report.html" width="340"></iframe><iframe src="run/report.html" width="1200"></iframe>
<script>onload = () => document.body.textContent = JSON.stringify([0, 1].map(index => {
  const page = frames[index].document, root = page.documentElement;
  const shown = text => page.body.innerText.includes(text);
  return {
    active: page.querySelectorAll("script, img, iframe, link, [src]").length,
    overflows: root.scrollWidth > root.clientWidth,
    drawn: page.querySelector("section .span").getBoundingClientRect().height > 0,
    text: ["Is <script>alert(1)<\/script> or =1+1 asked?", "=1+1 − <script>", "</p><img src=x>", '"><iframe>'].map(shown),
  };
}))</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn browser_renders_names_as_text_and_fits_mobile_viewport() {
    let sandbox = create_run_with_markup_names();
    sandbox.write_file("viewer.html", VIEWER);
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()))
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", sandbox.resolve_path("profile").display()))
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .arg(sandbox.resolve_path("viewer.html"))
        .output()
        .expect("`chromium` must be on PATH, or CHROMIUM must be set to its path");
    let dom = String::from_utf8(browser.stdout).unwrap();
    let observed = dom.split_once("<body>").and_then(|(_, body)| body.split_once("</body>"));
    let (observed, _) =
        observed.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&browser.stderr)));
    let expected =
        json!({ "active": 0, "overflows": false, "drawn": true, "text": [true, true, true, true] });
    assert_eq!(observed.parse::<Value>().unwrap(), json!([expected, expected]));
}
