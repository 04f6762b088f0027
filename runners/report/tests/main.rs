//! Tests of the run page for a third-party ladder, of the diagnosis page, and of `extend`.
#![allow(clippy::unwrap_used)]

mod extend;

use std::fs;

use rungs_harness::{
    Block, Catalog, Design, Error, Experiment, Job, Ladder, Measure, Overrides, Preamble,
    RunDirectory,
};
use rungs_packet::dial::{
    Bounds, Carrier, Cause, ColumnGain, ContextGain, Diagnosis, Estimator, Finding, Guarantee,
    HoldingTimes, LagGain, Memory, ProcessType, Repair,
};
use rungs_packet::extension::{Definition, Feature, StateExtension};
use rungs_packet::text_game::{Transcript, TranscriptStep};
use rungs_packet::{Packet, run::Curve};
use rungs_report::{render_diagnosis_page, report};
use tempfile::TempDir;

rungs_harness::measures! {
    /// The measures of a round of darts.
    enum Measured {
        Hit = ("hit", Rate, "the dart hit"),
        Throws = ("throws", Amount, "darts thrown"),
        Tired = ("stopped_tired", Rate, "stopped when tired"),
    }
}

/// A test ladder in which arm `a` throws `a + 1` darts and hits if the case index is below `a`.
struct Darts {
    arm_count: usize,
}

impl Ladder for Darts {
    fn id(&self) -> &'static str {
        "darts"
    }

    fn list_measures(&self) -> Vec<Measure> {
        Measured::all()
    }

    fn default_ablation_measures(&self) -> &'static [&'static str] {
        &["hit"]
    }

    fn cost_measure(&self) -> &'static str {
        "throws"
    }

    fn validate_settings(&self, _: &Design) -> Result<(), Error> {
        Ok(())
    }

    fn prepare_experiment<'a>(
        &'a self,
        design: &'a Design,
        _: &(dyn Fn() -> bool + Sync),
    ) -> Result<(Box<dyn Experiment + 'a>, Preamble), Error> {
        let points = (0..5000).map(|day| [day, day % 7].map(f64::from)).collect();
        let curve = Curve { name: "<b>".into(), x: "days".into(), y: "skill".into(), points };
        let packets = vec![Packet::new_exact(design.make_origin("coach"), vec![], curve).to_link()];
        Ok((
            Box::new(Self { arm_count: self.arm_count }),
            Preamble { packets, ..Preamble::default() },
        ))
    }
}

impl Experiment for Darts {
    fn run_block(&self, block: &mut Block) -> Result<(), Error> {
        block.for_each_case(|case| {
            for arm in 0..self.arm_count {
                let hit = case.index() < arm as u64;
                case.record_value(arm, Measured::Hit, hit);
                case.record_value(arm, Measured::Tired, !hit);
                case.record_value(arm, Measured::Throws, arm as f64 + 1.0);
                let (command, observation) = (format!("throw {arm}"), "<i>Thud.".to_owned());
                let steps = vec![TranscriptStep { by_schema: false, command, observation }; 3];
                let game = format!("round {}", case.index());
                let transcript = Transcript { game, steps, ..Transcript::default() };
                case.keep_packet(
                    &Packet::new_exact(case.make_origin(arm, "pub"), vec![], transcript).to_link(),
                );
            }
            Ok(())
        })
    }
}

/// Runs `arm_count` arms (`a0`, `a1`, ...) on four cases. `extra_toml` extends the registration.
fn run_darts(arm_count: usize, extra_toml: &str, job: Job) -> (TempDir, RunDirectory) {
    let arm_tables: Vec<_> = (0..arm_count).map(|arm| format!("{{ name = 'a{arm}' }}")).collect();
    run_darts_with_arms(&arm_tables, extra_toml, job)
}

fn run_darts_with_arms(
    arm_tables: &[String],
    extra_toml: &str,
    job: Job,
) -> (TempDir, RunDirectory) {
    let (directory, arm_count) = (tempfile::tempdir().unwrap(), arm_tables.len());
    let registration = format!(
        "id = 'pub'\nladder = 'darts'\nquestion = 'Who hits?'\nexpected = 'passed'\n\
         replications = 4\nsplits = [{{ name = 'evening' }}]\narms = [{}]\n{extra_toml}",
        arm_tables.join(", ")
    );
    let file = directory.path().join("pub.toml");
    fs::write(&file, registration).unwrap();
    let catalog = Catalog::default().with(Darts { arm_count }).with_reporter(report);
    let designs = catalog.select_designs(&[file.to_str().unwrap()], &Overrides::default()).unwrap();
    let run = job.run_designs(&catalog, &designs, &directory.path().join("run")).unwrap();
    (directory, run)
}

fn read_run_file(run: &RunDirectory, name: &str) -> String {
    fs::read_to_string(run.path().join(name)).unwrap()
}

/// Extracts the text of `page`, one block element per line, without plot marks or axis ticks.
fn extract_text(page: &str) -> String {
    let (mut output, mut in_axis) = (String::new(), false);
    for piece in page.split_once("<main>").unwrap().1.split('<') {
        let (tag, text) = piece.split_once('>').unwrap_or_default();
        in_axis = tag.contains("\"axis\"") || in_axis && tag != "/li";
        output += match tag {
            "/p" | "/li" | "/tr" | "/h1" | "/h2" | "/h3" | "/h4" | "/dd" | "/summary" => "\n",
            "/div" | "/td" | "/th" | "/dt" | "/svg" => " ",
            _ => "",
        };
        output += if in_axis || tag.starts_with("text") || tag == "style" { "" } else { text };
    }
    let lines = output.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

const GATED: &str = "primary = 'a1'
endpoints = [
    { arm = 'a1', measure = 'hit', at_least = 0.5 },
    { arm = 'a2', measure = 'hit', at_least = 0.5 },
    { arm = 'a0', minus = 'a2', measure = 'throws' },
]";

#[test]
fn renders_html_and_csv_for_unknown_ladder() {
    let (_directory, run) = run_darts(3, GATED, Job::default());
    insta::assert_snapshot!("page", extract_text(&read_run_file(&run, "report.html")));
    insta::assert_snapshot!("sheet", read_run_file(&run, "summary.csv"));
}

#[test]
fn mark_positions_match_estimates() {
    let (_directory, run) = run_darts(3, GATED, Job::default());
    // One hit in four has the Wilson interval 0.046 to 0.699, and the gate passes from 0.5.
    let marks = [
        r#"<i class="zone" style="left:50%;right:0.0%"></i><i class="bound" style="left:50%"></i>"#,
        r#"<i class="span" style="left:4.6%;right:30.1%"></i><i class="dot" style="left:25%"></i>"#,
    ];
    let page = read_run_file(&run, "report.html");
    assert!(page.contains(&marks.concat()));
    // Arm a2 threw 3 darts, the most of any, and hit in half of the cases.
    assert!(page.contains(r#"cx="100%" cy="50%""#));
}

#[test]
fn output_is_independent_of_directory_and_thread_count() {
    let [one, two] = [1, 2].map(|threads| run_darts(3, GATED, Job { threads, ..Job::default() }));
    for name in ["report.html", "summary.csv"] {
        assert_eq!(read_run_file(&one.1, name), read_run_file(&two.1, name));
    }
}

#[test]
fn renders_run_without_endpoints_or_kept_packets() {
    let (_directory, run) = run_darts(1, "", Job { keep: 0, ..Job::default() });
    let page = extract_text(&read_run_file(&run, "report.html"));
    assert!(page.contains("no gates") && !page.contains("evidence to verdict"), "{page}");
}

#[test]
fn lists_arm_settings_with_html_escaping() {
    let arms = ["{ name = 'plain' }", "{ name = 'far', set.board = { feet = 9, tag = '<b>' } }"];
    let (_directory, run) = run_darts_with_arms(&arms.map(String::from), "", Job::default());
    let page = extract_text(&read_run_file(&run, "report.html"));
    let expected = "What each arm sets\nplain nothing: it has the rung's own settings\n\
                  far board.feet = 9 board.tag = &quot;&lt;b&gt;&quot;\n";
    assert!(page.contains(expected), "{page}");
}

#[test]
fn omits_unparseable_packet_from_page() {
    let (_directory, run) = run_darts(3, GATED, Job::default());
    let packets =
        read_run_file(&run, "rungs/pub/packets.jsonl").replace(".transcript", ".of-another-build");
    fs::write(run.path().join("rungs/pub/packets.jsonl"), packets).unwrap();
    let page = String::from_utf8(report(&run).unwrap().remove(0).1).unwrap();
    assert!(page.contains("Endpoints") && !page.contains("step by step"));
}

#[test]
fn large_run_bounds_page_size_and_lists_failed_gate_first() {
    let format_gate = |arm| format!("{{ arm = 'a{arm}', measure = 'throws', at_most = 999.5 }}");
    let gates: Vec<_> = (0..1000).map(format_gate).collect();
    let job = Job { keep: 1, ..Job::default() };
    let (_directory, run) = run_darts(1000, &format!("endpoints = [{}]", gates.join(",")), job);
    let page = read_run_file(&run, "report.html");
    assert!(page.len() < 150_000, "{} bytes", page.len());
    let page = extract_text(&page);
    assert!(page.contains("by size\na999 4 cases 1000 1000 to 1000 missed"), "{page}");
    assert!(page.contains("Another 840 are in summary.csv."));
    assert_eq!(read_run_file(&run, "summary.csv").lines().count(), 1 + 1000 + 3000);
}

fn build_pomdp_diagnosis() -> Diagnosis {
    let make_bounds =
        |estimate: f64| Bounds { estimate, low: estimate - 0.01, high: Some(estimate + 0.01) };
    let make_lag_gain =
        |lag, carrier, estimate| LagGain { lag, carrier, gain: make_bounds(estimate) };
    let strongest = make_lag_gain(2, Carrier::Observation, 0.3);
    let window = LagGain {
        gain: Bounds { high: None, ..make_bounds(0.02) },
        ..make_lag_gain(2, Carrier::Window, 0.0)
    };
    let make_lag_feature = |lag| Feature {
        name: format!("lag_{lag}"),
        predictive: lag == 2,
        definition: Definition::Lag { column: "<b>".into(), lag },
    };
    Diagnosis {
        process: Some(ProcessType::Pomdp),
        memory: Memory {
            finding: Finding::Present,
            gain: strongest.gain,
            threshold: 0.02,
            episode_gain: Some(make_bounds(7.0)),
            episode_threshold: 0.1,
            lower_bound: Guarantee::Proved,
            upper_bound: Guarantee::Measured,
            estimator: Estimator::Counts,
            columns: [("<b>", 1, 0.001), ("<b>", 2, 0.3), ("action", 2, 0.0)]
                .map(|(column, lag, gain)| ColumnGain { column: column.into(), lag, gain })
                .into(),
            lags: 2,
            scan: vec![
                make_lag_gain(1, Carrier::Step, 0.1),
                make_lag_gain(1, Carrier::Observation, 0.0),
                strongest,
                window,
            ],
            strongest: Some(strongest),
            contexts: vec![ContextGain {
                context: "obs=<script>".into(),
                visits: 1500,
                gain: 0.6,
                share: 0.8,
            }],
        },
        holding_times: None,
        level: 0.95,
        episodes: 120,
        transitions: 3000,
        more_episodes: None,
        repair: Some(Repair {
            extension: StateExtension {
                model: None,
                log: None,
                inputs: Vec::new(),
                features: [1, 2].map(make_lag_feature).into(),
            },
            cause: Cause::Delay,
            gain_before: 0.3,
            gain_after: 0.002,
        }),
        abstention: None,
    }
}

#[test]
fn diagnosis_page_shows_evidence_and_escapes_html() {
    let summary = ["POMDP.".into(), "Column <em> is not a state.".into()];
    let page = render_diagnosis_page(
        "</title>.csv",
        &build_pomdp_diagnosis(),
        &summary,
        &["<img> was ignored.".into()],
    );
    assert_eq!(page.matches("</title>").count(), 1);
    insta::assert_snapshot!("diagnosis", extract_text(&page));
}

#[test]
fn abstention_shows_possible_process_types() {
    let rate = Bounds { estimate: 0.01, low: 0.0, high: Some(0.03) };
    let times = HoldingTimes { finding: Finding::Undecided, rate, threshold: 0.01, usual: 0.02 };
    let diagnosis =
        Diagnosis { process: None, holding_times: Some(times), ..build_pomdp_diagnosis() };
    let page =
        extract_text(&render_diagnosis_page("log.csv", &diagnosis, &["Abstain.".into()], &[]));
    assert!(
        page.contains("MDP ruled out POMDP possible\nholding times SMDP ruled out POSMDP possible"),
        "{page}"
    );
}

#[test]
fn positive_lower_bound_is_never_labelled_absent() {
    let render_holding_times = |low| {
        let rate = Bounds { estimate: 0.004, low, high: Some(0.008) };
        let times = HoldingTimes { finding: Finding::Absent, rate, threshold: 0.01, usual: 1.0 };
        let diagnosis = Diagnosis { holding_times: Some(times), ..build_pomdp_diagnosis() };
        let page = render_diagnosis_page("log.csv", &diagnosis, &[], &[]);
        [">absent<", ">negligible<"].map(|label| page.contains(label))
    };
    assert_eq!(render_holding_times(0.0), [true, false]);
    assert_eq!(render_holding_times(0.002), [false, true]);
}
