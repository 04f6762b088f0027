//! The table of all commands that can be admissible in a game, formatted and sorted once.
//!
//! A command's id is its index in sorted order, so iterating over a set of ids in ascending order
//! yields the sorted admissible list.

use std::fmt;

use crate::{
    bit_matrix::BitMatrix,
    definition::{GameDefinition, Traits, Treatment},
};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Action {
    Go(usize),
    Open(usize),
    Close(usize),
    ExamineReceptacle(usize),
    ExamineObject(usize),
    Use(usize),
    Take { object: usize, receptacle: usize },
    Place { object: usize, receptacle: usize },
    Treat { object: usize, receptacle: usize, treatment: Treatment },
    Slice { object: usize, knife: usize },
    Inventory,
    Look,
    Help,
}

/// A command id, or `None` if the game does not have the command.
pub(crate) type Slot = Option<u32>;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ReceptacleSlots {
    pub go: Slot,
    pub open: Slot,
    pub close: Slot,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct ObjectSlots {
    pub examine: Slot,
    pub turn_on: Slot,
    /// For a knife: the index of each sliceable object, with the id of its `slice` command.
    pub slice: Vec<(usize, Slot)>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct PairSlots {
    pub take: Slot,
    pub place: Slot,
    pub treat: Slot,
}

#[derive(Debug)]
pub(crate) struct CommandTable {
    commands: Vec<(String, Action)>,
    /// Location-by-command matrix of the commands that are admissible in every state.
    pub always_admissible: BitMatrix,
    pub receptacles: Vec<ReceptacleSlots>,
    pub objects: Vec<ObjectSlots>,
    pairs: Vec<PairSlots>,
}

impl CommandTable {
    pub(crate) fn new(definition: &GameDefinition) -> Self {
        let actions = list_possible_actions(definition).into_iter();
        let mut commands: Vec<_> =
            actions.map(|action| (format_command(definition, action), action)).collect();
        commands.sort_unstable_by(|left, right| left.0.cmp(&right.0));

        let mut table = Self {
            always_admissible: BitMatrix::new(definition.locations.len(), commands.len()),
            receptacles: vec![ReceptacleSlots::default(); definition.receptacles.len()],
            objects: vec![ObjectSlots::default(); definition.objects.len()],
            pairs: vec![
                PairSlots::default();
                definition.receptacles.len() * definition.objects.len()
            ],
            commands,
        };
        (0..table.len()).for_each(|id| table.index_command(definition, id));
        table
    }

    /// Stores command `id` in the lookup table for its action type.
    fn index_command(&mut self, definition: &GameDefinition, id: usize) {
        let slot = Some(id as u32);
        let locations = 0..definition.locations.len();
        let pair_index = |receptacle, object| receptacle * definition.objects.len() + object;
        match self.commands[id].1 {
            Action::Go(receptacle) => {
                self.receptacles[receptacle].go = slot;
                locations
                    .filter(|&location| location != definition.receptacles[receptacle].location)
                    .for_each(|location| self.always_admissible.insert(location, id));
            }
            Action::Inventory | Action::Look | Action::Help => {
                locations.for_each(|location| self.always_admissible.insert(location, id));
            }
            Action::ExamineReceptacle(receptacle) => {
                self.always_admissible.insert(definition.receptacles[receptacle].location, id);
            }
            Action::Open(receptacle) => self.receptacles[receptacle].open = slot,
            Action::Close(receptacle) => self.receptacles[receptacle].close = slot,
            Action::ExamineObject(object) => self.objects[object].examine = slot,
            Action::Use(object) => self.objects[object].turn_on = slot,
            Action::Slice { object, knife } => self.objects[knife].slice.push((object, slot)),
            Action::Take { object, receptacle } => {
                self.pairs[pair_index(receptacle, object)].take = slot;
            }
            Action::Place { object, receptacle } => {
                self.pairs[pair_index(receptacle, object)].place = slot;
            }
            Action::Treat { object, receptacle, .. } => {
                self.pairs[pair_index(receptacle, object)].treat = slot;
            }
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.commands.len()
    }

    #[inline]
    pub(crate) fn get_text(&self, id: usize) -> &str {
        &self.commands[id].0
    }

    pub(crate) fn get_action(&self, id: usize) -> Action {
        self.commands[id].1
    }

    pub(crate) fn get_pair_slots(&self, receptacle: usize, object: usize) -> PairSlots {
        self.pairs[receptacle * self.objects.len() + object]
    }
}

/// Returns the actions whose static preconditions hold in `definition`.
fn list_possible_actions(definition: &GameDefinition) -> Vec<Action> {
    let mut actions = vec![Action::Inventory, Action::Look];
    actions.extend(definition.help.as_ref().map(|_| Action::Help));
    for (receptacle, details) in definition.receptacles.iter().enumerate() {
        actions.extend([Action::Go(receptacle), Action::ExamineReceptacle(receptacle)]);
        if details.openable {
            actions.extend([Action::Open(receptacle), Action::Close(receptacle)]);
        }
    }
    let has_traits = |object: usize, traits| definition.objects[object].traits.has_all(traits);
    let filter_objects =
        |traits| (0..definition.objects.len()).filter(move |&object| has_traits(object, traits));
    actions.extend(filter_objects(Traits::TOGGLEABLE).map(Action::Use));
    for knife in filter_objects(Traits::PICKUPABLE.with(Traits::KNIFE)) {
        actions.extend(
            filter_objects(Traits::SLICEABLE).map(|object| Action::Slice { object, knife }),
        );
    }
    for object in filter_objects(Traits::PICKUPABLE) {
        actions.push(Action::ExamineObject(object));
        for (receptacle, details) in definition.receptacles.iter().enumerate() {
            let fits = definition.fits.get(receptacle, object);
            if fits {
                actions.push(Action::Place { object, receptacle });
            }
            if fits || definition.inside.get(receptacle, object) {
                actions.push(Action::Take { object, receptacle });
            }
            if let Some(treatment) = details
                .treatment
                .filter(|treatment| has_traits(object, treatment.get_required_traits()))
            {
                actions.push(Action::Treat { object, receptacle, treatment });
            }
        }
    }
    actions
}

fn format_command(definition: &GameDefinition, action: Action) -> String {
    let get_object_name = |object: usize| definition.objects[object].name.as_str();
    let get_receptacle_name = |receptacle: usize| definition.receptacles[receptacle].name.as_str();
    let (verb, preposition) = definition.wording.get_place_syntax();
    match action {
        Action::Go(receptacle) => ["go to ", get_receptacle_name(receptacle)].concat(),
        Action::Open(receptacle) => ["open ", get_receptacle_name(receptacle)].concat(),
        Action::Close(receptacle) => ["close ", get_receptacle_name(receptacle)].concat(),
        Action::ExamineReceptacle(receptacle) => {
            ["examine ", get_receptacle_name(receptacle)].concat()
        }
        Action::ExamineObject(object) => ["examine ", get_object_name(object)].concat(),
        Action::Use(object) => ["use ", get_object_name(object)].concat(),
        Action::Take { object, receptacle } => {
            ["take ", get_object_name(object), " from ", get_receptacle_name(receptacle)].concat()
        }
        Action::Place { object, receptacle } => [
            verb,
            " ",
            get_object_name(object),
            " ",
            preposition,
            " ",
            get_receptacle_name(receptacle),
        ]
        .concat(),
        Action::Treat { object, receptacle, treatment } => [
            treatment.verb(),
            " ",
            get_object_name(object),
            " with ",
            get_receptacle_name(receptacle),
        ]
        .concat(),
        Action::Slice { object, knife } => {
            ["slice ", get_object_name(object), " with ", get_object_name(knife)].concat()
        }
        Action::Inventory => "inventory".to_owned(),
        Action::Look => "look".to_owned(),
        Action::Help => "help".to_owned(),
    }
}

/// The currently admissible commands, sorted bytewise and borrowed from the game.
#[derive(Clone, Copy)]
pub struct Commands<'a> {
    pub(crate) table: &'a CommandTable,
    pub(crate) ids: &'a [usize],
}

impl<'a> Commands<'a> {
    /// Returns the number of commands.
    pub fn len(self) -> usize {
        self.ids.len()
    }

    /// Always returns `false`, because `look` is always admissible.
    pub fn is_empty(self) -> bool {
        self.ids.is_empty()
    }

    /// Returns the command at `index`, or `None` if `index` is out of bounds.
    #[inline]
    pub fn get(self, index: usize) -> Option<&'a str> {
        self.ids.get(index).map(|&id| self.table.get_text(id))
    }

    /// Iterates over the commands in sorted order.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = &'a str> + ExactSizeIterator + Clone {
        self.ids.iter().map(move |&id| self.table.get_text(id))
    }

    /// Returns whether `command` exactly matches one of the commands.
    pub fn contains(self, command: &str) -> bool {
        self.find_index(command).is_some()
    }

    /// Returns the command ids, for use as cache keys. Each id is stable throughout a game and less
    /// than [`Game::command_count`](crate::Game::command_count).
    pub fn ids(self) -> &'a [usize] {
        self.ids
    }

    pub(crate) fn find_index(self, command: &str) -> Option<usize> {
        self.ids.binary_search_by(|&id| self.table.get_text(id).cmp(command)).ok()
    }
}

impl fmt::Debug for Commands<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
