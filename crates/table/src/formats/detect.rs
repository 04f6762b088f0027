//! Detects the format of a file from its content, not from its name.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use super::archive::{ZIP_MAGIC, list_zip_members, read_zip_members};
use super::arrays::open_array_tree;
use super::binary::read_binary;
use super::text::{Compression, LineReader};
use super::{delimited, json};
use crate::columns::{Format, TableBuilder};
use crate::error::{Error, ErrorKind};

/// The first bytes of formats that are recognized only to be rejected.
const UNSUPPORTED: [(&[u8], &str); 9] = [
    (b"\xd0\xcf\x11\xe0", "an Excel 97 or encrypted workbook"),
    (b"\x80\x02", "a pickle"),
    (b"\x80\x03", "a pickle"),
    (b"\x80\x04", "a pickle"),
    (b"\x80\x05", "a pickle"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"BZh91AY", "compressed with bzip2"),
    (b"\x89HDF\r\n", BINARY_STREAM),
    (b"\x93NUMPY", BINARY_STREAM),
];
const BINARY_STREAM: &str = "a binary table in a pipe or an archive";

/// Appends the file at `path`, or standard input if `path` is `-`. Returns its format.
///
/// # Errors
/// Fails if the file is unreadable, is not a table, or exceeds a limit.
pub fn read_file(path: &Path, builder: &mut TableBuilder<'_>) -> Result<Format, Error> {
    if path.as_os_str() == "-" {
        return read_stream(std::io::stdin(), None, builder);
    }
    match open_array_tree(path)? {
        Some((format, tree)) => tree.append_rows(builder, None).map(|()| format),
        None => read_stream(File::open(path)?, Some(path).filter(|path| path.is_file()), builder),
    }
}

/// Appends `input`. Binary formats need random access, through `path`.
fn read_stream(
    mut input: impl Read + Send + 'static,
    path: Option<&Path>,
    builder: &mut TableBuilder<'_>,
) -> Result<Format, Error> {
    let mut magic = Vec::new();
    input.by_ref().take(8).read_to_end(&mut magic)?;
    if let Some((_, kind)) = UNSUPPORTED.iter().find(|(start, _)| magic.starts_with(start)) {
        return Err(ErrorKind::Unsupported(kind).into());
    }
    let require_path = || path.ok_or(ErrorKind::Unsupported(BINARY_STREAM));
    if magic.starts_with(ZIP_MAGIC) {
        return read_archive(require_path()?, builder);
    }
    let signatures = [
        (&b"PAR1\x15"[..], Format::Parquet),
        (b"ARROW1\0", Format::Arrow),
        (b"\xff\xff\xff\xff", Format::Arrow),
    ];
    let has_parquet_extension = magic.starts_with(b"PAR1")
        && path.and_then(Path::extension).is_some_and(|extension| extension == "parquet");
    let format = signatures.iter().find(|(start, _)| magic.starts_with(start)).map(|entry| entry.1);
    if let Some(format) = format.or(has_parquet_extension.then_some(Format::Parquet)) {
        return read_binary(format, require_path()?, builder, &|_, _| {}).map(|()| format);
    }
    let compression = Compression::from_magic(&magic);
    builder.report.gzip |= compression == Some(Compression::Gzip);
    builder.report.zstd |= compression == Some(Compression::Zstd);
    let mut lines = LineReader::new(Cursor::new(magic).chain(input), compression, builder.options)?;
    if json::is_json(lines.peek_block()?) {
        json::read_table(lines, builder).map(|()| Format::Json)
    } else {
        delimited::read_table(lines, builder.options, builder).map(|()| Format::Csv)
    }
}

/// Appends a zip archive that is an Excel workbook or contains one text table.
fn read_archive(path: &Path, builder: &mut TableBuilder<'_>) -> Result<Format, Error> {
    match &list_zip_members(path)?[..] {
        names if names.iter().any(|name| name == "xl/workbook.xml") => {
            read_binary(Format::Excel, path, builder, &|_, _| {}).map(|()| Format::Excel)
        }
        [only_name] => {
            let mut format = Format::Csv;
            read_zip_members(
                path,
                |name| name == only_name,
                |_, bytes| {
                    format = read_stream(Cursor::new(bytes), None, builder)?;
                    Ok(())
                },
            )?;
            Ok(format)
        }
        _ => Err(ErrorKind::Unsupported("a zip archive of several files").into()),
    }
}
