//! Tests that one log reads the same in every format and in every library's layout.
//! `fixtures/make_formats.py` generates the fixtures.

use rungs_logs::{LogOptions, read_log};
use serde_json::{Value, json};

use super::binary::resolve_fixture_path;
use crate::support::{format_episodes, render_log};

const CSV: &str =
    "episode,obs,action,reward\n0,-0.25,0,1\n0,0.5,1,0\n0,0,0,0\n1,0.5,1,0\n1,-0.25,1,1\n1,0,0,1\n";

fn render_fixture(name: &str, options: Value) -> String {
    let path = resolve_fixture_path(&format!("formats/{name}"));
    let options: LogOptions = serde_json::from_value(options).unwrap();
    match read_log(&(&path).into(), &options) {
        Ok((episodes, _)) => format_episodes(&episodes),
        Err(error) => error.to_string().replace(path.to_str().unwrap(), name),
    }
}

fn assert_match_csv(names: &[&str]) {
    for name in names {
        assert_eq!(render_fixture(name, json!({})), render_log(CSV), "{name}");
    }
}

#[test]
fn columnar_and_compressed_files_match_csv() {
    assert_match_csv(&[
        "brotli.parquet",
        "decimal256.parquet",
        "stream.arrow",
        "log.csv.zst",
        "log.csv.zip",
        "hive",
    ]);
}

#[test]
fn hdf5_variants_match_csv() {
    assert_match_csv(&[
        "float16.h5",
        "big_endian.h5",
        "layout_version_5.h5",
        "user_block.h5",
        "records.h5",
    ]);
}

#[test]
fn numpy_files_match_csv() {
    assert_match_csv(&["arrays.npz", "records.npy", "columns"]);
    insta::assert_snapshot!(render_fixture("arrays.npz", json!({"observation": ["info"]})), @"arrays.npz, row 1, column `info`: the column contains pickled Python objects, which cannot be parsed as numbers or labels; select other columns, or exclude it with --ignore");
}

#[test]
fn d3rlpy_and_tianshou_layouts_match_csv() {
    assert_match_csv(&["d3rlpy_2.h5", "tianshou.h5", "tianshou_vector.h5"]);
}

#[test]
fn robomimic_matches_csv_without_its_images() {
    insta::assert_snapshot!(render_fixture("robomimic.h5", json!({})), @"robomimic.h5, episode 2, step 0, column `obs.image`: the column contains images or other arrays of 21168 values per step, which cannot be parsed as numbers or labels; select other columns, or exclude it with --ignore");
    for options in [json!({"ignore": ["obs.image"]}), json!({"observation": ["obs.object"]})] {
        assert_eq!(render_fixture("robomimic.h5", options), render_log(CSV));
    }
}

#[test]
fn several_tables_require_table_option() {
    assert_match_csv(&["workbook.xlsx"]);
    insta::assert_snapshot!(render_fixture("sheets.xlsx", json!({})), @"sheets.xlsx: the file contains several tables: `First`, `Second`; specify one with --table");
    assert_eq!(
        render_fixture("sheets.xlsx", json!({"table": "Second"})),
        render_log("time,obs\n0,a\n2,b\n")
    );
    insta::assert_snapshot!(render_fixture("splits.h5", json!({})), @"splits.h5: the file contains several tables: `/train`, `/test`; specify one with --table");
    insta::assert_snapshot!(render_fixture("splits.h5", json!({"table": "valid"})), @"splits.h5: --table specifies `valid`, which is not in the file. The choices are `/`, `/train`, `/test`");
    assert_eq!(render_fixture("splits.h5", json!({"table": "/train"})), render_log(CSV));
}

#[test]
fn skips_empty_parquet_page() {
    assert_eq!(render_fixture("empty_page.parquet", json!({})), "1 2 3");
}
