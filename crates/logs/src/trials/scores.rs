//! Converts verdicts and other text to scores, and checks that scores are comparable.

use rungs_table::names::ColumnAliases;
use rungs_table::{
    Column, ColumnData, EncodedColumn, RawTextInfo, Table, Value, normalize_label, quote_text,
};

use super::error::TrialErrorKind;
use super::merge::SourceResults;
use crate::thresholds::{MIN_PERCENT_FRACTION, MIN_SCALE_ROWS};

const SUCCESS_WORDS: ColumnAliases = ColumnAliases("pass passed correct win won solved resolved");
const FAILURE_WORDS: ColumnAliases =
    ColumnAliases("fail failed incorrect wrong loss lose lost unsolved unresolved");
const SUCCESS_MARKS: [char; 3] = ['✓', '✔', '✅'];
const FAILURE_MARKS: [char; 4] = ['✗', '✘', '✖', '❌'];
/// Inspect's grades: correct, incorrect, partial and no answer.
const GRADES: [(&str, f64); 4] = [("C", 1.0), ("I", 0.0), ("P", 0.5), ("N", 0.0)];
/// Names of the array of episodes in a JSON object that also has their mean.
const ARRAY_ALIASES: ColumnAliases = ColumnAliases("results samples records predictions details");

/// Returns `column` with a number for each verdict, such as `PASS`, `✓` or `C`, and for each mean
/// with a spread, such as `71.2 ± 0.4`; `None` if it has neither.
pub(super) fn convert_text_scores(column: &Column) -> Option<Column> {
    let ColumnData::Encoded(EncodedColumn { codes, values }) = &column.data else { return None };
    let iter_texts = || {
        values.iter().filter_map(|value| match value {
            Value::Text(text) => Some(&**text),
            _ => None,
        })
    };
    let find_grade = |text: &str| GRADES.iter().find(|grade| grade.0 == text).map(|grade| grade.1);
    // Beside other letters, `C` may be a school grade, and alone `P` may be a pass.
    let has_grades = iter_texts().all(|text| find_grade(text).is_some())
        && iter_texts().any(|text| ["C", "I"].contains(&text));
    let parse_score = |text: &str| match () {
        () if has_grades => find_grade(text),
        () if SUCCESS_WORDS.contains_name(text) || is_mark(text, &SUCCESS_MARKS) => Some(1.0),
        () if FAILURE_WORDS.contains_name(text) || is_mark(text, &FAILURE_MARKS) => Some(0.0),
        () => parse_mean(text),
    };
    let convert_value = |value: &Value| match value {
        Value::Text(text) if let Some(score) = parse_score(text) => Value::Number(score),
        _ => value.clone(),
    };
    (column.error.is_none() && iter_texts().any(|text| parse_score(text).is_some())).then(|| {
        let values = values.iter().map(convert_value).collect();
        Column {
            name: column.name.clone(),
            field: column.field.clone(),
            data: ColumnData::Encoded(EncodedColumn::new(codes.clone(), values)),
            ragged: false,
            error: None,
            raw_text: RawTextInfo::default(),
        }
    })
}

/// Whether `text` is one of `marks`, with or without the selector of its emoji form.
fn is_mark(text: &str, marks: &[char]) -> bool {
    text.strip_prefix(marks).is_some_and(|rest| ["", "\u{fe0f}"].contains(&rest))
}

/// Returns the mean in a `text` such as `71.2 ± 0.4`.
fn parse_mean(text: &str) -> Option<f64> {
    let (mean, spread) = text.split_once('±').or_else(|| text.split_once("+/-"))?;
    spread.trim().parse::<f64>().ok()?;
    mean.trim().parse().ok().filter(|mean: &f64| mean.is_finite())
}

/// Fails if `table` is one object whose `score` is the mean of the episodes in another member.
pub(super) fn check_single_mean(table: &Table, score: &Column) -> Result<(), TrialErrorKind> {
    let is_mean = table.row_count == 1
        && score.data.get_value(0).to_number().is_some_and(|score| score.fract().abs() > 0.0);
    match table.names.iter().find(|name| is_mean && ARRAY_ALIASES.contains_name(name)) {
        Some(name) => Err(TrialErrorKind::SummaryObject(quote_text(name))),
        None => Ok(()),
    }
}

/// Fails if the scores of one agent or source appear to be fractions, and another's percentages.
/// Only the `selected` agents are checked, unless there are none.
pub(super) fn check_scales(
    sources: &[SourceResults],
    selected: &[String],
) -> Result<(), TrialErrorKind> {
    let is_selected = |name: &String| {
        selected.is_empty()
            || selected.iter().any(|other| other == name || normalize_label(other) == *name)
    };
    let mut samples = Vec::new();
    for source in sources {
        for agent in source.results.agents.iter().filter(|agent| is_selected(&agent.name)) {
            let name = if source.results.agents.len() == 1 { &source.name } else { &agent.name };
            samples.extend(ScoreRange::from_scores(&agent.scores).map(|range| (name, range)));
        }
    }
    // Successes of 0 or 1 are comparable with counts, but not with successes of 0 or 100.
    for is_binary in [false, true] {
        let fractions =
            samples.iter().find(|(_, range)| range.max <= 1.0 && range.is_binary == is_binary);
        let percentages = samples.iter().find(|(_, range)| {
            range.is_mostly_above_one && (!is_binary || (range.is_binary && range.max == 100.0))
        });
        if let (Some((first, _)), Some((second, range))) = (fractions, percentages) {
            let [first, second] = [first, second].map(|name| quote_text(name));
            return Err(TrialErrorKind::ScaleMismatch(first, second, range.max));
        }
    }
    Ok(())
}

/// The extent of scores from 0 to 100.
struct ScoreRange {
    max: f64,
    /// Whether each score is 0 or 1, or each is 0 or 100.
    is_binary: bool,
    is_mostly_above_one: bool,
}

impl ScoreRange {
    /// Returns `None` if `scores` are too few, are all 0, or are not all from 0 to 100.
    fn from_scores(scores: &[f64]) -> Option<Self> {
        let iter_nonzero = || scores.iter().copied().filter(|score| score.abs() > 0.0);
        let max = iter_nonzero().reduce(f64::max)?;
        let is_in_range = iter_nonzero().all(|score| (0.0..=100.0).contains(&score));
        (is_in_range && scores.len() >= MIN_SCALE_ROWS).then(|| Self {
            max,
            is_binary: [1.0, 100.0].contains(&max) && iter_nonzero().all(|score| score == max),
            is_mostly_above_one: iter_nonzero().filter(|&score| score > 1.0).count() as f64
                >= MIN_PERCENT_FRACTION * iter_nonzero().count() as f64,
        })
    }
}
