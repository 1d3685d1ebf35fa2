//! Writes a network as a model file.

use bytemuck::{bytes_of, cast_slice};
use motenet_core::file::parameters::{Channel, Edges, FloatHead, Head, PackedChannel};
use motenet_core::file::{CRC, Header, MAGIC, Names, Prefix, VERSION, weights};
use motenet_core::meaning::Quantisation;
use motenet_core::model::{Activation, Element, Format, Op};
use motenet_core::plan::{Plan, Step, Work};

use super::{Architecture, FloatNetwork, IntegerNetwork, Interface, ModelFile, rescale};
use crate::{Error, Result};

impl FloatNetwork {
    /// The same function, with each batch norm that the planner fuses folded into the layer before it.
    /// Such a batch norm is left with no weights.
    pub fn folded(&self) -> Result<Self> {
        self.architecture.check_counts(|layer| {
            self.layers.get(layer).map(|layer| (layer.weights.len(), layer.biases.len()))
        })?;
        let mut folded = self.clone();
        for step in self.architecture.with_format(Format::F32).plan()?.1 {
            let fused = self.architecture.fused(&step);
            for index in fused.filter(|&index| self.architecture.layers[index].op == Op::BatchNorm)
            {
                let norm = std::mem::take(&mut folded.layers[index]);
                let layer = &mut folded.layers[step.layer];
                layer
                    .weights
                    .iter_mut()
                    .zip(norm.weights.iter().cycle())
                    .for_each(|(weight, gain)| *weight *= gain);
                for ((bias, gain), shift) in
                    layer.biases.iter_mut().zip(&norm.weights).zip(&norm.biases)
                {
                    *bias = *bias * gain + shift;
                }
            }
        }
        Ok(folded)
    }

    /// The f32 model file, whatever formats the architecture names.
    pub fn encode(&self, interface: &Interface) -> Result<ModelFile> {
        let Self { architecture, layers } = self.folded()?;
        let architecture = architecture.with_format(Format::F32);
        let none = Quantisation::NONE;
        assemble(&architecture, interface, &vec![none; layers.len() + 1], |step, file| {
            let factor = match architecture.layers[step.layer].op {
                Op::Activation(Activation::LeakyRelu(factor)) | Op::Softmax { beta: factor } => {
                    factor
                }
                _ => 1.0,
            };
            let (low, high) = architecture.bounds(step);
            file.extend(bytes_of(&FloatHead { factor, low, high }));
            file.extend(cast_slice::<_, u8>(&layers[step.layer].biases));
            file.extend(cast_slice::<_, u8>(&layers[step.layer].weights));
        })
    }
}

impl IntegerNetwork {
    /// The integer model file.
    pub fn encode(&self, interface: &Interface) -> Result<ModelFile> {
        self.architecture.check_counts(|layer| {
            let layer =
                self.layers.get(layer).filter(|layer| layer.scales.len() >= layer.biases.len())?;
            Some((layer.weights.len(), layer.biases.len()))
        })?;
        if self.tensors.len() != self.layers.len() + 1 || self.architecture.format == Format::F32 {
            return Err(Error::new(
                "an integer network needs integer weights and a quantisation for each tensor",
            ));
        }
        assemble(&self.architecture, interface, &self.tensors, |step, file| self.write(step, file))
    }

    fn write(&self, step: &Step, file: &mut Vec<u8>) {
        let (op, layer) = (self.architecture.layers[step.layer].op, &self.layers[step.layer]);
        let input = self.tensors[self.architecture.model().source(step.layer)];
        let other = op.with().map_or(input, |other| self.tensors[other]);
        let output = self.tensors[step.last_layer + 1];
        let channels = self.channels(step, input, output);
        let zero =
            |tensor: Quantisation, element: Element| (tensor.zero_point - element.bias()) as i8;
        let [low, high] = rescale::bounds(self.architecture.bounds(step), output);
        file.extend(bytes_of(&Head {
            scale: if step.work == Work::Dequantise { input.scale } else { output.scale },
            output_zero: zero(output, step.output.element),
            input_zero: zero(input, step.input.element),
            other_zero: zero(other, Element::I8),
            usual: channels.iter().all(|channel| channel.rescale.is_usual()).into(),
            low,
            high,
            padding: [0; 2],
        }));
        for &channel in &channels {
            match step.format() {
                Some(Format::Int8) => file.extend(bytes_of(&channel)),
                _ => file.extend(bytes_of(&PackedChannel::from(channel))),
            }
        }
        match (step.work, op) {
            (Work::Dense { format } | Work::Conv { format, .. }, _) => {
                let start = file.len();
                file.resize(start + step.weight_bytes(), 0);
                weights::pack(format, &layer.weights, channels.len(), &mut file[start..]);
            }
            (Work::Mean, _) => {
                file.extend(bytes_of(&rescale::mean(input, output, step.input.shape.width)))
            }
            (Work::Add { .. }, _) => file.extend(bytes_of(&rescale::add(input, other, output))),
            (Work::Multiply { .. }, _) => {
                let real =
                    f64::from(input.scale) * f64::from(other.scale) / f64::from(output.scale);
                file.extend(bytes_of(&rescale::factor(real)));
            }
            (Work::Lookup, _) => {
                file.extend(rescale::lookup(
                    op,
                    (step.input.element, input),
                    (step.output.element, output),
                ));
            }
            (_, Op::Softmax { beta }) => file.extend(bytes_of(&rescale::exponentials(beta, input))),
            _ => file.extend(cast_slice::<_, u8>(&layer.weights)),
        }
    }

    fn channels(&self, step: &Step, input: Quantisation, output: Quantisation) -> Vec<Channel> {
        let layer = &self.layers[step.layer];
        let channel = |(&bias, &scale): (&i32, &f32)| {
            let real = f64::from(input.scale) * f64::from(scale) / f64::from(output.scale);
            Channel { bias, rescale: rescale::factor(real) }
        };
        let mut channels: Vec<_> = layer.biases.iter().zip(&layer.scales).map(channel).collect();
        if let Work::Dense { .. } | Work::Conv { .. } = step.work {
            for row in layer.weights.chunks(channels.len()) {
                for (channel, &weight) in channels.iter_mut().zip(row) {
                    channel.bias =
                        channel.bias.wrapping_sub((input.zero_point + 128) * i32::from(weight));
                }
            }
        }
        channels
    }
}

/// Lays out the whole file. `write` appends a step's parameters.
fn assemble(
    architecture: &Architecture,
    interface: &Interface,
    tensors: &[Quantisation],
    write: impl Fn(&Step, &mut Vec<u8>),
) -> Result<ModelFile> {
    let (plan, steps) = architecture.plan()?;
    let header = header(interface, plan, &steps)?;
    let pad = |file: &mut Vec<u8>| file.resize(file.len().next_multiple_of(4), 0);
    let mut file = vec![0; size_of::<Prefix>()];
    file.extend(&header);
    pad(&mut file);
    file.extend(cast_slice::<_, u8>(&interface.input_scaling));
    file.extend(cast_slice::<_, u8>(&interface.output_scaling));

    let quantisation = |tensor: usize, element| {
        if element == Element::F32 { Quantisation::NONE } else { tensors[tensor] }
    };
    let softmax =
        steps.iter().rfind(|step| step.work == Work::Softmax && step.input == plan.logits);
    let softmax = softmax.filter(|_| plan.logits != plan.output);
    let logits = softmax.map_or(tensors.len() - 1, |step| architecture.model().source(step.layer));
    file.extend(bytes_of(&Edges {
        input: quantisation(0, plan.input.element),
        logits: quantisation(logits, plan.logits.element),
        output: quantisation(tensors.len() - 1, plan.output.element),
    }));
    for step in &steps {
        write(step, &mut file);
        pad(&mut file);
    }

    let prefix = Prefix {
        magic: MAGIC,
        version: VERSION,
        file_bytes: file.len() as u32 + 4,
        header_bytes: header.len() as u32,
        fingerprint: plan.fingerprint(&steps).to_le_bytes(),
        input_scalings: interface.input_scaling.len() as u32,
        output_scalings: interface.output_scaling.len() as u32,
    };
    file[..size_of::<Prefix>()].copy_from_slice(bytes_of(&prefix));
    file.extend(CRC.checksum(&file).to_le_bytes());
    ModelFile::new(&file)
        .map_err(|_| Error::new("the network's weights or scalings do not suit its layers"))
}

fn header(interface: &Interface, plan: Plan, steps: &[Step]) -> Result<Vec<u8>> {
    let Interface { task, source, output_rank, ref labels, ref columns, ref label_column, .. } =
        *interface;
    if let Some(name) =
        labels.iter().chain(columns).chain(label_column).find(|name| name.contains('\0'))
    {
        return Err(Error::new(format!("the name {name:?} holds a zero byte")).fix("rename it"));
    }
    let terminated = |names: &[String]| {
        names.iter().flat_map(|name| name.bytes().chain([0])).collect::<Vec<_>>()
    };
    let (labels, columns) = (terminated(labels), terminated(columns));
    let label_column = terminated(label_column.as_slice());
    let header = Header {
        labels: Names(&labels),
        columns: Names(&columns),
        label_column: Names(&label_column),
        task,
        source,
        output_rank,
        plan,
    };
    let bytes = postcard::to_stdvec(&header);
    steps.iter().fold(bytes, |bytes, step| postcard::to_extend(step, bytes?)).map_err(Error::new)
}

impl Architecture {
    fn with_format(&self, format: Format) -> Self {
        Self { format, input_element: None, ..self.clone() }
    }

    /// The lowest and highest value that a step's activations let through.
    fn bounds(&self, step: &Step) -> (f32, f32) {
        let clamps =
            self.fused(step).chain([step.layer]).filter_map(|index| match self.layers[index].op {
                Op::Activation(activation) => activation.bounds(),
                _ => None,
            });
        clamps.fold((f32::NEG_INFINITY, f32::INFINITY), |all, one| {
            (all.0.max(one.0), all.1.min(one.1))
        })
    }

    /// Checks that each layer has the weights and biases that its shape calls for.
    fn check_counts(&self, counts: impl Fn(usize) -> Option<(usize, usize)>) -> Result<()> {
        let shapes = self.shapes()?;
        for (index, layer) in self.layers.iter().enumerate() {
            let needed = layer.op.parameter_counts(shapes[self.model().source(index)]);
            let folded = layer.op == Op::BatchNorm && counts(index) == Some((0, 0));
            if !folded && counts(index) != Some((needed.weights, needed.biases)) {
                let (number, name) = (index + 1, layer.op.name());
                let cause =
                    format!("needs {} weights and {} biases", needed.weights, needed.biases);
                return Err(Error::new(format!("layer {number} ({name}) {cause}")));
            }
        }
        Ok(())
    }
}
