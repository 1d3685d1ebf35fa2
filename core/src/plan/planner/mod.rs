//! The planner: from a model to fused steps and their places.
//!
//! It is a `const fn`, so recipes, imports and Rust constants all get the same plan, and it never
//! runs on the chip. A plan depends only on the architecture, so retraining keeps it.

mod arena;
mod fuse;

use super::{MAX_BYTES, Plan, Step, Tensor};
use crate::model::{Cause, Element, Format, Model, ModelError, Shape};
use crate::numbers::IoQuantisation;
use crate::ops::{Constant, Conv, Hash, StepKind};

const NO_TENSOR: Tensor = Tensor { shape: Shape::vector(0), element: Element::I8, offset: 0 };

#[doc(hidden)]
impl Step {
    /// A placeholder for the planner to overwrite.
    pub const EMPTY: Self = Self {
        kind: StepKind::Constant(Constant),
        input: NO_TENSOR,
        output: NO_TENSOR,
        scratch: 0,
        parameters: 0,
        layer: 0,
        last_layer: 0,
        live_bytes: 0,
    };
}

#[doc(hidden)]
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
        plan.parameter_bytes = size_of::<IoQuantisation>();
        let mut index = 0;
        while index < steps.len() {
            let step = &mut steps[index];
            let needs = step.needs();
            step.parameters = plan.parameter_bytes;
            plan.parameter_bytes = plan.parameter_bytes.saturating_add(needs.parameter_bytes());
            plan.kernels = plan.kernels.with(needs.kernel);
            if plan.parameter_bytes > MAX_BYTES || needs.scratch_bytes() > MAX_BYTES {
                return Err(model.error(step.layer, Cause::TooLarge));
            }
            index += 1;
        }
        match arena::place(&mut plan, steps) {
            Ok(()) => Ok(plan),
            Err(layer) => Err(model.error(layer, Cause::TooLarge)),
        }
    }

    /// A 64-bit hash of everything that decides what the steps compute and where their data lies.
    pub const fn fingerprint(&self, mut steps: &[Step]) -> u64 {
        let mut hash = Hash::START.tensor(&self.input).tensor(&self.logits).tensor(&self.output);
        hash = hash.numbers(&[self.arena_bytes, self.parameter_bytes]);
        while let [step, rest @ ..] = steps {
            hash = step.kind.add_to(hash.tensor(&step.input).tensor(&step.output));
            hash = hash.numbers(&[step.scratch, step.parameters]);
            steps = rest;
        }
        hash.0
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
        if let StepKind::Conv(Conv { format: Format::Int8, batched, .. }) = &mut step.kind {
            *batched = true;
            let room = largest + SPARE_BYTES - step.input.bytes() - step.output.bytes();
            if step.needs().scratch_bytes() <= room {
                steps[index] = step;
            }
        }
    }
}

/// A plan with room for `LAYERS` steps, for use as a constant.
#[doc(hidden)]
pub struct Planned<const LAYERS: usize> {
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
