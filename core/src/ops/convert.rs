//! Quantising and dequantising: between floats and integers.

use super::prelude::*;

kernels! { Convert = 13: "quantise or dequantise" }

#[cfg(not(slim))]
pub const fn layer(input: Shape, _to: Element) -> Result<Signature, Cause> {
    Ok(Signature::new(input))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Convert<const TO_FLOAT: bool>;
pub type Quantise = Convert<false>;
pub type Dequantise = Convert<true>;

impl<const TO_FLOAT: bool> Convert<TO_FLOAT> {
    #[inline(always)]
    pub const fn needs(&self, _: &Tensor, _: &Tensor) -> Needs {
        Needs::new(if TO_FLOAT { "dequantise" } else { "quantise" }, Kernel::Convert)
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.is_float() != TO_FLOAT
            && output.is_float() == TO_FLOAT
            && input.shape.equals(output.shape)
    }

    run! { <F>(self, call) Convert => convert(call) }
}

#[inline(never)]
fn convert(call: &mut Call) {
    let head = call.parameters.one::<Head>();
    let from = call.input.element;
    let to = call.output.element;
    let zero = if call.input.is_float() { head.output_zero } else { head.input_zero };
    let zero_point = i32::from(zero) + from.bias() + to.bias();
    let quantisation = Quantisation { scale: head.scale, zero_point };
    let (input, output) = call.tensors::<u8, u8>(call.input);
    to.write(from.read(input, quantisation), quantisation, output);
}
