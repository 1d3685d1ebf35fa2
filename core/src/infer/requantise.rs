//! From sums to int8, with TensorFlow Lite Micro's two roundings.

use bytemuck::{Pod, Zeroable};

use crate::backend;
use crate::file::parameters::{Channel, Head};

/// A real factor in fixed point: `multiplier / 2^32 / 2^(shift + 1)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Rescale {
    /// Twice TensorFlow Lite's multiplier.
    pub multiplier: u32,
    /// One less than the right shift. Kernels shift this far, add 1 and halve, which rounds.
    pub shift: i32,
}

impl Rescale {
    /// From TensorFlow Lite's form: `multiplier / 2^31 * 2^exponent`.
    pub const fn new(multiplier: i32, exponent: i32) -> Self {
        match multiplier {
            // Also gives 0 for every sum, and is usual.
            ..=0 => Self { multiplier: 1 << 31, shift: 31 },
            _ => Self { multiplier: multiplier as u32 * 2, shift: -exponent - 1 },
        }
    }

    /// Whether the factor is normalised and below a quarter, as nearly all are. Backends have a
    /// shorter way for those.
    pub const fn is_usual(self) -> bool {
        self.multiplier >> 31 == 1 && matches!(self.shift, 1..=31)
    }

    /// Multiplies `value` by the factor. Any bits in the fields give some result, the same everywhere.
    #[inline(always)]
    pub fn apply(self, value: i32) -> i32 {
        if self.shift < 0 {
            return backend::scale(value.wrapping_shl(!self.shift as u32), self.multiplier);
        }
        let high = backend::scale(value, self.multiplier);
        let halves = high.wrapping_add(high >> 31).wrapping_shr(self.shift as u32);
        halves - (halves >> 1)
    }
}

/// `a * b / 2^31`, rounded half up: the product of two Q0.31 numbers. `b` is not negative.
#[inline(always)]
pub fn high_product(a: i32, b: i32) -> i32 {
    backend::scale(a, (b as u32) << 1)
}

/// `value / 2^shift`, with ties away from zero. `shift` is from 1 to 32.
#[inline(always)]
pub fn rounding_shift(value: i32, shift: u32) -> i32 {
    let halves = value.wrapping_add(value >> 31).wrapping_shr(shift.wrapping_sub(1));
    halves - (halves >> 1)
}

/// Adds the zero point and clamps to int8.
#[inline(always)]
pub fn saturate(value: i32, zero_point: i8) -> i8 {
    value.saturating_add(zero_point.into()).clamp(-128, 127) as i8
}

/// Takes the sums of one position to its outputs.
#[inline(always)]
pub fn position(sums: &[i32], channels: &[Channel], head: &Head, output: &mut [i8]) {
    match head.usual {
        0 => unusual(sums, channels, head.output_zero, output),
        _ => backend::requantise(sums, channels, head.output_zero, output),
    }
}

#[inline(never)]
fn unusual(sums: &[i32], channels: &[Channel], zero_point: i8, output: &mut [i8]) {
    for ((output, sum), channel) in output.iter_mut().zip(sums).zip(channels) {
        *output = saturate(channel.rescale.apply(sum.wrapping_add(channel.bias)), zero_point);
    }
}
