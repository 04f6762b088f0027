//! Tracks the contexts that contribute most to a gain.

use rungs_packet::dial::ContextGain;

/// The maximum number of contexts that a diagnosis reports.
const MAX_REPORTED_CONTEXTS: usize = 5;

/// The contexts with the largest total gains so far, largest first.
#[derive(Clone, Default)]
pub(crate) struct TopContexts {
    /// A row of the context, its total gain and its visits.
    top: Vec<(usize, f64, u64)>,
    /// The sum of all positive totals.
    positive_total: f64,
}

impl TopContexts {
    pub(crate) fn add_context(&mut self, row: usize, total: f64, visits: u64) {
        if total > 0.0 {
            self.positive_total += total;
            self.insert_sorted((row, total, visits));
        }
    }

    fn insert_sorted(&mut self, context: (usize, f64, u64)) {
        self.top.insert(self.top.partition_point(|existing| existing.1 >= context.1), context);
        self.top.truncate(MAX_REPORTED_CONTEXTS);
    }

    pub(crate) fn to_context_gains(
        &self,
        format_context: impl Fn(usize) -> String,
    ) -> Vec<ContextGain> {
        let gains = self.top.iter().map(|&(row, total, visits)| ContextGain {
            context: format_context(row),
            visits,
            gain: total / visits as f64,
            share: total / self.positive_total,
        });
        gains.collect()
    }
}
