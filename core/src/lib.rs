//! Fixed-size neural networks for microcontrollers, with no standard library and no allocator.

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
pub mod meaning;
pub mod model;
pub mod plan;
pub mod slots;
pub mod train;
pub mod wire;

pub use fixed::Fixed;
pub use {embedded_io, embedded_storage};
