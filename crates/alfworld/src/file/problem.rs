//! Parses a PDDL problem into a [`GameDefinition`].

use super::{
    entities::{Entities, Entity},
    facts::{Fact, Kind, Predicate, parse_declarations},
    goal::{self, GoalPattern},
    release::Release,
    tokens::Tokens,
};
use crate::{
    Cause, TaskType,
    bit_matrix::BitMatrix,
    definition::{GameDefinition, Goal, Object, Receptacle, Traits, Treatment, find_indices},
};

pub(super) fn parse_problem(mut text: String, release: Release) -> Result<GameDefinition, Cause> {
    let tokens = &mut Tokens::new(&mut text);
    let mut entities = Entities::default();
    tokens.expect_tokens(&["(", "define", "(", "problem"])?;
    tokens.skip_list()?;
    tokens.expect_tokens(&["(", ":domain", "alfred", ")", "(", ":objects"])?;
    parse_declarations(tokens, |tokens, id, kind| entities.declare_entity(tokens, id, kind))?;
    tokens.expect_tokens(&["(", ":init"])?;
    let facts = entities.parse_facts(tokens)?;
    tokens.expect_tokens(&["(", ":goal"])?;
    let goal = goal::parse_goal(tokens, &entities)?;
    while let Some(section) = tokens.read_list_head()? {
        if section != ":metric" {
            return Err(tokens.make_token_error(section, "cannot follow the goal"));
        }
        tokens.skip_list()?;
    }
    if let Some(extra) = tokens.next() {
        return Err(tokens.make_token_error(extra, "follows the end of the problem"));
    }
    let listed = entities.assign_names(tokens)?;
    DefinitionBuilder { entities: &entities.items, listed, tokens }
        .build_definition(&facts, goal, release)
}

/// Builds a [`GameDefinition`] from named entities.
struct DefinitionBuilder<'a> {
    entities: &'a [Entity<'a>],
    /// The locations, receptacles and objects, each in listing order.
    listed: [Vec<usize>; 3],
    tokens: &'a Tokens<'a>,
}

impl<'a> DefinitionBuilder<'a> {
    fn build_definition(
        &self,
        facts: &[Fact],
        (task_type, pattern): (TaskType, GoalPattern),
        release: Release,
    ) -> Result<GameDefinition, Cause> {
        let [locations, receptacles, objects] = &self.listed;
        let make_receptacle =
            |&entity: &usize| self.build_receptacle(&self.entities[entity], &release);
        let mut definition = GameDefinition {
            task_type,
            goal: self.build_goal(pattern),
            locations: locations.iter().map(|&entity| self.entities[entity].name.clone()).collect(),
            start: self.find_start_location()?,
            receptacles: receptacles.iter().map(make_receptacle).collect::<Result<_, _>>()?,
            objects: objects
                .iter()
                .map(|&entity| self.build_object(&self.entities[entity]))
                .collect(),
            inside: BitMatrix::new(receptacles.len(), objects.len()),
            lying: BitMatrix::new(locations.len(), objects.len()),
            fits: self.build_placement_matrix(facts),
            wording: release.wording,
            help: release.help,
            task: release.task,
        };
        let mut nested = BitMatrix::new(objects.len(), objects.len());
        for fact in facts {
            let [Some(a), Some(b)] = fact.arguments.map(|entity| self.entities[entity].index)
            else {
                continue;
            };
            match fact.predicate {
                Predicate::ObjectAt => definition.lying.insert(b, a),
                Predicate::InReceptacle => definition.inside.insert(b, a),
                // The reference never binds two variables to the same entity.
                Predicate::InObject if a != b => nested.insert(b, a),
                Predicate::Openable => definition.receptacles[a].openable = true,
                Predicate::Opened => definition.receptacles[a].starts_open = true,
                Predicate::Is(traits) => {
                    definition.objects[a].traits = definition.objects[a].traits.with(traits);
                }
                _ => {}
            }
        }
        for (index, object) in definition.objects.iter_mut().enumerate() {
            object.contents.extend(nested.iter_row(index));
        }
        Ok(definition)
    }

    fn find_start_location(&self) -> Result<usize, Cause> {
        let mut agents = self.entities.iter().filter(|entity| entity.kind == Kind::Agent);
        match (agents.next(), agents.next()) {
            (Some(agent), None) => self.get_location(agent),
            (_, Some(second)) => Err(self.tokens.make_token_error(second.id, "is a second agent")),
            (None, None) => Err(self.tokens.make_error("the problem has no agent")),
        }
    }

    fn get_location(&self, entity: &Entity<'a>) -> Result<usize, Cause> {
        let location = entity.location.and_then(|location| self.entities[location].index);
        location.ok_or_else(|| self.tokens.make_token_error(entity.id, "has no location"))
    }

    fn get_type_name(&self, entity: &Entity<'a>) -> Option<&'a str> {
        entity.type_entity.map(|type_entity| self.entities[type_entity].id)
    }

    fn build_receptacle(
        &self,
        entity: &Entity<'a>,
        release: &Release,
    ) -> Result<Receptacle, Cause> {
        let treatment = match self.get_type_name(entity) {
            Some("sinkbasintype") => Some(Treatment::Clean),
            Some("sinktype") if release.plain_sinks_clean => Some(Treatment::Clean),
            Some("microwavetype") => Some(Treatment::Heat),
            Some("fridgetype") => Some(Treatment::Cool),
            _ => None,
        };
        let (name, location) = (entity.name.clone(), self.get_location(entity)?);
        Ok(Receptacle { name, location, openable: false, starts_open: false, treatment })
    }

    fn build_object(&self, entity: &Entity<'a>) -> Object {
        let traits = match self.get_type_name(entity) {
            Some("knifetype" | "butterknifetype") => Traits::KNIFE,
            _ => Traits::NONE,
        };
        Object { name: entity.name.clone(), traits, contents: Vec::new() }
    }

    fn build_placement_matrix(&self, facts: &[Fact]) -> BitMatrix {
        let [_, receptacles, objects] = &self.listed;
        let mut allowed = BitMatrix::new(self.entities.len(), self.entities.len());
        for fact in facts.iter().filter(|fact| fact.predicate == Predicate::CanContain) {
            allowed.insert(fact.arguments[0], fact.arguments[1]);
        }
        let get_index_and_type = |&entity: &usize| {
            Some((self.entities[entity].index?, self.entities[entity].type_entity?))
        };
        let mut fits = BitMatrix::new(receptacles.len(), objects.len());
        for (receptacle, receptacle_type) in receptacles.iter().filter_map(get_index_and_type) {
            for (object, object_type) in objects.iter().filter_map(get_index_and_type) {
                if allowed.get(receptacle_type, object_type) {
                    fits.insert(receptacle, object);
                }
            }
        }
        fits
    }

    fn build_goal(&self, pattern: GoalPattern) -> Goal {
        let [_, receptacles, objects] = &self.listed;
        let find_by_type = |listed, type_entity| {
            find_indices(listed, |&entity: &usize| {
                self.entities[entity].type_entity == Some(type_entity)
            })
        };
        match pattern {
            GoalPattern::Place { object_type: thing, required_traits: needed, count, target } => {
                Goal::Place {
                    objects: find_by_type(objects, thing),
                    needed,
                    count,
                    targets: find_by_type(receptacles, target),
                }
            }
            GoalPattern::Light { object_type: thing, lamp } => Goal::Light {
                objects: find_by_type(objects, thing),
                lamps: find_by_type(objects, lamp),
            },
        }
    }
}
