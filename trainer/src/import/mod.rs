//! Turns a TensorFlow Lite file into a model that gives TensorFlow Lite Micro's bytes.
//!
//! `tflite` reads the file and hands its operators to the `builder`, which serves any format.
//! `meaning` settles what the file does not say, with the help of any `examples`, and `prune` drops
//! the channels that do nothing.

mod builder;
mod examples;
mod fault;
mod meaning;
mod prune;
mod sums;
mod tflite;

use std::path::{Path, PathBuf};

use motenet_core::meaning::{Scaling, Source, Task};
use motenet_core::model::Shape;

use crate::evaluate::Scores;
use crate::network::{FloatNetwork, Graph, IntegerNetwork, Interface, ModelFile};
use crate::{Error, Result, files};
use examples::Examples;
use fault::Fault;
pub use meaning::Preset;
pub use prune::remove_dead_channels;

/// What a .tflite file does not say. Whatever is left empty is found from the file, if it can be.
#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// How raw values become the network's: one for all input channels, or one for each.
    pub scaling: Vec<Scaling>,
    /// How quantities became the network's outputs: one for all, or one for each.
    pub output_scaling: Vec<Scaling>,
    /// The name of each output.
    pub labels: Vec<String>,
    /// The name of each input channel.
    pub columns: Vec<String>,
    pub task: Option<Task>,
    pub source: Option<Source>,
    /// Labelled data. It settles what is still open, and a float file is quantised with it.
    pub data: Option<PathBuf>,
    /// Keeps every filter and unit, so that the model's shape does not depend on its weights.
    pub keep_dead_channels: bool,
}

/// A file's network, of the kind that the file computes in.
#[derive(Clone, Debug, PartialEq)]
pub enum Network {
    /// From a fully quantised file, whatever the types of its input and output.
    Integer(IntegerNetwork),
    /// From a float32, float16 or dynamic-range file.
    Float(FloatNetwork),
}

/// What a .tflite file holds.
pub struct Imported {
    pub network: Network,
    /// How many axes the file gives one sample's output.
    pub output_rank: u8,
}

#[derive(Debug)]
pub struct Import {
    pub model: ModelFile,
    pub removed_channels: usize,
    /// With data: how the model does on its test split.
    pub scores: Option<Scores>,
    /// With data and a float file: how it did before it was quantised.
    pub float_scores: Option<Scores>,
    /// With data: what reading it gave cause for.
    pub warnings: Vec<String>,
}

pub fn import(path: &Path, given: &ImportOptions) -> Result<Import> {
    let file = files::read(path)?;
    let in_file = |error: Error| error.within(path);
    let plain = parse(&file, None).map_err(in_file)?;
    let read = |data| Examples::read(data, &plain, given);
    let examples = given.data.as_deref().map(read).transpose()?;

    // The file may have flattened its input, so take the shape from the data or the picture.
    let picture = plain.picture().filter(|_| plain.source(given).is_picture());
    let mut imported = match examples.as_ref().and_then(|data| data.input(&plain)).or(picture) {
        Some(shape) => parse(&file, Some(shape)).map_err(in_file)?,
        None => plain,
    };
    let options = examples.as_ref().map(|data| data.complete(&imported));
    let interface = imported.interface(options.as_ref().unwrap_or(given)).map_err(in_file)?;
    let removed_channels = match &mut imported.network {
        Network::Integer(network) if !given.keep_dead_channels => remove_dead_channels(network)?,
        _ => 0,
    };
    if let Some(examples) = examples {
        return Ok(Import { removed_channels, ..examples.apply(&imported, interface)? });
    }
    let model = imported.network.encode(&interface).map_err(in_file)?;
    Ok(Import { model, removed_channels, scores: None, float_scores: None, warnings: Vec::new() })
}

/// Reads a .tflite file's bytes. `input` replaces the input's shape, if it has as many values.
pub fn parse(file: &[u8], input: Option<Shape>) -> Result<Imported> {
    if file.get(4..8) != Some(b"TFL3") {
        return Err(Error::new("this is not a TensorFlow Lite file")
            .fix("convert the model with `tf.lite.TFLiteConverter.from_keras_model`"));
    }
    let imported = tflite::lower(file, input)?;
    if let Network::Integer(network) = &imported.network {
        sums::check(network)?;
    }
    Ok(imported)
}

impl Network {
    pub fn graph(&self) -> &Graph {
        match self {
            Self::Integer(network) => &network.graph,
            Self::Float(network) => &network.graph,
        }
    }

    pub fn encode(&self, interface: &Interface) -> Result<ModelFile> {
        match self {
            Self::Integer(network) => network.encode(interface),
            Self::Float(network) => network.encode(interface),
        }
    }
}
