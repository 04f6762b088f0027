//! The flags for external data.

use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use rungs_api::catalog::DataPaths;

/// Paths of the external data that the ladders use.
#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct DataArgs {
    /// Directory of official ALFWorld games [default: generated households]
    #[arg(long, value_name = "DIR", env = "ALFWORLD_DATA", hide_env_values = true,
          value_parser = create_path_parser())]
    games: Option<PathBuf>,
    /// A .pomdp file, or a directory of them, to add to dial-url-3 and extend-0; may be repeated
    #[arg(long, value_name = "PATH")]
    models: Vec<PathBuf>,
}

/// Returns a path parser that, unlike clap's default, accepts an empty value (`ALFWORLD_DATA=`).
pub(crate) fn create_path_parser() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().map(PathBuf::from)
}

impl DataArgs {
    pub(crate) fn to_paths(&self) -> DataPaths {
        DataPaths { games: self.games.clone(), models: self.models.clone() }
    }
}
