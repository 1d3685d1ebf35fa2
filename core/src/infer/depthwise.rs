//! Depthwise convolution.

use super::window::Walker;
use super::{Buffers, Call, requantise};
use crate::file::parameters::{Channel, Head};
use crate::plan::Work;

#[inline(never)]
pub fn run(call: &mut Call, head: &Head) {
    let step = call.step;
    let Work::Depthwise { walk } = &step.work else { return };
    let (filters, depth) = (step.output.shape.channels, step.input.shape.channels);
    let channels = call.parameters.take::<Channel>(filters);
    let weights = bytemuck::cast_slice::<_, i8>(call.parameters.rest());
    let Buffers { input, output, scratch } = call.split(&step.input, filters);
    let (input, sums) =
        (bytemuck::cast_slice::<_, i8>(input), bytemuck::cast_slice_mut::<_, i32>(scratch));
    let walker = Walker::new(walk, &step.input.shape);
    walker.each(
        &step.output.shape,
        bytemuck::cast_slice_mut(output),
        |output, region: super::Region| {
            sums.fill(0);
            walker.taps(region, |tap, at| {
                for (filter, sum) in sums.iter_mut().enumerate() {
                    let value = i32::from(input[at + filter / (filters / depth)])
                        - i32::from(head.input_zero);
                    *sum = sum.wrapping_add(value * i32::from(weights[tap * filters + filter]));
                }
            });
            requantise::position(sums, channels, head, output);
        },
    );
}
