//! Requantisation: from sums to int8, with TensorFlow Lite Micro's two roundings.

use bytemuck::{Pod, Zeroable};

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
    #[cfg(not(slim))]
    pub const fn new(multiplier: i32, exponent: i32) -> Self {
        match multiplier {
            // Also gives 0 for every sum, and is fast.
            ..=0 => Self { multiplier: 1 << 31, shift: 31 },
            _ => Self { multiplier: multiplier as u32 * 2, shift: -exponent - 1 },
        }
    }

    /// Whether the factor is normalised and below a quarter, as nearly all are. Backends have a
    /// shorter way for those.
    pub const fn is_fast(self) -> bool {
        self.multiplier >> 31 == 1 && matches!(self.shift, 1..=31)
    }

    /// Multiplies `value` by the factor. Any bits in the fields give some result, the same everywhere.
    #[inline(always)]
    pub fn apply(self, value: i32) -> i32 {
        if self.shift < 0 {
            return scale(value.wrapping_shl(!self.shift as u32), self.multiplier);
        }
        self.apply_right(value)
    }

    /// The same, for a factor below a half.
    #[inline(always)]
    pub(crate) fn apply_right(self, value: i32) -> i32 {
        rounding_shift(scale(value, self.multiplier), self.shift as u32 + 1)
    }
}

/// `a * b / 2^31`, rounded half up: the product of two Q0.31 numbers. `b` is not negative.
#[inline(always)]
pub fn high_product(a: i32, b: i32) -> i32 {
    scale(a, (b as u32) << 1)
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
    let zero_point = i32::from(zero_point);
    if cfg!(backend = "arm_dsp") {
        // `QADD` and `SSAT`.
        return value.saturating_add(zero_point).clamp(-128, 127) as i8;
    }
    (value.max(-128 - zero_point).min(127 - zero_point) + zero_point) as i8
}

/// `value * fraction / 2^32`, rounded half up.
#[inline(always)]
fn scale(value: i32, fraction: u32) -> i32 {
    if cfg!(no_long_multiply) {
        // Four 16-bit products, since the library's 64-bit multiplication takes three times as long.
        let (value_high, value_low) = (value >> 16, value as u32 & 0xFFFF);
        let (high, low) = (fraction >> 16, fraction & 0xFFFF);
        let lower = value_high * low as i32 + ((value_low * low) >> 16) as i32;
        let middle = value_low * high + (lower as u32 & 0xFFFF) + 0x8000;
        value_high * high as i32 + (lower >> 16) + (middle >> 16) as i32
    } else if cfg!(backend = "arm_dsp") {
        // One `SMMLAR`, which takes the fraction as signed: 2^32 too little if its top bit is set.
        let missing = value & (fraction as i32 >> 31);
        let product = i64::from(value) * i64::from(fraction as i32);
        (((i64::from(missing) << 32).wrapping_add(product).wrapping_add(1 << 31)) >> 32) as i32
    } else {
        ((i64::from(value) * i64::from(fraction) + (1 << 31)) >> 32) as i32
    }
}
