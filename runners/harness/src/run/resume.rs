//! Comparison of a job's designs with the run that it resumes.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use rungs_packet::Digest;

use super::diff::describe_changes;
use super::directory::{Manifest, REGISTRATION, StoredRung, get_rung_directory};
use crate::registration::FINGERPRINT_PREFIX;
use crate::{Design, Endpoint, Error, ParsedRegistration, Registration};

/// Returns the id of the first component whose fingerprint differs between two sets of inputs.
pub(super) fn find_changed_component<'a>(
    left: &'a BTreeMap<String, Digest>,
    right: &BTreeMap<String, Digest>,
) -> Option<&'a str> {
    let changed =
        left.iter().filter(|(name, digest)| right.get(*name).is_some_and(|other| other != *digest));
    changed.into_iter().find_map(|(name, _)| name.strip_prefix(FINGERPRINT_PREFIX))
}

/// Compares `design` with its rung in the run `directory`, whose manifest is `previous`. Returns
/// the design to continue with instead, if release 0.1 started the run from the same arguments.
///
/// # Errors
/// Fails if a setting or the fingerprint of an external component has changed.
pub(super) fn reconcile_design(
    design: &Design,
    previous: &Manifest,
    directory: &Path,
) -> Result<Option<Design>, Error> {
    let id = &design.registration().id;
    let entry = previous.rungs.iter().find(|entry| entry.id == *id);
    let Some(entry) = entry.filter(|entry| entry.registration != design.digest()) else {
        return Ok(None);
    };
    let stored = StoredRung::open(get_rung_directory(directory, id)).ok();
    let inputs = design.compute_input_digests();
    if let Some(component) =
        stored.as_ref().and_then(|stored| find_changed_component(&inputs, &stored.plan().inputs))
    {
        return Err(Error::Input(format!(
            "cannot resume {}: the external component `{component}` has changed since it was started",
            directory.display()
        )));
    }
    // Release 0.1 recorded no fingerprints.
    let read_input = |name: &str| Ok(design.get_input(name).unwrap_or_default().to_vec());
    let (mut parsed, ladder) = (design.parsed.clone(), design.ladder.clone());
    if let Some(stored) = stored.filter(|stored| is_earlier_ablation(stored.registration(), design))
    {
        parsed.registration.endpoints.clone_from(&stored.registration().endpoints);
        parsed.registration.metrics.clear();
    }
    let original = Design::new(parsed, ladder, design.locked, read_input, |_| Ok(None))?;
    if original.digest() != entry.registration {
        return check_settings(design, directory).map(|()| None);
    }
    if original.inputs.len() < design.inputs.len() {
        tracing::warn!(
            "`{id}` was started without fingerprints, so its components are not checked"
        );
    }
    Ok(Some(original))
}

/// Fails, naming each change, if the run `directory` was started with other settings than `design`.
fn check_settings(design: &Design, directory: &Path) -> Result<(), Error> {
    let current = design.registration();
    let path = get_rung_directory(directory, &current.id).join(REGISTRATION);
    let stored = path.is_file().then(|| ParsedRegistration::from_file(&path).ok()).flatten();
    let changes = stored.map_or_default(|stored| describe_changes([&stored.registration, current]));
    if changes.is_empty() {
        return Ok(());
    }
    Err(Error::Input(format!(
        "cannot resume {}: the registration has changed since it was started: {}",
        directory.display(),
        changes.join("; ")
    )))
}

/// Returns whether `stored` has the endpoints that release 0.1 generated for the ablation `design`:
/// a subset of the current ones, in which only the cost is reported without a difference.
fn is_earlier_ablation(stored: &Registration, design: &Design) -> bool {
    fn get_key(endpoint: &Endpoint) -> (&str, &Option<String>, &str) {
        (&endpoint.arm, &endpoint.minus, &endpoint.measure)
    }
    let current: BTreeSet<_> = design.registration().endpoints.iter().map(get_key).collect();
    design.parsed.is_ablation
        && stored.endpoints.iter().all(|endpoint| {
            current.contains(&get_key(endpoint))
                && (endpoint.minus.is_some() || endpoint.measure == design.ladder.cost_measure())
        })
}
