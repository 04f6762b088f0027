//! SHA-256 digests.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// A SHA-256 digest, serialized as 64 lower-case hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest([u8; 32]);

impl Digest {
    /// Hashes the canonical JSON (RFC 8785) of `value`, in which every number is a double.
    ///
    /// ```
    /// use {rungs_packet::Digest, serde_json::json};
    ///
    /// let digest = Digest::from_json(&json!({"b": 2.0, "a": 1}));
    /// assert_eq!(digest, Digest::from_bytes(br#"{"a":1,"b":2}"#));
    /// ```
    pub fn from_json(value: &serde_json::Value) -> Self {
        Self::from_canonical_json(value)
    }

    /// Computes the digest of `value`, which must have string keys and finite numbers.
    pub(crate) fn from_canonical_json(value: &impl Serialize) -> Self {
        let mut buffer = Vec::with_capacity(2048);
        serde_jcs::to_writer(&mut buffer, value).expect("JSON values can be canonicalized");
        Self::from_bytes(&buffer)
    }

    /// Hashes `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Hashes the contents of `reader` in constant memory.
    ///
    /// # Errors
    /// Returns the I/O error if reading fails.
    pub fn from_reader(mut reader: impl std::io::Read) -> std::io::Result<Self> {
        let mut hasher = digest_io::IoWrapper(Sha256::new());
        std::io::copy(&mut reader, &mut hasher)?;
        Ok(Self(hasher.0.finalize().into()))
    }

    /// Returns the first 12 hexadecimal digits, for use in messages.
    pub fn to_short_hex(self) -> String {
        self.to_string()[..12].to_owned()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nibbles = self.0.map(|byte| [byte >> 4, byte & 15]);
        let digits =
            nibbles.map(|pair| pair.map(|nibble| b"0123456789abcdef"[usize::from(nibble)]));
        f.write_str(str::from_utf8(digits.as_flattened()).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORMAT_ERROR: &str = "a digest must be 64 lower-case hexadecimal digits";
        let parse_nibble = |digit: u8| match digit {
            b'0'..=b'9' => Ok(digit - b'0'),
            b'a'..=b'f' => Ok(digit - b'a' + 10),
            _ => Err(FORMAT_ERROR),
        };
        let digits: &[u8; 64] = text.as_bytes().try_into().map_err(|_| FORMAT_ERROR)?;
        let mut bytes = [0; 32];
        for (byte, pair) in bytes.iter_mut().zip(digits.chunks(2)) {
            *byte = parse_nibble(pair[0])? << 4 | parse_nibble(pair[1])?;
        }
        Ok(Self(bytes))
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> String {
        digest.to_string()
    }
}

impl JsonSchema for Digest {
    fn schema_name() -> Cow<'static, str> {
        "Digest".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": "^[0-9a-f]{64}$" })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    fn generate_json_values() -> impl Strategy<Value = Value> {
        // Escaped characters, and code points whose UTF-8 and UTF-16 sort orders differ.
        const TEXT: &str = "[\\x00-\\x20\"\\\\/ab\u{7f}é\u{2028}\u{e000}\u{fb33}\u{1f600}]{0,3}";
        let leaf = prop_oneof![
            any::<Option<bool>>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            any::<u64>().prop_map(Value::from),
            (any::<i64>(), 0..64).prop_map(|(integer, shift)| Value::from(integer >> shift)),
            (-999..999, -25..25).prop_map(|(n, power)| (f64::from(n) * 10f64.powi(power)).into()),
            TEXT.prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 64, 8, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..8).prop_map(Value::from),
                prop::collection::vec((TEXT, inner), 0..8).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(8785),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn output_matches_reference_canonicalizer(value in generate_json_values()) {
            let expected = serde_json_canonicalizer::to_vec(&value).unwrap();
            prop_assert_eq!(Digest::from_canonical_json(&value), Digest::from_bytes(&expected));
        }
    }
}
