//! One layer as training sees it: which passes it runs, and where its tensors and parameters lie.

use core::ops::Range;

use super::simd::Cpu;
use crate::ops::Form;
use crate::shape::{Geometry, Shape};

/// The side of a wide layer's square weight tiles: a block of inputs by a panel of outputs.
pub const BLOCK: usize = 64;

/// A tensor's place in an arena.
#[derive(Clone, Copy, Debug)]
pub struct FloatTensor {
    pub shape: Shape,
    /// The floats from one position to the next: its channels, padded to whole vectors.
    pub pitch: usize,
    pub values: usize,
    pub gradient: usize,
    /// Whether it needs a gradient, because an earlier layer has parameters.
    pub learns: bool,
}

impl FloatTensor {
    /// The floats of one sample, padding included.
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
    #[cfg(feature = "std")]
    Winograd,
    /// A dense layer so large that its weights are tiled, and it stores no weight gradient.
    #[cfg(feature = "std")]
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

impl Kind {
    /// Whether its output must last until the backward pass, so no later layer may overwrite it.
    pub(super) const fn keeps_output(self) -> bool {
        match self {
            Self::None | Self::MaxPool | Self::Activation => true,
            Self::Conv | Self::Depthwise | Self::Norm | Self::AveragePool => false,
            Self::Add | Self::Reshape | Self::Dropout | Self::Deferred => false,
            #[cfg(feature = "std")]
            Self::Winograd | Self::Wide => false,
        }
    }
}

/// One layer, with its tensors and parameters placed.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub(super) kind: Kind,
    /// Counted from 1.
    pub(super) layer: usize,
    pub(super) input: FloatTensor,
    /// An addition's second operand.
    pub(super) other: FloatTensor,
    pub(super) output: FloatTensor,
    pub(super) geometry: Geometry,
    /// An activation's function, or the one that a max pool applies for a deferred ReLU.
    pub(super) form: Option<Form>,
    /// A dropout's rate.
    pub(super) rate: f32,
    /// Whether only a batch norm reads it. That cancels its bias, whose gradient is then zero.
    pub(super) centred: bool,
    /// Whether its backward pass is the first to write the input's gradient, and the other's.
    pub(super) clears: [bool; 2],
    /// Rows of weights, padding included. Each is as long as the output's pitch, as are the biases.
    pub(super) rows: usize,
    /// The rows of each tap: its input channels, and the same with padding.
    pub(super) group: (usize, usize),
    pub(super) parameters: usize,
    /// Where its parameters' gradients lie among an arena's sums, followed by batch norm's moments.
    pub(super) sums: usize,
    /// The offset and length of its transposed weights or statistics, in [`Pass::derived`].
    pub(super) derived: (usize, usize),
}

#[doc(hidden)]
impl Node {
    /// A placeholder, for [`Layout::new`](super::Layout::new) to fill.
    pub const EMPTY: Self = {
        let shape = Shape::vector(1);
        let tensor = FloatTensor { shape, pitch: 1, values: 0, gradient: 0, learns: false };
        Self {
            kind: Kind::None,
            layer: 0,
            input: tensor,
            other: tensor,
            output: tensor,
            geometry: Geometry::POINT,
            form: None,
            rate: 0.0,
            centred: false,
            clears: [false; 2],
            rows: 0,
            group: (1, 1),
            parameters: 0,
            sums: 0,
            derived: (0, 0),
        }
    };

    pub const fn is_wide(&self) -> bool {
        cfg_select! {
            feature = "std" => matches!(self.kind, Kind::Wide),
            _ => false,
        }
    }

    /// A wide layer's blocks of inputs and panels of outputs; none for any other layer.
    pub const fn tiles(&self) -> [usize; 2] {
        let tiles = [self.rows.div_ceil(BLOCK), self.pitch().div_ceil(BLOCK)];
        if self.is_wide() { tiles } else { [0; 2] }
    }

    /// The offset of the weight between an input and an output, among its own.
    const fn weight_offset(&self, input: usize, output: usize) -> usize {
        if !self.is_wide() {
            return input * self.pitch() + output;
        }
        let (row, column) = if self.is_transposed() { (output, input) } else { (input, output) };
        let tile = input / BLOCK * self.tiles()[1] + output / BLOCK;
        tile * BLOCK * BLOCK + row % BLOCK * BLOCK + column % BLOCK
    }

    /// Whether a row of a wide layer's tile holds one output's weights, and not one input's.
    pub(super) const fn is_transposed(&self) -> bool {
        self.input.learns
    }

    pub const fn is_norm(&self) -> bool {
        matches!(self.kind, Kind::Norm)
    }

    /// Whether any earlier layer needs its [backward](super::Shard::backward) pass.
    pub const fn passes_back(&self) -> bool {
        self.input.learns || self.other.learns
    }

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

    pub const fn fan_in(&self) -> usize {
        self.rows / self.group.1 * self.group.0
    }

    /// Where each of its weights lies among the parameters, without padding, in plain order.
    pub fn weight_places(&self) -> impl Iterator<Item = usize> {
        let (real, group) = self.group;
        let rows = (0..self.rows).step_by(group).flat_map(move |first| first..first + real);
        rows.flat_map(move |row| {
            (0..self.shape().channels).map(move |c| self.parameters + self.weight_offset(row, c))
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

/// What every shard of a batch shares during a pass.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Pass<'a> {
    pub cpu: Cpu,
    pub parameters: &'a [f32],
    /// Transposed weights and batch statistics.
    pub derived: &'a [f32],
    /// The seed of this step's dropout, or none to keep every value.
    pub dropout: Option<u32>,
}

impl<'a> Pass<'a> {
    pub(super) fn weights(&self, node: &Node) -> &'a [f32] {
        &self.parameters[node.weights()]
    }

    pub(super) fn biases(&self, node: &Node) -> &'a [f32] {
        &self.parameters[node.biases()]
    }

    pub(super) fn derived(&self, node: &Node) -> &'a [f32] {
        &self.derived[node.derived.0..][..node.derived.1]
    }
}
