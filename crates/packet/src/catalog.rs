//! The catalog of packet kinds.

use serde_json::{Value, json};

use crate::{Origin, Packet, Payload, Sealed, ValidationError, Verdict};
use crate::{
    candidate, clic, dial, extend, extension, monitor, optic, regime, relic, run, text_game,
};

/// The descriptor of a packet kind, for tools that handle all kinds generically.
#[derive(Debug, Clone, Copy)]
pub struct Kind {
    /// The name, such as `relic.verdict`.
    pub name: &'static str,
    /// The version that this build writes.
    pub version: u32,
    /// Generates the JSON Schema of a complete packet of this kind.
    pub schema: fn() -> Value,
    /// Builds a small example packet.
    pub example: fn() -> Sealed,
    pub(crate) validate: fn(&Sealed) -> Result<(), ValidationError>,
}

impl Kind {
    const fn from_payload<T: Payload>() -> Self {
        Self {
            name: T::KIND,
            version: T::VERSION,
            schema: generate_schema::<T>,
            example: || {
                Packet::new_exact(Origin::new_unregistered("example"), vec![], T::build_example())
                    .seal()
            },
            validate: |sealed| sealed.read_verified_body::<T>().map(drop),
        }
    }

    /// Returns the kind called `name`.
    ///
    /// # Errors
    /// Returns a type error if `name` is not a known kind.
    pub fn find_by_name(name: &str) -> Result<Self, ValidationError> {
        let found = list_kinds().iter().find(|kind| kind.name == name).copied();
        found.ok_or_else(|| ValidationError::Type(format!("unknown packet kind `{name}`")))
    }
}

fn generate_schema<T: Payload>() -> Value {
    let mut schema = schemars::schema_for!(Sealed<T>).to_value();
    schema["title"] = T::KIND.into();
    schema["properties"]["kind"] = json!({ "const": T::KIND });
    schema["properties"]["version"] = json!({ "const": T::VERSION });
    schema
}

/// Returns the descriptors of all packet kinds.
pub fn list_kinds() -> &'static [Kind] {
    static KINDS: &[Kind] = &[
        Kind::from_payload::<clic::Task>(),
        Kind::from_payload::<clic::Request>(),
        Kind::from_payload::<clic::Evidence>(),
        Kind::from_payload::<clic::Verdict>(),
        Kind::from_payload::<optic::Task>(),
        Kind::from_payload::<optic::Request>(),
        Kind::from_payload::<optic::Evidence>(),
        Kind::from_payload::<optic::Verdict>(),
        Kind::from_payload::<relic::Task>(),
        Kind::from_payload::<relic::Request>(),
        Kind::from_payload::<relic::Evidence>(),
        Kind::from_payload::<relic::Verdict>(),
        Kind::from_payload::<monitor::Task>(),
        Kind::from_payload::<monitor::Request>(),
        Kind::from_payload::<monitor::Evidence>(),
        Kind::from_payload::<monitor::Verdict>(),
        Kind::from_payload::<regime::Truth>(),
        Kind::from_payload::<regime::Deployment>(),
        Kind::from_payload::<run::Plan>(),
        Kind::from_payload::<run::Tally>(),
        Kind::from_payload::<run::Curve>(),
        Kind::from_payload::<candidate::Comparison>(),
        Kind::from_payload::<dial::Task>(),
        Kind::from_payload::<dial::Request>(),
        Kind::from_payload::<dial::Evidence>(),
        Kind::from_payload::<dial::Verdict>(),
        Kind::from_payload::<dial::Truth>(),
        Kind::from_payload::<extension::StateExtension>(),
        Kind::from_payload::<text_game::Task>(),
        Kind::from_payload::<text_game::Request>(),
        Kind::from_payload::<text_game::Evidence>(),
        Kind::from_payload::<text_game::Verdict>(),
        Kind::from_payload::<text_game::Checkpoint>(),
        Kind::from_payload::<text_game::Policy>(),
        Kind::from_payload::<text_game::Transcript>(),
        Kind::from_payload::<extend::MemoryTask>(),
        Kind::from_payload::<extend::MemoryRequest>(),
        Kind::from_payload::<extend::Rollouts>(),
        Kind::from_payload::<Verdict<extend::Memory>>(),
        Kind::from_payload::<extend::NoRequest>(),
        Kind::from_payload::<extend::DecisionsTask>(),
        Kind::from_payload::<Verdict<extend::Decisions>>(),
        Kind::from_payload::<extend::ProbesTask>(),
        Kind::from_payload::<Verdict<extend::Exploration>>(),
        Kind::from_payload::<extend::PlannerTask>(),
        Kind::from_payload::<Verdict<extend::Plan>>(),
        Kind::from_payload::<extend::GateTask>(),
        Kind::from_payload::<extend::GateRequest>(),
        Kind::from_payload::<extend::GateEvidence>(),
        Kind::from_payload::<Verdict<extend::Admission>>(),
        Kind::from_payload::<extend::Policy>(),
        Kind::from_payload::<extend::Outcome>(),
    ];
    KINDS
}
