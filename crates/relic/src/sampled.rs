//! RELIC on Wilson intervals, for each trial allocation strategy.
//!
//! The active variant tests them repeatedly, so its error rate is empirical and not proved.

use rungs_packet::relic::{Evidence, Order, Reason, Relic, Request, Verdict, cell_name};
use rungs_packet::{Component, Fault, Input, Step, Uncertainty};
use rungs_stats::{Interval, Level, wilson};

use crate::cells::{compute_verdict, find_best_actions};
use crate::range::build_estimate;
use crate::{ValidatedSettings, Variant};

pub(crate) struct Sampled {
    validated: ValidatedSettings,
    cell_level: Level,
    action_count: u32,
    range: [f64; 2],
    cells: Vec<Cell>,
}

struct Cell {
    name: String,
    trials: u32,
    sum: f64,
}

impl Sampled {
    pub(crate) fn new(validated: &ValidatedSettings) -> Self {
        Self {
            validated: validated.clone(),
            cell_level: validated.0.level,
            action_count: 0,
            range: [0.0, 1.0],
            cells: vec![],
        }
    }

    /// Requests trials of every action, for each context and count.
    fn request_trials(&self, counts: impl Iterator<Item = (u32, u32)>) -> Step<Relic> {
        let build_orders = |(context, trials)| {
            (0..self.action_count).map(move |action| Order { context, action, trials })
        };
        Step::Request(Request::Trials { orders: counts.flat_map(build_orders).collect() })
    }

    /// Returns the interval of `cell` in normalized rewards. It is conservative for rewards inside
    /// the range, because two-valued rewards have the maximum variance.
    fn compute_interval(&self, cell: &Cell) -> Interval {
        let [min, max] = self.range;
        let wins = (cell.sum - min * f64::from(cell.trials)) / (max - min);
        let interval = wilson((wins + 0.5) as u64, cell.trials.into(), self.cell_level);
        match self.validated.0.variant {
            Variant::PointEstimate => Interval::from_point(interval.estimate),
            _ => interval,
        }
    }

    fn build_uncertainty(&self, intervals: &[Interval]) -> Uncertainty {
        let to_estimate = |(cell, &interval): (&Cell, &Interval)| {
            build_estimate(cell.name.clone(), interval, cell.trials.into(), self.range)
        };
        let (method, level) = match self.validated.0.variant {
            Variant::PointEstimate => ("point-estimate", 0.0),
            _ => ("wilson", self.validated.0.level.get()),
        };
        let intervals = self.cells.iter().zip(intervals).map(to_estimate).collect();
        Uncertainty::Estimated { method: method.into(), level, intervals }
    }
}

impl Component<Relic> for Sampled {
    fn start(&mut self, input: &Input<Relic>) -> Result<Step<Relic>, Fault> {
        let (task, settings) = (input.task(), &self.validated.0);
        let count = task.contexts * task.actions;
        if (self.action_count, self.cells.len()) != (task.actions, count as usize) {
            let create_cell = |i| Cell {
                name: cell_name(i / task.actions, i % task.actions),
                trials: 0,
                sum: 0.0,
            };
            (self.action_count, self.cells) = (task.actions, (0..count).map(create_cell).collect());
            self.cell_level = settings.level.jointly(self.cells.len());
        }
        self.range = task.reward_range;
        self.cells.iter_mut().for_each(|cell| (cell.trials, cell.sum) = (0, 0.0));
        let granted =
            if settings.variant == Variant::MatchedRandom { &task.granted[..] } else { &[] };
        let count_trials =
            |context| settings.get_initial_trials() + granted.get(context as usize).unwrap_or(&0);
        Ok(self.request_trials((0..task.contexts).map(|context| (context, count_trials(context)))))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Relic>, Fault> {
        for batch in &evidence.batches {
            let cell = &mut self.cells[(batch.context * self.action_count + batch.action) as usize];
            (cell.trials, cell.sum) = (cell.trials + batch.trials, cell.sum + batch.sum);
        }
        let settings = &self.validated.0;
        let is_active = settings.variant == Variant::Active;
        let intervals: Vec<_> = self.cells.iter().map(|cell| self.compute_interval(cell)).collect();
        let best_actions = find_best_actions(&intervals, self.action_count as usize);
        let verdict = compute_verdict(&best_actions, if is_active { settings.margin } else { 0.0 });
        if is_active && matches!(verdict, Verdict::Abstained { reason: Reason::BudgetSpent { .. } })
        {
            let count_remaining = |context| {
                settings.max_trials - self.cells[(context * self.action_count) as usize].trials
            };
            let undecided =
                (0..).zip(&best_actions).filter(|(_, best_action)| !best_action.is_separated);
            let counts = undecided
                .map(|(context, _)| (context, settings.batch.min(count_remaining(context))));
            if counts.clone().all(|(_, trials)| trials > 0) {
                return Ok(self.request_trials(counts));
            }
        }
        Ok(Step::Conclude(verdict, self.build_uncertainty(&intervals)))
    }
}
