//! What training changes: the parameters, the optimiser's state, and values derived from them.
//!
//! In quantisation-aware training the passes see weights rounded to their format, while updates go
//! to the unrounded ones. This is the straight-through estimator: rounding has a slope of 1.

use motenet_core::model::{Format, Op};
use motenet_core::train::Random;
use motenet_core::train::desktop::{derive, statistics};
use motenet_core::train::passes::{Cpu, Layout, Node, Parameters, Pass};

use super::Settings;
use super::batches::{Purpose, stream};
use super::floats::Floats;
use crate::Result;
use crate::network::{FloatMatrix, Graph};
use crate::quantise::fake_quantise;

/// A model's parameters in the layout that training uses.
pub(super) struct Trainee {
    pub cpu: Cpu,
    pub values: Floats,
    /// The optimiser's state. A slot that it does not use is empty.
    pub state: [Floats; 2],
    /// Transposed weights and batch statistics.
    pub derived: Floats,
    rounded: Option<Rounded>,
}

/// What the passes see in quantisation-aware training.
struct Rounded {
    values: Floats,
    /// Each node that is rounded, and how the model file will store its weights.
    nodes: Vec<(Node, Format)>,
    scratch: Vec<[f32; 2]>,
}

/// Whether the passes are to see rounded weights.
pub(super) fn rounds(graph: &Graph, settings: &Settings) -> bool {
    let coarse = |(layer, _)| matches!(graph.storage(layer), Some(Format::Int4 | Format::Ternary));
    let is_wanted = settings.quantisation_aware.unwrap_or(graph.ops().any(coarse));
    is_wanted && graph.model().format != Format::F32
}

impl Trainee {
    pub fn new(
        cpu: Cpu,
        graph: &Graph,
        layout: &Layout,
        nodes: &[Node],
        settings: &Settings,
    ) -> Result<Self> {
        let slot = |slot| {
            let used = slot < settings.method().slots();
            Floats::staggered(if used { layout.parameters } else { 0 }, slot + 1)
        };
        let rounded = || -> Result<Rounded> {
            let scratch = vec![[0.0; 2]; nodes.iter().map(Node::pitch).max().unwrap_or(0)];
            // A batch norm's gains are stored with its statistics folded in, which changes them.
            let layers = graph.ops().filter(|&(_, op)| op != Op::BatchNorm);
            let stored = |(layer, _)| Some((nodes[layer + 1], graph.storage(layer)?));
            let nodes = layers.filter_map(stored).collect();
            Ok(Rounded { values: Floats::zeros(layout.parameters)?, nodes, scratch })
        };
        let mut weights = Self {
            cpu,
            values: Floats::zeros(layout.parameters)?,
            state: [slot(0)?, slot(1)?],
            derived: Floats::zeros(layout.derived)?,
            rounded: rounds(graph, settings).then(rounded).transpose()?,
        };
        let mut random = Random::new(stream(settings.seed, Purpose::Weights, 0).u32(..));
        for node in nodes {
            node.initialise(settings.init, settings.bias_init, &mut random, &mut weights.values);
        }
        weights.refresh(nodes);
        Ok(weights)
    }

    pub fn parameters(&mut self) -> Parameters<'_> {
        let state = self.state.each_mut().map(|slot| &mut **slot);
        Parameters { values: &mut self.values, state }
    }

    pub fn pass(&self, dropout: Option<u32>) -> Pass<'_> {
        let parameters = self.rounded.as_ref().map_or(&self.values, |rounded| &rounded.values);
        Pass { cpu: self.cpu, parameters, derived: &self.derived, dropout }
    }

    /// Recomputes the rounded and derived values. It must follow any change to the parameters.
    pub fn refresh(&mut self, nodes: &[Node]) {
        let mut seen = &self.values;
        if let Some(Rounded { values, nodes, scratch }) = &mut self.rounded {
            values.copy_from_slice(&self.values);
            for (node, format) in nodes {
                let weights = &mut values[node.weights()];
                self.cpu.run(
                    #[inline(always)]
                    || fake_quantise(*format, weights, node.fan_in(), &mut scratch[..node.pitch()]),
                );
            }
            seen = values;
        }
        nodes.iter().for_each(|node| derive(node, self.cpu, seen, &mut self.derived));
    }

    /// A layer's weights in their plain layout, with a batch norm's statistics folded in.
    pub fn layer(&self, node: &Node) -> Option<FloatMatrix> {
        let pass = self.pass(None);
        if node.is_norm() {
            let folded = |channel| statistics::gain_and_bias(node, &pass, channel);
            let (weights, biases) = (0..node.shape().channels).map(folded).unzip();
            return Some(FloatMatrix { weights, biases });
        }
        (!node.weights().is_empty()).then(|| FloatMatrix {
            weights: node.weight_places().map(|place| pass.parameters[place]).collect(),
            biases: pass.parameters[node.bias_row()].to_vec(),
        })
    }
}
