//! Training, one episode at a time. The caller owns the games and plays them.

use std::rc::Rc;

use rand::RngExt;
use rungs_packet::text_game::{Player, Turn};
use rungs_stats::{Seed, Stream};

use crate::features::{Command, EncodedTurn, History};
use crate::learner::{Learner, Transition};
use crate::reward::CoverageTracker;
use crate::{Network, Settings, ValidatedSettings};

/// A network in training.
pub struct Trainer {
    settings: Settings,
    learner: Learner,
    stream: Stream,
    episodes: u32,
}

impl Trainer {
    /// Starts from random weights.
    pub fn new(ValidatedSettings(settings): ValidatedSettings, seed: Seed) -> Self {
        let stream = seed.derive_child("exploration").to_stream();
        Self { settings, learner: Learner::new(settings, seed), stream, episodes: 0 }
    }

    /// Returns the player for the next episode, or `None` when the episode budget is exhausted.
    pub fn start_episode(&mut self) -> Option<TrainingPlayer<'_>> {
        let Settings { episodes, annealing, exploration, .. } = self.settings;
        if self.episodes == episodes {
            return None;
        }
        let annealed = (self.episodes as f32 / annealing as f32).min(1.0);
        self.episodes += 1;
        Some(TrainingPlayer {
            trainer: self,
            exploration: 1.0 - annealed * (1.0 - exploration),
            history: History::default(),
            coverage: CoverageTracker::default(),
            pending: None,
        })
    }

    /// Returns the current online network.
    pub fn network(&self) -> &Network {
        &self.learner.online
    }
}

/// An epsilon-greedy player that learns from each step of one game.
pub struct TrainingPlayer<'t> {
    trainer: &'t mut Trainer,
    exploration: f32,
    history: History,
    coverage: CoverageTracker,
    /// The last step, whose result arrives with the next turn.
    pending: Option<(Rc<EncodedTurn>, usize, Command)>,
}

impl TrainingPlayer<'_> {
    /// Learns from the last step, given the resulting `turn`, and returns the episode's coverage.
    pub fn finish_episode(mut self, turn: Turn<'_>, won: bool) -> CoverageTracker {
        self.observe_turn(turn, won);
        self.coverage
    }

    fn observe_turn(&mut self, turn: Turn<'_>, won: bool) -> Rc<EncodedTurn> {
        let encoded = Rc::new(self.history.encode_turn(turn));
        if let Some((state, command, sent)) = self.pending.take() {
            let rewards = self.trainer.settings.rewards;
            let reward = self.coverage.award_reward(rewards, &sent, turn.observation)
                + rewards.win * f32::from(won);
            let next_state = (!won).then(|| encoded.clone());
            self.trainer.learner.process_transition(Transition {
                state,
                command,
                reward,
                next_state,
            });
        }
        encoded
    }
}

impl Player for TrainingPlayer<'_> {
    fn choose_command<'a>(&mut self, turn: Turn<'a>) -> Option<&'a str> {
        let encoded = self.observe_turn(turn, false);
        let mut index = self.trainer.network().find_best_command(&encoded)?;
        let stream = &mut self.trainer.stream;
        if stream.random::<f32>() < self.exploration {
            index = stream.random_range(0..turn.admissible.len() as u32) as usize;
        }
        let command = turn.admissible[index];
        self.pending = Some((encoded, index, self.history.record_command(command, turn.task)));
        Some(command)
    }
}

#[cfg(test)]
mod tests {
    use rungs_packet::Digest;

    use super::*;

    const TURN: Turn<'_> = Turn {
        task: "put a spatula in drawer.",
        observation: "On the shelf 1, you see a spatula 2.",
        admissible: &["go to drawer 1", "look", "take spatula 2 from shelf 1"],
    };

    /// A new digest means that features or arithmetic changed; new features need a new format.
    #[test]
    fn training_learns_winning_command_and_matches_checkpoint_digest() {
        let settings = Settings { episodes: 200, ..Settings::default() };
        let mut trainer = Trainer::new(settings.into_validated().unwrap(), Seed::new("one step"));
        while let Some(mut player) = trainer.start_episode() {
            let won = player.choose_command(TURN) == Some(TURN.admissible[2]);
            player.finish_episode(TURN, won);
        }
        assert_eq!(
            trainer.network().create_player().choose_command(TURN),
            Some(TURN.admissible[2])
        );
        insta::assert_snapshot!(Digest::from_bytes(&trainer.network().to_bytes()).to_short_hex(), @"42f356b2f01c");
    }
}
