//! Merges the two leading axes of arrays such as (time, environments, parts) into one axis of rows.

use std::ops::Range;

use crate::columns::{Axis, MergedRows, TableBuilder};
use crate::error::{Error, ErrorKind};
use crate::limits;

/// An array with this many values per row and no third axis may have one more value than another
/// by coincidence.
const MAX_COINCIDENTAL_LENGTH: usize = 8;

/// The shape of a selected array.
pub(super) struct ArrayShape<'a> {
    /// The name of its field.
    pub name: &'a str,
    /// The lengths of the two leading axes. An absent axis has length 1.
    pub lengths: [usize; 2],
    /// Whether further axes hold several values.
    pub has_vectors: bool,
}

/// Returns the merged rows that one append takes from an array with the given leading lengths, or
/// `None` if it takes none.
pub(super) type RowSelector<'a> = &'a dyn Fn([usize; 2]) -> Option<Range<usize>>;

/// The two leading axes that all selected arrays share.
pub(super) struct SharedAxes {
    lengths: [usize; 2],
    longer_axis: Option<Axis>,
    has_vectors: bool,
}

impl SharedAxes {
    /// Returns the axes of `shapes`, if a column that the request of `builder` declares to be scalar
    /// has a second axis and the others have it too. Arrays may be one longer along one axis.
    pub(super) fn from_shapes(
        mut shapes: Vec<ArrayShape<'_>>,
        builder: &TableBuilder<'_>,
    ) -> Option<Self> {
        let (is_scalar, may_be_short) =
            (builder.request.scalar_filter?, builder.request.may_be_short);
        // Other one-dimensional arrays describe the outer axis, such as a seed for each episode.
        shapes.retain(|shape| {
            shape.lengths[1] != 1
                || shape.has_vectors
                || is_scalar(shape.name)
                || may_be_short(shape.name)
        });
        let find_minimum = |axis: usize| shapes.iter().map(|shape| shape.lengths[axis]).min();
        let lengths = [find_minimum(0)?, find_minimum(1)?];
        let has_vectors = shapes.iter().any(|shape| shape.has_vectors);
        let is_longer =
            |axis: usize| shapes.iter().any(|shape| shape.lengths[axis] > lengths[axis]);
        let longer_axis = match (is_longer(0), is_longer(1)) {
            (false, false) => None,
            (true, _) => Some(Axis::Outer),
            _ if has_vectors || lengths[1] > MAX_COINCIDENTAL_LENGTH => Some(Axis::Inner),
            _ => return None,
        };
        let axes = Self { lengths, longer_axis, has_vectors };
        let is_evidence = |shape: &ArrayShape<'_>| {
            is_scalar(shape.name) || (has_vectors && may_be_short(shape.name))
        };
        (lengths[0] > 0
            && lengths[1] > 1
            && shapes.iter().all(|shape| axes.matches_lengths(shape.lengths))
            && shapes.iter().any(is_evidence))
        .then_some(axes)
    }

    /// Returns whether an array whose leading axes have `lengths` has these axes.
    pub(super) fn matches_lengths(&self, lengths: [usize; 2]) -> bool {
        lengths == self.lengths || lengths == self.get_max_lengths()
    }

    fn get_max_lengths(&self) -> [usize; 2] {
        let [outer, inner] = self.lengths;
        let extend = |length: usize, axis| {
            length.saturating_add(usize::from(self.longer_axis == Some(axis)))
        };
        [extend(outer, Axis::Outer), extend(inner, Axis::Inner)]
    }

    /// Calls `append_rows` until every row is appended, in row-major order.
    pub(super) fn append_merged_rows(
        &self,
        builder: &mut TableBuilder<'_>,
        mut append_rows: impl FnMut(&mut TableBuilder<'_>, RowSelector<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let ([outer_length, inner_length], first_row) = (self.get_max_lengths(), builder.row_count);
        if outer_length.saturating_mul(inner_length) > limits::MAX_ROWS {
            return Err(ErrorKind::LimitExceeded(limits::MAX_ROWS, "rows").into());
        }
        // Within one append, the arrays may differ by only one row.
        let step = if self.longer_axis == Some(Axis::Inner) { 1 } else { self.lengths[0] };
        for start in (0..outer_length).step_by(step) {
            append_rows(builder, &|lengths @ [outer, inner]| {
                (self.matches_lengths(lengths) && start < outer)
                    .then(|| start * inner..outer.min(start + step) * inner)
            })?;
        }
        builder.merged_rows.push(MergedRows {
            rows: first_row..builder.row_count,
            inner_length,
            longer_axis: self.longer_axis,
            has_vectors: self.has_vectors,
        });
        Ok(())
    }
}
