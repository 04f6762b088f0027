//! Expected values are those of `scipy.stats`: `permutation_test` (with 400,000 resamples where
//! enumeration is infeasible), `binomtest`, `fisher_exact` and `boschloo_exact`.

use rand::RngExt;

use super::*;
use crate::{FrequencyTable, Seed, Stream};

fn build_sample(count: u32, scale: f64, factor: u32, shift: f64) -> FrequencyTable {
    let compute_value = |index| (f64::from((index * index * factor + index) % 23) - 11.0) / 4.0;
    (0..count).map(|index| compute_value(index) * scale + shift).collect()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, relative_tolerance: f64) {
    assert!((actual / expected - 1.0).abs() < relative_tolerance, "{actual} is not {expected}");
}

#[test]
fn sign_flip_test_matches_scipy() {
    let compute_p_value = |sample| compute_sign_flip_p_value(&sample, 0.05);
    assert_close(compute_p_value(build_sample(14, 1.0, 3, 1.0)), 0.020_263_672, 1e-6);
    assert_close(compute_p_value(build_sample(60, 1.0, 3, 0.5)), 0.295_344, 0.05);
    for (wins, expected) in [(62, 0.010_489_368), (45, 0.864_373_488)] {
        let differences = FrequencyTable::from_counts([(1.0, wins), (-1.0, 100 - wins), (0.0, 9)]);
        assert_close(compute_p_value(differences), expected, 1e-6);
    }
    assert_eq!(compute_p_value(FrequencyTable::default()), 1.0);
}

#[test]
fn two_sample_test_matches_scipy() {
    let compute_p_value = |first, second| compute_permutation_p_value(&first, &second, 0.05);
    let enumerated = compute_p_value(build_sample(9, 2.0, 3, 2.0), build_sample(6, 1.0, 5, 0.0));
    assert_close(enumerated, 0.096_903_097, 1e-6);
    let sampled = compute_p_value(build_sample(20, 2.0, 3, 1.2), build_sample(45, 1.0, 5, 0.0));
    assert_close(sampled, 0.177_697, 0.05);
    let [first, second] = [build_sample(50, 2.0, 3, -1.5), build_sample(60, 1.5, 5, -1.5)]
        .map(|sample| sample.map_values(|value| value.max(0.0)));
    assert_close(compute_p_value(first, second), 0.389_709, 0.05);
    let [first, second] = [(14, 20), (11, 30)].map(|(k, n)| FrequencyTable::from_successes(k, n));
    assert_close(compute_p_value(first, second), 0.021_039_068, 1e-6);
    assert_close(compute_boschloo_p_value((14, 20), (11, 30)), 0.012_009_161, 1e-3);
}

#[test]
fn huge_samples_give_normal_p_values() {
    // Each mean is two standard errors above the null hypothesis.
    let build_sample = |excess: u64| {
        FrequencyTable::from_counts([(-1.0, 2e9 as u64), (0.5, 4e9 as u64 + excess), (0.0, 1)])
    };
    assert_close(compute_sign_flip_p_value(&build_sample(219_089), 0.05), 0.022_75, 0.01);
    let p_value = compute_permutation_p_value(&build_sample(309_839), &build_sample(0), 0.05);
    assert_close(p_value, 0.022_75, 0.01);
}

#[test]
fn error_rate_is_nominal_on_skewed_and_heavy_tailed_values() {
    let mut stream = Seed::new("permutation nulls").to_stream();
    let distributions: [fn(&mut Stream) -> f64; 2] = [
        |stream| libm::pow(stream.random(), -1.0),
        |stream| libm::tan(std::f64::consts::PI * stream.random::<f64>()),
    ];
    for draw in distributions {
        let mut error_counts = [0; 2];
        for _ in 0..3000 {
            let differences = (0..12).map(|_| draw(&mut stream) - draw(&mut stream)).collect();
            let [first, second] = [4, 8].map(|n| (0..n).map(|_| draw(&mut stream)).collect());
            error_counts[0] += u32::from(compute_sign_flip_p_value(&differences, 0.05) <= 0.05);
            error_counts[1] +=
                u32::from(compute_permutation_p_value(&first, &second, 0.05) <= 0.05);
        }
        assert!(error_counts.iter().all(|count| (115..180).contains(count)), "{error_counts:?}");
    }
}
