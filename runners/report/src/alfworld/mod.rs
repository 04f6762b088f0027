//! An evaluation on text games as terminal text and CSV.

use rungs_api::alfworld::{Evaluation, GameResult, Score};

use crate::csv_export::format_escaped_csv;
use crate::terminal::{format_table, wrap_paragraph};

/// The maximum number of lost games listed in text output; `--json` lists all of them.
const MAX_LISTED_LOSSES: usize = 10;

/// Formats `results` as CSV, with one row per game.
pub fn format_results_csv(results: &[GameResult]) -> Vec<u8> {
    let format_result = |GameResult { id, task, score }: &GameResult| {
        let counts = [score.won, score.invalid, score.steps, score.own_steps];
        let [won, invalid, steps, own_steps] = counts.map(|count| count.to_string());
        [id.clone(), task.name().into(), won, invalid, steps, own_steps]
    };
    let header = ["game", "task_type", "won", "invalid", "steps", "own_steps"];
    format_escaped_csv(header, results.iter().map(format_result))
}

/// Formats the totals by task type, and the lost games.
pub fn format_evaluation(evaluation: &Evaluation) -> String {
    let Evaluation { rung, admitted_on, step_limit, total, lost, unsolvable, .. } = evaluation;
    let label = if evaluation.exploratory { " (exploratory)" } else { "" };
    let heading = format!(
        "The policy of {rung}{label}, admitted on {admitted_on} games, won {} of {} games within \
         {step_limit} steps.",
        total.won, total.games
    );
    let mut rows = vec![["task", "won", "mean steps", "by a schema", "invalid"].map(String::from)];
    rows.extend(evaluation.tasks.iter().map(|(task, score)| format_score_row(task.name(), score)));
    rows.push(format_score_row("all", total));
    let mut lines = vec![wrap_paragraph("", &heading), String::new()];
    lines.extend(format_table("  ", &rows));
    let remarks = [
        (total.without_schema, "Played by the base policy alone, as no schema was admitted"),
        (*unsolvable as u64, "Skipped, as not marked solvable"),
    ];
    let remarks = remarks.into_iter().filter(|&(games, _)| games > 0);
    lines.extend(remarks.map(|(games, remark)| format!("\n{remark}: {games}")));
    if !lost.is_empty() {
        lines.push("\nLost:".into());
        lines.extend(lost.iter().take(MAX_LISTED_LOSSES).map(|id| format!("  {id}")));
    }
    if lost.len() > MAX_LISTED_LOSSES {
        lines.push(format!("  and {} more, which --json lists", lost.len() - MAX_LISTED_LOSSES));
    }
    lines.join("\n")
}

fn format_score_row(name: &str, score: &Score) -> [String; 5] {
    let format_mean = |steps: u64| format!("{:.1}", steps as f64 / score.games.max(1) as f64);
    let won = format!("{} of {}", score.won, score.games);
    [
        name.into(),
        won,
        format_mean(score.steps),
        format_mean(score.own_steps),
        score.invalid.to_string(),
    ]
}
