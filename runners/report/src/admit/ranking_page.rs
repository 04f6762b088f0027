//! The HTML page for a ranking of agents.

use maud::{Html, html};
use rungs_api::admit::{AgentPair, RankedAgent, Ranking};

use super::analysis::get_unit_name;
use super::ranking::{
    describe_pair, format_ranks, list_ranking_notes, select_ranking_precision, summarize_ranking,
};
use crate::page::{
    ListLimits, StatusStyle, render_figure, render_glossary, render_inline_code, render_page,
};
use crate::plot::{ForestRow, PointEstimate, Reference, render_forest_plot_with_limits};

const AGENT_LIMITS: ListLimits =
    ListLimits { max_visible: 40, max_rendered: 500, file: "the JSON output" };
const PAIR_LIMITS: ListLimits = ListLimits { max_visible: 16, max_rendered: 1000, ..AGENT_LIMITS };

const TERMS: [(&str, &str); 3] = [
    (
        "Family-wise level",
        "One minus the probability that any pair on this page is decided falsely.",
    ),
    ("Rank", "The range of ranks that the decided pairs allow."),
    (
        "Undecided",
        "The results do not show which agent is better. They do not show that both are equal.",
    ),
];

/// Renders `ranking` as a self-contained HTML page. `parse_reports` describe how each source was
/// read. All strings are HTML-escaped.
pub fn render_ranking_page(ranking: &Ranking, parse_reports: &[String]) -> String {
    let units = get_unit_name(&ranking.analysis);
    let agents: Vec<_> = ranking.agents.iter().map(|agent| build_agent_row(agent, units)).collect();
    let pairs: Vec<_> = ranking.pairs.iter().map(build_pair_row).collect();
    let body = html! {
        header {
            p.brand { "rungs compare" }
            h1 { (ranking.agents.len()) " agents" }
            p.lead { (summarize_ranking(ranking)) "." }
            (render_glossary(&TERMS, &html! {}))
        }
        section.card {
            (render_figure(
                "Ranking",
                "Each agent's mean score. The intervals have simultaneous coverage, and may overlap for a decided pair.",
                &render_forest_plot_with_limits(&agents, 0.0, AGENT_LIMITS),
            ))
        }
        section.card {
            (render_figure(
                "Pairs",
                "The gain of the first agent over the second. The intervals have simultaneous coverage.",
                &render_forest_plot_with_limits(&pairs, 0.0, PAIR_LIMITS),
            ))
        }
        @if !ranking.categories.is_empty() {
            section.card {
                (render_figure(
                    "Categories",
                    "Each agent's mean, and its gain over the first agent. These are estimates, and are not tested.",
                    &render_categories(ranking),
                ))
            }
        }
        section.card {
            h3 { "Method and sources" }
            @for note in list_ranking_notes(ranking).iter().chain(parse_reports) {
                p.soft { (render_inline_code(note)) }
            }
        }
    };
    render_page("Comparison of agents", &body)
}

fn build_estimate(estimate: f64, bounds: [f64; 2]) -> PointEstimate {
    PointEstimate {
        estimate,
        interval: bounds.iter().all(|bound| bound.is_finite()).then_some(bounds),
    }
}

fn build_agent_row(agent: &RankedAgent, units: &str) -> ForestRow {
    let mut notes = vec![format!("rank {}", format_ranks(agent))];
    notes.extend((agent.missing > 0).then(|| format!("{} missing", agent.missing)));
    notes.extend((agent.next > 0).then(|| format!("play {} more", agent.next)));
    let estimate = agent.mean.map(|mean| build_estimate(mean, [agent.low, agent.high]));
    ForestRow {
        detail: format!("{} {units}", agent.episodes),
        note: notes.join(", "),
        ..ForestRow::new(&agent.name, estimate, None)
    }
}

fn build_pair_row(pair: &AgentPair) -> ForestRow {
    let estimate = build_estimate(pair.gain, [pair.low, pair.high]);
    ForestRow {
        detail: format!("against {}", pair.worse),
        style: if pair.decided { StatusStyle::Higher } else { StatusStyle::Undecided },
        status: if pair.decided { "better" } else { "" },
        note: if pair.decided { String::new() } else { describe_pair(pair) },
        ..ForestRow::new(&pair.better, Some(estimate), Some(Reference::Threshold(0.0)))
    }
}

fn render_categories(ranking: &Ranking) -> Html {
    let precision = select_ranking_precision(ranking);
    html! {
        div style="overflow-x:auto" {
            table {
                tr { th { "agent" } @for category in &ranking.categories { th { (category.name) } } }
                @for (index, agent) in ranking.agents.iter().enumerate() {
                    tr {
                        th { (agent.name) }
                        @for result in ranking.categories.iter().map(|category| &category.agents[index]) {
                            td {
                                (precision.format_optional(result.mean))
                                @if index > 0 { " " small { "(" (precision.format_optional(result.gain)) ")" } }
                            }
                        }
                    }
                }
            }
        }
    }
}
