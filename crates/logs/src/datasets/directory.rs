//! A directory of tables as one table: shards, Hive partitions, Hugging Face and LeRobot datasets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rungs_table::names::compare_natural_order;
use rungs_table::{ArrayTree, Error, Format, TableBuilder, format_name_list, open_array_tree};
use walkdir::WalkDir;

use super::boundaries::append_flat_rows;
use super::error::DatasetErrorKind;
use super::file::read_data_file;

/// The extensions of each format. JSON also holds metadata, so it is read only if nothing else is.
const EXTENSIONS: [&[&str]; 9] = [
    &["parquet", "pq"],
    &["arrow", "feather", "ipc"],
    &["h5", "hdf5", "hdf"],
    &["npz"],
    &["npy"],
    &["xlsx"],
    &["csv", "tsv"],
    &["jsonl", "ndjson"],
    &["json"],
];

/// Rejects `paths` if one is, or is inside, an earlier or a later one.
pub(super) fn check_distinct_paths(paths: &[PathBuf]) -> Result<(), Error> {
    let mut resolved: Vec<_> = paths
        .iter()
        .map(|path| (path.canonicalize().unwrap_or_else(|_| path.clone()), path))
        .collect();
    resolved.sort();
    match resolved.array_windows().find(|[(first, _), (second, _)]| second.starts_with(first)) {
        Some([_, (_, path)]) => {
            Err(Error::from(DatasetErrorKind::RepeatedFile)
                .with_file(Some(path.display().to_string())))
        }
        None => Ok(()),
    }
}

/// Appends the tables under `directory` in natural order, and returns their format.
pub(super) fn read_directory(
    directory: &Path,
    builder: &mut TableBuilder<'_>,
) -> Result<Format, Error> {
    // LeRobot also keeps tables of tasks and statistics, under `meta`.
    let is_lerobot = directory.join("meta/info.json").is_file();
    let paths =
        list_tables(&if is_lerobot { directory.join("data") } else { directory.to_owned() })?;
    if paths[0].extension().is_some_and(|extension| extension == "npy") {
        return read_array_files(&paths, builder).map(|()| Format::Numpy);
    }
    let mut format = Format::default();
    for path in &paths {
        format = builder.append_file(path.display().to_string(), |builder| {
            let first_row = builder.row_count;
            let format = read_data_file(path, builder)?;
            // Hive partitioning moves columns into directory names such as `episode=3`.
            let partitions = path.parent().and_then(|parent| parent.strip_prefix(directory).ok());
            for (name, value) in
                partitions.into_iter().flatten().filter_map(|part| part.to_str()?.split_once('='))
            {
                builder.fill_column(
                    name,
                    first_row,
                    if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value },
                );
            }
            Ok(format)
        })?;
    }
    Ok(format)
}

/// Appends `.npy` files, each of which is a column of the table in its directory.
fn read_array_files(paths: &[PathBuf], builder: &mut TableBuilder<'_>) -> Result<(), Error> {
    for paths in paths.chunk_by(|a, b| a.parent() == b.parent()) {
        let mut children = Vec::new();
        for path in paths {
            let tree = open_array_tree(path)
                .map_err(|error| error.with_file(Some(path.display().to_string())))?;
            children.extend(
                tree.map(|(_, tree)| tree.list_children()).transpose()?.into_iter().flatten(),
            );
        }
        let name = paths[0].parent().unwrap_or(&paths[0]).display().to_string();
        builder.append_file(name, |builder| {
            append_flat_rows(&ArrayTree::from_children(children), builder)
        })?;
    }
    Ok(())
}

/// Returns the tables under `directory`: at least one, and all of one format.
fn list_tables(directory: &Path) -> Result<Vec<PathBuf>, Error> {
    // Spark's `_SUCCESS` and `_temporary`, checksums and Excel's lock files are not data.
    let entries = WalkDir::new(directory)
        .follow_links(true)
        .sort_by(|a, b| {
            compare_natural_order(
                &a.file_name().to_string_lossy(),
                &b.file_name().to_string_lossy(),
            )
        })
        .into_iter()
        .filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '_', '~'])
        });
    let (mut paths_by_format, mut targets) =
        (BTreeMap::<usize, Vec<PathBuf>>::new(), BTreeSet::new());
    for entry in entries {
        let entry = entry.map_err(std::io::Error::from)?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let extension = name
            .trim_end_matches(".gz")
            .trim_end_matches(".zst")
            .rsplit_once('.')
            .unwrap_or_default()
            .1;
        // A link such as `latest.csv` must not add its target again.
        if let Some(format) =
            EXTENSIONS.iter().position(|extensions| extensions.contains(&extension))
            && entry.file_type().is_file()
            && targets.insert(entry.path().canonicalize()?)
        {
            paths_by_format.entry(format).or_default().push(entry.into_path());
        }
    }
    if paths_by_format.len() > 1 {
        paths_by_format.remove(&(EXTENSIONS.len() - 1));
    }
    if paths_by_format.len() > 1 {
        let extensions =
            format_name_list(paths_by_format.keys().map(|&format| EXTENSIONS[format][0]));
        return Err(DatasetErrorKind::MixedFormats(extensions).into());
    }
    Ok(paths_by_format.into_values().next().ok_or(DatasetErrorKind::NoTables)?)
}
