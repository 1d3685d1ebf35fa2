//! The mean along an axis. The planner reshapes the input so that the axis is its width.

use super::average_pool::{accumulate, divide, strided_sum};
use super::prelude::*;

kernels! { Mean = 7: "mean" }

#[cfg(not(slim))]
pub const fn layer(input: Shape, axis: Option<Axis>) -> Result<Signature, Cause> {
    Ok(Signature::new(match axis {
        Some(axis) => input.resized(axis, 1),
        None => Shape::vector(input.channels),
    }))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mean;

impl Mean {
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, _: &Tensor) -> Needs {
        if input.is_float() {
            return Needs::new("mean", Kernel::FloatPool);
        }
        Needs { table_bytes: size_of::<Rescale>(), ..Needs::new("mean", Kernel::Mean) }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.same_type(output) && output.values() == input.shape.height * input.shape.channels
    }

    run! { <F>(self, call)
        FloatPool => call.float(float),
        Mean => call.integer(int8),
    }
}

#[inline(never)]
fn float(call: &mut Call, _: &FloatHead) {
    let Shape { width: count, channels: depth, .. } = call.input.shape;
    let (input, output) = call.tensors::<f32, f32>(call.input);
    output.fill(0.0);
    for (input, output) in input.chunks(count * depth).zip(output.chunks_mut(depth)) {
        input.chunks(depth).for_each(|values| accumulate(output, values));
        divide(output, count);
    }
}

#[inline(never)]
fn int8(call: &mut Call, head: &Head) {
    let rescale = *call.parameters.one::<Rescale>();
    let Shape { width: count, channels: depth, .. } = call.input.shape;
    let (input, output) = call.tensors::<i8, i8>(call.input);
    let start = (-i32::from(head.input_zero)).wrapping_mul(count as i32);
    for (input, output) in input.chunks(count * depth).zip(output.chunks_mut(depth)) {
        for (channel, output) in output.iter_mut().enumerate() {
            let sum = start.wrapping_add(strided_sum(&input[channel..], depth));
            *output = saturate(rescale.apply(sum), head.output_zero);
        }
    }
}
