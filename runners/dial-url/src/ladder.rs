//! The [`Ladder`] implementation for DIAL-URL.

use crate::cell::{RawSettings, build_cells};
use crate::experiment::{Measured, Replications};
use crate::models;
use rungs_harness::{
    Adaptation, ArmComparator, CostPlot, Design, Error, Experiment, Ladder, Measure, Plugins,
    Preamble, Presentation, RecoveryPlot, Registration, Settings, add_model_splits, is_file_name,
};
use std::path::{Path, PathBuf};

/// The rung to which user-supplied models are added as worlds.
const EXTENSIBLE_RUNG: &str = "dial-url-3";

/// The DIAL-URL ladder.
#[derive(Clone, Default)]
pub struct DialUrl {
    models: Vec<PathBuf>,
    plugins: Plugins,
}

impl DialUrl {
    /// Creates the ladder. `models` lists `.pomdp` files or directories to add to `dial-url-3`.
    pub fn new(models: Vec<PathBuf>) -> Self {
        Self { models, plugins: Plugins::default() }
    }

    /// Makes the component variants in `plugins` available.
    #[must_use]
    pub fn with_plugins(self, plugins: Plugins) -> Self {
        Self { plugins, ..self }
    }
}

impl Ladder for DialUrl {
    fn id(&self) -> &'static str {
        "dial-url"
    }

    fn presentation(&self) -> Presentation {
        Presentation {
            id: self.id(),
            title: "DIAL-URL",
            description: "Does a process have memory, or steps that take different times? \
                DIAL-URL names the smallest type of model that fits its episodes, or abstains.",
            cost_plots: &[CostPlot { success: "correct", cost: "episodes", title: None }],
            recovery_plot: Some(RecoveryPlot {
                correct: "correct",
                wrong: "wrong",
                episodes: "episodes",
            }),
        }
    }

    fn list_measures(&self) -> Vec<Measure> {
        Measured::all()
    }

    fn default_ablation_measures(&self) -> &'static [&'static str] {
        &["correct", "wrong", "abstained"]
    }

    fn cost_measure(&self) -> &'static str {
        "episodes"
    }

    fn reporting_roles(&self) -> &'static [&'static str] {
        &["dial-url"]
    }

    fn list_input_files(&self, design: &Design) -> Result<Vec<String>, Error> {
        let worlds = design.parse_cells(|raw_settings: RawSettings| Ok(raw_settings.world))?;
        Ok(worlds.into_iter().flatten().filter(|name| is_file_name(name)).collect())
    }

    fn build_default_settings(&self, _: &Settings) -> serde_json::Value {
        crate::cell::build_defaults()
    }

    fn validate_settings(&self, design: &Design) -> Result<(), Error> {
        build_cells(design, &self.plugins).map(drop)
    }

    fn build_arm_comparator<'a>(&'a self, design: &'a Design) -> Result<ArmComparator<'a>, Error> {
        let cells = build_cells(design, &self.plugins)?;
        Ok(Box::new(move |split, [a, b]| cells[split][a].is_equivalent_to(&cells[split][b])))
    }

    fn adapt_registration(
        &self,
        registration: &Registration,
        _: bool,
    ) -> Result<Adaptation, Error> {
        if registration.id != EXTENSIBLE_RUNG || self.models.is_empty() {
            return Ok(Adaptation::Unchanged);
        }
        let check_model = |path: &Path| models::read_model(path).map(drop);
        let extended = add_model_splits(registration, &self.models, check_model)?;
        Ok(Adaptation::Modified(Box::new(extended)))
    }

    fn prepare_experiment<'a>(
        &'a self,
        design: &'a Design,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<(Box<dyn Experiment + 'a>, Preamble), Error> {
        let replications = Replications::new(build_cells(design, &self.plugins)?, should_stop)?;
        let notes = replications.collect_notes();
        Ok((Box::new(replications), Preamble { notes, ..Preamble::default() }))
    }
}
