//! Logs sampled from a world, in the form that `rungs diagnose` reads.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use rungs_dial_url_ladder::{MAX_ROWS, load_world};
use rungs_packet::dial::{Column, Episodes, Values};
use rungs_stats::Seed;
use rungs_worlds::finite::World;

use crate::Result;
use crate::error::ensure_input;

pub use rungs_worlds::finite::Behaviour;

/// The approximate number of rows sampled per chunk.
const CHUNK_ROWS: u32 = 1 << 18;

/// A validated configuration for sampling a log.
#[derive(Debug)]
pub struct Simulation {
    world: World,
    episodes: u32,
    steps: u32,
    behaviour: Behaviour,
    seed: Seed,
}

impl Simulation {
    /// Loads `world`, which is a `.pomdp` file or a built-in name. With `reveal`, its state is the
    /// observation.
    ///
    /// # Errors
    /// If `world` cannot be loaded, `episodes` is 0, or `steps` is out of range.
    pub fn new(
        world: &Path,
        reveal: bool,
        [episodes, steps]: [u32; 2],
        behaviour: Behaviour,
        seed: &str,
    ) -> Result<Self> {
        ensure_input!(
            episodes > 0 && (1..=MAX_ROWS).contains(&steps.into()),
            "a log must have at least 1 episode, of 1 to {MAX_ROWS} steps"
        );
        let world = load_world(world)?;
        let seed = Seed::new(seed);
        let world = if reveal { world.into_fully_observable() } else { world };
        Ok(Self {
            world: world.sample_instance(&mut seed.derive_child("world").to_stream()),
            episodes,
            steps,
            behaviour,
            seed,
        })
    }

    /// Calls `write_row` with the column names and the cells of each step.
    ///
    /// # Errors
    /// Returns the first error of `write_row`.
    pub fn for_each_row(
        &self,
        mut write_row: impl FnMut(&[String], &[Cow<str>]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut stream = self.seed.derive_child("episodes").to_stream();
        let episodes_per_chunk = (CHUNK_ROWS / self.steps).max(1);
        for first in (0..self.episodes).step_by(episodes_per_chunk as usize) {
            let log = self.world.sample_episodes(
                episodes_per_chunk.min(self.episodes - first),
                self.steps,
                self.behaviour,
                &mut stream,
            );
            let (names, mut cells) = (list_column_names(&log), Vec::new());
            for (episode, span) in (first..self.episodes).zip(log.iter_row_ranges()) {
                for row in span.start..span.end - 1 {
                    cells.clear();
                    cells.extend(
                        [episode as usize, row - span.start].map(|count| count.to_string().into()),
                    );
                    cells.extend(iter_step_columns(&log).map(|column| format_cell(column, row)));
                    cells.extend(log.observation.iter().map(|column| format_cell(column, row + 1)));
                    cells.extend(
                        log.durations.iter().map(|times| times.values[row].to_string().into()),
                    );
                    write_row(&names, &cells)?;
                }
            }
        }
        Ok(())
    }
}

fn iter_step_columns(log: &Episodes) -> impl Iterator<Item = &Column> {
    log.observation.iter().chain(&log.action).chain(&log.reward)
}

fn list_column_names(log: &Episodes) -> Vec<String> {
    let mut names = vec!["episode".into(), "step".into()];
    names.extend(iter_step_columns(log).map(|column| column.name.clone()));
    names.extend(log.observation.iter().map(|column| format!("next_{}", column.name)));
    names.extend(log.durations.iter().map(|_| "duration".into()));
    names
}

fn format_cell(column: &Column, row: usize) -> Cow<'_, str> {
    match &column.values {
        Values::Discrete { codes, labels } => Cow::Borrowed(&labels[codes[row] as usize]),
        Values::Continuous(values) => values[row].to_string().into(),
    }
}
