//! Concatenation. The planner reshapes both tensors so that it joins each of their rows.

use super::prelude::*;

kernels! { Copy = 12: "concatenation, pad or constant" }

#[cfg(not(slim))]
pub const fn layer(input: Shape, other: Shape, axis: Axis) -> Result<Signature, Cause> {
    if !input.resized(axis, 1).equals(other.resized(axis, 1)) {
        return Err(Cause::Mismatch { first: input, second: other });
    }
    Ok(Signature::new(input.resized(axis, input.along(axis).saturating_add(other.along(axis)))))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Concat {
    pub other: Tensor,
}

impl Concat {
    #[inline(always)]
    pub const fn needs(&self, _: &Tensor, _: &Tensor) -> Needs {
        Needs::new("concat", Kernel::Copy)
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.same_type(output)
            && self.other.same_type(output)
            && self.other.shape.height == input.shape.height
            && output.values() == input.values() + self.other.values()
    }

    run! { <F>(self, call) Copy => self.copy(call) }

    #[inline(never)]
    fn copy(&self, call: &mut Call) {
        let rows = call.input.shape.height;
        let mut start = 0;
        for part in [call.input, &self.other] {
            let (input, output) = call.tensors::<u8, u8>(part);
            let length = input.len() / rows;
            let outputs = output.chunks_mut(output.len() / rows);
            for (input, output) in input.chunks(length).zip(outputs) {
                output[start..][..length].copy_from_slice(input);
            }
            start = length;
        }
    }
}
