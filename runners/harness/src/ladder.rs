//! The traits that a ladder implements, and the [`Design`] that they take.
//!
//! A design refers to its ladder and a ladder's methods take a design, so both are defined here.

use std::{collections::BTreeMap, sync::Arc};

use rungs_packet::{Digest, Link, Origin};
use rungs_stats::Seed;

use crate::block::Difference;
use crate::metrics::MetricSet;
use crate::{
    Block, ComponentId, Error, Measure, Metric, ParsedRegistration, Presentation, Registration,
    Replayer, Settings,
};

/// A family of experiments that share their settings and measures.
///
/// To support ablations, its settings must follow three conventions: each component has a table
/// with a `variant` key; `variant` accepts `"removed"`; and `control` accepts
/// `"shuffled-rewards"` and `"forced-null"`.
pub trait Ladder: Send + Sync {
    /// The value of `ladder` in this ladder's registrations, such as `agentic`.
    fn id(&self) -> &'static str;

    /// How reports render this ladder. By default, its title is its id and it declares no plot.
    fn presentation(&self) -> Presentation {
        let id = self.id();
        Presentation { id, title: id, description: "", cost_plots: &[], recovery_plot: None }
    }

    /// Returns all measures that a case can record; see [`measures!`](crate::measures).
    fn list_measures(&self) -> Vec<Measure>;

    /// The measures that an ablation compares by default.
    fn default_ablation_measures(&self) -> &'static [&'static str];

    /// The name of the measure of an arm's cost.
    fn cost_measure(&self) -> &'static str;

    /// The measures of an arm's success, which an ablation reports for every arm. Defaults to the
    /// first of [`Ladder::default_ablation_measures`].
    fn success_measures(&self) -> &'static [&'static str] {
        self.default_ablation_measures().get(..1).unwrap_or_default()
    }

    /// Returns the metrics that an ablation adds to its rung.
    fn list_ablation_metrics(&self) -> Vec<Metric> {
        Vec::new()
    }

    /// Returns the measure of the cost of `component` alone, if it has one.
    fn get_component_cost_measure(&self, _component: &str) -> Option<&'static str> {
        None
    }

    /// Returns the settings that skip the gate of `component` and still run the later stages, if
    /// the ladder supports that.
    fn build_bypass(&self, _component: &str) -> Option<Settings> {
        None
    }

    /// The roles for which the ladder calls
    /// [`CaseRun::record_component_measures`](crate::CaseRun::record_component_measures).
    fn reporting_roles(&self) -> &'static [&'static str] {
        &[]
    }

    /// Returns the input files referenced by the settings. The harness reads, hashes and archives
    /// them, and [`Design::get_input`] returns their contents.
    ///
    /// # Errors
    /// Fails if the settings cannot be deserialized.
    fn list_input_files(&self, _design: &Design) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }

    /// Returns, as a nested object, the default of each setting that applies to an arm with
    /// `settings`. A comparison of two runs shows it for a key that only the other run sets.
    fn build_default_settings(&self, _settings: &Settings) -> serde_json::Value {
        serde_json::Value::Null
    }

    /// Validates the settings of every split and arm. Must be cheap; see [`Design::parse_cells`].
    ///
    /// # Errors
    /// Reports the first invalid setting.
    fn validate_settings(&self, design: &Design) -> Result<(), Error>;

    /// Returns a predicate for whether two arms are equivalent after defaults are applied. The
    /// default implementation compares raw settings, which suffices for a ladder without defaults.
    ///
    /// # Errors
    /// Fails if the settings cannot be deserialized.
    fn build_arm_comparator<'a>(&'a self, design: &'a Design) -> Result<ArmComparator<'a>, Error> {
        let merge_settings = |split, arm| design.registration().merge_settings(split, arm);
        Ok(Box::new(move |split, [a, b]| merge_settings(split, a) == merge_settings(split, b)))
    }

    /// Adapts a built-in rung to the user's input data. `named` is true if the rung was selected
    /// by its own id.
    ///
    /// # Errors
    /// Fails if the input data is unusable.
    fn adapt_registration(
        &self,
        _registration: &Registration,
        _named: bool,
    ) -> Result<Adaptation, Error> {
        Ok(Adaptation::Unchanged)
    }

    /// Performs the setup shared by all cases, such as training. Must be deterministic, because
    /// every shard and every resumed run repeats it. Long operations must poll `should_stop`.
    ///
    /// # Errors
    /// Fails if data is missing, a component faults, or `should_stop` returns true.
    fn prepare_experiment<'a>(
        &'a self,
        design: &'a Design,
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<(Box<dyn Experiment + 'a>, Preamble), Error>;

    /// Returns a function that reruns one component on recorded upstream packets. A ladder whose
    /// components have no upstream returns `None`, and a replay then reruns its cases from scratch.
    ///
    /// # Errors
    /// Fails if the settings cannot be deserialized.
    fn build_replayer<'a>(&'a self, _design: &'a Design) -> Result<Option<Replayer<'a>>, Error> {
        Ok(None)
    }
}

/// Takes a split index and two arm indices, and returns whether the arms are equivalent in it.
pub type ArmComparator<'a> = Box<dyn Fn(usize, [usize; 2]) -> bool + 'a>;

/// The result of adapting a built-in rung to the input data.
#[derive(Debug)]
pub enum Adaptation {
    /// Run the rung unchanged.
    Unchanged,
    /// Run the built-in rung with this id, once even if it is selected several times.
    Redirect(String),
    /// Run this registration, which is exploratory because it differs from the lock.
    Modified(Box<Registration>),
}

/// The outputs of preparation that are saved in the run directory.
#[derive(Default)]
pub struct Preamble {
    /// Rung-level packets. Their ancestors are saved too.
    pub packets: Vec<Link>,
    /// Files to save in the rung's directory, such as checkpoints, keyed by base name.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Notes included in every output, such as which kind of games were played.
    pub notes: Vec<String>,
    /// Deviations from the lock that the registration does not reflect.
    pub departures: Vec<String>,
}

/// A prepared rung.
pub trait Experiment: Sync {
    /// Returns the number of cases in a split. Defaults to `registered`; data may override it.
    fn count_cases(&self, _split: usize, registered: u64) -> u64 {
        registered
    }

    /// Runs every arm on each case of `block`, through [`Block::for_each_case`]. The result must
    /// depend only on the design and the case.
    ///
    /// # Errors
    /// Fails if a component or world faults.
    fn run_block(&self, block: &mut Block) -> Result<(), Error>;
}

/// A rung that is ready to run.
pub struct Design {
    pub(crate) parsed: ParsedRegistration,
    pub(crate) ladder: Arc<dyn Ladder>,
    pub(crate) measures: Vec<Measure>,
    pub(crate) metrics: MetricSet,
    pub(crate) differences: Vec<Difference>,
    pub(crate) inputs: BTreeMap<String, Vec<u8>>,
    pub(crate) digest: Digest,
    pub(crate) locked: Option<Digest>,
}

impl Design {
    /// The registered values.
    pub fn registration(&self) -> &Registration {
        &self.parsed.registration
    }

    /// The digest of the registration and its input files.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The measures of the design's ladder, followed by the registration's metrics.
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// Returns why the design deviates from the lock, or `None` if it matches.
    pub fn find_lock_deviation(&self) -> Option<&'static str> {
        let components = self.registration().list_external_components();
        let has_fingerprint = |id: &ComponentId| self.inputs.contains_key(&id.format_input_name());
        match self.locked {
            // Without a fingerprint, a lock cannot cover a component.
            _ if !components.iter().all(has_fingerprint) => {
                Some("a part of it runs in an external process")
            }
            None => Some("it is not registered"),
            Some(locked) if locked == self.digest => None,
            Some(_) if components.is_empty() => Some("its values differ from the lock"),
            Some(_) => Some("its values or its external components differ from the lock"),
        }
    }

    /// Returns the origin for a rung-level packet created by `producer`.
    pub fn make_origin(&self, producer: &str) -> Origin {
        Origin { producer: producer.into(), registration: self.digest, case: None }
    }

    /// Returns the root seed of the rung's random streams.
    pub fn derive_seed(&self) -> Seed {
        self.registration().derive_seed()
    }

    /// Returns the root seed of `split`. A case's seed is derived from it and the case index.
    pub fn derive_split_seed(&self, split: usize) -> Seed {
        self.registration().derive_split_seed(split)
    }

    /// Returns the contents of the file `name` listed by [`Ladder::list_input_files`].
    pub fn get_input(&self, name: &str) -> Option<&[u8]> {
        self.inputs.get(name).map(Vec::as_slice)
    }

    /// Returns the names of the input files.
    pub fn iter_input_names(&self) -> impl Iterator<Item = &str> {
        self.inputs.keys().map(String::as_str)
    }

    pub(crate) fn compute_input_digests(&self) -> BTreeMap<String, Digest> {
        self.inputs.iter().map(|(name, bytes)| (name.clone(), Digest::from_bytes(bytes))).collect()
    }
}
