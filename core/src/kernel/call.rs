//! One call of a kernel: its parameters in the file, and its buffers in the arena.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Tensor;
use crate::backend::{Backend, each_sum};
use crate::numbers::{Arithmetic, Channel, FloatHead, Head, Single, saturate};

/// What a kernel is given. The plan admits its step, so the buffers exist and do not overlap.
pub struct Call<'a> {
    pub input: &'a Tensor,
    pub output: &'a Tensor,
    /// Where the scratch starts in the arena.
    pub scratch: usize,
    pub parameters: Reader<'a>,
    pub arena: &'a mut [u32],
}

/// A step's input, with the padding up to a whole word, its output, and its scratch.
pub struct Buffers<'a> {
    pub input: &'a [u32],
    pub output: &'a mut [u32],
    pub scratch: &'a mut [u32],
}

impl Call<'_> {
    /// Borrows `read`, the output, and `scratch_words` of scratch.
    #[inline(never)]
    pub fn split(&mut self, read: &Tensor, scratch_words: usize) -> Buffers<'_> {
        self.split_inline(read, scratch_words)
    }

    #[inline(always)]
    pub fn split_inline(&mut self, read: &Tensor, scratch_words: usize) -> Buffers<'_> {
        let (read, written) = (read.words(), self.output.words());
        let (below, rest) = self.arena.split_at_mut(written.start);
        let (output, above) = rest.split_at_mut(written.len());
        // The input's side of the output, with its place there, and the other side.
        let (near, start, far) = if read.start < written.start {
            (below, read.start, above)
        } else {
            (above, read.start - written.end, below)
        };
        let (before, rest) = near.split_at_mut(start);
        let (input, after) = rest.split_at_mut(read.len());
        let scratch = match self.scratch / 4 {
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
    pub fn tensors<I: Pod, O: Pod>(&mut self, read: &Tensor) -> (&[I], &mut [O]) {
        let outputs = self.output.range().len() / size_of::<O>();
        let Buffers { input, output, .. } = self.split(read, 0);
        let inputs = read.range().len() / size_of::<I>();
        (&cast_slice(input)[..inputs], &mut cast_slice_mut(output)[..outputs])
    }

    /// The output's values.
    #[inline(always)]
    pub fn outputs<O: Pod>(&mut self) -> &mut [O] {
        cast_slice_mut(&mut cast_slice_mut::<_, u8>(self.arena)[self.output.range()])
    }

    /// Runs an integer kernel, then its fused activation.
    #[inline(always)]
    pub fn integer(&mut self, kernel: impl FnOnce(&mut Self, &Head)) {
        let head = self.parameters.one::<Head>();
        kernel(self, head);
        self.activate(head);
    }

    /// Kernels saturate to int8, and quantisers fit that range to the fused activation's, so there
    /// is seldom anything left to do.
    #[inline(always)]
    pub fn activate(&mut self, head: &Head) {
        if (head.low, head.high) != (i8::MIN, i8::MAX) {
            clamp_integers(self.arena, self.output, head);
        }
    }

    /// Runs an f32 kernel, then its fused activation.
    #[inline(always)]
    pub fn float(&mut self, kernel: impl FnOnce(&mut Self, &FloatHead)) {
        let head = self.parameters.one::<FloatHead>();
        kernel(self, head);
        self.clamp_floats(head);
    }

    #[inline(never)]
    fn clamp_floats(&mut self, head: &FloatHead) {
        for value in self.outputs() {
            let clamped = Single.clamp(*value, head.low, head.high);
            // CPUs differ in the bits of the NaNs that they make.
            *value = if clamped.is_nan() { f32::NAN } else { clamped };
        }
    }
}

/// It takes no [`Call`], so that an unrolled step need not build one in memory.
#[inline(never)]
fn clamp_integers(arena: &mut [u32], tensor: &Tensor, head: &Head) {
    let values = cast_slice_mut::<_, i8>(arena).iter_mut().skip(tensor.offset);
    values.take(tensor.values()).for_each(|x| *x = (*x).max(head.low).min(head.high));
}

/// Reads a step's parameters in order: its head, its table, and then its weights.
pub struct Reader<'a>(pub &'a [u32]);

impl<'a> Reader<'a> {
    /// Takes the next `count` values. Their size is a multiple of 4.
    #[inline(always)]
    pub fn take<T: Pod>(&mut self, count: usize) -> &'a [T] {
        let (taken, rest) = self.0.split_at(count * (size_of::<T>() / 4));
        self.0 = rest;
        cast_slice(taken)
    }

    #[inline(always)]
    pub fn one<T: Pod>(&mut self) -> &'a T {
        &self.take(1)[0]
    }

    /// What is left, which starts with the weights once the table is taken.
    #[inline(always)]
    pub fn rest<T: Pod>(&self) -> &'a [T] {
        cast_slice(self.0)
    }
}

/// Requantises `count` positions' sums, in rows of `row`, and advances `output` past the results.
#[inline(always)]
pub fn requantise<B: Backend>(
    sums: &[i32],
    row: usize,
    count: usize,
    channels: &[Channel],
    head: &Head,
    output: &mut &mut [i8],
) {
    let output = output.split_off_mut(..count * channels.len()).unwrap_or_default();
    match head.fast_rescale {
        0 => any_rescale(sums, row, channels, head.output_zero, output),
        _ => B::requantise(sums, row, channels, head.output_zero, output),
    }
}

#[inline(never)]
fn any_rescale(sums: &[i32], row: usize, channels: &[Channel], zero_point: i8, output: &mut [i8]) {
    each_sum(sums, row, channels, output, |sum, rescale| saturate(rescale.apply(sum), zero_point));
}
