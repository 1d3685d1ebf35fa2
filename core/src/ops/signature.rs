//! What a layer gives and holds, worked out from its input's shape.

use crate::shape::{Shape, Window};

/// As many as an LSTM has.
const MAX_MATRICES: usize = 8;

/// A layer's output and parameters.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub output: Shape,
    matrices: [Matrix; MAX_MATRICES],
    count: usize,
}

/// The size of one of a layer's parameter tensors. Its columns vary fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    /// Whether each column is an output channel, with a bias.
    pub biased: bool,
}

/// What a layer does to its input's values. The planner and the quantiser go by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It makes new values, which have a quantisation of their own.
    Computes,
    /// It moves, picks or averages them, so they keep their quantisation.
    Moves,
    /// It leaves their bytes as they are, and so needs no step.
    Keeps,
    /// It changes only their type.
    Converts,
    /// It does not read them.
    Ignores,
}

/// What is wrong with a layer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Cause {
    /// The model has no layers, or more than 1,024.
    LayerCount,
    /// A size, stride or dilation is zero.
    Zero,
    /// A tensor has over 2^24 values, or the model over 2^26 weights.
    TooLarge,
    /// The window is larger than its padded input.
    WindowTooLarge { size: [usize; 2], dilated: bool, input: Shape },
    /// The layer names a tensor that is not computed before it.
    NotEarlier { tensor: usize },
    /// Two shapes that must agree do not.
    Mismatch { first: Shape, second: Shape },
    /// The dropout rate is outside `0..1`.
    Rate,
    /// The layer mixes floats and integers.
    MixedTypes,
}

impl Matrix {
    /// Saturates, so that absurd sizes fail a limit check.
    pub const fn weights(&self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    pub const fn biases(&self) -> usize {
        if self.biased { self.columns } else { 0 }
    }
}

impl Signature {
    pub const fn matrices(&self) -> &[Matrix] {
        self.matrices.split_at(self.count).0
    }

    pub(super) const fn new(output: Shape) -> Self {
        Self { output, matrices: [Matrix { rows: 0, columns: 0, biased: false }; _], count: 0 }
    }

    pub(super) const fn with(mut self, matrix: Matrix) -> Self {
        self.matrices[self.count] = matrix;
        self.count += 1;
        self
    }

    /// With `fan_in` weights and a bias for each output channel.
    pub(super) const fn weighted(output: Shape, fan_in: usize) -> Self {
        Self::new(output).with(Matrix { rows: fan_in, columns: output.channels, biased: true })
    }

    /// With `channels` outputs for each place of the window, and weights if there is a `fan_in`.
    pub(super) const fn windowed(
        input: Shape,
        window: Window,
        channels: usize,
        fan_in: Option<usize>,
    ) -> Result<Self, Cause> {
        let Window { size, stride, dilation, .. } = window;
        let dilated = dilation[0] > 1 || dilation[1] > 1;
        match (window.over(input), fan_in) {
            (Some(placed), Some(fan_in)) => Ok(Self::weighted(placed.output(channels), fan_in)),
            (Some(placed), None) => Ok(Self::new(placed.output(channels))),
            _ if has_zero(size) || has_zero(stride) || has_zero(dilation) => Err(Cause::Zero),
            _ => Err(Cause::WindowTooLarge { size, dilated, input }),
        }
    }

    pub(super) const fn broadcast(first: Shape, second: Shape) -> Result<Self, Cause> {
        match first.broadcast(second) {
            Some(shape) => Ok(Self::new(shape)),
            None => Err(Cause::Mismatch { first, second }),
        }
    }
}

const fn has_zero([rows, columns]: [usize; 2]) -> bool {
    rows == 0 || columns == 0
}
