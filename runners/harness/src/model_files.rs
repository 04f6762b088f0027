//! Users' `.pomdp` files as additional splits of a built-in rung.

use std::path::{Path, PathBuf};

use crate::{Error, Registration, Settings, Split};

/// Returns whether the world `name` is a path. No built-in world's name has a dot or a slash.
pub fn is_file_name(name: &str) -> bool {
    name.contains(['.', '/', '\\'])
}

/// Returns `registration` with two more splits for each model in `paths`, which are files or
/// directories. Both set `world` to the model's path, and the second also sets `revealed`.
///
/// # Errors
/// Fails if `check_model` fails for a file in `paths`, or for every file in its directories.
pub fn add_model_splits(
    registration: &Registration,
    paths: &[PathBuf],
    check_model: impl Fn(&Path) -> Result<(), Error>,
) -> Result<Registration, Error> {
    let mut extended = registration.clone();
    for file in list_model_files(paths)? {
        // Skip an invalid model in a directory, so that the other models still run.
        match check_model(&file) {
            Err(error) if !paths.contains(&file) => {
                tracing::warn!("left out: {error}");
                continue;
            }
            result => result?,
        }
        // Metrics are named `split.arm.measure`, so a split's name has no dot.
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().replace('.', "-");
        let is_name_used = |name: &String| extended.splits.iter().any(|split| split.name == *name);
        let numbered = (2..).map(|copy| format!("{stem}-{copy}"));
        let name = [stem.clone()].into_iter().chain(numbered).find(|name| !is_name_used(name));
        let name = name.unwrap_or_default();
        let has_path_syntax = is_file_name(&file.to_string_lossy());
        let path = if has_path_syntax { file } else { Path::new(".").join(file) };
        for (name, revealed) in [(name.clone(), false), (format!("{name}-revealed"), true)] {
            let set = [("world", path.to_string_lossy().into()), ("revealed", revealed.into())];
            let set = Settings::from_iter(set.map(|(key, value)| (key.to_owned(), value)));
            extended.splits.push(Split { name, replications: None, set });
        }
    }
    if extended.splits.len() == registration.splits.len() {
        return Err(Error::Input("none of the .pomdp files given is a valid model".into()));
    }
    Ok(extended)
}

/// Expands `paths`: keeps each file, and replaces each directory with its `.pomdp` files.
fn list_model_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let list_directory = |directory: &Path| {
        let entries = directory.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.map_err(Error::wrap_read_error(directory))?;
        let mut files: Vec<_> = entries.iter().map(std::fs::DirEntry::path).collect();
        files.retain(|file| {
            file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pomdp"))
        });
        files.sort();
        if files.is_empty() {
            return Err(Error::Input(format!("{} holds no .pomdp file", directory.display())));
        }
        Ok(files)
    };
    let lists = paths
        .iter()
        .map(|path| if path.is_dir() { list_directory(path) } else { Ok(vec![path.clone()]) });
    Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
}
