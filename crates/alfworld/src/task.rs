//! The six task types.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A game's task type. Serialized as its ALFWorld name, such as `pick_and_place_simple`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum TaskType {
    /// Put an object in a receptacle.
    PickAndPlace,
    /// Hold an object beside a lamp that has been turned on.
    LookInLight,
    /// Clean an object, then place it.
    Clean,
    /// Heat an object, then place it.
    Heat,
    /// Cool an object, then place it.
    Cool,
    /// Put two objects of one type in the same receptacle.
    PickTwo,
}

impl TaskType {
    /// All task types, in the order of their 1-based ids in ALFWorld's configuration.
    pub const ALL: [Self; 6] =
        [Self::PickAndPlace, Self::LookInLight, Self::Clean, Self::Heat, Self::Cool, Self::PickTwo];

    /// Returns the ALFWorld name of the task type.
    pub fn name(self) -> &'static str {
        match self {
            Self::PickAndPlace => "pick_and_place_simple",
            Self::LookInLight => "look_at_obj_in_light",
            Self::Clean => "pick_clean_then_place_in_recep",
            Self::Heat => "pick_heat_then_place_in_recep",
            Self::Cool => "pick_cool_then_place_in_recep",
            Self::PickTwo => "pick_two_obj_and_place",
        }
    }
}

impl fmt::Display for TaskType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for TaskType {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|task| task.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            format!("`{name}` is not a task type; the types are {names}")
        })
    }
}

impl TryFrom<String> for TaskType {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<TaskType> for &str {
    fn from(task: TaskType) -> Self {
        task.name()
    }
}
