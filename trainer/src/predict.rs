//! Runs a model on inputs that have no answers, and reads what it gives.

use motenet_core::file::Mote;
use motenet_core::infer;
use motenet_core::meaning::Quantisation;
use motenet_sim::host::Run;
use rayon::prelude::*;

use crate::data::Values;
use crate::network::ModelFile;
use crate::{Result, limits};

/// Scales and quantises raw values, as the chip does, into the model's own input tensors.
pub fn tensors(model: &ModelFile, values: &Values) -> Result<Vec<u8>> {
    let (mote, input) = (model.mote(), model.mote().plan().input);
    let mut tensors = limits::input_tensors(mote.plan(), values.len() / input.shape.values())?;
    let each = tensors.par_chunks_exact_mut(input.bytes()).enumerate();
    each.try_for_each(|(index, tensor)| {
        let sample = index * input.shape.values()..(index + 1) * input.shape.values();
        match values {
            Values::Bytes(all) => mote.prepare(&all[sample], tensor),
            Values::Floats(all) => mote.prepare(&all[sample], tensor),
        }
    })?;
    Ok(tensors)
}

/// The name of each of a model's classes or quantities, or its number if it has none.
pub fn labels(model: &ModelFile) -> Vec<String> {
    let interface = model.interface();
    let count = interface.answers(model.mote().plan().output.shape.values());
    let unnamed = (interface.labels.len()..count).map(|index| index.to_string());
    interface.labels.into_iter().chain(unnamed).take(count).collect()
}

/// What a model gave for one input.
pub struct Prediction<'a> {
    mote: &'a Mote<'a>,
    /// The bytes of the output tensor.
    pub output: &'a [u8],
    /// The bytes of the final softmax's input, or of the output if there is none.
    pub logits: &'a [u8],
}

impl<'a> Prediction<'a> {
    /// Splits the result of [`ModelFile::run`] by input.
    pub fn each(model: &'a ModelFile, answers: &'a Run) -> impl Iterator<Item = Self> {
        let (mote, plan) = (model.mote(), model.mote().plan());
        let outputs = answers.outputs.chunks_exact(plan.output.bytes());
        let logits = answers.logits.chunks_exact(plan.logits.bytes());
        outputs.zip(logits).map(move |(output, logits)| Self { mote, output, logits })
    }

    /// The class with the highest logit. The first wins a tie.
    pub fn class(&self) -> usize {
        self.mote.class_of(self.logits)
    }

    /// The dequantised outputs; quantities are in their raw units.
    pub fn values(&self) -> Vec<f32> {
        self.mote.values_of(self.output).collect()
    }

    /// The dequantised logits.
    pub fn real_logits(&self) -> Vec<f32> {
        let quantisation = self.mote.io_quantisation().logits;
        self.mote.plan().logits.element.read(self.logits, quantisation).collect()
    }

    /// The numbers that the output tensor holds, or the logits tensor, with no scale applied.
    pub fn tensor(&self, logits: bool) -> Vec<f32> {
        let tensor = if logits { self.mote.plan().logits } else { self.mote.plan().output };
        let bytes = if logits { self.logits } else { self.output };
        tensor.element.read(bytes, Quantisation::NONE).collect()
    }

    /// Each class's probability. It comes from the logits, since an integer softmax is coarse.
    pub fn probabilities(&self) -> Vec<f32> {
        self.mote.probabilities_of(self.logits).collect()
    }
}

/// A lone value is not a logit: it is already the probability of the second of two classes.
pub fn softmax(logits: &[f32]) -> Vec<f32> {
    infer::probabilities(logits.iter().copied()).collect()
}
