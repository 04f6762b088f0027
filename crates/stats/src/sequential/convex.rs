//! A certified lower bound on the minimum of a convex function.

/// A function's value and slope at one point.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tangent {
    pub value: f64,
    pub slope: f64,
}

/// Each iteration divides the gap by about 4, so a case undecided at this limit is a numerical tie.
const MAX_ITERATIONS: usize = 40;

/// Returns a lower bound on the convex `function` from `range[0]` to `range[1]`.
///
/// A convex function lies above its tangents, so the bound is guaranteed. It is refined until
/// `should_stop` returns true for the bound and the latest function value. `start` and `step_size`
/// are an initial estimate of the minimizer and its scale, and affect only the running time.
pub(super) fn bound_minimum(
    function: impl Fn(f64) -> Tangent,
    range: [f64; 2],
    (start, mut step_size): (f64, f64),
    should_stop: impl Fn(f64, f64) -> bool,
) -> f64 {
    let mut point = start.clamp(range[0], range[1]);
    let mut lower_bound = f64::NEG_INFINITY;
    let (mut left_tangent, mut right_tangent) = (None, None);
    for _ in 0..MAX_ITERATIONS {
        let tangent = function(point);
        let descent_end = if tangent.slope < 0.0 { range[1] } else { range[0] };
        lower_bound = lower_bound.max(tangent.value + tangent.slope * (descent_end - point));
        *(if tangent.slope < 0.0 { &mut left_tangent } else { &mut right_tangent }) =
            Some((point, tangent));
        if let (Some((left, descending)), Some((right, ascending))) = (left_tangent, right_tangent)
        {
            let offset = (descending.value - ascending.value + ascending.slope * (right - left))
                / (ascending.slope - descending.slope);
            lower_bound = lower_bound.max(descending.value + descending.slope * offset);
            point = (left + offset).max(left).min(right);
        } else {
            point = (point + step_size.copysign(descent_end - point)).clamp(range[0], range[1]);
            step_size *= 3.0;
        }
        if should_stop(lower_bound, tangent.value) {
            break;
        }
    }
    lower_bound
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_interior_and_boundary_minima() {
        for (centre, minimum) in [(0.3, 1.0), (1.5, 2.0), (-1.0, 5.0)] {
            let evaluate_parabola = |x: f64| Tangent {
                value: 1.0 + 4.0 * (x - centre) * (x - centre),
                slope: 8.0 * (x - centre),
            };
            for tolerance in [0.5, 1e-6] {
                let lower_bound =
                    bound_minimum(evaluate_parabola, [0.0, 1.0], (0.9, 0.01), |low, high| {
                        high - low < tolerance
                    });
                assert!(
                    minimum - tolerance < lower_bound && lower_bound <= minimum,
                    "{centre}: {lower_bound}"
                );
            }
        }
    }
}
