//! The paths from a top-level field to the leaves of its schema.

use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::Type;

#[derive(Clone)]
pub(super) enum PathSegment {
    Member(String),
    /// A list item, which is present at this definition level and above.
    Item(i16),
    /// An entry of a map with text keys, which is present at this definition level and above.
    Entry(i16),
}

pub(super) struct SchemaLeaf {
    /// The index among all leaves of the file.
    pub column_index: usize,
    /// The path, without the groups that only wrap a list or a map.
    pub segments: Vec<PathSegment>,
    /// Whether this leaf holds the keys of the last `Entry` in `segments`.
    pub is_map_key: bool,
}

/// Returns the leaves under `root`, numbered from `leaf_count`, which is advanced past them.
pub(super) fn list_leaves(root: &Type, leaf_count: &mut usize) -> Vec<SchemaLeaf> {
    let mut leaves = Vec::new();
    collect_leaves(root, Vec::new(), 0, false, &mut leaves);
    leaves.iter_mut().for_each(|leaf| leaf.column_index += *leaf_count);
    *leaf_count += leaves.len();
    leaves
}

fn collect_leaves(
    node: &Type,
    mut segments: Vec<PathSegment>,
    mut level: i16,
    is_in_map: bool,
    leaves: &mut Vec<SchemaLeaf>,
) {
    let info = node.get_basic_info();
    level += i16::from(info.repetition() != Repetition::REQUIRED);
    let is_repeated = info.repetition() == Repetition::REPEATED;
    let children = if node.is_primitive() { &[] } else { node.get_fields() };
    if let [key, value] = children
        && is_in_map
        && is_repeated
        && key.get_basic_info().converted_type() == ConvertedType::UTF8
    {
        segments.push(PathSegment::Entry(level));
        leaves.push(SchemaLeaf {
            column_index: leaves.len(),
            segments: segments.clone(),
            is_map_key: true,
        });
        return collect_leaves(value, segments, level, false, leaves);
    }
    if is_repeated {
        segments.push(PathSegment::Item(level));
    }
    if node.is_primitive() {
        return leaves.push(SchemaLeaf { column_index: leaves.len(), segments, is_map_key: false });
    }
    let is_map = matches!(info.converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE);
    let is_wrapper = children.len() == 1
        && (is_repeated || is_map || info.converted_type() == ConvertedType::LIST);
    for child in children {
        let member = (!is_wrapper).then(|| PathSegment::Member(child.name().to_owned()));
        collect_leaves(
            child,
            segments.iter().cloned().chain(member).collect(),
            level,
            is_map,
            leaves,
        );
    }
}
