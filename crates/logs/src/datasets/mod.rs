//! The layouts in which RL libraries store datasets, each read as one table.

mod boundaries;
mod d3rlpy;
mod directory;
mod error;
mod file;
mod groups;
mod minari;
mod tianshou;

use std::path::{Path, PathBuf};

pub(crate) use minari::MINARI;
use rungs_table::{Error, Format, TableBuilder};

/// Appends the file, directory or dataset at `path`, and returns its format.
pub(crate) fn read_path(path: &Path, builder: &mut TableBuilder<'_>) -> Result<Format, Error> {
    if path.as_os_str() == "-" {
        file::read_data_file(path, builder)
    } else if let Some(directory) = minari::locate_dataset(path)? {
        minari::read_dataset(&directory, builder).map(|()| MINARI)
    } else if path.is_dir() {
        directory::read_directory(path, builder)
    } else {
        file::read_data_file(path, builder)
    }
}

/// Appends `paths` in order, and returns the format of the last.
pub(crate) fn read_paths(
    paths: &[PathBuf],
    builder: &mut TableBuilder<'_>,
) -> Result<Format, Error> {
    if let [path] = paths {
        return read_path(path, builder);
    }
    directory::check_distinct_paths(paths)?;
    let mut format = Err(rungs_table::ErrorKind::Empty);
    for path in paths {
        let name = path.display().to_string();
        format = Ok(if path.is_dir() && minari::locate_dataset(path)?.is_none() {
            directory::read_directory(path, builder).map_err(|error| error.with_file(Some(name)))?
        } else {
            builder.append_file(name, |builder| read_path(path, builder))?
        });
    }
    Ok(format?)
}
