//! The fully connected layer.
//!
//! An f32 sum starts at its bias and takes its non-zero inputs in order, here and in a convolution,
//! so SIMD across filters changes no bit.

use super::prelude::*;
use crate::kernel::{packed, requantise};
use crate::numbers::weights::padded_filters;

kernels! {
    Dense = 0: "int8 dense",
    Int4 = 2: "int4 dense or convolution",
    Ternary = 3: "ternary dense or convolution",
    FloatProduct = 14: "f32 dense or convolution",
}

/// Outputs whose int8 sums are held at once.
const CHUNK: usize = 64;

#[cfg(not(slim))]
pub const fn layer(input: Shape, units: usize) -> Result<Signature, Cause> {
    Ok(Signature::weighted(Shape::vector(units), input.values()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dense {
    pub format: Format,
}

impl Dense {
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, output: &Tensor) -> Needs {
        let units = output.shape.channels;
        let (kernel, scratch_words) = match self.format {
            Format::F32 => (Kernel::FloatProduct, 0),
            Format::Int8 => (Kernel::Dense, int8_scratch_words(units)),
            Format::Int4 => (Kernel::Int4, packed::scratch_words(0, units)),
            Format::Ternary => (Kernel::Ternary, packed::scratch_words(0, units)),
        };
        let needs = Needs::new("dense", kernel).weighted(self.format, input.shape.values(), units);
        Needs { scratch_words, ..needs }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.same_type(output)
            && input.element.equals(self.format.element())
            && output.shape.positions() == 1
    }

    run! { <F>(self, call)
        FloatProduct => call.float(float::<F::Backend>),
        Dense => if const { F::UNROLLED } {
            call.integer(#[inline(always)] |call, head| int8_inline::<F::Backend>(call, head))
        } else {
            call.integer(int8::<F::Backend>)
        },
        Int4 => packed::run::<F::Backend, 4>(call, None),
        Ternary => packed::run::<F::Backend, 2>(call, None),
    }
}

#[inline(always)]
const fn int8_scratch_words(units: usize) -> usize {
    padded_filters(Format::Int8, if units > CHUNK { CHUNK } else { units })
}

#[inline(never)]
fn int8<B: Backend>(call: &mut Call, head: &Head) {
    int8_inline::<B>(call, head);
}

#[inline(always)]
fn int8_inline<B: Backend>(call: &mut Call, head: &Head) {
    let channels = call.parameters.take::<Channel>(call.output.shape.channels);
    let mut weights = call.parameters.rest();
    let Buffers { input, output, scratch } =
        call.split_inline(call.input, int8_scratch_words(channels.len()));
    let mut output = cast_slice_mut(output);
    for channels in channels.chunks(CHUNK) {
        let filters = padded_filters(Format::Int8, channels.len());
        let sums = &mut cast_slice_mut(scratch)[..filters];
        B::multiply(input, weights, sums);
        requantise::<B>(sums, filters, 1, channels, head, &mut output);
        weights = weights.get(input.len() * CHUNK..).unwrap_or_default();
    }
}

#[inline(never)]
fn float<B: Backend>(call: &mut Call, _: &FloatHead) {
    let biases = call.parameters.take(call.output.shape.channels);
    let weights = call.parameters.rest();
    let (input, output) = call.tensors(call.input);
    output.copy_from_slice(biases);
    B::multiply_floats(input, weights, output);
}
