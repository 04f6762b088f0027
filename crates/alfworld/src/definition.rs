//! The static definition of a game, either parsed from a file or generated.
//!
//! Entities are indices. Receptacles and objects are stored in the order in which observations
//! list them.

use serde::Serialize;

use crate::{TaskType, Wording, bit_matrix::BitMatrix};

#[derive(Debug, Serialize)]
pub(crate) struct GameDefinition {
    pub wording: Wording,
    /// The response to `help`, in releases that have the command.
    pub help: Option<String>,
    /// The text after "Your task is to: ".
    pub task: String,
    pub task_type: TaskType,
    pub goal: Goal,
    /// The location names, which appear only in the legacy wording.
    pub locations: Vec<String>,
    pub start: usize,
    pub receptacles: Vec<Receptacle>,
    pub objects: Vec<Object>,
    /// Receptacle-by-object matrix of initial containment. An object may start in several.
    pub inside: BitMatrix,
    /// Location-by-object matrix. In official games it can be inconsistent with `inside`.
    pub lying: BitMatrix,
    /// Receptacle-by-object matrix of allowed placements.
    pub fits: BitMatrix,
}

#[derive(Debug, Serialize)]
pub(crate) struct Receptacle {
    pub name: String,
    pub location: usize,
    pub openable: bool,
    pub starts_open: bool,
    pub treatment: Option<Treatment>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Object {
    pub name: String,
    pub traits: Traits,
    /// The indices of the objects nested in this one. Immutable.
    pub contents: Vec<usize>,
}

#[derive(Debug, Serialize)]
pub(crate) enum Goal {
    /// `count` of `objects`, each with the `needed` traits, are in the same one of `targets`.
    Place { objects: Vec<usize>, needed: Traits, count: usize, targets: Vec<usize> },
    /// The agent holds one of `objects` at the location of one of `lamps` that is turned on.
    Light { objects: Vec<usize>, lamps: Vec<usize> },
}

/// The operation that a sink, a microwave or a fridge applies to the held object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) enum Treatment {
    Clean,
    Heat,
    Cool,
}

impl Treatment {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Clean => "clean",
            Self::Heat => "heat",
            Self::Cool => "cool",
        }
    }

    pub(crate) fn get_required_traits(self) -> Traits {
        match self {
            Self::Clean => Traits::CLEANABLE,
            Self::Heat => Traits::HEATABLE,
            Self::Cool => Traits::COOLABLE,
        }
    }

    pub(crate) fn apply_to_traits(self, traits: Traits) -> Traits {
        match self {
            Self::Clean => traits.with(Traits::CLEAN),
            Self::Heat => traits.with(Traits::HOT).without(Traits::COOL),
            Self::Cool => traits.with(Traits::COOL).without(Traits::HOT),
        }
    }
}

/// A bit set of the unary predicates that hold for an object.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Traits(u16);

impl Traits {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const PICKUPABLE: Self = Self(1);
    pub(crate) const CLEANABLE: Self = Self(1 << 1);
    pub(crate) const HEATABLE: Self = Self(1 << 2);
    pub(crate) const COOLABLE: Self = Self(1 << 3);
    pub(crate) const SLICEABLE: Self = Self(1 << 4);
    pub(crate) const TOGGLEABLE: Self = Self(1 << 5);
    pub(crate) const CONTAINER: Self = Self(1 << 6);
    pub(crate) const KNIFE: Self = Self(1 << 7);
    pub(crate) const CLEAN: Self = Self(1 << 8);
    pub(crate) const HOT: Self = Self(1 << 9);
    pub(crate) const COOL: Self = Self(1 << 10);
    pub(crate) const SLICED: Self = Self(1 << 11);
    pub(crate) const TOGGLED: Self = Self(1 << 12);

    /// Returns whether all of `traits` are set.
    pub(crate) const fn has_all(self, traits: Self) -> bool {
        self.0 & traits.0 == traits.0
    }

    pub(crate) const fn with(self, traits: Self) -> Self {
        Self(self.0 | traits.0)
    }

    pub(crate) const fn without(self, traits: Self) -> Self {
        Self(self.0 & !traits.0)
    }
}

/// Appends a number to each of `bases`, given in listing order. The last of each base is number 1.
pub(crate) fn number_names<S: AsRef<str>>(bases: &[S]) -> Vec<String> {
    let mut counts = rustc_hash::FxHashMap::<&str, usize>::default();
    let mut assign_name = |base| {
        let count = counts.entry(base).or_default();
        *count += 1;
        format!("{base} {count}")
    };
    let mut names: Vec<_> = bases.iter().rev().map(|base| assign_name(base.as_ref())).collect();
    names.reverse();
    names
}

/// Returns the indices of the `items` that satisfy `predicate`.
pub(crate) fn find_indices<T>(items: &[T], predicate: impl Fn(&T) -> bool) -> Vec<usize> {
    (0..items.len()).filter(|&index| predicate(&items[index])).collect()
}
