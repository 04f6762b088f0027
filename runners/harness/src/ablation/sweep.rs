//! Expansion of value lists into arms.

use serde::Deserialize;
use serde_json::Value;

use crate::registration::MAX_NAME_BYTES;
use crate::{Arm, Error, Settings};

const MAX_ARMS: usize = 1000;

/// How the values of several settings combine into arms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sweep {
    /// The Cartesian product of the value lists.
    #[default]
    Grid,
    /// The value lists zipped by index.
    Paired,
    /// One arm per value, with all other settings as in the base arm.
    OneAtATime,
}

/// Builds one arm for each combination of the value lists in `vary`.
pub(super) fn build_sweep_arms(vary: &Settings, sweep: Sweep) -> Result<Vec<Arm>, Error> {
    let mut axes = Vec::new();
    collect_axes("", vary, &mut axes)?;
    let iter_lengths = || axes.iter().map(Vec::len);
    let arm_count = match sweep {
        _ if axes.is_empty() => 0,
        Sweep::Grid => iter_lengths().fold(1, usize::saturating_mul),
        Sweep::OneAtATime => iter_lengths().sum(),
        Sweep::Paired if iter_lengths().min() == iter_lengths().max() => axes[0].len(),
        Sweep::Paired => {
            return Err(Error::Input(
                "the `vary` lists of a paired sweep must have equal lengths".into(),
            ));
        }
    };
    check_arm_count(arm_count)?;
    let build_arm_at = |index: usize| {
        let mut stride = arm_count;
        let select_value = |axis: &Vec<(String, Value)>| {
            stride = if sweep == Sweep::Grid { stride / axis.len() } else { 1 };
            axis[index / stride % axis.len()].clone()
        };
        build_arm_from_values(axes.iter().map(select_value).collect())
    };
    let build_single_change_arm = |change| build_arm_from_values(vec![change]);
    match sweep {
        Sweep::OneAtATime => axes.concat().into_iter().map(build_single_change_arm).collect(),
        Sweep::Grid | Sweep::Paired => (0..arm_count).map(build_arm_at).collect(),
    }
}

pub(super) fn check_arm_count(arm_count: usize) -> Result<(), Error> {
    if arm_count <= MAX_ARMS {
        return Ok(());
    }
    Err(Error::Input(format!("the ablation exceeds the limit of {MAX_ARMS} added arms")))
}

fn collect_axes(
    prefix: &str,
    vary: &Settings,
    axes: &mut Vec<Vec<(String, Value)>>,
) -> Result<(), Error> {
    for (key, values) in vary {
        let key = format!("{prefix}{key}");
        match values {
            Value::Object(nested) => collect_axes(&format!("{key}."), nested, axes)?,
            Value::Array(values) if values.is_empty() => {
                return Err(Error::Input(format!("the `vary` list for `{key}` is empty")));
            }
            Value::Array(values) => {
                axes.push(values.iter().map(|v| (key.clone(), v.clone())).collect());
            }
            scalar => axes.push(vec![(key, scalar.clone())]),
        }
    }
    Ok(())
}

fn build_arm_from_values(changes: Vec<(String, Value)>) -> Result<Arm, Error> {
    let format_assignment = |(key, value): &(String, Value)| match value {
        Value::String(text) => format!("{key}={text}"),
        _ => format!("{key}={value}"),
    };
    let name = changes.iter().map(format_assignment).collect::<Vec<_>>().join(" ");
    if name.len() > MAX_NAME_BYTES {
        let cause =
            format!("the generated arm name `{name:.60}...` exceeds {MAX_NAME_BYTES} bytes");
        return Err(Error::Input(format!("{cause}: define the arm under [[arms]]")));
    }
    Ok(Arm { name, set: changes.into_iter().collect() })
}
