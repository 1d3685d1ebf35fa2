//! Dense layers and convolutions: sums of products, for any integer weight format.

use super::window::Walker;
use super::{Buffers, Call, requantise};
use crate::backend;
use crate::file::parameters::{Channel, Head};
use crate::file::weights;
use crate::model::Format;
use crate::plan::{DENSE_CHUNK, LANES, Work};

/// A family of weight formats, and the backend's routines for it.
pub trait Weights {
    /// The patches that [`convolve`](Self::convolve) takes at once.
    const LANES: usize;
    /// The patches' worth of scratch that the plan gives it.
    const PATCHES: usize;

    /// The format, as a constant where it can be.
    fn format(format: Format) -> Format;

    /// Writes each filter's sum of `weight * (input + 128)`.
    fn multiply(format: Format, input: &[u32], fan_in: usize, weights: &[u32], sums: &mut [i32]);
}

pub struct Int8;

impl Weights for Int8 {
    const LANES: usize = 1;
    const PATCHES: usize = 3 * LANES;

    #[inline(always)]
    fn format(_: Format) -> Format {
        Format::Int8
    }

    #[inline(always)]
    fn multiply(_: Format, input: &[u32], _: usize, weights: &[u32], sums: &mut [i32]) {
        backend::multiply(input, weights, sums);
    }
}

pub struct Packed;

impl Weights for Packed {
    const LANES: usize = 1;
    const PATCHES: usize = 1;

    #[inline(always)]
    fn format(format: Format) -> Format {
        if format == Format::Ternary { format } else { Format::Int4 }
    }

    #[inline(always)]
    fn multiply(format: Format, input: &[u32], fan_in: usize, weights: &[u32], sums: &mut [i32]) {
        backend::multiply_packed(format, &bytemuck::cast_slice(input)[..fan_in], weights, sums);
    }
}

#[inline(never)]
pub fn dense<W: Weights>(call: &mut Call, head: &Head) {
    let step = call.step;
    let Work::Dense { format } = step.work else { return };
    let (format, fan_in) = (W::format(format), step.input.shape.values());
    let channels = call.parameters.take::<Channel>(step.output.shape.channels);
    let mut weights = call.parameters.rest();
    let Buffers { input, output, scratch } = call.split(&step.input, DENSE_CHUNK);
    let outputs = bytemuck::cast_slice_mut(output).chunks_mut(DENSE_CHUNK);
    for (channels, output) in channels.chunks(DENSE_CHUNK).zip(outputs) {
        let sums = &mut bytemuck::cast_slice_mut(scratch)
            [..weights::padded_filters(format, channels.len())];
        W::multiply(format, input, fan_in, weights, sums);
        requantise::position(sums, channels, head, output);
        weights = weights
            .get(weights::matrix_bytes(format, fan_in, DENSE_CHUNK) / 4..)
            .unwrap_or_default();
    }
}

#[inline(never)]
pub fn conv<W: Weights>(call: &mut Call, head: &Head) {
    let step = call.step;
    let Work::Conv { format, walk, pool } = &step.work else { return };
    let (format, fan_in, shape) = (W::format(*format), step.fan_in(), step.output.shape);
    let channels = call.parameters.take::<Channel>(shape.channels);
    let weights = call.parameters.rest();
    let Buffers { input, output, scratch } = call.split(&step.input, step.scratch_bytes() / 4);
    let (input, depth) = (bytemuck::cast_slice::<_, i8>(input), step.input.shape.channels);
    let (patches, sums) = scratch.split_at_mut(fan_in.div_ceil(4) * W::PATCHES);
    let patch = &mut patches[..fan_in.div_ceil(4)];
    let (sums, best) = bytemuck::cast_slice_mut(sums)
        .split_at_mut(weights::padded_filters(format, shape.channels));
    let walker = Walker::new(walk, &step.input.shape);
    let mut outputs = bytemuck::cast_slice_mut(output).chunks_mut(shape.channels);
    let _ = W::LANES;
    for row in 0..shape.height {
        for column in 0..shape.width {
            for member in 0..pool[0] * pool[1] {
                let region = walker
                    .at(row * pool[0] + member / pool[1], column * pool[1] + member % pool[1]);
                let bytes = bytemuck::cast_slice_mut::<_, i8>(patch);
                bytes.fill(head.input_zero);
                walker.taps(region, |tap, at| {
                    bytes[tap * depth..][..depth].copy_from_slice(&input[at..][..depth])
                });
                W::multiply(format, patch, fan_in, weights, sums);
                for ((best, sum), channel) in best.iter_mut().zip(&*sums).zip(channels) {
                    if member == 0
                        || sum.wrapping_add(channel.bias) > i32::wrapping_add(*best, channel.bias)
                    {
                        *best = *sum;
                    }
                }
            }
            let sums = if *pool == [1, 1] { &*sums } else { &*best };
            requantise::position(sums, channels, head, outputs.next().unwrap_or_default());
        }
    }
}
