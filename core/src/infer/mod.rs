//! Inference. Every core gives the same bytes: integer steps follow TensorFlow Lite Micro's
//! arithmetic, and f32 steps sum in one order, without fused multiply-adds.

mod convert;
mod copy;
mod depthwise;
mod dispatch;
mod elementwise;
mod float;
mod pool;
mod product;
mod raw;
mod requantise;
mod session;
mod softmax;
mod stream;
mod window;

pub use raw::Raw;
pub use requantise::{Rescale, high_product, rounding_shift};
pub use session::{ArenaTooSmall, InputError, Session};
pub use stream::Stream;
pub(crate) use window::Region;

use bytemuck::Pod;

use crate::file::parameters::Parameters;
use crate::plan::{Step, Tensor};

/// What a kernel is given. The plan admits the step, so its buffers exist and lie apart.
struct Call<'a> {
    step: &'a Step,
    parameters: Parameters<'a>,
    arena: &'a mut [u32],
}

/// A step's input, with the padding up to a whole word, its output, and its scratch.
struct Buffers<'a> {
    input: &'a [u32],
    output: &'a mut [u32],
    scratch: &'a mut [u32],
}

impl Call<'_> {
    /// Borrows `read`, the output, and `scratch_words` of scratch.
    fn split(&mut self, read: &Tensor, scratch_words: usize) -> Buffers<'_> {
        let words = |tensor: &Tensor| {
            let Tensor { shape, element, offset } = *tensor;
            offset / 4
                ..(offset + shape.height * shape.width * shape.channels * element.bytes())
                    .div_ceil(4)
        };
        // An empty range inside another counts as an overlap.
        let scratch = if scratch_words == 0 { 0 } else { self.step.scratch / 4 };
        let ranges = [words(read), words(&self.step.output), scratch..scratch + scratch_words];
        let Ok([input, output, scratch]) = self.arena.get_disjoint_mut(ranges) else {
            unreachable!()
        };
        Buffers { input, output, scratch }
    }

    /// The values of `read` and of the output, for steps without scratch.
    #[inline(always)]
    fn tensors<I: Pod, O: Pod>(&mut self, read: &Tensor) -> (&[I], &mut [O]) {
        let outputs = self.step.output.bytes() / size_of::<O>();
        let Buffers { input, output, .. } = self.split(read, 0);
        (
            &bytemuck::cast_slice(input)[..read.bytes() / size_of::<I>()],
            &mut bytemuck::cast_slice_mut(output)[..outputs],
        )
    }

    /// The output's values.
    #[inline(always)]
    fn output<O: Pod>(&mut self) -> &mut [O] {
        bytemuck::cast_slice_mut(
            &mut bytemuck::cast_slice_mut::<_, u8>(self.arena)[self.step.output.range()],
        )
    }
}
