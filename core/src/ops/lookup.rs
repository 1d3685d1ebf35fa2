//! Any function from bytes to bytes, as a table. Integer activations and requantising are this.

use super::prelude::*;
use crate::kernel::elementwise::map;

kernels! { Lookup = 10: "activation table" }

#[cfg(not(slim))]
pub const fn layer(input: Shape) -> Result<Signature, Cause> {
    Ok(Signature::new(input).with(Matrix { rows: 256, columns: 1, biased: false }))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lookup;

impl Lookup {
    #[inline(always)]
    pub const fn needs(&self, _: &Tensor, _: &Tensor) -> Needs {
        Needs { table_bytes: 256, in_place: true, ..Needs::new("lookup", Kernel::Lookup) }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.element.bytes() == 1
            && output.element.bytes() == 1
            && input.shape.equals(output.shape)
    }

    run! { <F>(self, call) Lookup => look_up(call) }
}

#[inline(never)]
fn look_up(call: &mut Call) {
    call.parameters.one::<Head>();
    let table = call.parameters.one::<[u8; 256]>();
    map(call, |byte: u8| table[usize::from(byte)]);
}
