//! Applies a state extension to a log, or to live environments.
//!
//! ```
//! use rungs_api::augment::{AugmentedValues, augment_log, parse_extension};
//! use rungs_api::logs::{Array, LogOptions, Source};
//!
//! let extension = parse_extension(
//!     r#"{"inputs": [], "features": [
//!         {"name": "age", "predictive": true, "definition": {"type": "step-index"}}]}"#,
//! )?;
//! let log = Source::Columns(vec![("obs".into(), Array::Integers(&[4, 2, 7], 1))]);
//! let augmented = augment_log(&log, &LogOptions::default(), &extension)?;
//! let (_, values) = augmented.columns.iter().find(|(name, _)| name == "obs_age").unwrap();
//! assert_eq!(*values, AugmentedValues::Integers(vec![0, 1, 2]));
//! # Ok::<(), rungs_api::Error>(())
//! ```

mod extension;
mod inputs;
mod names;
mod offline;
mod online;
mod table;

pub use extension::{parse_extension, read_extension, seal_extension};
pub use offline::{
    AddedColumn, Augmentation, AugmentedFile, AugmentedLog, augment_log, augment_to_file,
};
pub use online::{TrackerBatch, Transition};
pub use rungs_packet::extension::StateExtension;
pub use table::AugmentedValues;

pub(crate) use extension::{is_extension_packet, write_extension};
pub(crate) use inputs::describe_log;
