//! The operators. Each has one file, and one row in `table.rs`, which generates every `match`.
//!
//! | In its file | Gives |
//! |---|---|
//! | `kernels!` | The pieces of code that it adds to firmware |
//! | `layer` | The layer's output shape and parameters, or why it cannot work |
//! | A struct | What a step of it stores in the model file |
//! | `needs` | That step's kernel, scratch and parameter bytes |
//! | `check` | Whether the step is safe to run on two tensors. Kernels rely on nothing else. |
//! | `run!` | The code for each of its kernels |

#[macro_use]
mod macros;

mod activation;
mod add;
mod average_pool;
#[cfg(not(slim))]
mod batch_norm;
mod concat;
mod constant;
mod conv;
mod convert;
mod dense;
mod depthwise;
#[cfg(not(slim))]
mod dropout;
#[cfg(not(slim))]
mod hash;
mod lookup;
mod max_pool;
mod mean;
mod multiply;
mod pad;
#[cfg(not(slim))]
mod reshape;
#[cfg(not(slim))]
mod signature;
mod softmax;
mod table;

pub use activation::Curve;
#[cfg(not(slim))]
pub(crate) use activation::activation_layers;
pub use add::Addition;
pub use convert::Convert;
pub use table::*;
#[cfg(not(slim))]
pub use {
    activation::{Activation, Form, Side},
    hash::Hash,
    signature::*,
};

/// What most operators' files use.
mod prelude {
    pub use bytemuck::{cast_slice, cast_slice_mut};
    pub use serde::{Deserialize, Serialize};

    #[cfg(not(slim))]
    pub use super::signature::*;
    pub use crate::backend::Backend;
    pub use crate::kernel::window::{Clipped, Windows};
    pub use crate::kernel::{Buffers, Build, Call, Kernel, Needs, Tensor};
    pub(crate) use crate::kernel::{kernels, run};
    pub use crate::numbers::*;
    pub use crate::shape::*;
}
