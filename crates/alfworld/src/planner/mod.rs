//! A planner that finds a winning command sequence from any state. It reads the full state,
//! including the objects that the agent has not observed.
//!
//! It runs a depth-first branch-and-bound search for each [`Assignment`] of the goal's variables.
//! The search applies commands with the engine's own transition function and goal test. Its
//! time is proportional to the number of assignments: targets times goal objects, or pairs of them.
//!
//! Every suffix of a plan is in the search space of the state where that suffix starts. Therefore
//! executing a plan's first command shortens the plan, and replanning at each step cannot cycle.

mod assignment;
#[cfg(test)]
mod tests;

use assignment::{Assignment, Interaction};

use crate::{game::CompiledGame, state::State};

/// Returns the commands of a plan that wins from `state`, or `None` if the goal is unreachable.
pub(crate) fn find_plan<'a>(game: &'a CompiledGame, state: &State) -> Option<Vec<&'a str>> {
    let mut search = Search { game, path: Vec::new(), best_plan: None };
    for assignment in Assignment::iter_assignments(game) {
        search.expand_state(&assignment, state);
    }
    Some(search.best_plan?.into_iter().map(|id| game.commands.get_text(id)).collect())
}

struct Search<'a> {
    game: &'a CompiledGame,
    /// The command ids from the root state to the state being expanded.
    path: Vec<usize>,
    best_plan: Option<Vec<usize>>,
}

impl Search<'_> {
    /// Updates `best_plan` with any shorter plan that continues `path` from `state`.
    fn expand_state(&mut self, assignment: &Assignment<'_>, state: &State) {
        let depth = self.path.len();
        let best_length = self.best_plan.as_ref().map_or(usize::MAX, Vec::len);
        if depth < best_length && state.is_won(self.game) {
            self.best_plan = Some(self.path.clone());
        } else if depth + assignment.bound_remaining_commands(state) < best_length {
            for interaction in assignment.list_interactions(state, depth == 0) {
                let successor = self.push_commands(state, interaction);
                self.expand_state(assignment, &successor);
                self.path.truncate(depth);
            }
        }
    }

    /// Appends the commands of `interaction` to `path`, and returns the resulting state.
    fn push_commands(&mut self, state: &State, interaction: Interaction) -> State {
        let Interaction { receptacle, command, requires_open } = interaction;
        let CompiledGame { definition, commands, .. } = self.game;
        let slots = commands.receptacles[receptacle];
        let go = slots.go.filter(|_| state.location != definition.receptacles[receptacle].location);
        let open = slots.open.filter(|_| requires_open && state.closed[receptacle]);
        let mut successor = state.clone();
        for id in [go, open, command].into_iter().flatten() {
            successor.apply_action(definition, commands.get_action(id as usize));
            self.path.push(id as usize);
        }
        successor
    }
}
