//! Integer pools and means.

use super::requantise::{rounding_shift, saturate};
use super::window::{Region, Walker};
use super::{Call, Rescale};
use crate::file::parameters::Head;
use crate::plan::Work;

#[inline(never)]
pub fn max(call: &mut Call, _: &Head) {
    let step = call.step;
    let Work::MaxPool { walk } = &step.work else { return };
    let (input, output) = call.tensors::<i8, i8>(&step.input);
    let walker = Walker::new(walk, &step.input.shape);
    output.fill(i8::MIN);
    walker.each(&step.output.shape, output, |output, region| {
        walker.taps(region, |_, at| {
            output.iter_mut().zip(&input[at..]).for_each(|(best, &value)| *best = value.max(*best));
        });
    });
}

#[inline(never)]
pub fn average(call: &mut Call, _: &Head) {
    let step = call.step;
    let Work::AveragePool { walk } = &step.work else { return };
    let (input, output) = call.tensors::<i8, i8>(&step.input);
    let walker = Walker::new(walk, &step.input.shape);
    walker.each(&step.output.shape, output, |output, region| {
        average_window(&walker, region, input, output)
    });
}

#[inline(never)]
fn average_window(walker: &Walker, region: Region, input: &[i8], output: &mut [i8]) {
    let (down, across) = (walker.row_step, walker.column_step);
    if (region.rows, region.columns) == (2, 2) {
        let (top, bottom) = (&input[region.start..], &input[region.start + down..]);
        let taps = top.iter().zip(&top[across..]).zip(bottom.iter().zip(&bottom[across..]));
        for (output, ((&a, &b), (&c, &d))) in output.iter_mut().zip(taps) {
            *output =
                rounding_shift(i32::from(a) + i32::from(b) + i32::from(c) + i32::from(d), 2) as i8;
        }
        return;
    }
    let count = (region.rows * region.columns).max(1) as u32;
    for (channel, output) in output.iter_mut().enumerate() {
        let row = |row| {
            strided_sum(
                &input[region.start + channel + row * down..][..(region.columns - 1) * across + 1],
                across,
            )
        };
        let sum = (0..region.rows).map(row).fold(0, i32::wrapping_add);
        *output = (((sum.unsigned_abs() + count / 2) / count) as i32 * sum.signum()) as i8;
    }
}

/// The sum of the first value and every `step`th after it.
#[inline(always)]
fn strided_sum(values: &[i8], step: usize) -> i32 {
    let (mut sum, mut at) = (0i32, 0);
    // Two at a time halves the cost of the loop.
    while let Some(&second) = values.get(at + step) {
        sum = sum.wrapping_add(i32::from(values[at]) + i32::from(second));
        at += 2 * step;
    }
    sum.wrapping_add(values.get(at).map_or(0, |&last| last.into()))
}

#[inline(never)]
pub fn mean(call: &mut Call, head: &Head) {
    let (step, rescale) = (call.step, *call.parameters.next::<Rescale>());
    let (count, depth) = (step.input.shape.width, step.input.shape.channels);
    let (input, output) = call.tensors::<i8, i8>(&step.input);
    let start = (-i32::from(head.input_zero)).wrapping_mul(count as i32);
    for (input, output) in input.chunks(count * depth).zip(output.chunks_mut(depth)) {
        for (channel, output) in output.iter_mut().enumerate() {
            let sum = start.wrapping_add(strided_sum(&input[channel..], depth));
            *output = saturate(rescale.apply(sum), head.output_zero);
        }
    }
}
