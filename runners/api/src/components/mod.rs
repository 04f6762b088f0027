//! Components as processes: running external ones, testing their conformance, and serving ours.

mod conform;
mod external;
mod serve;

pub use conform::{ConformOptions, check_conformance, record_transcript};
pub use external::{ComponentFactory, ExternalComponents, ROLES, WORLD, parse_component_id};
pub use rungs_process::{Limits, Program, decode_measures};
pub use rungs_testkit::{Failure, Report, check_environment};
pub use serve::{serve_components, serve_external_component};
