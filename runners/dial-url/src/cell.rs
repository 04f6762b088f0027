//! The settings of one split and arm.

use rungs_dial_url::{ValidatedSettings, Variant};
use rungs_harness::{Design, Error, InvalidSetting, Plugins, Settings, Stage};
use rungs_packet::dial::{DialUrl, ProcessType};
use rungs_worlds::finite::{Behaviour, Control, Model, World};
use serde::Deserialize;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The maximum number of rows sampled at once: one case's log, or one episode of a simulation.
pub const MAX_ROWS: u64 = 20_000_000;

/// The unvalidated settings from a registration.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RawSettings {
    pub world: String,
    revealed: bool,
    behaviour: Behaviour,
    episodes: u32,
    steps: u32,
    control: Control,
    #[serde(rename = "dial-url")]
    component: Settings,
}

/// Returns the default value of each setting.
pub(crate) fn build_defaults() -> serde_json::Value {
    let RawSettings { revealed, behaviour, episodes, steps, .. } = RawSettings::default();
    serde_json::json!({
        "revealed": revealed,
        "behaviour": behaviour,
        "episodes": episodes,
        "steps": steps,
        "dial-url": rungs_dial_url::Settings::default(),
    })
}

impl Default for RawSettings {
    fn default() -> Self {
        let (world, behaviour, control, component) = Default::default();
        Self { world, revealed: false, behaviour, episodes: 120, steps: 25, control, component }
    }
}

/// Validated settings, with their world.
pub(crate) struct Cell {
    pub world: Arc<World>,
    /// Whether the world's state is its observation.
    pub revealed: bool,
    /// The type that a built-in world has before any reveal or control.
    pub declared_type: Option<ProcessType>,
    pub behaviour: Behaviour,
    pub episodes: u32,
    pub steps: u32,
    pub control: Control,
    /// `None` if the component is removed.
    pub stage: Option<Stage<DialUrl, ValidatedSettings>>,
}

/// Builds the cells of `design`, indexed by split and then by arm. Each world is loaded once.
pub(crate) fn build_cells(design: &Design, plugins: &Plugins) -> Result<Vec<Vec<Cell>>, Error> {
    let loaded = RefCell::new(BTreeMap::new());
    design.parse_cells(|raw_settings: RawSettings| {
        let RawSettings { world: name, behaviour, episodes, steps, control, .. } = raw_settings;
        if steps < 2 {
            return Err(InvalidSetting::new("steps", "an episode needs 2 steps to have a history"));
        }
        if !(1..=MAX_ROWS).contains(&(u64::from(episodes) * (u64::from(steps) + 1))) {
            return Err(InvalidSetting::new(
                "episodes",
                format!("a log must have from 1 episode to {MAX_ROWS} rows"),
            ));
        }
        let stage = Stage::from_table(
            &raw_settings.component,
            plugins,
            |settings: rungs_dial_url::Settings| {
                settings.validate_settings().map_err(|error| {
                    InvalidSetting::new(error.get_setting_name().unwrap_or("variant"), error)
                })
            },
        )?;

        let revealed = raw_settings.revealed || control == Control::ForcedNull;
        let mut loaded = loaded.borrow_mut();
        let key = (name, revealed);
        if !loaded.contains_key(&key) {
            let (world, declared_type) =
                load_world(design, &key.0).map_err(|cause| InvalidSetting::new("world", cause))?;
            loaded.insert(
                key.clone(),
                (
                    Arc::new(if revealed { world.into_fully_observable() } else { world }),
                    declared_type,
                ),
            );
        }
        let (world, declared_type) = loaded[&key].clone();
        let cell =
            Cell { world, revealed, declared_type, behaviour, episodes, steps, control, stage };
        let has_exact_distribution = cell.world.model().is_some()
            && control != Control::ShuffledRewards
            && behaviour == Behaviour::Uniform;
        if cell.get_built_in_variant() == Some(Variant::Exact) && !has_exact_distribution {
            let message =
                "`exact` needs one finite model, uniform behaviour and unshuffled rewards";
            return Err(InvalidSetting::new("dial-url.variant", message));
        }
        Ok(cell)
    })
}

fn load_world(design: &Design, name: &str) -> Result<(World, Option<ProcessType>), String> {
    match design.get_input(name) {
        Some(bytes) => Ok((Model::parse_file(name, bytes)?.into(), None)),
        None => World::from_name(name)
            .map(|(world, truth)| (world, Some(truth)))
            .map_err(|error| error.to_string()),
    }
}

impl Cell {
    /// Whether two cells of one design behave identically.
    pub(crate) fn is_equivalent_to(&self, other: &Self) -> bool {
        let Self {
            world,
            revealed: _,
            declared_type: _,
            behaviour,
            episodes,
            steps,
            control,
            stage,
        } = self;
        Arc::ptr_eq(world, &other.world)
            && (*behaviour, *episodes, *steps, *control)
                == (other.behaviour, other.episodes, other.steps, other.control)
            && Stage::are_equivalent(stage.as_ref(), other.stage.as_ref(), PartialEq::eq)
    }

    /// Returns the built-in variant; `None` if the component is removed or a plugin.
    pub(crate) fn get_built_in_variant(&self) -> Option<Variant> {
        self.stage.as_ref().filter(|stage| !stage.is_plugin()).map(|stage| stage.settings.variant)
    }
}
