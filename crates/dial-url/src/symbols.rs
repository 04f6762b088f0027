//! Discrete variables as dense codes, and their combinations.

use rungs_packet::dial::{Column, Values};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::borrow::Cow;

/// Up to this many possible pairs per row, a table renumbers them faster than a hash map.
const MAX_TABLE_RATIO: u64 = 8;
/// The largest initial capacity of a hash map of codes. A larger one would exceed the cache.
const MAX_INITIAL_CAPACITY: usize = 1 << 15;

/// One code per row, each below `count`. Some codes may be unused.
#[derive(Debug, Clone)]
pub(crate) struct Symbols<'a> {
    pub codes: Cow<'a, [u32]>,
    pub count: u32,
}

impl<'a> Symbols<'a> {
    /// Returns the joint variable of the discrete `columns`; a constant if there are none.
    pub(crate) fn from_columns(columns: impl IntoIterator<Item = &'a Column>, rows: usize) -> Self {
        let discrete = columns.into_iter().filter_map(|column| match &column.values {
            Values::Discrete { codes, labels } => {
                Some(Self { codes: codes.into(), count: labels.len() as u32 })
            }
            Values::Continuous(_) => None,
        });
        let joint = discrete.reduce(|joint, next| joint.join_symbols(&next));
        joint.unwrap_or_else(|| Self { codes: vec![0; rows].into(), count: 1 })
    }

    /// Returns the joint variable of `self` and `other`.
    pub(crate) fn join_symbols(&self, other: &Symbols) -> Symbols<'static> {
        self.join_codes(other.codes.iter().copied(), other.count)
    }

    /// Returns the joint variable of `self` and the value of `other` in the next row.
    pub(crate) fn join_next_row(&self, other: &Symbols) -> Symbols<'static> {
        self.join_codes(other.codes.iter().copied().skip(1).chain([0]), other.count)
    }

    pub(crate) fn join_codes(
        &self,
        codes: impl Iterator<Item = u32>,
        count: u32,
    ) -> Symbols<'static> {
        let pairs = self.codes.iter().zip(codes);
        let product = u64::from(self.count) * u64::from(count);
        if product <= compute_max_dense_count(self.codes.len()) {
            let codes = pairs.map(|(first, second)| first * count + second).collect();
            return Symbols { codes, count: product as u32 };
        }
        if product <= MAX_TABLE_RATIO * self.codes.len() as u64 {
            let (mut pair_codes, mut pair_count) = (vec![u32::MAX; product as usize], 0);
            let codes = pairs.map(|(&first, second)| {
                let code = &mut pair_codes[first as usize * count as usize + second as usize];
                *code = pair_count.min(*code);
                pair_count += u32::from(*code == pair_count);
                *code
            });
            return Symbols { codes: codes.collect(), count: pair_count };
        }
        let mut pair_codes = create_code_map(self.codes.len());
        let codes = pairs.map(|(&first, second)| {
            let next_code = pair_codes.len() as u32;
            *pair_codes.entry((first, second)).or_insert(next_code)
        });
        Symbols { codes: codes.collect(), count: pair_codes.len() as u32 }
    }

    /// Returns the joint variable of `parts`, each of which is read at a row offset. It hashes once
    /// per 64 bits of codes, where repeated joins would hash once per part.
    pub(crate) fn join_parts<'p>(
        parts: impl IntoIterator<Item = (&'p Symbols<'p>, usize)>,
        rows: usize,
    ) -> Symbols<'static> {
        let renumber_keys = |keys: &mut [u64]| {
            let mut codes = create_code_map(keys.len());
            for key in keys {
                let next_code = codes.len() as u64;
                *key = *codes.entry(*key).or_insert(next_code);
            }
            codes.len() as u64
        };
        let (mut keys, mut count) = (vec![0_u64; rows], 1_u64);
        for (part, offset) in parts {
            let radix = u64::from(part.count);
            if count.checked_mul(radix).is_none() {
                count = renumber_keys(&mut keys);
            }
            count *= radix;
            let pairs = keys.iter_mut().zip(&part.codes[offset..]);
            pairs.for_each(|(key, &code)| *key = *key * radix + u64::from(code));
        }
        if count > compute_max_dense_count(rows) {
            count = renumber_keys(&mut keys);
        }
        Symbols { codes: keys.into_iter().map(|key| key as u32).collect(), count: count as u32 }
    }

    /// Sorts `rows` by their code, preserving the order of rows with equal codes.
    pub(crate) fn sort_rows(&self, rows: &[u32]) -> Vec<u32> {
        let mut offsets = self.count_codes(rows.iter().map(|&row| row as usize));
        let mut total = 0;
        for offset in &mut offsets {
            total += std::mem::replace(offset, total);
        }
        let (mut sorted, codes) = (vec![0; rows.len()], &*self.codes);
        for &row in rows {
            let offset = &mut offsets[codes[row as usize] as usize];
            sorted[*offset as usize] = row;
            *offset += 1;
        }
        sorted
    }

    /// Returns the frequency of each code in `rows`.
    pub(crate) fn count_codes(&self, rows: impl IntoIterator<Item = usize>) -> Vec<u32> {
        let (codes, mut counts) = (&*self.codes, vec![0; self.count as usize]);
        rows.into_iter().for_each(|row| counts[codes[row] as usize] += 1);
        counts
    }

    /// Returns the number of distinct codes that occur.
    pub(crate) fn count_distinct(&self) -> usize {
        self.count_codes(0..self.codes.len()).iter().filter(|&&count| count > 0).count()
    }
}

fn create_code_map<K, V>(rows: usize) -> FxHashMap<K, V> {
    FxHashMap::with_capacity_and_hasher(rows.min(MAX_INITIAL_CAPACITY), FxBuildHasher)
}

/// Returns the number of codes above which unused ones are removed, so that tables indexed by code
/// stay small relative to the log.
fn compute_max_dense_count(rows: usize) -> u64 {
    (rows as u64 / 2).max(1024)
}

/// Returns the values of `column`, or `None` if it is discrete.
pub(crate) fn get_continuous_values(column: &Column) -> Option<&[f64]> {
    match &column.values {
        Values::Continuous(values) => Some(values),
        Values::Discrete { .. } => None,
    }
}

/// Formats the discrete values of `row` with their column names, such as `obs=3, action=left`.
pub(crate) fn format_row<'a>(columns: impl IntoIterator<Item = &'a Column>, row: usize) -> String {
    let assignments = columns.into_iter().filter_map(|Column { name, values }| match values {
        Values::Discrete { codes, labels } => {
            Some(format!("{name}={}", labels[codes[row] as usize]))
        }
        Values::Continuous(_) => None,
    });
    assignments.collect::<Vec<_>>().join(", ")
}

/// Returns the two tercile cut points of `values`; zeros if it is empty.
pub(crate) fn compute_terciles(values: &mut [f64]) -> [f64; 2] {
    [1, 2].map(|tercile| match values.len() {
        0 => 0.0,
        len => *values.select_nth_unstable_by(tercile * (len - 1) / 3, f64::total_cmp).1,
    })
}

/// Returns the tercile (0, 1 or 2) of `value`. A value equal to both cut points maps to 1.
pub(crate) fn find_tercile(value: f64, [low, high]: [f64; 2]) -> u32 {
    if value > high { 2 } else { u32::from(value > low || value == high) }
}
