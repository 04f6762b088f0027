//! A bit matrix that represents a binary relation between two kinds of entity.

use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct BitMatrix {
    stride: usize,
    words: Vec<u64>,
}

impl BitMatrix {
    pub(crate) fn new(rows: usize, columns: usize) -> Self {
        let stride = columns.div_ceil(64);
        Self { stride, words: vec![0; rows * stride] }
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> bool {
        self.words[row * self.stride + column / 64] >> (column % 64) & 1 == 1
    }

    pub(crate) fn insert(&mut self, row: usize, column: usize) {
        self.words[row * self.stride + column / 64] |= 1 << (column % 64);
    }

    pub(crate) fn remove(&mut self, row: usize, column: usize) {
        self.words[row * self.stride + column / 64] &= !(1 << (column % 64));
    }

    /// Iterates over the indices of the columns that are set in `row`, in ascending order.
    pub(crate) fn iter_row(&self, row: usize) -> SetBits<'_> {
        SetBits { words: self.get_row_words(row), next_word_index: 0, bits: 0 }
    }

    /// Overwrites `row` with `source_row` of `source`, which must have the same column count.
    pub(crate) fn copy_row(&mut self, row: usize, source: &Self, source_row: usize) {
        self.words[row * self.stride..][..self.stride]
            .copy_from_slice(source.get_row_words(source_row));
    }

    fn get_row_words(&self, row: usize) -> &[u64] {
        &self.words[row * self.stride..][..self.stride]
    }
}

pub(crate) struct SetBits<'a> {
    words: &'a [u64],
    next_word_index: usize,
    bits: u64,
}

impl Iterator for SetBits<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.bits = *self.words.get(self.next_word_index)?;
            self.next_word_index += 1;
        }
        let bit = self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some((self.next_word_index - 1) * 64 + bit)
    }
}
