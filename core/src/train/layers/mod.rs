//! Each layer's passes. `x` and `y` are the input and output of some samples, and `dx`, `dy`, `dw`
//! and `db` the gradients of those, the weights and the biases. Passes add to `dx`, `dw` and `db`.

pub mod conv;
pub mod depthwise;
pub mod norm;
pub mod pointwise;
pub mod pool;
pub mod window;
