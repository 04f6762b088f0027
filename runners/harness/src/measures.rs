//! Declaration of measures, and the support of each scale.

use rungs_stats::Support;

use crate::Scale;

/// Returns the support of a per-case value on `scale`, or of a difference of two if `paired`.
pub(crate) fn get_support(scale: Scale, paired: bool) -> Support {
    let unpaired = match scale {
        Scale::Rate => Support::Binary,
        Scale::Share => Support::Between(0.0, 1.0),
        Scale::Amount => Support::Between(0.0, f64::INFINITY),
        Scale::Signed => Support::Between(f64::NEG_INFINITY, f64::INFINITY),
    };
    if paired { unpaired.to_difference() } else { unpaired }
}

/// Declares a ladder's measures as an enum, with `all()` for [`crate::Ladder::list_measures`].
///
/// ```
/// rungs_harness::measures! {
///     /// The measures of a coin toss.
///     pub enum Coin {
///         Heads = ("heads", Rate, "the coin showed heads"),
///     }
/// }
/// assert_eq!(Coin::all()[usize::from(Coin::Heads)].name, "heads");
/// ```
#[macro_export]
macro_rules! measures {
    ($(#[$meta:meta])* $vis:vis enum $enum:ident {
        $($variant:ident = ($name:literal, $scale:ident, $meaning:literal),)*
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        $vis enum $enum { $(#[doc = $meaning] $variant,)* }

        impl $enum {
            /// Returns all measures in variant order.
            $vis fn all() -> Vec<$crate::Measure> {
                vec![$($crate::Measure {
                    name: $name.into(),
                    meaning: $meaning.into(),
                    scale: $crate::Scale::$scale,
                },)*]
            }
        }

        impl From<$enum> for usize {
            fn from(measure: $enum) -> usize {
                measure as usize
            }
        }
    };
}
