//! Integer softmax, in TensorFlow Lite Micro's fixed point. The file holds the exponentials.

use super::Call;
use super::requantise::{high_product, rounding_shift, saturate};
use crate::file::parameters::Head;

/// The integer bits of the sum of exponentials.
const SUM_BITS: u32 = 12;

#[inline(never)]
pub fn run(call: &mut Call) {
    let step = call.step;
    call.parameters.next::<Head>();
    let exponentials = call.parameters.next::<[i32; 256]>();
    let (input, output) = call.tensors::<i8, i8>(&step.input);
    let depth = step.input.shape.channels;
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
