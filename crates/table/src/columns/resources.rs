//! The resource counters of one table.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::allocation::require_memory;
use crate::error::ErrorKind;
use crate::limits;

/// The number of padding cells between two memory checks. Padding takes no input bytes.
const PADDING_CHECK_INTERVAL: usize = 1 << 20;

/// Resource counters shared by the fields of one table, and checked against its limits.
#[derive(Default)]
pub(crate) struct ResourceUsage {
    column_count: AtomicUsize,
    padding_count: AtomicUsize,
    is_out_of_memory: AtomicBool,
}

impl ResourceUsage {
    pub(crate) fn check_limits(&self) -> Result<(), ErrorKind> {
        if self.column_count() > limits::MAX_COLUMNS {
            Err(ErrorKind::LimitExceeded(
                limits::MAX_COLUMNS,
                "columns, counting each element of a list",
            ))
        } else if self.padding_count.load(Relaxed) > limits::MAX_PADDING_CELLS {
            Err(ErrorKind::LimitExceeded(
                limits::MAX_PADDING_CELLS,
                "padding cells for missing keys and short lists",
            ))
        } else if self.is_out_of_memory.load(Relaxed) {
            Err(ErrorKind::OutOfMemory)
        } else {
            Ok(())
        }
    }

    /// Returns the number of stored columns.
    pub(crate) fn column_count(&self) -> usize {
        self.column_count.load(Relaxed)
    }

    /// Counts new columns and padding cells, and returns whether the table is within its limits.
    pub(super) fn try_reserve_capacity(&self, column_count: usize, padding_count: usize) -> bool {
        self.column_count.fetch_add(column_count, Relaxed);
        let previous_count = self.padding_count.fetch_add(padding_count, Relaxed);
        if previous_count % PADDING_CHECK_INTERVAL + padding_count >= PADDING_CHECK_INTERVAL
            && require_memory(2 * size_of::<f64>() * padding_count).is_err()
        {
            self.is_out_of_memory.store(true, Relaxed);
        }
        self.check_limits().is_ok()
    }
}
