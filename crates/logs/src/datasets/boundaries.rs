//! Arrays of concatenated episodes, beside an array with the length or the end of each episode.

use rungs_table::names::ColumnAliases;
use rungs_table::{
    ArrayTree, ColumnRequest, ColumnUsage, Error, ErrorKind, Format, TableBuilder, TreeNode,
    build_table,
};

const LENGTHS: ColumnAliases = ColumnAliases(
    "episodelengths episodelens eplengths eplens trajlengths trajlens trajectorylengths \
     pathlengths lengths",
);
/// Aliases of the exclusive end row of each episode.
const ENDS: ColumnAliases = ColumnAliases("episodeends epends trajends");

/// Appends the arrays of `tree`. If one of them partitions the rows, it gives the `episode` column.
pub(super) fn append_flat_rows(
    tree: &ArrayTree,
    builder: &mut TableBuilder<'_>,
) -> Result<(), Error> {
    let first_row = builder.row_count;
    tree.append_rows(builder, None)?;
    if builder.has_merged_rows() {
        return Ok(());
    }
    let row_count = builder.row_count - first_row;
    let mut children = tree.list_children()?.into_iter();
    let ends = children.find_map(|(name, node)| read_episode_ends(name, node, row_count, builder));
    let mut start = first_row;
    for end in ends.into_iter().flatten() {
        builder.fill_rows("episode", start..first_row + end, &start.to_string());
        start = first_row + end;
    }
    Ok(())
}

/// Returns the end row of each episode, if the array `name` partitions `row_count` rows.
fn read_episode_ends(
    name: String,
    node: TreeNode,
    row_count: usize,
    builder: &TableBuilder<'_>,
) -> Option<Vec<usize>> {
    let has_lengths = LENGTHS.contains_name(&name);
    if !has_lengths && !ENDS.contains_name(&name) {
        return None;
    }
    let request = ColumnRequest::new(&|_| Some(ColumnUsage::Value));
    let table = build_table(builder.options(), request, |builder| {
        let tree = ArrayTree::from_children(vec![(name, node)]);
        tree.append_rows(builder, None).map(|()| Format::Columns)
    });
    let [column] = <[_; 1]>::try_from(table.ok()?.columns).ok()?;
    let mut ends = Vec::new();
    for number in column.data.into_numbers(ErrorKind::NotNumber).ok()? {
        let start: usize = ends.last().copied().unwrap_or(0);
        let end = (number as usize).saturating_add(if has_lengths { start } else { 0 });
        if number.fract() != 0.0 || end <= start {
            return None;
        }
        ends.push(end);
    }
    (ends.last() == Some(&row_count) && ends.len() < row_count).then_some(ends)
}
