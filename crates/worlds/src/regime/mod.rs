//! Worlds in which a hidden regime determines the best action.
//!
//! Each episode samples its regime independently, and the initial observation does not reveal it.
//! Every policy that ignores the probe's response therefore earns the mean over regimes.

mod decoys;
mod drift;
mod error;
mod family;
mod payoff;
mod probe;
mod random;
mod settings;
mod simulator;
mod sources;
mod world;

pub use drift::DeploymentSource;
pub use error::Error;
pub use family::Family;
pub use settings::{Boundary, HiddenProbe, Null, Rewards, Settings};
pub use simulator::SimulatorSource;
pub use sources::{Control, EpisodeSource, TrialSource};
pub use world::World;
