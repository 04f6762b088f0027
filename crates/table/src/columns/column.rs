//! Parsed columns and their typed views.

use std::borrow::Cow;

use rayon::slice::ParallelSliceMut;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::notation::widen_f32;
use super::value::Value;
use crate::error::{ErrorKind, quote_text};
use crate::options::Labels;

/// The row index and the cause of an error in a column.
pub type RowError<K = ErrorKind> = (usize, K);

/// A dictionary-encoded column: each code is an index into `values`.
#[derive(Debug, Clone)]
pub struct EncodedColumn {
    /// One code per row.
    pub codes: Vec<u32>,
    /// Distinct and sorted, so codes do not depend on the order of the rows. The first is
    /// [`Value::Missing`], whether or not it occurs.
    pub values: Vec<Value>,
}

impl EncodedColumn {
    /// Sorts `values`, merges the equal ones, and renumbers `codes` to match.
    pub fn new(mut codes: Vec<u32>, values: Vec<Value>) -> Self {
        let mut renumbered = vec![0; values.len()];
        let mut numbered: Vec<_> = values.into_iter().enumerate().collect();
        numbered.par_sort_by(|a, b| a.1.compare_values(&b.1));
        let mut values = vec![Value::Missing];
        for (old_code, value) in numbered {
            if values.last() != Some(&value) {
                values.push(value);
            }
            renumbered[old_code] = values.len() as u32 - 1;
        }
        if !renumbered.iter().copied().eq(0..renumbered.len() as u32) {
            codes.iter_mut().for_each(|code| *code = renumbered[*code as usize]);
        }
        Self { codes, values }
    }

    /// Dictionary-encodes `keys`, calling `decode_key` once per distinct key.
    fn from_keys(keys: impl Iterator<Item = u64>, decode_key: impl Fn(u64) -> Value) -> Self {
        let (mut codes_by_key, mut values) = (FxHashMap::default(), Vec::new());
        let mut last = None;
        let encode_key = |key| match last {
            Some((previous_key, code)) if previous_key == key => code,
            _ => {
                let code = *codes_by_key.entry(key).or_insert_with(|| {
                    values.push(decode_key(key));
                    values.len() as u32 - 1
                });
                last = Some((key, code));
                code
            }
        };
        Self::new(keys.map(encode_key).collect(), values)
    }

    /// Returns one code per row for the pair of `first` and `second`, or 0 if either is missing.
    pub fn combine_codes(first: &[u32], second: &Self) -> Vec<u32> {
        let width = second.values.len() as u64;
        let combine_pair = |(&a, &b): (&u32, &u32)| {
            if a == 0 || b == 0 { 0 } else { u64::from(a) * width + u64::from(b) }
        };
        // Keys are text because `f64` rounds 16 or more digits. Natural order sorts them by value.
        let decode_key =
            |key: u64| if key == 0 { Value::Missing } else { Value::Text(key.to_string().into()) };
        Self::from_keys(first.iter().zip(&second.codes).map(combine_pair), decode_key).codes
    }

    /// Returns the first row whose value satisfies `predicate`, and that value.
    pub fn find_row(&self, predicate: impl Fn(&Value) -> bool) -> Option<(usize, &Value)> {
        let is_match: Vec<bool> = self.values.iter().map(predicate).collect();
        let row = is_match
            .contains(&true)
            .then(|| self.codes.iter().position(|&code| is_match[code as usize]))??;
        Some((row, &self.values[self.codes[row] as usize]))
    }

    /// Merges or keeps labels that differ only in representation. Fails on them if `labels` is
    /// `None`.
    ///
    /// # Errors
    /// Fails at the first row with a variant of an earlier label.
    pub fn resolve_label_variants(mut self, labels: Option<Labels>) -> Result<Self, RowError> {
        if labels == Some(Labels::Exact) {
            return Ok(self);
        }
        let mut codes_by_label: FxHashMap<String, usize> = FxHashMap::default();
        let mut merged = false;
        for code in 0..self.values.len() {
            let Value::Text(text) = &self.values[code] else { continue };
            let folded = text.nfkc().collect::<String>().to_lowercase();
            let word = folded.strip_suffix('.').filter(|word| word.ends_with(char::is_alphabetic));
            let first = *codes_by_label.entry(word.unwrap_or(&folded).to_owned()).or_insert(code);
            if first == code {
                continue;
            }
            if labels.is_none() {
                let rows = [first, code]
                    .map(|code| self.codes.iter().position(|&other| other as usize == code));
                let kind = ErrorKind::AmbiguousLabel(
                    quote_text(&self.values[first].to_string()),
                    quote_text(text),
                );
                return Err((rows[0].max(rows[1]).unwrap_or(0), kind));
            }
            self.values[code] = self.values[first].clone();
            merged = true;
        }
        Ok(if merged { Self::new(self.codes, self.values) } else { self })
    }
}

/// The cells of a column.
#[derive(Debug, Clone)]
pub enum ColumnData {
    /// A dictionary-encoded column.
    Encoded(EncodedColumn),
    /// A column with too many distinct numbers for a dictionary. NaN is a missing value.
    Numbers(Vec<f64>),
}

impl Default for ColumnData {
    fn default() -> Self {
        Self::Numbers(Vec::new())
    }
}

impl ColumnData {
    /// Returns the number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Encoded(encoded) => encoded.codes.len(),
            Self::Numbers(numbers) => numbers.len(),
        }
    }

    /// Returns whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the cell at `row`.
    pub fn get_value(&self, row: usize) -> Cow<'_, Value> {
        match self {
            Self::Encoded(encoded) => Cow::Borrowed(&encoded.values[encoded.codes[row] as usize]),
            Self::Numbers(numbers) => Cow::Owned(Value::from_number(numbers[row])),
        }
    }

    /// Returns whether the cell at `row` is missing.
    #[inline]
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Encoded(encoded) => encoded.codes[row] == 0,
            Self::Numbers(numbers) => numbers[row].is_nan(),
        }
    }

    /// Returns the number of missing cells.
    pub fn count_missing_rows(&self) -> usize {
        match self {
            Self::Encoded(encoded) => encoded.codes.iter().filter(|&&code| code == 0).count(),
            Self::Numbers(numbers) => numbers.iter().filter(|number| number.is_nan()).count(),
        }
    }

    /// Whether no row has a value.
    pub fn is_blank(&self) -> bool {
        (0..self.len()).all(|row| self.is_missing(row))
    }

    /// Returns whether any non-missing value occurs more than once.
    pub fn has_duplicates(&self) -> bool {
        self.clone().into_encoded().values.len() - 1 < self.len() - self.count_missing_rows()
    }

    /// Iterates over the indices of rows with a missing value. Fast when there are none.
    pub fn iter_missing_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&row| self.is_missing(row)).take(self.count_missing_rows())
    }

    /// Converts the cells to their dictionary encoding.
    pub fn into_encoded(self) -> EncodedColumn {
        match self {
            Self::Encoded(encoded) => encoded,
            Self::Numbers(numbers) => {
                EncodedColumn::from_keys(numbers.iter().map(|number| number.to_bits()), |bits| {
                    Value::from_number(f64::from_bits(bits))
                })
            }
        }
    }

    /// Returns a view of the cells as finite numbers or NaN. `build_error` reports any other cell.
    ///
    /// # Errors
    /// Fails at the first cell that is neither missing nor a finite number.
    pub fn to_numeric_view<K>(
        &self,
        build_error: fn(String) -> K,
    ) -> Result<NumericView<'_>, RowError<K>> {
        let (invalid_row, numbers) = match self {
            Self::Encoded(encoded) => {
                let table = encoded
                    .values
                    .iter()
                    .map(|value| value.to_number().unwrap_or(f64::NAN))
                    .collect();
                (
                    encoded.find_row(|value| value.to_number().is_none()).map(|(row, _)| row),
                    NumericView::Encoded(&encoded.codes, table),
                )
            }
            Self::Numbers(numbers) => (
                numbers.iter().position(|number| number.is_infinite()),
                NumericView::Plain(numbers),
            ),
        };
        invalid_row.map_or(Ok(numbers), |row| {
            Err((row, build_error(quote_text(&self.get_value(row).to_string()))))
        })
    }

    /// Converts the cells to finite numbers or NaN.
    ///
    /// # Errors
    /// As for [`Self::to_numeric_view`].
    pub fn into_numbers<K>(self, build_error: fn(String) -> K) -> Result<Vec<f64>, RowError<K>> {
        if let NumericView::Encoded(codes, table) = self.to_numeric_view(build_error)? {
            return Ok(codes.iter().map(|&code| table[code as usize]).collect());
        }
        let Self::Numbers(numbers) = self else {
            unreachable!("`NumericView::Plain` implies `ColumnData::Numbers`")
        };
        Ok(numbers)
    }

    /// Returns the cells at `rows`, in that order. An out-of-range index yields a missing value.
    pub fn select_rows(&self, rows: &[u32]) -> Self {
        fn gather_cells<T: Copy>(cells: &[T], rows: &[u32], missing: T) -> Vec<T> {
            rows.iter().map(|&row| cells.get(row as usize).copied().unwrap_or(missing)).collect()
        }
        match self {
            Self::Encoded(encoded) => Self::Encoded(EncodedColumn {
                codes: gather_cells(&encoded.codes, rows, 0),
                values: encoded.values.clone(),
            }),
            Self::Numbers(numbers) => Self::Numbers(gather_cells(numbers, rows, f64::NAN)),
        }
    }

    /// Keeps the first `row_count` cells, and only their dictionary values.
    pub fn truncate_rows(&mut self, row_count: usize) {
        match self {
            Self::Numbers(numbers) => numbers.truncate(row_count),
            Self::Encoded(EncodedColumn { codes, values }) => {
                let codes = codes.iter().take(row_count).map(|&code| code.into());
                *self = Self::Encoded(EncodedColumn::from_keys(codes, |code| {
                    values[code as usize].clone()
                }));
            }
        }
    }

    /// Concatenates `parts` into one column with a common dictionary.
    pub fn concat_columns(parts: Vec<Self>) -> Self {
        let has_text = |part: &Self| matches!(part, Self::Encoded(encoded) if matches!(encoded.values.last(), Some(Value::Text(_))));
        if parts.iter().any(|part| matches!(part, Self::Numbers(_))) && !parts.iter().any(has_text)
        {
            // Dictionaries hold the decimal values of single-precision numbers, and `Numbers` the
            // binary values. Equal cells must stay equal.
            let is_single = |part: &Self| {
                match part {
                Self::Numbers(numbers) => {
                    numbers.iter().all(|&number| number.is_nan() || f64::from(number as f32) == number)
                }
                Self::Encoded(encoded) => encoded.values.iter().all(|value| {
                    !matches!(*value, Value::Number(number) if widen_f32(number as f32) != number)
                }),
            }
            };
            let restores_singles = parts.iter().any(|part| matches!(part, Self::Encoded(_)))
                && parts.iter().all(is_single);
            let numbers = parts.into_iter().map(|part| match part {
                Self::Numbers(numbers) => numbers,
                Self::Encoded(EncodedColumn { codes, values }) => {
                    let decode_number = |code: &u32| {
                        if let Value::Number(number) = values[*code as usize] {
                            if restores_singles { f64::from(number as f32) } else { number }
                        } else {
                            f64::NAN
                        }
                    };
                    codes.iter().map(decode_number).collect()
                }
            });
            let joined = numbers.reduce(|mut combined, next_part| {
                combined.extend(next_part);
                combined
            });
            return Self::Numbers(joined.unwrap_or_default());
        }
        let joined = parts.into_iter().map(Self::into_encoded).reduce(|mut combined, next_part| {
            let offset = combined.values.len() as u32;
            combined.codes.extend(next_part.codes.iter().map(|code| code + offset));
            combined.values.extend(next_part.values);
            combined
        });
        joined.map_or(Self::Numbers(Vec::new()), |combined| {
            Self::Encoded(EncodedColumn::new(combined.codes, combined.values))
        })
    }
}

/// A zero-copy numeric view of a column.
#[derive(Debug)]
pub enum NumericView<'a> {
    /// One code per row, and the number of each code.
    Encoded(&'a [u32], Vec<f64>),
    /// One number per row.
    Plain(&'a [f64]),
}

impl NumericView<'_> {
    /// Returns the number at `row`, or NaN if it is missing.
    #[inline]
    pub fn get_number(&self, row: usize) -> f64 {
        match self {
            Self::Encoded(codes, table) => table[codes[row] as usize],
            Self::Plain(numbers) => numbers[row],
        }
    }
}

/// One named column of scalars.
#[derive(Debug)]
pub struct Column {
    /// The name of its field, and its path inside that: `obs.position[0]`.
    pub name: String,
    /// The name in the file's header: `obs`.
    pub field: String,
    /// The cells.
    pub data: ColumnData,
    /// Whether its field contains lists of different lengths.
    pub ragged: bool,
    /// A deferred parse error, reported only if a reader uses the column.
    pub error: Option<RowError>,
    /// Properties of the text from which the cells were parsed.
    pub raw_text: RawTextInfo,
}

/// Properties of the raw cells that the parsed values do not retain.
#[derive(Debug, Default)]
pub struct RawTextInfo {
    /// Whether it has clock times such as `23:50`, with or without a date.
    pub has_clock_time: bool,
    /// Whether the reader has already found that every cell is a finite number.
    pub is_finite: bool,
    /// The first row with a missing-value marker, and the quoted marker.
    pub missing_marker: Option<(usize, String)>,
}

/// The label of the elements beyond the end of a short list.
pub const ABSENT_LABEL: &str = "(none)";

/// In `columns` that come from ragged lists, sets the elements beyond the end of a list to
/// [`ABSENT_LABEL`]. A row without a list stays missing.
pub fn label_absent_elements(columns: &mut [Column]) {
    for field in columns.chunk_by_mut(|a, b| a.field == b.field).filter(|field| field[0].ragged) {
        let present: Vec<bool> = (0..field[0].data.len())
            .map(|row| field.iter().any(|column| !column.data.is_missing(row)))
            .collect();
        for column in field {
            let EncodedColumn { mut codes, mut values } =
                std::mem::take(&mut column.data).into_encoded();
            let absent = values.len() as u32;
            codes
                .iter_mut()
                .zip(&present)
                .filter(|(code, present)| **code == 0 && **present)
                .for_each(|(code, _)| *code = absent);
            if codes.contains(&absent) {
                values.push(Value::Text(ABSENT_LABEL.into()));
            }
            column.data = ColumnData::Encoded(EncodedColumn::new(codes, values));
        }
    }
}
