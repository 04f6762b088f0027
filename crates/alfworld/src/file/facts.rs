//! The PDDL domain's entity kinds, predicates and facts.

use super::tokens::Tokens;
use crate::{Cause, definition::Traits};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Agent,
    Location,
    Receptacle,
    Object,
    ReceptacleType,
    ObjectType,
}

impl Kind {
    const ALL: [Self; 6] = [
        Self::Agent,
        Self::Location,
        Self::Receptacle,
        Self::Object,
        Self::ReceptacleType,
        Self::ObjectType,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Location => "location",
            Self::Receptacle => "receptacle",
            Self::Object => "object",
            Self::ReceptacleType => "rtype",
            Self::ObjectType => "otype",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Predicate {
    AgentAt,
    ReceptacleAt,
    ObjectAt,
    InReceptacle,
    InObject,
    ReceptacleType,
    ObjectType,
    CanContain,
    Openable,
    Opened,
    Holds,
    HoldsAny,
    Is(Traits),
    /// A predicate that affects no observation.
    Ignored,
}

/// Returns the predicate called `name` and its argument kinds, or `None` if it is unknown.
fn lookup_signature(name: &str) -> Option<(Predicate, &'static [Kind])> {
    use Kind::{Agent, Location, Object, Receptacle};
    let make_trait_signature = |traits| (Predicate::Is(traits), [Object].as_slice());
    Some(match name {
        "atlocation" => (Predicate::AgentAt, &[Agent, Location]),
        "receptacleatlocation" => (Predicate::ReceptacleAt, &[Receptacle, Location]),
        "objectatlocation" => (Predicate::ObjectAt, &[Object, Location]),
        "inreceptacle" => (Predicate::InReceptacle, &[Object, Receptacle]),
        "inreceptacleobject" => (Predicate::InObject, &[Object, Object]),
        "receptacletype" => (Predicate::ReceptacleType, &[Receptacle, Kind::ReceptacleType]),
        "objecttype" => (Predicate::ObjectType, &[Object, Kind::ObjectType]),
        "cancontain" => (Predicate::CanContain, &[Kind::ReceptacleType, Kind::ObjectType]),
        "openable" => (Predicate::Openable, &[Receptacle]),
        "opened" => (Predicate::Opened, &[Receptacle]),
        "holds" => (Predicate::Holds, &[Agent, Object]),
        "holdsany" => (Predicate::HoldsAny, &[Agent]),
        "pickupable" => make_trait_signature(Traits::PICKUPABLE),
        "cleanable" => make_trait_signature(Traits::CLEANABLE),
        "heatable" => make_trait_signature(Traits::HEATABLE),
        "coolable" => make_trait_signature(Traits::COOLABLE),
        "sliceable" => make_trait_signature(Traits::SLICEABLE),
        "toggleable" => make_trait_signature(Traits::TOGGLEABLE),
        "isreceptacleobject" => make_trait_signature(Traits::CONTAINER),
        "isclean" => make_trait_signature(Traits::CLEAN),
        "ishot" => make_trait_signature(Traits::HOT),
        "iscool" => make_trait_signature(Traits::COOL),
        "issliced" => make_trait_signature(Traits::SLICED),
        "istoggled" => make_trait_signature(Traits::TOGGLED),
        "ison" | "moveable" | "isreceptacleobjectfull" => (Predicate::Ignored, &[Object]),
        "checked" | "full" => (Predicate::Ignored, &[Receptacle]),
        "examined" => (Predicate::Ignored, &[Location]),
        "wasinreceptacle" => (Predicate::Ignored, &[Object, Receptacle]),
        "holdsanyreceptacleobject" => (Predicate::Ignored, &[Agent]),
        _ => return None,
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Fact {
    pub predicate: Predicate,
    /// Entity indices. A unary fact stores its argument in both elements.
    pub arguments: [usize; 2],
}

impl Fact {
    /// Parses the arguments of a fact whose `predicate` token has already been consumed.
    pub(super) fn parse_arguments<'a>(
        tokens: &mut Tokens<'a>,
        predicate: &'a str,
        resolve_name: impl Fn(&str) -> Option<(usize, Kind)>,
    ) -> Result<Self, Cause> {
        let (predicate, kinds) = lookup_signature(predicate).ok_or_else(|| {
            tokens.make_token_error(predicate, "is not a predicate of the domain")
        })?;
        let mut arguments = [0; 2];
        for (index, &expected) in kinds.iter().enumerate() {
            let name = tokens
                .read_item()?
                .ok_or_else(|| tokens.make_error("a fact is missing an argument"))?;
            match resolve_name(name) {
                Some((entity, kind)) if kind == expected => arguments[index..].fill(entity),
                Some((_, kind)) => {
                    let message = format!("has type {}, not {}", kind.name(), expected.name());
                    return Err(tokens.make_token_error(name, &message));
                }
                None => return Err(tokens.make_token_error(name, "is not declared")),
            }
        }
        tokens.expect_tokens(&[")"])?;
        Ok(Self { predicate, arguments })
    }
}

/// Parses the rest of a list such as `a b - object c - location`, calling `declare` on each name.
pub(super) fn parse_declarations<'a>(
    tokens: &mut Tokens<'a>,
    mut declare: impl FnMut(&Tokens<'a>, &'a str, Kind) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut names = Vec::new();
    while let Some(token) = tokens.read_item()? {
        match token {
            "(" => return Err(tokens.make_error("a list of declarations is not closed")),
            "-" => {
                let name = tokens.require_token()?;
                let kind = Kind::ALL.into_iter().find(|kind| kind.name() == name);
                let kind = kind
                    .ok_or_else(|| tokens.make_token_error(name, "is not a type of the domain"))?;
                names.drain(..).try_for_each(|name| declare(tokens, name, kind))?;
            }
            name => names.push(name),
        }
    }
    // In PDDL, a name with no type is an object.
    names.into_iter().try_for_each(|name| declare(tokens, name, Kind::Object))
}
