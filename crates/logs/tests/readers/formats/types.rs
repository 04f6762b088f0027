//! Tests of the column types of binary formats, and of the writer.

use std::path::Path;

use rungs_logs::{Array, LogOptions, Source, read_log};
use rungs_packet::dial::Values;
use rungs_table::{ColumnRequest, ColumnUsage, ReadOptions, build_table, read_file, write_table};

use super::binary::resolve_fixture_path;

/// Formats every column of the file at `path` as `name=cell,cell`.
fn render_columns(path: &Path) -> String {
    let request = ColumnRequest::new(&|_| Some(ColumnUsage::Value));
    let table =
        build_table(&ReadOptions::default(), request, |builder| read_file(path, builder)).unwrap();
    let columns = table.columns.iter().map(|column| {
        assert!(column.error.is_none(), "{column:?}");
        let cells: Vec<_> =
            (0..table.row_count).map(|row| column.data.get_value(row).to_string()).collect();
        format!("{}={}", column.name, cells.join(","))
    });
    columns.collect::<Vec<_>>().join(" ")
}

#[test]
fn reads_decimal_temporal_view_and_map_types() {
    for name in ["formats/types.arrow", "formats/types.parquet"] {
        assert_eq!(
            render_columns(&resolve_fixture_path(name)),
            "decimal=-0.1, wide=-0.1,0 date=86400, time=60.5, view=a,b binary=a,b list[0]=1,3 \
             list[1]=2,4 map.x=1, map.y=2,3 single=0.1,",
            "{name}"
        );
    }
}

#[test]
fn reads_fortran_order_text_and_times_of_numpy() {
    assert_eq!(
        render_columns(&resolve_fixture_path("formats/types.npz")),
        "fortran[0]=-4,0 fortran[1]=-3,1 fortran[2]=-2,2 fortran[3]=-1,3 text=é,left time=1.5,"
    );
}

#[test]
fn written_table_reads_back() {
    let labels = ["=1+1".to_owned(), "a,\"b\"".to_owned()];
    let columns = [
        ("integer", Array::Integers(&[-1, 0, i64::MAX], 1)),
        ("double", Array::Doubles(&[0.1, f64::NAN, 1e-7], 1)),
        ("single", Array::Singles(&[0.1, 2.0, f32::NAN], 1)),
        ("flag", Array::Booleans(&[true, false, true], 1)),
        ("label", Array::Categories(&[0, -1, 1], &labels)),
    ]
    .map(|(name, array)| (name.to_owned(), array));
    let directory = tempfile::tempdir().unwrap();
    for name in ["out.parquet", "out.csv"] {
        write_table(&directory.path().join(name), &columns).unwrap();
        assert_eq!(
            render_columns(&directory.path().join(name)),
            "integer=-1,0,9223372036854775807 double=0.1,,0.0000001 single=0.1,2, \
             flag=true,false,true label==1+1,,a,\"b\""
        );
    }
    assert!(std::fs::read_to_string(directory.path().join("out.csv")).unwrap().contains(", =1+1"));
    assert_eq!(directory.path().read_dir().unwrap().count(), 2);
    let matrix = [("x".to_owned(), Array::Integers(&[1, 2], 2))];
    assert!(write_table(&directory.path().join("matrix.csv"), &matrix).is_err());
}

/// The observations fit in a dictionary, and the next observations have more distinct values.
#[test]
fn singles_stay_binary_and_match_across_storage_kinds() {
    let value = |row: usize| (row as f32 + 0.5) / 7.0;
    let rows = (0..6000)
        .map(|row| if row < 4000 { (value(row), value(row + 1)) } else { (value(0), value(row)) });
    let (observations, next): (Vec<f32>, Vec<f32>) = rows.unzip();
    let source = Source::Columns(vec![
        ("obs".to_owned(), Array::Singles(&observations, 1)),
        ("next_obs".to_owned(), Array::Singles(&next, 1)),
    ]);
    let (episodes, _) = read_log(&source, &LogOptions::default()).unwrap();
    assert_eq!(episodes.ends[0], 4001);
    let Values::Continuous(values) = &episodes.observation[0].values else { panic!("discrete") };
    assert_eq!(values[1], f64::from(value(1)));
}

/// The matrix spans several blocks, each of which is transposed in parallel.
#[test]
fn large_matrix_keeps_every_value() {
    let matrix: Vec<f64> = (0..150_000).map(|index| f64::from(index).sin()).collect();
    let source = Source::Columns(vec![("obs".to_owned(), Array::Doubles(&matrix, 3))]);
    let (episodes, _) = read_log(&source, &LogOptions::default()).unwrap();
    assert_eq!(episodes.observation.len(), 3);
    for (index, column) in episodes.observation.iter().enumerate() {
        let Values::Continuous(values) = &column.values else { panic!("discrete") };
        assert!(values.iter().eq(matrix[index..].iter().step_by(3)), "{}", column.name);
    }
}

/// Row 10 is still interned, and the others are copied in bulk.
#[test]
fn finds_non_finite_values_among_many_distinct_numbers() {
    for row in [10, 5000, 9999] {
        let read_with_value = |value: f64| {
            let mut values: Vec<f64> = (0..10_000).map(|index| f64::from(index).sin()).collect();
            values[row] = value;
            let source = Source::Columns(vec![("obs".to_owned(), Array::Doubles(&values, 1))]);
            read_log(&source, &LogOptions::default()).map(|(_, report)| report.left_out).ok()
        };
        let values = [f64::MAX, f64::MIN, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
        let expected = [Some(0), Some(0), Some(1), Some(1), None, None];
        assert_eq!(values.map(read_with_value), expected, "row {row}");
    }
}
