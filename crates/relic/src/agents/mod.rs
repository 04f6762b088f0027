//! Gates that compare the mean scores of agents: a candidate with its baseline, or all pairs.
//!
//! A [`Procedure`] fixes when the results may be examined, and selects the test that suits the
//! scores. Every test depends only on the current sample, never on the order of its values.
//!
//! ```
//! use rungs_relic::agents::{CandidateGate, ComparisonResult, PairSample, Procedure, Schedule};
//! use rungs_relic::sequential::Design;
//!
//! let returns = [[310.0, 290.0, 405.0, 350.0], [520.0, 480.0, 610.0, 450.0]];
//! let evidence = PairSample::Unpaired(returns.map(FromIterator::from_iter)).into();
//! let procedure = Procedure::new(Design::default(), Schedule::Final, false, 2);
//! let gate = CandidateGate { procedure: &procedure, margin: 0.0 };
//! assert_eq!(gate.decide_comparison(&evidence), ComparisonResult::Better);
//! ```

mod gain;
mod gate;
mod procedure;
mod ranking;
mod sample;

pub use gain::Method;
pub use gate::{CandidateGate, ComparisonResult};
pub use procedure::{Procedure, Schedule};
pub use ranking::{PairDecision, decide_pairs};
pub use sample::{GainEstimate, PairEvidence, PairSample};

#[cfg(test)]
mod tests;
