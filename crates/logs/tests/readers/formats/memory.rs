//! Tests of reading under an address-space limit.

use std::process::Command;

use rungs_logs::{LogOptions, read_log};

use super::binary::resolve_fixture_path;
use super::text_formats::compress_gzip;
use crate::support::capture_parse_error;

/// Runs again in a child process with a limit of 400 MB.
#[test]
fn input_over_memory_limit_is_an_error() {
    const CHILD_VARIABLE: &str = "RUNGS_TEST_MEMORY_LIMITED";
    if std::env::var_os(CHILD_VARIABLE).is_none() {
        let output = Command::new("sh")
            .args(["-c", r#"ulimit -v 400000 && exec "$0" input_over_memory_limit"#])
            .arg(std::env::current_exe().unwrap())
            .envs([(CHILD_VARIABLE, "1"), ("RAYON_NUM_THREADS", "1"), ("MALLOC_ARENA_MAX", "1")])
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
        return;
    }
    let names = ["unallocated.h5", "unallocated_axes.h5", "oversized.npz", "oversized.parquet"];
    let declared = names.map(|name| {
        let path = resolve_fixture_path(&format!("formats/{name}"));
        read_log(&(&path).into(), &LogOptions::default()).unwrap_err().to_string()
    });
    let rows = compress_gzip("1\n".repeat(1 << 16).as_bytes()).repeat(480);
    let streamed = capture_parse_error([compress_gzip(b"obs\n"), rows].concat());
    for message in declared.into_iter().chain([streamed]) {
        assert!(message.contains("does not fit in the memory"), "{message}");
    }
}

#[test]
fn rejects_zstd_and_zip_bombs() {
    // A zstd block has a three-byte header with its size and its type: 0 is raw, and 1 a repeated byte.
    let build_block = |size: usize, block_type: usize, bytes: &[u8]| {
        [&(size << 3 | block_type << 1).to_le_bytes()[..3], bytes].concat()
    };
    let row = [build_block(1 << 17, 1, b"x"), build_block(3, 0, b",1\n")].concat();
    let header = [&b"\x28\xb5\x2f\xfd\x00\x58"[..], &build_block(9, 0, b"note,obs\n")].concat();
    let archives = ["log.csv.zip", "workbook.xlsx"].map(|name| {
        let mut bytes = std::fs::read(resolve_fixture_path(&format!("formats/{name}"))).unwrap();
        // The first member declares 3 GB, in its own header and in the central directory.
        let entry = bytes.windows(4).position(|magic| magic == b"PK\x01\x02").unwrap();
        for offset in [22, entry + 24] {
            bytes[offset..offset + 4].copy_from_slice(&3_000_000_000_u32.to_le_bytes());
        }
        bytes
    });
    for bytes in archives.into_iter().chain([[header, row.repeat(30_000)].concat()]) {
        let message = capture_parse_error(bytes);
        assert!(message.contains("limit of 200 for the expansion ratio"), "{message}");
    }
}
