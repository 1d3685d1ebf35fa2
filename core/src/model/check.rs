//! Works out a model's shapes, and says in a sentence why a model cannot work.

use super::message::Message;
use super::{MAX_LAYERS, Model};
use crate::ops::{Cause, Signature};
use crate::shape::{MAX_VALUES, Shape};

/// The most weights in a model.
pub const MAX_WEIGHTS: usize = 1 << 26;

/// Why a model cannot work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModelError {
    /// The layer at fault, counted from 1; 0 for the model as a whole.
    pub layer: usize,
    /// That layer's type.
    pub name: &'static str,
    /// What is wrong with it.
    pub cause: Cause,
}

impl Shape {
    const fn check(self) -> Result<Self, Cause> {
        match self.values() {
            0 => Err(Cause::Zero),
            1..=MAX_VALUES => Ok(self),
            _ => Err(Cause::TooLarge),
        }
    }
}

impl Model<'_> {
    /// Checks the model, and writes the shape of each tensor: the input's, then each layer's.
    ///
    /// # Panics
    /// If `shapes` has no room for one more than the layers.
    #[doc(hidden)]
    pub const fn shapes(&self, shapes: &mut [Shape]) -> Result<(), ModelError> {
        if self.layers.is_empty() || self.layers.len() > MAX_LAYERS {
            return Err(ModelError { layer: 0, name: "", cause: Cause::LayerCount });
        }
        shapes[0] = match self.input.check() {
            Ok(shape) => shape,
            Err(cause) => return Err(ModelError { layer: 0, name: "", cause }),
        };
        let mut weights = 0usize;
        let mut index = 0;
        while index < self.layers.len() {
            let signature = match self.signature(index, shapes) {
                Ok(signature) => signature,
                Err(cause) => return Err(self.error(index, cause)),
            };
            let mut matrices = signature.matrices();
            while let [matrix, rest @ ..] = matrices {
                weights = weights.saturating_add(matrix.weights());
                matrices = rest;
            }
            shapes[index + 1] = match signature.output.check() {
                Ok(_) if weights > MAX_WEIGHTS => return Err(self.error(index, Cause::TooLarge)),
                Ok(shape) => shape,
                Err(cause) => return Err(self.error(index, cause)),
            };
            index += 1;
        }
        Ok(())
    }

    /// A layer's output and parameters, given the shapes of the tensors before it.
    #[doc(hidden)]
    pub const fn signature(&self, index: usize, shapes: &[Shape]) -> Result<Signature, Cause> {
        let op = &self.layers[index].op;
        let source = self.source(index);
        let other = if let Some(tensor) = op.with() { tensor } else { source };
        let latest = if source > other { source } else { other };
        if latest > index {
            return Err(Cause::NotEarlier { tensor: latest });
        }
        op.signature(shapes[source], shapes[other])
    }

    pub(crate) const fn error(&self, index: usize, cause: Cause) -> ModelError {
        ModelError { layer: index + 1, name: self.layers[index].op.name(), cause }
    }
}

impl ModelError {
    const fn message(&self) -> Message {
        let subject = match self.layer {
            0 => Message::new().text("the model "),
            layer => {
                Message::new().text("layer ").number(layer).text(" (").text(self.name).text(") ")
            }
        };
        match self.cause {
            Cause::LayerCount => {
                subject.text("must have from 1 to ").number(MAX_LAYERS).text(" layers")
            }
            Cause::Zero => subject.text("has a size, stride or dilation of 0"),
            Cause::TooLarge => subject
                .text("passes the limit of ")
                .number(MAX_VALUES)
                .text(" values in a tensor or ")
                .number(MAX_WEIGHTS)
                .text(" weights in a model"),
            Cause::WindowTooLarge { size, dilated, input } => subject
                .text("has a ")
                .sizes(&size)
                .text(if dilated { " dilated" } else { "" })
                .text(" window, but its input is only ")
                .sizes(&[input.height, input.width]),
            Cause::NotEarlier { tensor } => {
                subject.text("reads layer ").number(tensor).text(", which does not come before it")
            }
            Cause::Mismatch { first, second } => subject
                .text("needs matching shapes, but has ")
                .sizes(&[first.height, first.width, first.channels])
                .text(" and ")
                .sizes(&[second.height, second.width, second.channels]),
            Cause::Rate => subject.text("needs a rate of at least 0 and below 1"),
            Cause::MixedTypes => subject.text("mixes floats and integers"),
        }
    }

    /// The likely remedy.
    pub const fn fix(&self) -> &'static str {
        match self.cause {
            Cause::LayerCount => "change the list of layers",
            Cause::Zero => "use 1 or more",
            Cause::TooLarge => "use fewer units or filters, or pool the input first",
            Cause::WindowTooLarge { .. } => "use a smaller window, or \"same\" padding",
            Cause::NotEarlier { .. } => "name an earlier layer, counting from 1; 0 is the input",
            Cause::Mismatch { .. } => {
                "give both branches the same filters, strides and \"same\" padding"
            }
            Cause::Rate => "use a rate such as 0.5",
            Cause::MixedTypes => "make every layer's weights f32, or none",
        }
    }

    /// Stops with the fault and its remedy. In a constant, this is the compile error.
    pub(crate) const fn fail(&self) -> ! {
        panic!("{}", self.message().text("; ").text(self.fix()).as_str())
    }
}

impl core::fmt::Display for ModelError {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.message().as_str())
    }
}

impl core::error::Error for ModelError {}
