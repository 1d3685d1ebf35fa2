//! Turns a network's weights and scales into the parameters of each step.

use bytemuck::{bytes_of, cast_slice};
use motenet_core::meaning::Quantisation;
use motenet_core::model::{Element, Format, Op};
use motenet_core::numbers::weights::{self, TILE};
use motenet_core::numbers::{Channel, FloatHead, Head, PackedChannel};
use motenet_core::ops::{Conv, Dense, Form, StepKind};
use motenet_core::plan::Step;

use super::write::write;
use super::{FloatMatrix, FloatNetwork, Graph, IntegerMatrix, IntegerNetwork, Interface};
use super::{ModelFile, rescale};
use crate::{Error, Result};

impl FloatNetwork {
    /// The f32 model file, whatever formats the graph names.
    pub fn encode(&self, interface: &Interface) -> Result<ModelFile> {
        check_sizes(&self.graph, &self.layers, |m| [m.weights.len(), m.biases.len()])?;
        let graph = self.graph.with_format(Format::F32)?;
        let layers = self.folded().layers;
        let tensors = vec![Quantisation::NONE; layers.len() + 1];
        load(write(&graph, interface, &tensors, |step, file| {
            let factor = graph.setting(step.layer).unwrap_or(1.0);
            let (low, high) = graph.bounds(step);
            file.extend(bytes_of(&FloatHead { factor, low, high }));
            for FloatMatrix { weights, biases } in &layers[step.layer] {
                file.extend(cast_slice::<_, u8>(biases));
                file.extend(cast_slice::<_, u8>(weights));
            }
        })?)
    }
}

impl IntegerNetwork {
    pub fn encode(&self, interface: &Interface) -> Result<ModelFile> {
        let sizes = |m: &IntegerMatrix| [m.weights.len(), m.biases.len().min(m.scales.len())];
        check_sizes(&self.graph, &self.layers, sizes)?;
        let is_float = |step: &Step| [step.input.element, step.output.element] == [Element::F32; 2];
        if self.tensors.len() != self.layers.len() + 1 || self.graph.steps().iter().any(is_float) {
            let cause = "an integer network needs integer steps and a quantisation for each tensor";
            return Err(Error::new(cause));
        }
        let parameters = |step: &Step, file: &mut Vec<u8>| self.parameters(step, file);
        load(write(&self.graph, interface, &self.tensors, parameters)?)
    }

    fn parameters(&self, step: &Step, file: &mut Vec<u8>) {
        let op = self.graph.layers[step.layer].op;
        let input = self.tensors[self.graph.source(step.layer)];
        let other = op.with().map_or(input, |other| self.tensors[other]);
        let output = self.tensors[step.last_layer + 1];
        let none = IntegerMatrix::default();
        let matrix = self.layers[step.layer].first().unwrap_or(&none);
        let rescale = |scale| rescale::product(input.scale, scale, output);
        let channel = |(&bias, &scale)| Channel { bias, rescale: rescale(scale) };
        let mut channels = Vec::from_iter(matrix.biases.iter().zip(&matrix.scales).map(channel));
        let zero = |of: Quantisation, element: Element| (of.zero_point - element.bias()) as i8;
        let [low, high] = rescale::bounds(self.graph.bounds(step), output);
        file.extend(bytes_of(&Head {
            scale: if step.output.element == Element::F32 { input.scale } else { output.scale },
            output_zero: zero(output, step.output.element),
            input_zero: zero(input, step.input.element),
            other_zero: zero(other, Element::I8),
            fast_rescale: channels.iter().all(|channel| channel.rescale.is_fast()).into(),
            low,
            high,
            padding: [0; 2],
        }));
        let lookup = |form| rescale::lookup(form, step, input, output);
        match (step.kind, op) {
            (StepKind::Dense(Dense { format }) | StepKind::Conv(Conv { format, .. }), _) => {
                fold_zero_point(&mut channels, &matrix.weights, input.zero_point);
                if format == Format::Int8 {
                    file.extend(cast_slice::<_, u8>(&channels));
                } else {
                    let packed = Vec::from_iter(channels.iter().copied().map(PackedChannel::from));
                    file.extend(cast_slice::<_, u8>(&packed));
                }
                file.extend(pack(format, &matrix.weights, channels.len()));
            }
            // A table and a constant have no channels.
            (StepKind::Depthwise(_) | StepKind::Constant(_), _) | (_, Op::Lookup) => {
                file.extend(cast_slice::<_, u8>(&channels));
                file.extend(cast_slice::<_, u8>(&matrix.weights));
            }
            (StepKind::Mean(_), _) => {
                file.extend(bytes_of(&rescale::mean(input, output, step.input.shape.width)))
            }
            (StepKind::Add(_), _) => file.extend(bytes_of(&rescale::add(input, other, output))),
            (StepKind::Multiply(_), _) => file.extend(bytes_of(&rescale(other.scale))),
            (StepKind::Lookup(_), Op::Activation(function)) => file.extend(lookup(function.form())),
            // Requantising is the identity on real values.
            (StepKind::Lookup(_), Op::Convert { .. }) => file.extend(lookup(Form::Leaky(1.0))),
            (StepKind::Softmax(_), Op::Softmax { beta }) => {
                file.extend(bytes_of(&rescale::exponentials(beta, input)))
            }
            (StepKind::MaxPool(_) | StepKind::AveragePool(_) | StepKind::Concat(_), _) => {}
            (StepKind::Pad(_) | StepKind::Quantise(_) | StepKind::Dequantise(_), _) => {}
            (StepKind::Lookup(_) | StepKind::Softmax(_), _) => unreachable!("planned for {op:?}"),
            (StepKind::Leaky(_) | StepKind::Curve(_), _) => unreachable!("f32 steps were refused"),
        }
    }
}

fn load(bytes: Vec<u8>) -> Result<ModelFile> {
    ModelFile::new(&bytes)
        .map_err(|_| Error::new("the network's weights or scalings do not suit its layers"))
}

/// Folds the input's zero point into the biases, since the kernels count inputs from -128.
fn fold_zero_point(channels: &mut [Channel], weights: &[i8], zero_point: i32) {
    for row in weights.chunks(channels.len()) {
        for (channel, &weight) in channels.iter_mut().zip(row) {
            channel.bias = channel.bias.wrapping_sub((zero_point + 128) * i32::from(weight));
        }
    }
}

/// Lays out `[input][filter]` integer weights as [`weights`] describes.
fn pack(format: Format, plain: &[i8], filters: usize) -> Vec<u8> {
    let fan_in = plain.len() / filters;
    let weight = |input: usize, filter: usize| {
        if input < fan_in && filter < filters { plain[input * filters + filter] } else { 0 }
    };
    let mut stored = vec![0; weights::matrix_bytes(format, fan_in, filters)];
    let padded = weights::padded_filters(format, filters);
    for filter in 0..padded {
        if format == Format::Int8 {
            let inputs = fan_in.next_multiple_of(4);
            let width = if filter < padded - padded % TILE { TILE } else { 2 };
            let lane = filter % width;
            for input in 0..inputs {
                let row = input / 4 * 2 + input % 2;
                let place = (filter - lane) * inputs + row * 2 * width + lane / 2 * 4 + (input & 2);
                stored[place + lane % 2] = weight(input, filter) as u8 ^ [0x80, 0][lane % 2];
            }
        } else {
            let bits = weights::packed_bits(format);
            for input in 0..fan_in {
                let bit = ((filter / TILE * fan_in + input) * TILE + filter % TILE) * bits;
                let field = i32::from(weight(input, filter)) + weights::packed_bias(bits);
                stored[bit / 8] |= (field as u8 & ((1 << bits) - 1)) << (bit % 8);
            }
        }
    }
    stored
}

/// Checks that each layer has the weights and biases that its shape calls for.
fn check_sizes<M>(graph: &Graph, layers: &[Vec<M>], sizes: fn(&M) -> [usize; 2]) -> Result<()> {
    for (layer, _) in graph.ops() {
        let needed = graph.matrices(layer).into_iter().map(|m| [m.weights(), m.biases()]);
        let needed = Vec::from_iter(needed);
        let given = layers.get(layer).map(|matrices| Vec::from_iter(matrices.iter().map(sizes)));
        let fits = |given: Vec<_>| given == needed || given.is_empty() && graph.is_folded(layer);
        if !given.is_some_and(fits) {
            let cause = format!("needs these counts of weights and biases: {needed:?}");
            return Err(Error::new(format!("{} {cause}", graph.describe(layer))));
        }
    }
    Ok(())
}
