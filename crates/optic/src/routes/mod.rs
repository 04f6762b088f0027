//! OPTIC's role in `extend`: finds the probe of each aliased decision, and directs the next episodes.
//!
//! Half of the routes lead to the actions that were tried least. The others execute a probe and
//! then go to the decision, since only an episode that contains both can show that one predicts
//! the other. While a decision is unexplained, any action with a random outcome may be its probe.

mod absorbing;
mod component;
mod probe;
mod reach;

pub use component::{RouteFinder, Settings, Variant};
