//! The built-in environments of `extend`. Five need memory, and two are controls that do not.

use super::model::{Categorical, Model, Names, ObservedState, Step, make_index_labels};

const DISCOUNT: f64 = 0.95;

type Task = (&'static str, fn() -> Model);

const TASKS: [Task; 7] = [
    ("noisy-sensor", build_noisy_sensor),
    ("cue-corridor", build_cue_corridor),
    ("detour", build_detour),
    ("aliased-maze", build_aliased_maze),
    ("delayed-recall", build_delayed_recall),
    ("weather", build_weather),
    ("inventory", build_inventory),
];

/// Returns the names of the built-in environments.
pub fn list_task_names() -> [&'static str; TASKS.len()] {
    TASKS.map(|(name, _)| name)
}

/// Builds the built-in environment `name`, if there is one. Case is ignored.
pub fn build_task(name: &str) -> Option<Model> {
    TASKS.iter().find(|task| task.0.eq_ignore_ascii_case(name)).map(|(_, build)| build())
}

/// The next state, or `None` if the episode terminates; the reward; and the probability.
type Branch = (Option<u32>, f64, f64);

/// The definition of a task. Its observation depends only on the state that is entered.
struct Definition<'a> {
    state_count: u32,
    actions: &'a [&'a str],
    observations: &'a [&'a str],
    /// The equally likely start states.
    start: &'a [u32],
    /// Returns the observations of a state, with their probabilities.
    emit: &'a dyn Fn(u32) -> Vec<(u32, f64)>,
    /// Returns the results of an action in a state.
    advance: &'a dyn Fn(u32, u32) -> Vec<Branch>,
}

impl Definition<'_> {
    /// Builds the model. It has an additional state and observation, `end`, if it can terminate.
    fn build_model(&self) -> Model {
        let Self { state_count, actions, observations, start, emit, advance } = *self;
        let can_terminate = (0..state_count).any(|state| {
            let mut branches = (0..actions.len() as u32).flat_map(|action| advance(state, action));
            branches.any(|branch| branch.0.is_none())
        });
        let to_labels = |labels: &[&str]| labels.iter().map(ToString::to_string).collect();
        let mut names = Names {
            states: make_index_labels(state_count),
            actions: to_labels(actions),
            observations: to_labels(observations),
        };
        if can_terminate {
            names.states.push("end".into());
            names.observations.push("end".into());
        }
        let end = ObservedState { state: state_count, observation: observations.len() as u32 };
        let enter_state = |state: u32| {
            let emissions = emit(state).into_iter();
            emissions.map(|(observation, p)| (ObservedState { state, observation }, p)).collect()
        };
        let start = Categorical::new(start.iter().flat_map::<Vec<_>, _>(|&s| enter_state(s)));
        let mut model = Model::new(names, start, false, |state, action| {
            let branches =
                if state == end.state { vec![(None, 0.0, 1.0)] } else { advance(state, action) };
            let expand_branch = |(next, reward, probability): Branch| {
                let entered = next.map_or_else(|| vec![(end, 1.0)], enter_state).into_iter();
                entered.map(move |(to, p)| (Step { to, reward, ticks: 1 }, probability * p))
            };
            branches.into_iter().flat_map(expand_branch).collect()
        });
        model.discount = Some(DISCOUNT);
        model.terminal_state = can_terminate.then_some(end.state);
        model
    }
}

fn move_to(state: u32) -> Vec<Branch> {
    vec![(Some(state), 0.0, 1.0)]
}

/// Ends the episode with the first of `rewards` if `is_correct`, and otherwise with the second.
fn score_choice(is_correct: bool, rewards: [f64; 2]) -> Vec<Branch> {
    vec![(None, rewards[usize::from(!is_correct)], 1.0)]
}

/// One of three parts is faulty. A test costs 1 and names it with probability 0.7. Replacing the
/// faulty part earns 20, and replacing another costs 40.
fn build_noisy_sensor() -> Model {
    // The state is the faulty part, plus 3 after the first test.
    Definition {
        state_count: 6,
        actions: &["test", "replace-a", "replace-b", "replace-c"],
        observations: &["alarm-a", "alarm-b", "alarm-c", "untested"],
        start: &[0, 1, 2],
        emit: &|state| match state {
            0..3 => vec![(3, 1.0)],
            _ => (0..3).map(|part| (part, if part == state % 3 { 0.7 } else { 0.15 })).collect(),
        },
        advance: &|state, action| match action {
            0 => vec![(Some(state % 3 + 3), -1.0, 1.0)],
            _ => score_choice(action - 1 == state % 3, [20.0, -40.0]),
        },
    }
    .build_model()
}

/// The first cell shows a colour. After four identical cells, it determines the rewarded turn.
fn build_cue_corridor() -> Model {
    const JUNCTION: u32 = 5;
    // The state is twice the position, plus the colour.
    Definition {
        state_count: 2 * (JUNCTION + 1),
        actions: &["left", "right", "forward"],
        observations: &["red", "blue", "corridor", "junction"],
        start: &[0, 1],
        emit: &|state| match state / 2 {
            0 => vec![(state, 1.0)],
            JUNCTION => vec![(3, 1.0)],
            _ => vec![(2, 1.0)],
        },
        advance: &|state, action| match (state / 2, action) {
            (JUNCTION, 0 | 1) => score_choice(action == state % 2, [1.0, -1.0]),
            (0..JUNCTION, 2) => move_to(state + 2),
            _ => move_to(state),
        },
    }
    .build_model()
}

/// The doors are two cells east of the start. The sign that names the rewarded one is two cells
/// west of it.
fn build_detour() -> Model {
    const DOORS: u32 = 4;
    // The state is twice the position from the west, plus the rewarded door.
    Definition {
        state_count: 2 * (DOORS + 1),
        actions: &["open-left", "open-right", "west", "east"],
        observations: &["sign-left", "sign-right", "passage", "hall", "porch", "doors"],
        start: &[4, 5],
        emit: &|state| vec![(if state < 2 { state } else { state / 2 + 1 }, 1.0)],
        advance: &|state, action| match (state / 2, action) {
            (DOORS, 0 | 1) => score_choice(action == state % 2, [1.0, -1.0]),
            (1.., 2) => move_to(state - 2),
            (0..DOORS, 3) => move_to(state + 2),
            _ => move_to(state),
        },
    }
    .build_model()
}

/// The agent starts in a random cell, and observes only the directions in which it can move.
fn build_aliased_maze() -> Model {
    const GRID: [&[u8; 5]; 3] = [b"...#G", b".#.#.", b".#..."];
    const OFFSETS: [(isize, isize); 4] = [(-1, 0), (0, 1), (1, 0), (0, -1)];
    let cells = (0..GRID.len()).flat_map(|row| (0..5).map(move |column| (row, column)));
    let cells: Vec<_> = cells.filter(|&(row, column)| GRID[row][column] == b'.').collect();
    let find_neighbor = |state: u32, action: usize| {
        let ((row, column), (down, right)) = (cells[state as usize], OFFSETS[action]);
        let (row, column) = (row.checked_add_signed(down)?, column.checked_add_signed(right)?);
        (*GRID.get(row)?.get(column)? != b'#').then_some((row, column))
    };
    let states: Vec<u32> = (0..cells.len() as u32).collect();
    let format_exits = |&state: &u32| -> String {
        let exits = "NESW".char_indices().filter(|exit| find_neighbor(state, exit.0).is_some());
        exits.map(|(_, letter)| letter).collect()
    };
    let exits: Vec<String> = states.iter().map(format_exits).collect();
    let mut observations: Vec<&str> = exits.iter().map(String::as_str).collect();
    observations.sort_unstable();
    observations.dedup();
    Definition {
        state_count: cells.len() as u32,
        actions: &["north", "east", "south", "west"],
        observations: &observations,
        start: &states,
        emit: &|state| {
            vec![(observations.partition_point(|&o| o < &*exits[state as usize]) as u32, 1.0)]
        },
        advance: &|state, action| match find_neighbor(state, action as usize) {
            None => move_to(state),
            Some((row, column)) if GRID[row][column] == b'G' => vec![(None, 1.0, 1.0)],
            Some(next) => move_to(cells.partition_point(|&cell| cell < next) as u32),
        },
    }
    .build_model()
}

/// Twelve random letters are shown, and then a prompt. Naming the first letter there earns 1.
fn build_delayed_recall() -> Model {
    const PROMPT: u32 = 12;
    // The state is three times the step index, plus the first letter.
    Definition {
        state_count: 3 * (PROMPT + 1),
        actions: &["say-a", "say-b", "say-c"],
        observations: &["a", "b", "c", "prompt"],
        start: &[0, 1, 2],
        emit: &|state| match state / 3 {
            0 => vec![(state, 1.0)],
            PROMPT => vec![(3, 1.0)],
            _ => (0..3).map(|letter| (letter, 1.0 / 3.0)).collect(),
        },
        advance: &|state, action| match state / 3 {
            PROMPT => score_choice(action == state % 3, [1.0, 0.0]),
            _ => move_to(state + 3),
        },
    }
    .build_model()
}

/// The hidden weather is persistent, so the history predicts the sky and the harvest. Harvesting is
/// better than resting in any weather, so memory does not help.
fn build_weather() -> Model {
    Definition {
        state_count: 2,
        actions: &["harvest", "rest"],
        observations: &["clear", "cloudy"],
        start: &[0, 1],
        emit: &|state| vec![(state, 0.8), (1 - state, 0.2)],
        advance: &|state, action| {
            let success = [[0.9, 0.5], [0.2, 0.2]][action as usize][state as usize];
            let add_rewards = |(next, p): (u32, f64)| {
                [(Some(next), 1.0, p * success), (Some(next), 0.0, p * (1.0 - success))]
            };
            [(state, 0.95), (1 - state, 0.05)].into_iter().flat_map(add_rewards).collect()
        },
    }
    .build_model()
}

/// An MDP. An order costs 3 and fills the stock to 4 items. One item sells for 2 with probability
/// 0.6, if there is one.
fn build_inventory() -> Model {
    Definition {
        state_count: 5,
        actions: &["wait", "order"],
        observations: &["0", "1", "2", "3", "4"],
        start: &[0, 1, 2, 3, 4],
        emit: &|state| vec![(state, 1.0)],
        advance: &|state, action| match if action == 1 { (4, -3.0) } else { (state, 0.0) } {
            (0, _) => move_to(0),
            (stock, reward) => {
                vec![(Some(stock - 1), reward + 2.0, 0.6), (Some(stock), reward, 0.4)]
            }
        },
    }
    .build_model()
}
