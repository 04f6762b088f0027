//! Size-limited file reads and atomic file writes.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::Path,
};

use crate::Error;

pub(crate) const MEGABYTE: u64 = 1 << 20;
/// The maximum total size of a registration's input files.
pub(crate) const MAX_INPUT_MEGABYTES: u64 = 256;

/// Reads the file at `path`, up to a limit of `max_megabytes`.
///
/// # Errors
/// Fails if the file is unreadable or exceeds `max_megabytes`.
pub fn read_bytes(path: &Path, max_megabytes: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let limit = max_megabytes * MEGABYTE;
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(Error::wrap_read_error(path))?;
    if bytes.len() as u64 > limit {
        return Err(Error::Input(format!(
            "{} is over the limit of {max_megabytes} MB",
            path.display()
        )));
    }
    Ok(bytes)
}

/// Reads a user-supplied UTF-8 text file, up to a limit of `max_megabytes`.
pub(crate) fn read_text(path: &Path, max_megabytes: u64) -> Result<String, Error> {
    let bytes = read_bytes(path, max_megabytes)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::Input(format!("{} is not UTF-8: save it as UTF-8", path.display()))),
    }
}

/// Returns whether `path` does not exist or is an empty directory, so a run can be written there.
pub fn is_absent_or_empty(path: &Path) -> bool {
    !path.exists() || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

/// Writes `bytes` to `path` atomically: readers see either the old or the new contents.
///
/// # Errors
/// Fails on an I/O error, leaving any existing file unchanged.
pub fn write_file_atomically(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let existing = fs::metadata(path).ok();
    // A pipe or device, such as /dev/stdout, is written directly instead of being replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes).map_err(Error::wrap_write_error(path));
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    // A fixed name lets the next attempt overwrite a temporary file left by a killed process.
    let temporary_path = target.with_added_extension("rungs-draft");
    let write_and_rename = || {
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::create(&temporary_path)?;
        if let Some(existing) = existing {
            // Check write permission explicitly, because `rename` would replace a read-only file.
            File::options().append(true).open(&target)?;
            file.set_permissions(existing.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&temporary_path, &target)
    };
    write_and_rename()
        .inspect_err(|_| drop(fs::remove_file(&temporary_path)))
        .map_err(Error::wrap_write_error(path))
}

pub(crate) fn to_pretty_json(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("all map keys in results are strings");
    bytes.push(b'\n');
    bytes
}

/// Returns whether `name` is safe to use as a file or directory name.
pub(crate) fn is_safe_file_name(name: &str) -> bool {
    name.len() <= 200
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
}

/// Opens `path` if it is a regular file. A symlink, pipe or device could escape or never end.
pub(crate) fn open_regular_file(path: &Path) -> Result<File, Error> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => {
            File::open(path).map_err(Error::wrap_read_error(path))
        }
        _ => Err(Error::Check(format!("{} is missing, or is not a regular file", path.display()))),
    }
}
