//! Ranks any number of agents, and decides their pairs at one family-wise level.

use rayon::prelude::*;
use rungs_relic::agents::{PairDecision, PairEvidence, Procedure, decide_pairs};
use rungs_stats::{Interval, count_pairs};
use serde::Serialize;

use super::categories::{Category, summarize_categories};
use super::error::{Error, MAX_AGENTS, MAX_PAIRED_VALUES};
use super::evaluation::{Analysis, Evaluation, TestDescription};
use super::units::AgentSample;
use crate::Result;

/// The comparison of all agents.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Ranking {
    /// The design, the pairing and the scale.
    #[serde(flatten)]
    pub analysis: Analysis,
    /// One minus the probability that any pair is decided falsely.
    pub level: f64,
    /// The tests that were applied.
    pub tests: Vec<TestDescription>,
    /// The agents, from the best mean to the worst.
    pub agents: Vec<RankedAgent>,
    /// Every pair of agents, in the order of `agents`.
    pub pairs: Vec<AgentPair>,
    /// The means by category of task; empty if there are no categories.
    pub categories: Vec<Category>,
}

/// One agent's position in a ranking.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RankedAgent {
    /// The agent's name.
    pub name: String,
    /// One more than the number of agents with a better mean.
    pub rank: usize,
    /// The best rank that the decided pairs allow.
    pub best_rank: usize,
    /// The worst rank that the decided pairs allow.
    pub worst_rank: usize,
    /// The number of units with a result. Each id or cluster counts once.
    pub episodes: u64,
    /// The number of results that the agent lacks, and that count against a decision.
    pub missing: u64,
    /// The mean score of its results; `None` if it has none.
    pub mean: Option<f64>,
    /// The lower bound on the mean. The intervals of all agents have simultaneous coverage.
    pub low: f64,
    /// The upper bound on the mean.
    pub high: f64,
    /// The number of additional episodes requested; 0 if none of its pairs needs more.
    pub next: u64,
}

/// The comparison of two agents.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct AgentPair {
    /// The agent that is better if the pair is decided, and otherwise ahead on the shared results.
    pub better: String,
    /// The other agent.
    pub worse: String,
    /// Whether the difference is significant, whatever the missing results are.
    pub decided: bool,
    /// Whether the pair is undecided, and differs by less than the stated tolerance.
    pub equivalent: bool,
    /// How much better the mean of `better` is, in score units.
    pub gain: f64,
    /// The lower bound on the gain. The intervals of all pairs have simultaneous coverage.
    pub low: f64,
    /// The upper bound on the gain.
    pub high: f64,
    /// The two-sided p-value of the `final` design, before any correction.
    pub p_value: Option<f64>,
    /// For an undecided pair, the total number of units per agent at which scores like these would
    /// decide it; `None` if they would not within the design's limit.
    pub estimated_total: Option<u64>,
}

/// Ranks the agents of `evaluation`. `category` is the index of the column of categories.
pub(super) fn rank_agents(evaluation: &Evaluation<'_>, category: Option<usize>) -> Result<Ranking> {
    let agent_count = evaluation.results.agents.len();
    if !(2..=MAX_AGENTS).contains(&agent_count) {
        return Err(Error::AgentCount(agent_count).into());
    }
    let (procedure, units) = (evaluation.build_procedure()?, evaluation.build_units(|_, _| true));
    let samples = units.build_agent_samples();
    check_size(&samples)?;
    let get_mean = |agent: usize| {
        let observed = &samples[agent].observed;
        if observed.count() > 0 { observed.mean() } else { f64::NEG_INFINITY }
    };
    let get_name = |agent: usize| &evaluation.results.agents[agent].name;
    let mut order: Vec<usize> = (0..agent_count).collect();
    order.sort_by(|&a, &b| get_mean(b).total_cmp(&get_mean(a)).then(get_name(a).cmp(get_name(b))));
    // The agent with the better mean is each pair's candidate.
    let pairs: Vec<[usize; 2]> = (order.iter().enumerate())
        .flat_map(|(position, &first)| {
            order[position + 1..].iter().map(move |&other| [other, first])
        })
        .collect();
    let evidence: Vec<PairEvidence> =
        pairs.par_iter().map(|&pair| units.build_evidence(pair)).collect();
    let max_count = evidence.iter().map(PairEvidence::count_min_units).max().unwrap_or(0);
    evaluation.options.sequential.check_horizon(max_count)?;
    let decisions = decide_pairs(&procedure, &evidence);

    let summarize_agent = |(agent, sample): (usize, &AgentSample)| {
        let interval = evaluation.scale.to_score_interval(bound_mean(&procedure, sample));
        RankedAgent {
            name: get_name(agent).clone(),
            rank: 1 + (0..agent_count).filter(|&other| get_mean(other) > get_mean(agent)).count(),
            best_rank: 1,
            worst_rank: agent_count,
            episodes: sample.observed.count(),
            missing: sample.missing_count,
            mean: (sample.observed.count() > 0).then_some(interval.estimate),
            low: interval.low,
            high: interval.high,
            next: 0,
        }
    };
    let mut agents: Vec<RankedAgent> = samples.iter().enumerate().map(summarize_agent).collect();
    let mut pair_results = Vec::new();
    for ((&pair, evidence), decision) in pairs.iter().zip(&evidence).zip(&decisions) {
        let [worse, better] = if decision.is_candidate_ahead { pair } else { [pair[1], pair[0]] };
        if decision.is_decided {
            agents[worse].best_rank += 1;
            agents[better].worst_rank -= 1;
        } else if !decision.is_equivalent {
            for (agent, count) in pair
                .into_iter()
                .zip(plan_episodes(&procedure, evidence, || units.count_missing_results(pair)))
            {
                agents[agent].next = agents[agent].next.max(count);
            }
        }
        let names = [better, worse].map(|agent| get_name(agent).clone());
        pair_results.push(summarize_pair(names, decision, evaluation.scale.width()));
    }
    let mut methods: Vec<_> = decisions.iter().map(|decision| decision.method).collect();
    methods.sort_unstable();
    methods.dedup();
    Ok(Ranking {
        analysis: evaluation.describe_analysis(),
        level: evaluation.options.sequential.level,
        tests: methods.into_iter().map(TestDescription::from).collect(),
        agents: order.iter().map(|&agent| agents[agent].clone()).collect(),
        pairs: pair_results,
        categories: category
            .map_or(Vec::new(), |column| summarize_categories(evaluation, column, &order)),
    })
}

/// Rejects results whose pairs could store too many distinct differences.
fn check_size(samples: &[AgentSample]) -> Result<(), Error> {
    let iter_observed = || samples.iter().map(|sample| &sample.observed);
    let distinct_count = iter_observed().map(|sample| sample.entries().len()).max().unwrap_or(0);
    let unit_count = iter_observed().map(|sample| sample.count() as usize).max().unwrap_or(0);
    let value_count = count_pairs(samples.len()) * unit_count.min(distinct_count * distinct_count);
    if value_count > MAX_PAIRED_VALUES {
        Err(Error::TooManyDifferences(value_count))
    } else {
        Ok(())
    }
}

/// Returns an interval for the mean of `sample` that holds for any values of its missing results.
fn bound_mean(procedure: &Procedure, sample: &AgentSample) -> Interval {
    let observed = procedure.compute_mean_interval(&sample.observed);
    sample.extremes.as_ref().map_or(observed, |[lowest, highest]| Interval {
        estimate: observed.estimate,
        low: procedure.compute_mean_interval(lowest).low,
        high: procedure.compute_mean_interval(highest).high,
    })
}

/// Returns the episodes that each agent of an undecided pair should play: first the missing ones.
fn plan_episodes(
    procedure: &Procedure,
    evidence: &PairEvidence,
    count_missing_results: impl Fn() -> [u64; 2],
) -> [u64; 2] {
    let counts = evidence.observed.count_units();
    match procedure.plan_next_look(counts) {
        None => [0; 2],
        Some(_) if evidence.extremes.is_some() => count_missing_results(),
        Some(target) => counts.map(|count| target.saturating_sub(count)),
    }
}

fn summarize_pair([better, worse]: [String; 2], decision: &PairDecision, width: f64) -> AgentPair {
    let Interval { estimate, low, high } = decision.gain.interval;
    let [gain, low, high] = [estimate, low, high].map(|value| value * width + 0.0);
    AgentPair {
        better,
        worse,
        decided: decision.is_decided,
        equivalent: decision.is_equivalent,
        gain,
        low,
        high,
        p_value: decision.gain.p_value.map(|p_value| (2.0 * p_value).min(1.0)),
        estimated_total: decision.gain.projected_count,
    }
}
