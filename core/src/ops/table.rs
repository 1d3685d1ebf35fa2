//! The table of operators, and all that follows from it.

use super::activation::*;
#[cfg(not(slim))]
use super::hash::{Field, Hash};
use super::prelude::*;
use crate::kernel::Kernels;

// A row is the operator's file, its layer with that layer's effect, and its steps. A step has its
// number in the model file, and its fields in the order that the fingerprint takes them. Activations
// take numbers too, so `docs/format.md` has the whole list. The planner knows a second input by its name,
// `with` in a layer and `other` in a step, and a layer's window by the name `window`.
operators! {
    /// Connects every input value to each of `units` outputs. Weights are `[input value][unit]`.
    dense: Dense { units: usize } Computes, step 0 Dense { format };
    /// Convolution. Weights are `[row][column][input channel][filter]`.
    conv: Conv { filters: usize, window: Window } Computes, step 1 Conv { format, batched, geometry, pool };
    /// Convolves each channel alone. Weights are `[row][column][input channel][multiplier]`.
    depthwise: Depthwise { multiplier: usize, window: Window } Computes, step 2 Depthwise { geometry };
    /// The largest value in each window.
    max_pool: MaxPool { window: Window } Moves, step 3 MaxPool { geometry };
    /// The mean of each window's positions that lie inside the input.
    average_pool: AveragePool { window: Window } Moves, step 4 AveragePool { geometry };
    /// The mean along an axis, which keeps a size of 1, or over all positions if there is none.
    mean: Mean { axis: Option<Axis> } Computes, step 5 Mean {};
    /// Adds tensor `with`. Either operand repeats along the axes where its size is 1.
    add: Add { with: usize } Computes, step 6 Add { other };
    /// Multiplies by tensor `with`. Either operand repeats along the axes where its size is 1.
    multiply: Multiply { with: usize } Computes, step 7 Multiply { other };
    /// Appends tensor `with` along an axis.
    concat: Concat { with: usize, axis: Axis } Moves, step 8 Concat { other };
    /// Surrounds the input with zeros. Both arrays are `[height, width, channels]`.
    pad: Pad { before: [usize; 3], after: [usize; 3] } Moves, step 9 Pad { before };
    /// A stored tensor, whose values are the layer's weights.
    constant: Constant { shape: Shape } Ignores, step 10 Constant {};
    /// Replaces each int8 by its entry among the layer's 256 weights, which count from 0 to -1.
    lookup: Lookup Computes, step 11 Lookup {};
    /// A function of each value.
    activation: Activation(function: Activation) Computes, step 12 Leaky {};
    /// Turns the channels of each position into probabilities.
    softmax: Softmax { beta: f32 } Computes, step 15 Softmax {};
    /// Quantises, dequantises or requantises.
    convert: Convert { to: Element } Converts, step 16 Quantise {}, step 17 Dequantise {};
    /// The same values in another shape.
    #[cfg(not(slim))]
    reshape: Reshape { shape: Shape } Keeps;
    /// Zeroes this fraction of its values during training.
    #[cfg(not(slim))]
    dropout: Dropout { rate: f32 } Keeps;
    /// Standardises each channel over the batch, then applies a learnt gain and bias.
    #[cfg(not(slim))]
    batch_norm: BatchNorm Computes;
}

#[cfg(not(slim))]
impl Op {
    /// The name that recipes and messages use.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Mean { axis: None } => "global_average_pool",
            Self::Activation(activation) => activation.name(),
            _ => self.file(),
        }
    }

    /// The operation's window, if it has one.
    pub const fn window(mut self) -> Option<Window> {
        self.window_mut().copied()
    }
}

impl StepKind {
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, output: &Tensor) -> Needs {
        each_step!(self, |step| step.needs(input, output))
    }

    /// Whether it is safe to run on tensors that lie in the arena.
    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        each_step!(self, |step| step.check(input, output))
    }

    #[inline(always)]
    pub(crate) fn run<F: Build>(&self, call: &mut Call) {
        each_step!(self, |step| step.run::<F>(call))
    }
}

#[cfg(not(slim))]
impl Serialize for StepKind {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        each_step!(self, |step| (self.number(), step).serialize(to))
    }
}

impl Kernel {
    /// What to call it in messages.
    pub fn name(self) -> &'static str {
        let known = KERNELS.iter().copied().flatten().find(|(bit, _)| *bit == self.0);
        known.map_or("a kernel of a newer motenet", |(_, name)| name)
    }
}

impl Kernels {
    /// Every kernel.
    pub const ALL: Self = {
        let mut all = Self::NONE;
        let mut files = KERNELS;
        while let [file, later @ ..] = files {
            let mut kernels = *file;
            while let [(bit, _), rest @ ..] = kernels {
                assert!(!all.contains(Kernel(*bit)), "two kernels have the same bit");
                all = all.with(Kernel(*bit));
                kernels = rest;
            }
            files = later;
        }
        all
    };
}
