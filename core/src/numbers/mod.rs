//! The types of numbers, how a model file stores them, and the arithmetic that every core shares.

mod arithmetic;
mod element;
mod parameters;
mod rescale;
pub mod weights;

pub use arithmetic::{Arithmetic, Double, Scalar, Single};
pub use element::{Element, Format, Quantisation};
pub use parameters::{Channel, FloatHead, Head, IoQuantisation, PackedChannel};
pub use rescale::{Rescale, high_product, rounding_shift, saturate};

/// Rounds up to whole words, saturating so that absurd sizes fail a bounds check.
pub const fn word_aligned(bytes: usize) -> usize {
    bytes.saturating_add(3) & !3
}
