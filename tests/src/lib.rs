//! What the end-to-end tests and the benchmarks share.

pub mod probes;
pub mod random;
pub mod reference;
pub mod rotated;
pub mod vectors;

mod tolerance;

pub use tolerance::Tolerance;
