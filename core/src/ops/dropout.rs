//! Dropout, which only training applies. It needs no step.

use super::prelude::*;

kernels! {}

#[cfg(not(slim))]
pub const fn layer(input: Shape, rate: f32) -> Result<Signature, Cause> {
    if rate >= 0.0 && rate < 1.0 { Ok(Signature::new(input)) } else { Err(Cause::Rate) }
}
