//! Composite keys, by which rows are matched between agents.

use rungs_logs::ResultSet;
use rungs_logs::thresholds::MIN_SHARED_FRACTION;

/// A code for each row of each agent. Codes are sorted like the labels of their columns.
pub(super) struct Keys {
    pub codes: Vec<Vec<u32>>,
    /// An upper bound on the codes.
    pub code_count: usize,
}

/// An agent that shares too few keys with the agent that has the most rows.
pub(super) struct PoorOverlap {
    /// The two agents, in order.
    pub agents: [usize; 2],
    pub matched_count: usize,
    pub row_count: usize,
}

impl Keys {
    /// Combines `columns`, which must be complete. Without any, every row has the same key.
    pub(super) fn new(results: &ResultSet, columns: &[usize]) -> Self {
        let codes = results.agents.iter().map(|agent| vec![0; agent.scores.len()]).collect();
        let mut keys = Self { codes, code_count: 1 };
        for &column in columns {
            let labels = results.agents.iter().map(|agent| agent.labels[column].clone()).collect();
            let code_count = results.columns[column].values.len();
            keys = keys.append_keys(Self { codes: labels, code_count });
        }
        keys
    }

    /// Uses each row's index as its key.
    pub(super) fn from_row_indices(results: &ResultSet) -> Self {
        let iter_lengths = || results.agents.iter().map(|agent| agent.scores.len());
        let codes = iter_lengths().map(|length| (0..length as u32).collect()).collect();
        Self { codes, code_count: iter_lengths().max().unwrap_or(0) }
    }

    /// Returns keys that are sorted by `self`, and then by `other`.
    pub(super) fn append_keys(mut self, other: Self) -> Self {
        if self.code_count == 1 {
            return other;
        }
        let iter_pairs = self.codes.iter().flatten().zip(other.codes.iter().flatten());
        let mut pairs: Vec<(u32, u32)> = iter_pairs.map(|(&a, &b)| (a, b)).collect();
        pairs.sort_unstable();
        pairs.dedup();
        for (code, &added) in self.codes.iter_mut().flatten().zip(other.codes.iter().flatten()) {
            *code = pairs.partition_point(|&pair| pair < (*code, added)) as u32;
        }
        Self { code_count: pairs.len(), ..self }
    }

    /// Returns the number of distinct keys of each agent.
    pub(super) fn count_distinct_keys(&self) -> Vec<usize> {
        let mut last_agent = vec![usize::MAX; self.code_count];
        let count_keys = |(agent, codes): (usize, &Vec<u32>)| {
            let is_new =
                |&&code: &&u32| std::mem::replace(&mut last_agent[code as usize], agent) != agent;
            codes.iter().filter(is_new).count()
        };
        self.codes.iter().enumerate().map(count_keys).collect()
    }

    /// Whether no agent has two rows with the same key.
    pub(super) fn is_unique(&self) -> bool {
        self.count_distinct_keys().into_iter().eq(self.codes.iter().map(Vec::len))
    }

    /// Returns whether `agent` has each key.
    pub(super) fn mark_keys(&self, agent: usize) -> Vec<bool> {
        let mut has_key = vec![false; self.code_count];
        self.codes[agent].iter().for_each(|&code| has_key[code as usize] = true);
        has_key
    }

    /// Returns the first agent whose keys do not match those of the others, if any.
    pub(super) fn find_poor_overlap(&self) -> Option<PoorOverlap> {
        let reference = (0..self.codes.len()).max_by_key(|&agent| self.codes[agent].len())?;
        let is_shared = self.mark_keys(reference);
        self.codes.iter().enumerate().find_map(|(agent, codes)| {
            let matched_count = codes.iter().filter(|&&code| is_shared[code as usize]).count();
            let agents = [agent.min(reference), agent.max(reference)];
            ((matched_count as f64) < MIN_SHARED_FRACTION * codes.len() as f64)
                .then_some(PoorOverlap { agents, matched_count, row_count: codes.len() })
        })
    }
}
