//! Steps that work on each value, in place on their output.

use bytemuck::Pod;

use super::requantise::saturate;
use super::{Call, Rescale};
use crate::file::parameters::Head;
use crate::model::Shape;

/// The bits of headroom that an addition gives each operand before rescaling it.
const ADD_SHIFT: u32 = 20;

#[inline(never)]
pub fn add(call: &mut Call, head: &Head) {
    let [first, second, sum] = *call.parameters.next::<[Rescale; 3]>();
    let Head { input_zero, other_zero, output_zero, .. } = *head;
    combine(call, |a: i8, b: i8| {
        let a = first.apply((i32::from(a) - i32::from(input_zero)) << ADD_SHIFT);
        let b = second.apply((i32::from(b) - i32::from(other_zero)) << ADD_SHIFT);
        saturate(sum.apply(a.wrapping_add(b)), output_zero)
    });
}

#[inline(never)]
pub fn multiply(call: &mut Call, head: &Head) {
    let rescale = *call.parameters.next::<Rescale>();
    let Head { input_zero, other_zero, output_zero, .. } = *head;
    combine(call, |a: i8, b: i8| {
        let product =
            (i32::from(a) - i32::from(input_zero)) * (i32::from(b) - i32::from(other_zero));
        saturate(rescale.apply(product), output_zero)
    });
}

#[inline(never)]
pub fn lookup(call: &mut Call) {
    call.parameters.next::<Head>();
    let table = call.parameters.next::<[u8; 256]>();
    seed::<u8>(call).iter_mut().for_each(|value| *value = table[usize::from(*value)]);
}

/// Gives the output, holding the input's values.
pub fn seed<'a, T: Pod>(call: &'a mut Call) -> &'a mut [T] {
    let step = call.step;
    if step.input.offset != step.output.offset {
        let (input, output) = call.tensors::<T, T>(&step.input);
        broadcast(input, &step.input.shape, output, &step.output.shape, &mut |output, input| {
            output.copy_from_slice(input);
        });
    }
    call.output()
}

/// Replaces each input value `a` with `op(a, b)`, where `b` is the other tensor's.
#[inline(always)]
pub fn combine<T: Pod>(call: &mut Call, op: impl Fn(T, T) -> T) {
    let step = call.step;
    let Some(other) = step.other() else { return };
    seed::<T>(call);
    let (values, output) = call.tensors::<T, T>(other);
    broadcast(values, &other.shape, output, &step.output.shape, &mut |output, values| {
        output.iter_mut().zip(values).for_each(|(a, &b)| *a = op(*a, b));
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
