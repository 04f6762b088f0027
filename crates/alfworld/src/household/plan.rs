//! A floor plan: the layout shared by all games generated for one room.

use rand::{RngExt, seq::IndexedRandom};
use rungs_stats::{Seed, Stream};

use super::catalogue::{Item, Room};
use crate::definition::{Receptacle, find_indices, number_names};

/// The probability that a receptacle shares the location of the previous one of its type.
const SHARED_LOCATION_PROBABILITY: f64 = 0.2;
/// The probability that an item starts in the floor plan's default receptacle for that item.
const DEFAULT_RECEPTACLE_PROBABILITY: f64 = 0.4;
/// The probability of accepting each of an item's initial receptacle types, tried in order.
const ACCEPTANCE_PROBABILITY: f64 = 0.5;

pub(super) struct FloorPlan {
    pub room: &'static Room,
    pub receptacles: Vec<Receptacle>,
    /// The furniture type of each receptacle.
    pub kinds: Vec<&'static str>,
    pub location_count: usize,
    /// The index of the receptacle that contains the lamp.
    pub lamp: Option<usize>,
    default_receptacle_seed: Seed,
}

impl FloorPlan {
    /// The agent's initial location, which has no furniture.
    pub(super) const START_LOCATION: usize = 0;

    pub(super) fn new(room: &'static Room, plan_index: u32) -> Self {
        let seed = Seed::new("household").derive_child(room.name).derive_index(plan_index.into());
        let rng = &mut seed.to_stream();
        let (mut receptacles, mut kinds) = (Vec::new(), Vec::new());
        let mut location = Self::START_LOCATION;
        for furniture in room.furniture {
            for instance in 0..rng.random_range(furniture.min_count..=furniture.max_count) {
                location +=
                    usize::from(instance == 0 || !rng.random_bool(SHARED_LOCATION_PROBABILITY));
                kinds.push(furniture.name);
                receptacles.push(Receptacle {
                    name: String::new(),
                    location,
                    openable: rng.random_bool(furniture.openable_probability),
                    starts_open: false,
                    treatment: furniture.treatment,
                });
            }
        }
        receptacles
            .iter_mut()
            .zip(number_names(&kinds))
            .for_each(|(receptacle, name)| receptacle.name = name);
        let lamp_candidates = find_indices(&kinds, |kind| room.lamp_receptacles.contains(kind));
        let lamp = (!lamp_candidates.is_empty()).then(|| *choose_uniform(&lamp_candidates, rng));
        Self {
            room,
            receptacles,
            kinds,
            location_count: location + 1,
            lamp,
            default_receptacle_seed: seed.derive_child("habits"),
        }
    }

    pub(super) fn has_kind(&self, kind: &str) -> bool {
        self.kinds.contains(&kind)
    }

    /// Returns the indices of the receptacles of type `kind`.
    pub(super) fn find_receptacles(&self, kind: &str) -> Vec<usize> {
        find_indices(&self.kinds, |&candidate| candidate == kind)
    }

    /// Returns whether `item` may be placed in furniture of type `kind`.
    pub(super) fn accepts_item(&self, kind: &str, item: &Item) -> bool {
        item.initial_receptacles.contains(&kind) || self.room.universal_receptacles.contains(&kind)
    }

    /// Iterates over the initial receptacle types of `item` in this plan, most probable first.
    pub(super) fn iter_initial_kinds(&self, item: &Item) -> impl Iterator<Item = &'static str> {
        item.initial_receptacles.iter().copied().filter(|kind| self.has_kind(kind))
    }

    /// Samples the initial receptacle of `item`, excluding those of type `excluded_kind`.
    pub(super) fn sample_receptacle(
        &self,
        item: &Item,
        excluded_kind: Option<&str>,
        rng: &mut Stream,
    ) -> usize {
        // `default_rng` is reseeded on every call, so it always selects the same receptacle.
        let default_rng = &mut self.default_receptacle_seed.derive_child(item.name).to_stream();
        let rng = if rng.random_bool(DEFAULT_RECEPTACLE_PROBABILITY) { default_rng } else { rng };
        let candidates: Vec<_> =
            self.iter_initial_kinds(item).filter(|&kind| Some(kind) != excluded_kind).collect();
        let accepted = candidates.iter().find(|_| rng.random_bool(ACCEPTANCE_PROBABILITY));
        let kind = accepted.unwrap_or_else(|| choose_uniform(&candidates, rng));
        *choose_uniform(&self.find_receptacles(kind), rng)
    }
}

pub(super) fn choose_uniform<'a, T>(choices: &'a [T], rng: &mut Stream) -> &'a T {
    choices.choose(rng).expect("`choices` is non-empty for every room in the catalogue")
}
