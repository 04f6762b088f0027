//! Detects tables whose rows may be sequences: one column per step, or delimited text in one cell.

use rungs_table::{Column, ColumnData, Value};
use rustc_hash::FxHashSet;

use super::ambiguity::Ambiguity;
use super::association::{CLASS_COUNT, bin_numbers, is_stronger, measure_association};
use super::patterns::is_mostly_true;
use super::roles::RoleColumns;
use super::thresholds::{MAX_SCREENED_COLUMNS, MIN_OCCURRENCES, MIN_SEQUENCE_LENGTH, SAMPLE_SIZE};

/// Delimiters that denote a transition. Each precedes its own suffixes.
const ARROWS: [&str; 6] = ["-->", "->", "=>", "→", ">>", ">"];
const OTHER_DELIMITERS: [&str; 6] = [";", "|", ",", "-", "/", " "];

/// Returns the ambiguity of a table whose rows may be sequences, although they would be read as steps.
pub(super) fn detect_sequence_rows(roles: &RoleColumns) -> Option<Ambiguity> {
    let has_step_columns = [&roles.action, &roles.next, &roles.end_flags, &roles.start_flags]
        .iter()
        .any(|columns| !columns.is_empty())
        || roles.step.is_some()
        || (roles.has_episode_ids && roles.episode.iter().all(|id| id.data.has_duplicates()));
    let evidence = match &roles.observation[..] {
        _ if has_step_columns => return None,
        [column] if has_delimited_sequences(&column.data) => {
            "each cell of the observation appears to hold a sequence"
        }
        columns if roles.time.is_empty() && has_step_per_column(columns) => {
            "the observation columns appear to be successive steps: each is predicted better by the column before it than by the row above"
        }
        _ => return None,
    };
    let ambiguity = Ambiguity::new(evidence, "--sequences=false");
    Some(ambiguity.with_choice("each row is an episode", "--sequences"))
}

/// Returns the delimiter between the steps in the labels of `data`, if most rows contain one.
pub(super) fn find_delimiter(data: &ColumnData) -> Option<&'static str> {
    let ColumnData::Encoded(encoded) = data else { return None };
    let labels = list_labels(&encoded.values);
    ARROWS.into_iter().chain(OTHER_DELIMITERS).find(|delimiter| {
        2 * labels.iter().filter(|label| label.contains(delimiter)).count() > labels.len()
    })
}

/// Splits `label` at `delimiter` into trimmed, non-empty tokens.
pub(super) fn split_label<'a>(label: &'a str, delimiter: &'a str) -> impl Iterator<Item = &'a str> {
    label.split(delimiter).map(str::trim).filter(|token| !token.is_empty())
}

/// Returns a sample of the text labels among `values`.
fn list_labels(values: &[Value]) -> Vec<&str> {
    let labels = values.iter().step_by(values.len().div_ceil(SAMPLE_SIZE));
    labels
        .filter_map(|value| if let Value::Text(text) = value { Some(&**text) } else { None })
        .collect()
}

/// Returns whether the labels of `data` are paths, or many combinations of a few tokens.
fn has_delimited_sequences(data: &ColumnData) -> bool {
    let (ColumnData::Encoded(encoded), Some(delimiter)) = (data, find_delimiter(data)) else {
        return false;
    };
    let labels = list_labels(&encoded.values);
    let lengths: Vec<usize> =
        labels.iter().map(|label| split_label(label, delimiter).count()).collect();
    let vocabulary: FxHashSet<&str> =
        labels.iter().flat_map(|label| split_label(label, delimiter)).collect();
    let is_long = lengths.iter().sum::<usize>() >= MIN_SEQUENCE_LENGTH * labels.len();
    let has_varying_length = lengths.iter().any(|&length| length != lengths[0]);
    if ARROWS.contains(&delimiter) {
        // In a category such as `shoes > boots`, each token has a fixed index.
        let indexed_tokens: FxHashSet<_> =
            labels.iter().flat_map(|label| split_label(label, delimiter).enumerate()).collect();
        return (is_long || has_varying_length) && indexed_tokens.len() > vocabulary.len();
    }
    // A state that is a tuple has a fixed length, and recurs.
    is_long
        && MIN_OCCURRENCES * vocabulary.len() <= labels.len()
        && (has_varying_length || MIN_OCCURRENCES * encoded.values.len() >= data.len())
}

/// Returns whether `columns` take similar values, and depend on one another more than on other rows.
fn has_step_per_column(columns: &[Column]) -> bool {
    if columns.len() < MIN_SEQUENCE_LENGTH || is_one_hot(columns) {
        return false;
    }
    let columns = &columns[..columns.len().min(MAX_SCREENED_COLUMNS)];
    let symbols: Vec<Vec<Option<u16>>> =
        columns.iter().map(|column| encode_cells(&column.data)).collect();
    let measure_pairs = |contexts: &[Option<u16>], targets: &[Option<u16>]| {
        let pairs =
            contexts.iter().zip(targets).filter_map(|(context, target)| context.zip(*target));
        measure_association(CLASS_COUNT, pairs.map(|(context, target)| (context.into(), target)))
    };
    let is_successor = |index: usize| {
        let (previous, current) = (&symbols[index - 1], &symbols[index]);
        have_common_values(&columns[index - 1].data, &columns[index].data)
            && is_stronger(
                measure_pairs(previous, current),
                measure_pairs(current, &current[1..]),
                current.len(),
            )
    };
    2 * (1..columns.len()).filter(|&index| is_successor(index)).count() >= columns.len()
}

/// Returns the class of each of the first cells of `data`, or `None` if it is missing.
pub(super) fn encode_cells(data: &ColumnData) -> Vec<Option<u16>> {
    let rows = 0..data.len().min(SAMPLE_SIZE);
    let classes = match data {
        ColumnData::Encoded(encoded) => {
            let compute_class = |row: usize| {
                (encoded.codes[row] as usize).saturating_sub(1) * CLASS_COUNT / encoded.values.len()
            };
            rows.clone().map(|row| compute_class(row) as u16).collect()
        }
        ColumnData::Numbers(numbers) => bin_numbers(numbers[rows.clone()].iter().copied()),
    };
    rows.zip(classes).map(|(row, class)| (!data.is_missing(row)).then_some(class)).collect()
}

/// Returns whether `left` and `right` are both numeric, or share a label.
fn have_common_values(left: &ColumnData, right: &ColumnData) -> bool {
    let collect_labels = |data: &ColumnData| match data {
        ColumnData::Encoded(encoded) => {
            list_labels(&encoded.values).into_iter().map(str::to_owned).collect()
        }
        ColumnData::Numbers(_) => FxHashSet::default(),
    };
    let [left, right] = [left, right].map(collect_labels);
    (left.is_empty() && right.is_empty()) || !left.is_disjoint(&right)
}

/// Returns whether exactly one of `columns` is nonzero in each of the first rows.
fn is_one_hot(columns: &[Column]) -> bool {
    let count_nonzero = |row: usize| {
        columns.iter().filter(|column| column.data.get_value(row).to_number() != Some(0.0)).count()
    };
    let rows = 0..columns[0].data.len().min(SAMPLE_SIZE / columns.len());
    is_mostly_true(rows.map(|row| count_nonzero(row) == 1))
}
