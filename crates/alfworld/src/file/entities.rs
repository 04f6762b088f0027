//! The entities that a PDDL problem declares, with their initial facts and names.

use rustc_hash::FxHashMap;

use super::{
    facts::{Fact, Kind, Predicate},
    tokens::{Tokens, quote_token},
};
use crate::{
    Cause,
    definition::{find_indices, number_names},
};

// Official games have at most about 60 locations, 55 receptacles and 75 objects.
const MAX_DECLARED: usize = 4096;
const MAX_REFERENCED: usize = 512;
const MAX_BASE_BYTES: usize = 40;

pub(super) struct Entity<'a> {
    pub id: &'a str,
    pub kind: Kind,
    /// Whether an initial fact references the entity. Only referenced entities are numbered.
    pub is_referenced: bool,
    /// The index among the definition's entities of the same kind, if the definition includes it.
    pub index: Option<usize>,
    pub name: String,
    /// The index of its type entity.
    pub type_entity: Option<usize>,
    /// The index of the location entity of a receptacle or the agent.
    pub location: Option<usize>,
}

#[derive(Default)]
pub(super) struct Entities<'a> {
    pub items: Vec<Entity<'a>>,
    by_id: FxHashMap<&'a str, (usize, Kind)>,
}

impl<'a> Entities<'a> {
    pub(super) fn find_by_id(&self, id: &str) -> Option<(usize, Kind)> {
        self.by_id.get(id).copied()
    }

    pub(super) fn declare_entity(
        &mut self,
        tokens: &Tokens<'a>,
        id: &'a str,
        kind: Kind,
    ) -> Result<(), Cause> {
        if self.items.len() == MAX_DECLARED {
            return Err(Cause::TooLarge { what: "declared entities", limit: MAX_DECLARED });
        }
        if self.by_id.insert(id, (self.items.len(), kind)).is_some() {
            return Err(tokens.make_token_error(id, "is declared twice"));
        }
        let name = String::new();
        self.items.push(Entity {
            id,
            kind,
            is_referenced: false,
            index: None,
            name,
            type_entity: None,
            location: None,
        });
        Ok(())
    }

    /// Parses the rest of the `:init` section.
    pub(super) fn parse_facts(&mut self, tokens: &mut Tokens<'a>) -> Result<Vec<Fact>, Cause> {
        let mut facts = Vec::new();
        while let Some(predicate) = tokens.read_list_head()? {
            // Distances and costs are used only by planners and do not affect the game.
            if predicate == "=" {
                tokens.skip_list()?;
                continue;
            }
            let fact = Fact::parse_arguments(tokens, predicate, |id| self.find_by_id(id))?;
            let [subject, value] = fact.arguments;
            self.items[value].is_referenced = true;
            let subject = &mut self.items[subject];
            subject.is_referenced = true;
            let (attribute, attribute_name) = match fact.predicate {
                Predicate::ObjectType | Predicate::ReceptacleType => {
                    (&mut subject.type_entity, "type")
                }
                Predicate::AgentAt | Predicate::ReceptacleAt => (&mut subject.location, "location"),
                Predicate::Holds | Predicate::HoldsAny => {
                    return Err(tokens.make_error("the agent's initial inventory must be empty"));
                }
                _ => {
                    facts.push(fact);
                    continue;
                }
            };
            if attribute.replace(value).is_some_and(|previous| previous != value) {
                return Err(tokens.make_error(format!(
                    "{} has a second {attribute_name}",
                    quote_token(subject.id)
                )));
            }
        }
        Ok(facts)
    }

    /// Names the locations, receptacles and objects. Returns each kind's indices in listing order.
    pub(super) fn assign_names(&mut self, tokens: &Tokens<'a>) -> Result<[Vec<usize>; 3], Cause> {
        let kinds = [Kind::Location, Kind::Receptacle, Kind::Object];
        let mut named = find_indices(&self.items, |entity| {
            entity.is_referenced && kinds.contains(&entity.kind)
        });
        if named.len() > MAX_REFERENCED {
            let what = "locations, receptacles and objects";
            return Err(Cause::TooLarge { what, limit: MAX_REFERENCED });
        }
        named.sort_unstable_by_key(|&entity| self.items[entity].id);
        let parse_base = |&entity: &usize| {
            let id = self.items[entity].id;
            let message =
                "is not an ALFWorld id: a short alphanumeric name, `_bar_`, then a position";
            parse_base_name(id).ok_or_else(|| tokens.make_token_error(id, message))
        };
        let bases = named.iter().map(parse_base).collect::<Result<Vec<_>, _>>()?;
        for (&entity, name) in named.iter().zip(number_names(&bases)) {
            self.items[entity].name = name;
        }
        // A receptacle without a location consumes a number but is never observable.
        named.retain(|&entity| {
            self.items[entity].kind != Kind::Receptacle || self.items[entity].location.is_some()
        });
        Ok(kinds.map(|kind| {
            let listed: Vec<_> =
                named.iter().copied().filter(|&entity| self.items[entity].kind == kind).collect();
            listed
                .iter()
                .enumerate()
                .for_each(|(index, &entity)| self.items[entity].index = Some(index));
            listed
        }))
    }
}

fn parse_base_name(id: &str) -> Option<String> {
    let (base, _) = id.split_once("_bar_")?;
    let is_alphanumeric = base.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (id.is_ascii() && is_alphanumeric && (1..=MAX_BASE_BYTES).contains(&base.len()))
        .then(|| [base, if id.contains("basin") { "basin" } else { "" }].concat())
}
