//! Line-by-line reading and validation of `packets.jsonl`.

use std::{
    collections::VecDeque,
    fmt::Display,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use rungs_packet::run::{Plan, Tally};
use rungs_packet::{
    Digest, MAX_MEGABYTES, Packet, Payload, Sealed, ValidationError, check_size_limits,
};

use crate::{Error, files::open_regular_file};

/// The maximum read-ahead, which is validated in parallel.
const BATCH_BYTES: u64 = 1 << 19;

/// A JSON Lines reader that tracks the line number for error messages.
pub(super) struct LineReader {
    path: PathBuf,
    reader: BufReader<File>,
    line_number: u64,
}

impl LineReader {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let reader = BufReader::with_capacity(1 << 16, open_regular_file(path)?);
        Ok(Self { path: path.to_owned(), reader, line_number: 0 })
    }

    pub(super) fn make_error(&self, cause: impl Display) -> Error {
        self.make_error_at(self.line_number, cause)
    }

    fn make_error_at(&self, line: u64, cause: impl Display) -> Error {
        Error::Check(format!("{}, line {line}: {cause}", self.path.display()))
    }

    /// Reads the next line, including its terminator. Returns `None` at EOF.
    pub(super) fn read_line(&mut self) -> Result<Option<String>, Error> {
        let mut line = String::new();
        self.line_number += 1;
        let read = self.reader.by_ref().take((MAX_MEGABYTES as u64) << 20).read_line(&mut line);
        read.map_err(|error| self.make_error(error))?;
        if !line.is_empty() && !line.ends_with('\n') {
            return Err(
                self.make_error(format!("the line is truncated or exceeds {MAX_MEGABYTES} MB"))
            );
        }
        check_size_limits(line.as_bytes()).map_err(|error| self.make_error(error))?;
        Ok(Some(line).filter(|line| !line.is_empty()))
    }
}

/// Extracts the packet kind from `line` without parsing it. `kind` is always written first.
pub(super) fn peek_kind(line: &str) -> &str {
    let rest = line.strip_prefix(r#"{"kind":""#).unwrap_or_default();
    rest.split('"').next().unwrap_or_default()
}

/// Which packets of a section are validated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ValidationMode {
    /// Only plans and tallies.
    TerminatorsOnly,
    /// All packets, including their digests and parents.
    Full,
}

/// A packet that ends a section.
pub(super) enum SectionTerminator {
    Plan(Packet<Plan>),
    Tally(Packet<Tally>),
}

/// The fields of an individually valid packet that are needed for provenance checks.
pub(super) struct ValidatedPacket {
    pub digest: Digest,
    pub registration: Digest,
    pub parents: Vec<Digest>,
    pub terminator: Option<SectionTerminator>,
}

impl ValidatedPacket {
    /// Parses and validates `line`. Returns `None` if `mode` skips it.
    fn from_line(line: &str, mode: ValidationMode) -> Result<Option<Self>, ValidationError> {
        if mode == ValidationMode::TerminatorsOnly
            && ![Plan::KIND, Tally::KIND].contains(&peek_kind(line))
        {
            return Ok(None);
        }
        let sealed = Sealed::from_json(line)?;
        let terminator = match sealed.kind.as_str() {
            Plan::KIND => Some(SectionTerminator::Plan(sealed.open()?)),
            Tally::KIND => Some(SectionTerminator::Tally(sealed.open()?)),
            _ => sealed.validate_contents().map(|()| None)?,
        };
        let Sealed { digest, registration, parents, .. } = sealed;
        Ok(Some(Self { digest, registration, parents, terminator }))
    }
}

/// A line's text, and its packet unless validation was skipped.
type ValidatedLine = (String, Option<ValidatedPacket>);

/// Validates lines in read-ahead batches, and yields lines and errors in file order.
pub(super) struct ValidatingReader {
    lines: LineReader,
    buffer: VecDeque<Result<ValidatedLine, Error>>,
    pub mode: ValidationMode,
    /// The number of lines requested so far; `offset` is their total size in bytes.
    pub line_number: u64,
    pub offset: u64,
}

impl ValidatingReader {
    pub(super) fn open(path: &Path, mode: ValidationMode) -> Result<Self, Error> {
        let lines = LineReader::open(path)?;
        Ok(Self { lines, buffer: VecDeque::new(), mode, line_number: 0, offset: 0 })
    }

    pub(super) fn make_error(&self, cause: impl Display) -> Error {
        self.lines.make_error_at(self.line_number, cause)
    }

    pub(super) fn read_line(&mut self) -> Result<Option<ValidatedLine>, Error> {
        if self.buffer.is_empty() {
            self.read_ahead();
        }
        self.line_number += 1;
        let line = self.buffer.pop_front().transpose()?;
        self.offset += line.as_ref().map_or(0, |(text, _)| text.len() as u64);
        Ok(line)
    }

    fn read_ahead(&mut self) {
        // Read ahead no more than has been consumed, so that opening 1,000 shards is cheap.
        let (mut batch, mut remaining_bytes) = (Vec::new(), self.offset.clamp(1, BATCH_BYTES));
        while remaining_bytes > 0
            && let Some(line) = self.lines.read_line().transpose()
        {
            remaining_bytes =
                line.as_ref().map_or(0, |text| remaining_bytes.saturating_sub(text.len() as u64));
            batch.push((self.lines.line_number, line));
        }
        let validate_line = |(line_number, line): (u64, Result<String, Error>)| {
            let text = line?;
            let packet = ValidatedPacket::from_line(&text, self.mode);
            Ok((text, packet.map_err(|error| self.lines.make_error_at(line_number, error))?))
        };
        let validated: Vec<_> = match self.mode {
            ValidationMode::TerminatorsOnly => batch.into_iter().map(validate_line).collect(),
            ValidationMode::Full => batch.into_par_iter().map(validate_line).collect(),
        };
        self.buffer = validated.into();
    }
}
