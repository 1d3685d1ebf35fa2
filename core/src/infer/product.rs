//! Sums of products, for weights of 8, 4 or 2 `BITS`, and the dense layer that is nothing more.

use super::{Buffers, Call, requantise};
use crate::backend::Backend;
use crate::file::parameters::{Channel, Head};
use crate::file::weights;
use crate::model::Format;
use crate::plan::DENSE_CHUNK;

/// The sums of `weight * (input + 128)` for the filters of one input.
#[inline(always)]
pub fn multiply<B: Backend, const BITS: usize>(
    input: &[u32],
    fan_in: usize,
    weights: &[u32],
    sums: &mut [i32],
) {
    match BITS {
        8 => B::multiply(input, weights, sums),
        _ => multiply_packed::<B, BITS>(
            &bytemuck::cast_slice(input)[..fan_in],
            bytemuck::cast_slice(weights),
            sums,
        ),
    }
}

#[inline(never)]
fn multiply_packed<B: Backend, const BITS: usize>(
    input: &[i8],
    mut weights: &[u8],
    sums: &mut [i32],
) {
    for sums in sums.as_chunks_mut().0 {
        B::packed_tile::<BITS>(input, weights, sums);
        weights = &weights[input.len() * BITS..];
    }
}

/// The filters that weights of `BITS` bits are stored for.
#[inline(always)]
pub fn padded<const BITS: usize>(filters: usize) -> usize {
    weights::padded_filters(if BITS == 8 { Format::Int8 } else { Format::Int4 }, filters)
}

#[inline(never)]
pub fn dense<B: Backend, const BITS: usize>(call: &mut Call, head: &Head) {
    dense_inline::<B, BITS>(call, head);
}

#[inline(always)]
pub fn dense_inline<B: Backend, const BITS: usize>(call: &mut Call, head: &Head) {
    let (step, fan_in) = (call.step, call.step.input.values());
    let channels = call.parameters.take::<Channel>(step.output.shape.channels);
    let mut weights = call.parameters.rest();
    let stored_inputs = if BITS == 8 { fan_in.next_multiple_of(4) } else { fan_in };
    let Buffers { input, output, scratch } =
        call.split_inline(&step.input, padded::<BITS>(channels.len()).min(DENSE_CHUNK));
    let mut output = bytemuck::cast_slice_mut(output);
    for channels in channels.chunks(DENSE_CHUNK) {
        let filters = padded::<BITS>(channels.len());
        let sums = &mut bytemuck::cast_slice_mut(scratch)[..filters];
        multiply::<B, BITS>(input, fan_in, weights, sums);
        requantise::positions::<B>(sums, filters, 1, channels, head, &mut output);
        weights = weights.get(stored_inputs * (DENSE_CHUNK * BITS / 32)..).unwrap_or_default();
    }
}
