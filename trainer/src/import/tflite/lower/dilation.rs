//! Puts back together a dilated convolution that a dynamic batch has taken apart.
//!
//! The converter writes space-to-batch, a plain convolution and batch-to-space, and then cannot
//! merge the bias, batch norm and ReLU that follow. All become the one convolution that it writes
//! for a batch of 1.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Activation, Element, Op, Padding};

use super::activation::{fused, standalone};
use super::layout::padded;
use super::view::{Value, View, size};
use super::weighted::Convolution;
use super::{Fault, Lowering, Operator, Result};
use crate::import::builder::Weights;

/// What is left to do for an operator that has become part of a dilated convolution.
#[derive(Clone)]
pub enum Absorbed {
    /// Nothing outside the pattern reads its result.
    Inside,
    /// The batch-to-space, which gives the convolution's result.
    Gives(Value),
    /// Its result is this tensor of the file, unchanged.
    Passes(usize),
}

/// A dilated convolution, as far as it has been followed.
struct Pattern {
    convolution: Convolution,
    activation: Option<Activation>,
    /// That of the last operator merged.
    quantisation: Quantisation,
}

fn stray() -> Fault {
    Fault::unsupported("is not part of a dilated convolution")
}

fn is_reshape(operator: &Operator) -> bool {
    matches!(operator.name, "RESHAPE" | "EXPAND_DIMS" | "SQUEEZE")
}

impl<'a> Lowering<'a> {
    pub(super) fn stray_batch_to_space(&mut self, operator: &Operator) -> Result<Value> {
        self.value(operator.input(0)?)?;
        Err(stray())
    }

    /// Lowers the whole pattern, from its space-to-batch on.
    pub(super) fn dilated(&mut self, split: &Operator) -> Result<Value> {
        let view = self.view(split.input(0)?)?;
        let block = self.sizes(split.input(1)?)?;
        let rank = view.dims.len();
        let (dilation, channels) = match (&block[..], &view.dims[..]) {
            (&[across], &[1, _, channels]) => ([1, size(across)?], channels),
            (&[down, across], &[1, _, _, channels]) => ([size(down)?, size(across)?], channels),
            _ => return Err(stray()),
        };
        let chain = self.chain(split.output()?);
        let mut rest = chain.iter().copied().filter(|(_, operator)| !is_reshape(operator));
        let mut pattern = self.start(rest.next().ok_or_else(stray)?.1, channels)?;
        pattern.convolution.window.dilation = dilation;
        let (joined, join) = loop {
            match rest.next().ok_or_else(stray)? {
                (position, join) if join.name == "BATCH_TO_SPACE_ND" => break (position, join),
                (_, operator) if self.merge(&mut pattern, operator)? => {}
                _ => return Err(stray()),
            }
        };
        let inside = chain.iter().take_while(|&&(position, _)| position != joined);
        let mut absorbed = Vec::from_iter(inside.map(|&(at, _)| (at, Absorbed::Inside)));
        for (position, operator) in rest {
            if !self.merge(&mut pattern, operator)? {
                break;
            }
            absorbed.push((position, Absorbed::Passes(operator.input(0)?)));
        }

        // Outputs that would be cropped are those that only the extra padding gave.
        let (pads, crops) = (self.pairs(split.input(2)?)?, self.pairs(join.input(2)?)?);
        if self.sizes(join.input(1)?)? != block || pads.len() != crops.len() {
            return Err(stray());
        }
        let mut amounts = vec![[0, 0]];
        for (pad, crop) in pads.iter().zip(crops) {
            let left = |side: usize| pad[side].checked_sub(crop[side]).ok_or_else(stray);
            amounts.push([left(0)?, left(1)?]);
        }
        amounts.push([0, 0]);
        let view = padded(view, &amounts)?;
        let margins = view.margins.filter(|m| m.inner.channels == channels).ok_or_else(stray)?;

        let Pattern { mut convolution, activation, quantisation: to } = pattern;
        let from = self.result(split)?.quantisation()?;
        if self.builder.element == Element::I8 {
            make_room_for_biases(&mut convolution.weights, from.scale);
        }
        let (mut tensor, dims) = self.convolve(convolution, view.tensor, margins, from, to)?;
        if let Some(activation) = activation {
            tensor = self.builder.follow(Op::Activation(activation), tensor)?;
        }
        let value = View::of(tensor, dims[4 - rank..].to_vec());
        absorbed.push((joined, Absorbed::Gives(value.clone())));
        absorbed.into_iter().for_each(|(position, part)| self.absorbed[position] = Some(part));
        Ok(value)
    }

    /// The operators after tensor `id`, for as long as each is the only reader of the one before.
    fn chain(&self, mut id: usize) -> Vec<(usize, &'a Operator<'a>)> {
        const LONGEST: usize = 16;
        let mut chain = Vec::new();
        while let [position] = self.readers[id][..]
            && let operator = &self.graph.operators[position]
            && let (Some(input), &[output]) = (operator.optional(0), &operator.outputs[..])
            && input == id
            && !self.graph.outputs.contains(&id)
            && chain.len() < LONGEST
        {
            // A reshape that mixes the channels would hide which constant belongs to which.
            let channels = |id: usize| self.graph.tensors[id].dims.last();
            if is_reshape(operator) && channels(input) != channels(output) {
                break;
            }
            chain.push((position, operator));
            id = output;
        }
        chain
    }

    /// Reads the plain convolution that follows the space-to-batch.
    fn start(&mut self, operator: &Operator, channels: usize) -> Result<Pattern> {
        if !matches!(operator.name, "CONV_2D" | "DEPTHWISE_CONV_2D") {
            return Err(stray());
        }
        let convolution = self.filters(operator, channels)?;
        let window = convolution.window;
        let unpadded = window.padding == Padding::Valid || window.size == [1, 1];
        if !unpadded || window.stride != [1, 1] || window.dilation != [1, 1] {
            return Err(stray());
        }
        let activation = fused(operator)?;
        let quantisation = self.result(operator)?.quantisation()?;
        Ok(Pattern { convolution, activation, quantisation })
    }

    /// Merges an operator into the convolution, if the converter would have done so.
    fn merge(&self, pattern: &mut Pattern, operator: &Operator) -> Result<bool> {
        let weights = &mut pattern.convolution.weights;
        let by_channel = |id| {
            let dims = &self.stored(id).ok()?.dims;
            let (&last, outer) = dims.split_last().unwrap_or((&1, &[]));
            let fits = [1, weights.biases.len()].contains(&last) && outer.iter().all(|&n| n == 1);
            fits.then_some(id)
        };
        pattern.activation = match (operator.name, operator.optional(1).and_then(by_channel)) {
            _ if pattern.activation.is_some() => return Ok(false),
            ("RELU" | "RELU6" | "RELU_N1_TO_1", _) => standalone(operator)?,
            ("ADD", Some(constant)) => {
                let terms = self.reals(constant)?.into_iter().cycle();
                weights.biases.iter_mut().zip(terms).for_each(|(bias, term)| *bias += term);
                fused(operator)?
            }
            ("MUL", Some(constant)) => {
                multiply(weights, &self.reals(constant)?);
                fused(operator)?
            }
            _ => return Ok(false),
        };
        pattern.quantisation = self.result(operator)?.quantisation()?;
        Ok(true)
    }
}

/// Multiplies each channel by its gain. Scales stay positive, and integer weights stay integers.
fn multiply(weights: &mut Weights, gains: &[f64]) {
    for (value, &gain) in weights.values.iter_mut().zip(gains.iter().cycle()) {
        *value *= if gain == 0.0 { 0.0 } else { gain.signum() as f32 };
    }
    let channels = weights.scales.iter_mut().zip(&mut weights.biases);
    for ((scale, bias), gain) in channels.zip(gains.iter().cycle()) {
        *scale *= gain.abs() as f32;
        *bias *= gain;
    }
}

/// Coarsens the channels whose weights are so small that the merged bias would pass an i32.
fn make_room_for_biases(weights: &mut Weights, input_scale: f32) {
    let channels = weights.scales.len();
    for (channel, (scale, bias)) in weights.scales.iter_mut().zip(&weights.biases).enumerate() {
        let needed = bias.abs() as f32 / input_scale / 2f32.powi(30);
        if needed > *scale {
            for value in weights.values[channel..].iter_mut().step_by(channels) {
                *value = (*value * *scale / needed).round();
            }
            *scale = needed;
        }
    }
}
