//! Training: every layer's forward and backward pass, losses and optimisers, with no allocator.
//!
//! Firmware needs only a [`Learner`], which wraps the rest in fixed-size buffers.
//!
//! Beneath it, a [`Layout`] places a model's tensors and parameters in buffers that the caller supplies. A
//! [`Shard`] runs each [`Node`]'s passes on some samples, and an [`Update`] moves the parameters.
//! The trainer gives each thread a shard of the batch.

mod layers;
mod layout;
mod learner;
mod loss;
mod node;
mod optimiser;
mod random;
mod shard;
mod simd;
#[cfg(test)]
mod tests;
mod typed;

pub use layers::{BLOCK, Batch, Blocks, Exchange, Moments, add};
pub use layout::{Layout, Target};
pub use learner::{Adam, LearnError, Learner, Momentum, Optimiser, Sgd};
pub use loss::{cross_entropy, squared_error};
pub use node::Node;
pub use optimiser::{Method, Parameters, Update};
pub use random::{Init, Random};
pub use shard::{Pass, Shard};
pub use simd::{Backend, prefetch};
pub use typed::{Answer, Floats, Trainable, Values, chip_layout};
