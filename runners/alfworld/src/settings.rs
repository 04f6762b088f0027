//! The settings of an ALFWorld registration.

use std::fmt;

use rungs_alfworld::TaskType;
use rungs_harness::{Design, EXTERNAL, Error, InvalidSetting, Plugins, Stage};
use rungs_packet::text_game::Composer;
use rungs_relic::schema::{self, FeasibilityError, Relic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::play::MAX_STEPS;

/// The maximum number of games per type and purpose that preparation keeps in memory.
const MAX_GAMES: u32 = 10_000;
/// The shortest solution: go to an object, take it, and place it or use a lamp.
const MIN_STEPS: u32 = 3;

/// The source of the games.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Source {
    Official,
    Generated,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a split's games are for. `seen` and `unseen` are confirmation games.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Purpose {
    Training,
    Discovery,
    Admission,
    Seen,
    Unseen,
}

/// The partition of the games, which is common to every split and arm of a rung.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GamePartition {
    pub source: Source,
    #[serde(default = "list_all_tasks")]
    pub tasks: Vec<TaskType>,
    /// The number of `valid_seen` games per type that are reserved for admission.
    #[serde(default)]
    pub admission: u32,
}

fn list_all_tasks() -> Vec<TaskType> {
    TaskType::ALL.to_vec()
}

/// The base policy's training games, which always include all six task types.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Training {
    pub steps: u32,
    /// Whether `valid_train` is used in addition to `train`.
    pub valid_train: bool,
}

impl Default for Training {
    fn default() -> Self {
        Self { steps: 50, valid_train: false }
    }
}

/// How many development games of each type RELIC is given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Discovery {
    /// The number of games for evaluating compositions.
    pub search: u32,
    /// The number of games for learning the search order.
    pub order: u32,
}

/// A negative control on the admission evidence, under which the gate should admit nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Control {
    /// The wins are randomly permuted across the games of both agents.
    ShuffledRewards,
    /// The candidate's outcomes are replaced by the baseline's.
    ForcedNull,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct RawSettings {
    games: GamePartition,
    purpose: Purpose,
    steps: u32,
    #[serde(default)]
    dqn: rungs_text_dqn::Settings,
    #[serde(default)]
    training: Training,
    #[serde(default)]
    discovery: Discovery,
    relic: Option<rungs_harness::Settings>,
    control: Option<Control>,
}

/// The validated settings of one arm.
pub(crate) struct ArmSettings {
    pub steps: u32,
    pub dqn: rungs_text_dqn::ValidatedSettings,
    pub training: Training,
    pub discovery: Discovery,
    pub relic: Option<Stage<Composer, Relic>>,
    pub control: Option<Control>,
}

impl ArmSettings {
    /// Returns whether `self` and `other` produce identical behaviour.
    pub(crate) fn is_equivalent_to(&self, other: &Self) -> bool {
        let Self { steps, dqn, training, discovery, relic, control } = self;
        (*steps, *dqn, *training, *discovery, *control)
            == (other.steps, other.dqn, other.training, other.discovery, other.control)
            && Stage::are_equivalent(relic.as_ref(), other.relic.as_ref(), |a, b| {
                a.settings() == b.settings()
            })
    }
}

/// The validated settings of a rung.
pub(crate) struct RungSettings {
    pub games: GamePartition,
    pub splits: Vec<Purpose>,
    pub arms: Vec<ArmSettings>,
}

impl RawSettings {
    fn validate_arm(&self, plugins: &Plugins) -> Result<ArmSettings, InvalidSetting> {
        let Self { steps, training, discovery, control, ref games, .. } = *self;
        let build_relic = |settings| {
            Relic::new(settings, rungs_text_skills::count_valid_stages)
                .map_err(|error: schema::Error| InvalidSetting::new(error.key(), error))
        };
        // `--component` applies to every arm, and must not add a RELIC to an arm that has none.
        let relic = self.relic.as_ref().filter(|table| !table.keys().eq([EXTERNAL]));
        let relic = relic.map(|table| Stage::from_table(table, plugins, build_relic));
        let relic = relic.transpose()?.flatten();
        if steps < MIN_STEPS {
            let message =
                format!("must be at least {MIN_STEPS}, the shortest solution; got {steps}");
            return Err(InvalidSetting::new("steps", message));
        }
        for (key, value, min, max) in [
            ("steps", steps, MIN_STEPS, MAX_STEPS),
            ("training.steps", training.steps, 1, MAX_STEPS),
            ("games.admission", games.admission, relic.is_some().into(), MAX_GAMES),
            ("discovery.search", discovery.search, 0, MAX_GAMES),
            ("discovery.order", discovery.order, 0, MAX_GAMES),
        ] {
            if !(min..=max).contains(&value) {
                return Err(InvalidSetting::new(
                    key,
                    format!("must be from {min} to {max}; got {value}"),
                ));
            }
        }
        let distinct = TaskType::ALL.iter().filter(|task| games.tasks.contains(task)).count();
        if distinct == 0 || distinct < games.tasks.len() {
            return Err(InvalidSetting::new(
                "games.tasks",
                "must be non-empty and have no duplicates",
            ));
        }
        if let Some(relic) = relic.as_ref().filter(|relic| !relic.is_plugin()) {
            relic
                .settings
                .check_feasibility(steps, discovery.search, games.admission)
                .map_err(to_validation_error)?;
        }
        let dqn = self.dqn.into_validated();
        Ok(ArmSettings {
            dqn: dqn.map_err(|error| InvalidSetting::new(format!("dqn.{}", error.key()), error))?,
            relic,
            control,
            steps,
            training,
            discovery,
        })
    }
}

/// Returns the default value of each setting that applies to an arm with `settings`.
pub(crate) fn build_defaults(settings: &rungs_harness::Settings) -> Value {
    // Converted through text, because widening an `f32` turns 0.9 into 0.8999999761581421.
    let dqn = serde_json::to_string(&rungs_text_dqn::Settings::default())
        .and_then(|text| serde_json::from_str::<Value>(&text));
    json!({
        "games": { "tasks": TaskType::ALL, "admission": 0 },
        "dqn": dqn.ok(),
        "training": Training::default(),
        "discovery": Discovery::default(),
        "relic": settings.contains_key("relic").then(schema::Settings::default),
    })
}

/// Converts `error` to a validation error on the setting that most directly fixes it.
fn to_validation_error(error: FeasibilityError) -> InvalidSetting {
    let key = match error {
        FeasibilityError::Steps { .. } => "relic.trigger",
        FeasibilityError::Discovery => "discovery.search",
        FeasibilityError::Admission { .. } => "games.admission",
    };
    InvalidSetting::new(key, error)
}

impl RungSettings {
    pub(crate) fn from_design(design: &Design, plugins: &Plugins) -> Result<Self, Error> {
        let mut cells =
            design.parse_cells(|raw: RawSettings| Ok((raw.validate_arm(plugins)?, raw)))?;
        let games = cells[0][0].1.games.clone();
        let splits: Vec<_> = cells.iter().map(|arms| arms[0].1.purpose).collect();
        // With different partitions, one arm's admission games could be another's confirmation.
        let is_consistent = cells.iter().zip(&splits).all(|(arms, &purpose)| {
            arms.iter().zip(&cells[0]).all(|((_, cell), (_, first))| {
                *cell == RawSettings { games: games.clone(), purpose, ..first.clone() }
            })
        });
        if !is_consistent {
            return Err(Error::Input(format!(
                "{}: a split may set only `purpose`, and an arm may set neither `purpose` nor `games`",
                design.registration().id
            )));
        }
        let arms = cells.swap_remove(0).into_iter().map(|(arm, _)| arm).collect();
        Ok(Self { games, splits, arms })
    }
}

#[cfg(test)]
mod tests {
    use rungs_alfworld::{Episode, Library, Rooms, household};
    use rungs_stats::Seed;

    use super::*;

    fn is_winnable_within(episode: &Episode, steps: u32) -> bool {
        episode.won()
            || steps > 0
                && (0..episode.admissible().len()).any(|command| {
                    let mut next = episode.clone();
                    next.step_by_index(command);
                    is_winnable_within(&next, steps - 1)
                })
    }

    #[test]
    fn min_steps_matches_shortest_generated_solution() {
        let generate_game = |index: u64| {
            household(
                Seed::new("quick").derive_index(index),
                Rooms::Seen,
                TaskType::ALL[index as usize % 6],
            )
        };
        let is_any_winnable_within = |steps| {
            (0..120).any(|index| is_winnable_within(&Episode::new(&generate_game(index)), steps))
        };
        assert!(!is_any_winnable_within(MIN_STEPS - 1) && is_any_winnable_within(MIN_STEPS));
    }

    #[test]
    #[ignore = "needs ../shared/data"]
    fn official_games_require_at_least_min_steps() {
        let data = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/alfworld/games");
        for (entry, game) in Library::from_path(data).unwrap().load_games(|_| true).unwrap() {
            assert!(!is_winnable_within(&Episode::new(&game), MIN_STEPS - 1), "{}", entry.id);
        }
    }
}
