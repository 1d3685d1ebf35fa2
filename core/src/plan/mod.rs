//! A model as steps, with every tensor placed in one arena.

#[cfg(not(slim))]
mod planner;
mod step;

#[cfg(not(slim))]
pub use planner::Planned;
use serde::{Deserialize, Serialize};
pub use step::Step;

pub use crate::kernel::{Kernel, Kernels, Tensor};
use crate::model::{MAX_LAYERS, MAX_VALUES};
use crate::numbers::IoQuantisation;

/// The largest arena, and the most bytes of parameters, that a plan may have.
const MAX_BYTES: usize = 1 << 29;

/// What a model's steps need and give, taken together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// Where the caller puts a sample. Running the model overwrites it.
    pub input: Tensor,
    /// The input of the final softmax, or the output if there is none.
    pub logits: Tensor,
    /// Where the result is.
    pub output: Tensor,
    /// How many steps there are.
    pub steps: usize,
    /// The size of the arena, scratch included: a multiple of 4.
    pub arena_bytes: usize,
    /// The size of the weights and everything else that retraining changes.
    pub parameter_bytes: usize,
    /// The kernels that the steps use.
    pub kernels: Kernels,
}

impl Plan {
    /// Whether fixed firmware compiles its steps one by one. A small dense layer spends a third of
    /// its time finding its buffers, which that turns into constants. Beside a convolution the gain
    /// is too small to pay for the code.
    #[doc(hidden)]
    pub const fn is_unrolled(&self) -> bool {
        let simple = Kernels::NONE.with(Kernel::Dense).with(Kernel::Lookup).with(Kernel::Softmax);
        self.kernels.without(simple).0 == 0 && matches!(self.steps, 2..=4)
    }

    /// Whether the plan's own sizes and tensors make sense.
    pub(crate) const fn is_sound(&self) -> bool {
        self.arena_bytes <= MAX_BYTES
            && self.arena_bytes.is_multiple_of(4)
            && self.parameter_bytes <= MAX_BYTES
            && self.parameter_bytes >= size_of::<IoQuantisation>()
            && self.parameter_bytes.is_multiple_of(4)
            && self.steps <= MAX_LAYERS
            && self.holds(&self.input)
            && self.holds(&self.logits)
            && self.holds(&self.output)
    }

    /// Whether `step` is safe to run within this plan's arena and parameters.
    pub(crate) const fn admits(&self, step: &Step) -> bool {
        let needs = step.needs();
        (!needs.reads_input || self.holds(&step.input))
            && !matches!(step.other(), Some(other) if !self.holds(&other))
            && self.holds(&step.output)
            && step.kind.check(&step.input, &step.output)
            && self.kernels.contains(needs.kernel)
            && within(step.scratch, needs.scratch_bytes(), self.arena_bytes)
            && within(step.parameters, needs.parameter_bytes(), self.parameter_bytes)
            && step.writes_apart(&needs)
    }

    const fn holds(&self, tensor: &Tensor) -> bool {
        matches!(tensor.shape.values(), 1..=MAX_VALUES)
            && within(tensor.offset, tensor.bytes(), self.arena_bytes)
    }
}

const fn within(offset: usize, bytes: usize, total: usize) -> bool {
    offset.is_multiple_of(4) && offset.saturating_add(bytes) <= total
}
