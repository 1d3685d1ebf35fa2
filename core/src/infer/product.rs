//! Sums of products, for any integer weight format, and the dense layer that is nothing more.

use super::{Buffers, Call, requantise};
use crate::backend::Backend;
use crate::file::parameters::{Channel, Head};
use crate::file::weights;
use crate::model::Format;
use crate::plan::{DENSE_CHUNK, Work};

/// A family of weight formats. Firmware links the loops of only those that it uses.
pub trait Weights {
    /// Whether they are smaller than a byte.
    const PACKED: bool;

    /// A step's format, as a constant where it can be.
    #[inline(always)]
    fn format(format: Format) -> Format {
        match format {
            _ if !Self::PACKED => Format::Int8,
            Format::Ternary => format,
            _ => Format::Int4,
        }
    }

    /// Writes each filter's sum of `weight * (input + 128)`.
    #[inline(always)]
    fn multiply<B: Backend>(
        format: Format,
        input: &[u32],
        fan_in: usize,
        weights: &[u32],
        sums: &mut [i32],
    ) {
        match Self::PACKED {
            true => {
                B::multiply_packed(format, &bytemuck::cast_slice(input)[..fan_in], weights, sums)
            }
            false => B::multiply(input, weights, sums),
        }
    }
}

pub struct Int8;

impl Weights for Int8 {
    const PACKED: bool = false;
}

pub struct Packed;

impl Weights for Packed {
    const PACKED: bool = true;
}

#[inline(never)]
pub fn dense<B: Backend, W: Weights>(call: &mut Call, head: &Head) {
    let step = call.step;
    let Work::Dense { format } = step.work else { return };
    let (format, fan_in) = (W::format(format), step.input.values());
    let channels = call.parameters.take::<Channel>(step.output.shape.channels);
    let mut weights = call.parameters.rest();
    let chunk_words = if W::PACKED {
        fan_in * DENSE_CHUNK * weights::packing(format).0 / 32
    } else {
        fan_in.div_ceil(4) * DENSE_CHUNK
    };
    let Buffers { input, output, scratch } =
        call.split(&step.input, weights::padded_filters(format, channels.len()).min(DENSE_CHUNK));
    let mut output = &mut bytemuck::cast_slice_mut(output)[..channels.len()];
    for channels in channels.chunks(DENSE_CHUNK) {
        let filters = weights::padded_filters(format, channels.len());
        let sums = &mut bytemuck::cast_slice_mut(scratch)[..filters];
        W::multiply::<B>(format, input, fan_in, weights, sums);
        requantise::positions::<B>(sums, filters, 1, channels, head, &mut output);
        weights = weights.get(chunk_words..).unwrap_or_default();
    }
}
