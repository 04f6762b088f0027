//! The request-response protocol between a component and its evidence source.

use crate::{Component, Fault, Input, Origin, Packet, Role, Source, Step, Upstream, Verdict};

/// Whether a verdict retains its evidence as a parent packet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EvidenceRetention {
    /// Retain the evidence for a verdict that will be sealed, unless it exceeds 10,000 values.
    Retain,
    /// Drop each round's evidence after the component has observed it.
    Discard,
}

/// Bounds the size of a run directory. Larger evidence can be regenerated from its seed.
const MAX_RETAINED_VALUES: usize = 10_000;

/// The result of running one task.
pub struct TaskOutcome<R: Role> {
    /// The verdict. Its parents are the upstream verdicts, the task and any recorded evidence.
    pub verdict: Packet<Verdict<R::Extension>>,
    /// The total cost of the requests, counted by [`converse`] and not by the component.
    pub total_cost: u64,
    /// The result of [`Component::take_measures`].
    pub measures: Vec<(String, f64)>,
}

/// Sends the requests of `component` to `source` and returns the evidence, until it concludes.
///
/// # Errors
/// Returns a [`Fault`] if either side fails or violates the role's rules, including the budget.
pub fn converse<R: Role>(
    component: &mut (impl Component<R> + ?Sized),
    input: &Input<R>,
    source: &mut (impl Source<R> + ?Sized),
    origin: Origin,
    retention: EvidenceRetention,
) -> Result<TaskOutcome<R>, Fault> {
    let task = input.task();
    let component_fault = |cause: String| Fault::new(&*origin.producer, cause);
    let (budget, mut total_cost, mut charged) = (R::get_budget(task), 0, 0u64);
    let (mut pooled, mut value_count) = (None, 0);
    let mut step = component.start(input)?;
    let (verdict, uncertainty) = loop {
        let request = match step {
            Step::Request(request) => request,
            Step::Conclude(verdict, uncertainty) => break (verdict, uncertainty),
        };
        R::check_request(task, &request)
            .map_err(|cause| component_fault(format!("invalid request: {cause}")))?;
        let cost = R::compute_cost(&request);
        // Zero-cost requests are charged 1, which guarantees termination.
        charged = charged.saturating_add(cost.max(1));
        if charged > budget {
            return Err(component_fault(format!(
                "the total request cost is {charged}, which exceeds the budget of {budget}"
            )));
        }
        total_cost += cost;
        let evidence = source.collect_evidence(&request)?;
        R::check_evidence(task, &request, &evidence).map_err(|cause| {
            Fault::new("world", format!("invalid evidence for {}: {cause}", R::NAME))
        })?;
        step = component.observe(&evidence)?;
        if retention == EvidenceRetention::Retain {
            value_count += R::count_values(&evidence);
            match &mut pooled {
                _ if value_count > MAX_RETAINED_VALUES => pooled = None,
                Some(pooled) => R::merge_evidence(pooled, evidence),
                None => pooled = Some(evidence),
            }
        }
    };
    uncertainty
        .validate_fields()
        .map_err(|cause| component_fault(format!("uncertainty check: {cause}")))?;
    match &verdict {
        Verdict::Admitted { extension } => R::check_extension(task, extension),
        Verdict::NotEvaluated { .. } => Err("only the runner may return `not-evaluated`".into()),
        _ => Ok(()),
    }
    .map_err(|cause| component_fault(format!("invalid verdict: {cause}")))?;

    let mut parents = input.upstream().collect_links();
    parents.push(input.task_packet().to_link());
    parents.extend(pooled.map(|evidence| {
        Packet::new_exact(
            origin.with_producer("world"),
            vec![input.task_packet().to_link()],
            evidence,
        )
        .to_link()
    }));
    let verdict = Packet::new(origin, parents, uncertainty, verdict);
    Ok(TaskOutcome { verdict, total_cost, measures: component.take_measures() })
}
