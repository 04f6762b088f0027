//! Fuzzes the log, trial and result readers with a table of any format, and diagnoses each accepted log.
#![no_main]

use rungs_logs::{LogOptions, RowOptions, Source, read_log, read_results, read_trials};

libfuzzer_sys::fuzz_target!(init: rungs_fuzz::ignore_caught_dependency_panics(), |bytes: &[u8]| {
    // A `.npy` array is named after its file.
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("obs");
    std::fs::write(&path, bytes).unwrap();
    let source = Source::from(&path);
    let rows = RowOptions::default();
    let mut options =
        LogOptions { sequences: (bytes.len() % 8 == 0).then_some(true), ..Default::default() };
    options.read.skip_ragged = bytes.len() % 2 == 1;
    let log = read_log(&source, &options).map(|(episodes, report)| {
        drop(report.format_lines());
        rungs_dial_url::diagnose_episodes(&episodes, &Default::default())
            .map_err(|error| error.to_string())
    });
    let errors = [
        log.err(),
        read_trials(&source, &Default::default(), &rows, Default::default()).err(),
        read_results(&source, &Default::default(), &rows, Default::default()).err(),
    ];
    errors.iter().flatten().for_each(|error| drop(error.to_string()));
});
