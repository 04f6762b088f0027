//! The RELIC-ALFWorld ladder, which connects games to a TextDQN and RELIC's schemas.
//!
//! This crate only integrates components. It must not select a command, evaluate a candidate or
//! expose more than a [`Turn`](rungs_packet::text_game::Turn) to a player.

mod admission;
mod eval;
mod experiment;
mod games;
mod play;
mod prepare;
mod settings;
mod training;

use std::path::PathBuf;
use std::sync::OnceLock;

use rungs_alfworld::DATA_VARIABLE;
use rungs_harness::{
    Adaptation, ArmComparator, CostPlot, Design, Error, Experiment, Ladder, Measure, Plugins,
    Preamble, Presentation, Registration, RunPolicy, Settings,
};

pub use eval::{AdmittedPolicy, Score};
pub use play::MAX_STEPS;

use crate::games::{Dataset, Games};
use crate::prepare::Preparation;
use crate::settings::{RungSettings, Source};
use crate::training::CheckpointCache;

const ID: &str = "alfworld";
/// The suffix that maps a rung id on official games to its counterpart on generated households.
const GENERATED_SUFFIX: &str = "-generated";

/// The ladder. It caches loaded games and trained policies across its rungs.
pub struct Alfworld {
    games_directory: Option<PathBuf>,
    dataset: OnceLock<Dataset>,
    checkpoints: CheckpointCache,
    plugins: Plugins,
}

impl Alfworld {
    /// Creates the ladder on the official games in `games_directory`, or on generated households.
    pub fn new(games_directory: Option<PathBuf>) -> Self {
        Self {
            games_directory,
            dataset: OnceLock::new(),
            checkpoints: CheckpointCache::default(),
            plugins: Plugins::default(),
        }
    }

    /// Registers `plugins` as RELIC variants that registrations can select.
    #[must_use]
    pub fn with_plugins(self, plugins: Plugins) -> Self {
        Self { plugins, ..self }
    }

    fn load_dataset(&self, rung: &str) -> Result<&Dataset, Error> {
        if let Some(dataset) = self.dataset.get() {
            return Ok(dataset);
        }
        let Some(games_directory) = &self.games_directory else {
            return Err(Error::Input(format!(
                "`{rung}` is registered on official games: give `--games DIR` or set {DATA_VARIABLE}"
            )));
        };
        let dataset = Dataset::from_directory(games_directory)?;
        Ok(self.dataset.get_or_init(|| dataset))
    }
}

impl Ladder for Alfworld {
    fn id(&self) -> &'static str {
        ID
    }

    fn presentation(&self) -> Presentation {
        Presentation {
            id: self.id(),
            title: "RELIC-ALFWorld",
            description: "A learnt policy gets stuck in household text games. RELIC composes a \
                schema, a plan in stages, and admits it only if it wins other games.",
            cost_plots: &[CostPlot { success: "won", cost: "steps", title: None }],
            recovery_plot: None,
        }
    }

    fn list_measures(&self) -> Vec<Measure> {
        experiment::Measured::all()
    }

    fn default_ablation_measures(&self) -> &'static [&'static str] {
        &["won", "admitted", "steps"]
    }

    fn cost_measure(&self) -> &'static str {
        "steps"
    }

    fn build_default_settings(&self, settings: &Settings) -> serde_json::Value {
        settings::build_defaults(settings)
    }

    fn validate_settings(&self, design: &Design) -> Result<(), Error> {
        RungSettings::from_design(design, &self.plugins).map(drop)
    }

    fn build_arm_comparator<'a>(&'a self, design: &'a Design) -> Result<ArmComparator<'a>, Error> {
        let arms = RungSettings::from_design(design, &self.plugins)?.arms;
        Ok(Box::new(move |_, [a, b]| arms[a].is_equivalent_to(&arms[b])))
    }

    fn adapt_registration(
        &self,
        registration: &Registration,
        named: bool,
    ) -> Result<Adaptation, Error> {
        let Registration { id, runs, .. } = registration;
        Ok(match (id.strip_suffix(GENERATED_SUFFIX), &self.games_directory) {
            _ if *runs == RunPolicy::Never => Adaptation::Unchanged,
            (None, None) => Adaptation::Redirect(format!("{id}{GENERATED_SUFFIX}")),
            (Some(official), Some(_)) if !named => Adaptation::Redirect(official.into()),
            _ => Adaptation::Unchanged,
        })
    }

    fn prepare_experiment<'a>(
        &'a self,
        design: &'a Design,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<(Box<dyn Experiment + 'a>, Preamble), Error> {
        let layout = &RungSettings::from_design(design, &self.plugins)?;
        let official = layout.games.source == Source::Official;
        let dataset = official.then(|| self.load_dataset(&design.registration().id)).transpose()?;
        let games = Games::new(dataset, design.derive_seed().derive_child("games"));
        let (rung, mut preamble) = Preparation {
            design,
            layout,
            games,
            checkpoints: &self.checkpoints,
            is_interrupted: stop,
        }
        .prepare_rung()?;
        let source_note = dataset.map_or_else(
            || "Played on generated households, and on no official ALFWorld game.".into(),
            |dataset| format!("Played on official ALFWorld games ({}).", dataset.description),
        );
        preamble.notes.insert(0, source_note);
        let leaked_game = dataset.and_then(|dataset| dataset.leaked_game.as_ref());
        preamble.departures.extend(leaked_game.map(|id| format!("the game {id} is in two splits")));
        Ok((Box::new(rung), preamble))
    }
}
