//! Pools the next-state distributions that the data cannot tell apart.
//!
//! Many transitions have the same distribution of the next hidden state, such as all those that
//! restart a task. Estimated separately, some look predictable by chance, and a planner exploits that.

use super::dataset::Dataset;
use super::model::Model;
use super::prior::compute_log_evidence;

/// The log prior odds that a row has the distribution of an existing cluster.
const JOIN_LOG_ODDS: f64 = 3.0;
/// The pseudo-count of each state in a cluster's distribution.
const PSEUDO_COUNT: f64 = 0.05;
/// Bounds the time, which is proportional to the number of clusters.
const MAX_CLUSTER_COUNT: usize = 128;

/// Replaces the proportions of each row of counts by those of its cluster, and keeps its total.
pub(super) fn tie_next_states(model: &mut Model, data: &Dataset) {
    let mut rows = vec![Vec::new(); model.sizes.len()];
    for (index, edge) in data.edges.iter().enumerate().filter(|(_, e)| model.sizes[e.to] > 1) {
        for state in 0..model.sizes[edge.from] {
            let total: f32 = model.get_counts(data, index, state).iter().sum();
            rows[edge.to].extend((total > 0.5).then(|| (model.locate_row(index, state), total)));
        }
    }
    for (mut rows, &size) in rows.into_iter().zip(&model.sizes) {
        rows.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (mut clusters, mut members) = (Vec::<Vec<f64>>::new(), Vec::new());
        for (start, total) in rows {
            let counts: Vec<f64> =
                model.counts[start..][..size].iter().map(|&c| c.into()).collect();
            let index = find_cluster(&clusters, &counts).unwrap_or(clusters.len());
            if index < MAX_CLUSTER_COUNT {
                clusters.resize(clusters.len().max(index + 1), vec![0.0; size]);
                clusters[index].iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
                members.push((start, total, index));
            }
        }
        for (start, total, index) in members {
            let scale = f64::from(total) / clusters[index].iter().sum::<f64>();
            let row = model.counts[start..].iter_mut().zip(&clusters[index]);
            row.for_each(|(count, pooled)| *count = (scale * pooled) as f32);
        }
    }
}

/// Returns the cluster that predicts `counts` best, if it does so better than a new distribution.
fn find_cluster(clusters: &[Vec<f64>], counts: &[f64]) -> Option<usize> {
    let base = 1.0 / counts.len() as f64;
    let used = counts.iter().enumerate().filter(|(_, count)| **count > 0.01);
    let entries: Vec<_> = used.clone().map(|(_, &count)| (count, base)).collect();
    let scored = clusters.iter().enumerate().map(|(index, cluster)| {
        let total = cluster.iter().sum::<f64>() + PSEUDO_COUNT / base;
        let terms =
            used.clone().map(|(s, count)| count * libm::log((cluster[s] + PSEUDO_COUNT) / total));
        (index, terms.sum::<f64>())
    });
    let (index, log_likelihood) = scored.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (log_likelihood + JOIN_LOG_ODDS > compute_log_evidence(&entries)).then_some(index)
}
