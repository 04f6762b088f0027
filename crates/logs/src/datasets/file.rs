//! Recognizes the layout of one file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rungs_table::{
    Error, Format, Layout, TableBuilder, open_array_tree, read_file, read_json_batches,
};

use super::{d3rlpy, groups, tianshou};

const RLLIB: Format = Format::Layout(Layout { key: "rllib", description: "RLlib sample batches" });

/// Appends the file at `path`, and returns its format.
pub(super) fn read_data_file(path: &Path, builder: &mut TableBuilder<'_>) -> Result<Format, Error> {
    if let Some((format, root)) = open_array_tree(path)? {
        let children = root.list_children()?;
        return if let Some(episodes) = d3rlpy::split_episodes(&children) {
            groups::append_episodes(episodes, builder).map(|()| d3rlpy::D3RLPY)
        } else if let Some(buffer) = tianshou::ReplayBuffer::from_tree(&root, &children) {
            buffer.append_rows(builder).map(|()| tianshou::TIANSHOU)
        } else {
            groups::read_tree(children, builder).map(|()| format)
        };
    }
    if path.is_file() && has_sample_batches(path)? {
        return read_json_batches(path, "policy_batches", builder).map(|()| RLLIB);
    }
    read_file(path, builder)
}

/// Returns whether the file starts as RLlib's `JsonWriter` starts each line.
fn has_sample_batches(path: &Path) -> std::io::Result<bool> {
    let mut prefix = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut prefix)?;
    prefix.retain(|&byte| byte != b' ');
    let batch_type = prefix.strip_prefix(br#"{"type":""#).unwrap_or_default();
    Ok(batch_type.starts_with(b"SampleBatch") || batch_type.starts_with(b"MultiAgentBatch"))
}
