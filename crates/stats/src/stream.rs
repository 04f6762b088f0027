//! Named random streams.

use rand_pcg::Pcg64Mcg;

/// The random number generator that all rungs crates use.
pub type Stream = Pcg64Mcg;

/// A node in a tree of independent streams, such as rung, split, world, purpose.
///
/// A stream depends only on its path, so results are independent of execution order.
///
/// ```
/// use rand::RngExt;
/// use rungs_stats::Seed;
///
/// let world = Seed::new("agentic-0d.2").derive_child("admission").derive_index(7);
/// let draw = |purpose| world.derive_child(purpose).to_stream().random::<u64>();
/// assert_eq!(draw("clic"), draw("clic"));
/// assert_ne!(draw("clic"), draw("optic"));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Seed(u64);

impl Seed {
    /// Creates a root seed from `name`: a rung's id or a user-supplied seed.
    pub fn new(name: &str) -> Self {
        Self(0).derive_child(name)
    }

    /// Derives the child seed for `name`.
    #[inline]
    pub fn derive_child(self, name: &str) -> Self {
        // The length separates "a", "b" from "ab"; its complement separates names from indices.
        name.as_bytes().chunks(8).fold(self.derive_index(!(name.len() as u64)), |seed, chunk| {
            seed.derive_index(chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)))
        })
    }

    /// Derives the child seed for `index`.
    #[inline]
    pub fn derive_index(self, index: u64) -> Self {
        Self(mix_bits(mix_bits(self.0).wrapping_add(index)))
    }

    /// Creates this seed's random stream, in its initial state.
    #[inline]
    pub fn to_stream(self) -> Stream {
        Stream::new(u128::from(self.0) << 64 | u128::from(mix_bits(!self.0)))
    }
}

/// Applies one step of SplitMix64 (Steele, Lea and Flood, 2014), a bijection with full avalanche.
#[inline]
fn mix_bits(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    #[test]
    fn mix_bits_matches_splitmix64() {
        assert_eq!(mix_bits(0), 0xe220_a839_7b1d_cdaf);
    }

    #[test]
    fn seed_depends_on_path_segmentation_and_order() {
        let root = Seed::new("rung");
        assert_ne!(root.derive_child("a").derive_child("b"), root.derive_child("ab"));
        assert_ne!(root.derive_index(1).derive_index(2), root.derive_index(2).derive_index(1));
    }

    #[test]
    fn adjacent_streams_are_uncorrelated() {
        let draw_first_value =
            |index| Seed::new("rung").derive_index(index).to_stream().random::<f64>() - 0.5;
        let correlation =
            (0..40_000).map(|i| 12.0 * draw_first_value(i) * draw_first_value(i + 1)).sum::<f64>()
                / 4e4;
        assert!(correlation.abs() < 0.02, "{correlation}");
    }
}
