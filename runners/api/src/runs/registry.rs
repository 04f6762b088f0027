//! Listing, showing and registering rungs.

use std::path::Path;

use rungs_harness::{Measure, Registration};
use rungs_packet::Digest;
use serde::Serialize;

use crate::Result;
use crate::catalog::{DataPaths, build_default_catalog};
use crate::components::ExternalComponents;
use crate::error::ensure_input;

/// Lists the built-in rungs of `ladder`, or of every ladder.
///
/// # Errors
/// If `ladder` is unknown.
pub fn list_rungs(ladder: Option<&str>) -> Result<Vec<Registration>> {
    let rungs = build_default_catalog().list_rungs()?.into_iter().map(|parsed| parsed.registration);
    let is_selected =
        |rung: &Registration| ladder.is_none_or(|id| id.eq_ignore_ascii_case(&rung.ladder));
    let rungs: Vec<_> = rungs.filter(is_selected).collect();
    ensure_input!(!rungs.is_empty(), "no such ladder; `rungs list` lists all ladders");
    Ok(rungs)
}

/// A validated registration.
#[derive(Debug, Clone, Serialize)]
pub struct RungDetails {
    /// The rung's id.
    pub id: String,
    /// The digest of the registration.
    pub digest: Digest,
    /// Whether the digest equals the one in the lock file.
    pub registered: bool,
    /// The registration.
    pub registration: Registration,
    /// The measures that its endpoints can use.
    pub measures: Vec<Measure>,
    /// Why a run would be exploratory; `None` if `registered` is true.
    #[serde(skip)]
    pub lock_deviation: Option<&'static str>,
    /// The TOML source of the registration.
    #[serde(skip)]
    pub source: String,
}

/// Loads and validates `target`, which is a rung id or a registration file that may use
/// `components`.
///
/// # Errors
/// If `target` is unknown or invalid.
pub fn show_rung(target: &str, components: &ExternalComponents) -> Result<RungDetails> {
    let catalog = components.build_catalog(&DataPaths::default());
    let parsed = catalog.find_rung(target)?;
    let source = parsed.text().replace("\r\n", "\n");
    let design = catalog.build_design(parsed)?;
    let lock_deviation = design.find_lock_deviation();
    Ok(RungDetails {
        id: design.registration().id.clone(),
        digest: design.digest(),
        registered: lock_deviation.is_none(),
        registration: design.registration().clone(),
        measures: design.measures().to_vec(),
        lock_deviation,
        source,
    })
}

/// A new entry of a lock file.
#[derive(Debug, Clone, Serialize)]
pub struct RegisteredRung {
    /// The rung's id.
    pub id: String,
    /// The digest of its registration.
    pub digest: Digest,
    /// The path of the lock file.
    pub lock: String,
}

/// Validates the registration `file`, and adds it to `lock`, by default `rungs.lock` beside it.
/// The entry covers the fingerprints of `components`.
///
/// # Errors
/// If the registration is invalid, its id is in use, or the lock file cannot be written.
pub fn register_rung(
    file: &Path,
    lock: Option<&Path>,
    components: &ExternalComponents,
) -> Result<RegisteredRung> {
    let catalog = components.build_catalog(&DataPaths::default());
    let design = catalog.build_file_design(file)?;
    components.check_used(std::slice::from_ref(&design))?;
    let lock = design.register_rung(file, lock)?;
    let id = design.registration().id.clone();
    Ok(RegisteredRung { id, digest: design.digest(), lock: lock.display().to_string() })
}
