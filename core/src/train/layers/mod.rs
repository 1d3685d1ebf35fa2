//! Each layer's passes. `x` and `y` are the input and output of some samples, and `dx`, `dy`, `dw`
//! and `db` the gradients of those, the weights and the biases. Passes add to `dx`, `dw` and `db`.

mod conv;
mod depthwise;
mod norm;
mod pointwise;
mod pool;
mod pooled;
mod tiling;
mod wide;
mod window;
mod winograd;

pub use norm::Moments;
pub use pointwise::add;
pub(super) use pointwise::reshape;
pub(super) use tiling::Tiling;
pub use wide::{Live, ROW_BLOCK, Rows};
