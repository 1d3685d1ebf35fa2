//! Boards, and the engines that run a model on them.

#![warn(missing_docs)]
#![deny(unsafe_code)]

pub mod board;
pub mod build;
mod error;
pub mod qemu;

pub use board::{Board, Core, Machine, Size};
pub use error::{Error, Result};
