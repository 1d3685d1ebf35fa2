//! The seam between inference and the CPU: a few inner loops, for each instruction set.
//!
//! Window walking, padding, fusion and the choice of requantisation are written once, above it.
//! Every backend gives the bytes of [`Portable`], whose loops are the trait's defaults.

#[cfg(backend = "arm_dsp")]
mod arm_dsp;
#[cfg(any(backend = "arm_dsp", backend = "thumb", backend = "riscv"))]
mod chip;
mod portable;
#[cfg(backend = "riscv")]
mod riscv;
#[cfg(backend = "simd")]
mod simd;
#[cfg(backend = "thumb")]
mod thumb;
#[cfg(any(backend = "arm_dsp", backend = "thumb"))]
mod thumb_copy;

pub use portable::{ZEROS, each_sum};

use crate::file::parameters::Channel;
use crate::model::Format;
use crate::plan::LANES;

/// The fastest backend for the target.
#[cfg(any(backend = "arm_dsp", backend = "thumb", backend = "riscv"))]
pub type Native = chip::Chip;
#[cfg(backend = "simd")]
pub type Native = simd::Vectors;
#[cfg(backend = "portable")]
pub type Native = Portable;

/// Plain Rust, for any CPU.
pub struct Portable;

impl Backend for Portable {}

/// Rows of equal length, spaced differently in the two arrays that they are taken from.
#[derive(Clone, Copy)]
pub struct Rows {
    /// How many there are: at least 1.
    pub count: usize,
    /// The values in each: at least 1.
    pub length: usize,
    /// From one row to the next in the input.
    pub input_step: usize,
    /// From one row to the next in the patch, or in the weights.
    pub window_step: usize,
}

impl Rows {
    /// From the first value to past the last, with rows `step` apart.
    #[inline(always)]
    fn extent(&self, step: usize) -> usize {
        (self.count - 1).saturating_mul(step).saturating_add(self.length)
    }

    /// How many starts leave room for the rows in an input of this length.
    #[inline(always)]
    fn room(&self, input: usize) -> usize {
        (input + 1).saturating_sub(self.extent(self.input_step))
    }
}

/// Taps of a depthwise convolution. Each channel's sum is of `weight * (input - zero_point)`.
pub struct Taps<'a> {
    pub input: &'a [i8],
    pub zero_point: i8,
    pub weights: &'a [i8],
    /// Rows of whole positions.
    pub rows: &'a Rows,
    pub channels: usize,
    /// Whether to add to the sums, instead of replacing them.
    pub accumulate: bool,
}

/// Inner loops. Each panics if a slice is too short for its job.
///
/// A product's input is int8 values, four to a word; its weights are laid out as
/// [`weights`](crate::file::weights) says; and each of its sums, one for each padded filter, is of
/// `weight * (input + 128)`.
pub trait Backend {
    /// The product of one input with int8 weights.
    #[inline(always)]
    fn multiply(input: &[u32], weights: &[u32], sums: &mut [i32]) {
        portable::multiply(input, weights, sums);
    }

    /// The same for several patches of `fan_in` values, giving a row of sums for each. Any values
    /// after those are -128. `panel` is scratch of twice the patches' size.
    #[inline(always)]
    fn multiply_lanes(
        patches: &[&[u32]; LANES],
        _fan_in: usize,
        _panel: &mut [u32],
        weights: &[u32],
        sums: &mut [i32],
    ) {
        portable::each_lane::<Self>(patches, weights, sums);
    }

    /// The product of one input with int4 or ternary weights.
    #[inline(always)]
    fn multiply_packed(format: Format, input: &[i8], weights: &[u32], sums: &mut [i32]) {
        portable::multiply_packed(format, input, weights, sums);
    }

    /// Adds each input that is not zero, times its row of weights, to `sums`, in order.
    #[inline(always)]
    fn multiply_floats(input: &[f32], weights: &[f32], sums: &mut [f32]) {
        portable::multiply_floats(input, weights, sums);
    }

    /// Copies rows from each start in the input, to patches `patch_step` apart. A start that leaves
    /// no room for the rows is skipped.
    #[inline(always)]
    fn gather(input: &[i8], starts: &[usize], rows: &Rows, patches: &mut [i8], patch_step: usize) {
        portable::gather(input, starts, rows, patches, patch_step, <[i8]>::copy_from_slice);
    }

    /// For each start that has room, as in [`gather`](Self::gather), writes a row of `sums`.
    #[inline(always)]
    fn depthwise(taps: &Taps, starts: &[usize], sums: &mut [i32]) {
        portable::depthwise(taps, starts, sums);
    }

    /// Takes rows of `row` sums to rows of int8, for channels whose rescale
    /// [is usual](crate::infer::Rescale::is_usual), until `output` is full.
    #[inline(always)]
    fn requantise(
        sums: &[i32],
        row: usize,
        channels: &[Channel],
        zero_point: i8,
        output: &mut [i8],
    ) {
        each_sum(sums, row, channels, output, |sum, rescale| {
            (rescale.apply_right(sum) + i32::from(zero_point)).clamp(-128, 127) as i8
        });
    }
}

/// `value * fraction / 2^32`, rounded half up.
#[inline(always)]
pub fn scale(value: i32, fraction: u32) -> i32 {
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
