//! The planner of `extend`: the best policy in a learned model, with and without its memory.

mod component;
mod memoryless;
mod point_based;
mod points;

pub use component::{Planner, Settings, Variant};

#[cfg(test)]
mod tests;
