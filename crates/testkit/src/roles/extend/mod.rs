//! Scenarios for the five roles of `extend`.

mod decisions;
mod evaluation;
mod gate;
mod memory;
mod model_scenario;
mod planner;
mod probes;
mod worlds;
