//! Computes the features of a [`StateExtension`](rungs_packet::extension::StateExtension).
//!
//! [`Tracker`] is the only implementation. It consumes one step at a time, so it cannot read the
//! future, and [`compute_columns`] runs it over a log, so offline and online values are equal.
//!
//! ```
//! use rungs_packet::dial::{Column, Episodes, Values};
//! use rungs_packet::extension::Definition;
//!
//! let position = Column { name: "x".into(), values: Values::Continuous(vec![1.0, 3.0, 7.0]) };
//! let log = Episodes { ends: vec![3], observation: vec![position], ..Episodes::default() };
//! let velocity = Definition::Difference { column: "x".into() };
//! let extension = rungs_features::build_extension(&log, [(velocity, true)])?;
//! assert_eq!(rungs_features::compute_values(&extension, &log)?, [[0.0, 2.0, 4.0]]);
//!
//! let mut tracker = rungs_features::Tracker::new(&extension)?;
//! assert_eq!(tracker.reset(&[1.0]), [0.0]);
//! assert_eq!(tracker.step(&[3.0]), [2.0]);
//! # Ok::<(), rungs_features::Error>(())
//! ```

mod belief;
mod build;
mod dynamics;
mod encoding;
mod error;
mod filter;
mod graph;
mod indexed;
mod log;
mod operation;
mod tracker;

pub use build::{build_extension, compute_closure};
pub use dynamics::{Block, Dynamics, find_reward_level};
pub use encoding::{Domain, MISSING_LABEL};
pub use error::{Error, MAX_LAG};
pub use filter::Filter;
pub use graph::{Choice, StateGraph, group_contexts};
pub use indexed::IndexedTracker;
pub use log::{DURATION_COLUMN, augment_episodes, compute_columns, compute_values};
pub use tracker::Tracker;
