//! Builds the catalog of built-in ladders from user-supplied data paths.

use std::path::PathBuf;

use rungs_agentic::Agentic;
use rungs_alfworld_ladder::Alfworld;
use rungs_dial_url_ladder::DialUrl;
use rungs_extend::Extend;
use rungs_harness::{Catalog, Plugins};

/// Paths of the external data that the ladders use.
#[derive(Debug, Clone, Default)]
pub struct DataPaths {
    /// The directory of official ALFWorld games. `None` or an empty path selects generated ones.
    pub games: Option<PathBuf>,
    /// `.pomdp` files, or directories of them, to add to the DIAL-URL and `extend` ladders.
    pub models: Vec<PathBuf>,
}

impl DataPaths {
    /// Builds the catalog of built-in ladders on these paths, with `plugins` as extra variants.
    pub fn build_catalog(&self, plugins: &Plugins) -> Catalog {
        // Treat an empty `ALFWORLD_DATA` as unset, which is the shell idiom for a single command.
        let games = self.games.clone().filter(|games| !games.as_os_str().is_empty());
        Catalog::default()
            .with(Agentic::default().with_plugins(plugins.clone()))
            .with(DialUrl::new(self.models.clone()).with_plugins(plugins.clone()))
            .with(Alfworld::new(games).with_plugins(plugins.clone()))
            .with(Extend::new(self.models.clone()).with_plugins(plugins.clone()))
    }
}

/// Builds the catalog of built-in ladders, with no external data and no plugins.
pub fn build_default_catalog() -> Catalog {
    DataPaths::default().build_catalog(&Plugins::default())
}
