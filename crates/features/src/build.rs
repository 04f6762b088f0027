//! Builds an extension from definitions: closure, names and inputs.

use crate::log::{ColumnValues, find_column, iter_columns};
use crate::{Error, Tracker};
use rungs_packet::dial::Episodes;
use rungs_packet::extension::{Definition, Feature, InputColumn, StateExtension};
use rustc_hash::FxHashSet;

/// Returns `predictive` and the features that determine their next values, each with whether it is
/// in `predictive`.
///
/// A lag needs the shorter lags of its column, and a conditional mean needs its sample size.
pub fn compute_closure(predictive: &[Definition]) -> Vec<(Definition, bool)> {
    let mut closure: Vec<(Definition, bool)> = Vec::new();
    for definition in predictive {
        let dependencies = match definition {
            Definition::Lag { column, lag } => {
                (1..*lag).map(|lag| Definition::Lag { column: column.clone(), lag }).collect()
            }
            Definition::ConditionalMean { given, value, .. } => {
                vec![Definition::Count { column: given.clone(), value: value.clone() }]
            }
            _ => Vec::new(),
        };
        for member in dependencies.into_iter().chain([definition.clone()]) {
            if !closure.iter().any(|existing| existing.0 == member) {
                let is_predictive = predictive.contains(&member);
                closure.push((member, is_predictive));
            }
        }
    }
    closure
}

/// Builds the extension of `log` that has `definitions`, each with whether it is predictive.
///
/// Repeated definitions are merged. The features get names that no column of `log` has.
///
/// # Errors
/// If a definition is invalid, or reads a column that `log` lacks.
pub fn build_extension(
    log: &Episodes,
    definitions: impl IntoIterator<Item = (Definition, bool)>,
) -> Result<StateExtension, Error> {
    let mut extension = StateExtension::default();
    let mut names: FxHashSet<String> = iter_columns(log).map(|column| column.0.into()).collect();
    for (definition, predictive) in definitions {
        let mut features = extension.features.iter_mut();
        if let Some(existing) = features.find(|feature| feature.definition == definition) {
            existing.predictive |= predictive;
            continue;
        }
        for name in definition.list_columns() {
            if !extension.inputs.iter().any(|input| input.name == name) {
                let (role, values) = find_column(log, name)?;
                let labels = match values {
                    ColumnValues::Discrete { labels, .. } => labels.to_vec(),
                    ColumnValues::Continuous(_) => Vec::new(),
                };
                extension.inputs.push(InputColumn { name: name.into(), role, labels });
            }
        }
        let stem = format_name(&definition);
        let (mut name, mut suffix) = (stem.clone(), 1);
        while !names.insert(name.clone()) {
            suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        extension.features.push(Feature { name, predictive, definition });
    }
    Tracker::new(&extension)?;
    Ok(extension)
}

fn format_name(definition: &Definition) -> String {
    match definition {
        Definition::Lag { column, lag } => format!("{column}_lag_{lag}"),
        Definition::Difference { column } => format!("{column}_difference"),
        Definition::First { column } => format!("{column}_first"),
        Definition::Latch { column, .. } => format!("{column}_latch"),
        Definition::StepIndex => "step_index".into(),
        Definition::Belief { state } => format!("belief_{state}"),
        Definition::RunLength { column } => format!("{column}_run_length"),
        Definition::Count { column, value } => format!("{column}_count_{value}"),
        Definition::Sum { column } => format!("{column}_sum"),
        Definition::ConditionalMean { column, given, value } => {
            format!("{column}_mean_{given}_{value}")
        }
        Definition::MovingAverage { column, decay } => format!("{column}_average_{decay}"),
        Definition::RunningSlope { response, regressor, .. } => {
            let columns = response.first().into_iter().chain(regressor.first());
            columns.map(|term| format!("{}_", term.column)).collect::<String>() + "slope"
        }
    }
}
