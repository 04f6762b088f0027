//! Schema execution: a schema is inactive until its base policy repeats an action.

use std::sync::Arc;

use rungs_packet::text_game::{Player, SearchPrior, Stage, TaskKind, Turn};

use crate::composition::{CompositionError, check_composition};
use crate::room::Room;
use crate::stages::{Progress, StageAction, StageContext};
use crate::task::Task;

/// Detects a loop: one action repeated consecutively.
#[derive(Debug, Clone)]
pub struct Trigger {
    repeat_count: u32,
    last_command: String,
    run_length: u32,
}

impl Trigger {
    /// Creates a trigger that fires after `repeat_count` identical actions, or immediately for 0.
    pub fn new(repeat_count: u32) -> Self {
        Self { repeat_count, last_command: String::new(), run_length: 0 }
    }

    /// Records `command`, unless the trigger has already fired.
    pub fn record_command(&mut self, command: &str) {
        if !self.has_fired() {
            self.run_length = if self.last_command == command { self.run_length + 1 } else { 1 };
            command.clone_into(&mut self.last_command);
        }
    }

    /// Returns whether the loop has been detected.
    pub fn has_fired(&self) -> bool {
        self.run_length >= self.repeat_count
    }
}

/// A composition of stages for one task type, with its trigger and its search order.
#[derive(Debug, Clone, PartialEq)]
pub struct Schema {
    kind: TaskKind,
    stages: Vec<Stage>,
    trigger: u32,
    order: Arc<SearchPrior>,
}

impl Schema {
    /// Creates a schema that activates after `trigger` identical actions of its base policy.
    ///
    /// # Errors
    /// Returns an error if the preceding stages do not satisfy a stage's precondition.
    pub fn new(
        kind: TaskKind,
        stages: &[Stage],
        trigger: u32,
        order: Arc<SearchPrior>,
    ) -> Result<Self, CompositionError> {
        check_composition(stages)?;
        Ok(Self { kind, stages: stages.to_vec(), trigger, order })
    }

    /// Returns whether `task_text` describes a task of this schema's type.
    pub fn matches_task(&self, task_text: &str) -> bool {
        self.parse_task(task_text).is_some()
    }

    fn parse_task(&self, task_text: &str) -> Option<Task> {
        Task::from_text(task_text).filter(|task| task.kind == self.kind)
    }

    /// Returns a player for one game. On a task of another type it delegates every turn to `base`.
    pub fn extend_policy<B: Player>(&self, base: B) -> ExtendedPolicy<'_, B> {
        ExtendedPolicy {
            schema: self,
            base,
            trigger: Trigger::new(self.trigger),
            room: Room::default(),
            progress: Progress::default(),
            task: None,
            stages: &self.stages,
            stats: ExecutionStats::default(),
        }
    }
}

/// A schema's execution statistics for one game.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ExecutionStats {
    /// Whether the schema took control from the base policy.
    pub activated: bool,
    /// The number of commands that the schema sent.
    pub steps: u32,
    /// Whether the schema completed every stage.
    pub finished: bool,
}

/// A base policy extended by a schema. Control returns to the base when the schema ends or fails.
#[derive(Debug)]
pub struct ExtendedPolicy<'s, B> {
    schema: &'s Schema,
    base: B,
    trigger: Trigger,
    room: Room,
    progress: Progress,
    task: Option<Task>,
    /// The remaining stages.
    stages: &'s [Stage],
    stats: ExecutionStats,
}

impl<B> ExtendedPolicy<'_, B> {
    /// Returns the schema's execution statistics so far.
    pub fn stats(&self) -> ExecutionStats {
        self.stats
    }

    fn select_schema_command<'a>(&mut self, turn: Turn<'a>) -> Option<&'a str> {
        if self.task.is_none() {
            self.task = self.schema.parse_task(turn.task);
        }
        let (task, order) = (self.task.as_ref()?, &*self.schema.order);
        self.stats.activated = true;
        let context = StageContext { task, room: &self.room, order, admissible: turn.admissible };
        loop {
            // `take` empties `self.stages`, so no stages remain if this one fails.
            let stages = std::mem::take(&mut self.stages);
            let (&stage, rest) = stages.split_first()?;
            let (remaining, command) = match context.advance_stage(stage, &mut self.progress)? {
                StageAction::Continue(command) => (stages, Some(command)),
                StageAction::Finish(command) => (rest, Some(command)),
                StageAction::Done => (rest, None),
            };
            (self.stages, self.stats.finished) = (remaining, remaining.is_empty());
            if command.is_some() {
                self.stats.steps += 1;
                return command;
            }
        }
    }
}

impl<B: Player> Player for ExtendedPolicy<'_, B> {
    fn choose_command<'a>(&mut self, turn: Turn<'a>) -> Option<&'a str> {
        self.room.update_state(turn.admissible);
        if self.trigger.has_fired()
            && let Some(command) = self.select_schema_command(turn)
        {
            return Some(command);
        }
        let command = self.base.choose_command(turn)?;
        self.trigger.record_command(command);
        Some(command)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends the admissible commands with these indices, and then stops.
    struct ScriptedPlayer(std::vec::IntoIter<usize>);

    impl Player for ScriptedPlayer {
        fn choose_command<'a>(&mut self, turn: Turn<'a>) -> Option<&'a str> {
            Some(turn.admissible[self.0.next()?])
        }
    }

    fn collect_commands(task: &str, script: Vec<usize>) -> Vec<&str> {
        let schema = Schema::new(TaskKind::Place, &[Stage::Find], 3, Arc::default()).unwrap();
        let mut player = schema.extend_policy(ScriptedPlayer(script.into_iter()));
        let turn = Turn { task, observation: "", admissible: &["help", "look", "go to bed 1"] };
        std::iter::from_fn(|| player.choose_command(turn)).take(6).collect()
    }

    #[test]
    fn activates_after_exactly_three_identical_actions() {
        let sent = collect_commands("put a pen in bed.", vec![0, 0, 1, 1, 1, 1]);
        assert_eq!(sent, ["help", "help", "look", "look", "look", "go to bed 1"]);
    }

    #[test]
    fn stays_inactive_on_action_cycle_or_other_task_type() {
        assert!(
            !collect_commands("put a pen in bed.", vec![0, 1, 0, 1, 0, 1]).contains(&"go to bed 1")
        );
        assert_eq!(collect_commands("put two pen in bed.", vec![1; 6]), ["look"; 6]);
    }
}
