//! Minari datasets, as one table with a row for each observation.
//!
//! An episode of n steps gives n + 1 rows, and its last row has no action or reward. The declared
//! spaces are not needed: the arrays carry their own types.

use std::path::{Path, PathBuf};
use std::{env, fs};

use rungs_table::names::compare_natural_order;
use rungs_table::{
    Error, ErrorKind, Format, Layout, TableBuilder, open_array_tree, quote_non_finite_literals,
    quote_text, read_binary,
};
use serde::Deserialize;

use super::error::DatasetErrorKind;
use super::groups::{append_episode, append_episodes, find_numbered_groups};

/// A Minari dataset, in any storage format.
pub(crate) const MINARI: Format =
    Format::Layout(Layout { key: "minari", description: "a Minari dataset" });

/// The arrays that have one value per step instead of one per observation.
const PER_STEP_ARRAYS: [&str; 4] = ["actions", "rewards", "terminations", "truncations"];

#[derive(Deserialize)]
struct Metadata {
    data_format: Option<String>,
    total_episodes: Option<usize>,
    total_steps: Option<usize>,
}

/// Returns whether `directory` has Minari's metadata, as opposed to another `metadata.json`.
fn is_data_directory(directory: &Path) -> bool {
    let has_minari_keys =
        |metadata: Metadata| metadata.data_format.is_some() || metadata.total_episodes.is_some();
    directory.join("metadata.json").is_file()
        && (directory.join("main_data.hdf5").is_file()
            || read_metadata(directory)
                .map_or(true, |metadata| metadata.is_some_and(has_minari_keys)))
}

/// Returns the `data` directory for `path`, a dataset path or id, or `None` for any other file.
pub(super) fn locate_dataset(path: &Path) -> Result<Option<PathBuf>, Error> {
    let find_data_directory = |directory: &Path| {
        [directory.join("data"), directory.to_owned()]
            .into_iter()
            .find(|data| is_data_directory(data))
    };
    if path.is_dir() {
        return Ok(find_data_directory(path));
    }
    if path.try_exists()? {
        let is_dataset_file = path.ends_with("main_data.hdf5") || path.ends_with("metadata.json");
        return Ok(path.parent().filter(|_| is_dataset_file).map(Path::to_owned));
    }
    let root = env::var_os("MINARI_DATASETS_PATH").map(PathBuf::from);
    let root = root.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".minari/datasets"));
    find_data_directory(&root.join(path))
        .map(Some)
        .ok_or_else(|| DatasetErrorKind::NotFound(root.display().to_string()).into())
}

pub(super) fn read_dataset(directory: &Path, builder: &mut TableBuilder<'_>) -> Result<(), Error> {
    let dataset = read_metadata(directory)?;
    let episode_count = match dataset.as_ref().and_then(|dataset| dataset.data_format.as_deref()) {
        None | Some("hdf5") => read_hdf5(&directory.join("main_data.hdf5"), builder)?,
        Some("arrow") => read_episode_directories(directory, Format::Arrow, builder)?,
        Some("parquet") => read_episode_directories(directory, Format::Parquet, builder)?,
        Some(other) => {
            return Err(ErrorKind::Malformed(
                "Minari data",
                format!("unknown `data_format` {}", quote_text(other)),
            )
            .into());
        }
    };
    match dataset.and_then(|dataset| dataset.total_episodes) {
        Some(declared) if declared > episode_count => {
            let cause = format!(
                "metadata.json declares {declared} episodes and {episode_count} are stored; download it again"
            );
            Err(ErrorKind::Malformed("Minari data", cause).into())
        }
        _ => Ok(()),
    }
}

fn read_metadata(directory: &Path) -> Result<Option<Metadata>, Error> {
    let path = directory.join("metadata.json");
    let parse_file = || -> Result<Metadata, ErrorKind> {
        serde_json::from_slice(&quote_non_finite_literals(&fs::read(&path)?))
            .map_err(|error| ErrorKind::Malformed("JSON", error.to_string()))
    };
    path.is_file().then(parse_file).transpose().map_err(|kind| attach_path(kind.into(), &path))
}

fn attach_path(error: Error, path: &Path) -> Error {
    error.with_file(Some(path.display().to_string()))
}

/// Reads the groups `episode_0`, `episode_1` and so on, and returns the episode count.
fn read_hdf5(path: &Path, builder: &mut TableBuilder<'_>) -> Result<usize, Error> {
    let mut read_episodes = || {
        fs::metadata(path)?;
        let build_error = || ErrorKind::Malformed("HDF5", "the signature is missing".to_owned());
        let (_, root) = open_array_tree(path)?.ok_or_else(build_error)?;
        let episodes = find_numbered_groups(&root.list_children()?);
        let episode_count = episodes.len();
        append_episodes(episodes, builder).map(|()| episode_count)
    };
    read_episodes().map_err(|error| attach_path(error, path))
}

fn read_episode_directories(
    directory: &Path,
    format: Format,
    builder: &mut TableBuilder<'_>,
) -> Result<usize, Error> {
    let mut episode_count = 0;
    for name in list_entry_names(directory)? {
        let Ok(number) = name.parse() else { continue };
        let directory = directory.join(&name);
        let parts: Vec<String> = list_entry_names(&directory)?
            .into_iter()
            .filter(|name| name.starts_with("part-"))
            .collect();
        let steps = read_metadata(&directory)?.and_then(|episode| episode.total_steps);
        let first_row = builder.row_count;
        // Rows after `total_steps` are padding. If it is not declared, only the last row is.
        let set_row_limits = |builder: &mut TableBuilder<'_>, rows: usize, is_last_part: bool| {
            let default_limit =
                builder.row_count.saturating_add(rows).saturating_sub(is_last_part.into());
            for name in PER_STEP_ARRAYS {
                if let Some(field) = builder.get_or_insert_field(name) {
                    field.row_limit =
                        steps.map_or(default_limit, |steps| first_row.saturating_add(steps));
                }
            }
        };
        append_episode(number, builder, |builder| {
            parts.iter().try_for_each(|part| {
                let (path, last_part) = (directory.join(part), parts.last() == Some(part));
                read_binary(format, &path, builder, &|builder, rows| {
                    set_row_limits(builder, rows, last_part);
                })
                .map_err(|error| attach_path(error, &path))
            })
        })?;
        episode_count += usize::from(!parts.is_empty());
    }
    Ok(episode_count)
}

fn list_entry_names(directory: &Path) -> Result<Vec<String>, Error> {
    let names =
        fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>, Error>>()?;
    names.sort_by(|a, b| compare_natural_order(a, b));
    Ok(names)
}
