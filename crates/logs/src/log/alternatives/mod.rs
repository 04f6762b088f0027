//! Alternative readings of a log.
//!
//! Cheap screens of the data propose each alternative. The caller diagnoses it, and refuses the log
//! if the result conflicts with that of the default reading.

mod alternative;
mod duplicates;
mod returns;
mod row_order;
mod row_sample;
mod selection;
mod step_values;
mod streams;
mod terminations;
mod timing;

pub use alternative::{Alternative, Conflict};

use super::parsed::Log;

impl Log {
    /// Returns the other readings that the data allow and the options do not rule out, in the order
    /// in which to try them. Readings that can only explain memory away are omitted unless
    /// `has_memory`. Each is screened when the iterator reaches it.
    pub fn iter_alternatives(&self, has_memory: bool) -> impl Iterator<Item = Alternative<'_>> {
        let screens: [for<'a> fn(&'a Self, bool) -> Vec<Alternative<'a>>; 5] = [
            row_order::find_alternatives,
            |log, _| timing::find_alternatives(log),
            |log, _| duplicates::screen_duplicates(log).into_iter().collect(),
            |log, _| step_values::find_alternatives(log),
            |log, _| returns::screen_returns(log).into_iter().collect(),
        ];
        let screens = screens.into_iter().take(if has_memory { 5 } else { 2 });
        screens.flat_map(move |screen| screen(self, has_memory))
    }
}
