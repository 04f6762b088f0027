//! Files of named n-dimensional arrays: HDF5, and NumPy's `.npy` and `.npz`.

mod element;
#[cfg(feature = "hdf5")]
mod hdf5;
#[cfg(feature = "hdf5")]
mod hdf5_source;
mod npy;
mod stored;
mod tree;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

pub use stored::StoredArray;
pub use tree::{ArrayTree, TreeNode};

use super::archive::{ZIP_MAGIC, list_zip_members};
use crate::columns::Format;
use crate::error::Error;

/// Returns the format and the root of the file at `path`, or `None` unless it is a file of arrays.
///
/// # Errors
/// Fails if the file is unreadable or corrupt.
pub fn open_array_tree(path: &Path) -> Result<Option<(Format, ArrayTree)>, Error> {
    // A pipe can be read only once.
    if !path.is_file() {
        return Ok(None);
    }
    let mut file = File::open(path)?;
    let magic = read_magic(&mut file, 0)?;
    if magic.starts_with(npy::MAGIC) {
        return Ok(Some((Format::Numpy, npy::open_file(path)?)));
    }
    if magic.starts_with(ZIP_MAGIC) {
        let names = list_zip_members(path)?;
        let is_npz = names.iter().all(|name| name.ends_with(".npy"));
        return is_npz.then(|| Ok((Format::Numpy, npy::open_archive(path, &names)?))).transpose();
    }
    // A user block, such as MATLAB's, moves the signature to a power of two from 512.
    let file_bytes = file.metadata()?.len();
    for offset in [0]
        .into_iter()
        .chain((9..63).map(|shift| 1 << shift))
        .take_while(|&offset| offset < file_bytes)
    {
        if read_magic(&mut file, offset)? == b"\x89HDF\r\n\x1a\n" {
            #[cfg(feature = "hdf5")]
            return Ok(Some((Format::Hdf5, hdf5::open_file(file)?)));
            #[cfg(not(feature = "hdf5"))]
            return Err(crate::error::ErrorKind::FeatureDisabled("hdf5".to_owned()).into());
        }
    }
    Ok(None)
}

fn read_magic(file: &mut File, offset: u64) -> std::io::Result<Vec<u8>> {
    let mut magic = Vec::with_capacity(8);
    file.seek(SeekFrom::Start(offset))?;
    file.take(8).read_to_end(&mut magic)?;
    Ok(magic)
}
