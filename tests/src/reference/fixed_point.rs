//! TensorFlow Lite Micro's fixed-point rules, in integers too wide to overflow.

const ONE: i64 = 1 << 31;

/// A real factor as `mantissa * 2^(exponent - 31)`.
#[derive(Clone, Copy)]
pub struct Factor {
    pub mantissa: i64,
    pub exponent: i32,
}

impl Factor {
    pub fn new(real: f64) -> Self {
        let mantissa_for = |exponent: i32| (real * 2f64.powi(31 - exponent)).round() as i64;
        let exponent = (-32..).find(|&exponent| mantissa_for(exponent).unsigned_abs() < 1 << 31);
        match exponent {
            Some(exponent @ -31..) => Self { mantissa: mantissa_for(exponent), exponent },
            _ => Self { mantissa: 0, exponent: 0 },
        }
    }

    pub fn times(self, value: i64) -> i64 {
        halve(product(value << self.exponent.max(0), self.mantissa), (-self.exponent).max(0))
    }
}

/// `a * b / 2^31`, with ties upwards.
fn product(a: i64, b: i64) -> i64 {
    ((i128::from(a) * i128::from(b) + (1 << 30)) >> 31) as i64
}

/// `value / 2^times`, with ties away from zero.
fn halve(value: i64, times: i32) -> i64 {
    divide(value, 1 << times)
}

/// `value / divisor`, with ties away from zero.
pub fn divide(value: i64, divisor: i64) -> i64 {
    value.signum() * ((value.abs() + divisor / 2) / divisor)
}

fn q31(real: f64) -> i64 {
    (real * ONE as f64).round() as i64
}

/// `exp(x)` in Q0.31, for `x <= 0` with `fraction` bits after the point.
fn exp(x: i64, fraction: u32) -> i64 {
    if x == 0 {
        return ONE - 1;
    }
    // A Taylor series about -1/8 covers the last quarter, and a factor each whole quarter's bit.
    let quarter = 1 << (fraction - 2);
    let part = x.rem_euclid(quarter) - quarter;
    let t = (part << (31 - fraction)) + ONE / 8;
    let square = product(t, t);
    let (cube, fourth) = (product(square, t), product(square, square));
    let series = t + halve(product(halve(fourth, 2) + cube, q31(1.0 / 3.0)) + square, 1);
    let centre = q31((-0.125f64).exp());
    let bits = (0..7).filter(|bit| ((part - x) / quarter) >> bit & 1 == 1);
    bits.fold(centre + product(centre, series), |result, bit| {
        product(result, q31((-0.25 * f64::from(1 << bit)).exp()))
    })
}

/// `2 / (1 + x)` in Q2.29 for `x` in Q0.31, by three of Newton's steps.
fn two_over_one_plus(x: i64) -> i64 {
    let half = (x + ONE) / 2;
    let start = q31(48.0 / 17.0 / 4.0) + product(half, q31(-32.0 / 17.0 / 4.0));
    (0..3).fold(start, |y, _| y + 4 * product(y, ONE / 4 - product(half, y)))
}

/// Probabilities with a scale of 1/256 and a zero point of -128. `scale` includes beta.
pub fn softmax(row: &[i64], scale: f64) -> Vec<i64> {
    let factor = Factor::new((scale * f64::from(1 << 26)).min((ONE - 1) as f64));
    let (largest, radius) = (row.iter().max().unwrap(), (31 << 26) >> factor.exponent);
    let power = |x: &i64| if largest - x > radius { 0 } else { exp(factor.times(x - largest), 26) };
    let sum: i64 = row.iter().map(|x| halve(power(x), 12)).sum();
    let top_bit = sum.ilog2() as i32;
    let reciprocal = (2 * two_over_one_plus((sum << (31 - top_bit)) - ONE)).min(ONE - 1);
    row.iter().map(|x| halve(product(reciprocal, power(x)), top_bit + 4) - 128).collect()
}
