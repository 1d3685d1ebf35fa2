//! From sums to int8, with TensorFlow Lite Micro's two roundings.

use bytemuck::{Pod, Zeroable};

pub use crate::backend::saturate;
use crate::backend::{self, Backend};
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
        self.apply_right(value)
    }

    /// The same, for a factor below a half.
    #[inline(always)]
    pub(crate) fn apply_right(self, value: i32) -> i32 {
        rounding_shift(backend::scale(value, self.multiplier), self.shift as u32 + 1)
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

/// Takes `count` positions' sums, in rows of `row`, to the start of `output`, and moves on.
#[inline(always)]
pub fn positions<B: Backend>(
    sums: &[i32],
    row: usize,
    count: usize,
    channels: &[Channel],
    head: &Head,
    output: &mut &mut [i8],
) {
    let output = output.split_off_mut(..count * channels.len()).unwrap_or_default();
    match head.usual {
        0 => unusual(sums, row, channels, head.output_zero, output),
        _ => B::requantise(sums, row, channels, head.output_zero, output),
    }
}

#[inline(never)]
fn unusual(sums: &[i32], row: usize, channels: &[Channel], zero_point: i8, output: &mut [i8]) {
    backend::each_sum(sums, row, channels, output, |sum, rescale| {
        saturate(rescale.apply(sum), zero_point)
    });
}
