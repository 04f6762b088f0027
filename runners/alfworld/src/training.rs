//! Trains base policies, once per process for each configuration.

use std::sync::{Arc, Mutex, PoisonError};

use rand::seq::IndexedRandom;
use rungs_alfworld::{Episode, Game, TaskType};
use rungs_harness::Error;
use rungs_packet::run::Curve;
use rungs_stats::{Moments, Seed};
use rungs_text_dqn::{Network, Trainer, ValidatedSettings};

use crate::games::Games;
use crate::play::{Agent, run_episode, with_turn};
use crate::settings::{Source, Training};

/// The number of segments into which a learning curve divides the episodes.
const CURVE_SEGMENTS: u32 = 12;
/// The training games that the greedy policy plays at each point of a curve.
const CURVE_GAMES: usize = 60;

/// All inputs that determine a checkpoint.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct TrainingConfig {
    pub dqn: ValidatedSettings,
    pub training: Training,
    pub source: Source,
    pub seed: Seed,
}

pub(crate) struct TrainedPolicy {
    pub network: Arc<Network>,
    /// The learning curves, with empty names.
    pub curves: [Curve; 3],
}

#[derive(Default)]
pub(crate) struct CheckpointCache(Mutex<Vec<(TrainingConfig, Arc<TrainedPolicy>)>>);

impl CheckpointCache {
    pub(crate) fn get_or_train_policy(
        &self,
        config: TrainingConfig,
        games: &Arc<Games>,
        is_interrupted: &dyn Fn() -> bool,
    ) -> Result<Arc<TrainedPolicy>, Error> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, trained)) = cache.iter().find(|(other, _)| *other == config) {
            return Ok(trained.clone());
        }
        let mut pool: Vec<Game> =
            games.create_training_pool(&TaskType::ALL).iter_unsealed().collect();
        if config.training.valid_train {
            pool.extend(games.create_discovery_pool(&TaskType::ALL).iter_unsealed());
        }
        let trained = Arc::new(train_policy(config, &pool, is_interrupted)?);
        cache.push((config, trained.clone()));
        Ok(trained)
    }
}

fn train_policy(
    config: TrainingConfig,
    games: &[Game],
    is_interrupted: &dyn Fn() -> bool,
) -> Result<TrainedPolicy, Error> {
    let TrainingConfig { dqn, training: Training { steps, .. }, seed, .. } = config;
    let (mut trainer, mut game_stream) =
        (Trainer::new(dqn, seed), seed.derive_child("games").to_stream());
    let mut curves = [
        "training games won by the greedy policy",
        "distinct observations in a training episode",
        "task-relevant actions in a training episode",
    ]
    .map(|y| Curve {
        name: String::new(),
        x: "episodes".into(),
        y: y.into(),
        points: Vec::new(),
    });
    let measure_success_rate = |network: &Network| {
        let agent = Agent::from_base(&Arc::new(network.clone()));
        let wins =
            games.iter().take(CURVE_GAMES).map(|game| agent.play_game(game, steps).transcript.won);
        wins.map(f64::from).collect::<Moments>().mean()
    };
    curves[0].points.push([0.0, measure_success_rate(trainer.network())]);
    let (mut novel, mut relevant, mut episode_count) =
        (Moments::default(), Moments::default(), 0u32);
    while let (Some(mut player), Some(game)) =
        (trainer.start_episode(), games.choose(&mut game_stream))
    {
        if is_interrupted() {
            return Err(Error::Interrupted);
        }
        let mut episode = Episode::new(game);
        run_episode(&mut episode, &mut player, steps, |_, _, _| {});
        let coverage = with_turn(&episode, |turn| player.finish_episode(turn, episode.won()));
        novel.add_value(coverage.count_observations() as f64);
        relevant.add_value(coverage.count_relevant_actions() as f64);
        episode_count += 1;
        if episode_count.is_multiple_of(dqn.episodes().div_ceil(CURVE_SEGMENTS))
            || episode_count == dqn.episodes()
        {
            let [novel, relevant] =
                [&mut novel, &mut relevant].map(|moments| std::mem::take(moments).mean());
            for (curve, y) in
                curves.iter_mut().zip([measure_success_rate(trainer.network()), novel, relevant])
            {
                curve.points.push([episode_count.into(), y]);
            }
        }
    }
    Ok(TrainedPolicy { network: Arc::new(trainer.network().clone()), curves })
}
