//! Dense linear algebra. A matrix holds one variable per row and one step per column.
//!
//! Parallel work is partitioned into chunks of a fixed size and reduced in order, so results are
//! independent of the thread count.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

pub(super) type Matrix = Array2<f32>;

/// The number of steps that are summed in single precision.
const CHUNK_LENGTH: usize = 2048;
/// The variance that is added to each standardized variable before a covariance is inverted.
const RIDGE: f64 = 1e-5;
const LAYOUT: &str = "matrices are in row-major order";

pub(super) fn get_row(matrix: &Matrix, index: usize) -> &[f32] {
    matrix.row(index).to_slice().expect(LAYOUT)
}

pub(super) fn get_row_mut(matrix: &mut Matrix, index: usize) -> &mut [f32] {
    matrix.row_mut(index).into_slice().expect(LAYOUT)
}

pub(super) fn get_elements(matrix: &Matrix) -> &[f32] {
    matrix.as_slice().expect(LAYOUT)
}

pub(super) fn get_elements_mut(matrix: &mut Matrix) -> &mut [f32] {
    matrix.as_slice_mut().expect(LAYOUT)
}

/// Builds a matrix in parallel. `fill_row` receives a row's index and its zeroed values.
pub(super) fn build_matrix(
    row_count: usize,
    column_count: usize,
    fill_row: impl Fn(usize, &mut [f32]) + Sync,
) -> Matrix {
    let mut matrix = Matrix::zeros((row_count, column_count));
    let rows = get_elements_mut(&mut matrix).par_chunks_mut(column_count.max(1));
    rows.enumerate().for_each(|(index, row)| fill_row(index, row));
    matrix
}

/// Copies the elements of `values` at `indexes` to `output`.
pub(super) fn gather_values(values: &[f32], indexes: &[usize], output: &mut [f32]) {
    output.iter_mut().zip(indexes).for_each(|(output, &index)| *output = values[index]);
}

/// Returns the first `row_count` rows of `matrix`, restricted to `columns`.
pub(super) fn gather_columns(matrix: &Matrix, row_count: usize, columns: &[usize]) -> Matrix {
    build_matrix(row_count, columns.len(), |index, row| {
        gather_values(get_row(matrix, index), columns, row);
    })
}

/// Returns the mean of the elementwise product, or 0 for empty slices.
pub(super) fn compute_mean_product(left: &[f32], right: &[f32]) -> f64 {
    let chunks = left.chunks(CHUNK_LENGTH).zip(right.chunks(CHUNK_LENGTH));
    let total: f64 = chunks
        .map(|(left, right)| f64::from(ndarray::aview1(left).dot(&ndarray::aview1(right))))
        .sum();
    total / left.len().max(1) as f64
}

pub(super) fn compute_mean_square(values: &[f32]) -> f64 {
    compute_mean_product(values, values)
}

pub(super) fn compute_mean(values: &[f32]) -> f64 {
    let sums = values.chunks(CHUNK_LENGTH).map(|chunk| f64::from(ndarray::aview1(chunk).sum()));
    sums.sum::<f64>() / values.len().max(1) as f64
}

/// Gives the first `fit_count` values a mean of 0 and a variance of 1, and applies the same
/// transformation to the others. Constant values become 0.
pub(super) fn standardize_values(values: &mut [f32], fit_count: usize) {
    let mean = compute_mean(&values[..fit_count]) as f32;
    values.iter_mut().for_each(|value| *value -= mean);
    let deviation = compute_mean_square(&values[..fit_count]).sqrt() as f32;
    let scale = if deviation > 1e-5 * mean.abs() + 1e-12 { 1.0 / deviation } else { 0.0 };
    values.iter_mut().for_each(|value| *value *= scale);
}

/// Returns `left * right^T / count` over the first `count` columns.
pub(super) fn compute_cross_moments(left: &Matrix, right: &Matrix, count: usize) -> Array2<f64> {
    let products: Vec<Matrix> = (0..count.div_ceil(CHUNK_LENGTH))
        .into_par_iter()
        .map(|chunk| {
            let columns = s![.., chunk * CHUNK_LENGTH..count.min((chunk + 1) * CHUNK_LENGTH)];
            left.slice(columns).dot(&right.slice(columns).t())
        })
        .collect();
    let mut moments = Array2::zeros((left.nrows(), right.nrows()));
    for product in &products {
        moments.zip_mut_with(product, |total, &value| *total += f64::from(value));
    }
    moments / count.max(1) as f64
}

/// Adds `weights * values` to `output`.
pub(super) fn add_product(output: &mut Matrix, weights: ArrayView2<f32>, values: ArrayView2<f32>) {
    let outputs = output.axis_chunks_iter_mut(Axis(1), CHUNK_LENGTH);
    let chunks: Vec<_> = outputs.zip(values.axis_chunks_iter(Axis(1), CHUNK_LENGTH)).collect();
    chunks.into_par_iter().for_each(|(mut output, values)| {
        general_mat_mul(1.0, &weights, &values, 1.0, &mut output);
    });
}

pub(super) fn multiply_matrices(weights: ArrayView2<f32>, values: ArrayView2<f32>) -> Matrix {
    let mut product = Matrix::zeros((weights.nrows(), values.ncols()));
    add_product(&mut product, weights, values);
    product
}

/// Variables that are orthonormal over the first `fit_count` steps.
pub(super) struct Basis {
    pub values: Matrix,
    /// The lower triangular map from the original variables to `values`.
    pub transform: Matrix,
    fit_count: usize,
}

impl Basis {
    /// Orthonormalizes `variables`, each of which must have a scale near 1.
    pub(super) fn new(variables: &Matrix, fit_count: usize) -> Self {
        let gram = compute_cross_moments(variables, variables, fit_count);
        let transform = invert_cholesky_factor(&gram).mapv(|value| value as f32);
        Self { values: multiply_matrices(transform.view(), variables.view()), transform, fit_count }
    }

    /// Replaces each row of `values` by its least-squares residual, and returns the coefficients.
    pub(super) fn subtract_projection(&self, values: &mut Matrix) -> Matrix {
        let coefficients =
            compute_cross_moments(values, &self.values, self.fit_count).mapv(|value| value as f32);
        add_product(values, (-&coefficients).view(), self.values.view());
        coefficients
    }
}

/// Returns the inverse of the lower Cholesky factor of `gram + RIDGE * I`.
fn invert_cholesky_factor(gram: &Array2<f64>) -> Array2<f64> {
    let mut inverse = Array2::<f64>::zeros(gram.raw_dim());
    for index in 0..gram.nrows() {
        let previous = inverse.slice(s![..index, ..index]);
        let factor_row = previous.dot(&gram.slice(s![index, ..index]));
        let variance = gram[[index, index]] * (1.0 + RIDGE) - factor_row.dot(&factor_row);
        let scale = 1.0 / (variance.max(0.0) + RIDGE).sqrt();
        let mut row = ndarray::Array1::zeros(index);
        for (&weight, previous_row) in factor_row.iter().zip(previous.rows()) {
            row.scaled_add(-scale * weight, &previous_row);
        }
        inverse.slice_mut(s![index, ..index]).assign(&row);
        inverse[[index, index]] = scale;
    }
    inverse
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn projection_matches_closed_form_and_ignores_held_out_steps() {
        // The least-squares line through (0, 1), (1, 3) and (2, 2) is 1.5 + 0.5 x.
        let basis = Basis::new(&array![[1.0, 1.0, 1.0, 1.0], [0.0, 1.0, 2.0, 3.0]], 3);
        let mut values = array![[1.0, 3.0, 2.0, 10.0]];
        let weights = basis.subtract_projection(&mut values).dot(&basis.transform);
        let expected = [1.5, 0.5, -0.5, 1.0, -0.5, 7.0];
        for (actual, expected) in weights.iter().chain(&values).zip(expected) {
            assert!((actual - expected).abs() < 1e-3, "{actual} {expected}");
        }
    }
}
