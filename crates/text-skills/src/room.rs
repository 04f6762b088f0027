//! The state of a room, as inferred from the admissible commands.

/// Returns the type of the entity `name`: `shelf` for `shelf 2`.
pub(crate) fn parse_kind(name: &str) -> &str {
    name.rsplit_once(' ').map_or(name, |(kind, _)| kind)
}

/// Returns the admissible command that equals `verb` followed by `name`.
pub(crate) fn find_command<'a>(admissible: &[&'a str], verb: &str, name: &str) -> Option<&'a str> {
    admissible.iter().copied().find(|command| command.strip_prefix(verb) == Some(name))
}

/// Returns the object and the receptacle of a `take` command.
pub(crate) fn parse_take_command(command: &str) -> Option<(&str, &str)> {
    command.strip_prefix("take ")?.split_once(" from ")
}

/// Returns the receptacle of a placement command, in ALFWorld's current or legacy syntax.
pub(crate) fn parse_place_command(command: &str) -> Option<&str> {
    let parse_current = || command.strip_prefix("move ")?.split_once(" to ");
    let parse_legacy = || command.strip_prefix("put ")?.split_once(" in/on ");
    parse_current().or_else(parse_legacy).map(|(_, receptacle)| receptacle)
}

/// A receptacle.
#[derive(Debug, Default)]
pub(crate) struct Receptacle {
    pub name: String,
    pub kind: String,
    /// The number of receptacles of this type in the room.
    pub kind_count: usize,
    /// Whether the agent is at it. Several can share a location, with no `go to` between them.
    pub is_adjacent: bool,
    /// Whether it is closed; `None` until it is visited.
    pub closed: Option<bool>,
    /// The objects that can be taken from it; `None` until observed open with an empty inventory.
    pub portable: Option<Vec<String>>,
    /// The objects that can be used at its location.
    pub usable: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Room {
    /// Sorted by type, and then by number.
    pub receptacles: Vec<Receptacle>,
    pub held: Option<String>,
}

impl Room {
    pub(crate) fn update_state(&mut self, admissible: &[&str]) {
        let list_arguments =
            |verb| admissible.iter().filter_map(move |&text| text.strip_prefix(verb));
        if self.receptacles.is_empty() {
            // The initial inventory is empty, so every `examine` target is an adjacent receptacle.
            let mut names: Vec<&str> =
                list_arguments("go to ").chain(list_arguments("examine ")).collect();
            names.sort_by_cached_key(|&name| (parse_kind(name), name.len(), name));
            for group in names.chunk_by(|left, right| parse_kind(left) == parse_kind(right)) {
                self.receptacles.extend(group.iter().map(|&name| Receptacle {
                    name: name.to_owned(),
                    kind: parse_kind(name).to_owned(),
                    kind_count: group.len(),
                    ..Receptacle::default()
                }));
            }
        }
        self.held = None;
        self.receptacles.iter_mut().for_each(|receptacle| receptacle.is_adjacent = false);
        for name in list_arguments("examine ") {
            match self.receptacles.iter_mut().find(|receptacle| receptacle.name == name) {
                Some(receptacle) => receptacle.is_adjacent = true,
                None => self.held = Some(name.to_owned()),
            }
        }
        for receptacle in self.receptacles.iter_mut().filter(|receptacle| receptacle.is_adjacent) {
            let closed = find_command(admissible, "open ", &receptacle.name).is_some();
            receptacle.closed = Some(closed);
            receptacle.usable = list_arguments("use ").map(str::to_owned).collect();
            if !closed && self.held.is_none() {
                let takes = admissible.iter().filter_map(|text| parse_take_command(text));
                let contents = takes.filter(|&(_, from)| from == receptacle.name);
                receptacle.portable = Some(contents.map(|(object, _)| object.to_owned()).collect());
            }
        }
    }
}

/// Returns the command that goes to `receptacle` or, if it is adjacent, opens it.
pub(crate) fn find_approach_command<'a>(
    receptacle: &Receptacle,
    admissible: &[&'a str],
) -> Option<&'a str> {
    find_command(
        admissible,
        if receptacle.is_adjacent { "open " } else { "go to " },
        &receptacle.name,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn initial_receptacle_is_not_classified_as_held_object() {
        let mut room = Room::default();
        room.update_state(&["examine desk 1", "go to bed 1", "take pen 1 from desk 1"]);
        assert_eq!(room.held, None);
        assert_eq!(room.receptacles[1].portable, Some(vec!["pen 1".into()]));
    }
}
