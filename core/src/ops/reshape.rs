//! The same values in another shape. It needs no step.

use super::prelude::*;

kernels! {}

#[cfg(not(slim))]
pub const fn layer(input: Shape, shape: Shape) -> Result<Signature, Cause> {
    if shape.values() != input.values() {
        return Err(Cause::Mismatch { first: input, second: shape });
    }
    Ok(Signature::new(shape))
}
