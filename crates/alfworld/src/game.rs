//! A loaded game, shared by all of its episodes.

use std::{fmt, sync::Arc};

use sha2::{Digest, Sha256};

use crate::{
    TaskType, Wording, bit_matrix::BitMatrix, commands::CommandTable, definition::GameDefinition,
};

/// A room, its objects and a task. Clones share their data.
#[derive(Clone)]
pub struct Game(pub(crate) Arc<CompiledGame>);

pub(crate) struct CompiledGame {
    pub definition: GameDefinition,
    pub commands: CommandTable,
    /// Location-by-receptacle matrix of the receptacles at each location.
    pub receptacles_by_location: BitMatrix,
}

impl Game {
    pub(crate) fn new(definition: GameDefinition) -> Self {
        let mut receptacles_by_location =
            BitMatrix::new(definition.locations.len(), definition.receptacles.len());
        for (receptacle, details) in definition.receptacles.iter().enumerate() {
            receptacles_by_location.insert(details.location, receptacle);
        }
        Self(Arc::new(CompiledGame {
            commands: CommandTable::new(&definition),
            receptacles_by_location,
            definition,
        }))
    }

    /// Returns the text after "Your task is to: ", such as "put a mug in desk.".
    pub fn task(&self) -> &str {
        &self.0.definition.task
    }

    /// Returns the task type inferred from the goal.
    pub fn task_type(&self) -> TaskType {
        self.0.definition.task_type
    }

    /// Returns the release whose command syntax and text templates the game uses.
    pub fn wording(&self) -> Wording {
        self.0.definition.wording
    }

    /// Returns the number of distinct commands that can be admissible, over all states.
    pub fn command_count(&self) -> usize {
        self.0.commands.len()
    }

    /// Returns the hex SHA-256 digest of the game definition. It does not depend on the file's
    /// path, formatting or fact order.
    pub fn compute_digest(&self) -> String {
        let content =
            serde_json::to_vec(&self.0.definition).expect("`GameDefinition` serializes to JSON");
        base16ct::lower::encode_string(&Sha256::digest(content))
    }
}

impl fmt::Debug for Game {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Game").field(&self.task()).finish()
    }
}
