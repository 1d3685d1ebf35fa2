//! A stored tensor, which is copied into the arena.

use super::prelude::*;

kernels! {}

#[cfg(not(slim))]
pub const fn layer(_: Shape, shape: Shape) -> Result<Signature, Cause> {
    Ok(Signature::new(shape).with(Matrix { rows: shape.values(), columns: 1, biased: false }))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constant;

impl Constant {
    #[inline(always)]
    pub const fn needs(&self, _: &Tensor, output: &Tensor) -> Needs {
        let needs = Needs::new("constant", Kernel::Copy);
        Needs { weight_bytes: output.bytes(), reads_input: false, ..needs }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.same_type(output)
    }

    run! { <F>(self, call) Copy => copy(call) }
}

#[inline(never)]
fn copy(call: &mut Call) {
    call.parameters.one::<Head>();
    let values = &call.parameters.rest::<u8>()[..call.output.range().len()];
    call.outputs().copy_from_slice(values);
}
