//! Registrations: the parameters of a rung that are fixed before it runs.

mod endpoint;
mod external;
pub(crate) mod lock;
mod parsed;
mod schema;
mod settings;
mod size;
mod toml_text;

pub use endpoint::Endpoint;
pub(crate) use endpoint::format_difference_name;
pub(crate) use external::FINGERPRINT_PREFIX;
pub use external::{ComponentId, EXTERNAL};
pub use parsed::ParsedRegistration;
pub use schema::{Arm, Outcome, Registration, RunPolicy, Split};
pub use settings::{Settings, parse_setting};
pub(crate) use settings::{deserialize_settings, overlay_settings};
pub(crate) use size::{MAX_METRICS, MAX_NAME_BYTES, check_replicated_size};
pub(crate) use toml_text::{parse_toml, read_toml};
