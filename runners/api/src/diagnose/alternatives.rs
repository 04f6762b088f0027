//! Tries the alternative readings of a log, so that no verdict depends on a guess about its layout.

use rungs_dial_url::{Settings, classify_episodes, diagnose_episodes};
use rungs_logs::{Alternative, Conflict, Log};
use rungs_packet::dial::{Diagnosis, Finding, Memory};

use crate::{Error, Result};

/// The minimum number of rows on which an alternative is first diagnosed.
const MIN_TRIAL_ROWS: usize = 4000;
/// An alternative is first diagnosed on the log's row count divided by this.
const FIRST_TRIAL_DIVISOR: usize = 16;
/// The factor by which the number of rows grows after an inconclusive trial.
const TRIAL_GROWTH: usize = 4;
/// Memory has vanished if less than this fraction of its estimated gain remains.
const MAX_REMAINING_GAIN: f64 = 0.25;

/// Fails if the result of another reading of `log` conflicts with `diagnosis`, the result of its
/// default reading. The error names the flags that confirm either reading.
pub(super) fn check_alternatives(
    log: &Log,
    diagnosis: &Diagnosis,
    settings: &Settings,
) -> Result<()> {
    let has_memory = diagnosis.memory.finding == Finding::Present;
    for alternative in log.iter_alternatives(has_memory) {
        let trial =
            Trial { alternative: &alternative, settings, row_count: log.episodes.row_count() };
        if let Some(effect) = trial.describe_conflict(diagnosis)? {
            return Err(alternative.into_error(&effect).into());
        }
    }
    Ok(())
}

struct Trial<'a> {
    alternative: &'a Alternative<'a>,
    settings: &'a Settings,
    /// The number of rows in the default reading.
    row_count: usize,
}

impl Trial<'_> {
    /// Returns how the alternative's result conflicts with `default`, if it does.
    fn describe_conflict(&self, default: &Diagnosis) -> Result<Option<String>> {
        let is_present = |result: &Diagnosis| result.memory.finding == Finding::Present;
        let is_decided = |result: &Diagnosis| result.memory.finding != Finding::Undecided;
        let compare_memory = |result: Diagnosis| {
            let (as_read, otherwise) =
                (describe_memory(&default.memory), describe_memory(&result.memory));
            (as_read != otherwise).then(|| {
                format!("As read, the log shows {as_read}; under the other reading, {otherwise}")
            })
        };
        Ok(match self.alternative.conflict {
            Conflict::MemoryVanishes if is_present(default) => {
                let min_gain = MAX_REMAINING_GAIN * default.memory.gain.estimate;
                let has_gain = |result: &Diagnosis| result.memory.gain.estimate >= min_gain;
                self.diagnose_until(|result| {
                    is_present(result) || (has_gain(result) && result.memory.gain.low > 0.0)
                })?
                .filter(|result| !is_present(result) && !has_gain(result))
                // Memory that is real, and possibly above the threshold, has not vanished.
                .filter(|result| is_decided(result) || result.memory.gain.low <= 0.0)
                .and_then(compare_memory)
            }
            Conflict::MemoryAppears if !is_present(default) => {
                self.diagnose_until(is_decided)?.filter(is_present).and_then(compare_memory)
            }
            Conflict::MemoryDiffers => self.diagnose_until(is_decided)?.and_then(compare_memory),
            Conflict::HoldingTimesVanish => has_holding_times(default)
                .then(|| "As read, the steps take different times".to_owned()),
            Conflict::HoldingTimesAppear if default.process.is_some() => {
                let is_timed = |result: &Diagnosis| {
                    result
                        .holding_times
                        .as_ref()
                        .is_some_and(|times| times.finding != Finding::Undecided)
                };
                (self.diagnose_until(is_timed)?.filter(has_holding_times))
                    .map(|_| "By this column, the steps take different times".to_owned())
            }
            _ => None,
        })
    }

    /// Diagnoses growing prefixes of the alternative until a result `is_conclusive`, and returns the
    /// last result. Returns `None` if the alternative has no history.
    fn diagnose_until(
        &self,
        is_conclusive: impl Fn(&Diagnosis) -> bool,
    ) -> Result<Option<Diagnosis>> {
        // Only the full diagnosis finds the lag that explains the memory best.
        let needs_lag = self.alternative.conflict == Conflict::MemoryDiffers;
        let run_rule = if needs_lag { diagnose_episodes } else { classify_episodes };
        let mut max_rows = MIN_TRIAL_ROWS.max(self.row_count / FIRST_TRIAL_DIVISOR);
        loop {
            if 2 * max_rows > self.row_count {
                max_rows = self.row_count;
            }
            let episodes = self.alternative.build_episodes(max_rows);
            if episodes.ends.is_empty() {
                return Ok(None);
            }
            let result = run_rule(&episodes, self.settings).map_err(Error::input)?;
            if max_rows == self.row_count || is_conclusive(&result) {
                return Ok(Some(result));
            }
            max_rows *= TRIAL_GROWTH;
        }
    }
}

fn has_holding_times(diagnosis: &Diagnosis) -> bool {
    diagnosis.holding_times.as_ref().is_some_and(|times| times.finding == Finding::Present)
}

fn describe_memory(memory: &Memory) -> String {
    match (memory.finding, memory.strongest) {
        (Finding::Present, Some(strongest)) => format!("memory at lag {}", strongest.lag),
        (Finding::Present, None) => "memory".to_owned(),
        (Finding::Undecided, _) => "no clear evidence of memory".to_owned(),
        _ => "no memory".to_owned(),
    }
}
