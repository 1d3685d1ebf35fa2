//! The planner: from a model to fused steps, with every tensor placed in one arena.
//!
//! It is a `const fn`, so recipes, imports and Rust constants all get the same plan, and it never
//! runs on the chip. A plan depends only on the architecture, so retraining keeps it.

mod arena;
mod check;
mod fingerprint;
mod fuse;
mod kernels;
mod scratch;
mod step;

pub use kernels::{Kernel, Kernels};
pub(crate) use scratch::Scratch;
pub use scratch::{DENSE_CHUNK, LANES};
pub(crate) use step::word_aligned;
pub use step::{Step, Tensor, Work};

use serde::{Deserialize, Serialize};

use crate::file::parameters;
use crate::model::{Cause, Format, Model, ModelError};

/// The largest arena, and the most bytes of parameters, that a plan may have.
pub const MAX_BYTES: usize = 1 << 29;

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
    /// Plans `model`, writing its steps to the start of `steps`.
    ///
    /// # Panics
    /// If `steps` has less room than the model has layers.
    pub const fn new(model: &Model, steps: &mut [Step]) -> Result<Self, ModelError> {
        let mut plan = match fuse::steps(model, steps) {
            Ok(plan) => plan,
            Err(error) => return Err(error),
        };
        let (steps, _) = steps.split_at_mut(plan.steps);
        batch_convolutions(steps);
        plan.parameter_bytes = size_of::<parameters::Edges>();
        let mut index = 0;
        while index < steps.len() {
            let step = &mut steps[index];
            step.parameters = plan.parameter_bytes;
            plan.parameter_bytes = plan.parameter_bytes.saturating_add(step.parameter_bytes());
            plan.kernels = plan.kernels.with(step.kernel());
            if plan.parameter_bytes > MAX_BYTES || step.scratch_bytes() > MAX_BYTES {
                return Err(model.error(step.layer, Cause::TooLarge));
            }
            index += 1;
        }
        match arena::place(&mut plan, steps) {
            Ok(()) => Ok(plan),
            Err(layer) => Err(model.error(layer, Cause::TooLarge)),
        }
    }
}

/// Batches each int8 convolution, unless its scratch would grow the arena by more than 4 KB.
const fn batch_convolutions(steps: &mut [Step]) {
    const SPARE_BYTES: usize = 4096;
    let (mut largest, mut index) = (0, 0);
    while index < steps.len() {
        let tensors = steps[index].input.bytes() + steps[index].output.bytes();
        largest = if tensors > largest { tensors } else { largest };
        index += 1;
    }
    while index > 0 {
        index -= 1;
        let mut step = steps[index];
        if let Work::Conv { format: Format::Int8, batched, .. } = &mut step.work {
            *batched = true;
            if step.scratch_bytes()
                <= largest + SPARE_BYTES - step.input.bytes() - step.output.bytes()
            {
                steps[index] = step;
            }
        }
    }
}

/// A plan with room for `LAYERS` steps, for use as a constant.
pub struct Planned<const LAYERS: usize> {
    /// The plan.
    pub plan: Plan,
    steps: [Step; LAYERS],
}

impl<const LAYERS: usize> Planned<LAYERS> {
    /// Plans `model`. In a constant, a model that cannot work is a compile error that says why.
    pub const fn new(model: &Model) -> Self {
        let mut steps = [Step::EMPTY; LAYERS];
        match Plan::new(model, &mut steps) {
            Ok(plan) => Self { plan, steps },
            Err(error) => error.fail(),
        }
    }

    /// The plan's `STEPS` steps, without the unused room.
    pub const fn steps<const STEPS: usize>(&self) -> [Step; STEPS] {
        *self.steps.first_chunk().expect("a plan has no more steps than layers")
    }
}
