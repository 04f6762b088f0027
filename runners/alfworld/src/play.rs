//! The interaction loop between a game and a player.

use std::sync::Arc;

use rungs_alfworld::{Episode, Game};
use rungs_packet::text_game::{Player, Transcript, TranscriptStep, Turn};
use rungs_text_dqn::Network;
use rungs_text_skills::{ExecutionStats, Schema};

/// The maximum step limit of a game.
pub const MAX_STEPS: u32 = 1000;

/// Calls `callback` with the current turn of `episode`.
pub(crate) fn with_turn<T>(episode: &Episode, callback: impl FnOnce(Turn<'_>) -> T) -> T {
    let admissible: Vec<&str> = episode.admissible().iter().collect();
    let (task, observation) = (episode.game().task(), episode.observation());
    callback(Turn { task, observation, admissible: &admissible })
}

/// Plays until the game is won, `player` stops or `steps` is reached, calling `on_step` after each
/// step. Returns the number of commands that the game rejected.
pub(crate) fn run_episode<P: Player>(
    episode: &mut Episode,
    player: &mut P,
    steps: u32,
    mut on_step: impl FnMut(&P, String, &Episode),
) -> u32 {
    let mut invalid = 0;
    for _ in 0..steps {
        let Some(command) =
            with_turn(episode, |turn| player.choose_command(turn).map(str::to_owned))
        else {
            break;
        };
        invalid += u32::from(!episode.step(&command));
        on_step(player, command, episode);
        if episode.won() {
            break;
        }
    }
    invalid
}

/// A base policy, with a schema for some types of task.
pub(crate) struct Agent {
    pub base: Arc<Network>,
    pub schemas: Vec<Schema>,
}

/// The result of one game played by an agent.
pub(crate) struct EpisodeResult {
    pub transcript: Transcript,
    pub invalid: u32,
    /// Absent when the agent has no schema for the task.
    pub stats: Option<ExecutionStats>,
}

impl Agent {
    pub(crate) fn from_base(base: &Arc<Network>) -> Self {
        Self { base: base.clone(), schemas: Vec::new() }
    }

    pub(crate) fn play_game(&self, game: &Game, steps: u32) -> EpisodeResult {
        match self.schemas.iter().find(|schema| schema.matches_task(game.task())) {
            Some(schema) => record_episode(
                game,
                schema.extend_policy(self.base.create_player()),
                steps,
                |player| Some(player.stats()),
            ),
            None => record_episode(game, self.base.create_player(), steps, |_| None),
        }
    }
}

fn record_episode<P: Player>(
    game: &Game,
    mut player: P,
    steps: u32,
    get_stats: impl Fn(&P) -> Option<ExecutionStats>,
) -> EpisodeResult {
    let mut episode = Episode::new(game);
    let opening = episode.observation().to_owned();
    let (mut transcript, mut schema_steps) = (Transcript { opening, ..Transcript::default() }, 0);
    let invalid = run_episode(&mut episode, &mut player, steps, |player, command, episode| {
        let previous_steps =
            std::mem::replace(&mut schema_steps, get_stats(player).map_or(0, |stats| stats.steps));
        let observation = episode.observation().to_owned();
        transcript.steps.push(TranscriptStep {
            by_schema: schema_steps > previous_steps,
            command,
            observation,
        });
    });
    transcript.won = episode.won();
    EpisodeResult { transcript, invalid, stats: get_stats(&player) }
}

#[cfg(test)]
mod tests;
