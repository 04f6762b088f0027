//! The members of zip archives.

#[cfg(not(feature = "zip"))]
pub(super) use disabled::ZipFile;
#[cfg(feature = "zip")]
pub(super) use enabled::ZipFile;

use std::path::Path;

use crate::error::Error;

pub(super) const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// Returns the names of the files in the archive at `path`.
pub(super) fn list_zip_members(path: &Path) -> Result<Vec<String>, Error> {
    ZipFile::open(path)?.list_members()
}

/// Calls `visit` with the name and the content of each member of the zip archive at `path` whose
/// name satisfies `filter`, in the order of the central directory.
///
/// # Errors
/// Fails if the archive is corrupt, a member exceeds the expansion limit, or `visit` fails.
pub fn read_zip_members(
    path: &Path,
    filter: impl Fn(&str) -> bool,
    mut visit: impl FnMut(&str, Vec<u8>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut archive = ZipFile::open(path)?;
    for name in archive.list_members()?.iter().filter(|name| filter(name)) {
        visit(name, archive.read_member(name, usize::MAX)?)?;
    }
    Ok(())
}

#[cfg(feature = "zip")]
mod enabled {
    use std::fs::File;
    use std::io::{BufReader, Read};
    use std::path::Path;

    use zip::ZipArchive;

    use crate::allocation::require_memory;
    use crate::error::{Error, ErrorKind};
    use crate::formats::text::check_expansion;

    fn convert_error(error: impl ToString) -> Error {
        ErrorKind::Malformed("zip archive", error.to_string().replace("invalid Zip archive: ", ""))
            .into()
    }

    pub(crate) struct ZipFile {
        archive: ZipArchive<BufReader<File>>,
        file_bytes: u64,
        /// The total size of the members that were read.
        decoded_bytes: u64,
    }

    impl ZipFile {
        pub(crate) fn open(path: &Path) -> Result<Self, Error> {
            let file = File::open(path)?;
            let file_bytes = file.metadata()?.len();
            let archive = ZipArchive::new(BufReader::new(file)).map_err(convert_error)?;
            Ok(Self { archive, file_bytes, decoded_bytes: 0 })
        }

        /// Returns the member names, without directories and the resource forks of macOS.
        pub(crate) fn list_members(&self) -> Result<Vec<String>, Error> {
            let names =
                self.archive.file_names().map(|name| Ok(name.map_err(convert_error)?.into_owned()));
            let mut names = names.collect::<Result<Vec<String>, Error>>()?;
            names.retain(|name| !name.ends_with('/') && !name.starts_with("__MACOSX/"));
            Ok(names)
        }

        /// Checks that all members together are within the expansion limit and fit in memory.
        pub(crate) fn check_total_size(&mut self) -> Result<(), Error> {
            let mut total_bytes = 0u64;
            for index in 0..self.archive.len() {
                let member = self.archive.by_index_raw(index).map_err(convert_error)?;
                total_bytes = total_bytes.saturating_add(member.size());
            }
            check_expansion(self.file_bytes, total_bytes)?;
            Ok(require_memory(total_bytes as usize)?)
        }

        /// Returns the first `max_bytes` bytes of the member `name`.
        pub(crate) fn read_member(
            &mut self,
            name: &str,
            max_bytes: usize,
        ) -> Result<Vec<u8>, Error> {
            let member = self.archive.by_name(name).map_err(convert_error)?;
            let (size, length) = (member.size(), member.size().min(max_bytes as u64));
            self.decoded_bytes = self.decoded_bytes.saturating_add(length);
            // The size of an array is declared in its header and checked as cells instead.
            if max_bytes == usize::MAX {
                check_expansion(self.file_bytes, self.decoded_bytes)?;
            }
            require_memory(length as usize)?;
            let mut bytes = Vec::with_capacity(length as usize + 1);
            // The checksum is verified on reading past the end.
            member
                .take(length + u64::from(length == size))
                .read_to_end(&mut bytes)
                .map_err(convert_error)?;
            Ok(bytes)
        }
    }
}

#[cfg(not(feature = "zip"))]
mod disabled {
    use std::path::Path;

    use crate::error::{Error, ErrorKind};

    pub(crate) enum ZipFile {}

    impl ZipFile {
        pub(crate) fn open(_: &Path) -> Result<Self, Error> {
            Err(ErrorKind::FeatureDisabled("zip".to_owned()).into())
        }

        pub(crate) fn list_members(&self) -> Result<Vec<String>, Error> {
            match *self {}
        }

        pub(crate) fn read_member(&mut self, _: &str, _: usize) -> Result<Vec<u8>, Error> {
            match *self {}
        }
    }
}
