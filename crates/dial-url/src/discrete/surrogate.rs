//! Reorders a log's rows at random, preserving every transition count.
//!
//! In an MDP whose policy depends on the observation and the previous action only, the result has
//! the same distribution as the log, and any memory is destroyed.

use crate::symbols::Symbols;
use rand::seq::SliceRandom;
use rungs_stats::Seed;
use std::ops::Range;

/// Returns the rows in their new order, and the length of each new episode.
///
/// `states` has each row's observation and action. A walk leaves each state by that state's rows in
/// a random order, in which the originally last row stays last, so that no row is left over.
pub(super) fn shuffle_transitions(
    states: &Symbols,
    episodes: &[Range<usize>],
) -> (Vec<u32>, Vec<usize>) {
    let (codes, row_count) = (&*states.codes, states.codes.len());
    let mut rows = states.sort_rows(&Vec::from_iter(0..row_count as u32));
    let (mut offsets, mut offset) = (vec![0; states.count as usize], 0);
    let stream = &mut Seed::new("dial-url/surrogate").to_stream();
    for exits in rows.chunk_by_mut(|&left, &right| codes[left as usize] == codes[right as usize]) {
        offsets[codes[exits[0] as usize] as usize] = offset;
        offset += exits.len();
        let last = exits.len() - 1;
        exits[..last].shuffle(stream);
    }
    let mut is_last = vec![false; row_count];
    episodes.iter().for_each(|episode| is_last[episode.end - 1] = true);
    let (mut order, mut lengths) = (Vec::with_capacity(row_count), Vec::new());
    for episode in episodes {
        let (start, mut state) = (order.len(), codes[episode.start]);
        loop {
            let row = rows[offsets[state as usize]];
            offsets[state as usize] += 1;
            order.push(row);
            if is_last[row as usize] {
                break;
            }
            state = codes[row as usize + 1];
        }
        lengths.push(order.len() - start);
    }
    (order, lengths)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    #[test]
    fn preserves_transition_counts_in_another_order() {
        let stream = &mut Seed::new("states").to_stream();
        let codes: Vec<u32> = (0..300).map(|_| stream.random_range(0..5)).collect();
        let states = Symbols { codes: codes.as_slice().into(), count: 5 };
        let (order, lengths) = shuffle_transitions(&states, &[0..100, 100..101, 101..300]);
        let list_transitions = |mut codes: &[u32], lengths: &[usize]| {
            let episodes = lengths.iter().map(|&len| codes.split_off(..len).unwrap());
            let mut pairs: Vec<[u32; 2]> =
                episodes.flat_map(<[u32]>::array_windows).copied().collect();
            pairs.sort_unstable();
            pairs
        };
        let shuffled: Vec<u32> = order.iter().map(|&row| codes[row as usize]).collect();
        assert_ne!(shuffled, codes);
        assert_eq!(list_transitions(&shuffled, &lengths), list_transitions(&codes, &[100, 1, 199]));
    }
}
