//! Deserialization of a packet field, with the path of the invalid value in errors.
//!
//! serde buffers tagged enums and loses the error path inside them, so the path is recovered by
//! validating the value against its JSON Schema.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Deserializes `value`, the packet field called `name`.
///
/// # Errors
/// Returns a message with the path from `name` to the invalid value.
pub fn read_field<T: DeserializeOwned + JsonSchema>(
    name: &str,
    value: &Value,
) -> Result<T, String> {
    T::deserialize(value).map_err(|error| {
        let schema = schemars::schema_for!(T).to_value();
        match validate_value(&schema, &schema, value) {
            Err(SchemaMismatch { path, cause }) => format!("`{name}{path}` {cause}"),
            Ok(()) => format!("in `{name}`: {error}"),
        }
    })
}

struct SchemaMismatch {
    path: String,
    cause: String,
}

impl SchemaMismatch {
    fn new(cause: impl Into<String>) -> Self {
        Self { path: String::new(), cause: cause.into() }
    }

    fn from_expected(expected: &str, value: &Value) -> Self {
        Self::new(match value {
            Value::Array(_) => format!("must be {expected}, not an array"),
            Value::Object(_) => format!("must be {expected}, not an object"),
            _ => format!("must be {expected}, not {:.60}", value.to_string()),
        })
    }

    fn prepend_path(self, segment: String) -> Self {
        Self { path: segment + &self.path, ..self }
    }
}

/// Returns the values of a schema `keyword` as a slice, whether it is an array, a scalar or null.
fn as_slice(keyword: &Value) -> &[Value] {
    match keyword {
        Value::Array(values) => values,
        Value::Null => &[],
        single_value => std::slice::from_ref(single_value),
    }
}

fn validate_value(root: &Value, schema: &Value, value: &Value) -> Result<(), SchemaMismatch> {
    if let Some(target) =
        schema["$ref"].as_str().and_then(|reference| root.pointer(reference.get(1..)?))
    {
        return validate_value(root, target, value);
    }
    // Only `Option` generates `anyOf`: the content schema, then null.
    if let [content, _] = as_slice(&schema["anyOf"]) {
        return if value.is_null() { Ok(()) } else { validate_value(root, content, value) };
    }
    if let variants @ [_, ..] = as_slice(&schema["oneOf"]) {
        return validate_variant(root, variants, value);
    }
    if let allowed_values @ [_, ..] = as_slice(&schema["enum"]) {
        find_allowed_index(&Vec::from_iter(allowed_values), value)?;
    }
    validate_type(schema, value)?;
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        let schema = schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
        validate_value(root, schema, item)
            .map_err(|mismatch| mismatch.prepend_path(format!("[{index}]")))?;
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        let field_result =
            match schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]) {
                Value::Bool(false) => {
                    let known = schema["properties"].as_object().into_iter().flatten();
                    let known: Vec<_> = known.map(|(key, _)| key.as_str()).collect();
                    Err(SchemaMismatch::new(format!(
                        "is an unknown field; expected one of: {}",
                        known.join(", ")
                    )))
                }
                schema => validate_value(root, schema, field),
            };
        field_result.map_err(|mismatch| mismatch.prepend_path(format!(".{key:.60}")))?;
    }
    let mut required = as_slice(&schema["required"]).iter().filter_map(Value::as_str);
    let missing = required.find(|key| value.get(key).is_none());
    missing.map_or(Ok(()), |key| {
        Err(SchemaMismatch::new("is missing").prepend_path(format!(".{key}")))
    })
}

/// Validates an enum. Its `variants` are strings, or objects identified by a tag or a single key.
fn validate_variant(root: &Value, variants: &[Value], value: &Value) -> Result<(), SchemaMismatch> {
    let mut fields = variants[0]["properties"].as_object().into_iter().flatten();
    let Some((tag, _)) = fields.find(|(_, field)| field["const"].is_string()) else {
        let get_variant_name =
            |variant: &Value| variant.get("const").unwrap_or(&variant["required"][0]).clone();
        let names: Vec<_> = variants.iter().map(get_variant_name).collect();
        let key = value.as_object().and_then(|fields| fields.keys().next());
        let key = key.map(|key| Value::from(key.as_str()));
        let variant_index =
            find_allowed_index(&Vec::from_iter(&names), key.as_ref().unwrap_or(value))?;
        return validate_value(root, &variants[variant_index], value);
    };
    if !value.is_object() {
        return Err(SchemaMismatch::from_expected(&format!("an object with a `{tag}`"), value));
    }
    let allowed_values: Vec<_> =
        variants.iter().map(|variant| &variant["properties"][tag]["const"]).collect();
    let variant_index = value.get(tag).ok_or_else(|| SchemaMismatch::new("is missing"));
    let variant_index =
        variant_index.and_then(|tag_value| find_allowed_index(&allowed_values, tag_value));
    validate_value(
        root,
        &variants[variant_index.map_err(|mismatch| mismatch.prepend_path(format!(".{tag}")))?],
        value,
    )
}

fn find_allowed_index(allowed_values: &[&Value], value: &Value) -> Result<usize, SchemaMismatch> {
    allowed_values.iter().position(|&allowed| allowed == value).ok_or_else(|| {
        let allowed_values: Vec<_> = allowed_values.iter().map(ToString::to_string).collect();
        SchemaMismatch::from_expected(&format!("one of {}", allowed_values.join(", ")), value)
    })
}

fn validate_type(schema: &Value, value: &Value) -> Result<(), SchemaMismatch> {
    let types = as_slice(&schema["type"]);
    if value.is_null() && types.iter().any(|type_name| type_name == "null") {
        return Ok(());
    }
    let type_max = if schema["format"] == "uint32" { u32::MAX.into() } else { u64::MAX };
    let max_value = schema["maximum"].as_u64().unwrap_or(type_max);
    let range = format!("from 0 to {max_value}");
    let (is_valid, expected) = match types.first().and_then(Value::as_str) {
        Some("integer") if value.is_f64() => {
            (false, "an integer with no decimal point or exponent")
        }
        Some("integer") if schema["minimum"] == 0 && value.is_number() => {
            (value.as_u64().is_some_and(|number| number <= max_value), range.as_str())
        }
        Some("integer") => (value.is_number(), "an integer"),
        Some("number") => (value.is_number(), "a number"),
        Some("string") => (value.is_string(), "a string"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        Some("array") => (value.is_array(), "an array"),
        Some("object") => (value.is_object(), "an object"),
        _ => return Ok(()),
    };
    if is_valid { Ok(()) } else { Err(SchemaMismatch::from_expected(expected, value)) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{ValidationError, Verdict, list_kinds, relic};

    #[test]
    fn reports_error_path_inside_tagged_enum() {
        let get_order_error = |get_order_error: Value| {
            let orders = [json!({ "context": 0, "action": 0, "trials": 1 }), get_order_error];
            let request = json!({ "type": "trials", "orders": orders });
            read_field::<relic::Request>("body", &request).unwrap_err()
        };
        let get_verdict_error =
            |body| read_field::<Verdict<relic::Policy>>("body", &body).unwrap_err();
        let messages = [
            get_order_error(json!({ "context": 0, "action": 1, "trials": 80.0 })),
            get_order_error(json!({ "context": -1, "action": 1, "trials": 80 })),
            get_order_error(json!({ "context": 0, "action": "left", "trials": 80 })),
            get_order_error(json!({ "context": 0, "action": 1, "trails": 80 })),
            get_order_error(json!({ "context": 0, "action": 1 })),
            get_verdict_error(json!({ "verdict": "abstained", "reason": { "type": "unsure" } })),
            get_verdict_error(json!({ "verdict": "abstained", "reason": "budget-spent" })),
            get_verdict_error(json!({ "extension": { "actions": [0, 1] } })),
        ];
        insta::assert_snapshot!(messages.join("\n"));
    }

    /// Returns the JSON pointer and the error-message path of each scalar in `value`.
    fn collect_leaf_paths(value: &Value, pointer: &str, path: &str) -> Vec<(String, String)> {
        match value {
            Value::Array(items) => (items.iter().enumerate())
                .flat_map(|(i, child)| {
                    collect_leaf_paths(child, &format!("{pointer}/{i}"), &format!("{path}[{i}]"))
                })
                .collect(),
            Value::Object(fields) => (fields.iter())
                .flat_map(|(k, child)| {
                    collect_leaf_paths(child, &format!("{pointer}/{k}"), &format!("{path}.{k}"))
                })
                .collect(),
            _ => vec![(pointer.into(), path.into())],
        }
    }

    #[test]
    fn reports_path_of_each_invalid_field() {
        for kind in list_kinds() {
            for (pointer, path) in collect_leaf_paths(&(kind.example)().body, "", "body") {
                let mut sealed = (kind.example)();
                *sealed.body.pointer_mut(&pointer).unwrap() = json!([[[]]]);
                let error = sealed.validate_contents().unwrap_err();
                assert!(matches!(error, ValidationError::Type(_)), "{} {path}: {error}", kind.name);
                assert!(error.to_string().contains(&format!("`{path}")), "{path}: {error}");
            }
        }
    }
}
