//! The types of weights and of tensors' values, and the real numbers that they stand for.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// How weights are stored.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Floats, with float activations.
    F32,
    /// One byte each.
    Int8,
    /// `-7..=7`, two to a byte.
    Int4,
    /// `-1..=1`, four to a byte.
    Ternary,
}

/// With its path, since `F32` alone names an [`Element`] in a plan that is written as Rust.
impl core::fmt::Debug for Format {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Format::{}", ["F32", "Int8", "Int4", "Ternary"][*self as usize])
    }
}

impl Format {
    /// The type of the activations that go with these weights.
    pub const fn element(self) -> Element {
        match self {
            Self::F32 => Element::F32,
            Self::Int8 | Self::Int4 | Self::Ternary => Element::I8,
        }
    }

    /// The largest magnitude that a quantiser gives a weight; `None` for floats.
    #[cfg(not(slim))]
    pub const fn limit(self) -> Option<i8> {
        match self {
            Self::F32 => None,
            Self::Int8 => Some(127),
            Self::Int4 => Some(7),
            Self::Ternary => Some(1),
        }
    }

    /// The name that recipes use.
    #[cfg(not(slim))]
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::Int8 => "int8",
            Self::Int4 => "int4",
            Self::Ternary => "ternary",
        }
    }
}

/// The type of a tensor's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    /// Quantised activations.
    I8,
    /// Quantised, and found only at the input and output of imported models.
    U8,
    /// Little-endian floats.
    F32,
}

impl Element {
    /// The size of one value.
    pub const fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::F32 => 4,
        }
    }

    /// `==`, for constant functions.
    pub const fn equals(self, other: Self) -> bool {
        self as u8 == other as u8
    }

    /// NumPy's name for the type.
    #[cfg(not(slim))]
    pub const fn name(self) -> &'static str {
        match self {
            Self::I8 => "int8",
            Self::U8 => "uint8",
            Self::F32 => "float32",
        }
    }

    /// What to add to an int8 to get the same place in this type's range.
    pub const fn bias(self) -> i32 {
        match self {
            Self::U8 => 128,
            Self::I8 | Self::F32 => 0,
        }
    }

    /// The real values in a tensor's bytes.
    #[inline]
    pub fn read(
        self,
        bytes: &[u8],
        quantisation: Quantisation,
    ) -> impl Iterator<Item = f32> + Clone {
        bytes.chunks_exact(self.bytes()).map(move |value| match self {
            Self::F32 => value.try_into().map_or(0.0, f32::from_le_bytes),
            Self::U8 => quantisation.real(value[0].into()),
            Self::I8 => quantisation.real((value[0] as i8).into()),
        })
    }

    /// Writes real values as a tensor's bytes. Those out of range saturate.
    #[inline]
    pub fn write(
        self,
        values: impl Iterator<Item = f32>,
        quantisation: Quantisation,
        bytes: &mut [u8],
    ) {
        match self {
            Self::F32 => {
                let words = bytes.as_chunks_mut().0.iter_mut();
                words.zip(values).for_each(|(word, value)| *word = value.to_le_bytes());
            }
            Self::I8 | Self::U8 => {
                let lowest = self.bias() - 128;
                for (byte, value) in bytes.iter_mut().zip(values) {
                    *byte = quantisation.quantise(value).max(lowest).min(lowest + 255) as u8;
                }
            }
        }
    }
}

/// How integers stand for real values: `real = scale * (integer - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize)]
#[repr(C)]
pub struct Quantisation {
    /// The real size of one step.
    pub scale: f32,
    /// The integer that stands for 0.
    pub zero_point: i32,
}

impl Quantisation {
    /// What f32 tensors carry.
    pub const NONE: Self = Self { scale: 1.0, zero_point: 0 };

    /// The nearest integer, ties away from zero. The caller clamps it to its type.
    #[inline]
    pub fn quantise(self, real: f32) -> i32 {
        // Rounds in integers, which vectorises and needs no library call.
        let halves = (real / self.scale * 2.0) as i32;
        (halves - halves / 2).saturating_add(self.zero_point)
    }

    /// The real value of an integer.
    #[inline]
    pub fn real(self, integer: i32) -> f32 {
        self.scale * integer.wrapping_sub(self.zero_point) as f32
    }
}
