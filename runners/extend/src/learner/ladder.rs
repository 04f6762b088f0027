//! The ladder that stores a finished [`Record`], and repeats its gate in a replay.

use std::collections::BTreeMap;

use rungs_harness::{Block, Design, Error, Experiment, Ladder, Measure, Preamble, Registration};
use rungs_packet::Packet;
use serde::Deserialize;
use serde_json::json;

use super::decision::Comparison;
use super::record::{Arm, Record};

/// The name of the record, both as the registration's input and in the rung's directory.
pub const RECORD_FILE: &str = "trials.json";

rungs_harness::measures! {
    enum Measured {
        Return = ("return", Signed, "the mean return of the trained policy on fresh episodes"),
        TrainingSteps = ("training_steps", Amount, "the steps that the learner took"),
    }
}

/// The ladder of runs with a user's learner. It has no built-in rung, and executes no learner: each
/// case is one training seed of its input file.
#[derive(Debug, Clone, Copy)]
pub struct Learner;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoSettings {}

/// Returns the registration of a finished `record`, which is its input [`RECORD_FILE`].
pub fn build_registration(record: &Record) -> Registration {
    let registration = json!({
        "id": Learner.id(),
        "ladder": Learner.id(),
        "question": "Does the learner reach a higher return with the state extension?",
        "expected": "not-tested",
        "replications": (record.trials.len() / 2).max(1),
        "splits": [{ "name": "seeds" }],
        "arms": Arm::ALL.map(|arm| json!({ "name": arm.name() })),
    });
    serde_json::from_value(registration).expect("the fields are those of a registration")
}

fn parse_record(design: &Design) -> Result<(Record, Comparison), Error> {
    let make_error = |cause: String| Error::Input(format!("{RECORD_FILE}: {cause}"));
    let record: Record = serde_json::from_slice(design.get_input(RECORD_FILE).unwrap_or_default())
        .map_err(|error| make_error(error.to_string()))?;
    record.check_consistency().map_err(make_error)?;
    let comparison = record.decide_comparison();
    Ok((record, comparison.ok_or_else(|| make_error("the gate has not decided".into()))?))
}

impl Ladder for Learner {
    fn id(&self) -> &'static str {
        "extend-learner"
    }

    fn list_measures(&self) -> Vec<Measure> {
        Measured::all()
    }

    fn default_ablation_measures(&self) -> &'static [&'static str] {
        &["return"]
    }

    fn cost_measure(&self) -> &'static str {
        "training_steps"
    }

    fn list_input_files(&self, _: &Design) -> Result<Vec<String>, Error> {
        Ok(vec![RECORD_FILE.into()])
    }

    fn validate_settings(&self, design: &Design) -> Result<(), Error> {
        if !design.registration().arms.iter().map(|arm| &*arm.name).eq(Arm::ALL.map(Arm::name)) {
            return Err(Error::Input("the arms must be `baseline` and `extended`".into()));
        }
        design.parse_cells(|_: NoSettings| Ok(())).map(drop)
    }

    fn prepare_experiment<'a>(
        &'a self,
        design: &'a Design,
        _: &(dyn Fn() -> bool + Sync),
    ) -> Result<(Box<dyn Experiment + 'a>, Preamble), Error> {
        let (record, comparison) = parse_record(design)?;
        let extension = record.get_encoding().extension;
        let packet = Packet::new_exact(design.make_origin("dial-url"), Vec::new(), extension);
        // A replay compares the digests of these files, and so the gate's decision.
        let decision = json!({ "reason": comparison.reason, "seed_count": comparison.seed_count });
        let files = BTreeMap::from([
            ("decision.json".into(), format!("{decision}\n").into_bytes()),
            (RECORD_FILE.into(), design.get_input(RECORD_FILE).unwrap_or_default().to_vec()),
        ]);
        let preamble = Preamble { packets: vec![packet.to_link()], files, ..Preamble::default() };
        Ok((Box::new(record), preamble))
    }
}

impl Experiment for Record {
    fn run_block(&self, block: &mut Block) -> Result<(), Error> {
        block.for_each_case(|case| {
            let trials = self.trials.chunks(2).nth(case.index() as usize).unwrap_or_default();
            for (arm, trial) in trials.iter().enumerate() {
                case.record_value(arm, Measured::Return, trial.compute_score());
                case.record_value(arm, Measured::TrainingSteps, trial.training_steps as f64);
            }
            Ok(())
        })
    }
}
