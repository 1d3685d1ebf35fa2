//! Steps that work on each value, in place on their output.

use bytemuck::Pod;

use super::requantise::{rounding_shift, saturate};
use super::{Call, Rescale};
use crate::file::parameters::{Addition, Head};
use crate::model::Shape;

#[inline(never)]
pub fn add(call: &mut Call, head: &Head) {
    let addition = *call.parameters.next::<Addition>();
    let Head { input_zero, other_zero, output_zero, .. } = *head;
    let add = move |addition: Addition, a: i8, b: i8| {
        let (a, b) = (i32::from(a) - i32::from(input_zero), i32::from(b) - i32::from(other_zero));
        saturate(addition.apply(a, b), output_zero)
    };
    // A loop for each order of the operands, so that neither asks which is which.
    match addition.input_is_coarser {
        0 => combine(call, move |a, b| add(Addition { input_is_coarser: 0, ..addition }, a, b)),
        _ => combine(call, move |a, b| add(Addition { input_is_coarser: 1, ..addition }, a, b)),
    }
}

impl Addition {
    /// The sum of two operands without their zero points, in the output's scale.
    #[inline(always)]
    pub fn apply(self, input: i32, other: i32) -> i32 {
        let (coarse, fine) =
            if self.input_is_coarser == 0 { (other, input) } else { (input, other) };
        // An operand has only 9 bits, so its product needs no 64-bit multiplication.
        let fraction = fine.wrapping_mul(self.low).wrapping_add(1 << 10) >> 11;
        let fine = rounding_shift(fine.wrapping_mul(self.high).wrapping_add(fraction), self.shift);
        self.sum.apply((coarse << 19).wrapping_add(fine))
    }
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
pub fn combine<T: Pod>(call: &mut Call, op: impl Fn(T, T) -> T + Copy) {
    let step = call.step;
    let Some(other) = step.other() else { return };
    seed::<T>(call);
    let (values, output) = call.tensors::<T, T>(other);
    broadcast(values, &other.shape, output, &step.output.shape, &mut |output, values| {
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
