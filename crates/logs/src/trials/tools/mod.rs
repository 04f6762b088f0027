//! Readers for the output of evaluation tools. A format is detected by its structure.

mod bare;
mod detect;
mod inspect;
mod json;
mod lm_eval;
mod output;
pub(super) mod sb3;
mod swebench;

pub(super) use detect::{list_tool_files, read_result_map, read_tool_output};
