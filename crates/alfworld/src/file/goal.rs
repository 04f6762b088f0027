//! Parses a goal and classifies it as one of the six task types.

use super::{
    entities::Entities,
    facts::{Fact, Kind, Predicate, parse_declarations},
    tokens::Tokens,
};
use crate::{Cause, TaskType, definition::Traits};

/// Limit on the lists, and on the variables, in a goal. All six task types are far below it.
const MAX_PARTS: usize = 64;

/// A goal expressed as indices of type entities.
pub(super) enum GoalPattern {
    Place { object_type: usize, required_traits: Traits, count: usize, target: usize },
    Light { object_type: usize, lamp: usize },
}

/// A goal with its `and` and `exists` expressions flattened.
///
/// A variable is identified by its index among the variables of its kind, not by its name.
#[derive(Default)]
struct Clauses<'a> {
    variables: Vec<Kind>,
    scope: Vec<(&'a str, usize, Kind)>,
    facts: Vec<Fact>,
    /// Whether the first two objects must differ.
    distinct: bool,
    list_count: usize,
}

/// Parses the rest of a `:goal` section.
pub(super) fn parse_goal<'a>(
    tokens: &mut Tokens<'a>,
    entities: &Entities<'a>,
) -> Result<(TaskType, GoalPattern), Cause> {
    let mut clauses = Clauses::default();
    clauses.parse_conditions(tokens, entities)?;
    clauses.match_pattern().ok_or(Cause::UnknownGoal)
}

impl<'a> Clauses<'a> {
    /// Parses conditions up to the end of the current list.
    fn parse_conditions(
        &mut self,
        tokens: &mut Tokens<'a>,
        entities: &Entities<'a>,
    ) -> Result<(), Cause> {
        while let Some(head) = tokens.read_list_head()? {
            self.list_count += 1;
            match head {
                _ if self.list_count > MAX_PARTS => return Err(Cause::UnknownGoal),
                "or" | "forall" | "imply" | "=" => return Err(Cause::UnknownGoal),
                "and" => self.parse_conditions(tokens, entities)?,
                "exists" => {
                    let outer_scope_length = self.scope.len();
                    tokens.expect_tokens(&["("])?;
                    parse_declarations(tokens, |_, name, kind| self.declare_variable(name, kind))?;
                    self.parse_conditions(tokens, entities)?;
                    self.scope.truncate(outer_scope_length);
                }
                "not" => self.parse_inequality(tokens)?,
                predicate => {
                    // A goal that references a specific entity matches no supported task type.
                    let is_type = |entity: &(_, _)| {
                        matches!(entity.1, Kind::ObjectType | Kind::ReceptacleType)
                    };
                    let resolve_name = |name: &str| {
                        self.resolve_variable(name).or(entities.find_by_id(name).filter(is_type))
                    };
                    let fact = Fact::parse_arguments(tokens, predicate, resolve_name)?;
                    self.facts.push(fact);
                }
            }
        }
        Ok(())
    }

    fn declare_variable(&mut self, name: &'a str, kind: Kind) -> Result<(), Cause> {
        let variable_index = match kind {
            _ if self.variables.len() == MAX_PARTS => return Err(Cause::UnknownGoal),
            Kind::ObjectType | Kind::ReceptacleType => return Err(Cause::UnknownGoal),
            // A game has one agent.
            Kind::Agent => 0,
            _ => self.variables.iter().filter(|&&declared_kind| declared_kind == kind).count(),
        };
        self.variables.push(kind);
        self.scope.push((name, variable_index, kind));
        Ok(())
    }

    fn resolve_variable(&self, name: &str) -> Option<(usize, Kind)> {
        self.scope
            .iter()
            .rfind(|binding| binding.0 == name)
            .map(|&(_, variable_index, kind)| (variable_index, kind))
    }

    fn parse_inequality(&mut self, tokens: &mut Tokens<'a>) -> Result<(), Cause> {
        if tokens.read_list_head()? != Some("=") {
            return Err(Cause::UnknownGoal);
        }
        match [
            self.resolve_variable(tokens.require_token()?),
            self.resolve_variable(tokens.require_token()?),
        ] {
            [Some((a, Kind::Object)), Some((b, Kind::Object))] if a + b == 1 => {
                self.distinct = true;
            }
            _ => return Err(Cause::UnknownGoal),
        }
        tokens.expect_tokens(&[")", ")"])
    }

    /// Infers a goal from the types and traits, and returns it if it is equivalent to the clauses.
    fn match_pattern(&self) -> Option<(TaskType, GoalPattern)> {
        let first_type = self.find_type(Predicate::ObjectType, 0)?;
        let required_traits = self.collect_traits(0);
        let make_fact = |predicate, a, b| Fact { predicate, arguments: [a, b] };
        let mut expected_facts = vec![
            make_fact(Predicate::ObjectType, 0, first_type),
            make_fact(Predicate::InReceptacle, 0, 0),
        ];
        let mut expected_second_traits = Traits::NONE;

        let candidate = if let Some(target) = self.find_type(Predicate::ReceptacleType, 0) {
            expected_facts.push(make_fact(Predicate::ReceptacleType, 0, target));
            if self.distinct {
                expected_facts.push(make_fact(Predicate::ObjectType, 1, first_type));
                expected_facts.push(make_fact(Predicate::InReceptacle, 1, 0));
                expected_second_traits = required_traits;
            }
            let conditions = [Traits::CLEAN, Traits::HOT, Traits::COOL]
                .map(|condition| required_traits.has_all(condition));
            let task_type = match (self.distinct, conditions) {
                (false, [false, false, false]) => TaskType::PickAndPlace,
                (false, [true, false, false]) => TaskType::Clean,
                (false, [false, true, false]) => TaskType::Heat,
                (false, [false, false, true]) => TaskType::Cool,
                (true, [false, false, false]) => TaskType::PickTwo,
                _ => return None,
            };
            let count = 1 + usize::from(self.distinct);
            (
                task_type,
                GoalPattern::Place { object_type: first_type, required_traits, count, target },
            )
        } else if !self.distinct && required_traits == Traits::TOGGLEABLE.with(Traits::TOGGLED) {
            let object_type = self.find_type(Predicate::ObjectType, 1)?;
            expected_facts.extend([
                make_fact(Predicate::ReceptacleAt, 0, 0),
                make_fact(Predicate::AgentAt, 0, 0),
                make_fact(Predicate::ObjectType, 1, object_type),
                make_fact(Predicate::Holds, 0, 1),
            ]);
            (TaskType::LookInLight, GoalPattern::Light { object_type, lamp: first_type })
        } else {
            return None;
        };

        let is_expected = |fact: &Fact| match fact.predicate {
            Predicate::Is(_) => fact.arguments[0] < 2,
            _ => expected_facts.contains(fact),
        };
        let is_equivalent = self.collect_traits(1) == expected_second_traits
            && self.facts.iter().all(is_expected)
            && expected_facts.iter().all(|fact| self.facts.contains(fact));
        is_equivalent.then_some(candidate)
    }

    fn find_type(&self, predicate: Predicate, variable: usize) -> Option<usize> {
        let mut facts = self.facts.iter().filter(|fact| fact.predicate == predicate);
        facts.find(|fact| fact.arguments[0] == variable).map(|fact| fact.arguments[1])
    }

    fn collect_traits(&self, object: usize) -> Traits {
        self.facts.iter().fold(Traits::NONE, |combined, fact| match fact.predicate {
            Predicate::Is(traits) if fact.arguments[0] == object => combined.with(traits),
            _ => combined,
        })
    }
}
