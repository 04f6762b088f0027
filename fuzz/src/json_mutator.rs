//! Mutates JSON by its structure, since few mutations of the bytes still match a schema.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rungs_stats::Seed;
use serde_json::{Value, json};

/// Mutates the first `size` bytes of `data`, and returns the new size, which is at most `max_size`.
/// Text that is not JSON, and one input in four, gets libFuzzer's own mutation.
pub fn mutate_json(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    if !seed.is_multiple_of(4)
        && let Ok(mut root) = serde_json::from_slice::<Value>(&data[..size])
    {
        mutate_node(&mut root, seed);
        let text = root.to_string();
        if text.len() <= max_size {
            data[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    libfuzzer_sys::fuzzer_mutate(data, size, max_size)
}

fn collect_pointers(value: &Value, pointer: &str, pointers: &mut Vec<String>) {
    pointers.push(pointer.to_owned());
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        collect_pointers(item, &format!("{pointer}/{index}"), pointers);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        collect_pointers(item, &format!("{pointer}/{key}"), pointers);
    }
}

/// Changes one node of `root` to a boundary value, to another length, or to a copy of another node.
fn mutate_node(root: &mut Value, seed: u32) -> Option<()> {
    let rng = &mut Seed::new(&seed.to_string()).to_stream();
    let mut pointers = Vec::new();
    collect_pointers(root, "", &mut pointers);
    let pointer = pointers.choose(rng)?;
    let kind = std::mem::discriminant(root.pointer(pointer)?);
    let others = (0..20).filter_map(|_| root.pointer(pointers.choose(rng)?));
    let other = others.into_iter().find(|&other| std::mem::discriminant(other) == kind).cloned();
    let node = root.pointer_mut(pointer)?;
    let boundaries = match (&mut *node, rng.random_range(0..8), other) {
        (_, 0..3, Some(other)) => json!([other]),
        (_, 3, _) => json!([null, [], 0, ""]),
        (Value::Array(items), choice, _) if !items.is_empty() => {
            let index = rng.random_range(0..items.len());
            match choice {
                0..6 => items.insert(index, items[index].clone()),
                _ => drop(items.remove(index)),
            }
            return Some(());
        }
        (Value::Number(number), ..) if number.is_f64() => {
            json!([0.0, -0.0, 1.0, -1.0, 0.5, 1e15, 5e-324, f64::MAX, f64::MIN])
        }
        (Value::Bool(flag), ..) => json!([!*flag]),
        (Value::String(_), ..) => json!(["", "0", "-0", "0.1", "1e308", "-1e308", "NaN", "é"]),
        _ => json!([0, 1, 2, 3, -1, 1024, 10_000, u32::MAX, u64::MAX]),
    };
    *node = boundaries.as_array()?.choose(rng)?.clone();
    Some(())
}
