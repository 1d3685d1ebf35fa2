//! Training: every layer's forward and backward pass, losses and optimisers, with no allocator.
//!
//! A [`Layout`] places a model's tensors and parameters in buffers that the caller supplies. A
//! [`Shard`] runs each [`Node`]'s passes on some samples, and an [`Update`] moves the parameters.
//! The trainer gives each thread a shard of the batch.

mod layers;
mod layout;
mod loss;
mod optimiser;
mod random;
mod shard;
mod simd;

pub use layers::{Live, Moments, ROW_BLOCK, Rows, add};
pub use layout::{Layout, Node, Target};
pub use loss::{cross_entropy, squared_error};
pub use optimiser::{Method, Parameters, Update};
pub use random::{Init, Random};
pub use shard::{Pass, Shard};
pub use simd::{Backend, prefetch};
