//! A recording as an environment. It executes nothing, and holds one episode in memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use rungs_packet::Fault;
use rungs_packet::extend::{Environment, Rollouts, Spaces, StepResult};
use serde::de::DeserializeOwned;

use super::format::{ARCHIVE_FILE, Episode, FORMAT_VERSION, Header, PARTY, check_spaces};

const MAX_LINE_MEGABYTES: u64 = 64;

pub(crate) struct Playback {
    reader: Box<dyn BufRead>,
    line_number: u64,
    spaces: Spaces,
    episode: Episode,
    /// The number of steps of `episode` that were returned.
    step_count: usize,
}

impl Playback {
    /// Opens the recording of the finished run in `directory`.
    pub(crate) fn open_archive(directory: &Path) -> Result<Self, Fault> {
        let file = File::open(directory.join(ARCHIVE_FILE)).map_err(|e| Fault::new(PARTY, e))?;
        Self::from_reader(GzDecoder::new(file))
    }

    pub(super) fn from_reader(reader: impl Read + 'static) -> Result<Self, Fault> {
        let mut playback = Self {
            reader: Box::new(BufReader::new(reader)),
            line_number: 0,
            spaces: Spaces::default(),
            episode: Episode::default(),
            step_count: 0,
        };
        let Some(Header { format: FORMAT_VERSION, spaces }) = playback.read_line()? else {
            return Err(playback.make_fault(format!("expected format {FORMAT_VERSION}")));
        };
        check_spaces(&spaces).map_err(|cause| playback.make_fault(cause))?;
        Ok(Self { spaces, ..playback })
    }

    /// Returns whether a recording raised `fault`.
    pub(crate) fn is_party(fault: &Fault) -> bool {
        fault.party.starts_with(PARTY)
    }

    fn make_fault(&self, cause: impl ToString) -> Fault {
        Fault::new(format!("{PARTY} (line {})", self.line_number), cause)
    }

    fn make_mismatch_fault(&self) -> Fault {
        self.make_fault("the actions differ, so the program or a component has changed")
    }

    fn read_line<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Fault> {
        let (mut line, limit) = (Vec::new(), MAX_LINE_MEGABYTES << 20);
        self.line_number += 1;
        match self.reader.by_ref().take(limit).read_until(b'\n', &mut line) {
            Ok(0) => Ok(None),
            Ok(length) if length as u64 == limit => {
                Err(self.make_fault(format!("over the limit of {MAX_LINE_MEGABYTES} MB")))
            }
            Ok(_) => serde_json::from_slice(&line).map_err(|error| self.make_fault(error)),
            Err(error) => Err(self.make_fault(error)),
        }
    }

    /// Starts the next episode, which must have `seed`. Returns `None` if there is none.
    pub(super) fn start_episode(&mut self, seed: u32) -> Result<Option<Vec<u32>>, Fault> {
        if self.step_count < self.episode.rollout.actions.len() {
            return Err(self.make_mismatch_fault());
        }
        let Some(episode) = self.read_line::<Episode>()? else { return Ok(None) };
        let mut rollouts = Rollouts { episodes: vec![episode.rollout] };
        rollouts.check_spaces(&self.spaces).map_err(|cause| self.make_fault(cause))?;
        let rollout = rollouts.episodes.remove(0);
        if episode.seed != seed {
            return Err(self.make_mismatch_fault());
        }
        (self.episode, self.step_count) = (Episode { rollout, ..episode }, 0);
        Ok(Some(self.get_observation()))
    }

    fn get_observation(&self) -> Vec<u32> {
        let width = self.spaces.observation.len();
        self.episode.rollout.observations[self.step_count * width..][..width].to_vec()
    }
}

impl Environment for Playback {
    fn spaces(&self) -> &Spaces {
        &self.spaces
    }

    fn reset(&mut self, seed: u32) -> Result<Vec<u32>, Fault> {
        self.start_episode(seed)?.ok_or_else(|| self.make_mismatch_fault())
    }

    fn step(&mut self, action: u32) -> Result<StepResult, Fault> {
        let Episode { rollout, truncated, .. } = &self.episode;
        if rollout.actions.get(self.step_count) != Some(&action) {
            return Err(self.make_mismatch_fault());
        }
        self.step_count += 1;
        let is_last = self.step_count == rollout.actions.len();
        Ok(StepResult {
            observation: self.get_observation(),
            reward: rollout.rewards[self.step_count - 1],
            terminated: is_last && rollout.terminated,
            truncated: is_last && *truncated,
        })
    }
}
