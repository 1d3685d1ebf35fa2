//! Convolutions and fully connected layers.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Element, Layer, Op, Padding, Shape, Window};

use super::view::{Margins, Value, View};
use super::window::{along_a_row, output_dims, pair, picture, window};
use super::{Fault, Lowering, Operator, Result, count};
use crate::import::builder::Weights;

/// A convolution as the file has it, apart from its input.
pub struct Convolution {
    pub window: Window,
    pub weights: Weights,
    depthwise: bool,
}

impl Lowering<'_> {
    pub(super) fn dense(&mut self, operator: &Operator) -> Result<Value> {
        let input = operator.input(0)?;
        let view = self.view(input)?;
        let values = count(&view.dims);
        let (units, depth) = match self.stored(operator.input(1)?)?.dims[..] {
            [units, depth] if units > 0 && values.is_multiple_of(depth) => (units, depth),
            _ => return Err(Fault::damaged("a fully connected layer's weights miss its input")),
        };
        if operator.option("weights_format", 0i8)? != 0 {
            return Err(Fault::unsupported("has shuffled weights"));
        }
        let mut weights = self.weights(operator, units)?;
        weights.values = transposed(&weights.values, units);

        let rows = values / depth;
        let present = self.present_shape(&view);
        let pointwise = Op::Conv { filters: units, window: Window::new([1, 1]) };
        let (op, shape) = match rows {
            1 => (Op::Dense { units }, present),
            _ if present.channels == depth => (pointwise, present),
            _ => (pointwise, Shape::signal(rows, depth)),
        };
        let source = self.operand(input, shape)?;
        let quantisation = self.result(operator)?.quantisation()?;
        let tensor = self.builder.push(Layer::new(op), source, quantisation, [weights])?;
        let keeps_axes = !view.dims.is_empty() && operator.option("keep_num_dims", false)?;
        let outer = if keeps_axes { &view.dims[..view.dims.len() - 1] } else { &[rows] };
        let dims = [outer, &[units]].concat();
        self.fuse(operator, tensor, dims)
    }

    pub(super) fn convolution(&mut self, operator: &Operator) -> Result<Value> {
        let input = operator.input(0)?;
        let mut view = self.view(input)?;
        let shape = picture(&view)?;
        let convolution = self.filters(operator, shape.channels)?;
        if view.margins.is_some_and(|margins| margins.inner.channels != shape.channels) {
            view = View { tensor: self.operand(input, shape)?, margins: None, ..view };
        }
        let none = Margins { inner: shape, before: [0; 3], after: [0; 3] };
        let margins = view.margins.unwrap_or(none);
        let from = self.quantisation(input)?;
        let to = self.result(operator)?.quantisation()?;
        let (tensor, dims) = self.convolve(convolution, view.tensor, margins, from, to)?;
        self.fuse(operator, tensor, dims)
    }

    pub(super) fn filters(&mut self, op: &Operator, channels: usize) -> Result<Convolution> {
        let depthwise = op.name == "DEPTHWISE_CONV_2D";
        let (size, filters, groups) = match self.stored(op.input(1)?)?.dims[..] {
            [1, height, width, filters] if depthwise => ([height, width], filters, channels),
            [filters, height, width, depth] if !depthwise && channels.is_multiple_of(depth) => {
                ([height, width], filters, channels / depth.max(1))
            }
            _ => ([0, 0], 0, 0),
        };
        if filters == 0 || !filters.is_multiple_of(groups) {
            return Err(Fault::damaged("a convolution's weights miss its input"));
        }
        let mut weights = self.weights(op, filters)?;
        if !depthwise {
            self.builder.count_weights(weights.values.len().saturating_mul(groups - 1))?;
            weights.values = transposed(&weights.values, filters);
            weights.values = ungrouped(weights.values, filters, channels / groups, groups);
        }
        let dilation = pair(op, "dilation", 1)?;
        Ok(Convolution { window: Window { dilation, ..window(op, size)? }, weights, depthwise })
    }

    /// Adds a convolution of `tensor`, with the margins added to its own padding. Gives its
    /// result, and that result's sizes in the file.
    pub(super) fn convolve(
        &mut self,
        Convolution { window, weights, depthwise }: Convolution,
        tensor: usize,
        margins: Margins,
        from: Quantisation,
        to: Quantisation,
    ) -> Result<(usize, Vec<usize>)> {
        let given = Window { padding: widened(window, margins), ..window };
        let (as_row, window) = along_a_row(margins.inner, given);
        let source = self.builder.relabel(self.check_element(tensor)?, as_row, from)?;
        let (filters, channels) = (weights.biases.len(), margins.inner.channels);
        // On one channel, a depthwise convolution is a plain one with the same weights.
        let op = if depthwise && channels > 1 {
            Op::Depthwise { multiplier: filters / channels, window }
        } else {
            Op::Conv { filters, window }
        };
        let tensor = self.builder.push(Layer::new(op), source, to, [weights])?;
        Ok((tensor, output_dims(margins.inner, given, filters)))
    }

    /// An operator's weights, still in the file's order, with their scales and biases.
    fn weights(&self, operator: &Operator, channels: usize) -> Result<Weights> {
        let integer = self.builder.element == Element::I8;
        let stored = self.stored(operator.input(1)?)?;
        let biases = operator.optional(2).map(|id| self.stored(id)).transpose()?;
        match (stored.kind, biases.map(|biases| biases.kind)) {
            ("int8", None | Some("int32")) if integer => {}
            ("int8" | "float16" | "float32", None | Some("float16" | "float32")) if !integer => {}
            (weights, biases) => {
                let cause = format!("has {weights} weights and {} biases", biases.unwrap_or("no"));
                return Err(Fault::unsupported(cause));
            }
        }
        let values = stored.numbers()?.iter().map(|&value| value as f32).collect();
        let scales = stored.weight_scales(channels)?;
        let mut biases = biases.map_or(Ok(vec![0.0; channels]), |biases| biases.numbers())?;
        if biases.len() != channels {
            return Err(Fault::damaged("a layer has the wrong number of biases"));
        }
        if integer {
            let input = f64::from(self.quantisation(operator.input(0)?)?.scale);
            biases.iter_mut().zip(&scales).for_each(|(b, &scale)| *b *= input * f64::from(scale));
        }
        Ok(Weights { values, scales, biases })
    }
}

/// From `[output][input]` to `[input][output]`.
fn transposed(values: &[f32], outputs: usize) -> Vec<f32> {
    let inputs = values.len() / outputs;
    (0..inputs).flat_map(|input| values[input..].iter().step_by(inputs).copied()).collect()
}

/// Gives each filter zero weights for the input channels outside its group of `depth`.
fn ungrouped(values: Vec<f32>, filters: usize, depth: usize, groups: usize) -> Vec<f32> {
    let mut full = Vec::with_capacity(values.len() * groups);
    for tap in values.chunks(depth * filters) {
        for group in 0..groups {
            let inside = |at: usize| at % filters / (filters / groups) == group;
            full.extend(tap.iter().enumerate().map(|(at, &w)| if inside(at) { w } else { 0.0 }));
        }
    }
    full
}

/// The window's own padding, added to margins.
fn widened(window: Window, Margins { inner, before, after }: Margins) -> Padding {
    if (before, after) == ([0; 3], [0; 3]) {
        return window.padding;
    }
    let (mut before, mut after) = ([before[0], before[1]], [after[0], after[1]]);
    let sides = [before[0] + inner.height + after[0], before[1] + inner.width + after[1]];
    if let Some(geometry) = window.over(Shape::image(sides[0], sides[1], 1)) {
        for (at, axis) in [geometry.rows, geometry.columns].iter().enumerate() {
            let reach = (axis.outputs - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
            before[at] += axis.before;
            after[at] += reach.saturating_sub(axis.before + sides[at]);
        }
    }
    Padding::Explicit { before, after }
}
