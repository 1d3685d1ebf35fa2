//! What training changes: the parameters, the optimiser's state, and what follows from them.

use motenet_core::model::Format;
use motenet_core::train::Random;
use motenet_core::train::desktop::{derive, statistics};
use motenet_core::train::passes::{Cpu, Layout, Node, Parameters, Pass};

use super::batches::{Purpose, stream};
use super::floats::Floats;
use super::{Settings, rounding};
use crate::Result;
use crate::network::{FloatMatrix, Graph};

/// A model's parameters in the layout that training uses.
pub(super) struct Trainee {
    cpu: Cpu,
    pub values: Floats,
    /// The optimiser's state. A slot that it does not use is empty.
    pub state: [Floats; 2],
    /// Transposed weights and batch statistics.
    pub derived: Floats,
    /// In quantisation-aware training, the values that the passes see.
    rounded: Option<Rounded>,
}

struct Rounded {
    values: Floats,
    /// How the model file will store each layer's weights.
    formats: Vec<Option<Format>>,
    scratch: Vec<[f32; 2]>,
}

/// Whether the passes are to see rounded weights.
pub(super) fn rounds(graph: &Graph, settings: &Settings) -> bool {
    let coarse = |(layer, _)| matches!(graph.storage(layer), Some(Format::Int4 | Format::Ternary));
    graph.model().format != Format::F32
        && settings.quantisation_aware.unwrap_or(graph.ops().any(coarse))
}

impl Trainee {
    /// The weights that a run starts from.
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
            Ok(Rounded {
                values: Floats::zeros(layout.parameters)?,
                formats: graph.ops().map(|(layer, _)| graph.storage(layer)).collect(),
                scratch: vec![[0.0; 2]; nodes.iter().map(Node::pitch).max().unwrap_or(0)],
            })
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
        Parameters {
            values: &mut self.values,
            state: self.state.each_mut().map(|slot| &mut **slot),
        }
    }

    /// What a pass reads.
    pub fn pass(&self, dropout: Option<u32>) -> Pass<'_> {
        let parameters = self.rounded.as_ref().map_or(&self.values, |rounded| &rounded.values);
        Pass { cpu: self.cpu, parameters, derived: &self.derived, dropout }
    }

    /// Brings what follows from the values up to date with them.
    pub fn refresh(&mut self, nodes: &[Node]) {
        let mut seen = &self.values;
        if let Some(Rounded { values, formats, scratch }) = &mut self.rounded {
            values.copy_from_slice(&self.values);
            for (node, &format) in nodes[1..].iter().zip(&*formats) {
                // A batch norm's gains are stored with its statistics folded in, which changes them.
                if let Some(format) = format.filter(|_| !node.is_norm()) {
                    let (weights, scratch) =
                        (&mut values[node.weights()], &mut scratch[..node.pitch()]);
                    let rows = node.fan_in();
                    self.cpu.run(
                        #[inline(always)]
                        || rounding::round(format, weights, rows, scratch),
                    );
                }
            }
            seen = values;
        }
        nodes.iter().for_each(|node| derive(node, self.cpu, seen, &mut self.derived));
    }

    /// A layer's weights in their plain layout, with a batch norm's statistics folded in.
    pub fn layer(&self, node: &Node) -> Option<FloatMatrix> {
        let pass = self.pass(None);
        if node.is_norm() {
            let channels = 0..node.shape().channels;
            let (weights, biases) =
                channels.map(|channel| statistics::gain_and_bias(node, &pass, channel)).unzip();
            return Some(FloatMatrix { weights, biases });
        }
        (!node.weights().is_empty()).then(|| FloatMatrix {
            weights: node.weight_places().map(|place| pass.parameters[place]).collect(),
            biases: pass.parameters[node.bias_row()].to_vec(),
        })
    }
}
