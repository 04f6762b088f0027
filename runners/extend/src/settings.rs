//! The settings of one split and arm.

use rungs_harness::{Design, InvalidSetting, Plugins, Settings};
use rungs_worlds::finite::{Control, Model, ModelEnvironment, build_task, list_task_names};
use serde::Deserialize;

use crate::stages::Stages;
use crate::workflow::{Limits, compute_horizon};

/// The default number of steps of discovery.
pub const DEFAULT_STEPS: u64 = 20_000;
/// The default maximum number of steps of the gate.
pub const DEFAULT_GATE_STEPS: u64 = 1_000_000;
/// The discount factor of an environment that declares none in (0, 1).
const DEFAULT_DISCOUNT: f64 = 0.99;
/// Discovery holds every step in memory.
const MAX_STEPS: u64 = 20_000_000;
const MAX_GATE_STEPS: u64 = 1_000_000_000;
const MAX_HORIZON: u32 = 1_000_000;
const MAX_DISCOUNT: f64 = 0.9999;
const MAX_EVALUATION_EPISODES: u32 = 1_000_000;

/// The unvalidated settings from a registration.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RawSettings {
    pub world: String,
    /// Whether `world` only names an environment whose episodes are recorded.
    pub recorded: bool,
    revealed: bool,
    control: Control,
    steps: u64,
    gate_steps: u64,
    discount: Option<f64>,
    horizon: Option<u32>,
    evaluation_episodes: u32,
    #[serde(rename = "dial-url")]
    dial_url: Settings,
    clic: Settings,
    optic: Settings,
    planner: Settings,
    relic: Settings,
}

/// Returns the default value of each setting that has one.
pub(crate) fn build_defaults() -> serde_json::Value {
    let RawSettings { revealed, steps, gate_steps, evaluation_episodes, .. } =
        RawSettings::default();
    serde_json::json!({
        "revealed": revealed,
        "steps": steps,
        "gate_steps": gate_steps,
        "evaluation_episodes": evaluation_episodes,
        "dial-url": rungs_dial_url::latent::Settings::default(),
        "clic": rungs_clic::aliasing::Settings::default(),
        "optic": rungs_optic::routes::Settings::default(),
        "planner": rungs_relic::planner::Settings::default(),
        "relic": rungs_relic::returns::Settings::default(),
    })
}

impl Default for RawSettings {
    fn default() -> Self {
        let [dial_url, clic, optic, planner, relic] = Default::default();
        Self {
            world: String::new(),
            recorded: false,
            revealed: false,
            control: Control::None,
            steps: DEFAULT_STEPS,
            gate_steps: DEFAULT_GATE_STEPS,
            discount: None,
            horizon: None,
            evaluation_episodes: 1000,
            dial_url,
            clic,
            optic,
            planner,
            relic,
        }
    }
}

/// Validated settings.
#[derive(PartialEq)]
pub(crate) struct Configuration {
    pub world: String,
    pub is_recorded: bool,
    /// Whether the model's state is its observation.
    pub is_revealed: bool,
    pub has_shuffled_rewards: bool,
    steps: u64,
    gate_steps: u64,
    discount: Option<f64>,
    horizon: Option<u32>,
    /// The number of episodes on which the evaluator estimates a policy's return.
    pub evaluation_episodes: u32,
    pub stages: Stages,
}

fn check_count(key: &str, count: u64, max: u64) -> Result<(), InvalidSetting> {
    match (1..=max).contains(&count) {
        true => Ok(()),
        false => Err(InvalidSetting::new(key, format!("must be from 1 to {max}; got {count}"))),
    }
}

impl Configuration {
    pub(crate) fn from_settings(
        raw: RawSettings,
        plugins: &Plugins,
    ) -> Result<Self, InvalidSetting> {
        let RawSettings { steps, gate_steps, discount, horizon, evaluation_episodes, .. } = raw;
        check_count("steps", steps, MAX_STEPS)?;
        check_count("gate_steps", gate_steps, MAX_GATE_STEPS)?;
        check_count("horizon", horizon.unwrap_or(1).into(), MAX_HORIZON.into())?;
        check_count(
            "evaluation_episodes",
            evaluation_episodes.into(),
            MAX_EVALUATION_EPISODES.into(),
        )?;
        if let Some(discount) = discount.filter(|&value| !(value > 0.0 && value <= MAX_DISCOUNT)) {
            let cause =
                format!("must be greater than 0 and at most {MAX_DISCOUNT}; got {discount}");
            return Err(InvalidSetting::new("discount", cause));
        }
        if raw.recorded && (raw.revealed || raw.control != Control::None) {
            let key = if raw.revealed { "revealed" } else { "control" };
            return Err(InvalidSetting::new(key, "needs a built-in environment or a .pomdp file"));
        }
        let tables = [&raw.dial_url, &raw.clic, &raw.optic, &raw.planner, &raw.relic];
        Ok(Self {
            stages: Stages::from_tables(tables, plugins)?,
            world: raw.world,
            is_recorded: raw.recorded,
            is_revealed: raw.revealed || raw.control == Control::ForcedNull,
            has_shuffled_rewards: raw.control == Control::ShuffledRewards,
            steps,
            gate_steps,
            discount,
            horizon,
            evaluation_episodes,
        })
    }

    /// Returns the limits of the workflow, in an environment that declares `model_discount`.
    pub(crate) fn resolve_limits(&self, model_discount: Option<f64>) -> Limits {
        let discount =
            self.discount.or(model_discount).unwrap_or(DEFAULT_DISCOUNT).min(MAX_DISCOUNT);
        let horizon = self.horizon.unwrap_or_else(|| compute_horizon(discount));
        Limits { steps: self.steps, gate_steps: self.gate_steps, discount, horizon }
    }

    /// Creates the environment of `model`, which is already revealed if it is to be.
    pub(crate) fn create_environment<'a>(&self, model: &'a Model) -> ModelEnvironment<'a> {
        let environment = ModelEnvironment::new(model);
        if self.has_shuffled_rewards { environment.with_shuffled_rewards() } else { environment }
    }
}

/// Loads `name`, which is an input file of `design` or a built-in environment.
pub(crate) fn load_model(design: &Design, name: &str) -> Result<Model, String> {
    match design.get_input(name) {
        Some(bytes) => Model::parse_file(name, bytes),
        None => build_task(name).ok_or_else(|| {
            let names = list_task_names().join(", ");
            format!("`{name}` is neither a .pomdp file nor a built-in environment ({names})")
        }),
    }
}
