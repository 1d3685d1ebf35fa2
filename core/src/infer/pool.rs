//! Integer pools and means.

use super::requantise::saturate;
use super::window::Walker;
use super::{Buffers, Call, Rescale};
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
    let Buffers { input, output, scratch: sums } =
        call.split(&step.input, step.input.shape.channels);
    let input = bytemuck::cast_slice::<_, u8>(input);
    let walker = Walker::new(walk, &step.input.shape);
    walker.each(
        &step.output.shape,
        bytemuck::cast_slice_mut(output),
        |output: &mut [i8], region| {
            // Sums of `value + 128`, which cannot overflow within the limit on a tensor's size.
            sums.fill(0);
            walker.taps(region, |_, at| {
                sums.iter_mut()
                    .zip(&input[at..])
                    .for_each(|(sum, &value)| *sum += u32::from(value ^ 0x80));
            });
            let count = (region.rows * region.columns).max(1) as u32;
            for (output, &sum) in output.iter_mut().zip(&*sums) {
                let magnitude = ((sum.abs_diff(128 * count) + count / 2) / count) as i32;
                *output = if sum < 128 * count { -magnitude } else { magnitude } as i8;
            }
        },
    );
}

#[inline(never)]
pub fn mean(call: &mut Call, head: &Head) {
    let (step, rescale) = (call.step, *call.parameters.next::<Rescale>());
    let (count, depth) = (step.input.shape.width, step.input.shape.channels);
    let (input, output) = call.tensors::<i8, i8>(&step.input);
    let start = (-i32::from(head.input_zero)).wrapping_mul(count as i32);
    for (input, output) in input.chunks(count * depth).zip(output.chunks_mut(depth)) {
        for (mut at, output) in output.iter_mut().enumerate() {
            let mut sum = start;
            while let Some(&value) = input.get(at) {
                sum = sum.wrapping_add(value.into());
                at += depth;
            }
            *output = saturate(rescale.apply(sum), head.output_zero);
        }
    }
}
