//! Each layer's passes. `x` and `y` are the input and output of some samples, and `dx`, `dy`, `dw`
//! and `db` the gradients of those, the weights and the biases. Passes add to `dx`, `dw` and `db`.

mod conv;
mod depthwise;
mod norm;
mod pointwise;
mod pool;
mod tiling;
mod wide;
mod window;
mod winograd;

pub use norm::Moments;
pub use pointwise::add;
pub(super) use pointwise::reshape;
pub(super) use tiling::Tiling;
pub use wide::{BLOCK, Batch, Blocks, Exchange};

/// Cuts a buffer into parts of these sizes.
fn carve<const N: usize>(mut buffer: &mut [f32], sizes: [usize; N]) -> [&mut [f32]; N] {
    sizes.map(|size| buffer.split_off_mut(..size).expect("there is room for each"))
}
