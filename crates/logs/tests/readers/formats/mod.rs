//! Tests of file formats and dataset layouts.

#[cfg(feature = "all-formats")]
mod binary;
#[cfg(feature = "all-formats")]
mod datasets;
mod errors;
mod files;
#[cfg(all(feature = "all-formats", target_os = "linux"))]
mod memory;
mod structure;
mod text_formats;
#[cfg(feature = "all-formats")]
mod types;
