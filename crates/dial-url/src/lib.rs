//! DIAL-URL recovers the minimal type of a decision process: MDP, POMDP, SMDP or both.
//!
//! It decides two constructors. *Memory* is present when an earlier step improves the prediction
//! of the reward and the next observation. *Holding times* are present when steps take different
//! times. When the bounds of either straddle its threshold, DIAL-URL abstains.
//!
//! It must not have access to hidden state, a world's true type or a log's origin.
//!
//! ```
//! use rungs_packet::dial::{Column, Episodes, ProcessType, Values};
//!
//! // A 1 is followed by a 1 or a 0, determined by the preceding symbol.
//! let codes = [0, 1, 1].repeat(100);
//! let values = Values::Discrete { codes, labels: vec!["0".into(), "1".into()] };
//! let observation = vec![Column { name: "symbol".into(), values }];
//! let chain = Episodes { ends: vec![300], observation, ..Episodes::default() };
//!
//! let diagnosis = rungs_dial_url::diagnose_episodes(&chain, &Default::default())?;
//! assert_eq!(diagnosis.process, Some(ProcessType::Pomdp));
//! assert_eq!(diagnosis.memory.strongest.map(|gain| gain.lag), Some(1));
//! # Ok::<(), rungs_dial_url::Error>(())
//! ```

mod analysis;
mod batches;
mod component;
mod continuous;
mod diagnose;
mod discrete;
mod durations;
mod error;
mod exact;
mod held_out;
pub mod latent;
mod settings;
mod symbols;
mod top_contexts;
mod validation;
mod verdict;

pub use component::Diagnoser;
pub use diagnose::{classify_episodes, diagnose_episodes};
pub use error::Error;
pub use exact::diagnose_distribution;
pub use settings::{Settings, ValidatedSettings, Variant};
