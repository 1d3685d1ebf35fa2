//! f32 steps. Each sum starts at its bias and takes its non-zero inputs in order, so SIMD across
//! filters changes no bit.

use super::elementwise::{combine, seed};
use super::window::Walker;
use super::{Buffers, Call};
use crate::backend::Backend;
use crate::file::parameters::FloatHead;
use crate::meaning;
use crate::plan::Work;

/// Runs a kernel, then its fused activation.
#[inline(always)]
pub fn clamped(call: &mut Call, kernel: fn(&mut Call, &FloatHead)) {
    let head = call.parameters.next::<FloatHead>();
    kernel(call, head);
    clamp(call.output(), head);
}

#[inline(never)]
fn clamp(output: &mut [f32], head: &FloatHead) {
    for value in output {
        let clamped = meaning::clamp(*value, head.low, head.high);
        // CPUs differ in the bits of the NaNs that they make.
        *value = if clamped.is_nan() { f32::NAN } else { clamped };
    }
}

fn keep_larger(best: &mut [f32], values: &[f32]) {
    best.iter_mut()
        .zip(values)
        .for_each(|(best, &value)| *best = if value > *best { value } else { *best });
}

#[inline(never)]
pub fn product<B: Backend>(call: &mut Call, _: &FloatHead) {
    let step = call.step;
    let (shape, depth) = (&step.output.shape, step.input.shape.channels);
    let filters = shape.channels;
    let biases = call.parameters.take::<f32>(filters);
    let weights = bytemuck::cast_slice::<_, f32>(call.parameters.rest());
    let Buffers { input, output, scratch } = call.split(&step.input, step.scratch_bytes() / 4);
    let input = bytemuck::cast_slice::<_, f32>(input);
    let (output, sums) =
        (bytemuck::cast_slice_mut::<_, f32>(output), bytemuck::cast_slice_mut(scratch));
    match &step.work {
        Work::Conv { walk, pool, .. } => {
            let walker = Walker::new(walk, &step.input.shape);
            output.fill(f32::NEG_INFINITY);
            for row in 0..shape.height * pool[0] {
                for column in 0..shape.width * pool[1] {
                    sums.copy_from_slice(biases);
                    walker.runs(walker.at(row, column), |tap, run| {
                        B::multiply_floats(&input[run], &weights[tap * depth * filters..], sums);
                    });
                    let best = &mut output
                        [(row / pool[0] * shape.width + column / pool[1]) * filters..][..filters];
                    if *pool == [1, 1] {
                        best.copy_from_slice(sums)
                    } else {
                        keep_larger(best, sums)
                    }
                }
            }
        }
        Work::Depthwise { walk } => {
            let (walker, multiplier) = (Walker::new(walk, &step.input.shape), filters / depth);
            walker.each(shape, output, |sums, region| {
                sums.copy_from_slice(biases);
                walker.taps(region, |tap, at| {
                    let products = sums.iter_mut().zip(&weights[tap * filters..]);
                    if multiplier == 1 {
                        products
                            .zip(&input[at..])
                            .for_each(|((sum, weight), value)| *sum += value * weight);
                    } else {
                        products.enumerate().for_each(|(filter, (sum, weight))| {
                            *sum += input[at + filter / multiplier] * weight
                        });
                    }
                });
            });
        }
        _ => {
            output.copy_from_slice(biases);
            B::multiply_floats(input, weights, output);
        }
    }
}

#[inline(never)]
pub fn pool(call: &mut Call, _: &FloatHead) {
    let step = call.step;
    let (input, output) = call.tensors::<f32, f32>(&step.input);
    let accumulate = |sums: &mut [f32], values: &[f32]| {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value)
    };
    let divide =
        |sums: &mut [f32], count: usize| sums.iter_mut().for_each(|sum| *sum /= count as f32);
    let max = matches!(step.work, Work::MaxPool { .. });
    output.fill(if max { f32::NEG_INFINITY } else { 0.0 });
    if let Work::MaxPool { walk } | Work::AveragePool { walk } = &step.work {
        let walker = Walker::new(walk, &step.input.shape);
        walker.each(&step.output.shape, output, |output, region| {
            walker.taps(region, |_, at| {
                if max {
                    keep_larger(output, &input[at..])
                } else {
                    accumulate(output, &input[at..])
                }
            });
            if !max {
                divide(output, (region.rows * region.columns).max(1));
            }
        });
    } else {
        let (count, depth) = (step.input.shape.width, step.input.shape.channels);
        for (input, output) in input.chunks(count * depth).zip(output.chunks_mut(depth)) {
            input.chunks(depth).for_each(|values| accumulate(output, values));
            divide(output, count);
        }
    }
}

#[inline(never)]
pub fn arithmetic(call: &mut Call, head: &FloatHead) {
    match call.step.work {
        Work::Add { .. } => combine(call, |a: f32, b| a + b),
        Work::Multiply { .. } => combine(call, |a: f32, b| a * b),
        _ => map(call, |value| if value < 0.0 { value * head.factor } else { value }),
    }
}

pub fn map(call: &mut Call, function: impl Fn(f32) -> f32) {
    seed::<f32>(call).iter_mut().for_each(|value| *value = function(*value));
}

pub fn sigmoid(value: f32) -> f32 {
    1.0 / (1.0 + libm::expf(-value))
}

#[inline(never)]
pub fn softmax(call: &mut Call, head: &FloatHead) {
    let depth = call.step.output.shape.channels;
    for values in seed::<f32>(call).chunks_mut(depth) {
        let largest = values
            .iter()
            .fold(f32::MIN, |largest, &value| if value > largest { value } else { largest });
        values.iter_mut().for_each(|value| *value = libm::expf((*value - largest) * head.factor));
        let sum: f32 = values.iter().sum();
        values.iter_mut().for_each(|value| *value /= sum);
    }
}
