//! Scaled arithmetic on wealth, which can overflow or underflow an `f64`.

use std::array::from_fn;
use std::ops::{Add, Mul};

use super::convex::Tangent;

/// Rounding error grows with the exponent. Up to this one, results have 9 significant digits.
const MAX_POWER: u64 = 1 << 20;
/// Two wealths between `1 / MAX_UNSCALED` and `MAX_UNSCALED` can be multiplied without scaling.
const MAX_UNSCALED: f64 = 1e100;
/// Negligible relative to unscaled wealth. Its square is not subnormal, which would be slow.
const MIN_AMOUNT: f64 = 1e-150;

/// A wealth of `amount * exp(scale)`, with its derivative with respect to the null's bound.
#[derive(Clone, Copy)]
pub(super) struct Wealth {
    scale: f64,
    amount: f64,
    /// The derivative of `amount`.
    derivative: f64,
}

impl Wealth {
    /// The constant wealth 1, for the mixture weight that places no bet.
    pub(super) const ONE: Self = Self { scale: 0.0, amount: 1.0, derivative: 0.0 };

    /// Multiplies by `other`, whose bound decreases as the bound of `self` increases.
    pub(super) fn multiply_opposing(self, other: Self) -> Self {
        Self {
            scale: self.scale + other.scale,
            amount: self.amount * other.amount,
            derivative: self.derivative * other.amount - self.amount * other.derivative,
        }
    }

    /// Returns the log wealth and its slope.
    pub(super) fn to_evidence(self) -> Tangent {
        Tangent { value: self.scale + libm::log(self.amount), slope: self.derivative / self.amount }
    }
}

impl Mul<f64> for Wealth {
    type Output = Self;

    fn mul(self, weight: f64) -> Self {
        Self { amount: self.amount * weight, derivative: self.derivative * weight, ..self }
    }
}

impl Add for Wealth {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (large, mut small) =
            if self.scale < other.scale { (other, self) } else { (self, other) };
        if small.scale < large.scale {
            small = small * libm::exp(small.scale - large.scale);
        }
        Self {
            amount: large.amount + small.amount,
            derivative: large.derivative + small.derivative,
            ..large
        }
    }
}

/// `N` wealths with a common scale, and the slopes of their logarithms.
pub(super) struct WealthVector<const N: usize> {
    scale: f64,
    amounts: [f64; N],
    slopes: [f64; N],
}

impl<const N: usize> WealthVector<N> {
    pub(super) fn from_logarithms(logarithms: [f64; N], slopes: [f64; N]) -> Self {
        let scale = logarithms.into_iter().fold(f64::MIN, f64::max);
        Self { scale, amounts: logarithms.map(|value| libm::exp(value - scale)), slopes }
    }

    /// Returns the element-wise product of two `(factors, exponent)` powers, or `None` if it needs
    /// scaling. Exponentiation by squaring is several times faster than `log` and `exp`.
    #[inline]
    pub(super) fn from_powers(powers: [([f64; N], u64); 2], slopes: [f64; N]) -> Option<Self> {
        let [(first, m), (second, n)] = powers;
        if m.max(n) > MAX_POWER {
            return None;
        }
        // Joint exponentiation keeps intermediates near a root of the result, hence in range.
        let factors = [[1.0; N], first, second, from_fn(|bet| first[bet] * second[bet])];
        let mut amounts = [1.0; N];
        for bit in (0..(m | n).bit_width()).rev() {
            let factors = &factors[((m >> bit & 1) | (n >> bit & 1) << 1) as usize];
            for (amount, factor) in amounts.iter_mut().zip(factors) {
                let next = *amount * *amount * factor;
                *amount = if next > MIN_AMOUNT { next } else { MIN_AMOUNT };
            }
        }
        let is_in_range = (1.0 / MAX_UNSCALED..MAX_UNSCALED).contains(&amounts.iter().sum());
        is_in_range.then_some(Self { scale: 0.0, amounts, slopes })
    }

    pub(super) fn get(&self, index: usize) -> Wealth {
        let amount = self.amounts[index];
        Wealth { scale: self.scale, amount, derivative: amount * self.slopes[index] }
    }

    /// Applies [`Wealth::multiply_opposing`] element-wise.
    pub(super) fn multiply_opposing(&self, other: &Self) -> Self {
        Self {
            scale: self.scale + other.scale,
            amounts: from_fn(|bet| self.amounts[bet] * other.amounts[bet]),
            slopes: from_fn(|bet| self.slopes[bet] - other.slopes[bet]),
        }
    }

    pub(super) fn compute_weighted_sum(&self, weights: &[f64; N]) -> Wealth {
        let mut total = Wealth { scale: self.scale, amount: 0.0, derivative: 0.0 };
        for ((weight, amount), slope) in weights.iter().zip(&self.amounts).zip(&self.slopes) {
            total.amount += weight * amount;
            total.derivative += weight * amount * slope;
        }
        total
    }
}
