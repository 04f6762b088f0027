//! One alternative reading of a log.

use rungs_packet::dial::Episodes;
use rungs_table::Error;

use crate::log::ambiguity::Ambiguity;
use crate::log::parsed::Log;

/// The difference between two results that puts the default reading in question.
///
/// Scrambling rows can remove true memory, so the direction that counts depends on the evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conflict {
    /// The default reading has memory, and the alternative has none.
    MemoryVanishes,
    /// The alternative has memory, and the default reading has none.
    MemoryAppears,
    /// The data favour the alternative, and the findings on memory or their lags differ.
    MemoryDiffers,
    /// The sampled rows are too scattered to diagnose the alternative, so any result is in question.
    Untestable,
    /// The default reading has holding times. The alternative has no durations.
    HoldingTimesVanish,
    /// The alternative has holding times. The default reading has no durations.
    HoldingTimesAppear,
}

/// Another reading of a log, which a flag would select.
pub struct Alternative<'a> {
    /// The difference in results for which the log must be refused.
    pub conflict: Conflict,
    ambiguity: Ambiguity,
    source_name: &'a Option<String>,
    build: Box<dyn Fn(usize) -> Episodes + 'a>,
}

impl<'a> Alternative<'a> {
    /// Creates an alternative reading of `log`. `build` implements [`Self::build_episodes`].
    pub(super) fn new(
        log: &'a Log,
        conflict: Conflict,
        ambiguity: Ambiguity,
        build: impl Fn(usize) -> Episodes + 'a,
    ) -> Self {
        Self { conflict, ambiguity, source_name: &log.source_name, build: Box::new(build) }
    }

    /// Returns the first episodes under this reading, with at most `max_rows` rows. They contain
    /// only what the [`Conflict`] is about: either the variables or the durations.
    pub fn build_episodes(&self, max_rows: usize) -> Episodes {
        (self.build)(max_rows)
    }

    /// Returns the refusal, which names the flags that confirm either reading. `effect` is a
    /// sentence, without its period, on how their results differ.
    pub fn into_error(self, effect: &str) -> Error {
        self.ambiguity.with_effect(effect).into_error().with_file(self.source_name.clone())
    }
}
