//! The AGENTIC ladder: CLIC, OPTIC and RELIC wired to regime worlds.
//!
//! Every rung runs the same workflow, with the variants that its registration specifies.
//! This crate only connects components. It must not implement a gate or expose a world to them.

mod bypass;
mod deployment;
mod matched;
mod measures;
mod replay;
mod settings;
mod split;
mod workflow;
mod world_instance;

use rungs_harness::{
    ArmComparator, Block, CostPlot, Design, Error, Experiment, Ladder, Measure, Metric, Plugins,
    Preamble, Presentation, RecordedVerdict, Replayer, Settings,
};

use settings::ArmConfig;
use split::Split;
pub use world_instance::Worlds;

/// The unconditional counterpart of `value`. It is a metric and not a measure, because the packets
/// of a registered rung list its measures and must not change.
const DEPLOYED_VALUE: &str = "deployed_value";

/// The AGENTIC ladder.
#[derive(Clone, Default)]
pub struct Agentic {
    plugins: Plugins,
}

impl Agentic {
    /// Makes the variants in `plugins` available to registrations and ablations.
    #[must_use]
    pub fn with_plugins(self, plugins: Plugins) -> Self {
        Self { plugins }
    }

    fn build_arm_configs(&self, design: &Design) -> Result<Vec<Vec<ArmConfig>>, Error> {
        let plugins = bypass::register_bypasses(self.plugins.clone());
        design.parse_cells(|settings: settings::Settings| settings.validate_settings(&plugins))
    }
}

impl Ladder for Agentic {
    fn id(&self) -> &'static str {
        "agentic"
    }

    fn presentation(&self) -> Presentation {
        Presentation {
            id: self.id(),
            title: "AGENTIC",
            description: "A hidden regime decides which action pays. CLIC detects it, OPTIC \
                certifies a probe that reveals it, and RELIC admits a policy that uses the probe.",
            cost_plots: &[
                CostPlot {
                    success: "admitted",
                    cost: "trials",
                    title: Some("Admission against trials"),
                },
                CostPlot { success: "optic_admitted", cost: "optic_episodes", title: None },
                CostPlot { success: "clic_admitted", cost: "clic_episodes", title: None },
            ],
            recovery_plot: None,
        }
    }

    fn list_measures(&self) -> Vec<Measure> {
        measures::Measured::all()
    }

    fn default_ablation_measures(&self) -> &'static [&'static str] {
        &["workflow", "admitted", "admitted_falsely", "value", DEPLOYED_VALUE, "trials"]
    }

    fn cost_measure(&self) -> &'static str {
        "trials"
    }

    fn success_measures(&self) -> &'static [&'static str] {
        &["workflow", DEPLOYED_VALUE]
    }

    fn list_ablation_metrics(&self) -> Vec<Metric> {
        let meaning = "mean reward of the admitted policy or else of the baseline, of all worlds";
        let metric = Metric::new(DEPLOYED_VALUE, "coalesce(value, baseline)");
        vec![Metric { meaning: Some(meaning.into()), ..metric }]
    }

    fn get_component_cost_measure(&self, component: &str) -> Option<&'static str> {
        match component {
            "clic" => Some("clic_episodes"),
            "optic" => Some("optic_episodes"),
            "relic" => Some("trials"),
            "monitor" => Some("audits"),
            _ => None,
        }
    }

    fn build_bypass(&self, component: &str) -> Option<Settings> {
        bypass::build_bypass(component)
    }

    fn reporting_roles(&self) -> &'static [&'static str] {
        &["clic", "optic", "relic", "monitor"]
    }

    fn build_default_settings(&self, settings: &Settings) -> serde_json::Value {
        settings::build_defaults(settings)
    }

    fn validate_settings(&self, design: &Design) -> Result<(), Error> {
        self.build_arm_configs(design).map(drop)
    }

    fn build_arm_comparator<'a>(&'a self, design: &'a Design) -> Result<ArmComparator<'a>, Error> {
        let configs = self.build_arm_configs(design)?;
        Ok(Box::new(move |split, [a, b]| configs[split][a].is_equivalent_to(&configs[split][b])))
    }

    fn prepare_experiment<'a>(
        &'a self,
        design: &'a Design,
        _: &(dyn Fn() -> bool + Sync),
    ) -> Result<(Box<dyn Experiment + 'a>, Preamble), Error> {
        let build_split = |(index, arms)| {
            Split::new(
                arms,
                design.derive_split_seed(index),
                design.registration().get_case_count(index),
            )
        };
        let splits =
            self.build_arm_configs(design)?.into_iter().enumerate().map(build_split).collect();
        Ok((Box::new(Splits(splits)), Preamble::default()))
    }

    fn build_replayer<'a>(&'a self, design: &'a Design) -> Result<Option<Replayer<'a>>, Error> {
        let configs = self.build_arm_configs(design)?;
        Ok(Some(Box::new(move |[split, arm]: [usize; 2], index, recorded: &RecordedVerdict| {
            replay::replay_verdict(
                &configs[split][arm],
                index,
                design.derive_split_seed(split).derive_index(index),
                recorded,
            )
        })))
    }
}

struct Splits(Vec<Split>);

impl Experiment for Splits {
    fn run_block(&self, block: &mut Block) -> Result<(), Error> {
        self.0[block.split_index()].run_block(block)
    }
}
