//! Finds the table in a tree of arrays: at the root as in D4RL, in a nested group, or in one
//! numbered group per episode as in robomimic's `data/demo_0`.

use std::collections::BTreeMap;

use rungs_table::{
    ArrayTree, Error, ErrorKind, SourceLocation, TableBuilder, TreeNode, format_name_list,
    quote_text,
};

use super::boundaries;

/// How far below the root a table is searched for, and in how many groups.
const MAX_SEARCH_DEPTH: usize = 4;
const MAX_SEARCHED_GROUPS: usize = 4096;
/// The number of selected columns from which a group is a table whatever the other groups hold.
const MIN_TABLE_COLUMNS: usize = 2;

type Children = Vec<(String, TreeNode)>;

/// A group that may be the table.
struct Candidate {
    path: String,
    rows: Rows,
    /// The number of selected columns.
    column_count: usize,
}

enum Rows {
    Flat(ArrayTree),
    Episodes(Vec<(u64, ArrayTree)>),
}

/// Appends the table among or below `children`, which are those of the root.
pub(super) fn read_tree(children: Children, builder: &mut TableBuilder<'_>) -> Result<(), Error> {
    let mut candidates = Vec::new();
    collect_candidates(children, String::new(), 0, builder, &mut candidates)?;
    match choose_candidate(candidates, builder.options().table.as_deref())?.rows {
        Rows::Flat(tree) => boundaries::append_flat_rows(&tree, builder),
        Rows::Episodes(episodes) => append_episodes(episodes, builder),
    }
}

/// Returns the candidate named `specified`, or else the only table. The root is the first.
fn choose_candidate(
    mut candidates: Vec<Candidate>,
    specified: Option<&str>,
) -> Result<Candidate, Error> {
    let list_paths = |candidates: &[Candidate]| {
        format_name_list(candidates.iter().map(|candidate| format!("/{}", candidate.path)))
    };
    if let Some(name) = specified {
        return match candidates
            .iter()
            .position(|candidate| candidate.path == name.trim_matches('/'))
        {
            Some(index) => Ok(candidates.swap_remove(index)),
            None => Err(ErrorKind::UnknownTable {
                name: quote_text(name),
                choices: list_paths(&candidates),
            }
            .into()),
        };
    }
    let get_rank = |candidate: &Candidate| candidate.column_count.min(MIN_TABLE_COLUMNS);
    let best_rank = candidates.iter().map(get_rank).max().unwrap_or(0);
    candidates.retain(|candidate| get_rank(candidate) == best_rank);
    if candidates.len() > 1 && !candidates[0].path.is_empty() {
        return Err(ErrorKind::AmbiguousTable(list_paths(&candidates)).into());
    }
    Ok(candidates.swap_remove(0))
}

/// Adds the group at `path`, which has `children`, and unless it is a table the groups below it.
fn collect_candidates(
    children: Children,
    path: String,
    depth: usize,
    builder: &TableBuilder<'_>,
    candidates: &mut Vec<Candidate>,
) -> Result<(), Error> {
    let count_columns =
        |children: &Children| children.iter().filter(|(name, _)| builder.is_selected(name)).count();
    let (episodes, own_count) = (find_numbered_groups(&children), count_columns(&children));
    let episode_column_count = match episodes.first() {
        Some((_, first)) => count_columns(&first.list_children()?),
        None => 0,
    };
    // Groups such as `obs_0` and `obs_1` are columns, and `demo_0` and `demo_1` are episodes.
    let has_selected_array = children
        .iter()
        .any(|(name, node)| matches!(node, TreeNode::Array(_)) && builder.is_selected(name));
    let has_episodes =
        episode_column_count > 0 && !(has_selected_array && own_count > episode_column_count);
    let (rows, column_count) = match has_episodes {
        true => (Rows::Episodes(episodes), episode_column_count),
        false => (Rows::Flat(ArrayTree::from_children(children.clone())), own_count),
    };
    candidates.push(Candidate { path: path.clone(), rows, column_count });
    let is_table = column_count >= MIN_TABLE_COLUMNS && builder.options().table.is_none();
    if has_episodes || is_table || depth == MAX_SEARCH_DEPTH {
        return Ok(());
    }
    for (name, node) in children {
        if let TreeNode::Tree(tree) = node
            && candidates.len() < MAX_SEARCHED_GROUPS
        {
            let path = if path.is_empty() { name } else { format!("{path}/{name}") };
            collect_candidates(tree.list_children()?, path, depth + 1, builder, candidates)?;
        }
    }
    Ok(())
}

/// Returns the subtrees in `children` whose names are one prefix and a number, in numeric order.
/// Returns none if there are several such prefixes, as in `train_0` and `test_0`.
pub(super) fn find_numbered_groups(children: &Children) -> Vec<(u64, ArrayTree)> {
    let mut groups_by_prefix = BTreeMap::<&str, Vec<_>>::new();
    for (name, node) in children {
        let prefix = name.trim_end_matches(|character: char| character.is_ascii_digit());
        if let (TreeNode::Tree(tree), Ok(number)) = (node, name[prefix.len()..].parse::<u64>()) {
            groups_by_prefix.entry(prefix).or_default().push((number, tree.clone()));
        }
    }
    let mut groups =
        groups_by_prefix.pop_first().filter(|_| groups_by_prefix.is_empty()).unwrap_or_default().1;
    groups.sort_by_key(|(number, _)| *number);
    groups
}

/// Appends `episodes`, each of which is a number and a tree of arrays.
pub(super) fn append_episodes(
    episodes: Vec<(u64, ArrayTree)>,
    builder: &mut TableBuilder<'_>,
) -> Result<(), Error> {
    for (number, tree) in episodes {
        let mut children = tree.list_children()?;
        // robomimic sets `dones` in every step in which the task is solved, and the episode goes on.
        if children.iter().any(|(name, _)| name == "states")
            && children.iter().any(|(name, _)| name == "actions")
        {
            children.retain(|(name, _)| name != "dones");
        }
        append_episode(number, builder, |builder| {
            ArrayTree::from_children(children).append_rows(builder, None)
        })?;
    }
    Ok(())
}

/// Calls `append_rows` to append one episode, and sets the `episode` column of its rows to `number`.
pub(super) fn append_episode(
    number: u64,
    builder: &mut TableBuilder<'_>,
    append_rows: impl FnOnce(&mut TableBuilder<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let first_row = builder.row_count;
    builder.record_location(SourceLocation::Step(number, 0));
    append_rows(builder)?;
    builder.fill_column("episode", first_row, &number.to_string());
    Ok(())
}
