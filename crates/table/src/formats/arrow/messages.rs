//! The messages of an Arrow IPC file or stream. They are indexed before any is decoded, so that
//! their sizes can be checked and several can be decompressed at once.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::{MetadataVersion, reader, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;

use crate::allocation::require_memory;
use crate::error::{Error, ErrorKind};

/// The marker that precedes the length of a message, since Arrow 0.15.
const CONTINUATION: [u8; 4] = [0xff; 4];
/// Decoded sizes below this are covered by the slack of the other memory checks.
const UNCHECKED_BYTES: usize = 16 << 20;

fn convert_error(error: impl ToString) -> Error {
    ErrorKind::Malformed("Arrow", error.to_string()).into()
}

pub(super) struct Message {
    metadata: Vec<u8>,
    body_offset: u64,
    body_bytes: u64,
    /// The number of rows of a record batch, or `None` for a dictionary.
    pub row_count: Option<usize>,
}

pub(super) struct IpcFile {
    path: PathBuf,
    pub schema: SchemaRef,
    /// The dictionaries and the record batches, in the order of decoding.
    pub messages: Vec<Message>,
}

fn read_range(file: &File, offset: u64, length: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    read_range_into(file, offset, length, &mut bytes).map(|()| bytes)
}

/// Sets `bytes` to `length` bytes at `offset`. A corrupt length is detected before it is allocated.
fn read_range_into(
    mut file: &File,
    offset: u64,
    length: u64,
    bytes: &mut Vec<u8>,
) -> Result<(), Error> {
    if offset.saturating_add(length) > file.metadata()?.len() {
        return Err(convert_error("the file is truncated"));
    }
    bytes.clear();
    bytes.reserve_exact(length as usize);
    file.seek(SeekFrom::Start(offset))?;
    file.take(length).read_to_end(bytes)?;
    Ok(())
}

/// Reads the metadata of the message at `offset`, or returns `None` at the end of a stream.
fn read_message(file: &File, mut offset: u64) -> Result<Option<Message>, Error> {
    if offset == file.metadata()?.len() {
        return Ok(None);
    }
    offset += if read_range(file, offset, 4)? == CONTINUATION { 4 } else { 0 };
    let length =
        read_range(file, offset, 4)?.iter().rfold(0, |length, &byte| length << 8 | u64::from(byte));
    if length == 0 {
        return Ok(None);
    }
    let metadata = read_range(file, offset + 4, length)?;
    let header = root_as_message(&metadata).map_err(convert_error)?;
    let row_count = header.header_as_record_batch().map(|batch| batch.length() as usize);
    let body_bytes = u64::try_from(header.bodyLength()).map_err(convert_error)?;
    Ok(Some(Message { metadata, body_offset: offset + 4 + length, body_bytes, row_count }))
}

/// Checks that the bodies of `messages` fit in memory.
pub(super) fn check_decoded_size(messages: &[Message]) -> Result<(), Error> {
    check_size(
        messages.iter().map(|message| message.body_bytes as usize).fold(0, usize::saturating_add),
    )
}

/// Checks that `byte_count` more bytes fit in memory, unless they are few.
pub(super) fn check_size(byte_count: usize) -> Result<(), Error> {
    if byte_count > UNCHECKED_BYTES { Ok(require_memory(byte_count)?) } else { Ok(()) }
}

impl IpcFile {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let (file, mut messages) = (File::open(path)?, Vec::new());
        let schema = if read_range(&file, 0, 4)? == CONTINUATION {
            let mut offset = 0;
            while let Some(message) = read_message(&file, offset)? {
                offset = message.body_offset.saturating_add(message.body_bytes);
                messages.push(message);
            }
            let first =
                (!messages.is_empty()).then(|| messages.remove(0)).ok_or(ErrorKind::Empty)?;
            root_as_message(&first.metadata)
                .map_err(convert_error)?
                .header_as_schema()
                .map(try_fb_to_schema)
        } else {
            let end = file.metadata()?.len().saturating_sub(10);
            let trailer = read_range(&file, end, 10)?.try_into().unwrap_or_default();
            let length = reader::read_footer_length(trailer).map_err(convert_error)? as u64;
            let bytes = read_range(&file, end.saturating_sub(length), length)?;
            let footer = root_as_footer(&bytes).map_err(convert_error)?;
            for block in
                [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten()
            {
                messages.extend(read_message(&file, block.offset() as u64)?);
            }
            footer.schema().map(try_fb_to_schema)
        };
        let schema =
            schema.ok_or_else(|| convert_error("the schema is missing"))?.map_err(convert_error)?;
        Ok(Self { path: path.to_owned(), schema: Arc::new(schema), messages })
    }

    /// Reads the body of `message` into `body`, and checks that the buffers
    /// of its `batch` fit in memory.
    fn read_body(
        &self,
        message: &Message,
        batch: arrow_ipc::RecordBatch<'_>,
        mut body: Vec<u8>,
    ) -> Result<Buffer, Error> {
        let file = File::open(&self.path)?;
        read_range_into(&file, message.body_offset, message.body_bytes, &mut body)?;
        if batch.compression().is_some() {
            // A compressed buffer starts with its decoded length, or -1 if it is stored as is.
            let buffers =
                batch.buffers().into_iter().flatten().filter(|buffer| buffer.length() >= 8);
            let lengths = buffers.filter_map(|buffer| {
                usize::try_from(i64::from_le_bytes(
                    *body.get(buffer.offset() as usize..)?.first_chunk()?,
                ))
                .ok()
            });
            check_size(lengths.fold(0, usize::saturating_add))?;
        }
        Ok(Buffer::from_vec(body))
    }

    pub(super) fn read_dictionary(
        &self,
        message: &Message,
        dictionaries: &mut HashMap<i64, ArrayRef>,
    ) -> Result<(), Error> {
        let header = root_as_message(&message.metadata).map_err(convert_error)?;
        let dictionary = header.header_as_dictionary_batch();
        let (dictionary, batch) = dictionary
            .zip(dictionary.and_then(|dictionary| dictionary.data()))
            .ok_or_else(|| convert_error("a message is neither a record batch nor a dictionary"))?;
        let body = self.read_body(message, batch, Vec::new())?;
        reader::read_dictionary(&body, dictionary, &self.schema, dictionaries, &header.version())
            .map_err(convert_error)
    }

    /// Reads the record batch of `message` into `buffer`, whose allocation is reused.
    pub(super) fn read_batch<'m>(
        &self,
        message: &'m Message,
        buffer: Vec<u8>,
    ) -> Result<EncodedBatch<'m>, Error> {
        let root = root_as_message(&message.metadata).map_err(convert_error)?;
        let header = root
            .header_as_record_batch()
            .ok_or_else(|| convert_error("expected a record batch"))?;
        let body = self.read_body(message, header, buffer)?;
        Ok(EncodedBatch { schema: self.schema.clone(), header, version: root.version(), body })
    }
}

/// A record batch in memory, whose columns are decompressed on demand.
pub(super) struct EncodedBatch<'m> {
    schema: SchemaRef,
    header: arrow_ipc::RecordBatch<'m>,
    version: MetadataVersion,
    body: Buffer,
}

impl EncodedBatch<'_> {
    pub(super) fn row_count(&self) -> usize {
        self.header.length() as usize
    }

    pub(super) fn byte_count(&self) -> usize {
        self.body.len()
    }

    /// Decodes the columns whose indices are in `projection`.
    pub(super) fn decode_columns(
        &self,
        dictionaries: &HashMap<i64, ArrayRef>,
        projection: &[usize],
    ) -> Result<RecordBatch, Error> {
        let Self { schema, header, version, body } = self;
        reader::read_record_batch(
            body,
            *header,
            schema.clone(),
            dictionaries,
            Some(projection),
            version,
        )
        .map_err(convert_error)
    }

    /// Returns the allocation of the body, for another batch.
    pub(super) fn into_buffer(self) -> Vec<u8> {
        self.body.into_vec().unwrap_or_default()
    }
}
