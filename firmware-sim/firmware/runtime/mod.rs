//! The least that a firmware needs on any of the cores: start-up, faults, and a line to the host.
//!
//! A firmware defines `extern "C" fn main() -> !`. It may use no interrupts.

#![allow(dead_code, reason = "each firmware uses its own part")]

pub mod host;
pub mod stack;
mod start;
mod trap;
