//! Proposes the learner's extension from random rollouts.

use rungs_dial_url::{Settings, diagnose_episodes};
use rungs_features::{Domain, Tracker, build_extension};
use rungs_packet::dial::{Cause, Column, Episodes, ProcessType, Values};
use rungs_packet::extension::{ColumnRole, Definition, InputColumn, StateExtension};
use rungs_stats::FrequencyTable;
use serde::{Deserialize, Serialize};

use super::encoder::{Encoder, Encoding, OutputColumn};

/// One episode: a row for its reset, and one after each step; see [`Encoder`]. The action and the
/// reward of the first row are not read.
pub type Trajectory = Vec<Vec<f64>>;

/// The result of diagnosing the rollouts. It proves nothing about the return.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    /// The type of the process; missing if the rollouts do not decide it.
    pub process: Option<ProcessType>,
    /// The likely cause of the memory; missing if no extension was found.
    pub cause: Option<Cause>,
    /// The extension and its scales; empty if none was found.
    pub encoding: Encoding,
}

/// Diagnoses `trajectories`, whose rows have `columns`, and proposes an extension.
///
/// A diagnosis selects the fewest features that predict a random policy's episodes, which may not
/// transfer to a trained policy: an average of the actions, say, in place of a velocity. So the
/// difference of each continuous observation is added to the features that it finds.
///
/// # Errors
/// With the cause, if a row does not match `columns`, or there are too many columns.
pub fn propose_extension(
    columns: &[InputColumn],
    trajectories: &[Trajectory],
) -> Result<Proposal, String> {
    let log = build_log(columns, trajectories)?;
    let diagnosis =
        diagnose_episodes(&log, &Settings::default()).map_err(|error| error.to_string())?;
    let process = diagnosis.process;
    let Some(repair) = diagnosis.repair else {
        return Ok(Proposal { process, cause: None, encoding: Encoding::default() });
    };
    let differences = (columns.iter())
        .filter(|column| column.role == ColumnRole::Observation && column.labels.is_empty())
        .map(|column| (Definition::Difference { column: column.name.clone() }, false));
    let found = repair.extension.features.iter().map(|f| (f.definition.clone(), f.predictive));
    let extension =
        build_extension(&log, found.chain(differences)).map_err(|error| error.to_string())?;
    let encoding = fit_encoding(extension, columns, trajectories)?;
    Ok(Proposal { process, cause: Some(repair.cause), encoding })
}

fn build_log(columns: &[InputColumn], trajectories: &[Trajectory]) -> Result<Episodes, String> {
    let mut log = Episodes::default();
    for rows in trajectories {
        if rows.len() < 2 || rows.iter().any(|row| row.len() != columns.len()) {
            return Err(format!("an episode must have 2 or more rows of {} values", columns.len()));
        }
        log.ends.push((log.row_count() + rows.len()) as u32);
    }
    for (index, InputColumn { name, role, labels }) in columns.iter().enumerate() {
        // A log's row has the action that follows its observation; the last one is a placeholder.
        let offset = usize::from(*role != ColumnRole::Observation);
        let numbers = trajectories.iter().flat_map(|rows| {
            (0..rows.len()).map(move |step| rows[(step + offset).min(rows.len() - 1)][index])
        });
        let values = match labels.first().and_then(|first| first.parse::<f64>().ok()) {
            Some(first) => Values::Discrete {
                codes: numbers.map(|number| (number - first) as u32).collect(),
                labels: labels.clone(),
            },
            None => Values::Continuous(numbers.collect()),
        };
        match role {
            ColumnRole::Observation => &mut log.observation,
            ColumnRole::Action => &mut log.action,
            ColumnRole::Reward | ColumnRole::Duration => &mut log.reward,
        }
        .push(Column { name: name.clone(), values });
    }
    Ok(log)
}

/// Standardizes each numeric feature on `trajectories`, and one-hot encodes each categorical one.
fn fit_encoding(
    extension: StateExtension,
    columns: &[InputColumn],
    trajectories: &[Trajectory],
) -> Result<Encoding, String> {
    let tracker = Tracker::new(&extension).map_err(|error| error.to_string())?;
    let features = 0..extension.features.len();
    let build_identity = |feature| OutputColumn::Standardized { feature, mean: 0.0, scale: 1.0 };
    let identity = Encoding { extension, outputs: features.clone().map(build_identity).collect() };
    let mut encoder = Encoder::new(&identity, columns)?;
    let rows = trajectories.iter().flat_map(|rows| rows.iter().enumerate());
    let values: Vec<_> =
        rows.map(|(step, row)| encoder.encode_row(row, step == 0)).collect::<Result<_, _>>()?;
    let mut outputs = Vec::new();
    for feature in features {
        if let Domain::Categorical { values, .. } = tracker.get_domain(feature) {
            // The first value means that the feature has none yet, and is encoded as all zeros.
            let build_indicator = |&value| OutputColumn::Indicator { feature, value };
            outputs.extend(values[1..].iter().map(build_indicator));
            continue;
        }
        let sample: FrequencyTable = values.iter().map(|row| row[feature]).collect();
        let scale = if sample.entries().len() > 1 { sample.compute_variance().sqrt() } else { 1.0 };
        outputs.push(OutputColumn::Standardized { feature, mean: sample.mean(), scale });
    }
    Ok(Encoding { outputs, ..identity })
}
