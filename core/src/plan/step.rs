//! One step of a plan, and the memory that it needs.

use serde::{Deserialize, Serialize};

use super::Kernel;
use crate::file::{parameters, weights};
use crate::model::{Element, Format, Shape, Walk};

/// A tensor's place in the arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tensor {
    /// Its shape.
    pub shape: Shape,
    /// The type of its values.
    pub element: Element,
    /// Its first byte, a multiple of 4.
    pub offset: usize,
}

impl Tensor {
    pub(crate) const EMPTY: Self =
        Self { shape: Shape::vector(0), element: Element::I8, offset: 0 };

    /// The size of its values.
    pub const fn bytes(&self) -> usize {
        self.shape.values().saturating_mul(self.element.bytes())
    }

    /// How many values it holds. In a plan that was checked, this cannot overflow.
    #[inline(always)]
    pub const fn values(&self) -> usize {
        self.shape.height * self.shape.width * self.shape.channels
    }

    /// The indices of the arena's words that hold it.
    #[inline(always)]
    pub(crate) const fn words(&self) -> core::ops::Range<usize> {
        self.offset / 4..self.range().end.div_ceil(4)
    }

    /// Its bytes' indices in the arena.
    #[inline(always)]
    pub const fn range(&self) -> core::ops::Range<usize> {
        self.offset..self.offset + self.values() * self.element.bytes()
    }
}

/// One call of a kernel: a layer, and any that were fused into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// What it computes.
    pub work: Work,
    /// What it reads.
    pub input: Tensor,
    /// What it writes.
    pub output: Tensor,
    /// Where its scratch starts in the arena.
    pub scratch: usize,
    /// Where its parameters start among the file's.
    pub parameters: usize,
    /// The index of the layer that it computes, and whose weights it holds.
    pub layer: usize,
    /// The index of the last layer fused into it, whose output it writes.
    pub last_layer: usize,
    /// The arena bytes in use while it runs.
    pub live_bytes: usize,
}

/// What a step computes. The model file stores variants by position, so add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Work {
    /// A fully connected layer.
    Dense { format: Format },
    /// A convolution, of which only the largest value in each `pool` of positions is kept.
    /// `batched` int8 ones work on [`LANES`](super::LANES) positions at once, which is faster and takes more scratch.
    Conv { format: Format, walk: Walk, pool: [usize; 2], batched: bool },
    /// A depthwise convolution, or a batch norm that had no layer to fold into.
    Depthwise { walk: Walk },
    /// The largest value in each window.
    MaxPool { walk: Walk },
    /// The mean of each window.
    AveragePool { walk: Walk },
    /// The mean along the width of the input, which the planner reshapes to suit.
    Mean,
    /// The sum with another tensor.
    Add { other: Tensor },
    /// The product with another tensor.
    Multiply { other: Tensor },
    /// Joins each row of the input with that of another tensor. The planner reshapes both to suit.
    Concat { other: Tensor },
    /// Places the input at `[row, column, channel]` in a tensor of zeros.
    Pad { before: [usize; 3] },
    /// Copies a stored tensor.
    Constant,
    /// Any function from bytes to bytes, as a table.
    Lookup,
    /// Multiplies negative floats by a slope.
    Leaky,
    /// The hyperbolic tangent of floats.
    Tanh,
    /// The logistic function of floats.
    Sigmoid,
    /// Turns the channels of each position into probabilities.
    Softmax,
    /// From floats to integers.
    Quantise,
    /// From integers to floats.
    Dequantise,
}

/// Rounds up to whole words, saturating so that absurd sizes fail a bounds check.
pub(crate) const fn word_aligned(bytes: usize) -> usize {
    bytes.saturating_add(3) & !3
}

impl Step {
    /// A placeholder for the planner to overwrite.
    pub const EMPTY: Self = Self {
        work: Work::Constant,
        input: Tensor::EMPTY,
        output: Tensor::EMPTY,
        scratch: 0,
        parameters: 0,
        layer: 0,
        last_layer: 0,
        live_bytes: 0,
    };

    /// What to call it in tables and messages.
    pub const fn name(&self) -> &'static str {
        match self.work {
            Work::Dense { .. } => "dense",
            Work::Conv { pool: [1, 1], .. } => "conv",
            Work::Conv { .. } => "conv+max_pool",
            Work::Depthwise { .. } => "depthwise",
            Work::MaxPool { .. } => "max_pool",
            Work::AveragePool { .. } => "average_pool",
            Work::Mean => "mean",
            Work::Add { .. } => "add",
            Work::Multiply { .. } => "multiply",
            Work::Concat { .. } => "concat",
            Work::Pad { .. } => "pad",
            Work::Constant => "constant",
            Work::Lookup => "lookup",
            Work::Leaky => "relu",
            Work::Tanh => "tanh",
            Work::Sigmoid => "sigmoid",
            Work::Softmax => "softmax",
            Work::Quantise => "quantise",
            Work::Dequantise => "dequantise",
        }
    }

    /// The code that runs it.
    #[inline(always)]
    pub const fn kernel(&self) -> Kernel {
        let float = self.is_float();
        match self.work {
            Work::Dense { .. } | Work::Conv { .. } | Work::Depthwise { .. } if float => {
                Kernel::FloatProduct
            }
            Work::MaxPool { .. } | Work::AveragePool { .. } | Work::Mean if float => {
                Kernel::FloatPool
            }
            Work::Add { .. } | Work::Multiply { .. } | Work::Leaky if float => {
                Kernel::FloatArithmetic
            }
            Work::Softmax if float => Kernel::FloatSoftmax,
            Work::Dense { format: Format::Int8 } => Kernel::Dense,
            Work::Conv { format: Format::Int8, .. } => Kernel::Conv,
            Work::Dense { format } | Work::Conv { format, .. } => match format {
                Format::Int4 => Kernel::Int4,
                _ => Kernel::Ternary,
            },
            Work::Depthwise { .. } => Kernel::Depthwise,
            Work::MaxPool { .. } => Kernel::MaxPool,
            Work::AveragePool { .. } => Kernel::AveragePool,
            Work::Mean => Kernel::Mean,
            Work::Add { .. } => Kernel::Add,
            Work::Multiply { .. } => Kernel::Multiply,
            Work::Concat { .. } | Work::Pad { .. } | Work::Constant => Kernel::Copy,
            Work::Lookup => Kernel::Lookup,
            Work::Leaky => Kernel::FloatArithmetic,
            Work::Tanh => Kernel::FloatTanh,
            Work::Sigmoid => Kernel::FloatSigmoid,
            Work::Softmax => Kernel::Softmax,
            Work::Quantise | Work::Dequantise => Kernel::Convert,
        }
    }

    /// Whether it both reads and writes floats.
    pub const fn is_float(&self) -> bool {
        matches!((self.input.element, self.output.element), (Element::F32, Element::F32))
    }

    /// The second tensor that it reads, if it has one.
    pub const fn other(&self) -> Option<&Tensor> {
        match &self.work {
            Work::Add { other } | Work::Multiply { other } | Work::Concat { other } => Some(other),
            _ => None,
        }
    }

    /// Whether its output may take the place of an input of the same size.
    pub const fn works_in_place(&self) -> bool {
        use Work::{Add, Leaky, Lookup, Multiply, Sigmoid, Tanh};
        matches!(self.work, Add { .. } | Multiply { .. } | Lookup | Leaky | Tanh | Sigmoid)
    }

    /// The products in each output's sum; 0 for steps without weights.
    pub const fn fan_in(&self) -> usize {
        match &self.work {
            Work::Dense { .. } => self.input.shape.values(),
            Work::Conv { walk, .. } => walk.taps().saturating_mul(self.input.shape.channels),
            Work::Depthwise { walk } => walk.taps(),
            _ => 0,
        }
    }

    /// Multiply-accumulates, counting padding and zeros.
    pub const fn macs(&self) -> u64 {
        let pooled = match self.work {
            Work::Conv { pool, .. } => pool[0] as u64 * pool[1] as u64,
            _ => 1,
        };
        (self.fan_in() as u64 * self.output.shape.values() as u64).saturating_mul(pooled)
    }

    /// How its weights are stored; `None` if it has none.
    pub const fn format(&self) -> Option<Format> {
        match self.work {
            Work::Dense { format } | Work::Conv { format, .. } => Some(format),
            Work::Depthwise { .. } if self.is_float() => Some(Format::F32),
            Work::Depthwise { .. } => Some(Format::Int8),
            _ => None,
        }
    }

    /// The size of its weights alone.
    pub const fn weight_bytes(&self) -> usize {
        weights::bytes(self)
    }

    /// The size of all that the file stores for it.
    pub const fn parameter_bytes(&self) -> usize {
        parameters::bytes(self)
    }
}
