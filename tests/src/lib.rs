//! What the end-to-end tests and the benchmarks share.

pub mod fuzz;
pub mod port;
pub mod probes;
pub mod random;
pub mod reference;
pub mod vectors;

mod tolerance;

pub use tolerance::Tolerance;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
