//! Softmax over each position's channels. The integer kernel is TensorFlow Lite Micro's fixed
//! point, with a table of `exp(-d)` in Q0.31 for each distance `d` below the largest input.

use super::prelude::*;
use crate::kernel::elementwise::in_place;

kernels! { Softmax = 11: "softmax", FloatSoftmax = 19: "f32 softmax" }

/// The integer bits of the sum of exponentials.
const SUM_BITS: u32 = 12;

#[cfg(not(slim))]
pub const fn layer(input: Shape, _beta: f32) -> Result<Signature, Cause> {
    Ok(Signature::new(input))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Softmax;

impl Softmax {
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, _: &Tensor) -> Needs {
        if input.is_float() {
            return Needs::new("softmax", Kernel::FloatSoftmax);
        }
        Needs { table_bytes: size_of::<[i32; 256]>(), ..Needs::new("softmax", Kernel::Softmax) }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.same_type(output) && input.shape.equals(output.shape)
    }

    run! { <F>(self, call)
        FloatSoftmax => call.float(float),
        Softmax => int8(call),
    }
}

#[inline(never)]
fn float(call: &mut Call, head: &FloatHead) {
    let depth = call.output.shape.channels;
    for values in in_place::<f32>(call).chunks_mut(depth) {
        let largest = values.iter().fold(f32::MIN, |most, &x| if x > most { x } else { most });
        values.iter_mut().for_each(|value| *value = libm::expf((*value - largest) * head.factor));
        let sum: f32 = values.iter().sum();
        values.iter_mut().for_each(|value| *value /= sum);
    }
}

#[inline(never)]
fn int8(call: &mut Call) {
    call.parameters.one::<Head>();
    let exponentials = call.parameters.one::<[i32; 256]>();
    let depth = call.input.shape.channels;
    let (input, output) = call.tensors::<i8, i8>(call.input);
    for (input, output) in input.chunks(depth).zip(output.chunks_mut(depth)) {
        let largest = input.iter().fold(i8::MIN, |largest, &value| largest.max(value));
        let exponential = |value: i8| exponentials[usize::from(largest.wrapping_sub(value) as u8)];
        let sum = input.iter().fold(0i32, |sum, &value| {
            sum.wrapping_add(rounding_shift(exponential(value), SUM_BITS))
        });
        let headroom = sum.leading_zeros();
        let scale = reciprocal(sum.wrapping_shl(headroom) & i32::MAX);
        // From Q0.31 to 256ths, less the bits by which the sum passes 1.
        let shift = (31 - 8 + SUM_BITS - headroom).min(32);
        for (output, &value) in output.iter_mut().zip(input) {
            *output =
                saturate(rounding_shift(high_product(exponential(value), scale), shift), i8::MIN);
        }
    }
}

/// `1 / (1 + x)` in Q0.31, by three Newton steps in Q2.29.
fn reciprocal(x: i32) -> i32 {
    const ONE: i32 = 1 << 29;
    /// 48/17 and -32/17: the straight line nearest to `1 / d` between a half and one.
    const START: (i32, i32) = (1_515_870_810, -1_010_580_540);
    let half_denominator = (x >> 1) + (1 << 30);
    let mut estimate = START.0 + high_product(START.1, half_denominator);
    for _ in 0..3 {
        let error = ONE - high_product(estimate, half_denominator);
        estimate += high_product(error, estimate) * 4;
    }
    estimate.saturating_add(estimate)
}
