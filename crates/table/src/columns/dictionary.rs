//! Interning of the raw cells of one column.

use rustc_hash::FxHashMap;

use super::entries::Entry;

/// Integers below this bound are interned without hashing, regardless of their count.
const MAX_SMALL_INTEGERS: usize = 1 << 20;

/// The approximate memory cost of one distinct value, in its hash map and in its parsed form.
pub(super) const ENTRY_BYTES: usize = 96;

/// The minimum length of text that is taken for an encoded array.
const MIN_ENCODED_BYTES: usize = 64;

pub(super) const BOOLEAN_TEXTS: [&[u8]; 2] = [b"false", b"true"];

pub(super) struct Dictionary {
    pub codes: Vec<u32>,
    /// The first entry is the empty cell. A number may have more than one.
    pub entries: Vec<Entry>,
    /// The codes of small integers (the most common cells), indexed by value; 0 if not yet
    /// interned.
    integer_codes: Vec<u32>,
    /// The codes of other cells of up to seven bytes, keyed by the bytes packed into a `u64`.
    short_text_codes: FxHashMap<u64, u32>,
    long_text_codes: FxHashMap<Box<[u8]>, u32>,
    number_codes: FxHashMap<u64, u32>,
    /// The codes of false and true; 0 if not yet interned.
    boolean_codes: [u32; 2],
    /// The total length of the text entries.
    text_bytes: usize,
}

impl Dictionary {
    pub(super) fn new() -> Self {
        Self {
            codes: Vec::new(),
            entries: vec![Entry::Number(f64::NAN)],
            integer_codes: Vec::new(),
            short_text_codes: [(1, 0)].into_iter().collect(),
            long_text_codes: FxHashMap::default(),
            number_codes: FxHashMap::default(),
            boolean_codes: [0; 2],
            text_bytes: 0,
        }
    }

    /// Returns the number of distinct cells in the hash maps.
    pub(super) fn count_hashed_entries(&self) -> usize {
        self.short_text_codes.len() + self.long_text_codes.len() + self.number_codes.len()
    }

    /// Estimates the memory that parsing and sorting the entries will need.
    pub(super) fn estimate_parse_bytes(&self) -> usize {
        self.entries.len() * ENTRY_BYTES + 2 * self.text_bytes
    }

    /// Returns the code of a text entry if the column consists of base64 text that seldom repeats.
    /// Short or hexadecimal text is a plausible state hash, and text that repeats is a valid label.
    pub(super) fn find_encoded_entry(&self) -> Option<usize> {
        let is_base64 = |entry: &Entry| {
            let Entry::Text(text) = entry else { return false };
            let digits = text.strip_suffix(b"==").or(text.strip_suffix(b"=")).unwrap_or(text);
            text.len() >= MIN_ENCODED_BYTES
                && text.len() % 4 == 0
                && digits.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte))
                && [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit]
                    .iter()
                    .all(|is_in_class| digits.iter().any(is_in_class))
        };
        let entries = &self.entries[1..];
        let count_values = || self.codes.iter().filter(|&&code| code != 0).count();
        (entries.iter().all(is_base64) && 2 * entries.len() > count_values()).then_some(1)
    }

    /// Appends `integer`, or returns `false` if it is too large for `integer_codes`.
    #[inline(always)]
    pub(super) fn try_push_small_integer(&mut self, integer: usize) -> bool {
        match self.integer_codes.get(integer) {
            Some(&code) if code != 0 => {
                self.codes.push(code);
                true
            }
            _ => self.try_push_new_small_integer(integer),
        }
    }

    #[inline(never)]
    fn try_push_new_small_integer(&mut self, integer: usize) -> bool {
        // Bounds the length of `integer_codes` by the length of the column.
        let fits = integer < MAX_SMALL_INTEGERS.min(self.codes.len() + 32);
        if fits {
            self.integer_codes.resize(self.integer_codes.len().max(integer + 1), 0);
            self.integer_codes[integer] = self.entries.len() as u32;
            self.codes.push(self.integer_codes[integer]);
            self.entries.push(Entry::Number(integer as f64));
        }
        fits
    }

    pub(super) fn push_text(&mut self, cell: &[u8]) {
        let (entries, text_bytes) = (&mut self.entries, &mut self.text_bytes);
        let mut add_entry = || {
            *text_bytes += cell.len();
            entries.push(Entry::Text(cell.into()));
            entries.len() as u32 - 1
        };
        let code = if cell.len() < 8 {
            let key = cell.iter().fold(1, |key, &byte| key << 8 | u64::from(byte));
            self.short_text_codes
                .get(&key)
                .copied()
                .unwrap_or_else(|| *self.short_text_codes.entry(key).or_insert(add_entry()))
        } else {
            let known = self.long_text_codes.get(cell).copied();
            known.unwrap_or_else(|| *self.long_text_codes.entry(cell.into()).or_insert(add_entry()))
        };
        self.codes.push(code);
    }

    #[inline]
    pub(super) fn extend_booleans(&mut self, values: impl Iterator<Item = bool> + Clone) {
        for (index, text) in BOOLEAN_TEXTS.into_iter().enumerate() {
            if self.boolean_codes[index] == 0
                && values.clone().any(|value| usize::from(value) == index)
            {
                self.push_text(text);
                self.boolean_codes[index] = self.codes.pop().unwrap_or(0);
            }
        }
        let [false_code, true_code] = self.boolean_codes;
        self.codes.extend(values.map(|value| if value { true_code } else { false_code }));
    }

    pub(super) fn push_number(&mut self, number: f64) {
        // Round numbers differ in their high bits only, which this hash mixes least.
        let key = number.to_bits().rotate_left(24);
        let code = self.number_codes.get(&key).copied().unwrap_or_else(|| {
            self.entries.push(Entry::Number(number));
            *self.number_codes.entry(key).or_insert(self.entries.len() as u32 - 1)
        });
        self.codes.push(code);
    }
}

/// Parses `cell` as an integer of up to seven digits without a leading zero.
#[inline(always)]
pub(super) fn parse_small_integer(cell: &[u8]) -> Option<usize> {
    let decode_digit = |byte: &u8| usize::from(byte.wrapping_sub(b'0'));
    let (first, last) = (decode_digit(cell.first()?), decode_digit(cell.last()?));
    if cell.len() <= 2 {
        // One-digit and two-digit cells alternate unpredictably, so a branch would be mispredicted.
        let tens = cell.len() - 1;
        let valid = (first < 10) & (last < 10) & (first >= tens);
        return valid.then_some(10 * first * tens + last);
    }
    let valid = cell.len() < 8 && first != 0 && cell.iter().all(u8::is_ascii_digit);
    valid.then(|| cell.iter().fold(0, |integer, byte| 10 * integer + decode_digit(byte)))
}
