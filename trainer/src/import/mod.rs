//! Turns a TensorFlow Lite file into a network that gives TensorFlow Lite Micro's bytes.

mod builder;
mod fault;
mod lower;
mod tflite;

use motenet_core::model::Shape;

use crate::network::{Architecture, FloatNetwork, IntegerNetwork};
use crate::{Error, Result};
use fault::Fault;

/// A file's network, of the kind that the file computes in.
#[derive(Clone, Debug, PartialEq)]
pub enum Network {
    /// From a fully quantised file, whatever the types of its input and output.
    Integer(IntegerNetwork),
    /// From a float32, float16 or dynamic-range file.
    Float(FloatNetwork),
}

/// What a .tflite file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Imported {
    /// The layers and their weights.
    pub network: Network,
    /// The axes of one sample's output.
    pub output_rank: u8,
}

/// Reads a .tflite file's bytes. `input` replaces the input's shape, if it has as many values.
pub fn parse(file: &[u8], input: Option<Shape>) -> Result<Imported> {
    if file.get(4..8) != Some(b"TFL3") {
        return Err(Error::new("this is not a TensorFlow Lite file")
            .fix("convert the model with `tf.lite.TFLiteConverter.from_keras_model`"));
    }
    lower::lower(&tflite::Graph::read(file)?, input)
}

impl Network {
    /// The layers, without their weights.
    pub fn architecture(&self) -> &Architecture {
        match self {
            Self::Integer(network) => &network.architecture,
            Self::Float(network) => &network.architecture,
        }
    }
}
