//! A RELIC for rewards of 0 or 1: allocate the budget evenly, and admit where intervals separate.

use rungs_packet::relic::{self, Evidence, Order, Policy, Reason, Relic, Request, Verdict};
use rungs_packet::{Component, Estimate, Fault, Input, Step, Uncertainty};
use rungs_stats::{Interval, Level, wilson};

#[derive(Default)]
pub struct Even {
    actions: usize,
}

impl Component<Relic> for Even {
    fn start(&mut self, input: &Input<Relic>) -> Result<Step<Relic>, Fault> {
        let &relic::Task { contexts, actions, budget, .. } = input.task();
        self.actions = actions as usize;
        let trials = budget as u32 / (contexts * actions);
        let make_order = |cell| Order { context: cell / actions, action: cell % actions, trials };
        Ok(Step::Request(Request::Trials {
            orders: (0..contexts * actions).map(make_order).collect(),
        }))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Relic>, Fault> {
        let level = Level::default().jointly(evidence.batches.len());
        let estimate_cell = |batch: &relic::Batch| {
            let (name, samples) =
                (relic::cell_name(batch.context, batch.action), batch.trials.into());
            let Interval { estimate, low, high } = wilson(batch.sum as u64, samples, level);
            Estimate { name: name.into(), estimate, low, high, samples, threshold: None }
        };
        let intervals: Vec<_> = evidence.batches.iter().map(estimate_cell).collect();
        let find_best_action = |(context, row): (u32, &[Estimate])| {
            let is_best =
                |cell: &Estimate| row.iter().filter(|other| other.high >= cell.low).count() == 1;
            row.iter().position(is_best).map(|action| action as u32).ok_or(context)
        };
        let actions = (0..)
            .zip(intervals.chunks(self.actions))
            .map(find_best_action)
            .collect::<Result<_, _>>();
        let verdict = match actions.map(|actions| Policy { actions }) {
            Ok(extension) if extension.is_differentiated() => Verdict::Admitted { extension },
            Ok(_) => Verdict::Rejected { reason: Reason::NotDifferentiated },
            Err(context) => Verdict::Abstained { reason: Reason::BudgetSpent { context } },
        };
        let method = "wilson".into();
        Ok(Step::Conclude(verdict, Uncertainty::Estimated { method, level: 0.95, intervals }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rungs_harness::{Ablation, Catalog, Job, Overrides, Plugins};

    #[test]
    fn passes_conformance() {
        rungs_testkit::Suite::<Relic>::default().check(|| Box::new(Even::default())).unwrap();
    }

    #[test]
    fn transcript_matches_snapshot() {
        insta::assert_snapshot!(rungs_testkit::transcript(&mut Even::default()).unwrap());
    }

    #[test]
    fn matches_built_in_admission_rate_at_higher_cost() {
        let plugins = Plugins::default().with("even", |_settings| Ok(Even::default()));
        let catalog =
            Catalog::default().with(rungs_agentic::Agentic::default().with_plugins(plugins));
        let ablation = Ablation::of("agentic-0d.2").swap("relic", "even");
        let design = ablation.design(&catalog, &Overrides::default()).unwrap();
        let metrics = &Job::default().summarise(&[design]).unwrap().rungs[0].metrics;
        let [even, built_in] = ["relic=even", "base"].map(|arm| {
            ["admitted", "trials"].map(|name| metrics[&format!("confirmation.{arm}.{name}")])
        });
        assert!(
            (even[0] - built_in[0]).abs() < 0.1 && even[1] > built_in[1],
            "{even:?} {built_in:?}"
        );
    }
}
