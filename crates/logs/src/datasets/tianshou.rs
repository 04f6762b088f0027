//! Tianshou's `ReplayBuffer.save_hdf5`. The group `_meta` holds one ring buffer per environment,
//! each allocated in full.

use std::ops::Range;

use rungs_table::{ArrayTree, Error, Format, Layout, SourceLocation, TableBuilder, TreeNode};

pub(super) const TIANSHOU: Format =
    Format::Layout(Layout { key: "tianshou", description: "a Tianshou replay buffer" });

pub(super) struct ReplayBuffer {
    arrays: ArrayTree,
    /// The written rows of each environment, from oldest to newest.
    rings: Vec<[Range<usize>; 2]>,
}

impl ReplayBuffer {
    /// Returns the buffer in `root`, which has `children`, or `None` if it has another layout.
    pub(super) fn from_tree(root: &ArrayTree, children: &[(String, TreeNode)]) -> Option<Self> {
        let (_, TreeNode::Tree(arrays)) = children.iter().find(|(name, _)| name == "_meta")? else {
            return None;
        };
        let read_indices = |name| -> Option<Vec<usize>> {
            root.read_integers(name)?.into_iter().map(|index| index.try_into().ok()).collect()
        };
        // A `VectorReplayBuffer` leaves `_size` at 0.
        let lengths = read_indices("_lengths").or_else(|| read_indices("_size"))?;
        let offsets = read_indices("_offset").unwrap_or_else(|| vec![0]);
        // `from_data` fills a buffer without moving `last_index`, or the insertion index.
        let insertion_index = read_indices("_insertion_idx").or_else(|| read_indices("_index"));
        let newest_rows = read_indices("last_index")?;
        let is_prefilled =
            lengths.len() == 1 && newest_rows == [0] && insertion_index == Some(vec![0]);
        let rings =
            offsets.into_iter().zip(lengths).zip(newest_rows).map(|((start, length), newest)| {
                let oldest =
                    if is_prefilled { start } else { (newest + 1).clamp(start, start + length) };
                [oldest..start + length, start..oldest]
            });
        Some(Self { arrays: arrays.clone(), rings: rings.collect() })
    }

    /// Appends the rows in order of time. With several environments, the column `env` numbers them.
    pub(super) fn append_rows(&self, builder: &mut TableBuilder<'_>) -> Result<(), Error> {
        for (index, ring) in self.rings.iter().enumerate() {
            let first_row = builder.row_count;
            for rows in ring {
                builder.record_location(SourceLocation::Row(rows.start as u64 + 1));
                self.arrays.append_rows(builder, Some(rows.clone()))?;
            }
            if self.rings.len() > 1 {
                builder.fill_column("env", first_row, &index.to_string());
            }
        }
        Ok(())
    }
}
