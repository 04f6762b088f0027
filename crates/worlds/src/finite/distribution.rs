//! The exact joint distribution of the observable variables of two consecutive steps.

use super::model::Model;
use rungs_packet::dial::{StepDistribution, Window};
use rustc_hash::FxHashMap;

/// The maximum number of windows, or of (state, observation history) pairs, in a distribution.
const MAX_WINDOWS: usize = 10_000_000;
/// The maximum number of terms to sum. The count grows with model size and episode length.
const MAX_TERMS: u64 = 1_000_000_000;

/// The error for a model with too many histories to enumerate.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the exact distribution of this model is too large to compute; sample it instead")]
pub struct DistributionTooLarge;

/// The remaining number of terms that may be summed.
struct TermBudget(u64);

impl TermBudget {
    /// Sums `masses` by key. The result is sorted by key, so that later sums are deterministic.
    fn sum_by_key<K: Ord + std::hash::Hash + Copy>(
        &mut self,
        masses: impl IntoIterator<Item = (K, f64)>,
    ) -> Result<Vec<(K, f64)>, DistributionTooLarge> {
        let mut sums = FxHashMap::<K, f64>::default();
        for (key, mass) in masses {
            *sums.entry(key).or_default() += mass;
            self.0 = self.0.checked_sub(1).ok_or(DistributionTooLarge)?;
            if sums.len() > MAX_WINDOWS {
                return Err(DistributionTooLarge);
            }
        }
        let mut sums: Vec<_> = sums.into_iter().collect();
        sums.sort_unstable_by_key(|&(key, _)| key);
        Ok(sums)
    }
}

impl Model {
    /// Computes the joint distribution of a step and its predecessor under uniformly random
    /// actions, pooled over the steps that have a predecessor in an episode of length `steps`.
    ///
    /// # Errors
    /// If the distribution has more than 10^7 windows, or requires more than 10^9 terms.
    pub fn compute_distribution(
        &self,
        steps: u32,
    ) -> Result<StepDistribution, DistributionTooLarge> {
        self.compute_distribution_with_budget(steps, &mut TermBudget(MAX_TERMS))
    }

    fn compute_distribution_with_budget(
        &self,
        steps: u32,
        budget: &mut TermBudget,
    ) -> Result<StepDistribution, DistributionTooLarge> {
        let action_count = self.names.actions.len() as u32;
        let action_probability = 1.0 / f64::from(action_count);
        let iter_transitions = |state: u32| {
            (0..action_count).flat_map(move |action| {
                self.get_step_distribution(state, action)
                    .iter_probabilities()
                    .map(move |(step, p)| (action, step, p * action_probability))
            })
        };

        let compute_outcomes = |state| {
            budget.sum_by_key(
                iter_transitions(state)
                    .map(|(a, step, p)| ((a, step.reward, step.to.observation), p)),
            )
        };
        let outcomes: Vec<_> =
            (0..self.names.states.len() as u32).map(compute_outcomes).collect::<Result<_, _>>()?;

        // The distribution of (observation, state) at the start of the earlier of the two steps.
        let mut current = budget.sum_by_key(
            self.start.iter_probabilities().map(|(key, p)| ((key.observation, key.state), p)),
        )?;
        let (mut earlier, mut non_unit_duration_mass) = (Vec::<((u32, u32), f64)>::new(), 0.0);
        for step in 1..=steps {
            if step < steps {
                let pooled = current.iter().map(|&(key, p)| (key, p / f64::from(steps - 1)));
                earlier = budget.sum_by_key(earlier.into_iter().chain(pooled))?;
                // Each earlier observation yields at least as many windows as one of its states has
                // outcomes. This lower bound detects most oversized distributions early.
                let groups = earlier.chunk_by(|a, b| a.0.0 == b.0.0);
                let min_window_count: usize =
                    groups.map(|group| outcomes[group[0].0.1 as usize].len()).sum();
                if min_window_count > MAX_WINDOWS {
                    return Err(DistributionTooLarge);
                }
            }
            let states = budget.sum_by_key(current.iter().map(|&((_, state), p)| (state, p)))?;
            let iter_weighted_steps = || {
                states.iter().flat_map(|&(state, p)| {
                    iter_transitions(state).map(move |(_, s, q)| (s, p * q))
                })
            };
            non_unit_duration_mass += iter_weighted_steps()
                .filter(|(step, _)| step.ticks != 1)
                .map(|(_, p)| p)
                .sum::<f64>();
            current = budget.sum_by_key(
                iter_weighted_steps().map(|(step, p)| ((step.to.observation, step.to.state), p)),
            )?;
        }

        let mut windows = Vec::new();
        for group in earlier.chunk_by(|a, b| a.0.0 == b.0.0) {
            let beliefs = budget.sum_by_key(group.iter().flat_map(
                |&((earlier_observation, state), p)| {
                    iter_transitions(state).map(move |(action, step, q)| {
                        (
                            (
                                ([earlier_observation, action, step.reward], step.to.observation),
                                step.to.state,
                            ),
                            p * q,
                        )
                    })
                },
            ))?;
            for belief in beliefs.chunk_by(|a, b| a.0.0 == b.0.0) {
                let (previous, observation) = belief[0].0.0;
                let outcome_masses =
                    budget.sum_by_key(belief.iter().flat_map(|&((_, state), p)| {
                        outcomes[state as usize]
                            .iter()
                            .map(move |&(outcome_key, q)| (outcome_key, p * q))
                    }))?;
                windows.extend(outcome_masses.into_iter().map(
                    |((action, reward, next), probability)| {
                        let (context, outcome) = ([observation, action], [reward, next]);
                        Window { previous, context, outcome, probability }
                    },
                ));
                if windows.len() > MAX_WINDOWS {
                    return Err(DistributionTooLarge);
                }
            }
        }
        let unusual_durations =
            self.has_durations.then_some(non_unit_duration_mass / f64::from(steps.max(1)) + 0.0);
        Ok(StepDistribution { windows, unusual_durations })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn term_budget_bounds_work_for_long_episodes() {
        let model = Model::parse_pomdp("states: 3 actions: 2 T: * uniform").unwrap();
        assert!(model.compute_distribution_with_budget(25, &mut TermBudget(10_000)).is_ok());
        assert_eq!(
            model.compute_distribution_with_budget(u32::MAX, &mut TermBudget(10_000)).err(),
            Some(DistributionTooLarge)
        );
    }

    #[test]
    fn rejects_excess_windows_before_exhausting_budget() {
        let text = "states: 1 actions: 1 observations: 4000 T: * uniform O: * uniform";
        let budget = &mut TermBudget(100_000);
        assert_eq!(
            Model::parse_pomdp(text).unwrap().compute_distribution_with_budget(25, budget).err(),
            Some(DistributionTooLarge)
        );
        assert!(budget.0 > 80_000, "{} terms remain in the budget", budget.0);
    }
}
