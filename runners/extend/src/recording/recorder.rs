//! Journals the episodes of a live environment.
//!
//! An episode is written at the next reset, so one that ends in a fault is never written.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use flate2::{Compression, write::GzEncoder};
use rungs_harness::{Error, write_file_atomically};
use rungs_packet::Fault;
use rungs_packet::extend::{Environment, Rollout, Spaces, StepResult};
use serde::Serialize;

use super::format::{
    ARCHIVE_FILE, Episode, FORMAT_VERSION, Header, JOURNAL_FILE, PARTY, check_spaces,
};
use super::playback::Playback;

/// An environment that first returns the episodes of an earlier attempt, and then live ones.
pub(crate) struct Recorder<'a> {
    environment: &'a mut dyn Environment,
    directory: PathBuf,
    /// `None` after the last recorded episode.
    playback: Option<Playback>,
    /// `None` until the first live episode is complete.
    journal: Option<File>,
    /// The live episode in progress.
    episode: Option<Episode>,
}

/// Truncates the file at `path` after its last complete line, and returns a reader of the rest.
fn open_complete_lines(path: &Path) -> io::Result<Option<io::Take<File>>> {
    let file = File::options().read(true).write(true).open(path)?;
    let (mut reader, mut line, mut length) = (BufReader::new(&file), Vec::new(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        length += line.len() as u64;
        line.clear();
    }
    file.set_len(length)?;
    Ok((length > 0).then_some(File::open(path)?.take(length)))
}

fn append_line(file: &mut File, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    file.write_all(&line)
}

impl<'a> Recorder<'a> {
    /// Creates a recorder that continues the recording in the staging `directory`, if there is one.
    pub(crate) fn open_directory(
        directory: &Path,
        environment: &'a mut dyn Environment,
    ) -> Result<Self, Error> {
        check_spaces(environment.spaces())
            .map_err(|cause| Error::Input(format!("invalid spaces: {cause}")))?;
        let path = directory.join(JOURNAL_FILE);
        let playback = if directory.join(ARCHIVE_FILE).exists() {
            Some(Playback::open_archive(directory)?)
        } else if path.exists() {
            let lines = open_complete_lines(&path).map_err(Error::wrap_read_error(&path))?;
            lines.map(Playback::from_reader).transpose()?
        } else {
            None
        };
        if playback.as_ref().is_some_and(|playback| playback.spaces() != environment.spaces()) {
            return Err(Error::Input(format!(
                "cannot resume {}: the environment's spaces have changed since it was started",
                directory.display()
            )));
        }
        Ok(Self {
            environment,
            directory: directory.to_owned(),
            playback,
            journal: None,
            episode: None,
        })
    }

    /// Journals the last episode, and replaces the journal with its compressed form.
    pub(crate) fn finish_recording(mut self) -> Result<(), Error> {
        self.write_episode()?;
        let (path, archive) =
            (self.directory.join(JOURNAL_FILE), self.directory.join(ARCHIVE_FILE));
        if !path.exists() {
            return Ok(());
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
        let copied = File::open(&path).and_then(|mut file| io::copy(&mut file, &mut encoder));
        let bytes = copied.and_then(|_| encoder.finish()).map_err(Error::wrap_read_error(&path))?;
        write_file_atomically(&archive, &bytes)?;
        fs::remove_file(&path).map_err(Error::wrap_write_error(&path))
    }

    fn write_episode(&mut self) -> Result<(), Fault> {
        let Some(episode) = self.episode.take() else { return Ok(()) };
        let path = self.directory.join(JOURNAL_FILE);
        let mut append_episode = || {
            let journal = match &mut self.journal {
                Some(journal) => journal,
                None => {
                    let mut file = File::options().append(true).create(true).open(&path)?;
                    if file.metadata()?.len() == 0 {
                        let spaces = self.environment.spaces().clone();
                        append_line(&mut file, &Header { format: FORMAT_VERSION, spaces })?;
                    }
                    self.journal.insert(file)
                }
            };
            append_line(journal, &episode)
        };
        append_episode().map_err(|error| Fault::new(PARTY, Error::wrap_write_error(&path)(error)))
    }
}

impl Environment for Recorder<'_> {
    fn spaces(&self) -> &Spaces {
        self.environment.spaces()
    }

    fn reset(&mut self, seed: u32) -> Result<Vec<u32>, Fault> {
        self.write_episode()?;
        if let Some(playback) = &mut self.playback {
            match playback.start_episode(seed)? {
                Some(observation) => return Ok(observation),
                None => self.playback = None,
            }
        }
        let observation = self.environment.reset(seed)?;
        let rollout = Rollout { observations: observation.clone(), ..Rollout::default() };
        self.episode = Some(Episode { seed, rollout, truncated: false });
        Ok(observation)
    }

    fn step(&mut self, action: u32) -> Result<StepResult, Fault> {
        if let Some(playback) = &mut self.playback {
            return playback.step(action);
        }
        let result = self.environment.step(action)?;
        if let Some(Episode { rollout, truncated, .. }) = &mut self.episode {
            rollout.observations.extend(&result.observation);
            rollout.actions.push(action);
            rollout.rewards.push(result.reward);
            (rollout.terminated, *truncated) = (result.terminated, result.truncated);
        }
        Ok(result)
    }
}
