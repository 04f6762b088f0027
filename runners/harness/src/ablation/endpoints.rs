//! The metrics and endpoints of an ablation.

use crate::metrics::format_prefix;
use crate::registration::MAX_METRICS;
use crate::{Arm, Endpoint, Error, Ladder, Metric, Registration};

/// Replaces the endpoints of `rung`, whose first arm is the base and whose others apply `changes`.
///
/// Every arm's success and cost is reported, including the cost of each changed component. Each arm
/// is compared with the base on `metrics` and on `measures`, by default the ladder's and those above.
pub(super) fn set_endpoints(
    rung: &mut Registration,
    ladder: &dyn Ladder,
    changes: &[Arm],
    measures: &[String],
    metrics: &[Metric],
) -> Result<(), Error> {
    let mut new_metrics = ladder.list_ablation_metrics();
    new_metrics.retain(|metric| rung.metrics.iter().all(|defined| defined.name != metric.name));
    new_metrics.extend_from_slice(metrics);
    rung.metrics.extend(new_metrics);
    // `ROLE.NAME` compares a measure that a component reports.
    for name in measures.iter().filter(|name| name.contains('.')) {
        if rung.metrics.iter().all(|metric| metric.name != *name) {
            rung.metrics.push(Metric::new(name, name));
        }
    }

    let keys = changes.iter().flat_map(|arm| arm.set.keys());
    let component_costs =
        keys.filter_map(|key| ladder.get_component_cost_measure(key.split('.').next()?));
    let success = ladder.success_measures().iter().copied();
    let reported = deduplicate_names(success.chain([ladder.cost_measure()]).chain(component_costs));
    let compared = match measures {
        [] => [ladder.default_ablation_measures(), &reported[..]].concat(),
        _ => measures.iter().map(String::as_str).collect(),
    };
    let compared = deduplicate_names(compared.into_iter().chain(metrics.iter().map(|m| &*m.name)));
    if compared.len() * rung.arms.len() > MAX_METRICS {
        let message = format!("an ablation must have at most {MAX_METRICS} (measure, arm) pairs");
        return Err(Error::Input(message));
    }

    let make_endpoint = |arm: &Arm, measure: &str, minus: Option<&Arm>| Endpoint {
        arm: arm.name.clone(),
        minus: minus.map(|base| base.name.clone()),
        measure: measure.into(),
        ..Endpoint::default()
    };
    let arms = &rung.arms;
    let differences = compared.iter().flat_map(|measure| {
        arms[1..].iter().map(move |arm| make_endpoint(arm, measure, arms.first()))
    });
    // A built-in base reports no `ROLE.NAME`, so only each arm's mean shows such a measure.
    let uses_reported_value = |metric: &&Metric| {
        let mut prefixes = ladder.reporting_roles().iter().map(|role| format_prefix(role));
        compared.contains(&&*metric.name) && prefixes.any(|p| metric.expression.contains(&p))
    };
    let from_components = rung.metrics.iter().filter(uses_reported_value).map(|m| &*m.name);
    let reported = deduplicate_names(reported.iter().copied().chain(from_components));
    let means = reported
        .iter()
        .flat_map(|measure| arms.iter().map(move |arm| make_endpoint(arm, measure, None)));
    rung.endpoints = differences.chain(means).collect();
    Ok(())
}

fn deduplicate_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut unique_names = std::collections::BTreeSet::new();
    names.filter(|&name| unique_names.insert(name)).collect()
}
