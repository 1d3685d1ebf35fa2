//! What a model's numbers mean: how raw readings become its input, and its output an answer.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

pub use crate::numbers::Quantisation;
use crate::numbers::{Arithmetic, Single};

/// How one channel's raw values relate to the values that the network sees.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize)]
#[repr(C)]
pub struct Scaling {
    /// Raw values below this are raised to it.
    pub low: f32,
    /// Raw values above this are lowered to it.
    pub high: f32,
    /// The raw value that the network sees as 0.
    pub offset: f32,
    /// What a raw difference of 1 becomes.
    pub gain: f32,
}

impl Scaling {
    /// Leaves every finite value as it is.
    #[cfg(not(slim))]
    pub const IDENTITY: Self = Self { low: f32::MIN, high: f32::MAX, offset: 0.0, gain: 1.0 };
    /// Takes 8-bit pixels to `0..=1`.
    #[cfg(not(slim))]
    pub const PIXELS: Self = Self { low: 0.0, high: 255.0, offset: 0.0, gain: 1.0 / 255.0 };

    /// From raw to what the network sees.
    #[inline]
    pub fn apply(self, raw: f32) -> f32 {
        (Single.clamp(raw, self.low, self.high) - self.offset) * self.gain
    }

    /// As [`apply`](Self::apply), for a channel with this treatment.
    #[inline]
    pub fn apply_as(self, treatment: Treatment, raw: f32) -> f32 {
        if treatment.has(Treatment::FILL) && raw.is_nan() {
            return 0.0;
        }
        let raw = Single.clamp(raw, self.low, self.high);
        let value = if treatment.has(Treatment::LOGARITHM) { logarithm(raw) } else { raw };
        (value - self.offset) * self.gain
    }

    /// The lowest and highest raw value in range. A logarithm's `low` stands for all from 0 up to it.
    #[inline]
    pub fn range(self, treatment: Treatment) -> (f32, f32) {
        (if treatment.has(Treatment::LOGARITHM) { 0.0 } else { self.low }, self.high)
    }

    /// Whether a raw value is out of [`range`](Self::range). NaN is not.
    #[inline]
    pub fn clips(self, treatment: Treatment, raw: f32) -> bool {
        let (low, high) = self.range(treatment);
        raw < low || raw > high
    }

    /// From what the network gives to raw units.
    pub fn undo(self, scaled: f32) -> f32 {
        scaled / self.gain + self.offset
    }
}

/// What is done to a channel's raw values besides their [`Scaling`]: a set of bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Treatment(pub u8);

impl Treatment {
    /// The clamped value is replaced by its [`logarithm`].
    pub const LOGARITHM: Self = Self(1);
    /// NaN marks a missing value, for which the network sees the training mean.
    pub const FILL: Self = Self(2);

    /// Whether it includes `other`.
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// Mitchell's binary logarithm of a positive number: exact at powers of two, and straight between
/// them. A network needs no better, and it is the same on every core.
#[inline]
pub fn logarithm(value: f32) -> f32 {
    (value.to_bits() as i32).wrapping_sub(127 << 23) as f32 / (1 << 23) as f32
}

/// What a model's outputs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Task {
    /// One score for each class. The highest wins, and the first of equals.
    Classify,
    /// Quantities.
    Regress,
}

/// Where a model's inputs come from, and so how a user's file is prepared for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// Table rows or arrays, taken as they are.
    Values,
    /// Pictures, resized to the input.
    Picture,
    /// Handwriting, prepared as MNIST's was: light on dark, cropped and centred.
    Handwriting,
    /// Windows over a stream of readings. The input's width is the window's length.
    Recording {
        /// Readings from the start of one window to the start of the next.
        stride: u32,
    },
}

#[cfg(not(slim))]
impl Source {
    /// Whether the inputs are pixels, of handwriting or of any other picture.
    pub fn is_picture(self) -> bool {
        matches!(self, Self::Picture | Self::Handwriting)
    }
}
