//! Learning on the chip, with no allocator: a [`Learner`] holds a model's parameters, its optimiser
//! and one sample's tensors, in buffers whose sizes are known at compile time.
//!
//! The desktop trainer runs the same forward and backward passes, with SIMD and on whole batches.

#[cfg(feature = "std")]
#[doc(hidden)]
pub mod desktop;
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

pub use learner::{Adam, Learner, Momentum, Optimiser, Sgd};
pub use random::{Init, Random};
pub use typed::{Answer, Floats, LearnError, Trainable, Values};

/// What a learner and the trainer are both built on. A `Layout` places a model's tensors and
/// parameters in the caller's buffers, a `Shard` runs each `Node`'s passes on some samples, and an
/// `Update` moves the parameters.
#[doc(hidden)]
pub mod passes {
    pub use super::layers::pointwise::add;
    pub use super::layout::{Layout, Setup};
    pub use super::loss::{cross_entropy, squared_error};
    pub use super::node::{BLOCK, Node, Pass};
    pub use super::optimiser::{Method, Parameters, Update};
    pub use super::shard::Shard;
    pub use super::simd::Cpu;
    pub use super::typed::chip_layout;
}
