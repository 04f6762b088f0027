//! Packets of earlier versions, and digests over the stored JSON.

#![allow(clippy::unwrap_used)]

use insta::assert_snapshot;
use rungs_packet::{Digest, Origin, Packet, Payload, Sealed, Upgrade, clic};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Version 1 is `{"seconds": n}`.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Timeout {
    milliseconds: u64,
}

fn convert_seconds(body: Value) -> Result<Value, String> {
    let seconds = body["seconds"].as_u64().ok_or("`seconds` must be an integer")?;
    Ok(json!({ "milliseconds": 1000 * seconds }))
}

impl Payload for Timeout {
    const KIND: &'static str = "test.timeout";
    const VERSION: u32 = 2;
    const UPGRADES: &'static [Upgrade] = &[convert_seconds];

    fn build_example() -> Self {
        Self { milliseconds: 3000 }
    }
}

/// Returns the example packet of `T` with `fields` replaced, hashed by an independent library.
fn build_stored_json<T: Payload>(fields: Value) -> Value {
    let origin = Origin::new_unregistered("test");
    let mut packet = json!(Packet::new_exact(origin, vec![], T::build_example()).seal());
    let object = packet.as_object_mut().unwrap();
    object.remove("digest");
    object.extend(fields.as_object().unwrap().clone());
    packet["digest"] =
        json!(Digest::from_bytes(&serde_json_canonicalizer::to_vec(&packet).unwrap()));
    packet
}

fn open_timeout(stored: &Value) -> Result<Packet<Timeout>, String> {
    let sealed: Sealed = serde_json::from_value(stored.clone()).unwrap();
    sealed.open().map_err(|error| error.to_string())
}

#[test]
fn both_versions_open_and_keep_their_stored_form() {
    for fields in [json!({ "version": 1, "body": { "seconds": 3 } }), json!({})] {
        let stored = build_stored_json::<Timeout>(fields);
        let packet = open_timeout(&stored).unwrap();
        assert_eq!(*packet.body(), Timeout { milliseconds: 3000 });
        assert_eq!(json!(packet.to_link().digest()), stored["digest"]);
        assert_eq!(json!(packet.seal()), stored);
    }
}

#[test]
fn rejects_unknown_versions_and_invalid_or_modified_old_bodies() {
    let mut modified =
        build_stored_json::<Timeout>(json!({ "version": 1, "body": { "seconds": 3 } }));
    // The upgrade drops this field, so only a digest over the stored JSON detects it.
    modified["body"]["note"] = "added".into();
    let [too_old, too_new, mislabelled] =
        [0, 3, 1].map(|version| build_stored_json::<Timeout>(json!({ "version": version })));
    let errors = [too_old, too_new, mislabelled].map(|stored| open_timeout(&stored).unwrap_err());
    assert_snapshot!(errors.join("\n"), @r"
    version check: `test.timeout` is version 0, and this build reads up to version 2
    version check: `test.timeout` is version 3, and this build reads up to version 2
    type check: `body` is not a valid `test.timeout`: `seconds` must be an integer
    ");
    assert!(open_timeout(&modified).unwrap_err().starts_with("provenance check"));
}

#[test]
fn digest_covers_explicit_nulls() {
    let interval = json!({
        "name": "witness", "estimate": 0.5, "low": 0.25, "high": 0.75, "samples": 8, "threshold": null,
    });
    let uncertainty =
        json!({ "type": "estimated", "method": "normal", "level": 0.95, "intervals": [interval] });
    for fields in [json!({ "case": null }), json!({ "uncertainty": uncertainty })] {
        let stored = build_stored_json::<clic::Verdict>(fields);
        let sealed = Sealed::from_json(&stored.to_string()).unwrap();
        assert_eq!(json!(sealed.open::<clic::Verdict>().unwrap().seal()), stored);
    }
    let mut modified = build_stored_json::<clic::Verdict>(json!({}));
    modified["case"] = Value::Null;
    assert!(Sealed::from_json(&modified.to_string()).unwrap().validate_contents().is_err());
}
