//! Stage implementations. Every command is selected from the admissible ones, never constructed.

use rungs_packet::text_game::{SearchPrior, Stage};

use crate::order::{build_cost_function, estimate_probability};
use crate::room::{
    Receptacle, Room, find_approach_command, find_command, parse_kind, parse_place_command,
    parse_take_command,
};
use crate::task::Task;

/// A stage's result for one turn.
pub(crate) enum StageAction<'a> {
    /// Send this command, and call the stage again on the next turn.
    Continue(&'a str),
    /// Send this command, which completes the stage.
    Finish(&'a str),
    /// The stage is already complete.
    Done,
}

/// The state that persists across the stages of one game.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    /// Objects that were placed, and must not be taken again.
    delivered: Vec<String>,
    /// The receptacle that contains them. Subsequent objects are placed in the same one.
    destination: Option<String>,
    /// Receptacles that did not accept a held object that the task does not need.
    incompatible: Vec<String>,
}

/// The inputs of a stage for one turn.
pub(crate) struct StageContext<'s, 'a> {
    pub task: &'s Task,
    pub room: &'s Room,
    pub order: &'s SearchPrior,
    pub admissible: &'s [&'a str],
}

impl<'s, 'a> StageContext<'s, 'a> {
    /// Returns the next action of `stage`, or `None` if it cannot be completed in this game.
    pub(crate) fn advance_stage(
        &self,
        stage: Stage,
        progress: &mut Progress,
    ) -> Option<StageAction<'a>> {
        match stage {
            Stage::Find => self.run_find_stage(progress),
            Stage::Take if self.room.held.is_some() => Some(StageAction::Done),
            Stage::Take => self.find_take_command(progress).map(StageAction::Finish),
            Stage::Reach => self.run_reach_stage(progress),
            Stage::ApplyFridge => self.run_apply_stage("fridge"),
            Stage::ApplyMicrowave => self.run_apply_stage("microwave"),
            Stage::ApplySinkbasin => self.run_apply_stage("sinkbasin"),
            Stage::Use => self.find_use_command().map(StageAction::Finish),
            Stage::Place => self.run_place_stage(progress),
        }
    }

    fn is_required_object(&self, object: &str, progress: &Progress) -> bool {
        parse_kind(object) == self.task.object
            && !progress.delivered.iter().any(|delivered| delivered == object)
    }

    fn select_command(&self, predicate: impl Fn(&str) -> bool) -> Option<&'a str> {
        self.admissible.iter().copied().find(|text| predicate(text))
    }

    fn find_take_command(&self, progress: &Progress) -> Option<&'a str> {
        self.select_command(|text| {
            parse_take_command(text)
                .is_some_and(|(object, _)| self.is_required_object(object, progress))
        })
    }

    fn find_use_command(&self) -> Option<&'a str> {
        self.select_command(|text| {
            text.strip_prefix("use ").map(parse_kind) == Some(&self.task.target)
        })
    }

    fn approach_receptacle(&self, receptacle: &Receptacle) -> Option<StageAction<'a>> {
        find_approach_command(receptacle, self.admissible).map(StageAction::Continue)
    }

    /// Returns the receptacle matching `predicate` with the lowest step cost; the first on a tie.
    fn find_nearest_receptacle(
        &self,
        predicate: impl Fn(&Receptacle) -> bool,
    ) -> Option<&'s Receptacle> {
        self.find_min_receptacle(predicate, |first| build_cost_function(self.order, &first.kind))
    }

    /// Maximizes the probability of finding `object` per step, to minimize expected search cost.
    fn find_most_probable_receptacle(
        &self,
        object: &str,
        predicate: impl Fn(&Receptacle) -> bool,
    ) -> Option<&'s Receptacle> {
        self.find_min_receptacle(predicate, |first| {
            let compute_cost = build_cost_function(self.order, &first.kind);
            let probability = estimate_probability(self.order, self.task, object, first);
            move |receptacle| compute_cost(receptacle) / probability
        })
    }

    /// `scorer` receives the first receptacle of each type, so its priors are looked up only once.
    fn find_min_receptacle<S: Fn(&Receptacle) -> f64>(
        &self,
        predicate: impl Fn(&Receptacle) -> bool,
        scorer: impl Fn(&Receptacle) -> S,
    ) -> Option<&'s Receptacle> {
        let matching: Vec<_> =
            self.room.receptacles.iter().filter(|receptacle| predicate(receptacle)).collect();
        let scored = matching.chunk_by(|left, right| left.kind == right.kind).flat_map(|group| {
            let compute_score = scorer(group[0]);
            group.iter().map(move |&receptacle| (compute_score(receptacle), receptacle))
        });
        scored.min_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, receptacle)| receptacle)
    }

    fn run_find_stage(&self, progress: &mut Progress) -> Option<StageAction<'a>> {
        match &self.room.held {
            // A held object at this point can only have been taken by the base policy.
            Some(held) if self.is_required_object(held, progress) => {
                return Some(StageAction::Done);
            }
            Some(_) => return self.drop_held_object(progress),
            None if self.find_take_command(progress).is_some() => return Some(StageAction::Done),
            None => {}
        }
        let known = self.find_nearest_receptacle(|receptacle| {
            receptacle
                .portable
                .iter()
                .flatten()
                .any(|object| self.is_required_object(object, progress))
        });
        let find_uninspected = || {
            self.find_most_probable_receptacle(&self.task.object, |receptacle| {
                receptacle.portable.is_none()
            })
        };
        self.approach_receptacle(known.or_else(find_uninspected)?)
    }

    fn drop_held_object(&self, progress: &mut Progress) -> Option<StageAction<'a>> {
        if let Some(command) = self.select_command(|text| parse_place_command(text).is_some()) {
            return Some(StageAction::Continue(command));
        }
        let is_open_and_adjacent =
            |receptacle: &&Receptacle| receptacle.is_adjacent && receptacle.closed == Some(false);
        let incompatible = self.room.receptacles.iter().filter(is_open_and_adjacent);
        progress.incompatible.extend(incompatible.map(|receptacle| receptacle.name.clone()));
        let held = self.room.held.as_ref()?;
        let is_untried =
            |receptacle: &Receptacle| !progress.incompatible.contains(&receptacle.name);
        let origin = self.find_nearest_receptacle(|receptacle| {
            is_untried(receptacle)
                && receptacle.portable.iter().flatten().any(|object| object == held)
        });
        self.approach_receptacle(
            origin.or_else(|| self.find_most_probable_receptacle(parse_kind(held), is_untried))?,
        )
    }

    fn find_target_receptacle(&self, progress: &Progress) -> Option<&'s Receptacle> {
        self.find_nearest_receptacle(|receptacle| match &progress.destination {
            Some(name) => receptacle.name == *name,
            None => receptacle.kind == self.task.target,
        })
    }

    fn run_reach_stage(&self, progress: &Progress) -> Option<StageAction<'a>> {
        let target = &self.task.target;
        let receptacle = match self.find_target_receptacle(progress) {
            Some(receptacle) => receptacle,
            None => self
                .find_nearest_receptacle(|receptacle| {
                    receptacle.usable.iter().any(|object| parse_kind(object) == target)
                })
                .or_else(|| {
                    self.find_most_probable_receptacle(target, |receptacle| {
                        receptacle.closed.is_none()
                    })
                })?,
        };
        if receptacle.is_adjacent || self.find_use_command().is_some() {
            return Some(StageAction::Done);
        }
        self.approach_receptacle(receptacle)
    }

    fn run_apply_stage(&self, appliance: &str) -> Option<StageAction<'a>> {
        let appliances =
            self.room.receptacles.iter().filter(|receptacle| receptacle.kind == appliance);
        let receptacle = appliances.min_by_key(|receptacle| !receptacle.is_adjacent)?;
        if !receptacle.is_adjacent {
            return self.approach_receptacle(receptacle);
        }
        let uses_appliance =
            |text: &str| text.split_once(" with ").is_some_and(|parts| parts.1 == receptacle.name);
        self.select_command(uses_appliance).map(StageAction::Finish)
    }

    fn run_place_stage(&self, progress: &mut Progress) -> Option<StageAction<'a>> {
        let target = self.find_target_receptacle(progress)?;
        if let Some(open) = find_command(self.admissible, "open ", &target.name) {
            return Some(StageAction::Continue(open));
        }
        let command =
            self.select_command(|text| parse_place_command(text) == Some(&target.name))?;
        progress.delivered.extend(self.room.held.clone());
        progress.destination = Some(target.name.clone());
        Some(StageAction::Finish(command))
    }
}
