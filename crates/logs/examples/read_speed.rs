//! Prints the shortest of several wall-clock times, in seconds, to read a log into episodes.
//! `benchmarks/read_speed.py` runs it.

use std::time::{Duration, Instant};

use rungs_logs::{LogOptions, read_log};

const REPEAT_COUNT: usize = 7;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: read_speed LOG")?;
    let mut shortest = Duration::MAX;
    for _ in 0..REPEAT_COUNT {
        let start = Instant::now();
        let _log = read_log(&(&path).into(), &LogOptions::default())?;
        shortest = shortest.min(start.elapsed());
    }
    println!("{}", shortest.as_secs_f64());
    Ok(())
}
