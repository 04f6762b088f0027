//! The serialized form of packets: JSON with a digest.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::{Case, Digest, Payload, Uncertainty, ValidationError, read_body};

/// A serialized packet with its digest. [`Sealed::open`] validates it and returns the typed packet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
// `remote` makes the derived code inherent functions, which the trait implementations below wrap.
#[serde(deny_unknown_fields, remote = "Self")]
pub struct Sealed<Body = Value> {
    /// The body's kind, such as `relic.verdict`.
    pub kind: String,
    /// The version of that kind's schema.
    pub version: u32,
    /// The producer's name: a role, or `role/variant`.
    pub producer: Arc<str>,
    /// The digest of the registration under which the packet was produced.
    pub registration: Digest,
    /// The case that the packet refers to; absent for a rung-level packet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<Case>,
    /// The digests of the packets that this one depends on.
    pub parents: Vec<Digest>,
    /// The declared statistical uncertainty.
    pub uncertainty: Uncertainty,
    /// The payload.
    pub body: Body,
    /// SHA-256 over the canonical JSON (RFC 8785) of all the other fields.
    pub digest: Digest,
    /// The JSON pointers of the envelope's optional fields that were stored as `null` rather than
    /// omitted. They mean the same, but the digest covers them.
    #[serde(skip)]
    pub explicit_nulls: Vec<String>,
}

impl Sealed {
    pub(crate) fn from_envelope(packet: Value) -> Result<Self, serde_json::Error> {
        let mut explicit_nulls = Vec::new();
        for key in ["case", "uncertainty"] {
            if let Some(field) = packet.get(key) {
                collect_null_paths(field, format!("/{key}"), &mut explicit_nulls);
            }
        }
        Ok(Self { explicit_nulls, ..Self::deserialize(packet)? })
    }

    pub(crate) fn read_verified_body<T: Payload>(&self) -> Result<T, ValidationError> {
        if self.kind != T::KIND {
            return Err(ValidationError::Type(format!(
                "expected `{}`, found `{}`",
                T::KIND,
                self.kind
            )));
        }
        let body = read_body(self.version.into(), &self.body)?;
        self.uncertainty.validate_fields().map_err(ValidationError::Uncertainty)?;
        if self.compute_content_digest() != self.digest {
            return Err(ValidationError::Provenance(format!(
                "the contents or parents of this `{}` changed after it was sealed as {}",
                self.kind,
                self.digest.to_short_hex()
            )));
        }
        Ok(body)
    }

    /// Computes the digest of all fields except `digest`, as they are stored: before any upgrade,
    /// and with their explicit nulls.
    pub fn compute_content_digest(&self) -> Digest {
        let envelope = self.build_envelope();
        let fields = envelope.as_object().into_iter().flatten().map(|(key, value)| (&**key, value));
        Digest::from_canonical_json(
            &fields.chain([("body", &self.body)]).collect::<BTreeMap<_, _>>(),
        )
    }

    /// Returns a JSON object of all fields except `body` and `digest`.
    fn build_envelope(&self) -> Value {
        let mut envelope = json!({
            "kind": self.kind,
            "version": self.version,
            "producer": self.producer,
            "registration": self.registration,
            "parents": self.parents,
            "uncertainty": self.uncertainty,
        });
        if let Some(case) = &self.case {
            envelope["case"] = json!(case);
        }
        for (parent, key) in self.explicit_nulls.iter().filter_map(|path| path.rsplit_once('/')) {
            if let Some(Value::Object(fields)) = envelope.pointer_mut(parent) {
                fields.entry(key).or_insert(Value::Null);
            }
        }
        envelope
    }

    /// Serializes the packet as one line of JSON, without a trailing newline.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("a sealed packet has string keys")
    }
}

impl Serialize for Sealed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.explicit_nulls.is_empty() {
            return Self::serialize(self, serializer);
        }
        let mut packet = self.build_envelope();
        packet["body"] = self.body.clone();
        packet["digest"] = json!(self.digest);
        packet.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Sealed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let packet = Value::deserialize(deserializer)?;
        Self::from_envelope(packet).map_err(serde::de::Error::custom)
    }
}

/// Appends to `paths` the JSON pointer of each null in `value`, whose own pointer is `path`.
fn collect_null_paths(value: &Value, path: String, paths: &mut Vec<String>) {
    match value {
        Value::Null => paths.push(path),
        Value::Object(fields) => {
            for (key, field) in fields {
                collect_null_paths(field, format!("{path}/{key}"), paths);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_null_paths(item, format!("{path}/{index}"), paths);
            }
        }
        _ => {}
    }
}
