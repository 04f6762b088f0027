//! Averages entries by unit, to give the samples that the gates test.

use rungs_relic::agents::{PairEvidence, PairSample};
use rungs_stats::FrequencyTable;

use super::entries::{Entry, Units, match_entries};

/// A difference below this fraction of the values is a rounding error, and counts as a tie.
const ROUNDING_TOLERANCE: f64 = 1e-12;

/// One agent's value on each unit.
pub(in crate::admit) struct AgentSample {
    pub observed: FrequencyTable,
    /// The values with every missing result at its lowest and at its highest, if any is missing.
    pub extremes: Option<[FrequencyTable; 2]>,
    pub missing_count: u64,
}

/// The means of two agents on one unit.
struct UnitMeans {
    /// The means on the keys for which both have results; `None` if there are none.
    observed: Option<[f64; 2]>,
    /// For each agent, the mean with its missing results at the lowest and at the highest value.
    extremes: [[f64; 2]; 2],
}

impl Units<'_> {
    /// Returns the sample of the second of `agents` against the first.
    pub(in crate::admit) fn build_evidence(&self, agents: [usize; 2]) -> PairEvidence {
        if !self.layout.is_paired {
            let samples = agents.map(|agent| self.build_agent_sample(agent, &self.entries[agent]));
            let get_extreme = |side: usize, end: usize| {
                samples[side].extremes.as_ref().map_or(&samples[side].observed, |e| &e[end]).clone()
            };
            let has_missing = samples.iter().any(|sample| sample.extremes.is_some());
            let build_extreme =
                |end| PairSample::Unpaired([get_extreme(0, 1 - end), get_extreme(1, end)]);
            let extremes = has_missing.then(|| [0, 1].map(build_extreme));
            return PairEvidence {
                observed: PairSample::Unpaired(samples.map(|s| s.observed)),
                extremes,
            };
        }
        let subtract = |[baseline, candidate]: [f64; 2]| {
            let is_tie = (candidate - baseline).abs() <= ROUNDING_TOLERANCE * baseline.abs();
            if is_tie { 0.0 } else { candidate - baseline }
        };
        if self.are_aligned(agents) {
            let pairs = self.entries[agents[0]].iter().zip(&self.entries[agents[1]]);
            return PairSample::Paired(pairs.map(|(a, b)| subtract([a.mean, b.mean])).collect())
                .into();
        }
        let mut has_missing = false;
        let matches = (self.iter_matches(agents))
            .inspect(|pair| has_missing |= pair[0].missing_count + pair[1].missing_count > 0);
        let observed =
            self.average_units(matches).filter_map(|unit| unit.observed.map(subtract)).collect();
        let build_extreme = |end: usize| {
            let units = self.average_units(self.iter_matches(agents));
            PairSample::Paired(
                units.map(|u| subtract([u.extremes[0][1 - end], u.extremes[1][end]])).collect(),
            )
        };
        let extremes = (has_missing && self.imputes_missing()).then(|| [0, 1].map(build_extreme));
        PairEvidence { observed: PairSample::Paired(observed), extremes }
    }

    /// Returns the observed values of `agents`, on the units that their comparison includes.
    pub(in crate::admit) fn build_shared_samples(&self, agents: [usize; 2]) -> [FrequencyTable; 2] {
        [0, 1].map(|side| match self.layout.is_paired {
            true => (self.average_units(self.iter_matches(agents)))
                .filter_map(|unit| Some(unit.observed?[side]))
                .collect(),
            false => self.build_agent_sample(agents[side], &self.entries[agents[side]]).observed,
        })
    }

    /// Returns each agent's values. If agents are paired, each misses the keys that only others have.
    pub(in crate::admit) fn build_agent_samples(&self) -> Vec<AgentSample> {
        let mut all_keys: Vec<Entry> = Vec::new();
        for entries in self.entries.iter().filter(|_| self.layout.is_paired) {
            let select_entry = |[a, b]: [Entry; 2]| if a.first_row.is_some() { a } else { b };
            all_keys = match_entries([&all_keys, entries]).map(select_entry).collect();
        }
        (0..self.entries.len()).map(|agent| self.build_agent_sample(agent, &all_keys)).collect()
    }

    fn build_agent_sample(&self, agent: usize, expected: &[Entry]) -> AgentSample {
        let iter_entries = || match_entries([&self.entries[agent], expected]).map(|[own, _]| own);
        let build_sample =
            |get_value: &dyn Fn(&UnitMeans) -> Option<f64>| {
                let units = self.average_units(iter_entries().map(|entry| [entry; 2]));
                match self.layout.keys {
                    Some(_) => units.filter_map(|unit| get_value(&unit)).collect(),
                    // Each entry is then one unit for each of its episodes.
                    None => FrequencyTable::from_counts((units.zip(iter_entries())).filter_map(
                        |(unit, entry)| Some((get_value(&unit)?, entry.count_episodes())),
                    )),
                }
            };
        let missing_count = iter_entries().map(|entry| entry.missing_count).sum();
        let missing_count = if self.skips_missing { 0 } else { missing_count };
        AgentSample {
            observed: build_sample(&|unit| Some(unit.observed?[0])),
            extremes: (missing_count > 0 && self.imputes_missing())
                .then(|| [0, 1].map(|end| build_sample(&|unit| Some(unit.extremes[0][end])))),
            missing_count,
        }
    }

    fn imputes_missing(&self) -> bool {
        !self.skips_missing && self.value_range[0].is_finite()
    }

    /// Averages the repeats of each key in `matches`, and then the keys of each unit.
    fn average_units(
        &self,
        matches: impl Iterator<Item = [Entry; 2]>,
    ) -> impl Iterator<Item = UnitMeans> {
        let (mut matches, value_range) = (matches.peekable(), self.value_range);
        std::iter::from_fn(move || {
            let unit = matches.peek()?[0].unit;
            let (mut observed, mut extremes) = ([0.0; 2], [[0.0; 2]; 2]);
            let (mut observed_count, mut key_count) = (0.0, 0.0);
            while let Some(pair) = matches.next_if(|pair| pair[0].unit == unit) {
                let is_observed = pair.iter().all(|entry| entry.result_count > 0);
                for (side, entry) in pair.iter().enumerate() {
                    observed[side] += if is_observed { entry.mean } else { 0.0 };
                    let missing_fraction =
                        entry.missing_count as f64 / entry.count_episodes() as f64;
                    for (sum, value) in extremes[side].iter_mut().zip(value_range) {
                        *sum += entry.mean + missing_fraction * (value - entry.mean);
                    }
                }
                observed_count += f64::from(is_observed);
                key_count += 1.0;
            }
            Some(UnitMeans {
                observed: (observed_count > 0.0).then(|| observed.map(|sum| sum / observed_count)),
                extremes: extremes.map(|sums| sums.map(|sum| sum / key_count)),
            })
        })
    }
}
