//! References from a registration to external components.

use std::{fmt, str::FromStr};

use serde_json::Value;

use super::settings::Settings;
use crate::files::is_safe_file_name;

/// The key that delegates a part to an external component: `relic.external = true`, or
/// `relic.external = "NAME"`. Settings never contain the command, so a file cannot cause a program
/// to be executed.
pub const EXTERNAL: &str = "external";

/// A fingerprint is stored as an input file, so the registration's digest, the lock and the plan
/// all cover it. Its name is this prefix followed by the component's id.
pub(crate) const FINGERPRINT_PREFIX: &str = "component ";

/// The id of an external component, formatted as `ROLE` or `ROLE:NAME`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ComponentId {
    /// The settings table of the part that it implements, such as `relic` or `world`.
    pub role: String,
    /// The name that distinguishes it from other components of `role`.
    pub name: Option<String>,
}

impl ComponentId {
    /// Parses `value`, the `external` setting of `role`. Returns `None` for a built-in part.
    pub(crate) fn from_setting(role: &str, value: &Value) -> Result<Option<Self>, &'static str> {
        let name = match value {
            Value::Null | Value::Bool(false) => return Ok(None),
            Value::Bool(true) => None,
            Value::String(name) if is_safe_file_name(name) => Some(name.clone()),
            _ => {
                return Err(
                    "must be true, false or a component's name; a command is given only by --component, or by `components=` in Python",
                );
            }
        };
        Ok(Some(Self { role: role.into(), name }))
    }

    /// Returns the setting that selects this component.
    pub fn to_settings(&self) -> Settings {
        let value = self.name.as_deref().map_or(true.into(), Value::from);
        Settings::from_iter([(format!("{}.{EXTERNAL}", self.role), value)])
    }

    pub(crate) fn format_input_name(&self) -> String {
        format!("{FINGERPRINT_PREFIX}{self}")
    }
}

impl FromStr for ComponentId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (role, name) = match text.split_once(':') {
            Some((role, name)) => (role, Some(name.trim())),
            None => (text, None),
        };
        if let Some(name) = name.filter(|name| !is_safe_file_name(name)) {
            return Err(format!(
                "a component's name must consist of letters, digits, `.`, `-` and `_`; got `{name}`"
            ));
        }
        Ok(Self { role: role.trim().to_ascii_lowercase(), name: name.map(str::to_owned) })
    }
}

impl fmt::Display for ComponentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.role)?;
        self.name.iter().try_for_each(|name| write!(f, ":{name}"))
    }
}
