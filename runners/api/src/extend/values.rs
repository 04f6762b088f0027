//! Converts between an environment's JSON values and label indices.

use rungs_packet::extend::Spaces;
use rustc_hash::FxHashMap;
use serde_json::Value;

/// The maximum number of labels that an error message lists.
const MAX_LISTED_LABELS: usize = 8;

/// Returns the label of `value`: a string's contents, or else its JSON.
pub(super) fn format_label(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Returns the JSON of `value`, shortened for an error message.
pub(super) fn format_excerpt(value: &Value) -> String {
    let text = value.to_string();
    let end = text.floor_char_boundary(80);
    format!("{}{}", &text[..end], if end < text.len() { "..." } else { "" })
}

/// Returns the bits of the number that `label` represents. A Boolean represents 0 or 1.
fn to_number_key(label: &str) -> Option<u64> {
    let number = label.parse().ok().or_else(|| label.parse::<bool>().ok().map(f64::from));
    // Adding 0 maps -0 to 0.
    number.filter(|number| number.is_finite()).map(|number: f64| (number + 0.0).to_bits())
}

#[derive(Debug, Clone)]
struct Column {
    name: String,
    indices_by_label: FxHashMap<String, u32>,
    indices_by_number: FxHashMap<u64, u32>,
    /// The first labels, for an error message.
    listing: String,
}

impl Column {
    fn encode_value(&self, value: &Value) -> Result<u32, String> {
        let label = format_label(value);
        let find_number = || self.indices_by_number.get(&to_number_key(&label)?);
        self.indices_by_label.get(&label).or_else(find_number).copied().ok_or_else(|| {
            format!(
                "`{}` must be one of {}; got {}",
                self.name,
                self.listing,
                format_excerpt(value)
            )
        })
    }
}

/// Encodes observations as one label index per column.
#[derive(Debug, Clone)]
pub(super) struct ObservationEncoder(Vec<Column>);

/// Calls `visit` on each scalar in `value`, with its keys and indices joined by dots after `path`.
fn visit_scalars<'a>(value: &'a Value, path: &str, visit: &mut impl FnMut(&str, &'a Value)) {
    let separator = if path.is_empty() { "" } else { "." };
    match value {
        Value::Array(items) => (0..).zip(items).for_each(|(index, item)| {
            visit_scalars(item, &format!("{path}{separator}{index}"), visit);
        }),
        Value::Object(entries) => entries.iter().for_each(|(key, item)| {
            visit_scalars(item, &format!("{path}{separator}{key}"), visit);
        }),
        _ => visit(path, value),
    }
}

impl ObservationEncoder {
    pub(super) fn new(spaces: &Spaces) -> Self {
        let columns = spaces.observation.iter().map(|column| {
            let labels = &column.labels;
            let mut listing = labels[..labels.len().min(MAX_LISTED_LABELS)].join(", ");
            if labels.len() > MAX_LISTED_LABELS {
                listing += &format!(" and {} more", labels.len() - MAX_LISTED_LABELS);
            }
            let numbers = labels.iter().zip(0..).filter_map(|(l, i)| Some((to_number_key(l)?, i)));
            Column {
                name: column.name.clone(),
                indices_by_label: labels.iter().cloned().zip(0..).collect(),
                indices_by_number: numbers.collect(),
                listing,
            }
        });
        Self(columns.collect())
    }

    /// Encodes `observation`: a scalar, a list with one value per column, or an object with a value
    /// for each column's name. Nested lists and objects are flattened.
    pub(super) fn encode_observation(&self, observation: &Value) -> Result<Vec<u32>, String> {
        let mut values = Vec::new();
        if observation.is_object() {
            let mut named = FxHashMap::default();
            visit_scalars(observation, "", &mut |path, value| {
                named.insert(path.to_owned(), value);
            });
            for Column { name, .. } in &self.0 {
                values.push(*named.get(name).ok_or_else(|| format!("`{name}` is missing"))?);
            }
        } else {
            visit_scalars(observation, "", &mut |_, value| values.push(value));
        }
        if values.len() != self.0.len() {
            let (count, found) = (self.0.len(), format_excerpt(observation));
            return Err(format!("expected one value for each of {count} columns; got {found}"));
        }
        self.0.iter().zip(values).map(|(column, value)| column.encode_value(value)).collect()
    }
}
