//! Training's memory layout: a node for the input and one for each layer. The backward pass needs
//! every tensor, so unlike a plan for inference it fuses nothing and reuses little.
//!
//! Tensors lie as `[sample][position][channel]` and weights as `[tap][input channel][channel]`. Both
//! pad their channels to whole vectors, and the padding stays zero in values, gradients and
//! parameters alike. The scalar path has none, so its parameters are in the model's plain order.

#[cfg(feature = "std")]
use super::desktop::{wide, winograd};
use super::node::{FloatTensor, Kind, Node};
use crate::model::message::Message;
use crate::model::{Activation, Model, Op, Shape};
use crate::ops::{Form, Matrix, Side};
use crate::shape::Geometry;

/// What a layout is made for.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// The floats in the CPU's widest vector.
    pub lanes: usize,
    /// The samples in one arena.
    pub samples: usize,
    /// Whether batch norm measures its input. If not, it is only a learnt gain and bias.
    pub statistics: bool,
    /// Whether large dense layers may be [wide](Node::is_wide).
    pub wide: bool,
}

impl Setup {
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
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Layout {
    pub parameters: usize,
    /// What all arenas share beside the parameters: transposed weights and batch statistics.
    pub derived: usize,
    pub(super) values: usize,
    pub(super) gradients: usize,
    pub(super) sums: usize,
    pub(super) scratch: usize,
    /// A bit for each `Kind` in use. Where this is a constant, no other kind's passes are linked.
    pub(super) kinds: u16,
    /// The first layer that has no backward pass, counted from 1.
    pub untrainable: Option<usize>,
}

impl Layout {
    /// Lays out a model with the [`shapes`](Model::shapes) that it was found to have. `nodes` has
    /// one entry for each of them.
    pub const fn new(model: &Model, shapes: &[Shape], setup: Setup, nodes: &mut [Node]) -> Self {
        let mut layout = Self {
            parameters: 0,
            derived: 0,
            values: 0,
            gradients: 0,
            sums: 0,
            scratch: 0,
            kinds: 0,
            untrainable: None,
        };
        // A GEMM broadcasts its input's values, so an input that only GEMMs read needs no padding.
        let mut input_pitch = shapes[0].channels;
        let mut index = 0;
        while index < model.layers.len() {
            let is_gemm = matches!(model.layers[index].op, Op::Dense { .. } | Op::Conv { .. });
            if matches!(model.reads(index), [Some(0), _] | [_, Some(0)]) && !is_gemm {
                input_pitch = setup.pitch(shapes[0].channels);
            }
            index += 1;
        }
        let input = FloatTensor { shape: shapes[0], pitch: input_pitch, ..Node::EMPTY.output };
        nodes[0].output = input;
        setup.take(&mut layout.values, input.floats().saturating_mul(setup.samples));
        index = 1;
        while index <= model.layers.len() {
            let mut node = new_node(model, index, shapes[index], setup, nodes);
            if matches!(node.kind, Kind::None) && layout.untrainable.is_none() {
                layout.untrainable = Some(index);
            }
            let source = model.source(index - 1);
            let alone = only_reader(model, source).is_some();
            layout.place_output(&mut node, &nodes[source], alone, &setup);
            layout.place_parameters(&mut node, &setup);
            layout.kinds |= 1 << node.kind as u16;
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

    /// Views `arenas` as a batch of so many samples, with `each` in all but perhaps the last.
    #[cfg(feature = "std")]
    pub fn batch<'a>(&self, arenas: &'a [f32], each: usize, samples: usize) -> wide::Batch<'a> {
        wide::Batch { arenas, arena_floats: self.arena(), gradients: self.values, each, samples }
    }

    /// The sums of the parameters' gradients in an arena.
    pub fn sums<'a>(&self, arena: &'a [f32]) -> &'a [f32] {
        &arena[self.values + self.gradients..][..self.sums]
    }

    /// An elementwise layer works in place if it is `alone` in reading its input, and
    /// no backward pass needs that input.
    const fn place_output(&mut self, node: &mut Node, source: &Node, alone: bool, setup: &Setup) {
        let input = node.input;
        let floats = node.output.floats().saturating_mul(setup.samples);
        let elementwise = matches!(node.kind, Kind::Activation | Kind::Dropout | Kind::Deferred);
        let needed = source.kind.keeps_output()
            || matches!(node.form, Some(Form::Curve(curve)) if matches!(curve.side(), Side::Input));
        let shares_values = alone && elementwise && !needed;
        let shares_gradient = alone && input.learns && (elementwise || node.is_norm());
        node.output.values =
            if shares_values { input.values } else { setup.take(&mut self.values, floats) };
        node.output.gradient =
            if shares_gradient { input.gradient } else { setup.take(&mut self.gradients, floats) };
    }

    const fn place_parameters(&mut self, node: &mut Node, setup: &Setup) {
        if node.rows == 0 {
            return;
        }
        let pitch = node.output.pitch;
        let weights = node.weights().end - node.weights().start;
        let (sums, derived) = match node.kind {
            #[cfg(feature = "std")]
            Kind::Wide => (pitch, 0),
            #[cfg(feature = "std")]
            Kind::Winograd => {
                let (derived, scratch) = winograd::floats(node);
                self.scratch = if scratch > self.scratch { scratch } else { self.scratch };
                (weights + pitch, derived)
            }
            Kind::Norm if setup.statistics => (4 * pitch, 4 * pitch),
            Kind::Conv if node.input.learns && setup.lanes > 1 => (weights + pitch, weights),
            _ => (weights + pitch, 0),
        };
        node.parameters = setup.take(&mut self.parameters, weights + pitch);
        node.sums = setup.take(&mut self.sums, sums);
        node.derived = (setup.take(&mut self.derived, derived), derived);
    }
}

/// The node of a `layer`, counted from 1, with all but its offsets.
const fn new_node(model: &Model, layer: usize, shape: Shape, setup: Setup, nodes: &[Node]) -> Node {
    let op = model.layers[layer - 1].op;
    let source = model.source(layer - 1);
    let other = if let Some(other) = op.with() { other } else { source };
    let input = nodes[source].output;
    let pitch = setup.pitch(shape.channels);
    let reader = only_reader(model, layer);
    // In `x + x` both operands share a gradient, which only the first write may clear.
    let twice = op.with().is_some() && other == source;
    let mut node = Node {
        layer,
        input,
        other: nodes[other].output,
        output: FloatTensor { shape, pitch, ..Node::EMPTY.output },
        geometry: match op.window() {
            Some(window) => window.over(input.shape).expect("the shapes were checked"),
            None => Geometry::whole(input.shape),
        },
        centred: setup.statistics && matches!(reader, Some(Op::BatchNorm)),
        clears: [readers(model, source).1 == layer && !twice, readers(model, other).1 == layer],
        ..Node::EMPTY
    };
    node.kind = match op {
        #[cfg(feature = "std")]
        Op::Conv { .. } if setup.lanes > 1 && winograd::pays(&node, setup.samples) => {
            Kind::Winograd
        }
        #[cfg(feature = "std")]
        Op::Dense { .. } if setup.wide && wide::pays(&node) => Kind::Wide,
        Op::Dense { .. } | Op::Conv { .. } => Kind::Conv,
        Op::Depthwise { .. } => Kind::Depthwise,
        Op::MaxPool { .. } => {
            if matches!(nodes[source].kind, Kind::Deferred) {
                node.form = Some(Activation::Relu.form());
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
        Op::Activation(Activation::Relu) if matches!(reader, Some(Op::MaxPool { .. })) => {
            Kind::Deferred
        }
        // The backward pass goes by the output's sign, which a negative slope makes ambiguous.
        Op::Activation(Activation::LeakyRelu(slope)) if slope < 0.0 => Kind::None,
        Op::Activation(activation) => {
            node.form = Some(activation.form());
            Kind::Activation
        }
        // Any other layer is refused.
        _ => Kind::None,
    };
    if let Op::Dense { .. } | Op::Conv { .. } = op {
        node.rows = node.geometry.taps() * input.pitch;
        node.group = (input.shape.channels, input.pitch);
    } else if let Ok(signature) = op.signature(input.shape, node.other.shape)
        && let [matrix @ Matrix { biased: true, .. }] = signature.matrices()
    {
        node.rows = matrix.rows;
    }
    if let Op::Dense { .. } = op {
        node.input = input.flattened();
        node.geometry = Geometry::POINT;
    }
    node.output.learns = node.rows > 0 || input.learns || node.other.learns;
    node
}

/// How often a tensor is read, and the last layer to read it, counted from 1.
const fn readers(model: &Model, tensor: usize) -> (usize, usize) {
    let mut found = (0, 0);
    let mut index = tensor;
    while index < model.layers.len() {
        let as_other = matches!(model.layers[index].op.with(), Some(other) if other == tensor);
        let reads = (model.source(index) == tensor) as usize + as_other as usize;
        index += 1;
        if reads > 0 {
            found = (found.0 + reads, index);
        }
    }
    found
}

const fn only_reader(model: &Model, tensor: usize) -> Option<Op> {
    match readers(model, tensor) {
        (1, layer) => Some(model.layers[layer - 1].op),
        _ => None,
    }
}
