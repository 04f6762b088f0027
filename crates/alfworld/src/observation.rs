//! Observation text, identical to the reference engine's output.

use crate::{
    Wording, commands::Action, definition::Traits, game::CompiledGame, state::State,
    wording::TASK_PREFIX,
};

pub(crate) const NOTHING_HAPPENS: &str = "Nothing happens.";

/// Appends descriptions of `state` to `text`.
pub(crate) struct ObservationWriter<'a> {
    pub game: &'a CompiledGame,
    pub state: &'a State,
    pub text: &'a mut String,
}

impl<'a> ObservationWriter<'a> {
    pub(crate) fn write_introduction(&mut self) {
        self.write_parts(["-= Welcome to TextWorld, ALFRED! =-\n\n"]);
        self.describe_location(self.game.definition.receptacles.len());
        self.write_parts(["\n\n", TASK_PREFIX, &self.game.definition.task]);
    }

    /// Writes the observation for `action`, which has already been applied to the state.
    pub(crate) fn write_action_result(&mut self, action: Action) {
        let definition = &self.game.definition;
        let get_object_name = |object: usize| definition.objects[object].name.as_str();
        let get_receptacle_name =
            |receptacle: usize| definition.receptacles[receptacle].name.as_str();
        match action {
            Action::Go(receptacle) => {
                let destination = match definition.wording {
                    Wording::Current => get_receptacle_name(receptacle),
                    Wording::Legacy => &definition.locations[self.state.location],
                };
                self.write_parts(["You arrive at ", destination, ". "]);
                self.describe_receptacle(receptacle);
            }
            Action::Open(receptacle) => {
                self.write_parts(["You open the ", get_receptacle_name(receptacle), ". "]);
                self.describe_receptacle(receptacle);
            }
            Action::Close(receptacle) => {
                self.write_parts(["You close the ", get_receptacle_name(receptacle), "."]);
            }
            Action::ExamineReceptacle(receptacle) => self.describe_receptacle(receptacle),
            Action::ExamineObject(object) => self.describe_object(object),
            Action::Use(object) => {
                self.write_parts(["You turn on the ", get_object_name(object), "."]);
            }
            Action::Take { object, receptacle } => {
                self.write_parts([
                    "You pick up the ",
                    get_object_name(object),
                    " from the ",
                    get_receptacle_name(receptacle),
                    ".",
                ]);
            }
            Action::Place { object, receptacle } => {
                let (verb, preposition) = definition.wording.get_place_syntax();
                self.write_parts([
                    "You ",
                    verb,
                    " the ",
                    get_object_name(object),
                    " ",
                    preposition,
                ]);
                self.write_parts([" the ", get_receptacle_name(receptacle), "."]);
            }
            Action::Treat { object, receptacle, treatment } => {
                self.write_parts(["You ", treatment.verb(), " the ", get_object_name(object)]);
                self.write_parts([" using the ", get_receptacle_name(receptacle), "."]);
            }
            Action::Slice { object, knife } => {
                self.write_parts([
                    "You sliced the ",
                    get_object_name(object),
                    " with the ",
                    get_object_name(knife),
                    ".",
                ]);
            }
            Action::Inventory => match self.state.held {
                Some(held) => {
                    self.write_parts(["You are carrying: a ", get_object_name(held), "."]);
                }
                None => self.write_parts(["You are not carrying anything."]),
            },
            // The reference lists the room's receptacles only in the introduction.
            Action::Look => self.describe_location(0),
            Action::Help => self.text.extend(definition.help.as_deref()),
        }
    }

    /// Describes the current location or, if it has no receptacle, the first `visible_count` ones.
    fn describe_location(&mut self, visible_count: usize) {
        let Self { game, state, .. } = *self;
        let get_name = |receptacle: usize| game.definition.receptacles[receptacle].name.as_str();
        let iter_local_receptacles = || game.receptacles_by_location.iter_row(state.location);
        if iter_local_receptacles().next().is_none() {
            self.write_parts([
                "You are in the middle of a room. Looking quickly around you, you see ",
            ]);
            return self.write_list("a ", (0..visible_count).map(get_name));
        }
        self.write_parts(["You are facing the "]);
        self.write_list("", iter_local_receptacles().map(get_name));
        self.write_parts([" Next to it, you see "]);
        // An object is listed once for each receptacle at this location that it was taken from.
        self.write_object_list(state.objects_by_location.iter_row(state.location).flat_map(
            |object| {
                iter_local_receptacles()
                    .filter(move |&receptacle| state.removed.get(receptacle, object))
                    .map(move |_| object)
            },
        ));
    }

    fn describe_receptacle(&mut self, receptacle: usize) {
        let details = &self.game.definition.receptacles[receptacle];
        if self.state.closed[receptacle] {
            return self.write_parts(["The ", &details.name, " is closed."]);
        }
        if details.openable {
            self.write_parts(["The ", &details.name, " is open. In it, you see "]);
        } else {
            self.write_parts(["On the ", &details.name, ", you see "]);
        }
        self.write_object_list(self.state.inside.iter_row(receptacle));
    }

    fn describe_object(&mut self, object: usize) {
        let details = &self.game.definition.objects[object];
        let traits = self.state.traits[object];
        if traits.has_all(Traits::CONTAINER) {
            self.write_parts(["This is a normal ", &details.name, ". In it, you see "]);
            return self.write_object_list(details.contents.iter().copied());
        }
        let conditions = [Traits::CLEAN, Traits::HOT, Traits::COOL, Traits::SLICED];
        let adjectives = match conditions.map(|condition| traits.has_all(condition)) {
            [true, true, _, true] => "hot and clean sliced",
            [true, _, true, true] => "cool and clean sliced",
            [true, _, _, true] => "clean sliced",
            [_, true, _, true] => "hot sliced",
            [_, _, true, true] => "cool sliced",
            [true, true, _, _] => "hot and clean",
            [true, _, true, _] => "cool and clean",
            [_, true, _, _] => "hot",
            [true, _, _, _] => "clean",
            [_, _, true, _] => "cold",
            _ if traits.has_all(Traits::TOGGLEABLE.with(Traits::TOGGLED)) => {
                return self.write_parts(["This ", &details.name, " is on."]);
            }
            _ if traits.has_all(Traits::SLICEABLE.with(Traits::SLICED)) => "sliced",
            _ => return self.write_parts(["There's nothing special about ", &details.name, "."]),
        };
        self.write_parts(["This is a ", adjectives, " ", &details.name, "."]);
    }

    fn write_object_list(&mut self, objects: impl Iterator<Item = usize>) {
        let definition = &self.game.definition;
        self.write_list("a ", objects.map(|object| definition.objects[object].name.as_str()));
    }

    /// Writes `names` and a period. The last separator is ", and ", even with only two items.
    #[inline]
    fn write_list(&mut self, article: &str, names: impl Iterator<Item = &'a str>) {
        let mut names = names.peekable();
        match names.next() {
            Some(first) => self.write_parts([article, first]),
            None => self.write_parts(["nothing"]),
        }
        while let Some(name) = names.next() {
            self.write_parts([if names.peek().is_some() { ", " } else { ", and " }, article, name]);
        }
        self.write_parts(["."]);
    }

    #[inline]
    fn write_parts<const N: usize>(&mut self, parts: [&str; N]) {
        self.text.extend(parts);
    }
}
