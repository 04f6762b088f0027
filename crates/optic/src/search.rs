//! Searches all short sequences of primitives for a probe.
//!
//! The search is a heuristic that only generates proposals. Each proposal is tested by the
//! sequential gate on new episodes, and one error rate is split among all proposals.

use std::collections::BinaryHeap;

use rungs_packet::optic::{
    Evidence, Operation, Optic, Probe, Reason, Request, Script, ScriptResults, Task, Verdict,
};
use rungs_packet::{Component, Estimate, Fault, Input, Step, Uncertainty};
use rungs_stats::sequential::allocate_alpha;

use crate::contract::find_better_action;
use crate::sequential::Sequential;
use crate::settings::{MAX_PROPOSALS, ValidatedSettings, Variant};

/// The maximum number of sequences in one search.
const MAX_SEQUENCES: usize = 200_000;
/// The number of episodes of a sequence between two updates of its score.
const BATCH_EPISODES: u32 = 2;
/// The maximum number of sequences in one request.
const MAX_SEQUENCES_PER_REQUEST: usize = 64;
/// The posterior log odds at which a sequence is proposed: about ln(10).
const PROPOSAL_LOG_ODDS: f64 = 2.3;
/// The log Bayes factor at which a sequence is pruned: about ln(1/50).
const PRUNING_LOG_BAYES_FACTOR: f64 = -4.0;
/// The log-odds penalty for a run without a valid response.
const INVALID_RESPONSE_PENALTY: f64 = -1.2;
/// The prior on how often a probe's response identifies the better action: (accuracy, weight).
const ACCURACIES: [(f64, f64); 2] = [(0.97, 0.7), (0.85, 0.3)];

pub(crate) struct Search {
    validated: ValidatedSettings,
    /// `None` when the task registers its probe, so that no search is needed.
    state: Option<SearchState>,
    registered_certifier: Sequential,
}

/// The state of one search.
struct SearchState {
    task: Task,
    candidates: Vec<Candidate>,
    /// The active candidates with no pending request, keyed by log odds in thousandths.
    queue: BinaryHeap<(i64, usize)>,
    requested: Vec<usize>,
    /// For each of the two actions, the number of episodes in which it had the higher reward.
    win_counts: [f64; 2],
    episodes: u64,
    proposals: u32,
    certifier: Option<Sequential>,
}

struct Candidate {
    sequence: Vec<u32>,
    /// The log prior probability. Every sequence length has the same total probability.
    log_prior: f64,
    /// For each response and action, the number of episodes in which it had the higher reward.
    table: Vec<[f64; 2]>,
    invalid_count: f64,
    is_active: bool,
}

impl Candidate {
    fn record_readings(&mut self, readings: &ScriptResults, win_counts: &mut [f64; 2]) {
        for (responses, rewards, _) in readings.iter_episodes() {
            let row = responses[0].and_then(|response| self.table.get_mut(response as usize));
            match (row, find_better_action(rewards)) {
                (None, _) => self.invalid_count += 1.0,
                (Some(row), Some(action)) => {
                    row[action] += 1.0;
                    win_counts[action] += 1.0;
                }
                (Some(_), None) => {}
            }
        }
    }

    /// Returns the log Bayes factor of "each response identifies one action" over independence.
    fn compute_log_bayes_factor(&self, win_counts: [f64; 2]) -> f64 {
        let log_marginals =
            win_counts.map(|count| libm::log(count / (win_counts[0] + win_counts[1])));
        let score_row = |row: &[f64; 2]| {
            let null_log_likelihood = row[0] * log_marginals[0] + row[1] * log_marginals[1];
            let compute_weighted_ratio = |(accuracy, weight): (f64, f64)| {
                let (hit, miss) = (libm::log(accuracy), libm::log1p(-accuracy));
                let log_likelihoods = [row[0] * hit + row[1] * miss, row[1] * hit + row[0] * miss];
                weight
                    * log_likelihoods
                        .map(|log_likelihood| libm::exp(log_likelihood - null_log_likelihood))
                        .iter()
                        .sum::<f64>()
                    / 2.0
            };
            libm::log(ACCURACIES.map(compute_weighted_ratio).iter().sum())
        };
        let observed_rows = self.table.iter().filter(|row| row[0] + row[1] > 0.0);
        self.invalid_count * INVALID_RESPONSE_PENALTY + observed_rows.map(score_row).sum::<f64>()
    }
}

/// Returns every sequence of at most `max_length` primitives, shortest first.
fn enumerate_candidates(task: &Task, max_length: u32) -> Result<Vec<Candidate>, Fault> {
    let (mut candidates, mut layer) = (Vec::new(), vec![Vec::new()]);
    for _ in 0..max_length {
        if candidates.len() + layer.len().saturating_mul(task.primitives as usize) > MAX_SEQUENCES {
            let cause = format!("there are over {MAX_SEQUENCES} sequences; lower `max_length`");
            return Err(Fault::new("optic", cause));
        }
        let extend_sequence = |prefix: Vec<u32>| {
            (0..task.primitives).map(move |last| [&prefix[..], &[last]].concat())
        };
        layer = layer.into_iter().flat_map(extend_sequence).collect();
        let log_prior = -libm::log(f64::from(max_length) * layer.len() as f64);
        candidates.extend(layer.iter().map(|sequence| Candidate {
            sequence: sequence.clone(),
            log_prior,
            table: vec![[0.0; 2]; task.responses as usize],
            invalid_count: 0.0,
            is_active: true,
        }));
    }
    Ok(candidates)
}

fn quantize_log_odds(log_odds: f64) -> i64 {
    (log_odds * 1e3) as i64
}

impl SearchState {
    /// Proposes the best candidate if it reaches `PROPOSAL_LOG_ODDS`, or requests more episodes.
    fn advance_search(&mut self, validated: &ValidatedSettings) -> Step<Optic> {
        let settings = &validated.0;
        let Some(&(best, index)) = self.queue.peek().filter(|_| self.proposals < MAX_PROPOSALS)
        else {
            return self.build_abstention();
        };
        if best >= quantize_log_odds(PROPOSAL_LOG_ODDS) {
            self.queue.pop();
            self.candidates[index].is_active = false;
            self.proposals += 1;
            let sequence = self.candidates[index].sequence.clone();
            let probe = Probe { sequence, responses: self.task.responses };
            let alpha = allocate_alpha(settings.level.alpha(), self.proposals);
            return self
                .certifier
                .insert(Sequential::new(validated))
                .start_certification(&self.task, probe, alpha);
        }
        self.requested.clear();
        if settings.variant == Variant::SearchUniform {
            self.queue.clear();
            self.requested.extend(0..self.candidates.len());
        }
        while let Some(&(odds, index)) = self.queue.peek()
            && odds >= best - quantize_log_odds(1.0)
            && self.requested.len() < MAX_SEQUENCES_PER_REQUEST
        {
            self.queue.pop();
            self.requested.push(index);
        }
        let cost = u64::from(BATCH_EPISODES) * self.requested.len() as u64;
        if self.episodes + cost > settings.search_episodes.into() {
            return self.build_abstention();
        }
        self.episodes += cost;
        let [first, second] =
            self.task.actions.map(|action| Operation::Pull { action, times: settings.pulls });
        let build_script = |&index: &usize| {
            let run = Operation::Run(self.candidates[index].sequence.clone());
            Script {
                operations: vec![run, first.clone(), second.clone()],
                episodes: Some(BATCH_EPISODES),
            }
        };
        Step::Request(Request { scripts: self.requested.iter().map(build_script).collect() })
    }

    fn update_candidates(&mut self, evidence: &Evidence) {
        for (&index, readings) in self.requested.iter().zip(&evidence.readings) {
            let candidate = &mut self.candidates[index];
            if candidate.is_active {
                candidate.record_readings(readings, &mut self.win_counts);
                let log_bayes_factor = candidate.compute_log_bayes_factor(self.win_counts);
                candidate.is_active = log_bayes_factor > PRUNING_LOG_BAYES_FACTOR;
                self.queue.extend(
                    candidate.is_active.then(|| {
                        (quantize_log_odds(candidate.log_prior + log_bayes_factor), index)
                    }),
                );
            }
        }
    }

    fn build_abstention(&self) -> Step<Optic> {
        let inactive_count =
            self.candidates.iter().filter(|candidate| !candidate.is_active).count();
        let fraction = inactive_count as f64 / self.candidates.len().max(1) as f64;
        let intervals = vec![Estimate {
            name: "share of sequences set aside or refused".into(),
            estimate: fraction,
            low: fraction,
            high: fraction,
            samples: self.episodes,
            threshold: None,
        }];
        let uncertainty = Uncertainty::Estimated { method: "search".into(), level: 0.0, intervals };
        Step::Conclude(Verdict::Abstained { reason: Reason::NoProbe }, uncertainty)
    }
}

impl Search {
    pub(crate) fn new(validated: &ValidatedSettings) -> Self {
        Self {
            validated: validated.clone(),
            state: None,
            registered_certifier: Sequential::new(validated),
        }
    }
}

impl Component<Optic> for Search {
    fn start(&mut self, input: &Input<Optic>) -> Result<Step<Optic>, Fault> {
        if input.task().probe.is_some() {
            self.state = None;
            return self.registered_certifier.start(input);
        }
        let candidates = enumerate_candidates(input.task(), self.validated.0.max_length)?;
        let state = self.state.insert(SearchState {
            task: input.task().clone(),
            queue: candidates
                .iter()
                .map(|candidate| quantize_log_odds(candidate.log_prior))
                .zip(0..)
                .collect(),
            candidates,
            requested: Vec::new(),
            // Pseudo-counts smooth the marginal estimate during the first episodes.
            win_counts: [5.0; 2],
            episodes: 0,
            proposals: 0,
            certifier: None,
        });
        Ok(state.advance_search(&self.validated))
    }

    fn observe(&mut self, evidence: &Evidence) -> Result<Step<Optic>, Fault> {
        let Some(state) = &mut self.state else {
            return self.registered_certifier.observe(evidence);
        };
        match &mut state.certifier {
            None => state.update_candidates(evidence),
            Some(certifier) => match certifier.observe(evidence)? {
                Step::Conclude(verdict, _) if verdict.as_admitted().is_none() => {
                    state.certifier = None;
                }
                step => return Ok(step),
            },
        }
        Ok(state.advance_search(&self.validated))
    }
}
