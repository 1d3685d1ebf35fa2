//! A model with its weights, in plain layouts: the result of training, quantising or importing.

mod describe;
mod encode;
mod file;
mod graph;
mod interface;
pub(crate) mod rescale;
mod sections;
mod write;

pub use describe::Channel;
pub use file::ModelFile;
pub use graph::{BadModel, Graph};
pub use interface::{Conventions, Interface, Words};
use motenet_core::meaning::Quantisation;
pub use write::blank;

#[derive(Clone, Debug, PartialEq)]
pub struct FloatNetwork {
    /// Its formats say what quantising will aim for.
    pub graph: Graph,
    /// Each layer's parameter tensors, laid out as its `Op` says.
    pub layers: Vec<Vec<FloatMatrix>>,
}

/// Weights, with a bias for each column if they have any.
///
/// A batch norm's are the gain and bias that it applies at inference, statistics included.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FloatMatrix {
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IntegerNetwork {
    pub graph: Graph,
    /// The quantisation of each tensor. Of layers that the planner fuses, only the last one's counts.
    pub tensors: Vec<Quantisation>,
    /// Each layer's parameter tensors. A batch norm that the planner fuses must be folded in already.
    pub layers: Vec<Vec<IntegerMatrix>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct IntegerMatrix {
    /// Symmetric weights, a constant's values, or a table.
    pub weights: Vec<i8>,
    /// The weights' scale for each output channel.
    pub scales: Vec<f32>,
    /// One for each output channel, in units of the input's scale times the weights'.
    pub biases: Vec<i32>,
}

impl FloatNetwork {
    /// The same function, with each batch norm that the planner fuses folded into the layer before
    /// it. Such a batch norm is left with no parameters.
    pub fn folded(&self) -> Self {
        let Self { graph, mut layers } = self.clone();
        for step in graph.steps() {
            let norm = graph.fused(step).find(|&layer| graph.is_folded(layer));
            let Some(norm) = norm.and_then(|layer| layers[layer].pop()) else { continue };
            for FloatMatrix { weights, biases } in &mut layers[step.layer] {
                let gains = norm.weights.iter().cycle();
                weights.iter_mut().chain(&mut *biases).zip(gains).for_each(|(x, gain)| *x *= gain);
                biases.iter_mut().zip(&norm.biases).for_each(|(bias, shift)| *bias += shift);
            }
        }
        Self { graph, layers }
    }
}
