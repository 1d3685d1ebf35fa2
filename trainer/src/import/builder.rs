//! Collects layers one at a time, and ends as an integer or a float network.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{
    Cause, Element, Format, Layer, MAX_LAYERS, MAX_VALUES, MAX_WEIGHTS, Model, ModelError, Op,
    Shape,
};

use super::{Fault, Network};
use crate::memory;
use crate::network::{FloatMatrix, FloatNetwork, Graph, IntegerMatrix, IntegerNetwork};

/// One of a layer's parameter tensors, in one form for integer, dynamic-range and float files.
#[derive(Default)]
pub struct Weights {
    /// As stored in the file, but with the output channel varying fastest.
    pub values: Vec<f32>,
    /// What each output channel's values are multiplied by. Empty for a constant.
    pub scales: Vec<f32>,
    /// In real units. An f64 holds an integer bias closely enough to give it back.
    pub biases: Vec<f64>,
}

/// What is known of a tensor that has been built.
#[derive(Clone, Copy)]
pub struct Built {
    pub shape: Shape,
    pub element: Element,
    pub quantisation: Quantisation,
}

pub struct Builder {
    /// What the network computes in.
    pub element: Element,
    /// The input, then each layer's output.
    pub tensors: Vec<Built>,
    layers: Vec<(Layer, Vec<Weights>)>,
    /// How many of the file's values have been unpacked, or will be.
    weight_count: usize,
}

impl Builder {
    pub fn new(input: Built, element: Element) -> Self {
        Self { element, tensors: vec![input], layers: Vec::new(), weight_count: 0 }
    }

    /// Counts weights before they are unpacked. Many operators can share one constant, so a small
    /// file may stand for any number.
    pub fn count_weights(&mut self, more: usize) -> Result<(), Fault> {
        self.weight_count = self.weight_count.saturating_add(more);
        if self.weight_count > MAX_WEIGHTS {
            return Err(Fault::too_many(MAX_WEIGHTS, "weights"));
        }
        memory::afford_weights(self.weight_count)
            .map_err(|error| Fault::unsupported(format!("is too large: {error}")))
    }

    /// Adds a layer that reads tensor `source`, and gives the tensor that it computes.
    pub fn push(
        &mut self,
        layer: Layer,
        source: usize,
        quantisation: Quantisation,
        weights: impl IntoIterator<Item = Weights>,
    ) -> Result<usize, Fault> {
        let (op, tensor) = (layer.op, self.tensors.len());
        let fault = |cause| ModelError { layer: tensor, name: op.name(), cause };
        let other = self.tensors[op.with().unwrap_or(source)].shape;
        let shape = op.signature(self.tensors[source].shape, other).map_err(fault)?.output;
        if tensor > MAX_LAYERS {
            return Err(Fault::too_many(MAX_LAYERS, "layers"));
        } else if shape.values() > MAX_VALUES {
            return Err(fault(Cause::TooLarge).into());
        }
        let element = match op {
            Op::Convert { to } => to,
            Op::Constant { .. } => self.element,
            _ => self.tensors[source].element,
        };
        self.tensors.push(Built { shape, element, quantisation });
        self.layers.push((
            Layer { input: (source + 1 != tensor).then_some(source), ..layer },
            Vec::from_iter(weights),
        ));
        Ok(tensor)
    }

    /// Adds a layer without weights that keeps its input's quantisation.
    pub fn follow(&mut self, op: Op, source: usize) -> Result<usize, Fault> {
        self.push(Layer::new(op), source, self.tensors[source].quantisation, [])
    }

    /// The same bytes, read with this shape and quantisation. It costs nothing at run time.
    pub fn relabel(
        &mut self,
        tensor: usize,
        shape: Shape,
        quantisation: Quantisation,
    ) -> Result<usize, Fault> {
        let (built, reshape) = (self.tensors[tensor], Layer::new(Op::Reshape { shape }));
        match (built.shape == shape, built.quantisation == quantisation) {
            (true, true) => Ok(tensor),
            (false, true) => self.follow(reshape.op, tensor),
            (_, false) => self.push(reshape.unfused(), tensor, quantisation, []),
        }
    }

    /// Ends the network with tensor `output`.
    pub fn finish(mut self, output: usize) -> crate::Result<Network> {
        if output == 0 || output != self.layers.len() {
            self.follow(Op::Reshape { shape: self.tensors[output].shape }, output)?;
        }
        let (layers, weights): (Vec<_>, Vec<_>) = self.layers.into_iter().unzip();
        let input = self.tensors[0];
        let graph = Graph::new(Model {
            input: input.shape,
            input_element: (input.element != self.element).then_some(input.element),
            format: if self.element == Element::F32 { Format::F32 } else { Format::Int8 },
            layers: &layers,
        })?;
        if self.element == Element::F32 {
            let floats = |all: Vec<Weights>| all.into_iter().map(Weights::floats).collect();
            let layers = weights.into_iter().map(floats).collect();
            return Ok(Network::Float(FloatNetwork { graph, layers }));
        }
        let tensors: Vec<_> = self.tensors.iter().map(|built| built.quantisation).collect();
        let integers = |(layer, all): (usize, Vec<Weights>)| {
            all.into_iter().map(|one| one.integers(tensors[graph.source(layer)])).collect()
        };
        let layers = weights.into_iter().enumerate().map(integers).collect();
        Ok(Network::Integer(IntegerNetwork { graph, tensors, layers }))
    }
}

impl Weights {
    fn floats(mut self) -> FloatMatrix {
        for (value, scale) in self.values.iter_mut().zip(self.scales.iter().cycle()) {
            *value *= scale;
        }
        let biases = self.biases.iter().map(|&bias| bias as f32).collect();
        FloatMatrix { weights: self.values, biases }
    }

    fn integers(self, input: Quantisation) -> IntegerMatrix {
        let steps = self.scales.iter().map(|&scale| f64::from(input.scale) * f64::from(scale));
        IntegerMatrix {
            weights: self.values.iter().map(|&value| value as i8).collect(),
            biases: self
                .biases
                .iter()
                .zip(steps)
                .map(|(b, step)| (b / step).round() as i32)
                .collect(),
            scales: self.scales,
        }
    }
}
