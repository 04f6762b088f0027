//! A seeded generator of households that follow ALFWorld's rules and need no download.

mod catalogue;
mod plan;

use rand::RngExt;
use rungs_stats::{Seed, Stream};

use self::{
    catalogue::{BATHROOM, BEDROOM, Item, KITCHEN, LIVING_ROOM, Room},
    plan::{FloorPlan, choose_uniform},
};
use crate::{
    Game, TaskType, Wording,
    bit_matrix::BitMatrix,
    definition::{GameDefinition, Goal, Object, Traits, Treatment, find_indices, number_names},
};

const SEEN_PLAN_COUNT: u32 = 24;
const UNSEEN_PLAN_COUNT: u32 = 8;
const LAMP: &str = "desklamp";
const HELP: &str = "Commands: look, inventory, go to R, open R, close R, take O from R, move O to R, \
                    examine R, examine O, use O, clean O with R, heat O with R, cool O with R, \
                    slice O with O.\n";

/// The set of floor plans from which a household is sampled. The two sets are disjoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rooms {
    /// The 24 plans per room type that are used for training and seen evaluation.
    Seen,
    /// Eight held-out plans per room type.
    Unseen,
}

/// Generates a solvable game in the current wording whose initial state does not satisfy the goal.
///
/// `seed` determines the room type (a kitchen, bathroom, bedroom or living room compatible with
/// `task_type`), the floor plan from `rooms`, the task's object and target, one of the two task
/// sentences, and the initial object locations.
pub fn household(seed: Seed, rooms: Rooms, task_type: TaskType) -> Game {
    let rng = &mut seed.to_stream();
    let compatible_rooms: &[&Room] = match task_type {
        TaskType::PickAndPlace | TaskType::PickTwo => {
            &[&KITCHEN, &BATHROOM, &BEDROOM, &LIVING_ROOM]
        }
        TaskType::LookInLight => &[&BEDROOM, &LIVING_ROOM],
        TaskType::Clean => &[&KITCHEN, &KITCHEN, &BATHROOM],
        TaskType::Heat | TaskType::Cool => &[&KITCHEN],
    };
    let room = *choose_uniform(compatible_rooms, rng);
    let plan_index = match rooms {
        Rooms::Seen => rng.random_range(0..SEEN_PLAN_COUNT),
        Rooms::Unseen => SEEN_PLAN_COUNT + rng.random_range(0..UNSEEN_PLAN_COUNT),
    };
    let plan = FloorPlan::new(room, plan_index);
    let task = TaskSpec::sample_task(&plan, task_type, rng);
    let placements = sample_placements(&plan, &task, rng);
    Game::new(build_definition(plan, &task, &placements, rng))
}

/// The parameters of a generated task.
struct TaskSpec {
    task_type: TaskType,
    item: &'static Item,
    /// The target furniture type, or the lamp for `LookInLight`.
    target: &'static str,
    required_traits: Traits,
    count: usize,
}

impl TaskSpec {
    fn sample_task(plan: &FloorPlan, task_type: TaskType, rng: &mut Stream) -> Self {
        let treatment = match task_type {
            TaskType::Clean => Some(Treatment::Clean),
            TaskType::Heat => Some(Treatment::Heat),
            TaskType::Cool => Some(Treatment::Cool),
            _ => None,
        };
        let required = treatment.map_or(Traits::NONE, Treatment::get_required_traits);
        let mut choices = Vec::new();
        for item in plan.room.items.iter().filter(|item| item.traits.has_all(required)) {
            if task_type == TaskType::LookInLight {
                choices.push((item, LAMP));
                continue;
            }
            // The item needs an initial receptacle type other than the target.
            let targets =
                plan.room.furniture.iter().map(|furniture| furniture.name).filter(|&target| {
                    plan.has_kind(target)
                        && plan.accepts_item(target, item)
                        && plan.iter_initial_kinds(item).any(|kind| kind != target)
                });
            choices.extend(targets.map(|target| (item, target)));
        }
        let &(item, target) = choose_uniform(&choices, rng);
        let goal_traits =
            treatment.map_or(Traits::NONE, |treatment| treatment.apply_to_traits(required));
        Self {
            task_type,
            item,
            target,
            required_traits: goal_traits,
            count: 1 + usize::from(task_type == TaskType::PickTwo),
        }
    }

    fn sample_task_text(&self, rng: &mut Stream) -> String {
        let (item, target) = (self.item.name, self.target);
        let format_treatment_tasks = |adjective: &str, verb: &str| {
            [
                format!("put a {adjective} {item} in {target}."),
                format!("{verb} some {item} and put it in {target}."),
            ]
        };
        let sentences = match self.task_type {
            TaskType::PickAndPlace => {
                [format!("put a {item} in {target}."), format!("put some {item} on {target}.")]
            }
            TaskType::LookInLight => [
                format!("look at {item} under the {target}."),
                format!("examine the {item} with the {target}."),
            ],
            TaskType::Clean => format_treatment_tasks("clean", "clean"),
            TaskType::Heat => format_treatment_tasks("hot", "heat"),
            TaskType::Cool => format_treatment_tasks("cool", "cool"),
            TaskType::PickTwo => [
                format!("put two {item} in {target}."),
                format!("find two {item} and put them in {target}."),
            ],
        };
        choose_uniform(&sentences, rng).clone()
    }
}

/// An object and the index of its initial receptacle.
struct Placement {
    item: &'static Item,
    receptacle: usize,
}

/// Samples the initial object placements. No instance of the item of `task` starts at its target.
fn sample_placements(plan: &FloorPlan, task: &TaskSpec, rng: &mut Stream) -> Vec<Placement> {
    static DESK_LAMP: Item =
        Item { name: LAMP, traits: Traits::TOGGLEABLE, initial_receptacles: &[] };
    let mut placements: Vec<_> = plan
        .lamp
        .map(|receptacle| Placement { item: &DESK_LAMP, receptacle })
        .into_iter()
        .collect();
    for item in plan.room.items {
        let is_task_item = item.name == task.item.name;
        let min_count = if is_task_item { task.count as u32 } else { 0 };
        for _ in 0..rng.random_range(min_count..=3) {
            let receptacle = plan.sample_receptacle(item, is_task_item.then_some(task.target), rng);
            placements.push(Placement { item, receptacle });
        }
    }
    placements.sort_by_key(|placement| placement.item.name);
    placements
}

fn build_definition(
    plan: FloorPlan,
    task: &TaskSpec,
    placements: &[Placement],
    rng: &mut Stream,
) -> GameDefinition {
    let mut inside = BitMatrix::new(plan.receptacles.len(), placements.len());
    let mut fits = inside.clone();
    let mut lying = BitMatrix::new(plan.location_count, placements.len());
    for (object, placement) in placements.iter().enumerate() {
        inside.insert(placement.receptacle, object);
        lying.insert(plan.receptacles[placement.receptacle].location, object);
        for receptacle in find_indices(&plan.kinds, |kind| plan.accepts_item(kind, placement.item))
        {
            fits.insert(receptacle, object);
        }
    }
    let find_by_name = |name| find_indices(placements, |placement| placement.item.name == name);
    let objects = find_by_name(task.item.name);
    let goal = match task.task_type {
        TaskType::LookInLight => Goal::Light { objects, lamps: find_by_name(LAMP) },
        _ => {
            let targets = plan.find_receptacles(task.target);
            Goal::Place { objects, needed: task.required_traits, count: task.count, targets }
        }
    };
    let names =
        number_names(&placements.iter().map(|placement| placement.item.name).collect::<Vec<_>>());
    let build_object = |(name, placement): (_, &Placement)| Object {
        name,
        traits: placement.item.traits,
        contents: Vec::new(),
    };
    GameDefinition {
        wording: Wording::Current,
        help: Some(HELP.to_owned()),
        task: task.sample_task_text(rng),
        task_type: task.task_type,
        goal,
        locations: number_names(&vec!["loc"; plan.location_count]),
        start: FloorPlan::START_LOCATION,
        receptacles: plan.receptacles,
        objects: names.into_iter().zip(placements).map(build_object).collect(),
        inside,
        lying,
        fits,
    }
}
