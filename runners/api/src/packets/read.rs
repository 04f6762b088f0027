//! Streams packets from a file, a run directory or stdin, in any JSON layout.

use std::io::{self, BufRead, BufReader, Read};
use std::{fmt, fs::File, path::Path, sync::Arc};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use rungs_harness::RunDirectory;
use rungs_packet::{
    MAX_MEGABYTES, Sealed, ValidationError, check_size_limits, format_syntax_error,
};
use serde_json::Value;

use crate::error::ensure_input;
use crate::{Error, Result};

/// The number of bytes read ahead for parallel parsing.
const BATCH_BYTES: usize = 1 << 19;

/// The file and line at which a packet starts.
#[derive(Debug, Clone)]
pub struct PacketLocation {
    file: Arc<str>,
    /// The index of the file within the source.
    pub(super) file_index: usize,
    line: usize,
}

impl fmt::Display for PacketLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}", self.file, self.line)
    }
}

/// Applies `prepare` to each packet of `source`, or to its validation error, and passes the result
/// to `visit`. `prepare` runs in parallel, and `visit` in source order.
pub(super) fn for_each_packet<T: Send, E: From<Error>>(
    source: &Path,
    prepare: impl Fn(Result<Sealed, ValidationError>) -> T + Sync,
    mut visit: impl FnMut(PacketLocation, T) -> Result<(), E>,
) -> Result<(), E> {
    let files = if source.is_dir() {
        RunDirectory::open(source)
            .map_err(Error::from)?
            .rungs()
            .iter()
            .map(rungs_harness::StoredRung::get_packets_path)
            .collect()
    } else {
        vec![source.to_owned()]
    };
    for (file_index, path) in files.iter().enumerate() {
        let mut reader = ObjectReader::open_file(path, file_index)?;
        while let Some(batch) = reader.read_batch() {
            let prepared = batch.into_par_iter().map(|object| {
                let (location, text) = object?;
                let packet = parse_packet(text.trim_ascii_end(), &location)?;
                Ok::<_, Error>((location, prepare(packet)))
            });
            for prepared in prepared.collect::<Vec<_>>() {
                let (location, item) = prepared?;
                visit(location, item)?;
            }
        }
    }
    Ok(())
}

/// The start location and the raw text of a JSON object.
type RawObject = (PacketLocation, Vec<u8>);

/// Reads the JSON objects of one file, which may be elements of an array.
struct ObjectReader {
    text: BufReader<Box<dyn Read>>,
    location: PacketLocation,
    in_array: bool,
    has_object: bool,
}

impl ObjectReader {
    fn open_file(path: &Path, file_index: usize) -> Result<Self> {
        let (file, bytes): (_, Box<dyn Read>) = if path == Path::new("-") {
            ("stdin".into(), Box::new(io::stdin().lock()))
        } else {
            let file = path.display().to_string();
            let opened = File::open(path)
                .map_err(|error| Error::input(format!("cannot read {file}: {error}")))?;
            (file, Box::new(opened))
        };
        let text = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes);
        let text = BufReader::with_capacity(BATCH_BYTES, Box::new(text) as Box<dyn Read>);
        Ok(Self {
            text,
            location: PacketLocation { file: file.into(), file_index, line: 1 },
            in_array: false,
            has_object: false,
        })
    }

    /// Reads a batch of objects, of which the last may be an error. Never blocks to fill the batch.
    fn read_batch(&mut self) -> Option<Vec<Result<RawObject>>> {
        let (mut batch, mut remaining_bytes) = (Vec::new(), BATCH_BYTES);
        while let Some(object) = self.read_object().transpose() {
            remaining_bytes =
                object.as_ref().map_or(0, |(_, text)| remaining_bytes.saturating_sub(text.len()));
            batch.push(object);
            if remaining_bytes == 0 || self.text.buffer().trim_ascii_start().is_empty() {
                break;
            }
        }
        Some(batch).filter(|batch| !batch.is_empty())
    }

    fn read_object(&mut self) -> Result<Option<RawObject>> {
        let Self { text, location, in_array, has_object } = self;
        while let Some(&next) = text
            .fill_buf()
            .map_err(|error| Error::input(format!("cannot read {}: {error}", location.file)))?
            .first()
        {
            match (next, *in_array) {
                (b'{', _) => {
                    let (start, object) = (
                        location.clone(),
                        read_to_closing_brace(text)
                            .map_err(|error| error.with_context(&location))?,
                    );
                    location.line += object.iter().filter(|&&byte| byte == b'\n').count();
                    *has_object = true;
                    return Ok(Some((start, object)));
                }
                (b'[', false) | (b']', true) => *in_array = !*in_array,
                (b'\n', _) => location.line += 1,
                (b' ' | b'\t' | b'\r', _) | (b',', true) => {}
                _ => {
                    return Err(Error::input(format!(
                        "{location}: expected a packet, which is a JSON object"
                    )));
                }
            }
            text.consume(1);
        }
        ensure_input!(!*in_array, "{location}: the list of packets is truncated");
        ensure_input!(*has_object, "{} holds no packet", location.file);
        Ok(None)
    }
}

/// Reads `text` up to and including the brace that matches the next opening brace.
fn read_to_closing_brace(text: &mut impl BufRead) -> Result<Vec<u8>> {
    let (mut object, mut depth) = (Vec::new(), 0);
    let (mut quoted, mut escaped) = (false, false);
    loop {
        let buffer = text.fill_buf().map_err(Error::input)?;
        let end = buffer.iter().position(|&byte| {
            match (byte, quoted) {
                (b'"', _) if !escaped => quoted = !quoted,
                (b'{', false) => depth += 1,
                (b'}', false) => depth -= 1,
                _ => {}
            }
            escaped = byte == b'\\' && !escaped;
            // A JSON string cannot contain a newline, so stop and let the parser report the error.
            depth == 0 || (quoted && byte == b'\n')
        });
        let consumed = end.map_or(buffer.len(), |end| end + 1);
        object.extend_from_slice(&buffer[..consumed]);
        text.consume(consumed);
        if end.is_some() || consumed == 0 || object.len() > MAX_MEGABYTES << 20 {
            return check_size_limits(&object).map(|()| object).map_err(Error::input);
        }
    }
}

/// Parses `object`. The outer error is for invalid JSON, and the inner for an invalid packet.
fn parse_packet(
    object: &[u8],
    location: &PacketLocation,
) -> Result<Result<Sealed, ValidationError>> {
    if let Ok(Ok(packet)) = str::from_utf8(object).map(Sealed::from_json) {
        return Ok(Ok(packet));
    }
    let value = serde_json::from_slice::<Value>(object).map_err(|error| {
        // The parser counts lines from the start of the object.
        let location =
            PacketLocation { line: location.line + error.line().max(1) - 1, ..location.clone() };
        Error::input(format!("{location}: not valid JSON: {}", format_syntax_error(object, &error)))
    })?;
    Ok(Sealed::from_value(value))
}
