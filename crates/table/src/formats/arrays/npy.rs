//! NumPy's `.npy` arrays and `.npz` archives, as `numpy.lib.format` specifies them.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::element::{Element, ElementKind};
use super::stored::{BlockVisitor, RowSource, StoredArray};
use super::tree::{ArrayTree, TreeNode};
use crate::allocation::require_memory;
use crate::error::{Error, ErrorKind};
use crate::formats::archive::ZipFile;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// The maximum size of a header. NumPy's own default limit is 10,000 bytes.
const MAX_HEADER_BYTES: usize = 1 << 16;

fn build_error(cause: &str) -> Error {
    ErrorKind::Malformed("NumPy array", cause.to_owned()).into()
}

/// Opens a `.npy` file. Its array is named by the file stem.
pub(super) fn open_file(path: &Path) -> Result<ArrayTree, Error> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let node = open_array(Location { path: path.to_owned(), member: None })?;
    Ok(match node {
        Some(TreeNode::Tree(record_members)) => record_members,
        node => ArrayTree::from_children(node.map(|node| (name, node)).into_iter().collect()),
    })
}

/// Opens a `.npz` archive with the members `names`.
pub(super) fn open_archive(path: &Path, names: &[String]) -> Result<ArrayTree, Error> {
    let (mut archive, mut children) = (ZipFile::open(path)?, Vec::new());
    for name in names {
        let location = Location { path: path.to_owned(), member: Some(name.clone()) };
        let node = parse_array(location, &archive.read_member(name, MAX_HEADER_BYTES)?)?;
        children.extend(node.map(|node| (name.trim_end_matches(".npy").to_owned(), node)));
    }
    Ok(ArrayTree::from_children(children))
}

/// A file, or a member of an archive.
struct Location {
    path: PathBuf,
    member: Option<String>,
}

impl Location {
    fn read_prefix(&self, byte_count: usize) -> Result<Vec<u8>, Error> {
        if let Some(name) = &self.member {
            return ZipFile::open(&self.path)?.read_member(name, byte_count);
        }
        let file = File::open(&self.path)?;
        let byte_count = file.metadata()?.len().min(byte_count as u64);
        require_memory(byte_count as usize)?;
        let mut bytes = Vec::with_capacity(byte_count as usize);
        file.take(byte_count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

#[derive(Deserialize)]
struct Header {
    descr: Descriptor,
    fortran_order: bool,
    shape: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Descriptor {
    Scalar(String),
    Record(Vec<RecordMember>),
}

/// The name, the type and the shape of a member of a structured array.
#[derive(Deserialize)]
struct RecordMember(String, String, #[serde(default)] Vec<usize>);

/// Parses the header in `prefix`, and returns it with the offset of the data.
fn parse_header(prefix: &[u8]) -> Option<(Header, usize)> {
    let (start, length) = match *prefix.strip_prefix(MAGIC)? {
        [1, _, a, b, ..] => (10, usize::from(u16::from_le_bytes([a, b]))),
        [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return None,
    };
    // The header is a Python literal. Outside its strings, a few substitutions make it JSON.
    let literal = String::from_utf8_lossy(prefix.get(start..start + length)?);
    let substitutions = [
        (" ", ""),
        ("(", "["),
        (")", "]"),
        (",]", "]"),
        (",}", "}"),
        ("True", "true"),
        ("False", "false"),
    ];
    let convert_part = |(index, part): (usize, &str)| match index % 2 {
        0 => substitutions.iter().fold(part.to_owned(), |part, (from, to)| part.replace(from, to)),
        _ => serde_json::Value::from(part).to_string(),
    };
    let json: String = literal.split('\'').enumerate().map(convert_part).collect();
    Some((serde_json::from_str(&json).ok()?, start + length))
}

/// Parses a type string such as `<f4` or `<M8[ns]`.
fn parse_element(descriptor: &str) -> Element {
    let (code, rest) =
        descriptor.get(1..).and_then(|rest| rest.split_at_checked(1)).unwrap_or_default();
    let (size, unit) = rest.split_once('[').unwrap_or((rest, ""));
    let size: usize = size.parse().unwrap_or(8);
    let kind = match (code, unit) {
        ("b", _) => ElementKind::Bool,
        ("i", _) => ElementKind::Signed,
        ("u", _) => ElementKind::Unsigned,
        ("f", _) => ElementKind::Float,
        ("S", _) => ElementKind::Utf8,
        ("U", _) => ElementKind::Utf32,
        ("M" | "m", "D]") => ElementKind::Time(86_400.0, 1.0),
        ("M" | "m", "h]") => ElementKind::Time(3600.0, 1.0),
        ("M" | "m", "m]") => ElementKind::Time(60.0, 1.0),
        ("M" | "m", "s]") => ElementKind::Time(1.0, 1.0),
        ("M" | "m", "ms]") => ElementKind::Time(1.0, 1e3),
        ("M" | "m", "us]") => ElementKind::Time(1.0, 1e6),
        ("M" | "m", "ns]") => ElementKind::Time(1.0, 1e9),
        ("O", _) => ElementKind::Unsupported("pickled Python objects"),
        _ => ElementKind::Unsupported("values of an unsupported type"),
    };
    let size = if kind == ElementKind::Utf32 { size.saturating_mul(4) } else { size };
    Element::new(kind, size, descriptor.starts_with('>'))
}

fn open_array(location: Location) -> Result<Option<TreeNode>, Error> {
    let prefix = location.read_prefix(MAX_HEADER_BYTES)?;
    parse_array(location, &prefix)
}

/// Returns the array or the record members whose header is in `prefix`, or `None` for a scalar.
fn parse_array(location: Location, prefix: &[u8]) -> Result<Option<TreeNode>, Error> {
    let (Header { descr, fortran_order, shape }, data_offset) = parse_header(prefix)
        .ok_or_else(|| build_error("the header is corrupt or has nested records"))?;
    let build_array = |element: Element| {
        let source = ArraySource {
            location,
            data_offset,
            shape: shape.clone(),
            element_size: element.size,
            fortran_order,
        };
        StoredArray::new(Arc::new(source), &shape, element)
    };
    let record_members = match descr {
        Descriptor::Scalar(descriptor) => {
            return Ok(build_array(parse_element(&descriptor)).map(TreeNode::Array));
        }
        Descriptor::Record(members) => members,
    };
    if record_members.iter().any(|member| member.1 == "|O") {
        return Ok(build_array(parse_element("|O")).map(TreeNode::Array));
    }
    let (mut members, mut record_size) = (Vec::new(), 0usize);
    for RecordMember(name, descriptor, shape) in record_members {
        let (element, width) =
            (parse_element(&descriptor), shape.into_iter().fold(1, usize::saturating_mul));
        members.push((name, record_size, width, element));
        record_size = record_size.saturating_add(width.saturating_mul(element.size));
    }
    Ok(build_array(Element::new(ElementKind::Unsupported("records"), record_size, false)).map(
        |records| {
            // Members without a name are padding.
            let children = members.into_iter().filter(|(name, ..)| !name.is_empty()).map(
                |(name, offset, width, element)| {
                    (name, TreeNode::Array(records.select_member(offset, width, element)))
                },
            );
            TreeNode::Tree(ArrayTree::from_children(children.collect()))
        },
    ))
}

struct ArraySource {
    location: Location,
    data_offset: usize,
    shape: Vec<usize>,
    element_size: usize,
    fortran_order: bool,
}

impl RowSource for ArraySource {
    fn visit_blocks(&self, rows: Range<usize>, visit: BlockVisitor<'_>) -> Result<(), Error> {
        let row_bytes =
            self.shape[1..].iter().copied().fold(self.element_size, usize::saturating_mul);
        let stored_rows = if self.fortran_order { self.shape[0] } else { rows.end };
        let end = stored_rows.saturating_mul(row_bytes).saturating_add(self.data_offset);
        let bytes = self.location.read_prefix(end)?;
        let data = bytes
            .get(self.data_offset..end)
            .ok_or_else(|| build_error("the data are truncated"))?;
        if !self.fortran_order {
            visit(&data[rows.start * row_bytes..]);
            return Ok(());
        }
        // The index at which each element of the first row is stored, in row-major order.
        let (mut starts, mut stride) = (vec![0], self.shape[0]);
        for &length in &self.shape[1..] {
            starts = starts
                .iter()
                .flat_map(|start| (0..length).map(move |index| start + index * stride))
                .collect();
            stride *= length;
        }
        require_memory(rows.len() * row_bytes)?;
        let mut transposed = Vec::with_capacity(rows.len() * row_bytes);
        for index in rows.flat_map(|row| starts.iter().map(move |start| start + row)) {
            transposed.extend_from_slice(&data[index * self.element_size..][..self.element_size]);
        }
        visit(&transposed);
        Ok(())
    }
}
