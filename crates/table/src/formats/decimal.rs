//! Fixed-point decimals of up to 256 bits.

use crate::columns::ColumnBuilder;

/// Appends `unscaled` / 10^`scale`. An integer keeps all its digits, since it may be an id.
pub(super) fn push_decimal(cells: &mut ColumnBuilder<'_>, mut unscaled: i128, mut scale: i32) {
    // Without trailing zeros both operands are usually exact, so the quotient is correctly rounded.
    while scale > 0 && unscaled % 10 == 0 {
        (unscaled, scale) = (unscaled / 10, scale - 1);
    }
    match scale {
        0 => cells.push_integer(unscaled),
        1.. => cells.push_number(unscaled as f64 / 10f64.powi(scale)),
        _ => cells.push_number(unscaled as f64 * 10f64.powi(-scale)),
    }
}

/// Appends the decimal whose unscaled value is `bytes`, in big-endian two's complement.
pub(super) fn push_decimal_bytes(cells: &mut ColumnBuilder<'_>, bytes: &[u8], mut scale: i32) {
    let parse_integer = |bytes: &[u8]| {
        let sign = i128::from(bytes.first().map_or(0, |&byte| byte as i8 >> 7));
        bytes.iter().try_fold(sign, |value, &byte| value.checked_mul(256)?.checked_add(byte.into()))
    };
    if let Some(unscaled) = parse_integer(bytes) {
        return push_decimal(cells, unscaled, scale);
    }
    // Digits beyond the 38th are dropped by long division, which rounds down. No format has more
    // than 32 bytes, and skipping the rest bounds the time for a corrupt file.
    let mut quotient = bytes[..bytes.len().min(32)].to_vec();
    loop {
        if let Some(unscaled) = parse_integer(&quotient) {
            return push_decimal(cells, unscaled, scale);
        }
        let mut remainder = i32::from(quotient[0] as i8 >> 7);
        for byte in &mut quotient {
            let dividend = remainder * 256 + i32::from(*byte);
            (*byte, remainder) = (dividend.div_euclid(10) as u8, dividend.rem_euclid(10));
        }
        scale -= 1;
    }
}
