//! The game pools, in an order that is fixed before any game is played.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rand::Rng;
use rungs_alfworld::{Game, Library, Rooms, Split, TaskType, household};
use rungs_harness::Error;
use rungs_packet::Digest;
use rungs_relic::candidate::Admitted;
use rungs_stats::Seed;
use rungs_text_skills::Schema;

/// Generated games per type in `train` and in `valid_train`. The other splits are unbounded.
const GENERATED_TRAINING: u64 = 100;

/// A game and its id.
#[derive(Debug, Clone)]
pub(crate) struct NamedGame {
    pub id: String,
    pub game: Game,
}

/// A confirmation game, accessible only with an admitted schema for its task type.
pub(crate) struct SealedGame(NamedGame);

impl SealedGame {
    pub(crate) fn unseal_game<'s>(
        &self,
        mut schemas: impl Iterator<Item = &'s Admitted<Schema>>,
    ) -> Option<&NamedGame> {
        schemas.any(|schema| schema.matches_task(self.0.game.task())).then_some(&self.0)
    }
}

/// A game from a pool, either accessible or sealed.
pub(crate) enum PoolEntry {
    Unsealed(NamedGame),
    Sealed(SealedGame),
}

/// The games of an official download.
pub(crate) struct Dataset {
    games: BTreeMap<(Split, TaskType), Vec<NamedGame>>,
    /// The game count of each split, and a digest of the games' contents.
    pub description: String,
    /// The id of an evaluation game that also occurs in another split.
    pub leaked_game: Option<String>,
}

impl Dataset {
    pub(crate) fn from_directory(directory: &Path) -> Result<Self, Error> {
        let loaded = Library::from_path(directory)
            .and_then(|library| library.load_games(|entry| entry.split.is_some()));
        let loaded = loaded.map_err(|error| Error::Input(error.to_string()))?;
        let (mut games, mut counts) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, u32>::new());
        let (mut split_by_digest, mut leaked_game) = (BTreeMap::new(), None);
        for (entry, game) in loaded {
            let Some(split) = entry.split else { continue };
            let previous_split = split_by_digest
                .insert(game.compute_digest(), split)
                .filter(|&other| other != split);
            if previous_split.is_some_and(|other| other.max(split) >= Split::ValidSeen) {
                leaked_game = Some(entry.id.clone());
            }
            *counts.entry(split).or_default() += 1;
            games
                .entry((split, game.task_type()))
                .or_default()
                .push(NamedGame { id: entry.id, game });
        }
        if !counts.contains_key(&Split::Train) {
            return Err(Error::Input(format!(
                "{} has no `train` games: specify the directory that contains `train`, `valid_train`, \
                 `valid_seen` and `valid_unseen`",
                directory.display()
            )));
        }
        let listed: String =
            split_by_digest.iter().flat_map(|(game, split)| [game, split.name()]).collect();
        let counts: Vec<_> =
            counts.iter().map(|(split, count)| format!("{count} {}", split.name())).collect();
        let digest = Digest::from_bytes(listed.as_bytes()).to_short_hex();
        Ok(Self {
            games,
            description: format!("{}; digest {digest}", counts.join(", ")),
            leaked_game,
        })
    }
}

/// The games of one rung.
pub(crate) struct Games {
    seed: Seed,
    /// Shuffled by the seed. Without them, games are generated.
    official: Option<BTreeMap<(Split, TaskType), Vec<NamedGame>>>,
}

/// A slice of a split: for each type in `tasks`, the games from `skip` up to `end`.
pub(crate) struct Pool {
    games: Arc<Games>,
    split: Split,
    tasks: Vec<TaskType>,
    skip: u64,
    end: u64,
    sealed: bool,
}

impl Games {
    pub(crate) fn new(dataset: Option<&Dataset>, seed: Seed) -> Arc<Self> {
        let mut official = dataset.map(|dataset| dataset.games.clone());
        for games in official.iter_mut().flat_map(BTreeMap::values_mut) {
            games.sort_by_cached_key(|named| seed.derive_child(&named.id).to_stream().next_u64());
        }
        Arc::new(Self { seed, official })
    }

    fn count_games(&self, split: Split, task: TaskType) -> u64 {
        match (&self.official, split) {
            (Some(games), _) => games.get(&(split, task)).map_or(0, |games| games.len() as u64),
            (None, Split::Train | Split::ValidTrain) => GENERATED_TRAINING,
            (None, Split::ValidSeen | Split::ValidUnseen) => u32::MAX.into(),
        }
    }

    fn get_game(&self, split: Split, task: TaskType, index: u64) -> NamedGame {
        if let Some(games) = &self.official {
            return games[&(split, task)][index as usize].clone();
        }
        let id = format!("generated/{}/{task}/{index}", split.name());
        let rooms = if split == Split::ValidUnseen { Rooms::Unseen } else { Rooms::Seen };
        NamedGame { game: household(self.seed.derive_child(&id), rooms, task), id }
    }

    fn create_pool(self: &Arc<Self>, split: Split, tasks: &[TaskType]) -> Pool {
        let (games, tasks) = (self.clone(), tasks.to_vec());
        Pool { games, split, tasks, skip: 0, end: u64::MAX, sealed: false }
    }

    /// Returns the pool of `train` games.
    pub(crate) fn create_training_pool(self: &Arc<Self>, tasks: &[TaskType]) -> Pool {
        self.create_pool(Split::Train, tasks)
    }

    /// Returns the pool of `valid_train` games.
    pub(crate) fn create_discovery_pool(self: &Arc<Self>, tasks: &[TaskType]) -> Pool {
        self.create_pool(Split::ValidTrain, tasks)
    }

    /// Returns the pool of the first `games_per_type` games of each type in `valid_seen`.
    pub(crate) fn create_admission_pool(
        self: &Arc<Self>,
        tasks: &[TaskType],
        games_per_type: u64,
    ) -> Pool {
        Pool { end: games_per_type, ..self.create_pool(Split::ValidSeen, tasks) }
    }

    /// Returns the sealed pool of the remaining `valid_seen` games.
    pub(crate) fn create_seen_pool(self: &Arc<Self>, tasks: &[TaskType], admission: u64) -> Pool {
        Pool { skip: admission, sealed: true, ..self.create_pool(Split::ValidSeen, tasks) }
    }

    /// Returns the sealed pool of `valid_unseen` games.
    pub(crate) fn create_unseen_pool(self: &Arc<Self>, tasks: &[TaskType]) -> Pool {
        Pool { sealed: true, ..self.create_pool(Split::ValidUnseen, tasks) }
    }

    /// Returns up to `games_per_type` development games of `task`: `valid_train`, then `train`.
    pub(crate) fn collect_development_games(
        self: &Arc<Self>,
        task: TaskType,
        games_per_type: u32,
    ) -> Vec<Game> {
        let pools = [self.create_discovery_pool(&[task]), self.create_training_pool(&[task])];
        pools.iter().flat_map(Pool::iter_unsealed).take(games_per_type as usize).collect()
    }
}

impl Pool {
    fn count_games(&self, task: TaskType) -> u64 {
        self.games.count_games(self.split, task).min(self.end).saturating_sub(self.skip)
    }

    pub(crate) fn len(&self) -> u64 {
        self.tasks.iter().map(|&task| self.count_games(task)).sum()
    }

    /// Returns the game at `index`. Types are interleaved, so every prefix is maximally balanced.
    pub(crate) fn get_entry(&self, mut index: u64) -> Option<PoolEntry> {
        let mut round = 0;
        loop {
            let remaining_tasks: Vec<_> =
                self.tasks.iter().filter(|&&task| self.count_games(task) > round).collect();
            let rounds = remaining_tasks.iter().map(|&&task| self.count_games(task)).min()? - round;
            let type_count = remaining_tasks.len() as u64;
            if index < rounds * type_count {
                let task = *remaining_tasks[(index % type_count) as usize];
                let named =
                    self.games.get_game(self.split, task, self.skip + round + index / type_count);
                return Some(if self.sealed {
                    PoolEntry::Sealed(SealedGame(named))
                } else {
                    PoolEntry::Unsealed(named)
                });
            }
            (index, round) = (index - rounds * type_count, round + rounds);
        }
    }

    /// Iterates over the games. A pool of confirmation games yields none.
    pub(crate) fn iter_unsealed(&self) -> impl Iterator<Item = Game> {
        (0..).map_while(|index| match self.get_entry(index)? {
            PoolEntry::Unsealed(named) => Some(named.game),
            PoolEntry::Sealed(_) => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn collect_ids(pool: &Pool) -> Vec<String> {
        let get_id = |(PoolEntry::Unsealed(named) | PoolEntry::Sealed(SealedGame(named)))| named.id;
        (0..).map_while(|index| pool.get_entry(index)).map(get_id).collect()
    }

    #[test]
    fn admission_and_confirmation_pools_partition_split() {
        let tasks = [TaskType::Heat, TaskType::Cool, TaskType::Clean];
        let games = tasks.into_iter().zip([5, 1, 3]).map(|(task, count)| {
            let game = household(Seed::new("pools"), Rooms::Seen, task);
            let build_named_game =
                |index| NamedGame { id: format!("{task}/{index}"), game: game.clone() };
            ((Split::ValidSeen, task), (0..count).map(build_named_game).collect())
        });
        let dataset =
            Dataset { games: games.collect(), description: String::new(), leaked_game: None };
        let games = Games::new(Some(&dataset), Seed::new("pools"));
        let [admission, seen] =
            [games.create_admission_pool(&tasks, 2), games.create_seen_pool(&tasks, 2)]
                .map(|pool| collect_ids(&pool));
        assert_eq!((admission.len(), seen.len()), (5, 4));
        assert_eq!(admission.iter().chain(&seen).collect::<BTreeSet<_>>().len(), 9);
    }

    #[test]
    fn confirmation_games_stay_sealed_without_admitted_schema() {
        let games = Games::new(None, Seed::new("pools"));
        for pool in
            [games.create_seen_pool(&TaskType::ALL, 8), games.create_unseen_pool(&TaskType::ALL)]
        {
            assert_eq!(pool.iter_unsealed().count(), 0);
            let Some(PoolEntry::Sealed(sealed)) = pool.get_entry(0) else {
                panic!("expected a sealed game")
            };
            assert!(sealed.unseal_game(std::iter::empty()).is_none());
        }
    }
}
