//! Loops over each value, in place on a step's output, with broadcasting.

use bytemuck::Pod;

use super::{Call, Tensor};
use crate::shape::Shape;

/// Whether an input and another tensor broadcast to the output, and are of its type.
pub const fn broadcasts(input: &Tensor, other: &Tensor, output: &Tensor) -> bool {
    matches!(input.shape.broadcast(other.shape), Some(shape) if shape.equals(output.shape))
        && input.same_type(output)
        && other.same_type(output)
}

/// Gives the output, holding the input's values.
pub fn in_place<'a, T: Pod>(call: &'a mut Call) -> &'a mut [T] {
    let Call { input: from, output: to, .. } = *call;
    if from.offset != to.offset {
        let (input, output) = call.tensors::<T, T>(from);
        broadcast(input, &from.shape, output, &to.shape, &mut <[T]>::copy_from_slice);
    }
    call.outputs()
}

pub fn map<T: Pod>(call: &mut Call, function: impl Fn(T) -> T) {
    in_place(call).iter_mut().for_each(|value| *value = function(*value));
}

/// Replaces each input value `a` with `op(a, b)`, where `b` is the other tensor's.
#[inline(always)]
pub fn combine<T: Pod>(call: &mut Call, other: &Tensor, op: impl Fn(T, T) -> T + Copy) {
    let shape = &call.output.shape;
    in_place::<T>(call);
    let (values, output) = call.tensors::<T, T>(other);
    broadcast(values, &other.shape, output, shape, &mut |output, values| {
        // A copy of its constants can stay in registers.
        let local = op;
        output.iter_mut().zip(values).for_each(|(a, &b)| *a = local(*a, b));
    });
}

/// Pairs stretches of `output` with those of `values`, which repeat along their axes of size 1.
#[inline(never)]
fn broadcast<T>(
    values: &[T],
    from: &Shape,
    output: &mut [T],
    to: &Shape,
    visit: &mut dyn FnMut(&mut [T], &[T]),
) {
    if values.len() == output.len() {
        return visit(output, values);
    }
    for (row, output) in output.chunks_mut(to.width * to.channels).enumerate() {
        for (column, output) in output.chunks_mut(to.channels).enumerate() {
            let position = row.min(from.height - 1) * from.width + column.min(from.width - 1);
            let values = &values[position * from.channels..][..from.channels];
            output.chunks_mut(from.channels).for_each(|output| visit(output, values));
        }
    }
}
