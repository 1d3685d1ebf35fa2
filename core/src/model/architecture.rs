//! A model's layers, and the tensors between them.

use super::Layer;
use crate::numbers::{Element, Format};
use crate::ops::{Effect, Op};
use crate::shape::Shape;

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
    #[doc(hidden)]
    pub const fn source(&self, index: usize) -> usize {
        if let Some(tensor) = self.layers[index].input { tensor } else { index }
    }

    /// The tensors that it reads.
    #[doc(hidden)]
    pub const fn reads(&self, index: usize) -> [Option<usize>; 2] {
        let op = &self.layers[index].op;
        let ignores_source = matches!(op.effect(), Effect::Ignores);
        [if ignores_source { None } else { Some(self.source(index)) }, op.with()]
    }

    /// The format that it asks for. A model is wholly f32 or wholly integer, so a layer's own
    /// choice counts only among the integer formats. Its step says how it is stored.
    pub(crate) const fn format_of(&self, index: usize) -> Format {
        match (self.format, self.layers[index].format) {
            (Format::F32, _) | (_, None) => self.format,
            (_, Some(format)) => format,
        }
    }

    /// The last tensor that is computed, before any that only reshape or convert it.
    #[doc(hidden)]
    pub const fn last_computed(&self) -> usize {
        let mut tensor = self.layers.len();
        while tensor > 0
            && matches!(self.layers[tensor - 1].op.effect(), Effect::Keeps | Effect::Converts)
        {
            tensor = self.source(tensor - 1);
        }
        tensor
    }

    /// The tensor that holds the logits: the input of a final softmax, or else the output.
    #[doc(hidden)]
    pub const fn logits(&self) -> usize {
        match self.last_computed().checked_sub(1) {
            Some(last) if matches!(self.layers[last].op, Op::Softmax { .. }) => self.source(last),
            _ => self.layers.len(),
        }
    }
}
