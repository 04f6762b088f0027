//! A linear scale with round ticks.

use crate::formatting::Precision;

/// The maximum number of tick intervals, chosen to fit a phone screen.
const MAX_STEPS: f64 = 5.0;

/// An axis that spans `first * step` to `(first + steps) * step`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Axis {
    first: f64,
    step: f64,
    decimals: usize,
    pub steps: u8,
}

impl Axis {
    /// Returns the shortest axis with round ticks that contains zero and all finite `values`.
    pub(crate) fn from_values(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let bounded = finite.map(|value| value.clamp(-1e300, 1e300));
        let (low, high) = bounded.fold((0.0, 0.0), |(low, high), v| (v.min(low), v.max(high)));
        let high = if high - low < 1e-9 { 1.0 } else { high };
        // Parsing, unlike `powi` and `log10`, is bit-identical across platforms.
        let list_round_steps = |exponent: i32| {
            [(10, 1), (20, 1), (25, 0), (50, 1)].into_iter().filter_map(move |(digits, zeros)| {
                let step: f64 = format!("{digits}e{exponent}").parse().ok()?;
                Some((step, usize::try_from(-exponent - zeros).unwrap_or(0)))
            })
        };
        let try_step = |(step, decimals): (f64, usize)| {
            let first = (low / step + 1e-9).floor();
            let steps = (high / step - 1e-9).ceil() - first;
            (steps <= MAX_STEPS).then_some(Self { first, step, decimals, steps: steps as u8 })
        };
        (-12..=300)
            .flat_map(list_round_steps)
            .find_map(try_step)
            .expect("a step of 5e301 fits all bounded values")
    }

    /// Maps `value` to a percentage of the axis length, clamped to [0, 100].
    pub(crate) fn compute_percent(&self, value: f64) -> f64 {
        let fraction = (value / self.step - self.first) / f64::from(self.steps);
        (fraction.clamp(0.0, 1.0) * 1000.0).round() / 10.0 + 0.0
    }

    /// Iterates over each tick's position in percent and its label.
    pub(crate) fn iter_ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (0..=self.steps).map(|index| match (self.first + f64::from(index)) * self.step {
            0.0 => (self.compute_percent(0.0), "0".to_owned()),
            value => (self.compute_percent(value), Precision(self.decimals).format_value(value)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Axis;

    fn format_ticks(values: &[f64]) -> String {
        let axis = Axis::from_values(values.iter().copied());
        axis.iter_ticks().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_and_cover_value_range() {
        assert_eq!(format_ticks(&[1.0]), "0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(format_ticks(&[345.0, 480.0]), "0 100 200 300 400 500");
        assert_eq!(format_ticks(&[-0.03, 0.09]), "−0.05 0 0.05 0.10");
        assert_eq!(format_ticks(&[0.12]), "0 0.025 0.050 0.075 0.100 0.125");
        assert_eq!(format_ticks(&[-160.0, -96.0]), "−200 −150 −100 −50 0");
    }

    #[test]
    fn handles_empty_and_extreme_values() {
        for values in [&[][..], &[0.0], &[f64::NAN, f64::INFINITY], &[1e-300]] {
            assert_eq!(format_ticks(values), format_ticks(&[1.0]));
        }
        let axis = Axis::from_values([f64::MIN, f64::MAX]);
        assert_eq!(
            [f64::MIN, 0.0, f64::INFINITY].map(|v| axis.compute_percent(v)),
            [0.0, 50.0, 100.0]
        );
    }
}
