//! The lock file, which maps each rung id to its digest at registration time.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
};

use rungs_packet::Digest;

use super::{parse_toml, read_toml};
use crate::{Error, write_file_atomically};

pub(crate) type Lock = BTreeMap<String, Digest>;

pub(crate) fn load_built_in() -> Result<Lock, Error> {
    parse_toml("the built-in lock", rungs_registry::LOCK)
}

/// Returns the default lock file path for the user's `registration` file.
pub(crate) fn get_default_path(registration: &Path) -> PathBuf {
    registration.with_file_name("rungs.lock")
}

pub(crate) fn read_entries(path: &Path) -> Result<Lock, Error> {
    parse_toml(&path.display().to_string(), &read_text_or_empty(path)?)
}

fn read_text_or_empty(path: &Path) -> Result<String, Error> {
    if path.exists() { read_toml(path) } else { Ok(String::new()) }
}

pub(crate) fn format_entry(id: &str, digest: Digest) -> String {
    format!("\"{id}\" = \"{digest}\"")
}

/// Adds an entry for `id` to the lock file at `path`. Existing entries are immutable.
pub(crate) fn add_entry(path: &Path, id: &str, digest: Digest) -> Result<(), Error> {
    let resolved = fs::canonicalize(path).or_else(|_| std::path::absolute(path));
    let resolved = resolved.map_err(Error::wrap_write_error(path))?;
    // The file is replaced by a rename, so writers lock its directory, where locks are supported.
    let _guard = File::open(resolved.parent().unwrap_or(&resolved))
        .inspect(|directory| drop(directory.lock()));
    let text = read_text_or_empty(path)?;
    match parse_toml::<Lock>(&path.display().to_string(), &text)?.get(id) {
        Some(&locked) if locked == digest => Ok(()),
        Some(_) => Err(Error::Input(format!(
            "{} already contains `{id}` with a different digest: give the changed rung a new id",
            path.display()
        ))),
        None => {
            let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            write_file_atomically(
                path,
                format!("{text}{separator}{}\n", format_entry(id, digest)).as_bytes(),
            )
        }
    }
}
