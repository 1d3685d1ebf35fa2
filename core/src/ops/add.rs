//! The sum of two tensors.

use super::prelude::*;
use crate::kernel::elementwise::{broadcasts, combine};

kernels! { Add = 8: "add", FloatArithmetic = 16: "f32 add, multiply or ReLU" }

#[cfg(not(slim))]
pub const fn layer(input: Shape, other: Shape) -> Result<Signature, Cause> {
    Signature::broadcast(input, other)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Add {
    pub other: Tensor,
}

impl Add {
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, _: &Tensor) -> Needs {
        let (kernel, table_bytes) = if input.is_float() {
            (Kernel::FloatArithmetic, 0)
        } else {
            (Kernel::Add, size_of::<Addition>())
        };
        Needs { table_bytes, in_place: true, ..Needs::new("add", kernel) }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        broadcasts(input, &self.other, output)
    }

    run! { <F>(self, call)
        FloatArithmetic => call.float(|call, _| self.float(call)),
        Add => call.integer(|call, head| self.int8(call, head)),
    }

    #[inline(never)]
    fn float(&self, call: &mut Call) {
        combine(call, &self.other, |a: f32, b| a + b);
    }

    #[inline(never)]
    fn int8(&self, call: &mut Call, head: &Head) {
        let addition = *call.parameters.one::<Addition>();
        let Head { input_zero, other_zero, output_zero, .. } = *head;
        let add = move |input_is_coarser, a: i8, b: i8| {
            let a = i32::from(a) - i32::from(input_zero);
            let b = i32::from(b) - i32::from(other_zero);
            saturate(Addition { input_is_coarser, ..addition }.apply(a, b), output_zero)
        };
        // A loop for each order of the operands, so that neither asks which is which.
        match addition.input_is_coarser {
            0 => combine(call, &self.other, move |a, b| add(0, a, b)),
            _ => combine(call, &self.other, move |a, b| add(1, a, b)),
        }
    }
}

/// Brings an addition's operands to one scale: 2^-19 of the coarser one's.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Addition {
    /// The finer operand is multiplied by `high + low / 2^11`, and rounded half up.
    pub high: i32,
    /// Below 2^11.
    pub low: i32,
    /// It is then divided by 2 to this power, at least 1, with ties away from zero.
    pub shift: u32,
    /// 1 if the step's input has the larger scale, and 0 if the other tensor has.
    pub input_is_coarser: u32,
    /// Takes the sum to the output.
    pub sum: Rescale,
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
