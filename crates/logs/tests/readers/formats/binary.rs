//! Tests of Parquet, Arrow, HDF5 and Minari input. `fixtures/make.py` generates the fixtures.

use std::path::{Path, PathBuf};

use rungs_logs::{LogOptions, read_log};
use serde_json::json;

use crate::support::{format_episodes, try_parse_log};

pub(super) fn resolve_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/readers/fixtures").join(name)
}

fn render_fixture(name: &str) -> String {
    format_episodes(
        &read_log(&(&resolve_fixture_path(name)).into(), &LogOptions::default()).unwrap().0,
    )
}

#[test]
fn reads_pandas_polars_and_pyarrow_files() {
    for name in ["pandas.parquet", "polars.parquet", "gzip.parquet", "pandas.feather"] {
        let expected = "true,~0.1,1 (a 1 @2) false,~0.2,2 (b 0 @0.5) false,~0.3,3 | true,~0.4,4 (a 0 @1) true,~0.5,5";
        assert_eq!(render_fixture(name), expected, "{name}");
    }
    assert_eq!(render_fixture("lists.parquet"), "0,1 (a) 2,3 (b) 4,5 | 6,7 (a) 8,9");
}

#[test]
fn reads_minari_in_all_storage_formats_and_path_forms() {
    for name in
        ["hdf5-v0", "arrow-v0", "parquet-v0", "arrow-v0/data", "hdf5-v0/data/main_data.hdf5"]
    {
        let expected = "true,~0.1,1 (a 1) false,~0.2,2 (b 0) false,~0.3,3 | true,~0.4,4 (a 0) true,~0.5,5 | true,~0.1,1 (b 1) false,~0.2,2";
        assert_eq!(render_fixture(name), expected, "{name}");
    }
}

#[test]
fn rejects_image_columns_only_when_selected() {
    let file = std::fs::read(resolve_fixture_path("pandas.parquet")).unwrap();
    insta::assert_snapshot!(try_parse_log(file, json!({"observation": ["frame_png"]})).unwrap_err(), @"FILE, row 1, column `frame_png`: the column contains images or other binary data, which cannot be parsed as numbers or labels; select other columns, or exclude it with --ignore");
}

#[test]
fn rejects_small_file_that_expands_past_cell_limit() {
    for name in ["vast.hdf5", "vast.feather"] {
        let error =
            crate::support::capture_parse_error(std::fs::read(resolve_fixture_path(name)).unwrap());
        assert!(error.contains("exceeds the limit of 1000000000 cells"), "{name}: {error}");
    }
}

#[test]
fn rejects_truncated_file() {
    for (name, format) in [
        ("pandas.parquet", "Parquet"),
        ("pandas.feather", "Arrow"),
        ("formats/stream.arrow", "Arrow"),
        ("formats/arrays.npz", "zip archive"),
        ("hdf5-v0/data/main_data.hdf5", "HDF5"),
    ] {
        let file = std::fs::read(resolve_fixture_path(name)).unwrap();
        let error = crate::support::capture_parse_error(&file[..200]);
        assert!(error.starts_with(&format!("FILE: invalid {format}: ")), "{error}");
    }
}
