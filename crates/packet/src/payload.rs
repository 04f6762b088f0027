//! Payloads and their versions.

use std::{borrow::Cow, fmt::Debug};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{ValidationError, read_field};

/// Converts a body of one version to the next, or returns why it is not valid in its own version.
pub type Upgrade = fn(Value) -> Result<Value, String>;

/// The body of one kind of packet.
pub trait Payload:
    Debug + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static
{
    /// The kind, such as `relic.verdict`. Kinds that hold ground truth begin with `evaluator.`.
    const KIND: &'static str;
    /// The schema version, incremented on every change to the kind's schema.
    const VERSION: u32;
    /// One upgrade per earlier version, in order: the first converts version 1 to version 2.
    /// Omitting one is a compile error, so every released version stays readable.
    const UPGRADES: &'static [Upgrade] = &[];

    /// Builds a small example value, which the kind's snapshot test uses.
    fn build_example() -> Self;
}

/// Reads `body`, which is written in `version` of the kind `T`, and upgrades it if it is older.
///
/// # Errors
/// Returns a version error if `version` is 0 or newer than this build, and a type error if `body`
/// is not valid in that version.
pub fn read_body<T: Payload>(version: u64, body: &Value) -> Result<T, ValidationError> {
    const { assert!(T::UPGRADES.len() + 1 == T::VERSION as usize, "an upgrade is missing") };
    check_version(T::KIND, version, T::VERSION)?;
    T::UPGRADES[version as usize - 1..]
        .iter()
        .try_fold(Cow::Borrowed(body), |body, upgrade| upgrade(body.into_owned()).map(Cow::Owned))
        .and_then(|body| read_field("body", &body))
        .map_err(|error| {
            ValidationError::Type(format!("`body` is not a valid `{}`: {error}", T::KIND))
        })
}

/// Checks that `found` is a version of `kind` from 1 to `latest`.
pub(crate) fn check_version(kind: &str, found: u64, latest: u32) -> Result<(), ValidationError> {
    if (1..=latest.into()).contains(&found) {
        return Ok(());
    }
    Err(ValidationError::Version { kind: kind.into(), found, expected: latest })
}
