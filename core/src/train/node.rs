//! One layer as training sees it: which passes it runs, and where its tensors and parameters lie.

use core::ops::Range;

use super::layers::BLOCK;
use crate::model::{Activation, Shape, Sweep, Walk};

/// A tensor's place in an arena.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tensor {
    pub shape: Shape,
    /// The floats from one position to the next.
    pub pitch: usize,
    pub values: usize,
    pub gradient: usize,
    /// Whether any parameter depends on its gradient.
    pub learns: bool,
    /// Whether the gradient is of no use where the value is zero, as after a ReLU.
    pub rectified: bool,
}

impl Tensor {
    /// The floats of one sample.
    pub const fn floats(&self) -> usize {
        self.shape.positions() * self.pitch
    }

    /// The same floats as a single position.
    pub const fn flattened(self) -> Self {
        let channels = self.floats() - self.pitch + self.shape.channels;
        Self { shape: Shape::vector(channels), pitch: self.floats(), ..self }
    }
}

/// Which passes a node runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// The model's input, or a layer that cannot be trained.
    None,
    /// A convolution, or a dense layer as a convolution over one position.
    Conv,
    /// A convolution with enough channels for Winograd's method to pay.
    Winograd,
    Wide,
    Depthwise,
    MaxPool,
    AveragePool,
    Add,
    Reshape,
    Norm,
    Dropout,
    Activation,
    /// A ReLU that only a max pool reads. The pool applies it, to a fraction of the values.
    Deferred,
}

/// The kinds that a model uses. Where this is a constant, no other kind's passes are linked.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Kinds(pub u16);

impl Kinds {
    #[inline(always)]
    pub const fn has(self, kind: Kind) -> bool {
        self.0 >> kind as u16 & 1 == 1
    }
}

/// One layer, with its tensors and parameters placed.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub(super) kind: Kind,
    /// Its layer, counted from 1.
    pub(super) number: usize,
    pub(super) input: Tensor,
    /// An addition's second operand.
    pub(super) other: Tensor,
    pub(super) output: Tensor,
    pub(super) walk: Walk,
    /// An activation's function.
    pub(super) activation: Activation,
    /// The least that a max pool gives: 0 if it applies a deferred ReLU.
    pub(super) floor: f32,
    /// A dropout's rate.
    pub(super) rate: f32,
    /// Whether only a batch norm reads it, which takes away any bias and so gives it no gradient.
    pub(super) centred: bool,
    /// Whether the backward pass meets the input's gradient, and the other's, here first.
    pub(super) clears: [bool; 2],
    /// Rows of weights, padding included. Each is as long as the output's pitch, as are the biases.
    pub(super) rows: usize,
    /// The rows come in groups of `.1`, of which the first `.0` are not padding.
    pub(super) group: (usize, usize),
    pub(super) parameters: usize,
    /// Where its parameters' gradients lie among an arena's sums, followed by batch norm's moments.
    pub(super) sums: usize,
    /// Its transposed weights or its statistics, in the derived values.
    pub(super) derived: (usize, usize),
    pub(super) readers: usize,
    pub(super) last_reader: usize,
}

impl Node {
    /// A placeholder, for [`Layout::new`](super::Layout::new) to fill.
    pub const EMPTY: Self = {
        let shape = Shape::vector(1);
        let tensor =
            Tensor { shape, pitch: 1, values: 0, gradient: 0, learns: false, rectified: false };
        Self {
            kind: Kind::None,
            number: 0,
            input: tensor,
            other: tensor,
            output: tensor,
            walk: whole(shape),
            activation: Activation::Relu,
            floor: f32::MIN,
            rate: 0.0,
            centred: false,
            clears: [false; 2],
            rows: 0,
            group: (1, 1),
            parameters: 0,
            sums: 0,
            derived: (0, 0),
            readers: 0,
            last_reader: 0,
        }
    };

    /// Whether this is a dense layer so large that its gradient is never stored. It is split by
    /// blocks of inputs instead of by samples, and [`learn_blocks`](Self::learn_blocks) updates each.
    pub const fn is_wide(&self) -> bool {
        matches!(self.kind, Kind::Wide)
    }

    /// Whether this is a batch norm.
    pub const fn is_norm(&self) -> bool {
        matches!(self.kind, Kind::Norm)
    }

    /// Whether any earlier layer needs its [backward](super::Shard::backward) pass.
    pub const fn passes_back(&self) -> bool {
        self.input.learns || self.other.learns
    }

    /// The shape of its output.
    pub const fn shape(&self) -> Shape {
        self.output.shape
    }

    /// The floats in a row of its weights, padding included.
    pub const fn pitch(&self) -> usize {
        self.output.pitch
    }

    /// Where its weights lie among the parameters.
    pub const fn weights(&self) -> Range<usize> {
        let floats = match self.tiles() {
            [0, _] => self.rows * self.output.pitch,
            [blocks, panels] => blocks * panels * BLOCK * BLOCK,
        };
        self.parameters..self.parameters + floats
    }

    /// Where its biases lie among the parameters.
    pub const fn biases(&self) -> Range<usize> {
        let start = self.weights().end;
        start..start + if self.rows == 0 { 0 } else { self.output.pitch }
    }

    /// The inputs of each of its outputs.
    pub const fn fan_in(&self) -> usize {
        self.rows / self.group.1 * self.group.0
    }

    /// Where each of its weights lies among the parameters, without padding, in plain order.
    pub fn weight_places(&self) -> impl Iterator<Item = usize> {
        let (real, group) = self.group;
        let rows = (0..self.rows).step_by(group).flat_map(move |first| first..first + real);
        rows.flat_map(move |row| {
            (0..self.shape().channels).map(move |channel| match self.is_wide() {
                true => self.parameters + self.place_in_tiles(row, channel),
                false => self.parameters + row * self.pitch() + channel,
            })
        })
    }

    /// Where its biases lie among the parameters, without padding.
    pub const fn bias_row(&self) -> Range<usize> {
        let start = self.weights().end;
        start..start + if self.rows == 0 { 0 } else { self.output.shape.channels }
    }

    /// Where the gradients of its weights, and of its biases, lie among an arena's sums.
    pub(super) const fn gradients(&self) -> [Range<usize>; 2] {
        let middle = self.sums + if self.is_wide() { 0 } else { self.rows * self.output.pitch };
        [self.sums..middle, middle..middle + self.biases().end - self.biases().start]
    }
}

/// One window over all of `shape`.
pub(super) const fn whole(shape: Shape) -> Walk {
    let sweep = Sweep { size: 1, stride: 1, dilation: 1, before: 0, outputs: 1 };
    Walk {
        rows: Sweep { size: shape.height, ..sweep },
        columns: Sweep { size: shape.width, ..sweep },
    }
}
