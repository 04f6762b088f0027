//! Ablations: shorthand that expands to a registration's arms and paired endpoints.

mod endpoints;
mod sweep;

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;
use serde_json::Value;

use crate::registration::{check_replicated_size, overlay_settings, parse_toml, read_toml};
use crate::{
    Arm, Catalog, ComponentId, Design, EXTERNAL, Error, Ladder, Metric, Outcome, Overrides,
    RunPolicy, Settings,
};
pub use sweep::Sweep;
use sweep::{build_sweep_arms, check_arm_count};

const BASE: &str = "base";

/// Changes to one arm of a rung, each compared with that arm on the same random streams.
///
/// ```
/// use rungs_harness::{Ablation, Sweep};
///
/// let ablation = Ablation::of("agentic-0d.2")
///     .swap("relic", "fixed")
///     .remove("optic")
///     .shuffle_rewards()
///     .force_null()
///     .vary("relic.batch", [10, 40])
///     .vary("relic.margin", [0.04, 0.12])
///     .sweep(Sweep::Paired);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ablation {
    /// The base rung: an id or the path of a TOML file.
    pub rung: String,
    /// The ablation's id. Defaults to the rung's id with the suffix `-ablation`.
    pub id: Option<String>,
    /// The base arm. Defaults to the rung's primary arm.
    pub base: Option<String>,
    /// Replacement variants by component. Each variant adds one arm.
    #[serde(default)]
    pub swap: BTreeMap<String, Vec<String>>,
    /// The components to remove. Each adds one arm.
    #[serde(default)]
    pub remove: Vec<String>,
    /// The components whose gates to skip, while the later stages still run. Each adds one arm.
    #[serde(default)]
    pub bypass: Vec<String>,
    /// Whether to add an arm with shuffled rewards.
    #[serde(default)]
    pub shuffle_rewards: bool,
    /// Whether to add a negative-control arm in which the null hypothesis holds.
    #[serde(default)]
    pub force_null: bool,
    /// The values to sweep, by setting key.
    #[serde(default)]
    pub vary: Settings,
    /// How the value lists in `vary` are combined.
    #[serde(default)]
    pub sweep: Sweep,
    /// Additional explicitly defined arms.
    #[serde(default)]
    pub arms: Vec<Arm>,
    /// The measures to compare. If empty, the ladder's defaults are used.
    #[serde(default)]
    pub measures: Vec<String>,
    /// Additional metrics to define and compare.
    #[serde(default)]
    pub metrics: Vec<Metric>,
    /// External components. Each adds one arm, unless an arm already uses it.
    #[serde(skip)]
    pub components: Vec<ComponentId>,
}

impl Ablation {
    /// Creates an ablation of `rung` with no changes.
    pub fn of(rung: impl Into<String>) -> Self {
        Self { rung: rung.into(), ..Self::default() }
    }

    /// Parses the TOML file at `path`. A rung file is resolved relative to its directory.
    /// If the file is itself a registration, returns an ablation of it with no changes.
    ///
    /// # Errors
    /// Fails if the file is unreadable or invalid; the error has the line number and cause.
    pub fn from_file(path: &Path) -> Result<Self, Error> {
        let text = read_toml(path)?;
        let name = path.display().to_string();
        if parse_toml::<Settings>(&name, &text)?.contains_key("ladder") {
            return Ok(Self::of(name));
        }
        let mut ablation: Self = parse_toml(&name, &text)?;
        let rung_path = path.parent().unwrap_or(path).join(&ablation.rung);
        if rung_path.is_file() {
            ablation.rung = rung_path.display().to_string();
        }
        Ok(ablation)
    }

    /// Adds an arm in which `component` uses `variant`.
    #[must_use]
    pub fn swap(mut self, component: &str, variant: &str) -> Self {
        self.swap.entry(component.into()).or_default().push(variant.into());
        self
    }

    /// Adds an arm without `component`.
    #[must_use]
    pub fn remove(mut self, component: &str) -> Self {
        self.remove.push(component.into());
        self
    }

    /// Adds an arm that skips the gate of `component`, and still runs the later stages.
    #[must_use]
    pub fn bypass(mut self, component: &str) -> Self {
        self.bypass.push(component.into());
        self
    }

    /// Adds an arm with shuffled rewards.
    #[must_use]
    pub fn shuffle_rewards(self) -> Self {
        Self { shuffle_rewards: true, ..self }
    }

    /// Adds a negative-control arm in which the null hypothesis holds.
    #[must_use]
    pub fn force_null(self) -> Self {
        Self { force_null: true, ..self }
    }

    /// Adds `values` to the sweep of the setting with the dotted path `key`.
    #[must_use]
    pub fn vary(mut self, key: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let mut all_values =
            self.vary.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
        all_values.extend(values.into_iter().map(Into::into));
        self.vary.insert(key.into(), all_values.into());
        self
    }

    /// Sets how the value lists of the varied settings are combined.
    #[must_use]
    pub fn sweep(self, sweep: Sweep) -> Self {
        Self { sweep, ..self }
    }

    /// Builds the ablation's design, which uses the rung's random streams and has no gates.
    /// `overrides` are applied first, so the ablation's changes take precedence.
    ///
    /// # Errors
    /// Fails if the rung or base arm is unknown, there are no changes, or an arm is invalid.
    pub fn design(&self, catalog: &Catalog, overrides: &Overrides) -> Result<Design, Error> {
        let mut parsed = catalog.find_runnable_rung(&self.rung)?;
        overrides.apply_to(&mut parsed);
        let ladder = catalog.find_ladder(&parsed)?.clone();
        (parsed.edited, parsed.is_ablation) = (true, true);
        parsed.check_size()?;
        let rung = &mut parsed.registration;
        let base_name = self.base.as_deref().unwrap_or(rung.primary_arm());
        let Some(base) = rung.arms.iter().find(|arm| arm.name == base_name).cloned() else {
            let arm_names: Vec<_> = rung.arms.iter().map(|arm| arm.name.as_str()).collect();
            return Err(Error::Input(format!("`base` must be one of: {}", arm_names.join(", "))));
        };
        let question = format!("What changes when arm `{}` of {} is altered?", base.name, rung.id);
        let unchanged = Arm { name: BASE.into(), set: Settings::new() };
        let merge_with_base = |change: Arm| {
            let mut set = Settings::new();
            [&base.set, &change.set]
                .into_iter()
                .for_each(|layer| overlay_settings(&mut set, layer));
            Arm { name: change.name, set }
        };
        let mut changes = self.build_changed_arms(&*ladder)?;
        check_replicated_size(&base.set, changes.len() + self.components.len())?;
        rung.arms =
            [&unchanged].into_iter().chain(&changes).cloned().map(merge_with_base).collect();
        parsed.check_size()?;
        let rung = &mut parsed.registration;
        let used_components = rung.list_external_components();
        for id in self.components.iter().filter(|id| !used_components.contains(id)) {
            if self.components.iter().all(|other| other == id || other.role != id.role) {
                changes.iter_mut().for_each(|arm| assign_options_arm(arm, id));
            }
            let name = format!("{}={}", id.role, id.name.as_deref().unwrap_or(EXTERNAL));
            changes.push(Arm { name, set: id.to_settings() });
        }
        if changes.is_empty() {
            return Err(Error::Input(
                "an ablation needs a change: set `swap`, `remove`, `bypass`, `vary` or a control"
                    .into(),
            ));
        }
        rung.arms =
            [&unchanged].into_iter().chain(&changes).cloned().map(merge_with_base).collect();
        endpoints::set_endpoints(rung, &*ladder, &changes, &self.measures, &self.metrics)?;
        rung.seed.get_or_insert_with(|| rung.id.clone());
        rung.id = self.id.clone().unwrap_or_else(|| format!("{}-ablation", rung.id));
        (rung.question, rung.expected) = (question, Outcome::NotTested);
        (rung.primary, rung.runs) = (None, RunPolicy::WithLadder);
        catalog.build_design(parsed)
    }

    fn build_changed_arms(&self, ladder: &dyn Ladder) -> Result<Vec<Arm>, Error> {
        let make_arm = |name: String, key: String, value: &str| Arm {
            name,
            set: Settings::from_iter([(key, value.into())]),
        };
        let format_variant_key = |component| format!("{component}.variant");
        let mut arms = Vec::new();
        for (component, variants) in &self.swap {
            arms.extend(
                variants.iter().map(|v| {
                    make_arm(format!("{component}={v}"), format_variant_key(component), v)
                }),
            );
        }
        arms.extend(
            self.remove
                .iter()
                .map(|c| make_arm(format!("without-{c}"), format_variant_key(c), "removed")),
        );
        for component in &self.bypass {
            let set = ladder.build_bypass(component).ok_or_else(|| {
                Error::Input(format!(
                    "the ladder `{}` has no bypass for `{component}`",
                    ladder.id()
                ))
            })?;
            arms.push(Arm { name: format!("bypass-{component}"), set });
        }
        for (enabled, control) in
            [(self.shuffle_rewards, "shuffled-rewards"), (self.force_null, "forced-null")]
        {
            arms.extend(enabled.then(|| make_arm(control.into(), "control".into(), control)));
        }
        arms.extend(build_sweep_arms(&self.vary, self.sweep)?);
        arms.extend(self.arms.iter().cloned());
        check_arm_count(arms.len()).map(|()| arms)
    }
}

/// Makes `arm` use the component `id` if it sets the role's `options`, which no built-in variant
/// reads, and selects no implementation itself.
fn assign_options_arm(arm: &mut Arm, id: &ComponentId) {
    let mut nested = Settings::new();
    overlay_settings(&mut nested, &arm.set);
    let sets_key = |key| nested.get(&id.role).is_some_and(|table| table.get(key).is_some());
    if sets_key("options") && !sets_key(EXTERNAL) && !sets_key("variant") {
        arm.set.extend(id.to_settings());
    }
}
