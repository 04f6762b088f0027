//! `rungs alfworld`.

pub(crate) mod eval;
pub(crate) mod play;
