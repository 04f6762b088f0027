//! Power analysis for a specified effect, by simulation.

use rand::RngExt;
use rand_distr::Binomial;
use rayon::prelude::*;
use rungs_packet::candidate::{ClauseStatus, Comparison, Outcomes, WinLossCounts};
use rungs_relic::agents::{CandidateGate, ComparisonResult, PairSample, Procedure};
use rungs_relic::candidate;
use rungs_relic::sequential::{Design, SequentialGate, Step};
use rungs_stats::trials::{MAX_CELLS, RewardRange};
use rungs_stats::{FrequencyTable, Level, Moments, Seed, Stream, wilson};
use serde::Serialize;

use crate::admit::{self, Options};

const MAX_WORLDS: u64 = 10_000_000;
/// A world that is undecided after this many trials counts as an abstention.
pub const MAX_TRIALS: u64 = 1_000_000_000_000;
/// The batch limit per world. Batch sizes grow with the sample, so only `max_batch` can reach it.
const MAX_BATCHES: u64 = 1_000_000;

/// The true success rates to simulate.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// Each context's rate for each action.
    Table(Vec<Vec<f64>>),
    /// Two agents on unpaired episodes, compared sequentially.
    Agents {
        /// The baseline's rate, then the candidate's.
        rates: [f64; 2],
        /// The gain that the candidate must exceed.
        margin: f64,
        /// The number of episodes per agent for the `final` design, and otherwise `None`.
        episodes: Option<u64>,
    },
    /// Two agents on unpaired episodes, through a fixed gate.
    FixedGate {
        /// The baseline's rate, then the candidate's.
        rates: [f64; 2],
        /// The gate's settings. Its trigger and validity clauses are assumed to be met.
        settings: candidate::Settings,
        /// The number of episodes per agent.
        episodes: u64,
    },
}

/// An effect that cannot be simulated.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A setting of the gate is out of range, or the table is too large.
    #[error(transparent)]
    Gate(#[from] admit::Error),
    /// A rate is outside [0, 1].
    #[error("a rate must be from 0 to 1; got {0}")]
    Rate(f64),
    /// The table is ragged, or has fewer than two contexts or actions.
    #[error("a table must have at least two contexts, each with the same two or more actions")]
    Shape,
    /// `worlds` is 0 or exceeds `MAX_WORLDS`.
    #[error("`worlds` must be from 1 to {MAX_WORLDS}; got {0}")]
    Worlds(u64),
    /// `episodes` is 0 or exceeds `MAX_TRIALS`.
    #[error("`episodes` must be from 1 to {MAX_TRIALS}; got {0}")]
    Episodes(u64),
    /// A world is undecided after `MAX_BATCHES` batches, because they are too small for the gap.
    #[error(
        "a world is still undecided after {MAX_BATCHES} batches; raise `max_batch` or `tolerance`, or set a `budget`"
    )]
    Batches,
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        Self::input(error)
    }
}

impl Effect {
    /// Builds a table in which action `context % actions` has rate `base + gap / 2` and every other
    /// action has rate `base - gap / 2`.
    ///
    /// # Errors
    /// If `contexts * actions` exceeds `MAX_CELLS`.
    pub fn build_diagonal(
        contexts: usize,
        actions: usize,
        base: f64,
        gap: f64,
    ) -> Result<Self, Error> {
        if contexts.saturating_mul(actions.max(1)) > MAX_CELLS {
            return Err(admit::Error::TooLarge(contexts, actions).into());
        }
        let compute_rate =
            |is_best: bool| if is_best { base + gap / 2.0 } else { base - gap / 2.0 };
        let build_row = |context| {
            (0..actions).map(|action| compute_rate(action == context % actions)).collect()
        };
        Ok(Self::Table((0..contexts).map(build_row).collect()))
    }

    fn validate_parameters(&self) -> Result<(), Error> {
        let rates = match self {
            Self::Table(rows) => {
                if rows.len() < 2 || rows.iter().any(|row| row.len() != rows[0].len().max(2)) {
                    return Err(Error::Shape);
                }
                rows.concat()
            }
            Self::Agents { margin, .. } if margin.is_nan() || margin.abs() >= 1.0 => {
                return Err(admit::Error::Margin(*margin, 1.0).into());
            }
            Self::FixedGate { episodes, .. } | Self::Agents { episodes: Some(episodes), .. }
                if !(1..=MAX_TRIALS).contains(episodes) =>
            {
                return Err(Error::Episodes(*episodes));
            }
            Self::Agents { rates, .. } | Self::FixedGate { rates, .. } => rates.to_vec(),
        };
        let invalid_rate = rates.into_iter().find(|rate| !(0.0..=1.0).contains(rate));
        invalid_rate.map_or(Ok(()), |rate| Err(Error::Rate(rate)))
    }
}

/// The simulated result of running the gate's requested batches until it decides.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Forecast {
    /// The number of simulated worlds.
    pub worlds: u64,
    /// The fraction of worlds in which the gate admitted. In the rest it abstained.
    pub admitted: f64,
    /// The 95% Monte Carlo confidence interval of `admitted`.
    pub interval: [f64; 2],
    /// The fraction of worlds undecided after 10¹² trials. They count as abstentions at that cost.
    pub undecided: f64,
    /// The total trials or episodes consumed until the decision.
    pub trials: CostDistribution,
    /// The mean number of batches.
    pub batches: f64,
    /// The mean tolerance at the decision; `None` if the gate has none.
    pub tolerance: Option<f64>,
}

/// The distribution of a cost across worlds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct CostDistribution {
    /// The mean cost.
    pub mean: f64,
    /// The median cost.
    pub median: u64,
    /// The 90th percentile of the cost.
    pub ninetieth: u64,
}

/// The result of one simulated world.
struct SimulationResult {
    admitted: bool,
    trials: u64,
    batches: u64,
    tolerance: Option<f64>,
}

/// Simulates `worlds` worlds with `effect`. The result is deterministic given `seed`.
///
/// # Errors
/// If `effect`, `options` or `worlds` is invalid.
pub fn simulate_effect(
    effect: &Effect,
    options: &Options,
    worlds: u64,
    seed: &str,
) -> Result<Forecast, Error> {
    effect.validate_parameters()?;
    if !(1..=MAX_WORLDS).contains(&worlds) {
        return Err(Error::Worlds(worlds));
    }
    let (range, seed) = (RewardRange::default(), Seed::new(seed));
    let mut design = match effect {
        Effect::Table(_) => options.build_policy_design(range)?,
        _ => options.build_design(Some(range))?,
    };
    design.budget = design.budget.min(MAX_TRIALS);
    let procedure = &Procedure::new(design.clone(), options.select_schedule()?, true, 2);
    let orient_rate = |rate: f64| if options.lower_is_better { 1.0 - rate } else { rate };
    let simulate_world = |world| {
        let stream = &mut seed.derive_index(world).to_stream();
        match *effect {
            Effect::Table(ref rates) => simulate_table(rates, orient_rate, &design, stream),
            Effect::Agents { rates, margin, episodes } => {
                let gate = CandidateGate { procedure, margin };
                let result =
                    simulate_agent_comparison(rates.map(orient_rate), gate, episodes, stream)?;
                Ok(SimulationResult { tolerance: design.tolerance, ..result })
            }
            Effect::FixedGate { rates, settings, episodes } => {
                let gate = settings.build_gate().map_err(admit::Error::from)?;
                Ok(simulate_fixed_gate(rates.map(orient_rate), gate, episodes, stream))
            }
        }
    };
    let mut runs =
        (0..worlds).into_par_iter().map(simulate_world).collect::<Result<Vec<_>, Error>>()?;
    runs.sort_by_key(|run| run.trials);

    let admitted = runs.iter().filter(|run| run.admitted).count() as u64;
    let admitted = wilson(admitted, worlds, Level::default());
    let compute_mean = |get_value: fn(&SimulationResult) -> f64| {
        runs.iter().map(get_value).collect::<Moments>().mean()
    };
    let compute_decile = |tenths: usize| runs[(runs.len() * tenths).div_ceil(10) - 1].trials;
    Ok(Forecast {
        worlds,
        admitted: admitted.estimate,
        interval: [admitted.low, admitted.high],
        undecided: compute_mean(|run| f64::from(run.batches > 1 && run.trials >= MAX_TRIALS)),
        trials: CostDistribution {
            mean: compute_mean(|run| run.trials as f64),
            median: compute_decile(5),
            ninetieth: compute_decile(9),
        },
        batches: compute_mean(|run| run.batches as f64),
        tolerance: runs[0].tolerance.map(|_| compute_mean(|run| run.tolerance.unwrap_or_default())),
    })
}

fn sample_rewards(rate: f64, count: u64, stream: &mut Stream) -> Moments {
    let wins = Binomial::new(count, rate).map_or(0, |binomial| stream.sample(binomial));
    Moments::from_successes(wins, count)
}

fn simulate_table(
    rates: &[Vec<f64>],
    orient_rate: impl Fn(f64) -> f64,
    design: &Design,
    stream: &mut Stream,
) -> Result<SimulationResult, Error> {
    let mut gate = SequentialGate::new(rates.len(), rates[0].len(), design.clone());
    for batches in 0..=MAX_BATCHES {
        let step = gate.compute_step_at_frequencies();
        let Step::Continue(requested) = step else {
            let (admitted, trials) = (matches!(step, Step::Admit(_)), gate.compute_total().count);
            return Ok(SimulationResult {
                admitted,
                trials,
                batches,
                tolerance: Some(gate.compute_tolerance()),
            });
        };
        for batch in &requested {
            let rewards = sample_rewards(
                orient_rate(rates[batch.context][batch.action]),
                batch.trials,
                stream,
            );
            gate.record_rewards(batch.context, batch.action, rewards);
        }
        // Discard cached state, because `rungs admit` keeps none between invocations.
        requested
            .chunk_by(|a, b| a.context == b.context)
            .for_each(|row| gate.clear_bounds(row[0].context));
    }
    Err(Error::Batches)
}

fn simulate_agent_comparison(
    rates: [f64; 2],
    gate: CandidateGate<'_>,
    final_episodes: Option<u64>,
    stream: &mut Stream,
) -> Result<SimulationResult, Error> {
    let mut scores = rates.map(|rate| sample_rewards(rate, final_episodes.unwrap_or(0), stream));
    for batches in u64::from(final_episodes.is_some())..=MAX_BATCHES {
        let samples = scores.map(|s| FrequencyTable::from_successes(s.sum as u64, s.count));
        let result = gate.decide_comparison(&PairSample::Unpaired(samples).into());
        let ComparisonResult::Undecided(requested) = result else {
            let (admitted, trials) =
                (result == ComparisonResult::Better, scores[0].count + scores[1].count);
            return Ok(SimulationResult { admitted, trials, batches, tolerance: None });
        };
        (0..2).for_each(|agent| {
            scores[agent].merge_sample(sample_rewards(rates[agent], requested[agent], stream));
        });
    }
    Err(Error::Batches)
}

fn simulate_fixed_gate(
    rates: [f64; 2],
    gate: candidate::ThresholdGate,
    episodes: u64,
    stream: &mut Stream,
) -> SimulationResult {
    let [baseline, candidate] = rates.map(|rate| {
        let won = (sample_rewards(rate, episodes, stream).sum as u64).min(episodes);
        WinLossCounts { won, lost: episodes - won }
    });
    let outcomes = Outcomes::Unpaired { baseline, candidate };
    let standing =
        gate.evaluate_comparison(Comparison { outcomes, triggered: None, invalid: None }).standing;
    SimulationResult {
        admitted: standing == ClauseStatus::Met,
        trials: 2 * episodes,
        batches: 1,
        tolerance: None,
    }
}
