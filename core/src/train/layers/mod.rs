//! Forward passes, input gradients (`backward`) and weight gradients. `x` and `y` are the input and
//! output of some samples, `w` and `b` the weights and biases, and `dx`, `dy`, `dw` and `db` their
//! gradients. Passes add to `dx`, `dw` and `db`.

pub mod conv;
pub mod depthwise;
pub mod norm;
pub mod pointwise;
pub mod pool;
pub mod window;
