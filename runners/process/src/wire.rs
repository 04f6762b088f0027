//! Encoding of packets as lines. Only tasks are sealed, so a process never computes a digest.

use rungs_packet::{
    Component, Input, Payload, Role, Step, Upstream, ValidationError, Verdict, check_size_limits,
    format_syntax_error, read_body, read_field,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Settings;

pub(crate) fn encode_line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("all map keys in packets are strings");
    line.push(b'\n');
    line
}

#[derive(Serialize)]
struct UnsealedPacket<'a, T, M> {
    kind: &'static str,
    version: u32,
    body: &'a T,
    #[serde(flatten)]
    extra_fields: M,
}

/// Encodes an unsealed packet, with the fields of `extra_fields` flattened next to `body`.
pub(crate) fn encode_packet<T: Payload>(body: &T, extra_fields: impl Serialize) -> Vec<u8> {
    encode_line(&UnsealedPacket { kind: T::KIND, version: T::VERSION, body, extra_fields })
}

/// Encodes a conversation's first line: the sealed task plus `settings` and `upstream`.
pub(crate) fn encode_task<R: Role>(input: &Input<R>, settings: &Settings) -> Vec<u8> {
    let mut upstream = Vec::new();
    let Ok(()) = input.upstream().try_for_each_verdict(&mut |verdict, _| {
        upstream.push(verdict.seal());
        Ok::<(), std::convert::Infallible>(())
    });
    let mut task = json!(input.task_packet().seal());
    (task["settings"], task["upstream"]) = (json!(settings), json!(upstream));
    encode_line(&task)
}

/// Encodes `step`. A verdict also carries the measures of `component`, if it has any.
pub(crate) fn encode_step<R: Role>(step: &Step<R>, component: &mut dyn Component<R>) -> Vec<u8> {
    match step {
        Step::Request(request) => encode_packet(request, ()),
        Step::Conclude(verdict, uncertainty) => {
            let mut fields = json!({ "uncertainty": uncertainty });
            for (name, value) in component.take_measures() {
                fields["measures"][name] = value.into();
            }
            encode_packet(verdict, fields)
        }
    }
}

/// Converts `measures`, an object of numbers and Booleans or `null`, to a list.
///
/// # Errors
/// Names the first entry of another type.
pub fn decode_measures(measures: &Value) -> Result<Vec<(String, f64)>, String> {
    let decode_entry = |(name, value): (&String, &Value)| {
        let number = value.as_f64().or(value.as_bool().map(f64::from));
        let number = number.ok_or_else(|| format!("`measures.{name}` must be a finite number"))?;
        Ok((name.clone(), number))
    };
    match measures {
        Value::Null => Ok(Vec::new()),
        Value::Object(entries) => entries.iter().map(decode_entry).collect(),
        _ => Err("`measures` must be an object".into()),
    }
}

/// A received line, parsed as JSON. Unknown top-level fields are ignored.
pub(crate) struct Message(pub Value);

impl Message {
    pub(crate) fn from_line(line: &[u8]) -> Result<Self, String> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        check_size_limits(line).map_err(|error| error.to_string())?;
        let value: Value = serde_json::from_slice(line)
            .map_err(|error| format!("not valid JSON: {}", format_syntax_error(line, &error)))?;
        if !(value["kind"].is_string() && value["version"].is_u64()) {
            return Err("a packet must have a string `kind` and an integer `version`".into());
        }
        Ok(Self(value))
    }

    pub(crate) fn kind(&self) -> &str {
        self.0["kind"].as_str().unwrap_or_default()
    }

    pub(crate) fn decode_body<T: Payload>(&self) -> Result<T, String> {
        let (kind, version) = (self.kind(), self.0["version"].as_u64().unwrap_or_default());
        let body = if kind == T::KIND {
            read_body(version, &self.0["body"])
        } else {
            Err(ValidationError::Type(format!("expected `{}`, found `{kind}`", T::KIND)))
        };
        body.map_err(|error| error.to_string())
    }

    pub(crate) fn decode_step<R: Role>(&self) -> Result<Step<R>, String> {
        let (kind, request, verdict) =
            (self.kind(), R::Request::KIND, Verdict::<R::Extension>::KIND);
        if kind == request {
            return self.decode_body().map(Step::Request);
        } else if kind != verdict {
            let cause = format!("expected `{request}` or `{verdict}`, found `{kind}`");
            return Err(ValidationError::Type(cause).to_string());
        }
        let uncertainty = match &self.0["uncertainty"] {
            Value::Null => Err("a verdict must have an `uncertainty`".into()),
            value => read_field("uncertainty", value),
        };
        let uncertainty =
            uncertainty.map_err(|cause| ValidationError::Uncertainty(cause).to_string());
        Ok(Step::Conclude(self.decode_body()?, uncertainty?))
    }
}
