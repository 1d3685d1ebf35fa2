//! TensorFlow Lite Micro's fixed-point constants, worked out on the host so that chips need no floats.

use motenet_core::meaning::Quantisation;
use motenet_core::model::Element;
use motenet_core::numbers::{Double, Rescale, high_product, rounding_shift};
use motenet_core::ops::{Addition, Form};
use motenet_core::plan::Step;

/// `real` as `multiplier / 2^31 * 2^exponent`, with the multiplier in `2^30..2^31`, or both 0.
pub fn split(real: f64) -> (i32, i32) {
    let (fraction, exponent) = libm::frexp(real);
    let (multiplier, exponent) = match (fraction * 2f64.powi(31)).round() as i64 {
        0x8000_0000 => (1 << 30, exponent + 1),
        multiplier => (multiplier as i32, exponent),
    };
    if exponent < -31 { (0, 0) } else { (multiplier, exponent.min(31)) }
}

/// The factor that multiplies by `real`, which is not negative.
pub fn factor(real: f64) -> Rescale {
    let (multiplier, exponent) = split(real);
    Rescale::new(multiplier, exponent)
}

/// The factor that takes the product of values of two scales to the output.
pub fn product(first: f32, second: f32, output: Quantisation) -> Rescale {
    factor(f64::from(first) * f64::from(second) / f64::from(output.scale))
}

/// The factor that takes a sum of `count` values to their mean.
pub fn mean(input: Quantisation, output: Quantisation, count: usize) -> Rescale {
    let (multiplier, exponent) = split(f64::from(input.scale) / f64::from(output.scale));
    let shift = (count.ilog2() as i32).min(31 + exponent);
    Rescale::new(((i64::from(multiplier) << shift) / count as i64) as i32, exponent - shift)
}

/// The factors for an addition's operands and their sum.
pub fn add(input: Quantisation, other: Quantisation, output: Quantisation) -> Addition {
    let [input, other, output] = [input, other, output].map(|tensor| f64::from(tensor.scale));
    let common = 2.0 * input.max(other);
    let (multiplier, exponent) = split(input.min(other) / common);
    // With equal scales the factor is exactly a half, so doubling and halving changes nothing.
    let doubled = i32::from(exponent == 0);
    Addition {
        high: multiplier >> 11 << doubled,
        low: multiplier & 0x7FF,
        shift: (doubled - exponent) as u32,
        input_is_coarser: (input >= other).into(),
        sum: factor(common / (f64::from(1 << 20) * output)),
    }
}

/// The integers between which a clamping activation keeps its output.
pub fn bounds((low, high): (f32, f32), output: Quantisation) -> [i8; 2] {
    [low, high].map(|bound| output.quantise(bound).clamp(-128, 127) as i8)
}

/// An activation's result for each input byte. Ramps rescale in fixed point; curves are rounded.
pub fn lookup(form: Form, step: &Step, input: Quantisation, output: Quantisation) -> [u8; 256] {
    let [input_scale, output_scale] = [input.scale, output.scale].map(f64::from);
    let is_unsigned = step.input.element == Element::U8;
    let rescaled = |steps: i32, slope: f32| {
        let (multiplier, exponent) = split(input_scale * f64::from(slope) / output_scale);
        // A negative slope goes into the value, since multipliers are unsigned.
        Rescale::new(multiplier.saturating_abs(), exponent).apply(steps * multiplier.signum())
    };
    std::array::from_fn(|byte| {
        let value = if is_unsigned { byte as i32 } else { i32::from(byte as i8) };
        let steps = value - input.zero_point;
        let mut range = [-128, 127].map(|end| end + step.output.element.bias());
        let result = match form {
            Form::Clamp(low, high) => {
                range = bounds((low, high), output).map(i32::from);
                rescaled(steps, 1.0)
            }
            Form::Leaky(slope) => rescaled(steps, if steps < 0 { slope } else { 1.0 }),
            Form::Curve(curve) => {
                (curve.value(Double, f64::from(steps) * input_scale) / output_scale).round() as i32
            }
        };
        result.saturating_add(output.zero_point).clamp(range[0], range[1]) as u8
    })
}

/// For each distance of an input below the largest, softmax's exponential in Q0.31.
pub fn exponentials(beta: f32, input: Quantisation) -> [i32; 256] {
    let to_q26 = f64::from(beta) * f64::from(input.scale) * f64::from(1 << 26);
    let (multiplier, exponent) = split(to_q26.min(f64::from(i32::MAX)));
    let radius = (31i64 << 26) >> exponent.max(0);
    let exp = |distance: i32| exp_of_negative(Rescale::new(multiplier, exponent).apply(-distance));
    std::array::from_fn(|distance| if distance as i64 <= radius { exp(distance as i32) } else { 0 })
}

/// `exp(x)` in Q0.31 for `x <= 0` in Q5.26: a Taylor series for `x` modulo 1/4, times a constant
/// for each higher bit.
fn exp_of_negative(x: i32) -> i32 {
    const QUARTER: i32 = 1 << 24;
    let q31 = |real: f64| (real * 2f64.powi(31)).round() as i32;
    if x == 0 {
        return i32::MAX;
    }
    let last = (x & (QUARTER - 1)) - QUARTER;
    // The series is taken around -1/8.
    let y = (last << 5) + (1 << 28);
    let square = high_product(y.abs(), y.abs());
    let (cube, fourth) = (high_product(y, square), high_product(square, square));
    let higher = high_product(rounding_shift(fourth, 2) + cube, q31(1.0 / 3.0));
    let centre = q31(libm::exp(-0.125));
    let series = centre.wrapping_add(high_product(y + rounding_shift(higher + square, 1), centre));
    let bits = (0..7).filter(|bit| (last - x) & QUARTER << bit != 0);
    bits.map(|bit| q31(libm::exp(-f64::from(1 << bit) / 4.0))).fold(series, high_product)
}
