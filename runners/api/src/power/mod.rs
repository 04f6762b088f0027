//! `rungs power`: estimates the admission probability and the trial count before any trial is run.
//!
//! Every estimate comes from running the production gate on simulated worlds.

mod effect;
mod registered;

pub use effect::{CostDistribution, Effect, Error, Forecast, MAX_TRIALS, simulate_effect};
pub use registered::{ArmPowerEstimate, GatePowerEstimate, PowerEstimate, estimate_power};
