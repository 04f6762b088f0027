//! The recording of a live environment's episodes, from which a run resumes and replays.
//!
//! A recording is JSON Lines: a header, and then one line per episode. It is compressed when the
//! run completes.

mod format;
mod playback;
mod recorder;

pub use format::{JOURNAL_FILE, check_spaces};
pub(crate) use playback::Playback;
pub(crate) use recorder::Recorder;
