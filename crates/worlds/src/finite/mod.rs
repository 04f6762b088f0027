//! The worlds that DIAL-URL diagnoses and `extend` acts in: finite models, built in or parsed from
//! `.pomdp` files, and generated families designed to be difficult.
//!
//! ```
//! use rungs_worlds::finite::{Behaviour, Model};
//!
//! let text = "states: 2 actions: 1 observations: 2 T: * uniform O: * uniform";
//! let coin = Model::parse_pomdp(text)?;
//! let mut stream = rungs_stats::Seed::new("example").to_stream();
//! let log = coin.sample_episodes(3, 25, Behaviour::Uniform, &mut stream);
//! assert_eq!(log.ends, [26, 52, 78]);
//! # Ok::<(), rungs_worlds::finite::ParseError>(())
//! ```

mod behaviour;
mod belief_model;
mod distribution;
mod environment;
mod families;
mod model;
mod pomdp;
mod recorder;
mod tasks;

pub use behaviour::Behaviour;
pub use distribution::DistributionTooLarge;
pub use environment::ModelEnvironment;
pub use families::{World, WorldError};
pub use model::Model;
pub use pomdp::{ParseError, ParseErrorKind};
pub use recorder::{Control, Recorder};
pub use tasks::{build_task, list_task_names};
