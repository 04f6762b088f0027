//! The ladder's settings, and the validated configuration of each arm.

use rungs_harness::{EXTERNAL, InvalidSetting, Plugins, Settings as Table, Stage};
use rungs_packet::{Interface, clic::Clic, monitor::Monitor, optic::Optic, relic::Relic};
use rungs_stats::Level;
use rungs_worlds::regime::{self, Control, Family};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Worlds, bypass::BYPASSED};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    world: Table,
    clic: Table,
    optic: Table,
    relic: Table,
    /// Monitor settings. Monitoring is disabled if this table is empty or `control` is set.
    monitor: Table,
    control: Option<Control>,
    /// The minimum confidence level that the interfaces accept in an estimated verdict.
    interface_level: Level,
    /// Whether to also run each world at RELIC's fixed budget, for the `repaired` measure.
    compare_with_fixed: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            world: Table::new(),
            clic: Table::new(),
            optic: Table::new(),
            relic: Table::new(),
            monitor: Table::new(),
            control: None,
            interface_level: Level::default(),
            compare_with_fixed: true,
        }
    }
}

/// Configures the stages up to a certified probe. A stage that is `None` was removed.
#[derive(PartialEq)]
pub(crate) struct ProbeConfig {
    pub family: Family,
    pub worlds: Stage<Worlds, Family>,
    pub interface: Interface,
    pub clic: Option<Stage<Clic, rungs_clic::ValidatedSettings>>,
    pub optic: Option<Stage<Optic, rungs_optic::ValidatedSettings>>,
}

/// Configures the stage from a certified probe to a policy.
#[derive(PartialEq)]
pub(crate) struct DecisionConfig {
    pub relic: Option<Stage<Relic, rungs_relic::ValidatedSettings>>,
    pub control: Option<Control>,
}

/// The validated configuration of one arm.
pub(crate) struct ArmConfig {
    pub probe_config: ProbeConfig,
    pub decision_config: DecisionConfig,
    /// The fixed-budget reference configuration, used for the `repaired` measure.
    pub fixed: Option<DecisionConfig>,
    /// For a matched-random arm, the active configuration whose extra trials are reallocated.
    pub donor: Option<DecisionConfig>,
    pub monitor: Option<Stage<Monitor, rungs_relic::monitor::ValidatedSettings>>,
}

impl ArmConfig {
    /// Whether both arms behave identically. Ignores `fixed` (a reference) and `donor` (derived).
    pub(crate) fn is_equivalent_to(&self, other: &Self) -> bool {
        let Self { probe_config: probing, decision_config: deciding, fixed: _, donor: _, monitor } =
            self;
        let ProbeConfig { family: _, worlds, interface, clic, optic } = probing;
        let DecisionConfig { relic, control } = deciding;
        (*interface, *control) == (other.probe_config.interface, other.decision_config.control)
            && Stage::are_equivalent(Some(worlds), Some(&other.probe_config.worlds), PartialEq::eq)
            && Stage::are_equivalent(clic.as_ref(), other.probe_config.clic.as_ref(), PartialEq::eq)
            && Stage::are_equivalent(
                optic.as_ref(),
                other.probe_config.optic.as_ref(),
                PartialEq::eq,
            )
            && Stage::are_equivalent(
                relic.as_ref(),
                other.decision_config.relic.as_ref(),
                PartialEq::eq,
            )
            && Stage::are_equivalent(monitor.as_ref(), other.monitor.as_ref(), PartialEq::eq)
    }
}

impl Settings {
    pub(crate) fn validate_settings(self, plugins: &Plugins) -> Result<ArmConfig, InvalidSetting> {
        let worlds = Stage::from_table(&self.world, plugins, |settings: regime::Settings| {
            settings.into_family().map_err(|error| InvalidSetting::new(error.key(), error))
        })?;
        let worlds = worlds.ok_or_else(|| {
            InvalidSetting::new("world.variant", "the world generator cannot be removed")
        })?;
        let probe_config = ProbeConfig {
            family: worlds.settings.clone(),
            worlds,
            interface: Interface { level: self.interface_level.get() },
            clic: Stage::from_table(&self.clic, plugins, |settings: rungs_clic::Settings| {
                check_level(settings.level, self.interface_level)?;
                settings.into_validated().map_err(|error| InvalidSetting::new(error.key(), error))
            })?,
            optic: Stage::from_table(&self.optic, plugins, |settings: rungs_optic::Settings| {
                check_level(settings.level, self.interface_level)?;
                settings.into_validated().map_err(|error| InvalidSetting::new(error.key(), error))
            })?,
        };
        if let Some(optic) = &probe_config.optic
            && probe_config.family.registered_probe().is_none()
        {
            if self.optic.get("variant").is_some_and(|variant| variant == BYPASSED) {
                let message =
                    "a bypass requires a registered probe, and this one is hidden; use `removed`";
                return Err(InvalidSetting::new("optic.variant", message));
            } else if !(optic.settings.is_search_variant() || optic.is_plugin()) {
                return Err(InvalidSetting::new("optic.variant", "a hidden probe needs `search`"));
            }
        }
        let monitor = Stage::from_table(
            &self.monitor,
            plugins,
            |settings: rungs_relic::monitor::Settings| {
                settings.into_validated().map_err(|error| InvalidSetting::new(error.key(), error))
            },
        )?;
        let build_decision_config = |variant: Option<&str>| {
            let mut table = self.relic.clone();
            if let Some(variant) = variant {
                // The reference and the donor use built-in variants, even if the arm is external.
                table.insert("variant".into(), variant.into());
                table.remove(EXTERNAL);
            }
            let relic = Stage::from_table(&table, plugins, |settings: rungs_relic::Settings| {
                settings.into_validated().map_err(|error| InvalidSetting::new(error.key(), error))
            });
            relic.map(|relic| DecisionConfig { relic, control: self.control })
        };
        let variant = self.relic.get("variant").and_then(|variant| variant.as_str());
        let needs_reference = self.compare_with_fixed
            && self.control.is_none()
            && !matches!(variant, Some("fixed" | "exact" | "removed"));
        Ok(ArmConfig {
            probe_config,
            monitor: monitor.filter(|_| !self.monitor.is_empty() && self.control.is_none()),
            decision_config: build_decision_config(None)?,
            // If the initial sample is too small for the `fixed` variant, skip the comparison.
            fixed: needs_reference.then(|| build_decision_config(Some("fixed")).ok()).flatten(),
            donor: (variant == Some("matched-random"))
                .then(|| build_decision_config(Some("active")))
                .transpose()?,
        })
    }
}

/// Returns the default value of each setting that applies to an arm with `settings`.
pub(crate) fn build_defaults(settings: &Table) -> Value {
    let defaults = Settings::default();
    // Without its table there is no monitor, which differs from a monitor with default settings.
    let monitor = settings.contains_key("monitor").then(rungs_relic::monitor::Settings::default);
    json!({
        "world": regime::Settings::default(),
        "clic": rungs_clic::Settings::default(),
        "optic": rungs_optic::Settings::default(),
        "relic": rungs_relic::Settings::default(),
        "monitor": monitor,
        "interface_level": defaults.interface_level,
        "compare_with_fixed": defaults.compare_with_fixed,
    })
}

fn check_level(level: Level, required: Level) -> Result<(), InvalidSetting> {
    if level.get() >= required.get() {
        return Ok(());
    }
    let message =
        format!("every verdict would be rejected, because `interface_level` is {}", required.get());
    Err(InvalidSetting::new("level", message))
}
