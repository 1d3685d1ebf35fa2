//! Fixed-size neural networks for microcontrollers, with no standard library and no allocator.
//!
//! [`model!`] declares a model as a type. Its shapes are checked, and its buffers sized, at compile
//! time. The same type can learn on the chip:
//!
//! ```
//! use motenet_core::train::{Adam, Learner};
//!
//! motenet_core::model!(Xor: Shape::vector(2) => [dense(8), tanh(), dense(2)]);
//!
//! let samples = [([0.0, 0.0], 0), ([0.0, 1.0], 1), ([1.0, 0.0], 1), ([1.0, 1.0], 0)];
//! let mut learner = Learner::new(Xor, Adam { rate: 0.05 }, 1);
//! for (input, class) in samples.iter().cycle().take(800) {
//!     learner.learn(input, *class)?;
//! }
//! assert!(samples.iter().all(|(input, class)| learner.classify(input) == *class));
//! # Ok::<(), motenet_core::train::LearnError>(())
//! ```
//!
//! Or it runs a file that the desktop trainer wrote, in place from flash:
//!
//! ```
//! use motenet_core::Fixed;
//! use motenet_core::model::zoo;
//!
//! motenet_core::model!(Digits = zoo::SMALL);
//!
//! /// `file` is, for example, `motenet_core::include_mote!("model.mote")`.
//! fn read_digit(file: &[u8], pixels: &[u8; 784]) -> Option<usize> {
//!     let mut arena = Digits::ARENA;
//!     Digits::load(file).ok()?.classify(&mut arena, pixels).ok()
//! }
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | [`mod@model`] | Shapes and layers, as plain values |
//! | [`plan`] | From layers to fused steps in one arena |
//! | [`mod@file`], [`meaning`] | The `.mote` file, and what its numbers stand for |
//! | [`infer`] | Running it, with the same bytes on every core |
//! | [`train`] | Forward and backward passes, losses and optimisers |
//! | [`slots`], [`device`] | Replacing a device's model safely, over a serial port |

#![no_std]
#![warn(missing_docs)]
#![deny(unsafe_code)]

#[cfg(any(test, feature = "std"))]
extern crate std;

mod backend;
pub mod device;
pub mod file;
mod fixed;
pub mod infer;
mod kernel;
pub mod meaning;
pub mod model;
#[doc(hidden)]
pub mod numbers;
#[doc(hidden)]
pub mod ops;
pub mod plan;
#[doc(hidden)]
pub mod shape;
pub mod slots;
#[cfg(not(slim))]
pub mod train;
#[doc(hidden)]
pub mod wire;

pub use fixed::Fixed;
pub use {embedded_io, embedded_storage};
