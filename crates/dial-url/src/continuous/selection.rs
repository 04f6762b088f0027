//! Forward selection of terms, by Gauss-Jordan elimination on their covariance matrix.

use super::matrix::{Matrix, compute_cross_moments};
use super::scan::Candidate;
use ndarray::{Array2, Axis, concatenate};

/// The variance that is added to each standardized term.
const RIDGE: f64 = 1e-4;
const MAX_SELECTED_COUNT: usize = 24;

/// The covariances of terms (rows) with the terms and then the targets (columns).
///
/// After a term is eliminated, its row holds its regression coefficients, and the other rows hold
/// partial covariances.
#[derive(Clone, Default)]
pub(super) struct Covariances(Array2<f64>);

impl Covariances {
    pub(super) fn new(design: &Matrix, targets: &Matrix, fit_count: usize) -> Self {
        let [mut gram, cross] =
            [design, targets].map(|right| compute_cross_moments(design, right, fit_count));
        gram.diag_mut().mapv_inplace(|variance| variance + RIDGE);
        Self(concatenate![Axis(1), gram, cross].as_standard_layout().into_owned())
    }

    /// Returns the covariances of the given `terms` and `targets` only.
    pub(super) fn select_submatrix(&self, terms: &[usize], targets: &[usize]) -> Self {
        let target_columns = targets.iter().map(|target| self.0.nrows() + target);
        let columns: Vec<_> = terms.iter().copied().chain(target_columns).collect();
        let shape = (terms.len(), columns.len());
        Self(Array2::from_shape_fn(shape, |(row, column)| self.0[[terms[row], columns[column]]]))
    }

    /// Returns the partial covariance of `term` and `target`, or the coefficient if `term` has
    /// been eliminated.
    pub(super) fn get_entry(&self, term: usize, target: usize) -> f64 {
        self.0[[term, self.0.nrows() + target]]
    }

    /// Returns the variance of `target` that `term` explains beyond the eliminated terms.
    pub(super) fn compute_explained_variance(&self, term: usize, target: usize) -> f64 {
        let covariance = self.get_entry(term, target);
        covariance * covariance / self.0[[term, term]].max(RIDGE)
    }

    pub(super) fn eliminate_term(&mut self, term: usize) {
        let pivot_row = &self.0.row(term) / self.0[[term, term]].max(RIDGE);
        for mut row in self.0.rows_mut() {
            let factor = row[term];
            row.scaled_add(-factor, &pivot_row);
        }
        self.0.row_mut(term).assign(&pivot_row);
    }
}

/// A term of a target's regression.
#[derive(Clone, Copy)]
pub(super) struct SelectedTerm {
    pub candidate: usize,
    pub coefficient: f64,
}

/// Selects terms for `target`, whose variance is `variance`, while their z-scores are significant.
pub(super) fn select_terms(
    covariances: &Covariances,
    candidates: &[Candidate],
    target: usize,
    mut variance: f64,
    example_count: usize,
) -> Vec<SelectedTerm> {
    let mut remaining: Vec<_> = (0..candidates.len()).collect();
    let mut covariances = covariances.select_submatrix(&remaining, &[target]);
    let mut selected = Vec::new();
    while selected.len() < MAX_SELECTED_COUNT {
        let scores =
            remaining.iter().map(|&term| (term, covariances.compute_explained_variance(term, 0)));
        let significant = scores.filter(|&(term, explained)| {
            explained * example_count as f64 > candidates[term].penalty * variance
        });
        // Of equal maxima, the first is the simplest.
        let Some((candidate, explained_variance)) = significant.min_by(|a, b| b.1.total_cmp(&a.1))
        else {
            break;
        };
        covariances.eliminate_term(candidate);
        remaining.retain(|&term| term != candidate);
        variance = (variance - explained_variance).max(1e-9);
        selected.push(SelectedTerm { candidate, coefficient: 0.0 });
    }
    for term in &mut selected {
        term.coefficient = covariances.get_entry(term.candidate, 0);
    }
    selected
}
