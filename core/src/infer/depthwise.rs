//! Integer depthwise convolution, which walks its windows in place.

use super::groups::{Groups, PADDED};
use super::window::{Region, Walker};
use super::{Buffers, Call, requantise};
use crate::backend::{Backend, Taps};
use crate::file::parameters::{Channel, Head};
use crate::plan::{LANES, Work};

#[inline(never)]
pub fn run<B: Backend>(call: &mut Call, head: &Head) {
    let step = call.step;
    let Work::Depthwise { walk } = &step.work else { return };
    let filters = step.output.shape.channels;
    let channels = call.parameters.take::<Channel>(filters);
    let weights = bytemuck::cast_slice::<_, i8>(call.parameters.rest());
    let Buffers { input, output, scratch } = call.split(&step.input, LANES * filters);
    let (input, sums) =
        (bytemuck::cast_slice::<_, i8>(input), bytemuck::cast_slice_mut::<_, i32>(scratch));
    let mut output = bytemuck::cast_slice_mut(output);
    let mut groups = Groups::new(Walker::new(walk, &step.input.shape), &step.output.shape, [1, 1]);
    let (whole, zero_point) = (groups.walker.whole, head.input_zero);
    let taps =
        Taps { input, zero_point, weights, rows: &whole, channels: filters, accumulate: false };
    let plain = filters == groups.walker.depth && groups.walker.has_runs();
    while let count @ 1.. = groups.next() {
        if plain {
            B::depthwise(&taps, &groups.starts, sums);
        }
        if !(plain && groups.is_whole()) {
            for lane in (0..count).filter(|&lane| !plain || groups.starts[lane] == PADDED) {
                one_window::<B>(
                    &groups.walker,
                    groups.region(lane),
                    &taps,
                    &mut sums[lane * filters..][..filters],
                );
            }
        }
        requantise::positions::<B>(sums, filters, count, channels, head, &mut output);
    }
}

/// Sums for a window that has padding or dilation.
#[inline(always)]
fn one_window<B: Backend>(walker: &Walker, region: Region, taps: &Taps, sums: &mut [i32]) {
    if taps.channels != walker.depth || region.rows == 0 {
        return multiplied(walker, region, taps, sums);
    }
    let mut accumulate = false;
    walker.blocks(region, |start, place, rows| {
        B::depthwise(
            &Taps { weights: &taps.weights[place..], rows, accumulate, ..*taps },
            &[start],
            sums,
        );
        accumulate = true;
    });
}

/// Sums for several filters a channel.
#[inline(never)]
fn multiplied(walker: &Walker, region: Region, taps: &Taps, sums: &mut [i32]) {
    let Taps { input, zero_point, weights, channels: filters, .. } = *taps;
    sums.fill(0);
    walker.taps(region, |tap, start| {
        let (mut products, mut share) = (sums.iter_mut().zip(&weights[tap * filters..]), 0);
        for &value in &input[start..][..walker.depth] {
            // Counts off `filters / depth` without dividing, which small cores do in software.
            share += filters;
            while share > 0
                && let Some((sum, &weight)) = products.next()
            {
                *sum = sum
                    .wrapping_add((i32::from(value) - i32::from(zero_point)) * i32::from(weight));
                share -= walker.depth;
            }
        }
    });
}
