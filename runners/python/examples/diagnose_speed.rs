//! Times the Rust call behind `rungs.diagnose`, for `benchmarks/python_diagnose.py`.
//!
//! Usage: `diagnose_speed COLUMNS.json`. For each input line, prints one call's time in seconds.

use std::{collections::BTreeMap, env, error::Error, fs, io, time::Instant};

use rungs_api::diagnose::{Array, LogOptions, Settings, Source, diagnose_log};
use serde::Deserialize;

/// A matrix, flattened, and its width.
#[derive(Deserialize)]
#[serde(untagged)]
enum Column {
    Integers(Vec<i64>, usize),
    Doubles(Vec<f64>, usize),
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = env::args_os().nth(1).ok_or("missing argument COLUMNS.json")?;
    let columns: BTreeMap<String, Column> = serde_json::from_slice(&fs::read(file)?)?;
    let arrays = columns.iter().map(|(name, column)| match column {
        Column::Integers(values, width) => (name.clone(), Array::Integers(values, *width)),
        Column::Doubles(values, width) => (name.clone(), Array::Doubles(values, *width)),
    });
    let source = Source::Columns(arrays.collect());
    for _ in io::stdin().lines() {
        let started = Instant::now();
        diagnose_log(&source, &LogOptions::default(), &Settings::default())?;
        println!("{}", started.elapsed().as_secs_f64());
    }
    Ok(())
}
