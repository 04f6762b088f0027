//! Text in blocks of complete lines, decompressed and decoded, with line endings normalized to
//! `\n`.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use memchr::{memchr, memchr_iter, memrchr};

use crate::error::{Error, ErrorKind, SourceLocation, quote_text};
use crate::limits;
use crate::options::ReadOptions;

/// Small enough that a block and its cell offsets fit in the CPU cache.
const BLOCK_BYTES: usize = 128 << 10;

/// The compression of a text file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// Returns the compression that the first bytes of a file indicate, if any.
    pub(super) fn from_magic(magic: &[u8]) -> Option<Self> {
        match magic {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second pattern is a skippable frame, with which `pzstd` starts a file.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    fn decode_stream(
        self,
        input: impl Read + Send + 'static,
    ) -> Result<Box<dyn Read + Send>, Error> {
        match self {
            Self::Gzip => Ok(Box::new(MultiGzDecoder::new(input))),
            #[cfg(feature = "zstd")]
            Self::Zstd => Ok(Box::new(zstd::Decoder::new(input)?)),
            #[cfg(not(feature = "zstd"))]
            Self::Zstd => Err(ErrorKind::FeatureDisabled("zstd".to_owned()).into()),
        }
    }
}

/// Checks that `compressed_bytes` may expand to `decoded_bytes`.
pub(super) fn check_expansion(compressed_bytes: u64, decoded_bytes: u64) -> Result<(), ErrorKind> {
    let limit = compressed_bytes.saturating_mul(limits::MAX_EXPANSION_RATIO);
    if decoded_bytes > limit.max(limits::EXPANSION_EXEMPT_BYTES) {
        return Err(ErrorKind::LimitExceeded(
            limits::MAX_EXPANSION_RATIO as usize,
            "for the expansion ratio of compressed data; decompress the file first",
        ));
    }
    Ok(())
}

pub(super) struct LineReader {
    input: Box<dyn Read + Send>,
    compression: Option<Compression>,
    /// For compressed input, the number of compressed bytes read.
    compressed_bytes: Arc<AtomicU64>,
    decoded_bytes: u64,
    /// Buffered, unconsumed text. The first `complete_bytes` bytes are complete lines.
    pending: Vec<u8>,
    complete_bytes: usize,
    after_carriage_return: bool,
    /// The number of the first pending line.
    line: u64,
}

impl LineReader {
    pub(super) fn new(
        input: impl Read + Send + 'static,
        compression: Option<Compression>,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let resolve_encoding = |name: &String| {
            let encoding = Encoding::for_label(name.as_bytes())
                .or_else(|| Encoding::for_label(name.replace('-', "").as_bytes()));
            encoding.ok_or_else(|| ErrorKind::InvalidOption(quote_text(name), "--encoding"))
        };
        let encoding = options.encoding.as_ref().map(resolve_encoding).transpose()?;
        let compressed_bytes = Arc::<AtomicU64>::default();
        let input: Box<dyn Read + Send> = match compression {
            Some(compression) => compression
                .decode_stream(CountingReader { input, count: compressed_bytes.clone() })?,
            None => Box::new(input),
        };
        let input = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input);
        Ok(Self {
            input: Box::new(input),
            compression,
            compressed_bytes,
            decoded_bytes: 0,
            pending: Vec::new(),
            complete_bytes: 0,
            after_carriage_return: false,
            line: 1,
        })
    }

    /// The number of the next line.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    /// Returns the next block without consuming it. The block is empty only at EOF.
    pub(super) fn peek_block(&mut self) -> Result<&[u8], Error> {
        while self.complete_bytes == 0 && self.fill_buffer()? {}
        Ok(&self.pending[..self.complete_bytes])
    }

    /// Consumes `byte_count` bytes of complete lines from the start of the peeked block.
    pub(super) fn skip_bytes(&mut self, byte_count: usize) {
        self.line += memchr_iter(b'\n', &self.pending[..byte_count]).count() as u64;
        self.pending.drain(..byte_count);
        self.complete_bytes -= byte_count;
    }

    /// Appends the next block to `text`, and returns `false` at EOF.
    pub(super) fn read_block(&mut self, text: &mut Vec<u8>) -> Result<bool, Error> {
        let block = self.peek_block()?;
        text.extend_from_slice(block);
        let byte_count = block.len();
        self.skip_bytes(byte_count);
        Ok(byte_count > 0)
    }

    fn fill_buffer(&mut self) -> Result<bool, Error> {
        let start = self.pending.len();
        let build_error =
            |kind: ErrorKind| Error::from(kind).with_location(SourceLocation::Line(self.line));
        // pandas and `json.dump` write a complete document on one line.
        let limit = match self.pending[..] {
            [b'[' | b'{', ..] if self.line == 1 => limits::MAX_DOCUMENT_BYTES,
            _ => limits::MAX_LINE_BYTES,
        };
        if start > limit {
            return Err(build_error(ErrorKind::LimitExceeded(limit, "bytes in a line")));
        }
        self.pending.resize(start + BLOCK_BYTES, 0);
        let mut filled = start;
        while filled < self.pending.len() {
            match self.input.read(&mut self.pending[filled..]) {
                Ok(0) => break,
                Ok(byte_count) => filled += byte_count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if self.compression.is_some() => {
                    let format =
                        if self.compression == Some(Compression::Gzip) { "gzip" } else { "zstd" };
                    return Err(ErrorKind::Malformed(format, error.to_string()).into());
                }
                Err(error) => return Err(error.into()),
            }
        }
        self.pending.truncate(filled);
        self.decoded_bytes += (filled - start) as u64;
        if self.compression.is_some() {
            check_expansion(self.compressed_bytes.load(Relaxed), self.decoded_bytes)
                .map_err(build_error)?;
        }
        if filled == start && start > 0 {
            self.pending.push(b'\n');
        }
        self.normalize_line_endings(start);
        self.complete_bytes =
            memrchr(b'\n', &self.pending[start..]).map_or(0, |last| start + last + 1);
        Ok(filled > start)
    }

    fn normalize_line_endings(&mut self, start: usize) {
        if !self.after_carriage_return && memchr(b'\r', &self.pending[start..]).is_none() {
            return;
        }
        let mut write_index = start;
        for read_index in start..self.pending.len() {
            let byte = self.pending[read_index];
            self.pending[write_index] = if byte == b'\r' { b'\n' } else { byte };
            write_index += usize::from(!(self.after_carriage_return && byte == b'\n'));
            self.after_carriage_return = byte == b'\r';
        }
        self.pending.truncate(write_index);
    }
}

struct CountingReader<R> {
    input: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input
            .read(buffer)
            .inspect(|&byte_count| _ = self.count.fetch_add(byte_count as u64, Relaxed))
    }
}
