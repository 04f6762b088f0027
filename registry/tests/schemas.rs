//! A packet's schema may change only together with its version.

use std::{env, fs, path::Path};

use serde_json::Value;

/// Removes the descriptions from `schema`, since a doc comment is not part of the format.
fn strip_descriptions(mut schema: Value) -> Value {
    fn strip_recursively(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|key, field| key != "description" || !field.is_string());
                fields.values_mut().for_each(strip_recursively);
            }
            Value::Array(items) => items.iter_mut().for_each(strip_recursively),
            _ => {}
        }
    }
    strip_recursively(&mut schema);
    schema
}

#[test]
fn schema_changes_require_version_increment() {
    let mut errors = Vec::new();
    for kind in rungs_packet::list_kinds() {
        let name = format!("schemas/{}.v{}.json", kind.name, kind.version);
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name);
        let schema = (kind.schema)();
        let stored = fs::read(&path).ok().map(|bytes| serde_json::from_slice(&bytes).unwrap());
        if stored
            .clone()
            .is_some_and(|stored| strip_descriptions(stored) != strip_descriptions(schema.clone()))
        {
            errors.push(format!("`{}` differs from {name}: increment its version", kind.name));
        } else if env::var_os("RUNGS_WRITE_SCHEMAS").is_some() {
            fs::write(&path, format!("{schema:#}\n")).unwrap();
        } else if stored.is_none() {
            errors.push(format!("{name} is missing: run with RUNGS_WRITE_SCHEMAS=1"));
        }
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

#[test]
fn comparison_detects_fields_and_ignores_descriptions() {
    let schema = (rungs_packet::Kind::find_by_name("relic.task").unwrap().schema)();
    let (mut reworded, mut extended) = (schema.clone(), schema.clone());
    reworded["$defs"]["Task"]["description"] = "Other words.".into();
    extended["$defs"]["Task"]["properties"]["description"] = serde_json::json!({"type": "string"});
    assert_eq!(strip_descriptions(reworded), strip_descriptions(schema.clone()));
    assert_ne!(strip_descriptions(extended), strip_descriptions(schema));
}
