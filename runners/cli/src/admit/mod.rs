//! `rungs admit` and `rungs compare`.

mod command;
pub(crate) mod compare;
mod flags;

pub(crate) use command::Args;
pub(crate) use flags::{SequentialGateArgs, reject_agent_flags};
