//! The game rules: admissible commands, state transitions and the goal condition.

use crate::{
    bit_matrix::BitMatrix,
    commands::{Action, Slot},
    definition::{GameDefinition, Goal, Traits},
    game::CompiledGame,
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct State {
    pub location: usize,
    pub held: Option<usize>,
    /// Whether each receptacle is closed.
    pub closed: Vec<bool>,
    pub traits: Vec<Traits>,
    /// Receptacle-by-object containment matrix.
    pub inside: BitMatrix,
    /// Location-by-object matrix.
    pub objects_by_location: BitMatrix,
    /// Receptacle-by-object matrix of objects taken and not returned. Used only by `look`.
    pub removed: BitMatrix,
}

impl State {
    pub(crate) fn new(definition: &GameDefinition) -> Self {
        Self {
            location: definition.start,
            held: None,
            closed: definition
                .receptacles
                .iter()
                .map(|receptacle| receptacle.openable && !receptacle.starts_open)
                .collect(),
            traits: definition.objects.iter().map(|object| object.traits).collect(),
            inside: definition.inside.clone(),
            objects_by_location: definition.lying.clone(),
            removed: BitMatrix::new(definition.receptacles.len(), definition.objects.len()),
        }
    }

    /// Writes the ids of the admissible commands to the single row of `admissible_set`.
    pub(crate) fn compute_admissible(&self, game: &CompiledGame, admissible_set: &mut BitMatrix) {
        let table = &game.commands;
        admissible_set.copy_row(0, &table.always_admissible, self.location);
        let mut insert_command = |slot: Slot| {
            if let Some(id) = slot {
                admissible_set.insert(0, id as usize);
            }
        };
        for receptacle in game.receptacles_by_location.iter_row(self.location) {
            let closed = self.closed[receptacle];
            let slots = table.receptacles[receptacle];
            insert_command(if closed { slots.open } else { slots.close });
            // A closed receptacle blocks taking and placing, but not using lamps or appliances.
            for object in self.inside.iter_row(receptacle) {
                insert_command(table.objects[object].turn_on);
                if !closed && self.held.is_none() {
                    insert_command(table.get_pair_slots(receptacle, object).take);
                }
            }
            if let Some(held) = self.held {
                let pair = table.get_pair_slots(receptacle, held);
                insert_command(pair.treat);
                insert_command(pair.place.filter(|_| !closed));
            }
        }
        if let Some(held) = self.held {
            insert_command(table.objects[held].examine);
            for &(object, slice) in &table.objects[held].slice {
                insert_command(
                    slice.filter(|_| self.objects_by_location.get(self.location, object)),
                );
            }
        }
    }

    /// Applies the admissible `action`, and returns whether its type can change the state.
    pub(crate) fn apply_action(&mut self, definition: &GameDefinition, action: Action) -> bool {
        match action {
            Action::Go(receptacle) => self.location = definition.receptacles[receptacle].location,
            Action::Open(receptacle) => self.closed[receptacle] = false,
            Action::Close(receptacle) => self.closed[receptacle] = true,
            Action::Take { object, receptacle } => {
                self.inside.remove(receptacle, object);
                self.objects_by_location.remove(self.location, object);
                self.removed.insert(receptacle, object);
                self.held = Some(object);
            }
            Action::Place { object, receptacle } => {
                self.inside.insert(receptacle, object);
                self.objects_by_location.insert(self.location, object);
                self.removed.remove(receptacle, object);
                self.held = None;
            }
            Action::Treat { object, treatment, .. } => {
                self.traits[object] = treatment.apply_to_traits(self.traits[object]);
            }
            Action::Use(object) => self.traits[object] = self.traits[object].with(Traits::TOGGLED),
            Action::Slice { object, .. } => {
                self.traits[object] = self.traits[object].with(Traits::SLICED);
            }
            Action::ExamineReceptacle(_)
            | Action::ExamineObject(_)
            | Action::Inventory
            | Action::Look
            | Action::Help => return false,
        }
        true
    }

    pub(crate) fn is_won(&self, game: &CompiledGame) -> bool {
        match &game.definition.goal {
            Goal::Place { objects, needed, count, targets } => targets.iter().any(|&target| {
                let is_placed = |&&object: &&usize| {
                    self.inside.get(target, object) && self.traits[object].has_all(*needed)
                };
                objects.iter().filter(is_placed).count() >= *count
            }),
            Goal::Light { objects, lamps } => {
                let is_active_lamp = |&lamp: &usize| {
                    self.traits[lamp].has_all(Traits::TOGGLEABLE.with(Traits::TOGGLED))
                        && game
                            .receptacles_by_location
                            .iter_row(self.location)
                            .any(|receptacle| self.inside.get(receptacle, lamp))
                };
                self.held.is_some_and(|held| objects.contains(&held))
                    && lamps.iter().any(is_active_lamp)
            }
        }
    }
}
