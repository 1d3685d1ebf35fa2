//! Dense layers and convolutions with int4 or ternary weights.
//!
//! These are for the smallest chips, so one short loop serves them all, and reads each window where it
//! lies. Only a window with padding or gaps is copied first.

use super::window::Walker;
use super::{Buffers, Call};
use crate::backend::{Backend, Rows};
use crate::file::parameters::{Head, PackedChannel};
use crate::model::{Shape, Sweep, Walk};
use crate::plan::{Scratch, Work};

/// A dense layer is a convolution with one window, on an input of one position.
const ONE_WINDOW: Walk = {
    let once = Sweep { size: 1, stride: 1, dilation: 1, before: 0, outputs: 1 };
    Walk { rows: once, columns: once }
};

type Multiply = fn(&[i8], &Rows, &[u8], &mut [i32]);
type Requantise = fn(&mut [i32], &[PackedChannel], i8, &mut [i8]);

#[inline(always)]
pub fn run<B: Backend, const BITS: usize>(call: &mut Call, head: &Head) {
    convolve(call, head, B::pool_packed::<BITS>, B::requantise_packed);
}

/// Not generic, so that a model with both formats links it once.
#[inline(never)]
fn convolve(call: &mut Call, head: &Head, multiply: Multiply, requantise: Requantise) {
    let (step, flat) = (call.step, Shape::vector(call.step.input.values()));
    let (walk, grid, pool, windowed) = match &step.work {
        Work::Conv { walk, pool, .. } => (walk, &step.input.shape, *pool, true),
        _ => (&ONE_WINDOW, &flat, [1, 1], false),
    };
    let (walker, shape) = (Walker::new(walk, grid), &step.output.shape);
    let (whole, copied) = (&walker.whole, &walker.whole.joined());
    let parts = Scratch::packed(if windowed { whole.values() } else { 0 }, shape.channels);

    let channels = call.parameters.take::<PackedChannel>(shape.channels);
    let weights = bytemuck::cast_slice(call.parameters.rest());
    let Buffers { input, output, scratch } = call.split(&step.input, parts.words());
    let (patch, best) = scratch.split_at_mut(parts.patches);
    let (patch, best) = (bytemuck::cast_slice_mut(patch), bytemuck::cast_slice_mut(best));
    let (input, mut output) = (bytemuck::cast_slice(input), bytemuck::cast_slice_mut(output));

    best.fill(i32::MIN);
    for top in (0..shape.height).map(|row| row * pool[0]) {
        for left in (0..shape.width).map(|column| column * pool[1]) {
            for row in top..top + pool[0] {
                for column in left..left + pool[1] {
                    let (window, rows) = match walker.inside(row, column) {
                        Some(start) if walker.has_runs() => (&input[start..], whole),
                        _ => {
                            walker.copy(row, column, input, head.input_zero, patch);
                            (&*patch, copied)
                        }
                    };
                    multiply(window, rows, weights, best);
                }
            }
            let position = output.split_off_mut(..channels.len()).unwrap_or_default();
            requantise(best, channels, head.output_zero, position);
        }
    }
}
