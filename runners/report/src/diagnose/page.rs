//! The HTML page for a diagnosis.

use maud::{Html, html};
use rungs_packet::dial::{
    Bounds, Carrier, Diagnosis, Estimator, Finding, LagGain, Memory, ProcessType,
};

use super::findings::{describe_finding, describe_guarantees};
use super::repair::{render_column_gains, render_repair};
use crate::formatting::{format_count, format_number, format_percent};
use crate::page::{StatusStyle, render_figure, render_glossary, render_inline_code, render_page};
use crate::plot::{
    Fill, ForestRow, PointEstimate, Reference, render_forest_plot, render_stacked_bar,
};

/// The maximum number of lags in one plot of the scan.
const MAX_LAGS: usize = 16;

const TERMS: [(&str, &str); 7] = [
    (
        "MDP",
        "A Markov decision process: the current observation and action tell all that can be known of the reward and the next observation.",
    ),
    (
        "Memory",
        "An earlier step improves that prediction, so the observation hides something. Such a process is partially observable: a POMDP.",
    ),
    (
        "Holding times",
        "Steps take different times. Such a process is semi-Markov: an SMDP, or with memory too a POSMDP.",
    ),
    (
        "Nats",
        "The unit of the improvement, which is in log likelihood. At 0.02 nats per step, what happened is given about 2% more probability. One bit is 0.69 nats.",
    ),
    (
        "Lag, context",
        "A lag is how many steps back a prediction looks. A context is a current observation with its action.",
    ),
    (
        "Extension",
        "Features of the history that are appended to the observation. Some predict the outcome; the others complete the state, because they determine the next values of those.",
    ),
    (
        "Abstain",
        "The log leaves more than one type possible. The summary gives the cause and the next step.",
    ),
];

/// Renders `diagnosis`, for the log named `log`, as a self-contained HTML page.
///
/// `summary` is the result and its scope as sentences; the first, such as `POMDP.`, is the
/// heading. `parse_report` describes how the file was parsed. All strings are HTML-escaped.
pub fn render_diagnosis_page(
    log: &str,
    diagnosis: &Diagnosis,
    summary: &[String],
    parse_report: &[String],
) -> String {
    let Diagnosis { memory, episodes, transitions, level, .. } = diagnosis;
    let body = html! {
        style { (Html::from_already_escaped_const(include_str!("page.css"))) }
        header {
            p.brand { "rungs diagnose" }
            h1 { (log) }
            p.lead { (format_count(*episodes, "episode")) ", " (format_count(*transitions, "step")) "." }
            (render_glossary(&TERMS, &html! {}))
        }
        section.card {
            div.answer { div { (render_summary(summary, diagnosis.process.is_none())) } (render_type_table(diagnosis)) }
            (render_figure(
                "The evidence",
                &format!(
                    "An interval wholly above the dashed threshold means present, and one wholly below \
                     means absent or negligible. The confidence level, {level}, covers the whole scan. {}",
                    describe_guarantees(memory)
                ),
                &render_findings(diagnosis),
            ))
        }
        @if let Some(repair) = &diagnosis.repair { (render_repair(repair)) }
        @if !memory.scan.is_empty() || !memory.columns.is_empty() {
            section.card {
                h2 { "What the past adds" }
                (render_column_gains(memory).unwrap_or_default())
                @if !memory.scan.is_empty() { (render_lag_scan(memory)) }
                (render_contexts(memory))
            }
        }
        @if !parse_report.is_empty() {
            section.card { h2 { "How the file was read" } ul.reading { @for line in parse_report { li { (render_inline_code(line)) } } } }
        }
    };
    render_page(log, &body)
}

fn render_summary(summary: &[String], abstained: bool) -> Html {
    html! {
        @if let [verdict, sentences @ ..] = summary {
            h2.verdict.open[abstained] { (verdict.trim_end_matches('.')) }
            @for sentence in sentences { p { (render_inline_code(sentence)) } }
        }
    }
}

fn describe_lag(&LagGain { lag, carrier, .. }: &LagGain) -> String {
    match carrier {
        Carrier::Window => format!("the last {} together", format_count(lag, "step")),
        part => format!("the {part} {} back", format_count(lag, "step")),
    }
}

/// Renders the four process types, marking those that are consistent with the findings.
fn render_type_table(diagnosis: &Diagnosis) -> Html {
    let is_consistent = |finding, is_present| {
        finding == Finding::Undecided || (finding == Finding::Present) == is_present
    };
    let times = diagnosis.holding_times.as_ref().map_or(Finding::Absent, |times| times.finding);
    let render_cell = |memory, timed| {
        let process = ProcessType::from_constructors(memory, timed);
        let (class, label) = if diagnosis.process == Some(process) {
            ("found", "found")
        } else if !is_consistent(diagnosis.memory.finding, memory) {
            ("out", "ruled out")
        } else if timed && diagnosis.holding_times.is_none() {
            ("out", "not tested")
        } else if is_consistent(times, timed) {
            ("possible", "possible")
        } else {
            ("out", "ruled out")
        };
        html! { td.(class) { b { (process) } " " small { (label) } } }
    };
    html! {
        table.types {
            tr { th {} th { "no memory" } th { "memory" } }
            tr { th { "equal steps" } (render_cell(false, false)) (render_cell(true, false)) }
            tr { th { "holding times" } (render_cell(false, true)) (render_cell(true, true)) }
        }
    }
}

fn build_interval_row(
    label: String,
    Bounds { estimate, low, high }: Bounds,
    threshold: f64,
) -> ForestRow {
    let mark = PointEstimate { estimate, interval: Some([low, high.unwrap_or(f64::INFINITY)]) };
    ForestRow::new(label, Some(mark), Some(Reference::Threshold(threshold)))
}

fn render_findings(Diagnosis { memory, holding_times, .. }: &Diagnosis) -> Html {
    let render_plot = |label: &str, detail, bounds, threshold, finding| {
        let style = match finding {
            Some(Finding::Present) => StatusStyle::Higher,
            Some(Finding::Absent | Finding::Negligible) => StatusStyle::Lower,
            Some(Finding::Undecided) => StatusStyle::Undecided,
            None => StatusStyle::Neutral,
        };
        let status = finding.map_or("", |finding| describe_finding(finding, bounds));
        let (row, note) =
            (build_interval_row(label.into(), bounds, threshold), format!("threshold {threshold}"));
        render_forest_plot(&[ForestRow { detail, style, status, note, ..row }], threshold * 1.5)
    };
    let estimator = match memory.estimator {
        Estimator::Exact => "exact",
        Estimator::HeldOut => "by held-out score",
        Estimator::Counts => "from counts",
        Estimator::Regression => "by a learned predictor",
    };
    html! {
        h4 { "the most that the past adds to a prediction, in nats per step" }
        (render_plot("memory", estimator.into(), memory.gain, memory.threshold, Some(memory.finding)))
        @if let Some(gain) = memory.episode_gain {
            h4 { "the gain in the steps where the past matters most, in nats per episode" }
            (render_plot("memory per episode", String::new(), gain, memory.episode_threshold, None))
        }
        @if let Some(times) = holding_times {
            @let detail = format!("the typical duration is {}", format_number(times.usual));
            h4 { "the fraction of steps with an atypical duration" }
            (render_plot("holding times", detail, times.rate, times.threshold, Some(times.finding)))
        }
    }
}

/// Renders one plot per carrier on a common axis. All but the strongest are collapsed.
fn render_lag_scan(memory: &Memory) -> Html {
    let bounds = memory.scan.iter().flat_map(|entry| [Some(entry.gain.estimate), entry.gain.high]);
    let axis_extent = bounds.flatten().fold(memory.threshold * 1.5, f64::max);
    let render_plot = |carrier: Carrier| {
        let mut entries: Vec<_> = memory.scan.iter().filter(|e| e.carrier == carrier).collect();
        let scanned = entries.len();
        entries.sort_by(|a, b| b.gain.low.total_cmp(&a.gain.low));
        entries.truncate(MAX_LAGS);
        entries.sort_by_key(|entry| entry.lag);
        let lines: Vec<_> = entries.into_iter().map(|entry| build_lag_row(memory, entry)).collect();
        (scanned > 0).then(|| html! {
            h4 {
                @match carrier {
                    Carrier::Window => "all the steps since then, together",
                    Carrier::Step => "an earlier step as a whole",
                    part => { "an earlier " (part) }
                }
                @if scanned > MAX_LAGS { " " small { "the " (MAX_LAGS) " strongest of " (scanned) " lags" } }
            }
            (render_forest_plot(&lines, axis_extent))
        })
    };
    let mut carriers =
        [Carrier::Step, Carrier::Observation, Carrier::Action, Carrier::Reward, Carrier::Window];
    carriers.sort_by_key(|&carrier| memory.strongest.is_some_and(|entry| entry.carrier != carrier));
    let mut plots = carriers.into_iter().filter_map(render_plot);
    let (first, others): (_, Vec<_>) = (plots.next().unwrap_or_default(), plots.collect());
    let plots = html! {
        (first)
        @if !others.is_empty() {
            details.more { summary { "Show the other parts of a step" } @for plot in others { (plot) } }
        }
    };
    let caption = "What an earlier step adds to the prediction of the reward and the next observation, in nats per step.";
    render_figure("Lag by lag", caption, &plots)
}

fn build_lag_row(memory: &Memory, entry: &LagGain) -> ForestRow {
    let (style, status) = match entry.gain {
        _ if memory.strongest.as_ref() == Some(entry) => (StatusStyle::Higher, "strongest"),
        Bounds { low, .. } if low > memory.threshold => (StatusStyle::Higher, "above"),
        Bounds { high: Some(high), .. } if high < memory.threshold => {
            (StatusStyle::Neutral, "below")
        }
        _ => (StatusStyle::Undecided, "undecided"),
    };
    let label = format!("{} back", format_count(entry.lag, "step"));
    ForestRow { style, status, ..build_interval_row(label, entry.gain, memory.threshold) }
}

fn render_contexts(memory: &Memory) -> Html {
    let Some(strongest) = memory.strongest.as_ref().filter(|_| !memory.contexts.is_empty()) else {
        return html! {};
    };
    let plot = html! {
        ul.bars {
            @for context in &memory.contexts {
                li {
                    div.label { (context.context) " " small { (format_count(context.visits, "visit")) } }
                    (render_stacked_bar([(Fill::Category(0), context.share)]))
                    div.keys { span { b { (format_percent(context.share)) } " of the gain, at " (format_number(context.gain)) " nats per visit" } }
                }
            }
        }
    };
    let caption =
        format!("The contexts in which most is gained by knowing {}.", describe_lag(strongest));
    render_figure("Where it matters most", &caption, &plot)
}
