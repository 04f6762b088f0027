//! Readers for tables of trials (context, action, reward) and of agents' episode results.
//!
//! They assign roles by name and structure. Any statistical test of a role is the caller's.

mod agents;
mod cells;
mod columns;
mod counts;
mod covariates;
mod derived;
mod error;
mod kinds;
mod leaderboard;
mod merge;
mod options;
mod repeats;
mod report;
mod result_set;
mod results;
mod roles;
mod rows;
mod scores;
mod steps;
mod tools;
mod wide;

pub use agents::{AgentSource, read_agents, read_results};
pub use cells::{DEFAULT_CONTEXT, TrialLog, read_trials};
pub use covariates::{Covariate, Stratum};
pub use kinds::{ColumnKind, is_cost_name};
pub use options::{ResultOptions, RowKind, RowOptions, TrialOptions};
pub use report::RowsParseReport;
pub use result_set::{AgentResults, LabelColumn, ResultSet};
