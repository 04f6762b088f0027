//! Resolves world names to built-in worlds or `.pomdp` files.

use rungs_harness::{Error, is_file_name};
use rungs_worlds::finite::{Model, World};
use std::path::Path;

/// Reads a `.pomdp` file.
pub(crate) fn read_model(path: &Path) -> Result<World, Error> {
    let bytes = rungs_harness::read_bytes(path, Model::MAX_FILE_MEGABYTES)?;
    Model::parse_file(&path.display().to_string(), &bytes).map(World::from).map_err(Error::Input)
}

/// Loads the world that `name` refers to: a `.pomdp` file or a built-in world.
///
/// # Errors
/// If the file is invalid, or no built-in world has this name.
pub fn load_world(name: &Path) -> Result<World, Error> {
    let text = name.to_string_lossy();
    if is_file_name(&text) || name.is_file() {
        return read_model(name);
    }
    Ok(World::from_name(&text).map_err(|error| Error::Input(error.to_string()))?.0)
}
