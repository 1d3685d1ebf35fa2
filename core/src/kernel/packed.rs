//! Dense layers and convolutions with int4 or ternary weights.
//!
//! These are for the smallest chips, so one short loop serves them all, and reads each window where it
//! lies. Only a window with padding or gaps is copied first.

use bytemuck::{cast_slice, cast_slice_mut};

use super::window::Windows;
use super::{Buffers, Call};
use crate::backend::{Backend, Rows};
use crate::numbers::weights::padded_filters;
use crate::numbers::{Format, Head, PackedChannel};
use crate::shape::{Geometry, Shape};

/// A copy of one window of so many values, and the largest sums so far in a pool.
#[inline(always)]
pub const fn scratch_words(window: usize, filters: usize) -> usize {
    window.div_ceil(4).saturating_add(padded_filters(Format::Int4, filters))
}

/// A convolution's windows and pool. A dense layer has none.
type Windowed<'a> = Option<(&'a Geometry, &'a [usize; 2])>;
type MultiplyFn = fn(&[i8], &Rows, &[u8], &mut [i32]);
type RequantiseFn = fn(&mut [i32], &[PackedChannel], i8, &mut [i8]);

#[inline(always)]
pub fn run<B: Backend, const BITS: usize>(call: &mut Call, windowed: Windowed) {
    convolve(call, windowed, B::pool_packed::<BITS>, B::requantise_packed);
}

/// Not generic, so that a model with both formats links it once.
#[inline(never)]
fn convolve(call: &mut Call, windowed: Windowed, multiply: MultiplyFn, requantise: RequantiseFn) {
    let head = call.parameters.one::<Head>();
    // A dense layer is a convolution with one window, on an input of one position.
    let flat = Shape::vector(call.input.values());
    let (geometry, pool) = windowed.unwrap_or((&Geometry::POINT, &[1, 1]));
    let windows =
        Windows::new(geometry, if windowed.is_some() { &call.input.shape } else { &flat });
    let shape = &call.output.shape;
    let whole = &windows.whole;
    let copied = &whole.joined();
    let patch_values = if windowed.is_some() { whole.values() } else { 0 };

    let channels = call.parameters.take::<PackedChannel>(shape.channels);
    let weights = call.parameters.rest();
    let Buffers { input, output, scratch } =
        call.split(call.input, scratch_words(patch_values, shape.channels));
    let (patch, best) = scratch.split_at_mut(patch_values.div_ceil(4));
    let (patch, best) = (cast_slice_mut(patch), cast_slice_mut(best));
    let (input, mut output) = (cast_slice(input), cast_slice_mut(output));

    best.fill(i32::MIN);
    for top in (0..shape.height).map(|row| row * pool[0]) {
        for left in (0..shape.width).map(|column| column * pool[1]) {
            for row in top..top + pool[0] {
                for column in left..left + pool[1] {
                    let (window, rows) = match windows.inside(row, column) {
                        Some(start) if windows.has_runs() => (&input[start..], whole),
                        _ => {
                            windows.copy(row, column, input, head.input_zero, patch);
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
    call.activate(head);
}
