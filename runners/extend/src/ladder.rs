//! The [`Ladder`] implementation for `extend`. Splits are environments.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rungs_harness::{
    Adaptation, ArmComparator, CostPlot, Design, Endpoint, Error, Experiment, InvalidSetting,
    Ladder, Measure, Plugins, Preamble, Presentation, Registration, Settings, add_model_splits,
    is_file_name, read_bytes,
};
use rungs_worlds::finite::Model;

use crate::experiment::{Cell, Measured, Replications};
use crate::settings::{Configuration, RawSettings, build_defaults, load_model};

/// The roles that the workflow can run without.
const BYPASSED_ROLES: [&str; 3] = ["dial-url", "clic", "optic"];

/// The `extend` ladder, which scores the workflow against the true model of each environment.
#[derive(Clone, Default)]
pub struct Extend {
    models: Vec<PathBuf>,
    plugins: Plugins,
}

impl Extend {
    /// Creates the ladder. `models` lists `.pomdp` files or directories to add to its rung.
    pub fn new(models: Vec<PathBuf>) -> Self {
        Self { models, plugins: Plugins::default() }
    }

    /// Makes the component variants in `plugins` available.
    #[must_use]
    pub fn with_plugins(self, plugins: Plugins) -> Self {
        Self { plugins, ..self }
    }

    /// Builds the cells of `design`, indexed by split and then by arm. Each model is loaded once.
    fn build_cells(&self, design: &Design) -> Result<Vec<Vec<Cell>>, Error> {
        let loaded = RefCell::new(BTreeMap::<_, Arc<Model>>::new());
        design.parse_cells(|raw: RawSettings| {
            if raw.recorded {
                return Err(InvalidSetting::new("recorded", "the evaluator needs a model"));
            }
            let configuration = Configuration::from_settings(raw, &self.plugins)?;
            let (name, is_revealed) = (&configuration.world, configuration.is_revealed);
            let (key, mut loaded) = ((name.clone(), is_revealed), loaded.borrow_mut());
            if !loaded.contains_key(&key) {
                let model = load_model(design, name)
                    .map_err(|cause| InvalidSetting::new("world", cause))?;
                let model = if is_revealed { model.into_fully_observable() } else { model };
                loaded.insert(key.clone(), Arc::new(model));
            }
            Ok(Cell { model: loaded[&key].clone(), configuration })
        })
    }
}

impl Ladder for Extend {
    fn id(&self) -> &'static str {
        "extend"
    }

    fn presentation(&self) -> Presentation {
        Presentation {
            id: self.id(),
            title: "Extend",
            description: "Does the agent act better with memory? From observations, actions and \
                rewards alone, the components learn a policy with memory, and admit it only if it \
                beats the best memoryless one on fresh episodes.",
            cost_plots: &[CostPlot { success: "gap_closed", cost: "steps_to_close", title: None }],
            recovery_plot: None,
        }
    }

    fn list_measures(&self) -> Vec<Measure> {
        Measured::all()
    }

    fn default_ablation_measures(&self) -> &'static [&'static str] {
        &["gap_closed", "admitted", "gate_steps"]
    }

    fn success_measures(&self) -> &'static [&'static str] {
        &["gap_closed", "admitted"]
    }

    fn cost_measure(&self) -> &'static str {
        "steps_to_close"
    }

    fn build_bypass(&self, component: &str) -> Option<Settings> {
        let removal = (format!("{component}.variant"), "removed".into());
        BYPASSED_ROLES.contains(&component).then(|| Settings::from_iter([removal]))
    }

    fn reporting_roles(&self) -> &'static [&'static str] {
        &["dial-url", "clic", "optic", "planner", "relic"]
    }

    fn list_input_files(&self, design: &Design) -> Result<Vec<String>, Error> {
        let worlds = design.parse_cells(|raw: RawSettings| Ok(raw.world))?;
        Ok(worlds.into_iter().flatten().filter(|name| is_file_name(name)).collect())
    }

    fn build_default_settings(&self, _: &Settings) -> serde_json::Value {
        build_defaults()
    }

    fn validate_settings(&self, design: &Design) -> Result<(), Error> {
        self.build_cells(design).map(drop)
    }

    fn build_arm_comparator<'a>(&'a self, design: &'a Design) -> Result<ArmComparator<'a>, Error> {
        let cells = self.build_cells(design)?;
        Ok(Box::new(move |split, [a, b]| {
            cells[split][a].configuration == cells[split][b].configuration
        }))
    }

    fn adapt_registration(
        &self,
        registration: &Registration,
        _: bool,
    ) -> Result<Adaptation, Error> {
        if self.models.is_empty() {
            return Ok(Adaptation::Unchanged);
        }
        let check_model = |path: &Path| {
            let bytes = read_bytes(path, Model::MAX_FILE_MEGABYTES)?;
            Model::parse_file(&path.display().to_string(), &bytes).map(drop).map_err(Error::Input)
        };
        let mut extended = add_model_splits(registration, &self.models, check_model)?;
        for split in &extended.splits[registration.splits.len()..] {
            let measures = match split.set["revealed"].as_bool() {
                Some(true) => &["false_admission"][..],
                _ => &["gap_closed", "steps_to_close", "admitted"],
            };
            extended.endpoints.extend(measures.iter().map(|&measure| Endpoint {
                split: Some(split.name.clone()),
                arm: registration.primary_arm().into(),
                measure: measure.into(),
                ..Endpoint::default()
            }));
        }
        Ok(Adaptation::Modified(Box::new(extended)))
    }

    fn prepare_experiment<'a>(
        &'a self,
        design: &'a Design,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<(Box<dyn Experiment + 'a>, Preamble), Error> {
        let replications = Replications::new(self.build_cells(design)?, should_stop)?;
        let notes = replications.collect_notes();
        Ok((Box::new(replications), Preamble { notes, ..Preamble::default() }))
    }
}
