//! HDF5 groups and datasets.

use std::ops::Range;
use std::sync::Arc;

use hdf5_pure::{ChunkIndex, DType, Dataset, Datatype, DatatypeByteOrder, File, Group};
use rayon::prelude::*;

use super::element::{Element, ElementKind};
use super::hdf5_source::CompatibleSource;
use super::stored::{BLOCK_BYTES, BlockVisitor, RowSource, StoredArray};
use super::tree::{ArrayTree, GroupSource, TreeNode};
use crate::allocation::require_memory;
use crate::error::{Error, ErrorKind, catch_reader_panic};
use crate::limits;

fn convert_error(error: impl ToString) -> Error {
    ErrorKind::Malformed("HDF5", error.to_string()).into()
}

pub(super) fn open_file(file: std::fs::File) -> Result<ArrayTree, Error> {
    let source = CompatibleSource::new(file).map_err(convert_error)?;
    catch_reader_panic(|| {
        Ok(ArrayTree(Arc::new(File::from_source(source).map_err(convert_error)?.root())))
    })
}

impl GroupSource for Group {
    fn list_children(&self) -> Result<Vec<(String, TreeNode)>, Error> {
        let mut children = Vec::new();
        for (name, dataset) in self.iter_datasets().map_err(convert_error)? {
            children.extend(open_dataset(dataset).map(|node| (name, node)));
        }
        let groups = self.iter_groups().map_err(convert_error)?;
        children
            .extend(groups.map(|(name, group)| (name, TreeNode::Tree(ArrayTree(Arc::new(group))))));
        Ok(children)
    }

    fn read_integers(&self, name: &str) -> Option<Vec<i64>> {
        let Ok(dataset) = self.dataset(name) else {
            return self.attrs().ok()?.get(name)?.to_i64s();
        };
        let length = dataset.shape().ok()?.into_iter().fold(1, u64::saturating_mul);
        (length <= limits::MAX_COLUMNS as u64).then(|| dataset.read_i64().ok())?
    }
}

/// Returns the array or the record members of `dataset`, or `None` if it has no axis.
fn open_dataset(dataset: Dataset) -> Option<TreeNode> {
    let mut shape: Vec<usize> =
        dataset.shape().ok()?.into_iter().map(|length| length as usize).collect();
    let datatype = dataset.datatype().ok();
    let (element, width) = match (&datatype, dataset.dtype()) {
        (_, Ok(DType::VariableLengthString)) => {
            (Element::new(ElementKind::StringReference, 16, false), 1)
        }
        (Some(datatype), _) => convert_datatype(datatype),
        (None, _) => (Element::new(UNSUPPORTED, 1, false), 1),
    };
    shape.first()?;
    shape.push(width);
    let array = StoredArray::new(Arc::new(dataset), &shape, element)?;
    let Some(Datatype::Compound { members, .. }) = datatype else {
        return Some(TreeNode::Array(array));
    };
    let children = members.into_iter().map(|member| {
        let (element, width) = convert_datatype(&member.datatype);
        (
            member.name,
            TreeNode::Array(array.select_member(member.byte_offset as usize, width, element)),
        )
    });
    Some(TreeNode::Tree(ArrayTree::from_children(children.collect())))
}

const UNSUPPORTED: ElementKind =
    ElementKind::Unsupported("images or values of an unsupported type");

/// Returns the element type of `datatype`, and the number of elements in one value.
fn convert_datatype(datatype: &Datatype) -> (Element, usize) {
    let size = datatype.type_size() as usize;
    let (kind, byte_order) = match datatype {
        Datatype::FixedPoint(integer)
            if usize::from(integer.layout().bit_precision()) == 8 * size =>
        {
            let kind =
                if integer.layout().signed() { ElementKind::Signed } else { ElementKind::Unsigned };
            (kind, integer.byte_order())
        }
        // Only the IEEE formats: bfloat16 also has two bytes.
        Datatype::FloatingPoint(float)
            if matches!((size, float.layout().mantissa_size()), (2, 10) | (4, 23) | (8, 52))
                && float.byte_order() != DatatypeByteOrder::Vax =>
        {
            (ElementKind::Float, float.byte_order())
        }
        Datatype::String { .. } => (ElementKind::Utf8, DatatypeByteOrder::LittleEndian),
        // h5py stores booleans as an enum, and PyTables as a bit field.
        Datatype::Enumeration { members, .. }
            if members.iter().map(|member| &member.name).eq(["FALSE", "TRUE"]) =>
        {
            (ElementKind::Bool, DatatypeByteOrder::LittleEndian)
        }
        Datatype::BitField(_) => (ElementKind::Bool, DatatypeByteOrder::LittleEndian),
        Datatype::Enumeration { base_type, .. } => return convert_datatype(base_type),
        Datatype::Array { base_type, dimensions } => {
            let (element, width) = convert_datatype(base_type);
            return (
                element,
                dimensions.iter().map(|&length| length as usize).fold(width, usize::saturating_mul),
            );
        }
        _ => (UNSUPPORTED, DatatypeByteOrder::LittleEndian),
    };
    (Element::new(kind, size, byte_order == DatatypeByteOrder::BigEndian), 1)
}

impl RowSource for Dataset {
    fn visit_blocks(&self, rows: Range<usize>, visit: BlockVisitor<'_>) -> Result<(), Error> {
        let multiply_lengths = |shape: &[u64]| {
            shape.iter().map(|&length| length as usize).fold(1, usize::saturating_mul)
        };
        let element_bytes = self.element_size().map_err(convert_error)? as usize;
        let row_bytes = multiply_lengths(&self.shape().map_err(convert_error)?[1..])
            .saturating_mul(element_bytes);
        let chunk_shape = self.chunk_shape().map_err(convert_error)?.unwrap_or_default();
        // Blocks end at chunk boundaries, so that each chunk is decompressed once.
        let chunk_rows = chunk_shape.first().map_or(1, |&length| length.max(1) as usize);
        let block_rows = (BLOCK_BYTES / row_bytes.max(1)).max(1).next_multiple_of(chunk_rows);
        let block_bytes = block_rows
            .saturating_mul(row_bytes)
            .max(multiply_lengths(&chunk_shape).saturating_mul(element_bytes));
        let is_compressed = !self.filters().map_err(convert_error)?.is_empty();
        let starts: Vec<usize> =
            (rows.start / block_rows * block_rows..rows.end).step_by(block_rows).collect();
        let parallel_blocks =
            if is_compressed { (2 * rayon::current_num_threads()).min(starts.len()) } else { 1 };
        if block_bytes > 2 * BLOCK_BYTES {
            require_memory(block_bytes.saturating_mul(4 * parallel_blocks))?;
        }
        let read_block = |&start: &usize| {
            let (start, end) = (start.max(rows.start), rows.end.min(start + block_rows));
            self.read_raw_rows(start as u64, (end - start) as u64)
        };
        let mut blocks: Vec<Vec<u8>> = Vec::new();
        // Each iteration visits the blocks of the previous one while it reads the next.
        for starts in starts.chunks(parallel_blocks).chain([&[][..]]) {
            let ((), results) = rayon::join(
                || blocks.drain(..).for_each(|block| visit(&block)),
                || starts.par_iter().map(read_block).collect::<Vec<_>>(),
            );
            blocks = results.into_iter().collect::<Result<_, _>>().map_err(|error| {
                match self.chunk_index() {
                    // `hdf5-pure` assumes the record size of layout version 4 in this index.
                    Ok(Some(ChunkIndex::BTreeV2)) => convert_error(format!(
                        "{error}. If HDF5 2.0 wrote this array, save it with at most one unlimited axis"
                    )),
                    _ => convert_error(error),
                }
            })?;
        }
        Ok(())
    }

    fn read_strings(&self, rows: Range<usize>) -> Result<Vec<String>, Error> {
        self.read_string_rows(rows.start as u64, rows.len() as u64).map_err(convert_error)
    }
}
