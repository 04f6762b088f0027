//! Fuzzes the log reader with a file of any format. Without a diagnosis, it is faster than `table`.
#![no_main]

use rungs_logs::{LogOptions, read_log};

libfuzzer_sys::fuzz_target!(init: rungs_fuzz::ignore_caught_dependency_panics(), |bytes: &[u8]| {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("obs");
    std::fs::write(&path, bytes).unwrap();
    drop(read_log(&(&path).into(), &LogOptions::default()).map_err(|error| error.to_string()));
});
