//! The rate at which each world's true type is recovered, by episode budget.

use maud::{Html, html};
use rungs_harness::RecoveryPlot;

use super::rung::RungResults;
use crate::formatting::{format_number, format_percent};
use crate::page::{ListLimits, render_figure};
use crate::plot::{Fill, render_stacked_bar};

const LIST_LIMITS: ListLimits =
    ListLimits { max_visible: 16, max_rendered: 90, file: "summary.csv" };
/// The maximum number of arms for which the per-world panels are rendered.
const MAX_ARMS: usize = 12;

struct RecoveryRow<'a> {
    arm: &'a str,
    episodes: f64,
    correct: f64,
    wrong: f64,
}

pub(super) fn render_recovery(rung: &RungResults) -> Option<Html> {
    if rung.registration.arms.len() > MAX_ARMS {
        return None;
    }
    let is_measured = |names: &RecoveryPlot| {
        [names.correct, names.wrong, names.episodes]
            .iter()
            .all(|name| rung.find_measure(name).is_some())
    };
    let names = rung.ladders.iter().filter_map(|ladder| ladder.recovery_plot).find(is_measured)?;
    let collect_rows = |split| {
        let build_row = |arm| {
            let get_mean = |measure| Some(rung.get_estimate(split, arm, measure)?.estimate);
            let episodes = get_mean(names.episodes)?;
            Some(RecoveryRow {
                arm,
                episodes,
                correct: get_mean(names.correct)?,
                wrong: get_mean(names.wrong)?,
            })
        };
        (split, rung.iter_arm_names().filter_map(build_row).collect::<Vec<_>>())
    };
    let worlds: Vec<_> =
        rung.iter_split_names().map(collect_rows).filter(|(_, arms)| arms.len() > 1).collect();
    if worlds.is_empty() {
        return None;
    }
    let plot = html! {
        p.keys { (Fill::Correct.render_legend("the true type")) (Fill::Abstained.render_legend("abstained")) (Fill::Incorrect.render_legend("a wrong type")) }
        (LIST_LIMITS.render_list(&worlds, |worlds| html! { div.panels.wide { @for (split, arms) in worlds { (render_panel(split, arms)) } } }))
    };
    let caption = "What was named in each world, by the episodes that an arm was given.";
    Some(render_figure("Recovery by budget", caption, &plot))
}

fn render_panel(split: &str, arms: &[RecoveryRow]) -> Html {
    html! {
        div {
            h4 { (split) }
            table.recovery {
                tr { th { "arm" } th { "episodes" } th {} th { "true" } th { "wrong" } }
                @for &RecoveryRow { arm, episodes, correct, wrong } in arms {
                    @let parts = [(Fill::Correct, correct), (Fill::Abstained, 1.0 - correct - wrong), (Fill::Incorrect, wrong)];
                    tr {
                        td.words { (arm) }
                        td { (format_number(episodes)) }
                        td.fill { (render_stacked_bar(parts)) }
                        td { (format_percent(correct)) }
                        td { @if wrong > 0.0 { b.surprise { (format_percent(wrong)) } } @else { "0%" } }
                    }
                }
            }
        }
    }
}
