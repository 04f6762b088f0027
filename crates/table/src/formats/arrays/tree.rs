//! A tree of named arrays, and its conversion to rows.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::stored::StoredArray;
use crate::columns::TableBuilder;
use crate::error::{Error, ErrorKind, catch_reader_panic};
use crate::formats::axes::{ArrayShape, SharedAxes};
use crate::limits;

/// A group in a file, whose children are listed on demand.
pub(super) trait GroupSource: Send + Sync {
    fn list_children(&self) -> Result<Vec<(String, TreeNode)>, Error>;

    fn read_integers(&self, _name: &str) -> Option<Vec<i64>> {
        None
    }
}

impl GroupSource for Vec<(String, TreeNode)> {
    fn list_children(&self) -> Result<Vec<(String, TreeNode)>, Error> {
        Ok(self.clone())
    }
}

/// Named arrays and named subtrees, such as an HDF5 group. An array of records is a subtree.
#[derive(Clone)]
pub struct ArrayTree(pub(super) Arc<dyn GroupSource>);

/// A child in an [`ArrayTree`].
#[derive(Clone)]
pub enum TreeNode {
    /// An array.
    Array(StoredArray),
    /// A subtree.
    Tree(ArrayTree),
}

/// An array, and its path inside its top-level field.
type Member = (Vec<String>, StoredArray);

impl ArrayTree {
    /// Returns the tree of `children`, which may come from other trees.
    pub fn from_children(children: Vec<(String, TreeNode)>) -> Self {
        Self(Arc::new(children))
    }

    /// Returns the children and their names. Scalars are omitted.
    ///
    /// # Errors
    /// Fails if the file is corrupt.
    pub fn list_children(&self) -> Result<Vec<(String, TreeNode)>, Error> {
        catch_reader_panic(|| self.0.list_children())
    }

    /// Returns the attribute or small array `name` of an HDF5 group, if it contains integers.
    pub fn read_integers(&self, name: &str) -> Option<Vec<i64>> {
        catch_reader_panic(|| Ok(self.0.read_integers(name))).ok()?
    }

    /// Appends the children as columns: all their rows, or only `rows`. The lengths of the selected
    /// arrays may differ by one row. A second axis may index rows too; see
    /// [`ColumnRequest::scalar_filter`](crate::ColumnRequest).
    ///
    /// # Errors
    /// Fails if the file is corrupt or the table exceeds a limit.
    pub fn append_rows(
        &self,
        builder: &mut TableBuilder<'_>,
        rows: Option<Range<usize>>,
    ) -> Result<(), Error> {
        let members = self.select_members(builder)?;
        let fields = members.iter().zip(&builder.fields).filter(|(_, field)| !field.is_sampled());
        let shapes = fields.flat_map(|(members, field)| {
            members.iter().map(|(_, array)| ArrayShape {
                name: &field.name,
                lengths: array.get_lengths(),
                has_vectors: array.has_vectors(),
            })
        });
        match SharedAxes::from_shapes(shapes.collect(), builder).filter(|_| rows.is_none()) {
            Some(axes) => append_merged_members(members, &axes, builder),
            None => append_members(&members, builder, rows),
        }
    }

    /// Registers the children, and returns the arrays of each field of `builder`.
    fn select_members(&self, builder: &mut TableBuilder<'_>) -> Result<Vec<Vec<Member>>, Error> {
        let (mut members, mut node_count) = (Vec::new(), 0);
        for (name, node) in self.list_children()? {
            let is_plain =
                matches!(&node, TreeNode::Array(array) if array.count_stored_columns() == 1);
            if let Some(index) = builder.register_column(&name, is_plain) {
                members.resize(builder.fields.len(), Vec::new());
                collect_members(node, Vec::new(), &mut members[index], &mut node_count)?;
            }
        }
        Ok(members)
    }
}

/// Appends the `members` of each field of `builder` that have `axes`, with these merged.
fn append_merged_members(
    members: Vec<Vec<Member>>,
    axes: &SharedAxes,
    builder: &mut TableBuilder<'_>,
) -> Result<(), Error> {
    let (mut merged, field_count) = (Vec::new(), members.len());
    for (field_index, members) in members.into_iter().enumerate() {
        for (path, array) in members {
            if axes.matches_lengths(array.get_lengths()) {
                let loaded = catch_reader_panic(|| array.merge_axes())
                    .map_err(|error| error.with_column(&builder.fields[field_index].name))?;
                merged.push((field_index, path, array.get_lengths(), loaded));
            }
        }
    }
    axes.append_merged_rows(builder, |builder, select_rows| {
        let mut members = vec![Vec::new(); field_count];
        for (field_index, path, lengths, array) in &merged {
            let member = select_rows(*lengths).map(|rows| (path.clone(), array.select_rows(rows)));
            members[*field_index].extend(member);
        }
        append_members(&members, builder, None)
    })
}

/// Appends the `members` of each field of `builder`: all their rows, or only `rows`.
fn append_members(
    members: &[Vec<Member>],
    builder: &mut TableBuilder<'_>,
    rows: Option<Range<usize>>,
) -> Result<(), Error> {
    let iter_selected = || {
        let fields = members.iter().zip(&builder.fields).filter(|(_, field)| !field.is_sampled());
        fields.flat_map(|(members, _)| members).map(|(_, array)| array)
    };
    let length = iter_selected().map(|array| array.row_count).max().unwrap_or(0);
    let rows = rows.map_or(0..length, |rows| rows.start.min(length)..rows.end.min(length));
    let width: usize = iter_selected().map(StoredArray::count_stored_columns).sum();
    let (first_row, is_end_aligned) = (builder.row_count, builder.request.is_end_aligned);
    builder.declare_rows(rows.len(), rows.len().saturating_mul(width))?;
    catch_reader_panic(|| {
        let fields = builder.fields.par_iter_mut().zip(members);
        let results = fields.map(|(field, members)| {
            for (path, array) in members {
                let missing_count = length.abs_diff(array.row_count);
                if missing_count > usize::from(!field.is_sampled()) {
                    let kind =
                        ErrorKind::LengthMismatch { found: array.row_count, expected: length };
                    if !field.is_sampled() {
                        field.record_error(first_row, kind);
                    }
                    continue;
                }
                let shift = if is_end_aligned(&field.name) { missing_count } else { 0 };
                let start = rows.start.saturating_sub(shift);
                let end = rows.end.saturating_sub(shift).min(array.row_count);
                path.iter().for_each(|name| field.enter_member(name));
                let result =
                    array.write_rows(field, first_row + start + shift - rows.start, start..end);
                path.iter().for_each(|_| field.leave_segment());
                result.or_else(|error| {
                    if field.is_sampled() { Ok(()) } else { Err(error.with_column(&field.name)) }
                })?;
            }
            Ok(())
        });
        // The first error in field order does not depend on the threads.
        results.collect::<Vec<_>>().into_iter().collect::<Result<(), Error>>()
    })?;
    Ok(builder.advance_rows(0)?)
}

/// Adds the arrays under `node` to `members`. Links can make a tree cyclic, so nodes are counted.
fn collect_members(
    node: TreeNode,
    path: Vec<String>,
    members: &mut Vec<Member>,
    node_count: &mut usize,
) -> Result<(), Error> {
    *node_count += 1;
    if path.len() > limits::MAX_NESTING_DEPTH {
        return Err(ErrorKind::LimitExceeded(limits::MAX_NESTING_DEPTH, "levels of nesting").into());
    }
    if *node_count > limits::MAX_COLUMNS {
        return Err(ErrorKind::LimitExceeded(limits::MAX_COLUMNS, "columns").into());
    }
    match node {
        TreeNode::Array(array) => members.push((path, array)),
        TreeNode::Tree(tree) => {
            for (name, child) in tree.list_children()? {
                collect_members(child, [&path[..], &[name]].concat(), members, node_count)?;
            }
        }
    }
    Ok(())
}
