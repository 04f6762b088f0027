//! The decision rule: admit, abstain, or request more trials.

use std::collections::BTreeMap;

use rungs_stats::sequential::{Contrast, MeanTest, compute_threshold};
use rungs_stats::{Interval, Moments};

use super::allocate::{self, Batch};
use super::{Allocation, Design, two_by_two};

/// The gate's decision on the trials so far.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// The policy is certified: an action for each context.
    Admit(Vec<usize>),
    /// The test is undecided, and these trials are the most informative.
    Continue(Vec<Batch>),
    /// No policy is admitted, and more trials are not worth running.
    Abstain(StopReason),
}

/// The reason for abstaining.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopReason {
    /// With one context or one action, no policy can depend on the context.
    NoChoice,
    /// This action is within the tolerance of the best in every context.
    OneActionSuffices(usize),
    /// The budget is exhausted, and this context is still undecided.
    BudgetExhausted(usize),
}

/// A sequential gate with an ask-and-tell interface, on a table of contexts by actions.
///
/// ```
/// use rungs_relic::sequential::{Design, SequentialGate, Step};
///
/// let mut gate = SequentialGate::new(2, 3, Design::default());
/// while let Step::Continue(batches) = gate.compute_next_step() {
///     for batch in batches {
///         let reward = f64::from(batch.action == batch.context);
///         let rewards = (0..batch.trials).map(|_| reward).collect();
///         gate.record_rewards(batch.context, batch.action, rewards);
///     }
/// }
/// assert_eq!(gate.compute_next_step(), Step::Admit(vec![0, 1]));
/// ```
#[derive(Debug, Clone)]
pub struct SequentialGate {
    pub(super) design: Design,
    pub(super) context_count: usize,
    action_count: usize,
    /// Row-major, with one row per context.
    pub(super) cells: Vec<Moments>,
    /// For each cell, a best action and the margin by which it was certified to exceed this action.
    /// Bounds are anytime-valid, so a cached one never needs to be tested again.
    certified_bounds: Vec<Option<(usize, f64)>>,
    /// The log-wealth threshold that each comparison must reach for an admission.
    admission_threshold: f64,
    /// The log-wealth threshold that each must reach to certify that one action suffices.
    futility_threshold: f64,
}

impl SequentialGate {
    /// Creates a gate with no recorded trials.
    pub fn new(context_count: usize, action_count: usize, design: Design) -> Self {
        let cells = vec![Moments::default(); context_count * action_count];
        let admission_threshold = match cells.len() {
            4 => two_by_two::compute_sign_threshold(design.level.alpha()),
            // A false claim overestimates some action relative to its context's best or to the best
            // single action. The world fixes both, so the union bound has only this many terms.
            count => compute_threshold(
                design.level.alpha() / (2 * count.saturating_sub(context_count)) as f64,
            ),
        };
        // Union bound over the actions, any of which could be falsely certified as sufficient.
        let futility_threshold = compute_threshold(design.power.alpha() / action_count as f64);
        let certified_bounds = vec![None; cells.len()];
        Self {
            design,
            context_count,
            action_count,
            cells,
            certified_bounds,
            admission_threshold,
            futility_threshold,
        }
    }

    /// Adds rewards from 0 to 1 to one cell.
    ///
    /// # Panics
    /// Panics if `context` or `action` is out of range.
    pub fn record_rewards(&mut self, context: usize, action: usize, rewards: Moments) {
        self.cells[context * self.action_count..][..self.action_count][action]
            .merge_sample(rewards);
    }

    /// Clears the cached bounds of `context`. If this is called for every context with new rewards,
    /// the next step depends only on the counts.
    pub fn clear_bounds(&mut self, context: usize) {
        self.certified_bounds[context * self.action_count..][..self.action_count].fill(None);
    }

    /// Returns the reward moments of each action in `context`.
    pub fn get_row(&self, context: usize) -> &[Moments] {
        &self.cells[context * self.action_count..][..self.action_count]
    }

    /// Returns the pooled moments of all rewards.
    pub fn compute_total(&self) -> Moments {
        let mut total = Moments::default();
        self.cells.iter().for_each(|&cell| total.merge_sample(cell));
        total
    }

    /// Returns the tolerance for the current rewards.
    pub fn compute_tolerance(&self) -> f64 {
        self.design.compute_tolerance(self.compute_total())
    }

    /// Returns the sampled action with the highest mean in each context; the first on a tie.
    pub fn find_best_actions(&self) -> Vec<usize> {
        let score_cell = |cell: Moments| if cell.count == 0 { -1.0 } else { cell.mean() };
        let find_best_action = |context| {
            find_argmin(self.action_count, |action| -score_cell(self.get_row(context)[action])).0
        };
        (0..self.context_count).map(find_best_action).collect()
    }

    /// Returns the estimated value of `policy` minus that of the best single action.
    pub fn estimate_gain(&self, policy: &[usize]) -> f64 {
        let total: f64 = (0..self.context_count).map(|context| self.get_weight(context)).sum();
        let compute_gain_over = |action| -> f64 {
            let weight_difference = |context: usize| {
                self.get_weight(context)
                    * self.build_contrast(context, policy[context], action).mean_difference()
            };
            (0..self.context_count).map(weight_difference).sum()
        };
        (0..self.action_count).map(compute_gain_over).fold(f64::INFINITY, f64::min) / total
    }

    /// Returns each cell's interval, row-major, with simultaneous anytime-valid coverage.
    pub fn compute_intervals(&self) -> Vec<Interval> {
        let test = MeanTest::from_joint_level(self.design.level, self.cells.len() as f64);
        // A large sparse table has few distinct cells.
        let mut cache = BTreeMap::new();
        let compute_interval = |cell: &Moments| {
            let key = (cell.count, cell.sum.to_bits(), cell.squares.to_bits());
            *cache.entry(key).or_insert_with(|| test.compute_interval(cell))
        };
        self.cells.iter().map(compute_interval).collect()
    }

    /// Returns a decision, or a request for more trials.
    pub fn compute_next_step(&mut self) -> Step {
        if self.context_count < 2 || self.action_count < 2 {
            return Step::Abstain(StopReason::NoChoice);
        }
        let (best_actions, tolerance) = (self.find_best_actions(), self.compute_tolerance());
        let is_differentiated =
            best_actions.iter().any(|&best_action| best_action != best_actions[0]);
        let mut undecided = match self.cells.len() {
            _ if !is_differentiated => vec![Vec::new(); self.context_count],
            4 => self.find_undecided_signs(&best_actions),
            _ => self.find_undecided_margins(&best_actions, tolerance),
        };
        if is_differentiated && undecided.iter().all(Vec::is_empty) {
            return Step::Admit(best_actions);
        }
        let (fallback, regret) = self.find_minimax_action(&best_actions);
        if regret <= tolerance {
            // One action appears sufficient, so add the comparisons that would certify this.
            let mut has_contender = false;
            for (context, undecided) in undecided.iter_mut().enumerate() {
                for contender in self.find_contenders(context, fallback, tolerance) {
                    undecided.extend(
                        [contender, fallback]
                            .iter()
                            .filter(|&&action| action != best_actions[context]),
                    );
                    has_contender = true;
                }
                undecided.sort_unstable();
                undecided.dedup();
            }
            if !has_contender {
                return Step::Abstain(StopReason::OneActionSuffices(fallback));
            }
        }
        let mut batches = self.allocate_batches(&best_actions, &undecided);
        allocate::scale_to_budget(
            &mut batches,
            self.design.budget.saturating_sub(self.compute_total().count),
        );
        if batches.is_empty() {
            let context = undecided.iter().position(|alternatives| !alternatives.is_empty());
            return Step::Abstain(StopReason::BudgetExhausted(context.unwrap_or_default()));
        }
        Step::Continue(batches)
    }

    fn get_weight(&self, context: usize) -> f64 {
        self.design.weights.get(context).copied().unwrap_or(1.0)
    }

    fn build_contrast(
        &self,
        context: usize,
        first_action: usize,
        second_action: usize,
    ) -> Contrast<'_> {
        let row = self.get_row(context);
        Contrast {
            first: row[first_action],
            second: row[second_action],
            mixture: &self.design.bet_mixture,
        }
    }

    /// Returns whether `best_action` is certified to exceed `alternative` by more than `margin`.
    fn certify_margin(
        &mut self,
        context: usize,
        [best_action, alternative]: [usize; 2],
        margin: f64,
    ) -> bool {
        let cell = context * self.action_count + alternative;
        if self.certified_bounds[cell].is_some_and(|(action, certified_margin)| {
            action == best_action && certified_margin >= margin
        }) {
            return true;
        }
        let is_certified = self
            .build_contrast(context, best_action, alternative)
            .exceeds_margin(margin, self.admission_threshold);
        if is_certified {
            self.certified_bounds[cell] = Some((best_action, margin));
        }
        is_certified
    }

    /// For a 2x2 table, returns each context's alternative if its comparison is undecided.
    fn find_undecided_signs(&mut self, best_actions: &[usize]) -> Vec<Vec<usize>> {
        let alpha = self.design.level.alpha();
        let get_pair = |context: usize| [best_actions[context], 1 - best_actions[context]];
        let mut decided =
            [0, 1].map(|context| self.certify_margin(context, get_pair(context), 0.0));
        if decided == [true; 2] {
            let build_contrast = |context: usize| {
                self.build_contrast(context, get_pair(context)[0], get_pair(context)[1])
            };
            decided = [0, 1].map(|context| {
                two_by_two::certify_gap_order(
                    build_contrast(context),
                    build_contrast(1 - context),
                    alpha,
                )
            });
        }
        [0, 1]
            .map(|context| if decided[context] { vec![] } else { vec![get_pair(context)[1]] })
            .into()
    }

    /// Returns each context's alternatives that need more trials. All are empty once every best
    /// action is certified to exceed each alternative by the margin that admission requires.
    fn find_undecided_margins(
        &mut self,
        best_actions: &[usize],
        tolerance: f64,
    ) -> Vec<Vec<usize>> {
        let mut undecided = vec![Vec::new(); self.context_count];
        for alternative in 0..self.action_count {
            let compute_standard_error = |gate: &Self, context: usize| {
                gate.build_contrast(context, best_actions[context], alternative)
                    .estimate_standard_error()
            };
            let (mut decided, mut min_standard_error) = (Vec::new(), f64::INFINITY);
            for (context, margin) in self.compute_margins(best_actions, alternative, tolerance) {
                if self.certify_margin(context, [best_actions[context], alternative], margin) {
                    decided.push(context);
                    continue;
                }
                undecided[context].push(alternative);
                if margin > -tolerance {
                    min_standard_error =
                        min_standard_error.min(compute_standard_error(self, context));
                }
            }
            // The noisiest comparisons determine how many standard errors each margin is below its
            // mean difference. A far more precise one may never be decided unless they get trials.
            if self.design.allocation == Allocation::Adaptive {
                decided.retain(|&context| {
                    compute_standard_error(self, context) > 2.0 * min_standard_error
                });
                decided.into_iter().for_each(|context| undecided[context].push(alternative));
            }
        }
        undecided
    }

    /// Returns a margin over `alternative` for each context in which it is not the best action.
    /// None is below `-tolerance` and their weighted sum is zero, so certifying them all proves
    /// both claims against `alternative`. Each is the same number of standard errors below its
    /// mean difference, so that all are equally hard to certify.
    fn compute_margins(
        &self,
        best_actions: &[usize],
        alternative: usize,
        tolerance: f64,
    ) -> Vec<(usize, f64)> {
        let differences: Vec<(usize, f64, f64)> = (0..self.context_count)
            .filter(|&context| best_actions[context] != alternative)
            .map(|context| {
                (context, self.build_contrast(context, best_actions[context], alternative))
            })
            .map(|(context, contrast)| {
                (context, contrast.mean_difference(), contrast.estimate_standard_error())
            })
            .collect();
        // The sum is convex and piecewise linear in `z_score`, so Newton's method converges to its
        // root from positive values, without overshooting.
        let mut z_score = 0.0;
        loop {
            let (mut sum, mut negative_slope) = (0.0, 0.0);
            for &(context, difference, standard_error) in &differences {
                let margin = difference - z_score * standard_error;
                sum += self.get_weight(context) * margin.max(-tolerance);
                negative_slope += if margin > -tolerance {
                    self.get_weight(context) * standard_error
                } else {
                    0.0
                };
            }
            if sum <= 1e-9 * negative_slope || negative_slope == 0.0 {
                break;
            }
            z_score += sum / negative_slope;
        }
        let compute_margin = |(context, difference, standard_error): (usize, f64, f64)| {
            (context, (difference - z_score * standard_error).max(-tolerance))
        };
        differences.into_iter().map(compute_margin).collect()
    }

    /// Returns the action with the smallest maximum regret over the contexts, and that regret.
    fn find_minimax_action(&self, best_actions: &[usize]) -> (usize, f64) {
        let compute_max_regret = |action: usize| {
            let compute_regret = |context: usize| {
                self.get_row(context)[best_actions[context]].mean()
                    - self.get_row(context)[action].mean()
            };
            (0..self.context_count).map(compute_regret).fold(0.0, f64::max)
        };
        find_argmin(self.action_count, compute_max_regret)
    }

    /// Returns the actions that may still exceed `fallback` by more than `tolerance` in `context`.
    fn find_contenders(
        &self,
        context: usize,
        fallback: usize,
        tolerance: f64,
    ) -> impl Iterator<Item = usize> {
        (0..self.action_count).filter(move |&action| {
            action != fallback
                && !self
                    .build_contrast(context, fallback, action)
                    .exceeds_margin(-tolerance, self.futility_threshold)
        })
    }

    fn allocate_batches(&self, best_actions: &[usize], undecided: &[Vec<usize>]) -> Vec<Batch> {
        let (batch, max_batch) = (self.design.batch.max(1), self.design.max_batch);
        let mut batches = Vec::new();
        for context in 0..self.context_count {
            let (row, start_index) = (self.get_row(context), batches.len());
            let mut request_trials = |action, trials: u64| {
                if trials.min(max_batch) > 0 {
                    batches.push(Batch { context, action, trials: trials.min(max_batch) });
                }
            };
            match self.design.allocation {
                Allocation::Adaptive | Allocation::OpenOnly => allocate::allocate_trials(
                    row,
                    best_actions[context],
                    &undecided[context],
                    batch,
                    request_trials,
                ),
                Allocation::Uniform => {
                    (0..self.action_count).for_each(|action| {
                        request_trials(
                            action,
                            allocate::compute_batch_size(row[action].count, batch),
                        );
                    });
                }
            }
            batches[start_index..].sort_unstable_by_key(|batch| batch.action);
        }
        batches
    }
}

/// Returns the first index in `0..count` that minimizes `cost`, and that cost.
fn find_argmin(count: usize, cost: impl Fn(usize) -> f64) -> (usize, f64) {
    (0..count)
        .map(|index| (index, cost(index)))
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .unwrap_or_default()
}
