//! TensorFlow Lite Micro's fixed-point constants, worked out on the host so that chips need no floats.

use motenet_core::file::parameters::Addition;
use motenet_core::infer::{Rescale, high_product, rounding_shift};
use motenet_core::meaning::Quantisation;
use motenet_core::model::{Activation, Element, Op};

/// `real` as `multiplier / 2^31 * 2^exponent`, with the multiplier in `2^30..2^31`, or both 0.
fn split(real: f64) -> (i32, i32) {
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

/// The result of an activation or a conversion for each input byte.
pub fn lookup(
    op: Op,
    input: (Element, Quantisation),
    output: (Element, Quantisation),
) -> [u8; 256] {
    let ((from, input), (to, output)) = (input, output);
    let (input_scale, output_scale) = (f64::from(input.scale), f64::from(output.scale));
    let rescaled = |steps: i32, slope: f32| {
        let (multiplier, exponent) = split(input_scale * f64::from(slope) / output_scale);
        // A negative slope goes into the value, since multipliers are unsigned.
        Rescale::new(multiplier.saturating_abs(), exponent).apply(steps * multiplier.signum())
    };
    let curve = |steps: i32, function: fn(f64) -> f64| {
        (function(f64::from(steps) * input_scale) / output_scale).round() as i32
    };
    let clamp = if let Op::Activation(activation) = op { activation.bounds() } else { None };
    let [low, high] = bounds(clamp.unwrap_or((f32::MIN, f32::MAX)), output).map(i32::from);
    let (low, high) =
        if clamp.is_some() { (low, high) } else { (to.bias() - 128, to.bias() + 127) };
    std::array::from_fn(|byte| {
        let steps = if from == Element::U8 { byte as i32 } else { i32::from(byte as i8) }
            - input.zero_point;
        let result = match op {
            Op::Activation(Activation::Tanh) => curve(steps, libm::tanh),
            Op::Activation(Activation::Sigmoid) => curve(steps, |x| 1.0 / (1.0 + libm::exp(-x))),
            Op::Activation(Activation::LeakyRelu(slope)) if steps < 0 => rescaled(steps, slope),
            _ => rescaled(steps, 1.0),
        };
        result.saturating_add(output.zero_point).clamp(low, high) as u8
    })
}

/// For each distance of an input below the largest, softmax's exponential in Q0.31.
pub fn exponentials(beta: f32, input: Quantisation) -> [i32; 256] {
    let to_q26 = f64::from(beta) * f64::from(input.scale) * f64::from(1 << 26);
    let (multiplier, exponent) = split(to_q26.min(f64::from(i32::MAX)));
    let radius = (31i64 << 26) >> exponent.max(0);
    std::array::from_fn(|distance| match distance as i64 <= radius {
        true => exp_of_negative(Rescale::new(multiplier, exponent).apply(-(distance as i32))),
        false => 0,
    })
}

/// `exp(x)` in Q0.31 for `x <= 0` in Q5.26: a series for its last quarter, times a constant for each
/// higher bit.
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
    bits.fold(series, |result, bit| {
        high_product(result, q31(libm::exp(-f64::from(1 << bit) / 4.0)))
    })
}
