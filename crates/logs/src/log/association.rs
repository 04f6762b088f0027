//! A descriptive measure of how well one variable predicts another, for screening readings.

use rungs_packet::dial::Values;

use super::thresholds::{ABSOLUTE_MARGIN, RELATIVE_MARGIN, SAMPLE_SIZE, SMALL_SAMPLE_MARGIN};

/// The number of classes into which a target's symbols are folded, and the number of numeric bins.
pub(super) const CLASS_COUNT: usize = 8;
/// The number of distinct symbols. Larger codes wrap around.
pub(super) const SYMBOL_COUNT: usize = 1024;

/// Returns Goodman and Kruskal's tau for `pairs` of a context below `context_count` and a target:
/// about 0 if they are independent, and 1 if the context determines the target.
///
/// It is computed from the rate at which two different pairs with one context share their target,
/// so sparse contexts do not inflate it.
pub(super) fn measure_association(
    context_count: usize,
    pairs: impl Iterator<Item = (usize, u16)>,
) -> f64 {
    let mut table = vec![[0u32; CLASS_COUNT]; context_count];
    pairs.for_each(|(context, target)| table[context][usize::from(target) % CLASS_COUNT] += 1);
    let count_agreements = |counts: &[u32; CLASS_COUNT]| {
        let square_sum: f64 = counts.iter().map(|&count| f64::from(count).powi(2)).sum();
        let total = f64::from(counts.iter().sum::<u32>());
        (square_sum - total) / (total - 1.0)
    };
    let (mut agreements, mut marginal) = (0.0, [0; CLASS_COUNT]);
    for counts in table.iter().filter(|counts| counts.iter().sum::<u32>() > 1) {
        agreements += count_agreements(counts);
        marginal.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    if marginal.iter().filter(|&&count| count > 0).count() < 2 {
        return 0.0;
    }
    let baseline = count_agreements(&marginal);
    (agreements - baseline) / (f64::from(marginal.iter().sum::<u32>()) - baseline)
}

/// Returns whether `association` clearly exceeds `reference`, both measured on `pair_count` pairs.
pub(super) fn is_stronger(association: f64, reference: f64, pair_count: usize) -> bool {
    let margin = ABSOLUTE_MARGIN + SMALL_SAMPLE_MARGIN / pair_count as f64;
    association > (1.0 + RELATIVE_MARGIN) * reference.max(0.0) + margin
}

/// Returns the symbol of `values` in each of `rows`: its code, or its quantile bin.
pub(super) fn encode_symbols(
    values: &Values,
    rows: impl Iterator<Item = usize> + Clone,
) -> Vec<u16> {
    match values {
        Values::Discrete { codes, .. } => {
            rows.map(|row| (codes[row] as usize % SYMBOL_COUNT) as u16).collect()
        }
        Values::Continuous(numbers) => bin_numbers(rows.map(|row| numbers[row])),
    }
}

/// Returns the index of each of `numbers` among [`CLASS_COUNT`] quantile bins.
pub(super) fn bin_numbers(numbers: impl Iterator<Item = f64> + Clone) -> Vec<u16> {
    let mut sample: Vec<f64> =
        numbers.clone().filter(|number| !number.is_nan()).take(SAMPLE_SIZE).collect();
    sample.sort_unstable_by(f64::total_cmp);
    let edges: Vec<f64> = (1..CLASS_COUNT)
        .filter_map(|bin| sample.get(bin * sample.len() / CLASS_COUNT).copied())
        .collect();
    numbers.map(|number| edges.iter().filter(|&&edge| edge < number).count() as u16).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn association_matches_hand_computed_values() {
        let measure_table = |counts: [[usize; 2]; 2]| {
            let cells = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter();
            let repeat_cell = |cell: (usize, u16)| vec![cell; counts[cell.0][usize::from(cell.1)]];
            measure_association(2, cells.flat_map(repeat_cell))
        };
        assert_eq!(measure_table([[50, 0], [0, 50]]), 1.0);
        assert_eq!(measure_table([[50, 0], [50, 0]]), 0.0);
        // For a 2 by 2 table, tau is the squared correlation: 0.6 squared.
        assert!((measure_table([[8000, 2000], [2000, 8000]]) - 0.36).abs() < 1e-3);
        assert!(measure_table([[5000, 5000], [5000, 5000]]).abs() < 1e-3);
    }
}
