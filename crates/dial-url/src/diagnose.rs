//! Runs the selected rule on logged episodes.

use crate::analysis::{MemoryAnalysis, Scope};
use crate::symbols::get_continuous_values;
use crate::{
    Error, Settings, Variant, continuous, discrete, durations, held_out, validation, verdict,
};
use rungs_packet::dial::{Diagnosis, Episodes};

/// Diagnoses logged episodes and, if they have memory, finds a state extension.
///
/// The lower bounds are simultaneous over all features of the history, and "no memory" requires an
/// upper bound. `docs/diagnose-method.md` says which bounds are proved and which are measured.
///
/// # Errors
/// If `settings` is invalid, the variant is `exact`, or the columns of `episodes` are inconsistent
/// or too many.
pub fn diagnose_episodes(episodes: &Episodes, settings: &Settings) -> Result<Diagnosis, Error> {
    run_rule(episodes, settings, Scope::Repair)
}

/// Finds the same process type as [`diagnose_episodes`], but may stop as soon as memory is present,
/// with a smaller gain and no extension.
///
/// # Errors
/// As [`diagnose_episodes`].
pub fn classify_episodes(episodes: &Episodes, settings: &Settings) -> Result<Diagnosis, Error> {
    run_rule(episodes, settings, Scope::Verdict)
}

fn run_rule(episodes: &Episodes, settings: &Settings, scope: Scope) -> Result<Diagnosis, Error> {
    let settings = settings.validate_settings()?;
    validation::validate_episodes(episodes)?;
    let (analysis, holding_times) = match settings.variant {
        Variant::Exact => return Err(Error::NeedsDistribution),
        Variant::HeldOut => {
            let memory = held_out::estimate_memory(episodes, settings)?;
            let analysis = MemoryAnalysis { memory, repair: None, abstention: None };
            (analysis, durations::estimate_non_unit_rate(episodes, settings))
        }
        Variant::Scan => {
            let holding_times = durations::estimate_atypical_rate(episodes, settings);
            let mut context = episodes.observation.iter().chain(&episodes.action);
            let analysis = if context.any(|column| get_continuous_values(column).is_some()) {
                continuous::analyze_memory(episodes, settings, scope)?
            } else {
                discrete::analyze_memory(episodes, settings, scope)
            };
            (analysis, holding_times)
        }
    };
    Ok(verdict::build_diagnosis(episodes, settings, analysis, holding_times))
}
