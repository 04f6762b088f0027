//! Presents the data layout messages of HDF5 2.0 to `hdf5-pure` as the version that it accepts.
//!
//! Version 5 of the message has the fields of version 4. It only widens the chunk sizes in the
//! chunk index, whose entry size the index declares itself.

use std::fs::File;

use hdf5_pure::{FormatError, ReadSeekSource, Source};
use hdf5_pure_format::__private::jenkins_lookup3;

const LAYOUT_MESSAGE_TYPE: u8 = 8;

pub(super) struct CompatibleSource(ReadSeekSource<File>);

impl CompatibleSource {
    pub(super) fn new(file: File) -> Result<Self, FormatError> {
        ReadSeekSource::new(file).map(Self)
    }
}

impl Source for CompatibleSource {
    fn len(&self) -> u64 {
        self.0.len()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FormatError> {
        self.0.read_at(offset, buffer)?;
        downgrade_layout_message(buffer);
        Ok(())
    }
}

/// Rewrites the layout version in `chunk`, if it is a complete chunk of an object header.
fn downgrade_layout_message(chunk: &mut [u8]) -> Option<()> {
    let (body, checksum) = chunk.split_last_chunk_mut::<4>()?;
    // The offset of the first message, and the possible sizes of a message header. It has two more
    // bytes if creation order is tracked, which only the first chunk declares.
    let (start, header_sizes): (usize, &[usize]) = match *body {
        [b'O', b'H', b'D', b'R', 2, flags, ..] => {
            let count_bytes = |flag: u8, size: usize| if flags & flag == 0 { 0 } else { size };
            let start = 6 + count_bytes(0x20, 16) + count_bytes(0x10, 4) + (1 << (flags & 3));
            (start, if flags & 4 == 0 { &[4] } else { &[6] })
        }
        [b'O', b'C', b'H', b'K', ..] => (4, &[4, 6]),
        _ => return None,
    };
    let offset = header_sizes.iter().find_map(|&size| find_layout_version(body, start, size))?;
    (jenkins_lookup3(body) == u32::from_le_bytes(*checksum)).then(|| {
        body[offset] = 4;
        *checksum = jenkins_lookup3(body).to_le_bytes();
    })
}

/// Returns the offset of the version byte of a version 5 layout among the messages from `offset`.
fn find_layout_version(body: &[u8], mut offset: usize, header_size: usize) -> Option<usize> {
    loop {
        let &[message_type, low, high] = body.get(offset..)?.first_chunk()?;
        offset += header_size;
        if message_type == LAYOUT_MESSAGE_TYPE && body.get(offset) == Some(&5) {
            return Some(offset);
        }
        offset += usize::from(u16::from_le_bytes([low, high]));
    }
}
