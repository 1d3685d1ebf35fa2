//! Where training keeps things: an unfused plan, with a node for the input and one for each layer.
//!
//! Tensors lie as `[sample][position][channel]` and weights as `[tap][input channel][channel]`. Both
//! pad their channels to whole vectors, and the padding stays zero in values, gradients and
//! parameters alike. The scalar backend has none, so its parameters are in the model's plain order.

use super::layers::{BLOCK, Tiling};
use super::node::{Kind, Kinds, Node, Tensor, whole};
use crate::model::{Activation, Message, Model, Op, Shape};

/// What a layout is made for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The floats in the backend's widest vector.
    pub lanes: usize,
    /// The samples in one arena.
    pub samples: usize,
    /// Whether batch norm measures its input. If not, it is only a learnt gain and bias.
    pub statistics: bool,
    /// Whether large dense layers may be [wide](Node::is_wide).
    pub wide: bool,
}

impl Target {
    /// One sample at a time, in the least memory.
    pub const CHIP: Self = Self { lanes: 1, samples: 1, statistics: false, wide: false };

    /// The floats from one position to the next.
    const fn pitch(&self, channels: usize) -> usize {
        match channels {
            1 => 1,
            ..=8 if self.lanes > 8 => 8,
            _ => channels.next_multiple_of(self.lanes),
        }
    }

    /// Takes room for `floats` from the end of a buffer, and gives its offset.
    const fn take(&self, end: &mut usize, floats: usize) -> usize {
        let offset = *end;
        *end = offset.saturating_add(floats.div_ceil(self.lanes).saturating_mul(self.lanes));
        offset
    }
}

/// The sizes of the buffers that a model needs for training, in floats.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// Weights and biases.
    pub parameters: usize,
    /// What all arenas share beside the parameters: transposed weights and batch statistics.
    pub derived: usize,
    pub(super) values: usize,
    pub(super) gradients: usize,
    pub(super) sums: usize,
    pub(super) scratch: usize,
    pub(super) kinds: Kinds,
    /// The first layer that has no backward pass, counted from 1.
    pub untrainable: Option<usize>,
}

impl Layout {
    /// Lays out a model with the [`shapes`](Model::shapes) that it was found to have. `nodes` has
    /// one entry for each of them.
    pub const fn new(model: &Model, shapes: &[Shape], target: Target, nodes: &mut [Node]) -> Self {
        let mut layout = Self {
            parameters: 0,
            derived: 0,
            values: 0,
            gradients: 0,
            sums: 0,
            scratch: 0,
            kinds: Kinds(0),
            untrainable: None,
        };
        // Products broadcast their input's values, so an input that only they read needs no padding.
        let (mut index, mut input_pitch) = (0, shapes[0].channels);
        while index < model.layers.len() {
            let (op, source) = (&model.layers[index].op, model.source(index));
            let other = other_source(model, index);
            if (source == 0 || other == 0) && !matches!(op, Op::Dense { .. } | Op::Conv { .. }) {
                input_pitch = target.pitch(shapes[0].channels);
            }
            index += 1;
            nodes[source].readers += 1;
            nodes[other].readers += op.with().is_some() as usize;
            (nodes[source].last_reader, nodes[other].last_reader) = (index, index);
        }
        let input = Tensor { shape: shapes[0], pitch: input_pitch, ..Node::EMPTY.output };
        nodes[0].output = input;
        target.take(&mut layout.values, input.floats().saturating_mul(target.samples));
        index = 1;
        while index <= model.layers.len() {
            let mut node = connect(model, index, shapes[index], &target, nodes);
            if matches!(node.kind, Kind::None) && layout.untrainable.is_none() {
                layout.untrainable = Some(index);
            }
            layout.place_output(&mut node, &nodes[model.source(index - 1)], &target);
            layout.place_parameters(&mut node, &target);
            layout.kinds.0 |= 1 << node.kind as u16;
            nodes[index] = node;
            index += 1;
        }
        layout
    }

    /// The floats in one arena: its samples' tensors and their gradients, the sums of the
    /// parameters' gradients, and scratch.
    pub const fn arena(&self) -> usize {
        let tensors = self.values.saturating_add(self.gradients);
        tensors.saturating_add(self.sums).saturating_add(self.scratch)
    }

    /// Stops if a layer cannot be trained. In a constant, this is the compile error.
    pub(super) const fn check(&self) {
        if let Some(layer) = self.untrainable {
            let message = Message::new().text("layer ").number(layer).text(" cannot be trained");
            panic!("{}", message.as_str());
        }
    }

    /// The sums of the parameters' gradients in an arena.
    pub fn sums<'a>(&self, arena: &'a [f32]) -> &'a [f32] {
        &arena[self.values + self.gradients..][..self.sums]
    }

    /// A layer that maps value to value works in place, where nothing else needs its input.
    const fn place_output(&mut self, node: &mut Node, source: &Node, target: &Target) {
        let floats = node.output.floats().saturating_mul(target.samples);
        let alone = source.readers == 1;
        let maps = matches!(node.kind, Kind::Activation | Kind::Dropout | Kind::Deferred);
        let needed = matches!(source.kind, Kind::Activation | Kind::MaxPool | Kind::None);
        node.output.values = match alone && maps && !needed {
            true => node.input.values,
            false => target.take(&mut self.values, floats),
        };
        node.output.gradient = match alone && node.input.learns && (maps || node.is_norm()) {
            true => node.input.gradient,
            false => target.take(&mut self.gradients, floats),
        };
    }

    const fn place_parameters(&mut self, node: &mut Node, target: &Target) {
        let (pitch, weights) = (node.output.pitch, node.weights().end - node.weights().start);
        if node.rows == 0 {
            return;
        }
        let (sums, derived) = match node.kind {
            Kind::Wide => (pitch, 0),
            Kind::Norm if target.statistics => (4 * pitch, 4 * pitch),
            Kind::Conv if node.input.learns && target.lanes > 1 => (weights + pitch, weights),
            Kind::Winograd => (weights + pitch, total(&Tiling::new(node).derived())),
            _ => (weights + pitch, 0),
        };
        node.parameters = target.take(&mut self.parameters, weights + pitch);
        node.sums = target.take(&mut self.sums, sums);
        node.derived = (target.take(&mut self.derived, derived), derived);
        if matches!(node.kind, Kind::Winograd) {
            let scratch = total(&Tiling::new(node).scratch());
            self.scratch = if scratch > self.scratch { scratch } else { self.scratch };
        }
    }
}

const fn total(mut sizes: &[usize]) -> usize {
    let mut total = 0usize;
    while let [size, rest @ ..] = sizes {
        (total, sizes) = (total.saturating_add(*size), rest);
    }
    total
}

const fn other_source(model: &Model, index: usize) -> usize {
    match model.layers[index].op.with() {
        Some(tensor) => tensor,
        None => model.source(index),
    }
}

/// The node of layer `index`, counted from 1, with all but its offsets.
const fn connect(
    model: &Model,
    index: usize,
    shape: Shape,
    target: &Target,
    nodes: &[Node],
) -> Node {
    let op = model.layers[index - 1].op;
    let (source, other) = (model.source(index - 1), other_source(model, index - 1));
    let mut node = Node { input: nodes[source].output, other: nodes[other].output, ..nodes[index] };
    node.number = index;
    node.centred = target.statistics && matches!(only_reader(model, &node), Some(Op::BatchNorm));
    // The other operand's gradient is written first, and it may be the input's too.
    let twice = op.with().is_some() && other == source;
    node.clears = [nodes[source].last_reader == index && !twice, nodes[other].last_reader == index];
    let (input, pitch) = (node.input, target.pitch(shape.channels));
    node.walk = match op.window() {
        Some(window) => window.over(input.shape).expect("the shapes were checked"),
        None => whole(input.shape),
    };
    node.output = Tensor { shape, pitch, ..node.output };
    node.kind = match op {
        Op::Conv { .. }
            if target.lanes > 1
                && input.learns
                && input.pitch > 1
                && pitch > 1
                && Tiling::new(&node).pays(target.samples) =>
        {
            Kind::Winograd
        }
        Op::Dense { .. }
            if target.wide
                && pitch >= BLOCK
                && input.floats() >= 2 * BLOCK
                && input.floats() * pitch >= 1 << 15 =>
        {
            Kind::Wide
        }
        Op::Dense { .. } | Op::Conv { .. } => Kind::Conv,
        Op::Depthwise { .. } => Kind::Depthwise,
        Op::MaxPool { .. } => {
            if matches!(nodes[source].kind, Kind::Deferred) {
                node.floor = 0.0;
            }
            Kind::MaxPool
        }
        Op::AveragePool { .. } | Op::Mean { axis: None } => Kind::AveragePool,
        Op::Add { .. } if input.shape.equals(node.other.shape) => Kind::Add,
        Op::Reshape { .. } => Kind::Reshape,
        Op::BatchNorm => Kind::Norm,
        Op::Dropout { rate } => {
            node.rate = rate;
            Kind::Dropout
        }
        Op::Activation(Activation::Relu)
            if matches!(only_reader(model, &node), Some(Op::MaxPool { .. })) =>
        {
            Kind::Deferred
        }
        // The backward pass tells the two sides apart by the output's sign.
        Op::Activation(Activation::LeakyRelu(slope)) if slope < 0.0 => Kind::None,
        Op::Activation(activation) => {
            node.activation = activation;
            Kind::Activation
        }
        _ => Kind::None,
    };
    match node.kind {
        Kind::Conv | Kind::Winograd | Kind::Wide => {
            node.rows = node.walk.taps() * input.pitch;
            node.group = (input.shape.channels, input.pitch);
        }
        Kind::Depthwise => node.rows = node.walk.taps(),
        Kind::Norm => node.rows = 1,
        _ => {}
    }
    if matches!(op, Op::Dense { .. }) {
        (node.input, node.walk) = (input.flattened(), Node::EMPTY.walk);
    }
    let rectified = match node.kind {
        Kind::Activation => matches!(node.activation, Activation::Relu | Activation::Relu6),
        Kind::Deferred => true,
        Kind::MaxPool | Kind::Dropout | Kind::Reshape => input.rectified,
        _ => false,
    };
    let learns = node.rows > 0 || input.learns || node.other.learns;
    node.output = Tensor { shape, pitch, values: 0, gradient: 0, learns, rectified };
    node
}

/// What reads a node's output, if only one layer does.
const fn only_reader(model: &Model, node: &Node) -> Option<Op> {
    if node.readers == 1 { Some(model.layers[node.last_reader - 1].op) } else { None }
}
