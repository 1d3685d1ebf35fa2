//! The seam between inference and the CPU: a few inner loops, for each instruction set.
//!
//! Windows, padding, fusion and the choice of requantisation are written once, above it.
//! Every backend gives the bytes of [`Portable`], whose loops are the trait's defaults.

#[cfg(any(backend = "arm_dsp", backend = "thumb", backend = "riscv"))]
mod chip;
mod jobs;
mod portable;
#[cfg(backend = "simd")]
mod simd;
#[cfg(feature = "std")]
pub mod tally;

pub use jobs::{LANES, Patches, Product, Rows, Taps};
pub use portable::{ZEROS, each_sum};

use crate::numbers::{Channel, PackedChannel, saturate};

/// The fastest backend for the target.
#[cfg(any(backend = "arm_dsp", backend = "thumb", backend = "riscv"))]
pub type Native = chip::Chip;
#[cfg(backend = "simd")]
pub type Native = simd::Desktop;
#[cfg(backend = "portable")]
pub type Native = Portable;

/// Plain Rust, for any CPU.
pub struct Portable;

impl Backend for Portable {}

/// Inner loops. Each panics if a slice is too short for its job.
///
/// A product's input is int8 values, four to a word; its weights are laid out as
/// [`weights`](crate::numbers::weights) says; and each of its sums, one for each padded filter, is of
/// `weight * (input + 128)`.
pub trait Backend {
    /// The product of one input with int8 weights.
    #[inline(always)]
    fn multiply(input: &[u32], weights: &[u32], sums: &mut [i32]) {
        portable::multiply(input, weights, sums);
    }

    /// The same for a patch in each lane, giving a row of sums for each.
    #[inline(always)]
    fn multiply_lanes(patches: &Patches, product: &mut Product) {
        for (patch, sums) in patches.iter().zip(product.sums.chunks_mut(product.filters)) {
            Self::multiply(&patch[..product.fan_in.div_ceil(4)], product.weights, sums);
        }
    }

    /// The same, giving only each filter's largest sum, in the first row.
    #[inline(always)]
    fn pool_lanes(patches: &Patches, product: &mut Product) {
        Self::multiply_lanes(patches, product);
        portable::largest_of_four(product.sums, product.filters);
    }

    /// The same, going on to [`requantise`](Self::requantise) every row.
    #[inline(always)]
    fn output_lanes(patches: &Patches, product: &mut Product, output: &mut [i8]) {
        Self::multiply_lanes(patches, product);
        let Product { filters, channels, zero_point, .. } = *product;
        Self::requantise(product.sums, filters, channels, zero_point, output);
    }

    /// Raises each of `best` to the product of its filter, of int4 or ternary weights of `BITS` bits,
    /// with rows at the start of `input`. The rows follow each other in the window.
    #[inline(never)]
    fn pool_packed<const BITS: usize>(input: &[i8], rows: &Rows, weights: &[u8], best: &mut [i32]) {
        portable::each_tile::<BITS>(rows, weights, best, |weights, best| {
            portable::packed_tile::<BITS>(input, rows, weights, best)
        });
    }

    /// Takes one position's `best` sums to int8, and leaves `i32::MIN` in their place.
    #[inline(never)]
    fn requantise_packed(
        best: &mut [i32],
        channels: &[PackedChannel],
        zero_point: i8,
        output: &mut [i8],
    ) {
        for ((output, best), channel) in output.iter_mut().zip(best).zip(channels) {
            let sum = core::mem::replace(best, i32::MIN).wrapping_add(channel.bias);
            *output = saturate(channel.rescale().apply(sum), zero_point);
        }
    }

    /// Adds each input that is not zero, times its row of weights, to `sums`, in order.
    #[inline(always)]
    fn multiply_floats(input: &[f32], weights: &[f32], sums: &mut [f32]) {
        for (&value, weights) in input.iter().zip(weights.chunks(sums.len())) {
            if value != 0.0 {
                sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += value * weight);
            }
        }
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
    /// [is fast](crate::numbers::Rescale::is_fast), until `output` is full.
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
