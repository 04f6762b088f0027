//! Learns the order in which to search receptacles, from exhaustively explored training rooms.
//!
//! The probability that a receptacle contains an object is a rate for the pair of types, divided
//! among the receptacles of that type. Games place the task's object with a different distribution
//! from other objects, so one factor per receptacle type, and one for the task's target, corrects
//! the rate.

use std::collections::{BTreeMap, BTreeSet};

use rungs_packet::text_game::{Player, ReceptaclePrior, SearchPrior, Turn};

use crate::room::{Receptacle, Room, find_approach_command, parse_kind};
use crate::task::Task;

/// The pseudo-count of the prior that an object type has the mean rate of all objects.
const RATE_PRIOR: f64 = 1.0;
/// The pseudo-count of the prior that the task's object is distributed like any other object.
const FACTOR_PRIOR: f64 = 3.0;
/// The default rate for a receptacle type that is absent from the training data.
const DEFAULT_RATE: f64 = 0.05;
const DEFAULT_CLOSED_RATE: f64 = 0.5;

/// A player that visits and opens every receptacle of one room, and then stops.
#[derive(Debug, Default)]
pub struct RoomExplorer {
    task: Option<Task>,
    room: Room,
    /// The receptacles that were closed when first observed.
    closed: BTreeSet<String>,
}

impl Player for RoomExplorer {
    fn choose_command<'a>(&mut self, turn: Turn<'a>) -> Option<&'a str> {
        self.task = self.task.take().or_else(|| Task::from_text(turn.task));
        self.room.update_state(turn.admissible);
        let uninspected =
            self.room.receptacles.iter().filter(|receptacle| receptacle.portable.is_none());
        let next = uninspected.min_by_key(|receptacle| !receptacle.is_adjacent)?;
        if next.is_adjacent {
            self.closed.insert(next.name.clone());
        }
        find_approach_command(next, turn.admissible)
    }
}

fn collect_object_kinds(receptacle: &Receptacle) -> BTreeSet<&str> {
    receptacle
        .portable
        .iter()
        .flatten()
        .chain(&receptacle.usable)
        .map(|name| parse_kind(name))
        .collect()
}

/// Returns `1 / sqrt(n)` for one of `n` receptacles of a type: their total grows sublinearly.
fn compute_exposure(receptacle: &Receptacle) -> f64 {
    1.0 / (receptacle.kind_count as f64).sqrt()
}

#[derive(Debug, Clone, Copy, Default)]
struct RateCounter {
    hits: f64,
    exposure: f64,
}

impl RateCounter {
    fn add_observation(&mut self, hit: bool, exposure: f64) {
        self.hits += f64::from(hit);
        self.exposure += exposure;
    }

    /// Returns the posterior mean under a gamma prior with mean `mean` and pseudo-count `weight`.
    fn estimate_rate(self, mean: f64, weight: f64) -> f64 {
        (self.hits + weight) / (self.exposure + weight / mean)
    }
}

#[derive(Default)]
struct ReceptacleCounters<'t> {
    closed: RateCounter,
    all_objects: RateCounter,
    objects: BTreeMap<&'t str, RateCounter>,
}

/// Learns a search order from `explorers` that have finished their rooms.
pub fn learn_search_order(explorers: &[RoomExplorer]) -> SearchPrior {
    let mut kinds: BTreeMap<&str, ReceptacleCounters<'_>> = BTreeMap::new();
    for explorer in explorers {
        let present: BTreeSet<&str> =
            explorer.room.receptacles.iter().flat_map(collect_object_kinds).collect();
        for receptacle in &explorer.room.receptacles {
            let (counters, contents) =
                (kinds.entry(&*receptacle.kind).or_default(), collect_object_kinds(receptacle));
            counters.closed.add_observation(explorer.closed.contains(&receptacle.name), 1.0);
            for &object in &present {
                counters
                    .all_objects
                    .add_observation(contents.contains(object), compute_exposure(receptacle));
                counters
                    .objects
                    .entry(object)
                    .or_default()
                    .add_observation(contents.contains(object), compute_exposure(receptacle));
            }
        }
    }
    let estimate_priors = |counters: &ReceptacleCounters<'_>| {
        let mean_rate = counters.all_objects.estimate_rate(DEFAULT_RATE, 0.1);
        let estimate_object_rate = |(&object, counter): (&&str, &RateCounter)| {
            (object.into(), counter.estimate_rate(mean_rate, RATE_PRIOR))
        };
        let closed = counters.closed.estimate_rate(DEFAULT_CLOSED_RATE, 0.1);
        ReceptaclePrior {
            closed,
            any: mean_rate,
            things: counters.objects.iter().map(estimate_object_rate).collect(),
            sought: 1.0,
        }
    };
    let places = kinds
        .iter()
        .map(|(&kind, counters)| (kind.to_owned(), estimate_priors(counters)))
        .collect();
    fit_correction_factors(
        SearchPrior { games: explorers.len() as u32, places, target: BTreeMap::new() },
        explorers,
    )
}

/// Fits the correction factors: observed over expected locations of the tasks' objects.
fn fit_correction_factors(mut order: SearchPrior, explorers: &[RoomExplorer]) -> SearchPrior {
    let (mut task_object_counters, mut target) = (BTreeMap::new(), BTreeMap::new());
    for (task, room) in
        explorers.iter().filter_map(|explorer| Some((explorer.task.as_ref()?, &explorer.room)))
    {
        for receptacle in &room.receptacles {
            let counter: &mut RateCounter = if receptacle.kind == task.target {
                target.entry(task.kind).or_default()
            } else {
                task_object_counters.entry(&*receptacle.kind).or_default()
            };
            let expected = estimate_probability(&order, task, &task.object, receptacle);
            counter.add_observation(
                collect_object_kinds(receptacle).contains(&*task.object),
                expected,
            );
        }
    }
    let estimate_factor = |counter: &RateCounter| counter.estimate_rate(1.0, FACTOR_PRIOR);
    for (kind, priors) in &mut order.places {
        priors.sought = task_object_counters.get(&**kind).map_or(1.0, estimate_factor);
    }
    order.target = target.iter().map(|(&kind, counter)| (kind, estimate_factor(counter))).collect();
    order
}

/// Estimates the probability that `receptacle`, or any one of its type, contains `object`.
pub(crate) fn estimate_probability(
    order: &SearchPrior,
    task: &Task,
    object: &str,
    receptacle: &Receptacle,
) -> f64 {
    let priors = order.places.get(&*receptacle.kind);
    let rate = priors.map_or(DEFAULT_RATE, |entry| *entry.things.get(object).unwrap_or(&entry.any));
    let factor = if object != task.object {
        None
    } else if receptacle.kind == task.target {
        order.target.get(&task.kind).copied()
    } else {
        priors.map(|entry| entry.sought)
    };
    rate * factor.unwrap_or(1.0) * compute_exposure(receptacle)
}

/// Returns a function for the expected steps to reach and open a receptacle of type `kind`.
pub(crate) fn build_cost_function(
    order: &SearchPrior,
    kind: &str,
) -> impl Fn(&Receptacle) -> f64 + use<> {
    let closed_rate = order.places.get(kind).map_or(DEFAULT_CLOSED_RATE, |entry| entry.closed);
    move |receptacle| {
        f64::from(!receptacle.is_adjacent) + receptacle.closed.map_or(closed_rate, f64::from)
    }
}
