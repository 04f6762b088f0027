//! The input of DIAL-URL: logged episodes or an exact distribution.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Logged episodes, concatenated and stored in columnar form.
///
/// Every column has one value per row. A row holds an observation, the action taken in response,
/// and the reward and duration of that step; the next row of the episode holds the next
/// observation. An episode of `n` complete steps therefore has `n + 1` rows. Histories never cross
/// an episode boundary: a gap in a log is recorded by ending the episode at the gap.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Episodes {
    /// The exclusive end row index of each episode, ascending; the last is the row count.
    pub ends: Vec<u32>,
    /// The observation columns; at least one.
    pub observation: Vec<Column>,
    /// The action columns; empty for a Markov chain.
    pub action: Vec<Column>,
    /// The reward columns; empty if rewards were not logged.
    pub reward: Vec<Column>,
    /// The step durations; missing if not logged. The value in an episode's last row is ignored.
    pub durations: Option<Durations>,
    /// The contents of each episode's last row.
    pub last_row: LastRow,
}

impl Episodes {
    /// Returns the total number of rows.
    pub fn row_count(&self) -> usize {
        self.ends.last().map_or(0, |&end| end as usize)
    }

    /// Returns the row index range of each episode.
    pub fn iter_row_ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> + Clone {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| start as usize..end as usize)
    }
}

/// The contents of an episode's last row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LastRow {
    /// The final observation. The action and reward are placeholders: valid but ignored.
    #[default]
    Observation,
    /// A step with a logged action and reward, whose next observation was not logged.
    Step,
}

/// One named variable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// The column's name in results.
    pub name: String,
    /// One value per row.
    pub values: Values,
}

/// The values of a column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Values {
    /// Unordered categorical values.
    Discrete {
        /// Each row's index into `labels`.
        codes: Vec<u32>,
        /// The display label of each category.
        labels: Vec<String>,
    },
    /// Finite real values.
    Continuous(Vec<f64>),
}

/// The duration of each step, in a single arbitrary unit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Durations {
    /// One finite, non-negative value per row.
    pub values: Vec<f64>,
    /// The timestamp resolution if `values` are differences of timestamps (0.001 for seconds with
    /// three decimals), and 0 otherwise.
    pub resolution: f64,
    /// Whether the duration of each episode's last complete step is also a placeholder, as when the
    /// final observation has no timestamp.
    pub last_step_unknown: bool,
}

/// The exact joint distribution of the observables of two consecutive steps, without hidden state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "StepLaw")]
#[serde(deny_unknown_fields)]
pub struct StepDistribution {
    /// Every possible pair of steps, without duplicates. The probabilities sum to 1.
    pub windows: Vec<Window>,
    /// The probability that a step's duration is not one tick; missing for an untimed model.
    pub unusual_durations: Option<f64>,
}

/// One possible pair of consecutive steps. Symbols are indexed from 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// The earlier step's observation, action and reward.
    pub previous: [u32; 3],
    /// The later step's observation and action.
    pub context: [u32; 2],
    /// The later step's reward, and the observation that follows.
    pub outcome: [u32; 2],
    /// The joint probability of `previous`, `context` and `outcome`.
    pub probability: f64,
}
