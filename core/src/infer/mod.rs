//! Inference. Every core gives the same bytes: integer steps follow TensorFlow Lite Micro's
//! arithmetic, and f32 steps sum in one order, without fused multiply-adds.

mod conv;
mod convert;
mod copy;
mod dense;
mod depthwise;
mod dispatch;
mod elementwise;
mod float;
mod groups;
mod packed;
mod pool;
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
    #[inline(never)]
    fn split(&mut self, read: &Tensor, scratch_words: usize) -> Buffers<'_> {
        self.split_inline(read, scratch_words)
    }

    #[inline(always)]
    fn split_inline(&mut self, read: &Tensor, scratch_words: usize) -> Buffers<'_> {
        let (read, written) = (read.words(), self.step.output.words());
        let (below, rest) = self.arena.split_at_mut(written.start);
        let (output, above) = rest.split_at_mut(written.len());
        // The input's side of the output, with its place there, and the other side.
        let (near, start, far) = match read.start < written.start {
            true => (below, read.start, above),
            false => (above, read.start - written.end, below),
        };
        let (before, rest) = near.split_at_mut(start);
        let (input, after) = rest.split_at_mut(read.len());
        let scratch = match self.step.scratch / 4 {
            _ if scratch_words == 0 => far,
            at if at < written.start.min(read.start) => {
                &mut (if read.start < written.start { before } else { far })[at..]
            }
            at if at < read.start => &mut before[at - written.end..],
            at if at < written.start || read.start > written.start => &mut after[at - read.end..],
            at => &mut far[at - written.end..],
        };
        Buffers { input, output, scratch: &mut scratch[..scratch_words] }
    }

    /// The values of `read` and of the output, for steps without scratch.
    #[inline(always)]
    fn tensors<I: Pod, O: Pod>(&mut self, read: &Tensor) -> (&[I], &mut [O]) {
        let outputs = self.step.output.range().len() / size_of::<O>();
        let Buffers { input, output, .. } = self.split(read, 0);
        (
            &bytemuck::cast_slice(input)[..read.range().len() / size_of::<I>()],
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
