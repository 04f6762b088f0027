//! Fast scores that rank candidates. They select what is tested, and are never reported.

use super::index::Index;
use crate::symbols::Symbols;

/// The maximum number of visits on which a candidate is scored.
pub(super) const SCREEN_VISIT_COUNT: usize = 16_384;
/// The maximum number of features whose pairs are scanned.
pub(super) const MAX_PAIR_FEATURES: usize = 160;
/// The maximum number of 64-bit words of visits in the scan of pairs.
const MAX_PAIR_WORDS: usize = 128;
/// The minimum number of visits of a context in the scan of pairs.
const MIN_PAIR_VISITS: usize = 12;
/// The number of pairs that the scan returns.
const TOP_PAIR_COUNT: usize = 4;

/// The counts of one feature value in the current context.
#[derive(Clone, Copy, Default)]
struct Cell {
    size: u32,
    /// The end of the last group that had this value, and the value's count in that group.
    group_end: u32,
    count: u32,
    /// The sum over groups of the squared count.
    sum_of_squares: u32,
}

/// Returns the Chernoff exponent of a chi-square variable that exceeds its mean by `excess`.
fn compute_tail_exponent(excess: f64, degrees: f64) -> f64 {
    if excess > 0.0 && degrees > 0.0 {
        (excess - degrees * libm::log1p(excess / degrees)) / 2.0
    } else {
        0.0
    }
}

/// Returns approximately `-ln p` for the hypothesis that `cells`, which has one code per visit of
/// `index`, is independent of the outcome in every context.
///
/// The statistic is the reduction in Gini impurity, whose mean under permutations is known exactly,
/// and which has light tails on sparse tables. The result is the larger of the evidence pooled over
/// all contexts and the evidence in the contexts that are significant on their own.
pub(super) fn compute_evidence(index: &Index, cells: &Symbols) -> f64 {
    let (codes, mut table) = (&*cells.codes, vec![Cell::default(); cells.count as usize]);
    let mut used_codes = vec![0; table.len() + 1];
    let selection_penalty = libm::log(index.iter_contexts().len().max(1) as f64) + 2.0;
    let (mut total_excess, mut total_degrees, mut local_evidence) = (0.0, 0.0, 0.0);
    for context in index.iter_contexts() {
        let (visit_count, mut cell_count) = (context.visits.len() as f64, 0);
        let (mut squares, mut cubes, mut max_probability) = (0.0, 0.0, 0.0_f64);
        for group in context.iter_groups() {
            let (group_end, probability) = (group.end as u32, group.len() as f64 / visit_count);
            squares += probability * probability;
            cubes += probability * probability * probability;
            max_probability = max_probability.max(probability);
            for &code in &codes[group] {
                let cell = &mut table[code as usize];
                used_codes[cell_count] = code;
                cell_count += usize::from(cell.size == 0);
                let count = cell.count * u32::from(cell.group_end == group_end);
                let sum_of_squares = cell.sum_of_squares.saturating_add(2 * count + 1);
                *cell = Cell { size: cell.size + 1, group_end, count: count + 1, sum_of_squares };
            }
        }
        let mut purity = 0.0;
        for &code in &used_codes[..cell_count] {
            let cell = std::mem::take(&mut table[code as usize]);
            purity += f64::from(cell.sum_of_squares) / f64::from(cell.size);
        }
        let (impurity, variance) = (1.0 - squares, squares - 2.0 * cubes + squares * squares);
        let fraction = (cell_count - 1) as f64 / (visit_count - 1.0);
        let reduction = purity - visit_count * (squares + fraction * impurity);
        let excess = reduction * impurity / variance;
        let degrees = fraction * (visit_count - cell_count as f64) * impurity * impurity / variance;
        // A few coincidences of a rare outcome are far likelier than the chi-square tail implies.
        let minority_count = visit_count * (1.0 - max_probability);
        total_excess += excess.min(16.0 * minority_count);
        total_degrees += degrees;
        if excess > 2.0 * selection_penalty {
            let max_evidence = minority_count * libm::log(visit_count / minority_count) / 2.0;
            let evidence = compute_tail_exponent(excess, degrees).min(max_evidence);
            local_evidence += (evidence - selection_penalty).max(0.0);
        }
    }
    compute_tail_exponent(total_excess, total_degrees).max(local_evidence)
}

/// Returns the pairs of features that best predict the outcome through their parity, which no
/// single feature reveals. `gather_feature` returns a feature's code at each visit of `index`.
///
/// Each feature is reduced to the lowest bit of its code, and the outcome to whether it is the most
/// frequent one, so that a pair takes two population counts per 64 visits.
pub(super) fn find_top_pairs(
    index: &Index,
    feature_count: usize,
    gather_feature: impl Fn(usize) -> Symbols<'static>,
) -> Vec<[usize; 2]> {
    let mut contexts: Vec<_> =
        index.iter_contexts().filter(|context| context.visits.len() >= MIN_PAIR_VISITS).collect();
    contexts.sort_by_key(|context| std::cmp::Reverse(context.visits.len()));
    contexts.truncate(MAX_PAIR_WORDS);
    let total: usize = contexts.iter().map(|context| context.visits.len()).sum();
    let stride = total.div_ceil(64 * MAX_PAIR_WORDS).max(1);

    // The visits that each word holds, and for each context its words, size and modal frequency.
    let (mut word_visits, mut outcome_words, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
    for context in contexts {
        let modal = context.iter_groups().max_by_key(|group| group.len()).unwrap_or_default();
        let visits: Vec<usize> = context.visits.step_by(stride).collect();
        let modal_count = visits.iter().filter(|visit| modal.contains(visit)).count();
        if modal_count > 0 && modal_count < visits.len() {
            let start = outcome_words.len();
            for chunk in visits.chunks(64) {
                outcome_words.push(pack_bits(chunk, |visit| modal.contains(&visit)));
                word_visits.push(chunk.to_vec());
            }
            let size = visits.len() as f32;
            blocks.push((start..outcome_words.len(), size, modal_count as f32 / size));
        }
    }
    if blocks.is_empty() {
        return Vec::new();
    }
    let pack_feature = |feature| -> Vec<u64> {
        let codes = gather_feature(feature).codes;
        word_visits.iter().map(|visits| pack_bits(visits, |visit| codes[visit] & 1 == 1)).collect()
    };
    let features: Vec<_> = (0..feature_count.min(MAX_PAIR_FEATURES)).map(pack_feature).collect();
    let mut scores = Vec::new();
    for (second, right) in features.iter().enumerate() {
        for (first, left) in features[..second].iter().enumerate() {
            let mut chi_square = 0.0;
            for (words, size, probability) in &blocks {
                let (mut ones, mut modal_ones) = (0, 0);
                for word in words.clone() {
                    let parity = left[word] ^ right[word];
                    ones += parity.count_ones();
                    modal_ones += (parity & outcome_words[word]).count_ones();
                }
                let (ones, modal_ones) = (ones as f32, modal_ones as f32);
                let variance = ones * (size - ones) / size * probability * (1.0 - probability);
                let deviation = modal_ones - ones * probability;
                chi_square += deviation * deviation / (variance + 0.25);
            }
            scores.push((chi_square, [first, second]));
        }
    }
    scores.sort_by(|left, right| right.0.total_cmp(&left.0));
    scores.into_iter().take(TOP_PAIR_COUNT).map(|(_, pair)| pair).collect()
}

fn pack_bits(visits: &[usize], get_bit: impl Fn(usize) -> bool) -> u64 {
    visits.iter().fold(0, |word, &visit| word << 1 | u64::from(get_bit(visit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tail_exponent_bounds_chi_square_tail() {
        // With 2 degrees of freedom, the probability of exceeding 20 is exactly `exp(-10)`.
        assert!((6.0..10.0).contains(&compute_tail_exponent(18.0, 2.0)));
        assert_eq!(compute_tail_exponent(-1.0, 2.0), 0.0);
    }
}
