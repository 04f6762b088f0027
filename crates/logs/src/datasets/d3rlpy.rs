//! d3rlpy 2, whose `dump` writes `observations_3`, `actions_3` and `rewards_3` for episode 3, and
//! `observations_3_1` for element 1 of a tuple observation. Version 1 is a flat table.

use std::collections::BTreeMap;

use rungs_table::{ArrayTree, Format, Layout, TreeNode};

pub(super) const D3RLPY: Format =
    Format::Layout(Layout { key: "d3rlpy", description: "a d3rlpy dataset" });

/// The arrays of one episode by key, each with its tuple index or an empty string.
type EpisodeArrays<'a> = BTreeMap<&'a str, Vec<(String, TreeNode)>>;

/// The arrays that every episode has.
const REQUIRED_ARRAYS: [&str; 3] = ["observations", "actions", "rewards"];

/// Returns the arrays of each episode by its number, or `None` if `children` have another layout.
pub(super) fn split_episodes(children: &[(String, TreeNode)]) -> Option<Vec<(u64, ArrayTree)>> {
    let mut episodes = BTreeMap::<u64, EpisodeArrays<'_>>::new();
    for (name, node) in children.iter().filter(|(name, _)| name != "columns") {
        let digits_start = name
            .match_indices('_')
            .map(|(index, _)| index + 1)
            .find(|&index| name[index..].starts_with(char::is_numeric))?;
        let (key, numbers) = (&name[..digits_start - 1], &name[digits_start..]);
        let (episode, element) = numbers.split_once('_').unwrap_or((numbers, ""));
        let elements = episodes.entry(episode.parse().ok()?).or_default().entry(key).or_default();
        elements.push((element.to_owned(), node.clone()));
    }
    let build_episode = |(number, arrays): (u64, EpisodeArrays<'_>)| {
        let is_complete = REQUIRED_ARRAYS.iter().all(|key| arrays.contains_key(key));
        let children = arrays.into_iter().map(|(key, elements)| match &elements[..] {
            [(element, node)] if element.is_empty() => (key.to_owned(), node.clone()),
            _ => (key.to_owned(), TreeNode::Tree(ArrayTree::from_children(elements))),
        });
        is_complete.then(|| (number, ArrayTree::from_children(children.collect())))
    };
    episodes
        .into_iter()
        .map(build_episode)
        .collect::<Option<Vec<_>>>()
        .filter(|episodes| !episodes.is_empty())
}
