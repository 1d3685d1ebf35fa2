//! Batch normalisation. It is folded into the layer before it, or runs as a 1x1 depthwise step.

use super::prelude::*;

kernels! {}

#[cfg(not(slim))]
pub const fn layer(input: Shape) -> Result<Signature, Cause> {
    Ok(Signature::weighted(input, 1))
}
