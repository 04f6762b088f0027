//! A single episode of a game.

use crate::{
    Commands, Game, WrongWording,
    bit_matrix::BitMatrix,
    observation::{NOTHING_HAPPENS, ObservationWriter},
    planner,
    state::State,
};

/// A game in progress. There is no step limit or loss condition, and winning does not terminate
/// the episode.
///
/// Stepping reuses the episode's buffers. A clone continues independently.
#[derive(Debug, Clone)]
pub struct Episode {
    game: Game,
    state: State,
    observation: String,
    /// The bit set of admissible command ids, from which `admissible` is filled in order.
    admissible_set: BitMatrix,
    admissible: Vec<usize>,
    won: bool,
    warning: WarningState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum WarningState {
    NotTriggered,
    Pending,
    Reported,
}

impl Episode {
    /// Starts an episode of `game`. The initial observation is the game's introduction.
    pub fn new(game: &Game) -> Self {
        let mut episode = Self {
            game: game.clone(),
            state: State::new(&game.0.definition),
            observation: String::new(),
            admissible_set: BitMatrix::new(1, game.command_count()),
            admissible: Vec::new(),
            won: false,
            warning: WarningState::NotTriggered,
        };
        episode.start_episode();
        episode
    }

    /// Resets the episode to the game's initial state.
    pub fn reset(&mut self) {
        self.state = State::new(&self.game.0.definition);
        self.start_episode();
    }

    /// Executes `command` and returns whether it was admissible.
    ///
    /// After trimming whitespace, `command` must equal an admissible command exactly. Otherwise the
    /// state is unchanged and the observation is "Nothing happens.".
    pub fn step(&mut self, command: &str) -> bool {
        // The reference uses Python's `str.strip`, which also trims the four ASCII separators.
        let command =
            command.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\x1c'..='\x1f'));
        if let Some(index) = self.admissible().find_index(command) {
            self.step_by_index(index);
            return true;
        }
        NOTHING_HAPPENS.clone_into(&mut self.observation);
        if self.warning == WarningState::NotTriggered
            && self.game.wording().is_other_release_command(command)
        {
            self.warning = WarningState::Pending;
        }
        false
    }

    /// Executes the command at `index` in the admissible list.
    ///
    /// # Panics
    /// If `index` is out of bounds.
    pub fn step_by_index(&mut self, index: usize) {
        let action = self.game.0.commands.get_action(self.admissible[index]);
        if self.state.apply_action(&self.game.0.definition, action) {
            self.update_derived_state();
        }
        self.create_writer().write_action_result(action);
    }

    /// Returns the response to the last command, or the introduction after a reset.
    pub fn observation(&self) -> &str {
        &self.observation
    }

    /// Returns the commands that are admissible in the current state.
    pub fn admissible(&self) -> Commands<'_> {
        Commands { table: &self.game.0.commands, ids: &self.admissible }
    }

    /// Returns whether the current state satisfies the goal. Later commands can make it `false`.
    pub fn won(&self) -> bool {
        self.won
    }

    /// Returns commands that win from the current state: none if it is won, and `None` if the goal
    /// is unreachable. The plan is a shortest one unless the goal requires slicing.
    ///
    /// The planner reads the full state, including objects that the agent has not observed.
    pub fn find_plan(&self) -> Option<Vec<&str>> {
        planner::find_plan(&self.game.0, &self.state)
    }

    /// Copies the current state for planning later. This is cheaper than cloning the episode.
    pub fn create_snapshot(&self) -> Snapshot {
        Snapshot { game: self.game.clone(), state: self.state.clone() }
    }

    /// Returns the game of this episode.
    pub fn game(&self) -> &Game {
        &self.game
    }

    /// Returns a warning if a command tried to place an object using the other release's syntax.
    /// The warning is returned at most once, even across resets.
    pub fn take_warning(&mut self) -> Option<WrongWording> {
        (self.warning == WarningState::Pending).then(|| {
            self.warning = WarningState::Reported;
            WrongWording(self.game.wording())
        })
    }

    fn start_episode(&mut self) {
        self.update_derived_state();
        self.create_writer().write_introduction();
    }

    fn update_derived_state(&mut self) {
        self.state.compute_admissible(&self.game.0, &mut self.admissible_set);
        self.admissible.clear();
        self.admissible.extend(self.admissible_set.iter_row(0));
        self.won = self.state.is_won(&self.game.0);
    }

    fn create_writer(&mut self) -> ObservationWriter<'_> {
        self.observation.clear();
        ObservationWriter { game: &self.game.0, state: &self.state, text: &mut self.observation }
    }
}

/// The state of an [`Episode`] at one step.
#[derive(Debug, Clone)]
pub struct Snapshot {
    game: Game,
    pub(crate) state: State,
}

impl Snapshot {
    /// Returns the plan that [`Episode::find_plan`] returns in this state.
    pub fn find_plan(&self) -> Option<Vec<&str>> {
        planner::find_plan(&self.game.0, &self.state)
    }
}
