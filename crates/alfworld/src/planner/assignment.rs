//! An assignment of the goal's variables to entities, and the interactions that advance it.
//!
//! Each listed interaction satisfies a goal condition or enables one that does, so the search tree
//! is finite even when the goal is unreachable.

use crate::{
    commands::{Action, Slot},
    definition::{Goal, Traits},
    game::CompiledGame,
    state::State,
};

/// A command, preceded by `go to` and `open` for `receptacle` where the state requires them.
#[derive(Clone, Copy)]
pub(super) struct Interaction {
    pub receptacle: usize,
    /// `None` if the agent only has to arrive at `receptacle`.
    pub command: Slot,
    pub requires_open: bool,
}

#[derive(Clone, Copy)]
enum Destination {
    Receptacle { target: usize, required_traits: Traits },
    Lamp(usize),
}

pub(super) struct Assignment<'a> {
    game: &'a CompiledGame,
    /// The goal object, and the second one of a `PickTwo` task.
    objects: [Option<usize>; 2],
    destination: Destination,
}

impl<'a> Assignment<'a> {
    /// Iterates over all assignments. Entities with lower numbers come first, and so win ties.
    pub(super) fn iter_assignments(game: &'a CompiledGame) -> impl Iterator<Item = Self> {
        let (objects, count, destinations): (_, _, Vec<_>) = match &game.definition.goal {
            Goal::Place { objects, needed, count, targets } => {
                let to_destination =
                    |&target| Destination::Receptacle { target, required_traits: *needed };
                (objects, *count, targets.iter().map(to_destination).collect())
            }
            Goal::Light { objects, lamps } => {
                (objects, 1, lamps.iter().copied().map(Destination::Lamp).collect())
            }
        };
        let selections = objects.iter().enumerate().rev().flat_map(move |(index, &first)| {
            let partners = if count == 2 { &objects[..index] } else { &[] };
            let pairs = partners.iter().rev().map(move |&second| [Some(first), Some(second)]);
            pairs.chain((count == 1).then_some([Some(first), None]))
        });
        destinations.into_iter().rev().flat_map(move |destination| {
            selections.clone().map(move |objects| Self { game, objects, destination })
        })
    }

    /// Returns a lower bound on the number of commands that satisfy the assignment from `state`.
    pub(super) fn bound_remaining_commands(&self, state: &State) -> usize {
        let Destination::Receptacle { target, .. } = self.destination else { return 1 };
        let count_commands = |object| {
            let treat = usize::from(self.requires_treatment(state, object));
            let place = usize::from(!state.inside.get(target, object));
            let take = usize::from(treat + place > 0 && state.held != Some(object));
            take + treat + place
        };
        self.iter_objects().map(count_commands).sum()
    }

    /// Returns the interactions to try in `state`. `is_root` also allows dropping a useful object.
    pub(super) fn list_interactions(&self, state: &State, is_root: bool) -> Vec<Interaction> {
        let mut interactions = Vec::new();
        if let Some(held) = state.held {
            let is_useful = self.push_held_interactions(state, held, &mut interactions);
            if is_root || !is_useful {
                self.push_drops(state, held, &mut interactions);
            }
        } else {
            for object in self.iter_objects().filter(|&object| self.requires_take(state, object)) {
                self.push_takes(state, object, &mut interactions);
            }
            self.push_knife_takes(state, &mut interactions);
        }
        for object in self.iter_objects_missing(state, Traits::TOGGLED) {
            self.push_uses(state, object, &mut interactions);
        }
        interactions
    }

    /// Appends the interactions that use `held`. Returns whether the assignment needs it in hand.
    fn push_held_interactions(
        &self,
        state: &State,
        held: usize,
        interactions: &mut Vec<Interaction>,
    ) -> bool {
        let table = &self.game.commands;
        for object in self.iter_objects_missing(state, Traits::SLICED) {
            let command = self.get_slice_command(held, object);
            let receptacles = self.iter_slicing_receptacles(state, object);
            interactions
                .extend(receptacles.filter_map(|index| build_interaction(index, command, false)));
        }
        if !interactions.is_empty() {
            return true;
        }
        match self.destination {
            _ if !self.objects.contains(&Some(held)) => return false,
            Destination::Lamp(lamp) => self.push_uses(state, lamp, interactions),
            _ if self.requires_treatment(state, held) => {
                let missing_traits = self.get_missing_traits(state, held);
                let is_required = |&id: &u32| {
                    matches!(table.get_action(id as usize), Action::Treat { treatment, .. }
                        if missing_traits.has_all(treatment.apply_to_traits(Traits::NONE)))
                };
                interactions.extend(self.iter_receptacles().filter_map(|index| {
                    let command = table.get_pair_slots(index, held).treat.filter(is_required);
                    build_interaction(index, command, false)
                }));
            }
            // An object that started in several receptacles can be held and in `target` at once.
            Destination::Receptacle { target, .. } if state.inside.get(target, held) => {
                return false;
            }
            Destination::Receptacle { target, .. } => {
                interactions.extend(build_interaction(
                    target,
                    table.get_pair_slots(target, held).place,
                    true,
                ));
            }
        }
        true
    }

    /// Appends the placements of `held` that share a location or a door with another command, and
    /// the cheapest of the others.
    fn push_drops(&self, state: &State, held: usize, interactions: &mut Vec<Interaction>) {
        let is_on_route = |index: usize| {
            let location = self.game.definition.receptacles[index].location;
            let contains_object =
                |neighbor| self.iter_objects().any(|object| state.inside.get(neighbor, object));
            location == state.location
                || matches!(self.destination, Destination::Receptacle { target, .. } if target == index)
                || self.game.receptacles_by_location.iter_row(location).any(contains_object)
        };
        let (on_route, off_route): (Vec<_>, Vec<_>) = self
            .iter_receptacles()
            .filter_map(|index| {
                build_interaction(index, self.game.commands.get_pair_slots(index, held).place, true)
            })
            .partition(|drop| is_on_route(drop.receptacle));
        interactions.extend(on_route);
        interactions.extend(off_route.into_iter().min_by_key(|drop| state.closed[drop.receptacle]));
    }

    fn push_takes(&self, state: &State, object: usize, interactions: &mut Vec<Interaction>) {
        interactions.extend(self.iter_containers(state, object).filter_map(|index| {
            build_interaction(index, self.game.commands.get_pair_slots(index, object).take, true)
        }));
    }

    fn push_knife_takes(&self, state: &State, interactions: &mut Vec<Interaction>) {
        let objects = self.iter_objects_missing(state, Traits::SLICED);
        for object in objects.filter(|&object| self.has_slicing_location(state, object)) {
            for knife in 0..state.traits.len() {
                if knife != object && self.get_slice_command(knife, object).is_some() {
                    self.push_takes(state, knife, interactions);
                }
            }
        }
    }

    /// Appends the interactions that end with the agent next to `object`, and `object` turned on.
    fn push_uses(&self, state: &State, object: usize, interactions: &mut Vec<Interaction>) {
        let Some(id) = self.game.commands.objects[object].turn_on else { return };
        let command = (!state.traits[object].has_all(Traits::TOGGLED)).then_some(id);
        let to_interaction = |receptacle| Interaction { receptacle, command, requires_open: false };
        interactions.extend(self.iter_containers(state, object).map(to_interaction));
    }

    fn requires_take(&self, state: &State, object: usize) -> bool {
        let Destination::Receptacle { target, .. } = self.destination else { return true };
        !state.inside.get(target, object)
            || self.requires_treatment(state, object)
            // Placing an object gives it a location at which it can be sliced.
            || (self.get_missing_traits(state, object).has_all(Traits::SLICED)
                && !self.has_slicing_location(state, object))
    }

    fn requires_treatment(&self, state: &State, object: usize) -> bool {
        let missing_traits = self.get_missing_traits(state, object);
        [Traits::CLEAN, Traits::HOT, Traits::COOL]
            .into_iter()
            .any(|traits| missing_traits.has_all(traits))
    }

    fn has_slicing_location(&self, state: &State, object: usize) -> bool {
        self.iter_slicing_receptacles(state, object).next().is_some()
    }

    fn get_missing_traits(&self, state: &State, object: usize) -> Traits {
        match self.destination {
            Destination::Receptacle { required_traits, .. } => {
                required_traits.without(state.traits[object])
            }
            Destination::Lamp(_) => Traits::NONE,
        }
    }

    fn get_slice_command(&self, knife: usize, object: usize) -> Slot {
        let commands = &self.game.commands.objects[knife].slice;
        commands.iter().find(|&&(sliceable, _)| sliceable == object)?.1
    }

    fn iter_objects(&self) -> impl Iterator<Item = usize> {
        self.objects.into_iter().flatten()
    }

    fn iter_objects_missing(&self, state: &State, traits: Traits) -> impl Iterator<Item = usize> {
        self.iter_objects()
            .filter(move |&object| self.get_missing_traits(state, object).has_all(traits))
    }

    fn iter_receptacles(&self) -> impl Iterator<Item = usize> {
        (0..self.game.definition.receptacles.len()).rev()
    }

    fn iter_containers(&self, state: &State, object: usize) -> impl Iterator<Item = usize> {
        self.iter_receptacles().filter(move |&index| state.inside.get(index, object))
    }

    /// Iterates over the receptacles at the locations where `object` can be sliced.
    fn iter_slicing_receptacles(
        &self,
        state: &State,
        object: usize,
    ) -> impl Iterator<Item = usize> {
        let receptacles = &self.game.definition.receptacles;
        self.iter_receptacles().filter(move |&index| {
            state.objects_by_location.get(receptacles[index].location, object)
        })
    }
}

/// Returns the interaction that executes `command` at `receptacle`, if the game has the command.
fn build_interaction(receptacle: usize, command: Slot, requires_open: bool) -> Option<Interaction> {
    command.is_some().then_some(Interaction { receptacle, command, requires_open })
}
