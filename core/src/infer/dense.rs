//! The int8 dense layer.

use super::{Buffers, Call, requantise};
use crate::backend::Backend;
use crate::file::parameters::{Channel, Head};
use crate::file::weights::padded_filters;
use crate::model::Format;
use crate::plan::{DENSE_CHUNK, Scratch};

#[inline(never)]
pub fn run<B: Backend>(call: &mut Call, head: &Head) {
    run_inline::<B>(call, head);
}

#[inline(always)]
pub fn run_inline<B: Backend>(call: &mut Call, head: &Head) {
    let step = call.step;
    let channels = call.parameters.take::<Channel>(step.output.shape.channels);
    let mut weights = call.parameters.rest();
    let Buffers { input, output, scratch } =
        call.split_inline(&step.input, Scratch::dense(channels.len()).words());
    let mut output = bytemuck::cast_slice_mut(output);
    for channels in channels.chunks(DENSE_CHUNK) {
        let filters = padded_filters(Format::Int8, channels.len());
        let sums = &mut bytemuck::cast_slice_mut(scratch)[..filters];
        B::multiply(input, weights, sums);
        requantise::positions::<B>(sums, filters, 1, channels, head, &mut output);
        weights = weights.get(input.len() * DENSE_CHUNK..).unwrap_or_default();
    }
}
