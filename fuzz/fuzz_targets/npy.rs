//! Fuzzes the `.npy` reader. An input is a header, a line break and the data, so that a mutation of
//! the header needs no matching change of its length.
#![no_main]

use rungs_logs::{LogOptions, read_log};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let header_length = bytes.iter().position(|&byte| byte == b'\n').map_or(0, |index| index + 1);
    let prefix = [b"\x93NUMPY\x02\x00", &(header_length as u32).to_le_bytes()[..]].concat();
    // An array is named after its file.
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("obs.npy");
    std::fs::write(&path, [&prefix, bytes].concat()).unwrap();
    drop(read_log(&(&path).into(), &LogOptions::default()).map_err(|error| error.to_string()));
});
