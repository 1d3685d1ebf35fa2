//! Turns a network's numbers into the parameters of each step.

use bytemuck::{bytes_of, cast_slice};
use motenet_core::meaning::Quantisation;
use motenet_core::model::{Activation, Element, Format, Op};
use motenet_core::numbers::weights::{self, TILE};
use motenet_core::numbers::{Channel, FloatHead, Head, PackedChannel};
use motenet_core::ops::{Conv, Dense, Form, StepKind};
use motenet_core::plan::Step;

use super::file::ModelFile;
use super::write::write;
use super::{FloatMatrix, FloatNetwork, Graph, IntegerMatrix, IntegerNetwork, Interface, rescale};
use crate::{Error, Result};

impl FloatNetwork {
    /// The f32 model file, whatever formats the graph names.
    pub fn encode(&self, interface: &Interface) -> Result<ModelFile> {
        check_sizes(&self.graph, &self.layers, |matrix| {
            [matrix.weights.len(), matrix.biases.len()]
        })?;
        let graph = self.graph.with_format(Format::F32)?;
        let layers = self.folded().layers;
        let tensors = vec![Quantisation::NONE; layers.len() + 1];
        load(write(&graph, interface, &[], &tensors, |step, file| {
            let factor = match graph.layers[step.layer].op {
                Op::Activation(Activation::LeakyRelu(factor)) | Op::Softmax { beta: factor } => {
                    factor
                }
                _ => 1.0,
            };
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
    /// The integer model file.
    pub fn encode(&self, interface: &Interface) -> Result<ModelFile> {
        let sizes = |matrix: &IntegerMatrix| {
            [matrix.weights.len(), matrix.biases.len().min(matrix.scales.len())]
        };
        check_sizes(&self.graph, &self.layers, sizes)?;
        let is_float = |step: &Step| [step.input.element, step.output.element] == [Element::F32; 2];
        if self.tensors.len() != self.layers.len() + 1 || self.graph.steps().iter().any(is_float) {
            let cause = "an integer network needs integer steps and a quantisation for each tensor";
            return Err(Error::new(cause));
        }
        load(write(&self.graph, interface, &[], &self.tensors, |step, file| {
            self.parameters(step, file)
        })?)
    }

    fn parameters(&self, step: &Step, file: &mut Vec<u8>) {
        let op = self.graph.layers[step.layer].op;
        let input = self.tensors[self.graph.source(step.layer)];
        let other = op.with().map_or(input, |other| self.tensors[other]);
        let output = self.tensors[step.last_layer + 1];
        let none = IntegerMatrix::default();
        let matrix = self.layers[step.layer].first().unwrap_or(&none);
        let mut channels = channels(matrix, input, output);
        let zero =
            |tensor: Quantisation, element: Element| (tensor.zero_point - element.bias()) as i8;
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
        match step.kind {
            StepKind::Dense(Dense { format }) | StepKind::Conv(Conv { format, .. }) => {
                fold_zero_point(&mut channels, &matrix.weights, input.zero_point);
                if format == Format::Int8 {
                    file.extend(cast_slice::<_, u8>(&channels));
                } else {
                    channels
                        .iter()
                        .for_each(|&one| file.extend(bytes_of(&PackedChannel::from(one))));
                }
                file.extend(pack(format, &matrix.weights, channels.len()));
            }
            StepKind::Depthwise(_) => {
                file.extend(cast_slice::<_, u8>(&channels));
                file.extend(cast_slice::<_, u8>(&matrix.weights));
            }
            StepKind::Mean(_) => {
                file.extend(bytes_of(&rescale::mean(input, output, step.input.shape.width)))
            }
            StepKind::Add(_) => file.extend(bytes_of(&rescale::add(input, other, output))),
            StepKind::Multiply(_) => {
                file.extend(bytes_of(&rescale::product(input.scale, other.scale, output)))
            }
            StepKind::Lookup(_) if op != Op::Lookup => {
                let form =
                    if let Op::Activation(activation) = op { activation.form() } else { IDENTITY };
                file.extend(rescale::lookup(
                    form,
                    (step.input.element, input),
                    (step.output.element, output),
                ));
            }
            StepKind::Lookup(_) | StepKind::Constant(_) => {
                file.extend(cast_slice::<_, u8>(&matrix.weights))
            }
            StepKind::Softmax(_) => {
                let Op::Softmax { beta } = op else { unreachable!("only a softmax has this step") };
                file.extend(bytes_of(&rescale::exponentials(beta, input)));
            }
            StepKind::MaxPool(_)
            | StepKind::AveragePool(_)
            | StepKind::Concat(_)
            | StepKind::Pad(_) => {}
            StepKind::Quantise(_) | StepKind::Dequantise(_) => {}
            StepKind::Leaky(_) | StepKind::Curve(_) => unreachable!("f32 steps were refused"),
        }
    }
}

/// What requantising does to the real values.
const IDENTITY: Form = Form::Leaky(1.0);

fn load(bytes: Vec<u8>) -> Result<ModelFile> {
    ModelFile::new(&bytes)
        .map_err(|_| Error::new("the network's weights or scalings do not suit its layers"))
}

fn channels(matrix: &IntegerMatrix, input: Quantisation, output: Quantisation) -> Vec<Channel> {
    let channel =
        |(&bias, &scale)| Channel { bias, rescale: rescale::product(input.scale, scale, output) };
    matrix.biases.iter().zip(&matrix.scales).map(channel).collect()
}

/// Makes up in the biases for kernels that count inputs from -128, and not from their zero point.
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
fn check_sizes<M>(
    graph: &Graph,
    layers: &[Vec<M>],
    sizes: impl Fn(&M) -> [usize; 2],
) -> Result<()> {
    for (layer, op) in graph.ops() {
        let needed =
            Vec::from_iter(graph.matrices(layer).iter().map(|m| [m.weights(), m.biases()]));
        let given = layers.get(layer).map(|matrices| Vec::from_iter(matrices.iter().map(&sizes)));
        let may_be_folded = op == Op::BatchNorm && graph.step_of(layer).is_none();
        if !given.is_some_and(|given| given == needed || may_be_folded && given.is_empty()) {
            let cause = format!("needs these counts of weights and biases: {needed:?}");
            return Err(Error::new(format!("{} {cause}", graph.describe(layer))));
        }
    }
    Ok(())
}
