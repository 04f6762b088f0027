//! The builder for one scalar column.
//!
//! Cells are interned on insertion, and only the distinct entries are parsed, at the end, when the
//! notation can be inferred from the entire column. A column with many distinct numbers resolves
//! its notation early and then stores `f64` values directly.

use super::column::{ColumnData, EncodedColumn, RawTextInfo, RowError};
use super::dictionary::{BOOLEAN_TEXTS, Dictionary, ENTRY_BYTES, parse_small_integer};
use super::entries::{ColumnUsage, Entry, EntryParser, ParseRules};
use super::notation::{Notation, is_identifier, parse_float, widen_f32};
use super::value::Value;
use crate::allocation::{require_memory, reserve_huge_pages, try_reserve};
use crate::error::{ErrorKind, quote_text};
use crate::limits;
use crate::options::{Decimal, Labels};

/// The number of distinct hashed values above which a numeric column stops interning.
const MAX_INTERNED: usize = 4096;

/// Collects the cells of one scalar column.
pub(crate) struct ColumnBuilder<'a> {
    rules: ParseRules<'a>,
    storage: Storage,
    /// The distinct value count that triggers the next attempt to switch to numeric storage.
    conversion_threshold: usize,
    /// The row at which the column exceeded a limit, and the limit. No text is stored after that.
    overflow: Option<RowError>,
    /// The final row count, if the format declares it.
    expected_rows: usize,
    /// The number of leading cells that are known to be finite; `None` after one that is not.
    finite_count: Option<usize>,
    has_singles: bool,
    has_clock_time: bool,
}

enum Storage {
    Interned(Dictionary),
    /// The notation is `None` while all cells have been plain float literals.
    Numbers(Vec<f64>, Option<Notation>),
}

impl<'a> ColumnBuilder<'a> {
    pub(crate) fn new(rules: ParseRules<'a>, expected_rows: usize) -> Self {
        let storage = Storage::Interned(Dictionary::new());
        Self {
            rules,
            storage,
            conversion_threshold: MAX_INTERNED,
            overflow: None,
            expected_rows,
            finite_count: Some(0),
            has_singles: false,
            has_clock_time: false,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        match &self.storage {
            Storage::Interned(dictionary) => dictionary.codes.len(),
            Storage::Numbers(numbers, _) => numbers.len(),
        }
    }

    /// Pads the column with missing values to `len` rows.
    pub(crate) fn pad_rows(&mut self, len: usize) {
        match &mut self.storage {
            Storage::Interned(dictionary) => dictionary.codes.resize(len, 0),
            Storage::Numbers(numbers, _) => numbers.resize(len, f64::NAN),
        }
    }

    /// Reserves capacity for `row_count` rows in total, and returns an estimate of the memory that
    /// parsing the cells will need.
    pub(crate) fn reserve_rows(&mut self, row_count: usize) -> Result<usize, ErrorKind> {
        fn grow_cells<T>(cells: &mut Vec<T>, row_count: usize) -> Result<(), ErrorKind> {
            if row_count <= cells.capacity() {
                return Ok(());
            }
            try_reserve(cells, (row_count - cells.len()).max(cells.len() / 4))
        }
        match &mut self.storage {
            Storage::Interned(dictionary) => grow_cells(&mut dictionary.codes, row_count)
                .map(|()| dictionary.estimate_parse_bytes()),
            Storage::Numbers(numbers, _) => grow_cells(numbers, row_count).map(|()| 0),
        }
    }

    /// Records that the numbers are seconds since midnight.
    #[cfg(any(feature = "parquet", feature = "arrow"))]
    pub(crate) fn mark_clock_time(&mut self) {
        self.has_clock_time = true;
    }

    /// Appends `values`, which are `f32` or `f64`. With numeric storage, this is a plain copy.
    ///
    /// Single-precision labels and times later get their shortest decimal value, as in a CSV file
    /// of the same data; measurements keep their exact binary value.
    fn extend_from_slice<T: Copy + Into<f64>>(&mut self, mut values: &[T]) {
        self.has_singles |= size_of::<T>() == size_of::<f32>();
        while let (Storage::Interned(_), [first, rest @ ..]) = (&self.storage, values) {
            self.push_number((*first).into());
            values = rest;
        }
        let Storage::Numbers(stored, _) = &mut self.storage else { return };
        // Only the exponent of an infinity or a NaN carries into the sign bit. Unlike `is_finite`,
        // this is vectorized together with the copy.
        let (start, mut carries) = (stored.len(), 0);
        stored.extend(values.iter().map(|&value| {
            let number: f64 = value.into();
            carries |= (number.to_bits() & f64::INFINITY.to_bits()) + (1 << 52);
            number
        }));
        let are_finite = |&count: &usize| {
            carries >> 63 == 0 && stored[count..start].iter().all(|number| number.is_finite())
        };
        self.finite_count = self.finite_count.filter(are_finite).map(|_| stored.len());
    }

    /// Appends `numbers`, which are `f32` or `f64`, through a buffer whose copy is vectorized.
    #[inline]
    pub(crate) fn extend_numbers<T: Copy + Default + Into<f64>>(
        &mut self,
        mut numbers: impl Iterator<Item = T>,
    ) {
        let mut buffer = [T::default(); 256];
        loop {
            let mut count = 0;
            for (slot, number) in buffer.iter_mut().zip(&mut numbers) {
                *slot = number;
                count += 1;
            }
            self.extend_from_slice(&buffer[..count]);
            if count < buffer.len() {
                return;
            }
        }
    }

    /// Appends `count` of `values`, which are `f32` or `f64`, in steps of `stride`.
    #[inline]
    pub(crate) fn extend_floats<T: Copy + Default + Into<f64>>(
        &mut self,
        values: &[T],
        stride: usize,
        count: usize,
    ) {
        match stride {
            1 => self.extend_from_slice(&values[..count]),
            _ => self.extend_numbers((0..count).map(|row| values[row * stride])),
        }
    }

    /// Appends `cells` while they are small integers, and returns the first cell that is not.
    #[inline]
    pub(crate) fn push_small_integers<'c>(
        &mut self,
        cells: &mut impl Iterator<Item = &'c [u8]>,
    ) -> Option<&'c [u8]> {
        let Storage::Interned(dictionary) = &mut self.storage else { return cells.next() };
        cells.find(|cell| {
            !parse_small_integer(cell)
                .is_some_and(|integer| dictionary.try_push_small_integer(integer))
        })
    }

    /// Appends `cell`, which must already be trimmed.
    #[inline(always)]
    pub(crate) fn push_text(&mut self, cell: &[u8]) {
        if !self.try_push_small_integer(|| parse_small_integer(cell)) {
            self.push_other_text(cell);
        }
    }

    #[inline(always)]
    fn try_push_small_integer(&mut self, get_integer: impl FnOnce() -> Option<usize>) -> bool {
        let Storage::Interned(dictionary) = &mut self.storage else { return false };
        get_integer().is_some_and(|integer| dictionary.try_push_small_integer(integer))
    }

    fn push_other_text(&mut self, cell: &[u8]) {
        match &mut self.storage {
            Storage::Interned(dictionary) => {
                dictionary.push_text(cell);
                if dictionary.count_hashed_entries() > self.conversion_threshold {
                    self.try_convert_storage();
                }
            }
            Storage::Numbers(numbers, notation) => {
                let number = notation
                    .map_or_else(|| parse_float(cell), |notation| notation.parse_cell(cell));
                match number
                    .filter(|_| self.rules.usage == ColumnUsage::Time || !is_identifier(cell))
                {
                    Some(number) => numbers.push(number),
                    None => self.push_non_numeric_cell(cell),
                }
            }
        }
    }

    /// Appends `number`. NaN is a missing value.
    #[inline(always)]
    pub(crate) fn push_number(&mut self, number: f64) {
        if !self.try_push_small_integer(|| {
            Some(number as u32 as usize).filter(|&integer| integer as f64 == number)
        }) {
            self.push_other_number(number);
        }
    }

    fn push_other_number(&mut self, number: f64) {
        match &mut self.storage {
            Storage::Interned(dictionary) => {
                dictionary.push_number(number);
                if dictionary.count_hashed_entries() > self.conversion_threshold {
                    self.try_convert_storage();
                }
            }
            Storage::Numbers(numbers, _) => numbers.push(number),
        }
    }

    /// Appends `integer`. A value that `f64` could round is stored as text, since it may be an id.
    #[inline(always)]
    pub(crate) fn push_integer(&mut self, integer: i128) {
        match i64::try_from(integer) {
            Ok(small) if self.try_push_small_integer(|| usize::try_from(small).ok()) => {}
            Ok(small) if small.unsigned_abs() < 10u64.pow(15) => {
                self.push_other_number(small as f64);
            }
            _ => self.push_text(itoa::Buffer::new().format(integer).as_bytes()),
        }
    }

    /// Appends `values` as the labels `false` and `true`.
    #[inline]
    pub(crate) fn extend_bools(&mut self, values: impl Iterator<Item = bool> + Clone) {
        let Storage::Interned(dictionary) = &mut self.storage else {
            return values.for_each(|value| self.push_text(BOOLEAN_TEXTS[usize::from(value)]));
        };
        if dictionary.codes.capacity() == 0 {
            _ = try_reserve(&mut dictionary.codes, self.expected_rows);
        }
        dictionary.extend_booleans(values);
    }

    /// Appends the non-numeric `cell` to a column with numeric storage.
    #[cold]
    fn push_non_numeric_cell(&mut self, cell: &[u8]) {
        if self.overflow.is_some()
            || std::str::from_utf8(cell).is_ok_and(|text| self.rules.is_missing(text, true))
        {
            return self.push_number(f64::NAN);
        }
        if let Err(kind) = require_memory(self.len() * ENTRY_BYTES) {
            self.overflow = Some((self.len(), kind));
            return self.push_number(f64::NAN);
        }
        if let Storage::Numbers(numbers, _) = &self.storage {
            let mut dictionary = Dictionary::new();
            numbers.iter().for_each(|&number| dictionary.push_number(number));
            dictionary.push_text(cell);
            self.conversion_threshold = 2 * dictionary.count_hashed_entries();
            self.storage = Storage::Interned(dictionary);
        }
    }

    /// Switches to numeric storage if all values are unambiguous numbers, or on label overflow.
    #[cold]
    fn try_convert_storage(&mut self) {
        let Storage::Interned(dictionary) = &self.storage else { return };
        self.conversion_threshold *= 4;
        if self.rules.usage == ColumnUsage::Label {
            // The empty cell is hashed too.
            let max_entries = limits::MAX_LABELS + 1;
            if dictionary.count_hashed_entries() > max_entries {
                let limit =
                    ErrorKind::LimitExceeded(limits::MAX_LABELS, "distinct labels in a column");
                self.overflow = Some((self.len() - 1, limit));
                self.storage = Storage::Numbers(vec![f64::NAN; self.len()], None);
                return;
            }
            self.conversion_threshold = self.conversion_threshold.min(max_entries);
        }
        if let Some((table, notation)) =
            EntryParser::new(&dictionary.entries, self.rules).parse_unambiguous_numbers()
        {
            let mut numbers = Vec::new();
            reserve_huge_pages(&mut numbers, self.expected_rows);
            numbers.extend(dictionary.codes.iter().map(|&code| table[code as usize]));
            self.storage = Storage::Numbers(numbers, notation);
        }
    }

    /// Returns the decimal separator inferred from this column, if any.
    pub(crate) fn infer_decimal_separator(&self) -> Option<Decimal> {
        let notation = match &self.storage {
            Storage::Interned(dictionary) => {
                EntryParser::new(&dictionary.entries, self.rules).parse_unambiguous_numbers()?.1
            }
            Storage::Numbers(_, notation) => *notation,
        };
        if let Notation::Number(decimal) = notation? { Some(decimal) } else { None }
    }

    pub(crate) fn inspect_raw_text(&self) -> RawTextInfo {
        let Dictionary { codes, entries, .. } = match &self.storage {
            Storage::Interned(dictionary) => dictionary,
            Storage::Numbers(numbers, notation) => {
                let has_clock_time =
                    self.has_clock_time || matches!(notation, Some(Notation::Time(_)));
                let is_finite = self.finite_count == Some(numbers.len())
                    && self.rules.options.missing.is_none();
                return RawTextInfo { has_clock_time, is_finite, missing_marker: None };
            }
        };
        let mut texts = entries.iter().enumerate().filter_map(|(code, entry)| match entry {
            Entry::Text(bytes) => Some((code, std::str::from_utf8(bytes).ok()?)),
            Entry::Number(_) => None,
        });
        let mut raw_text = RawTextInfo::default();
        match self.rules.usage {
            ColumnUsage::Time => {
                raw_text.has_clock_time = self.has_clock_time
                    || texts.any(|(_, text)| text.contains(':') && !text.contains("day"));
            }
            ColumnUsage::Label | ColumnUsage::Value => {
                let marker = texts.find(|(_, text)| self.rules.is_missing(text, false));
                raw_text.missing_marker = marker.and_then(|(marker, text)| {
                    Some((
                        codes.iter().position(|&code| code as usize == marker)?,
                        quote_text(text),
                    ))
                });
            }
            ColumnUsage::Sampled => {}
        }
        raw_text
    }

    /// Returns the parsed data and its first error. `default_decimal` comes from the other columns.
    pub(crate) fn into_data(
        self,
        default_decimal: Option<Decimal>,
    ) -> (ColumnData, Option<RowError>) {
        let sentinels = self.rules.parse_missing_sentinels();
        let widen_single = |number: &mut f64| {
            if self.has_singles && f64::from(*number as f32) == *number {
                *number = widen_f32(*number as f32);
            }
        };
        match self.storage {
            Storage::Numbers(mut numbers, _) => {
                if self.has_singles && self.rules.usage != ColumnUsage::Value {
                    numbers.iter_mut().for_each(widen_single);
                }
                for sentinel in sentinels {
                    let single =
                        if self.has_singles { f64::from(sentinel as f32) } else { sentinel };
                    numbers
                        .iter_mut()
                        .filter(|number| [sentinel, single].contains(number))
                        .for_each(|number| *number = f64::NAN);
                }
                (ColumnData::Numbers(numbers), self.overflow)
            }
            Storage::Interned(dictionary) => {
                let may_be_encoded = self.rules.usage == ColumnUsage::Value
                    && self.rules.options.labels != Some(Labels::Exact);
                let encoded_entry =
                    may_be_encoded.then(|| dictionary.find_encoded_entry()).flatten();
                let Dictionary { codes, entries, .. } = dictionary;
                let (mut values, error) =
                    EntryParser::new(&entries, self.rules).parse_values(default_decimal);
                for value in &mut values {
                    let Value::Number(number) = value else { continue };
                    widen_single(number);
                    if sentinels.contains(number) {
                        *value = Value::Missing;
                    }
                }
                let find_row =
                    |entry| codes.iter().position(|&code| code as usize == entry).unwrap_or(0);
                let error = error
                    .or(encoded_entry.map(|entry| (entry, ErrorKind::Encoded)))
                    .map(|(entry, kind)| (find_row(entry), kind));
                (ColumnData::Encoded(EncodedColumn::new(codes, values)), error)
            }
        }
    }
}
