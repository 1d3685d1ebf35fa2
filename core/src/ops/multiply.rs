//! The product of two tensors.

use super::prelude::*;
use crate::kernel::elementwise::{broadcasts, combine};

kernels! { Multiply = 9: "multiply" }

#[cfg(not(slim))]
pub const fn layer(input: Shape, other: Shape) -> Result<Signature, Cause> {
    Signature::broadcast(input, other)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Multiply {
    pub other: Tensor,
}

impl Multiply {
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, _: &Tensor) -> Needs {
        let (kernel, table_bytes) = if input.is_float() {
            (Kernel::FloatArithmetic, 0)
        } else {
            (Kernel::Multiply, size_of::<Rescale>())
        };
        Needs { table_bytes, in_place: true, ..Needs::new("multiply", kernel) }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        broadcasts(input, &self.other, output)
    }

    run! { <F>(self, call)
        FloatArithmetic => call.float(|call, _| self.float(call)),
        Multiply => call.integer(|call, head| self.int8(call, head)),
    }

    #[inline(never)]
    fn float(&self, call: &mut Call) {
        combine(call, &self.other, |a: f32, b| a * b);
    }

    #[inline(never)]
    fn int8(&self, call: &mut Call, head: &Head) {
        let rescale = *call.parameters.one::<Rescale>();
        let Head { input_zero, other_zero, output_zero, .. } = *head;
        combine(call, &self.other, |a: i8, b: i8| {
            let a = i32::from(a) - i32::from(input_zero);
            let b = i32::from(b) - i32::from(other_zero);
            saturate(rescale.apply(a * b), output_zero)
        });
    }
}
