//! The evaluator: the only code that compares a verdict with the ground truth.

use rungs_harness::CaseRun;
use rungs_packet::monitor;
use rungs_packet::optic::{self, Clause};
use rungs_packet::regime::Deployment;
use rungs_packet::relic::{Policy, Reason, Relic};
use rungs_packet::{Origin, Packet, Role, TaskOutcome, Verdict, clic::Clic};
use rungs_worlds::regime::{Control, World};

use crate::deployment::DeploymentOutcome;
use crate::workflow::ProbeOutcome;

rungs_harness::measures! {
    /// The measures recorded per world and arm.
    pub(crate) enum Measured {
        Workflow = ("workflow", Rate, "all three gates passed, of all worlds"),
        Admitted = ("admitted", Rate, "RELIC admitted a policy, given valid CLIC and OPTIC packets"),
        AdmittedBoundary = ("admitted_boundary", Rate, "RELIC admitted a policy, of evaluated boundary worlds"),
        AdmittedOwn = ("admitted_own", Rate, "RELIC admitted the world's own best policy, of evaluated worlds"),
        AdmittedFalsely = ("admitted_falsely", Rate, "RELIC admitted a policy that is no better than one action, or trails the best by over the tolerance"),
        Repaired = ("repaired", Rate, "RELIC admitted a policy, where the fixed budget had failed"),
        Trials = ("trials", Amount, "decision trials in an evaluated world"),
        Coverage = ("coverage", Share, "RELIC's intervals that hold their cell's true mean"),
        Value = ("value", Signed, "mean reward of the admitted policy, once deployed"),
        Baseline = ("baseline", Signed, "mean reward of the best policy that ignores the response"),
        Gain = ("gain", Signed, "mean reward of the admitted policy, less the baseline's best"),
        Clic = ("clic_admitted", Rate, "CLIC supported the hidden distinction"),
        ClicStandard = ("clic_admitted_standard", Rate, "CLIC supported it, of standard worlds"),
        ClicBoundary = ("clic_admitted_boundary", Rate, "CLIC supported it, of boundary worlds"),
        ClicEpisodes = ("clic_episodes", Amount, "episodes that CLIC spent"),
        Optic = ("optic_admitted", Rate, "OPTIC certified the probe, given a valid CLIC packet"),
        OpticStandard = ("optic_admitted_standard", Rate, "OPTIC certified it, of evaluated standard worlds"),
        OpticBoundary = ("optic_admitted_boundary", Rate, "OPTIC certified it, of evaluated boundary worlds"),
        OpticEpisodes = ("optic_episodes", Amount, "episodes that OPTIC spent in an evaluated world"),
        Localised = ("optic_named_completes", Rate, "OPTIC's failures that name the clause `completes`"),
        ProbeFound = ("probe_found", Rate, "OPTIC certified the world's hidden probe, of evaluated worlds"),
        Revoked = ("revoked", Rate, "the monitor revoked the policy, of deployed worlds"),
        RevokedEarly = ("revoked_early", Rate, "it revoked before the drift, of deployed worlds that drift"),
        RevokedPromptly = ("revoked_promptly", Rate, "it revoked within 100 episodes after the drift, of deployed worlds that drift"),
        Delay = ("delay", Amount, "episodes from the drift to a revocation that follows it"),
        Audits = ("audits", Amount, "audits that a policy stood through, if it was never revoked"),
        Replaced = ("replaced", Rate, "RELIC admitted the best policy anew, of revoked worlds"),
        AtClic = ("stopped_at_clic", Rate, "stopped at CLIC"),
        AtOptic = ("stopped_at_optic", Rate, "stopped at OPTIC"),
        OnMargin = ("stopped_on_margin", Rate, "stopped at RELIC: margin too small"),
        Undifferentiated = ("stopped_undifferentiated", Rate, "stopped at RELIC: not differentiated"),
        OnBudget = ("stopped_on_budget", Rate, "stopped at RELIC: budget spent"),
    }
}

/// The maximum delay, in episodes, from a drift to a revocation counted by `revoked_promptly`.
const MAX_PROMPT_DELAY: u64 = 100;

const STOP_MEASURES: [Measured; 5] = [
    Measured::AtClic,
    Measured::AtOptic,
    Measured::OnMargin,
    Measured::Undifferentiated,
    Measured::OnBudget,
];

/// The outcome of one world under one arm.
pub(crate) struct ArmOutcome<'a> {
    pub world: &'a World,
    pub control: Option<Control>,
    /// RELIC's tolerance, as a fraction of the reward range.
    pub tolerance: f64,
    pub probe_outcome: &'a ProbeOutcome,
    pub relic: Option<&'a TaskOutcome<Relic>>,
    pub fixed: Option<&'a TaskOutcome<Relic>>,
    pub cell_names: &'a [String],
    pub action_count: u32,
}

/// Returns whether `stage` admitted and its cost, or `None` if it was not evaluated.
fn summarise_stage<R: Role>(stage: Option<&TaskOutcome<R>>) -> Option<(bool, f64)> {
    match stage?.verdict.body() {
        Verdict::NotEvaluated { .. } => None,
        verdict => Some((verdict.as_admitted().is_some(), stage?.total_cost as f64)),
    }
}

impl ArmOutcome<'_> {
    fn get_admitted_policy(&self) -> Option<&Policy> {
        self.relic?.verdict.body().as_admitted()
    }

    pub(crate) fn record_component_measures(&self, case: &mut CaseRun, arm: usize) {
        let ProbeOutcome { clic, optic } = self.probe_outcome;
        clic.iter().for_each(|outcome| case.record_component_measures(arm, outcome));
        optic.iter().for_each(|outcome| case.record_component_measures(arm, outcome));
        self.relic.into_iter().for_each(|outcome| case.record_component_measures(arm, outcome));
    }

    pub(crate) fn record_measures(&self, case: &mut CaseRun, arm: usize) {
        let mut record_measure =
            |measure: Measured, value: f64| case.record_value(arm, measure, value);
        let select_by_kind =
            |standard, boundary| if self.world.is_boundary() { boundary } else { standard };
        if let Some((admitted, episodes)) = summarise_stage(self.probe_outcome.clic.as_ref()) {
            record_measure(Measured::Clic, admitted.into());
            record_measure(
                select_by_kind(Measured::ClicStandard, Measured::ClicBoundary),
                admitted.into(),
            );
            record_measure(Measured::ClicEpisodes, episodes);
        }
        if let Some((admitted, episodes)) = summarise_stage(self.probe_outcome.optic.as_ref()) {
            record_measure(Measured::Optic, admitted.into());
            record_measure(
                select_by_kind(Measured::OpticStandard, Measured::OpticBoundary),
                admitted.into(),
            );
            record_measure(Measured::OpticEpisodes, episodes);
            let probe = self
                .probe_outcome
                .optic
                .as_ref()
                .and_then(|optic| optic.verdict.body().as_admitted());
            let found = self.world.is_hidden_probe(probe.map_or(&[], |probe| &probe.sequence));
            found.into_iter().for_each(|found| record_measure(Measured::ProbeFound, found.into()));
        }
        if let Some(reason) =
            self.probe_outcome.optic.as_ref().and_then(|optic| optic.verdict.body().reason())
        {
            record_measure(
                Measured::Localised,
                (*reason == optic::Reason::Clause { clause: Clause::Completes }).into(),
            );
        }
        if let Some((admitted, trials)) = summarise_stage(self.relic) {
            record_measure(Measured::Admitted, admitted.into());
            record_measure(Measured::Trials, trials);
            let is_optimal = self
                .get_admitted_policy()
                .is_some_and(|policy| self.world.is_optimal(&policy.actions));
            record_measure(Measured::AdmittedOwn, is_optimal.into());
            let is_false_admission = |policy: &Policy| {
                !self.world.is_valid_policy(self.control, &policy.actions, self.tolerance)
            };
            record_measure(
                Measured::AdmittedFalsely,
                self.get_admitted_policy().is_some_and(is_false_admission).into(),
            );
            if self.world.is_boundary() {
                record_measure(Measured::AdmittedBoundary, admitted.into());
            }
            if matches!(summarise_stage(self.fixed), Some((false, _))) {
                record_measure(Measured::Repaired, admitted.into());
            }
            self.compute_coverage()
                .into_iter()
                .for_each(|coverage| record_measure(Measured::Coverage, coverage));
        }
        let baseline = self.world.compute_baseline_value();
        record_measure(Measured::Baseline, baseline);
        record_measure(Measured::Workflow, self.get_admitted_policy().is_some().into());
        if let Some(value) = self
            .get_admitted_policy()
            .map(|policy| self.world.compute_policy_value(&policy.actions))
        {
            record_measure(Measured::Value, value);
            record_measure(Measured::Gain, value - baseline);
        }
        let stop = self.find_stop_measure();
        STOP_MEASURES
            .into_iter()
            .for_each(|measure| record_measure(measure, (stop == Some(measure)).into()));
    }

    pub(crate) fn record_deployment_measures(
        &self,
        outcome: &DeploymentOutcome,
        case: &mut CaseRun,
        arm: usize,
    ) {
        let mut record_measure =
            |measure: Measured, value: f64| case.record_value(arm, measure, value);
        let verdict = outcome.monitor.verdict.body();
        let revoked = verdict.as_admitted().map(|_| outcome.monitor.total_cost);
        record_measure(Measured::Revoked, revoked.is_some().into());
        if let Some(&monitor::Reason::Stood { audits }) = verdict.reason() {
            record_measure(Measured::Audits, audits.into());
        }
        if let Some(drift) = self.world.drift() {
            let delay = revoked
                .filter(|&revocation_episode| revocation_episode > drift)
                .map(|revocation_episode| revocation_episode - drift);
            record_measure(Measured::RevokedEarly, (revoked.is_some() && delay.is_none()).into());
            record_measure(
                Measured::RevokedPromptly,
                delay.is_some_and(|delay| delay <= MAX_PROMPT_DELAY).into(),
            );
            delay.into_iter().for_each(|delay| record_measure(Measured::Delay, delay as f64));
        }
        if let Some(revocation_episode) = revoked {
            let policy = outcome
                .replacement
                .as_ref()
                .and_then(|replacement| replacement.verdict.body().as_admitted());
            let is_best = policy.is_some_and(|policy| {
                self.world.advance_episodes(revocation_episode).is_optimal(&policy.actions)
            });
            record_measure(Measured::Replaced, is_best.into());
        }
    }

    fn find_stop_measure(&self) -> Option<Measured> {
        if let Some(role) = self.probe_outcome.find_stopping_role() {
            return Some(if role == Clic::NAME { Measured::AtClic } else { Measured::AtOptic });
        }
        Some(match self.relic?.verdict.body().reason()? {
            Reason::SmallMargin { .. } => Measured::OnMargin,
            Reason::NotDifferentiated => Measured::Undifferentiated,
            Reason::BudgetSpent { .. } => Measured::OnBudget,
        })
    }

    /// Returns the fraction of cell intervals that cover the true mean; `None` if a cell has none.
    fn compute_coverage(&self) -> Option<f64> {
        let intervals = self.relic?.verdict.uncertainty().intervals();
        let cells = intervals.get(..self.cell_names.len())?;
        let covers_mean = |&(cell, interval): &(u32, &rungs_packet::Estimate)| {
            let mean = self.world.compute_trial_mean(
                self.control,
                cell / self.action_count,
                cell % self.action_count,
            );
            interval.low <= mean && mean <= interval.high
        };
        let names_match = cells.iter().zip(self.cell_names).all(|(cell, name)| cell.name == *name);
        names_match
            .then(|| (0..).zip(cells).filter(covers_mean).count() as f64 / cells.len() as f64)
    }

    /// Builds the last packet in the world's provenance chain.
    pub(crate) fn build_deployment_packet(&self, origin: Origin) -> Packet<Deployment> {
        let mut parents = self.probe_outcome.collect_links();
        parents.extend(self.relic.map(|relic| relic.verdict.to_link()));
        parents.push(
            Packet::new_exact(origin.with_producer("world"), vec![], self.world.build_truth())
                .to_link(),
        );
        let policy = self.get_admitted_policy().map(|policy| policy.actions.clone());
        let baseline_value = self.world.compute_baseline_value();
        let value = policy
            .as_ref()
            .map_or(baseline_value, |policy| self.world.compute_policy_value(policy));
        Packet::new_exact(origin, parents, Deployment { policy, value, baseline_value })
    }
}
