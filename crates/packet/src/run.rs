//! The packets that record a run. They are sufficient to rebuild its summary.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Payload, Text};

/// The measures and case counts of a rung. Its parents are the packets from the preparation phase.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The rung's id.
    pub rung: String,
    /// The digest in the lock file for that id; `null` if there was no entry.
    pub locked: Option<Digest>,
    /// The run's deviations from the lock file. Any deviation makes the run exploratory.
    pub departures: Vec<String>,
    /// The digests of the files that the registration references, by name.
    pub inputs: BTreeMap<String, Digest>,
    /// Notes on the run, such as which game set it used.
    pub notes: Vec<String>,
    /// The digests of the artifact files that the rung saved, by name.
    pub files: BTreeMap<String, Digest>,
    /// The ladder's measures.
    pub measures: Vec<Measure>,
    /// The splits, in the registration's order.
    pub splits: Vec<SplitPlan>,
    /// The number of leading cases per split whose packets are retained. All cases are tallied.
    pub kept: u64,
}

/// The size of one split.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SplitPlan {
    /// The split's name.
    pub name: String,
    /// The number of cases.
    pub cases: u64,
    /// The number of consecutive cases per tally.
    pub block: u64,
}

/// A metric that a case may report for an arm.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    /// The measure's name in `split.arm.measure`.
    pub name: Text,
    /// A short description of the measure and of the cases that it includes.
    pub meaning: Text,
    /// The measure's value range.
    pub scale: Scale,
}

/// The value range of a measure in one case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scale {
    /// 0 or 1. Its mean gets a Wilson interval.
    Rate,
    /// From 0 to 1.
    Share,
    /// Non-negative, such as a trial count.
    Amount,
    /// Any number.
    Signed,
}

/// The sums over one block of cases. Its parents are the plan and the block's retained packets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tally {
    /// The block's zero-based index among all the rung's blocks, in split order.
    pub block: u64,
    /// The sums by arm and measure. A measure that no case reported is absent.
    pub arms: BTreeMap<String, BTreeMap<String, Sums>>,
    /// The sums of paired differences by `arm - other arm` and measure, over cases with both arms.
    pub differences: BTreeMap<String, BTreeMap<String, Sums>>,
}

/// The count of a sample, its sum, and its sum of squares.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sums(pub u64, pub f64, pub f64);

/// A data series for the report to plot, such as a learning curve.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Curve {
    /// The series label.
    pub name: String,
    /// The x-axis label.
    pub x: String,
    /// The y-axis label. Curves with the same `x` and `y` are drawn in one plot.
    pub y: String,
    /// The points, in order.
    pub points: Vec<[f64; 2]>,
}

impl Payload for Plan {
    const KIND: &'static str = "run.plan";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let (name, meaning) = ("admitted".into(), "a policy was admitted".into());
        Self {
            rung: "my-rung".into(),
            locked: None,
            departures: vec!["it is not registered".into()],
            inputs: BTreeMap::new(),
            notes: vec![],
            files: BTreeMap::new(),
            measures: vec![Measure { name, meaning, scale: Scale::Rate }],
            splits: vec![SplitPlan { name: "admission".into(), cases: 48, block: 8 }],
            kept: 48,
        }
    }
}

impl Payload for Tally {
    const KIND: &'static str = "run.tally";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let admitted = BTreeMap::from([("admitted".into(), Sums(8, 7.0, 7.0))]);
        Self { block: 0, arms: [("active".into(), admitted)].into(), differences: BTreeMap::new() }
    }
}

impl Payload for Curve {
    const KIND: &'static str = "run.curve";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        let points = vec![[0.0, 0.0], [100.0, 0.25]];
        Self { name: "training".into(), x: "episodes".into(), y: "success".into(), points }
    }
}
