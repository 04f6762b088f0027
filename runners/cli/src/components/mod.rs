//! The commands and flags for components as processes.

pub(crate) mod conform;
pub(crate) mod external;
pub(crate) mod serve;
