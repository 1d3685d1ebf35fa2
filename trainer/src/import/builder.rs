//! Builds an integer or a float network, one layer at a time.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Cause, Element, Format, Layer, Model, ModelError, Op, Shape};
use motenet_core::model::{MAX_LAYERS, MAX_VALUES, MAX_WEIGHTS};

use super::Network;
use super::fault::{Fault, Result, at_most};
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

/// A tensor of the network.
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
    pub fn count_weights(&mut self, more: usize) -> Result<()> {
        self.weight_count = self.weight_count.saturating_add(more);
        at_most(MAX_WEIGHTS, self.weight_count, "weights")?;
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
    ) -> Result<usize> {
        let (op, tensor) = (layer.op, self.tensors.len());
        let fault = |cause| ModelError { layer: tensor, name: op.name(), cause };
        let other = self.tensors[op.with().unwrap_or(source)].shape;
        let shape = op.signature(self.tensors[source].shape, other).map_err(fault)?.output;
        at_most(MAX_LAYERS, tensor, "layers")?;
        if shape.values() > MAX_VALUES {
            return Err(fault(Cause::TooLarge).into());
        }
        let element = match op {
            Op::Convert { to } => to,
            Op::Constant { .. } => self.element,
            _ => self.tensors[source].element,
        };
        self.tensors.push(Built { shape, element, quantisation });
        let input = (source + 1 != tensor).then_some(source);
        self.layers.push((Layer { input, ..layer }, Vec::from_iter(weights)));
        Ok(tensor)
    }

    /// Adds a layer without weights that keeps its input's quantisation.
    pub fn follow(&mut self, op: Op, source: usize) -> Result<usize> {
        self.push(Layer::new(op), source, self.tensors[source].quantisation, [])
    }

    /// The same bytes, read with this shape and quantisation. It costs nothing at run time.
    pub fn relabel(&mut self, tensor: usize, shape: Shape, to: Quantisation) -> Result<usize> {
        let built = self.tensors[tensor];
        if built.quantisation != to {
            return self.push(Layer::new(Op::Reshape { shape }).unfused(), tensor, to, []);
        }
        if built.shape == shape { Ok(tensor) } else { self.follow(Op::Reshape { shape }, tensor) }
    }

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
        self.values.iter_mut().zip(self.scales.iter().cycle()).for_each(|(x, scale)| *x *= scale);
        let biases = self.biases.iter().map(|&bias| bias as f32).collect();
        FloatMatrix { weights: self.values, biases }
    }

    fn integers(self, input: Quantisation) -> IntegerMatrix {
        let steps = self.scales.iter().map(|&scale| f64::from(input.scale) * f64::from(scale));
        let biases = self.biases.iter().zip(steps).map(|(bias, step)| (bias / step).round() as i32);
        let weights = self.values.iter().map(|&value| value as i8).collect();
        IntegerMatrix { weights, biases: biases.collect(), scales: self.scales }
    }
}
