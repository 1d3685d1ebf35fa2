//! What a model is: an input shape and a list of layers, as a plain value.

mod check;
mod layer;
mod message;
mod shape;
pub mod zoo;

pub use check::{Cause, MAX_LAYERS, MAX_VALUES, MAX_WEIGHTS, ModelError, ParameterCounts};
pub use layer::*;
pub use message::Message;
pub use shape::{Axis, MAX_SIDE, Padding, Shape, Sweep, Walk, Window};

use serde::{Deserialize, Serialize};

/// An architecture, without weights. Its output is the last layer's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Model<'a> {
    /// The shape of one sample.
    pub input: Shape,
    /// The input's type, if not the one that the model computes in. Only imports set it.
    pub input_element: Option<Element>,
    /// How the model file stores weights. Training always works in f32.
    pub format: Format,
    /// The layers, each after those that it reads.
    pub layers: &'a [Layer],
}

impl<'a> Model<'a> {
    /// A model whose file holds int8 weights.
    pub const fn new(input: Shape, layers: &'a [Layer]) -> Self {
        Self { input, input_element: None, format: Format::Int8, layers }
    }

    /// The same model with its weights stored in another format.
    pub const fn weights(mut self, format: Format) -> Self {
        self.format = format;
        self
    }

    /// The tensor that the layer at `index` reads first. Its own output is tensor `index + 1`.
    pub const fn source(&self, index: usize) -> usize {
        match self.layers[index].input {
            Some(tensor) => tensor,
            None => index,
        }
    }

    /// The format of the weights of the layer at `index`. A model is wholly f32 or wholly integer,
    /// so a layer's own choice counts only among the integer formats.
    pub const fn format_of(&self, index: usize) -> Format {
        match (self.format, self.layers[index].format) {
            (Format::F32, _) | (_, None) => self.format,
            (_, Some(format)) => format,
        }
    }
}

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
            _ => Element::I8,
        }
    }

    /// The largest magnitude that a quantiser gives a weight; `None` for floats.
    pub const fn limit(self) -> Option<i8> {
        match self {
            Self::F32 => None,
            Self::Int8 => Some(127),
            Self::Int4 => Some(7),
            Self::Ternary => Some(1),
        }
    }

    /// The name that recipes use.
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
    pub const fn name(self) -> &'static str {
        match self {
            Self::I8 => "int8",
            Self::U8 => "uint8",
            Self::F32 => "float32",
        }
    }
}
