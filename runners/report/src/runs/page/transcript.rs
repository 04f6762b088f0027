//! The step-by-step transcript of one game.

use maud::{Html, html};
use rungs_packet::{Case, text_game::Transcript};

use crate::formatting::{format_count, truncate_text};
use crate::page::StatusStyle;

const MAX_EXCHANGES: usize = 100;
const MAX_CHARACTERS: usize = 2000;

pub(super) fn render_transcript(case: &Case, game: &Transcript, open: bool) -> Html {
    let mut step_count = 0;
    let runs = game.steps.chunk_by(PartialEq::eq).take(MAX_EXCHANGES).map(|run| {
        step_count += run.len();
        (step_count - run.len() + 1, &run[0], run.len())
    });
    let runs: Vec<_> = runs.collect();
    let (style, result) =
        if game.won { (StatusStyle::Success, "won") } else { (StatusStyle::Failure, "not won") };
    html! {
        details.part open[open] {
            summary { h3 { "A game, step by step" } }
            p.soft {
                "The first game of " code { (case.split) } ", " code { (game.game) } ", as arm "
                code { (case.arm) } " played it. " (style.render_badge(&format!("{result} in {}", format_count(game.steps.len(), "step"))))
            }
            p.opening { (truncate_text(game.opening.trim(), MAX_CHARACTERS)) }
            ol.game {
                @for (number, step, repeat_count) in runs {
                    li.schema[step.by_schema] value=(number) {
                        kbd { (step.command) } " "
                        small {
                            @if step.by_schema { "schema" } @else { "base policy" }
                            @if repeat_count > 1 { ", " b { (repeat_count) " times in a row" } }
                        }
                        p { (truncate_text(&step.observation, MAX_CHARACTERS)) }
                    }
                }
            }
            @if step_count < game.steps.len() {
                p.soft { "The steps after " (step_count) " are in packets.jsonl." }
            }
        }
    }
}
