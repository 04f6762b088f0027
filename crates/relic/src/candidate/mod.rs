//! The admission gate, which decides whether a candidate policy may replace its baseline.
//!
//! The gate's only inputs are episode counts. It must not depend on the agents or their tasks.
//!
//! ```
//! use rungs_packet::candidate::{Comparison, Outcomes, Pairs, ClauseStatus};
//! use rungs_relic::candidate::Settings;
//!
//! let outcomes = Outcomes::Paired(Pairs { candidate: 7, neither: 1, ..Pairs::default() });
//! let comparison = Comparison { outcomes, triggered: Some(8), invalid: Some(0) };
//! let gate = Settings::default().build_gate()?;
//! assert_eq!(gate.evaluate_comparison(comparison).standing, ClauseStatus::Met);
//! assert_eq!(gate.admit_candidate("my policy", comparison).as_deref(), Some(&"my policy"));
//! # Ok::<(), rungs_relic::candidate::Error>(())
//! ```

mod error;
mod gate;
mod settings;

pub use error::Error;
pub use gate::{Admitted, ThresholdGate};
pub use settings::{Settings, Variant};
