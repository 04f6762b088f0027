//! Parses and validates a packet whose kind is known only at run time.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Digest, Kind, Sealed, Uncertainty, ValidationError, payload::check_version, read_field,
};

impl Sealed {
    /// Parses the envelope in `json` and checks its kind and version, but not its body or digest.
    ///
    /// # Errors
    /// Returns an error if `json` is not a packet of a known kind and version.
    pub fn from_json(json: &str) -> Result<Self, ValidationError> {
        // Fast path: a valid packet parses in one pass. The slow path produces a precise error,
        // and records explicit nulls.
        let mut deserializer = serde_json::Deserializer::from_str(json);
        if json.starts_with('{')
            && let Ok(sealed) = Self::deserialize(&mut deserializer)
            && deserializer.end().is_ok()
            && (!json.contains("null") || sealed.to_line() == json.trim_end())
        {
            check_version(
                &sealed.kind,
                sealed.version.into(),
                Kind::find_by_name(&sealed.kind)?.version,
            )?;
            return Ok(sealed);
        }
        let value = serde_json::from_str(json)
            .map_err(|error| ValidationError::Type(format!("not valid JSON: {error}")))?;
        Self::from_value(value)
    }

    /// Like [`Sealed::from_json`], for a `value` that is already parsed.
    ///
    /// # Errors
    /// Returns an error if `value` is not a packet of a known kind and version.
    pub fn from_value(value: Value) -> Result<Self, ValidationError> {
        // Another version may have another envelope, so the version is read first.
        let (Some(kind), Some(version)) = (value["kind"].as_str(), value["version"].as_u64())
        else {
            return Err(ValidationError::Type(
                "a packet must have a string `kind` and an integer `version`".into(),
            ));
        };
        check_version(kind, version, Kind::find_by_name(kind)?.version)?;
        read_field::<Uncertainty>("uncertainty", &value["uncertainty"])
            .map_err(ValidationError::Uncertainty)?;
        Vec::<Digest>::deserialize(&value["parents"])
            .map_err(|error| ValidationError::Provenance(format!("in `parents`: {error}")))?;
        Self::from_envelope(value).map_err(|error| ValidationError::Type(error.to_string()))
    }

    /// Applies every check that does not depend on another packet.
    ///
    /// # Errors
    /// Returns the first check that fails.
    pub fn validate_contents(&self) -> Result<(), ValidationError> {
        (Kind::find_by_name(&self.kind)?.validate)(self)
    }
}
