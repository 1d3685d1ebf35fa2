//! What the operators' kernels are built from: their buffers, their windows, and shared loops.

mod call;
pub mod elementwise;
pub mod groups;
mod needs;
pub mod packed;
mod set;
mod tensor;
pub mod window;

pub use call::{Buffers, Call, Reader, requantise};
pub use needs::Needs;
pub use set::{Build, Kernel, Kernels};
pub(crate) use set::{kernels, run};
pub use tensor::Tensor;
