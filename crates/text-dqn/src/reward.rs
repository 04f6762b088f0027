//! Shaped rewards, computed from text alone.

use rungs_stats::Seed;

use crate::Rewards;
use crate::features::{Command, split_words};

/// The distinct observations and task-relevant actions of one episode, each rewarded only once.
#[derive(Debug, Default)]
pub struct CoverageTracker {
    observations: Vec<Seed>,
    relevant: Vec<Seed>,
}

impl CoverageTracker {
    /// Records `command` and the resulting `observation`.
    pub fn record_step(&mut self, task: &str, command: &str, observation: &str) {
        let command = Command::from_text(command, &split_words(task).collect::<Vec<_>>());
        self.award_reward(Rewards::default(), &command, observation);
    }

    /// Returns the number of distinct observations.
    pub fn count_observations(&self) -> usize {
        self.observations.len()
    }

    /// Returns the number of distinct kinds of task-relevant action.
    pub fn count_relevant_actions(&self) -> usize {
        self.relevant.len()
    }

    pub(crate) fn award_reward(
        &mut self,
        rewards: Rewards,
        command: &Command,
        observation: &str,
    ) -> f32 {
        let is_novel = insert_if_absent(&mut self.observations, Seed::new(observation));
        let action_reward = if command.is_read_only {
            0.0
        } else if command.relevant && insert_if_absent(&mut self.relevant, command.shape) {
            rewards.relevant
        } else {
            -rewards.cost
        };
        action_reward + rewards.novelty * f32::from(is_novel)
    }
}

fn insert_if_absent(items: &mut Vec<Seed>, item: Seed) -> bool {
    let is_absent = !items.contains(&item);
    if is_absent {
        items.push(item);
    }
    is_absent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bonus_is_awarded_once() {
        let rewards = Rewards { win: 0.0, novelty: 10.0, relevant: 2.0, cost: 1.0 };
        let mut coverage = CoverageTracker::default();
        let mut award_reward = |text, observation| {
            coverage.award_reward(rewards, &Command::from_text(text, &["mug", "desk"]), observation)
        };
        assert_eq!(award_reward("go to desk 1", "a desk"), 12.0);
        assert_eq!(award_reward("go to desk 2", "a desk"), -1.0);
        assert_eq!(award_reward("examine desk 2", "a desk"), 0.0);
        assert_eq!(award_reward("take pen 1 from desk 2", "a pen"), 9.0);
    }
}
