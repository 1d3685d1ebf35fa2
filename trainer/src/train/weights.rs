//! What training changes: the parameters, the optimiser's state, and what follows from them.

use motenet_core::model::{Format, Model};
use motenet_core::train::{Backend, Layout, Node, Parameters, Pass, Random};

use super::feed::{Purpose, stream};
use super::floats::Floats;
use super::{Settings, rounding};
use crate::Result;
use crate::network::FloatLayer;

/// A model's parameters in the layout that training uses.
pub(super) struct Weights {
    backend: Backend,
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
    /// The format of each layer.
    formats: Vec<Format>,
    scratch: Vec<[f32; 2]>,
}

/// Whether the passes are to see rounded weights.
pub(super) fn rounds(model: &Model, settings: &Settings) -> bool {
    let coarse = |index| matches!(model.format_of(index), Format::Int4 | Format::Ternary);
    model.format != Format::F32
        && settings.quantisation_aware.unwrap_or((0..model.layers.len()).any(coarse))
}

impl Weights {
    /// The weights that a run starts from.
    pub fn new(
        backend: Backend,
        model: &Model,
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
                formats: (0..model.layers.len()).map(|index| model.format_of(index)).collect(),
                scratch: vec![[0.0; 2]; nodes.iter().map(Node::pitch).max().unwrap_or(0)],
            })
        };
        let mut weights = Self {
            backend,
            values: Floats::zeros(layout.parameters)?,
            state: [slot(0)?, slot(1)?],
            derived: Floats::zeros(layout.derived)?,
            rounded: rounds(model, settings).then(rounded).transpose()?,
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
        Pass { backend: self.backend, parameters, derived: &self.derived, dropout }
    }

    /// Brings what follows from the values up to date with them.
    pub fn refresh(&mut self, nodes: &[Node]) {
        let mut seen = &self.values;
        if let Some(Rounded { values, formats, scratch }) = &mut self.rounded {
            values.copy_from_slice(&self.values);
            for (node, &format) in nodes[1..].iter().zip(&*formats) {
                if !node.is_norm() && !node.weights().is_empty() {
                    let (weights, scratch) =
                        (&mut values[node.weights()], &mut scratch[..node.pitch()]);
                    let rows = node.fan_in();
                    self.backend.run(
                        #[inline(always)]
                        || rounding::round(format, weights, rows, scratch),
                    );
                }
            }
            seen = values;
        }
        nodes.iter().for_each(|node| node.derive(self.backend, seen, &mut self.derived));
    }

    /// A layer's weights in their plain layout, with a batch norm's statistics folded in.
    pub fn layer(&self, node: &Node) -> FloatLayer {
        let pass = self.pass(None);
        if node.is_norm() {
            let channels = 0..node.shape().channels;
            let (weights, biases) =
                channels.map(|channel| node.gain_and_bias(&pass, channel)).unzip();
            return FloatLayer { weights, biases };
        }
        FloatLayer {
            weights: node.weight_places().map(|place| pass.parameters[place]).collect(),
            biases: pass.parameters[node.bias_row()].to_vec(),
        }
    }
}
