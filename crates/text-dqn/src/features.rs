//! Turns text into hashed features. A change here needs a new checkpoint format.

use std::collections::VecDeque;

use rand::Rng;
use rungs_packet::text_game::Turn;
use rungs_stats::Seed;

/// The number of weight rows: the commands' bias, the state's bias, and then the embeddings.
pub(crate) const ROW_COUNT: usize = 8192;
/// The number of recent observations in the network's input.
const OBSERVATION_WINDOW: usize = 3;
/// Verbs of commands that do not change the game state.
const READ_ONLY_VERBS: [&str; 4] = ["examine", "help", "inventory", "look"];

/// The index of a weight row.
pub(crate) type Feature = u16;

fn hash_to_feature(hash: Seed) -> Feature {
    2 + (hash.to_stream().next_u32() % (ROW_COUNT as u32 - 2)) as Feature
}

/// The feature encoding of one turn.
#[derive(Debug, Default)]
pub(crate) struct EncodedTurn {
    pub state: Vec<Feature>,
    features: Vec<Feature>,
    end_offsets: Vec<u32>,
}

impl EncodedTurn {
    /// Returns the features of the admissible command at `index`.
    pub(crate) fn get_command_features(&self, index: usize) -> &[Feature] {
        let start = index.checked_sub(1).map_or(0, |previous| self.end_offsets[previous]);
        &self.features[start as usize..self.end_offsets[index] as usize]
    }

    pub(crate) fn iter_command_features(&self) -> impl Iterator<Item = &[Feature]> {
        (0..self.end_offsets.len()).map(|index| self.get_command_features(index))
    }
}

/// A parsed command, and its relation to the task.
pub(crate) struct Command {
    verb: Seed,
    /// Each word that precedes a number, hashed with the verb and its index.
    nouns: Vec<Seed>,
    /// The verb and each noun's role: not in the task, its last word, or another of its words.
    pub shape: Seed,
    /// Whether it goes to, takes, treats or uses an entity of the task, or places it at the target.
    pub relevant: bool,
    pub is_read_only: bool,
}

impl Command {
    pub(crate) fn from_text(text: &str, task: &[&str]) -> Self {
        let mut tokens = text.split(' ');
        let mut last = tokens.next().unwrap_or_default();
        // The current and legacy placement verbs share their weights.
        let name = if last == "put" { "move" } else { last };
        let verb = Seed::new(name);
        let (mut nouns, mut shape, mut in_task) = (Vec::new(), verb, Vec::new());
        for word in tokens {
            if word.starts_with(|first: char| first.is_ascii_digit()) {
                let role = u64::from(task.contains(&last)) + u64::from(task.last() == Some(&last));
                shape = shape.derive_index(role);
                in_task.push(role > 0);
                nouns.push(verb.derive_index(nouns.len() as u64).derive_child(last));
            }
            last = word;
        }
        let relevant = match name {
            "open" | "close" => false,
            "move" => in_task == [true, true],
            _ => in_task.first() == Some(&true),
        };
        Self { verb, nouns, shape, relevant, is_read_only: READ_ONLY_VERBS.contains(&name) }
    }
}

pub(crate) fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

/// The observation and action history of one episode.
///
/// The output of a read-only command adds no information, so it is not stored and cannot evict an
/// observation from the window.
#[derive(Debug, Default)]
pub(crate) struct History {
    /// The words of recent observations, newest first.
    recent: VecDeque<Vec<Seed>>,
    /// Each action so far, as its text and its shape.
    actions: Vec<(Seed, Seed)>,
    last_was_read_only: bool,
}

impl History {
    pub(crate) fn encode_turn(&mut self, turn: Turn<'_>) -> EncodedTurn {
        if !self.last_was_read_only {
            self.recent.truncate(OBSERVATION_WINDOW - 1);
            self.recent.push_front(split_words(turn.observation).map(Seed::new).collect());
        }
        let task: Vec<&str> = split_words(turn.task).collect();
        let task_words: Vec<Seed> = task.iter().map(|word| Seed::new(word)).collect();
        let mut encoded = EncodedTurn {
            end_offsets: Vec::with_capacity(turn.admissible.len()),
            ..EncodedTurn::default()
        };
        let mut state = Vec::new();
        let mut add_state_feature =
            |field: u64, value: Seed| state.push(hash_to_feature(value.derive_index(field)));
        task_words.iter().for_each(|&word| add_state_feature(0, word));
        for (age, observation) in self.recent.iter().enumerate() {
            observation.iter().for_each(|&word| add_state_feature(1 + u64::from(age > 0), word));
        }
        self.actions.iter().for_each(|&(_, shape)| add_state_feature(3, shape));
        self.actions.last().into_iter().for_each(|&(_, shape)| add_state_feature(4, shape));
        for &text in turn.admissible {
            let command = Command::from_text(text, &task);
            add_state_feature(5, command.shape);
            let text = Seed::new(text);
            let repeated = u64::from(self.actions.iter().any(|&(sent, _)| sent == text));
            let is_shape_repeated = self.actions.iter().any(|&(_, shape)| shape == command.shape);
            let history_features = [
                command.verb.derive_child("again").derive_index(repeated),
                command.shape.derive_index(repeated + u64::from(is_shape_repeated)),
            ];
            encoded.features.extend(
                history_features
                    .into_iter()
                    .chain(command.nouns.iter().copied())
                    .map(hash_to_feature),
            );
            // Feature crosses of the noun with task words can encode where an object is located.
            if let Some(&noun) = command.nouns.first() {
                let crossed =
                    task.iter().filter(|word| word.len() > 4).map(|word| noun.derive_child(word));
                encoded.features.extend(crossed.map(hash_to_feature));
            }
            encoded.end_offsets.push(encoded.features.len() as u32);
        }
        state.sort_unstable();
        state.dedup();
        // A replay buffer holds up to a million encoded turns.
        state.shrink_to_fit();
        encoded.features.shrink_to_fit();
        EncodedTurn { state, ..encoded }
    }

    /// Records the command that was sent.
    pub(crate) fn record_command(&mut self, text: &str, task: &str) -> Command {
        let command = Command::from_text(text, &split_words(task).collect::<Vec<_>>());
        self.last_was_read_only = command.is_read_only;
        if !command.is_read_only {
            self.actions.push((Seed::new(text), command.shape));
        }
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shape_depends_on_roles_not_names_or_syntax() {
        let compute_shape = |text, task| History::default().record_command(text, task).shape;
        let placing = compute_shape("move mug 1 to desk 2", "put a mug in desk.");
        assert_eq!(placing, compute_shape("put pen 3 in/on safe 1", "put some pen on safe."));
        assert_ne!(placing, compute_shape("move mug 1 to shelf 2", "put a mug in desk."));
    }

    #[test]
    fn read_only_command_preserves_state_features() {
        let build_turn =
            |observation| Turn { task: "put a mug in desk.", observation, admissible: &[] };
        let mut history = History::default();
        let first = history.encode_turn(build_turn("You see a desk 1.")).state;
        history.record_command("inventory", "");
        assert_eq!(first, history.encode_turn(build_turn("You are not carrying anything.")).state);
        history.record_command("go to desk 1", "");
        assert_ne!(first, history.encode_turn(build_turn("You arrive at desk 1.")).state);
    }
}
