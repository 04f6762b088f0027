//! The examples on which history is tested, with residuals that are orthogonal to the context.

use super::history::{History, Term};
use super::matrix::{
    Basis, Matrix, build_matrix, compute_mean, compute_mean_square, gather_columns, get_row,
    standardize_values,
};
use super::sample::select_evenly;
use rustc_hash::FxHashMap;

/// The maximum number of examples on which terms are selected and fitted.
const MAX_FIT_COUNT: usize = 12_000;
/// The number of examples for each of the network's features in the basis.
const EXAMPLES_PER_FEATURE: usize = 50;
/// The minimum numbers of examples for fitting and for testing.
const MIN_COUNTS: [usize; 2] = [40, 20];
/// The limit of a standardized term.
const MAX_TERM_VALUE: f32 = 8.0;
/// A feature with less residual variance is a function of the context, and is not transformed.
const MIN_FEATURE_VARIANCE: f64 = 0.01;

pub(super) struct Problem<'a> {
    pub history: &'a History<'a>,
    /// The step index of each example. The first `fit_count` are for fitting, the rest for testing.
    pub indexes: Vec<usize>,
    pub fit_count: usize,
    pub basis: Basis,
    /// The value of each target by example, without its projection on `basis`.
    pub residuals: Matrix,
    pub floors: Matrix,
}

impl<'a> Problem<'a> {
    /// Selects those of the dataset's examples that have a history and satisfy `is_included`.
    /// Returns `None` if there are too few. `variables` is the basis of the predictor.
    pub(super) fn new(
        history: &'a History<'a>,
        variables: &Matrix,
        is_included: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        let dataset = history.dataset;
        let mut examples: Vec<_> = (0..dataset.examples.len())
            .filter(|&example| {
                dataset.get_example_step(example).history_length > 0 && is_included(example)
            })
            .collect();
        let test_examples =
            examples.split_off(examples.partition_point(|&example| example < dataset.fit_count));
        let mut examples = select_evenly(&examples, MAX_FIT_COUNT);
        let (fit_count, linear_count) = (examples.len(), dataset.context_count + 1);
        if fit_count < MIN_COUNTS[0].max(3 * linear_count) || test_examples.len() < MIN_COUNTS[1] {
            return None;
        }
        examples.extend(test_examples);
        let variable_count = variables.nrows().min(linear_count + fit_count / EXAMPLES_PER_FEATURE);
        let basis = Basis::new(&gather_columns(variables, variable_count, &examples), fit_count);
        let [mut residuals, floors] = [&history.residuals.values, &history.residuals.floors]
            .map(|matrix| gather_columns(matrix, matrix.nrows(), &examples));
        basis.subtract_projection(&mut residuals);
        let indexes = examples.iter().map(|&example| dataset.examples[example]).collect();
        Some(Self { history, indexes, fit_count, basis, residuals, floors })
    }

    /// Returns the variance of `target` and its mean noise floor, over the fit examples.
    pub(super) fn compute_variance_and_floor(&self, target: usize) -> (f64, f64) {
        (
            compute_mean_square(&get_row(&self.residuals, target)[..self.fit_count]),
            compute_mean(&get_row(&self.floors, target)[..self.fit_count]).max(f64::EPSILON),
        )
    }

    /// Evaluates `terms` on all examples, and removes what the context predicts of them.
    ///
    /// Both sides of the regression are then residuals, so an error in the predictor resembles
    /// memory only as far as the terms have a correlated error. Features are also residualized
    /// before they are transformed: a nonlinear term would otherwise just extend the predictor.
    pub(super) fn build_design(&self, terms: &[Term]) -> Matrix {
        let (mut features, mut feature_rows) = (Vec::new(), FxHashMap::default());
        for feature in terms.iter().flat_map(|term| term.iter_features()) {
            feature_rows.entry(feature).or_insert_with(|| {
                features.push(feature);
                features.len() - 1
            });
        }
        let feature_values = self.build_residualized_rows(features.len(), |row, values| {
            self.history.evaluate_term(features[row].into(), &self.indexes, values);
        });
        let get_values = |feature| get_row(&feature_values, feature_rows[&feature]);
        let composites: Vec<_> = terms.iter().filter(|term| !term.is_linear()).collect();
        let composite_values = self.build_residualized_rows(composites.len(), |row, values| {
            self.history.compose_term(
                *composites[row],
                &self.indexes,
                values,
                |feature, output| {
                    if compute_mean_square(get_values(feature)) > MIN_FEATURE_VARIANCE {
                        output.copy_from_slice(get_values(feature));
                        standardize_values(output, self.fit_count);
                    }
                },
            );
        });
        build_matrix(terms.len(), self.indexes.len(), |row, values| {
            values.copy_from_slice(match composites.iter().position(|&&term| term == terms[row]) {
                Some(composite) => get_row(&composite_values, composite),
                None => get_values(terms[row].feature),
            });
        })
    }

    fn build_residualized_rows(
        &self,
        row_count: usize,
        fill_row: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Matrix {
        let mut matrix = build_matrix(row_count, self.indexes.len(), |row, values| {
            fill_row(row, values);
            standardize_values(values, self.fit_count);
            values
                .iter_mut()
                .for_each(|value| *value = value.clamp(-MAX_TERM_VALUE, MAX_TERM_VALUE));
        });
        self.basis.subtract_projection(&mut matrix);
        matrix
    }
}

/// Converts an explained fraction of a Gaussian variance to a gain in nats.
pub(super) fn convert_to_gain(explained_fraction: f64) -> f64 {
    -0.5 * libm::log1p(-explained_fraction.min(0.9999))
}
