//! Checks a plan that did not come from the planner. Kernels rely on what is checked here.

use super::{MAX_BYTES, Plan, Step, Tensor, Work, word_aligned};
use crate::file::parameters::Edges;
use crate::model::{Element, Format, MAX_LAYERS, MAX_SIDE, MAX_VALUES, Shape, Sweep, Walk};

impl Plan {
    /// Whether the plan's own sizes and tensors make sense.
    pub const fn is_sound(&self) -> bool {
        self.arena_bytes <= MAX_BYTES
            && self.arena_bytes.is_multiple_of(4)
            && self.parameter_bytes <= MAX_BYTES
            && self.parameter_bytes >= size_of::<Edges>()
            && self.parameter_bytes.is_multiple_of(4)
            && self.steps <= MAX_LAYERS
            && self.holds(&self.input)
            && self.holds(&self.logits)
            && self.holds(&self.output)
    }

    /// Whether `step` is safe to run within this plan's arena and parameters.
    pub const fn admits(&self, step: &Step) -> bool {
        let reads = match (&step.work, step.other()) {
            (Work::Constant, _) => true,
            (_, Some(other)) => self.holds(&step.input) && self.holds(other),
            (_, None) => self.holds(&step.input),
        };
        reads
            && self.holds(&step.output)
            && shapes_agree(step)
            && elements_agree(step)
            && self.kernels.contains(step.kernel())
            && within(step.scratch, step.scratch_bytes(), self.arena_bytes)
            && within(step.parameters, step.parameter_bytes(), self.parameter_bytes)
            && writes_apart(step)
    }

    const fn holds(&self, tensor: &Tensor) -> bool {
        matches!(tensor.shape.values(), 1..=MAX_VALUES)
            && within(tensor.offset, tensor.bytes(), self.arena_bytes)
    }
}

const fn within(offset: usize, bytes: usize, total: usize) -> bool {
    offset.is_multiple_of(4) && offset.saturating_add(bytes) <= total
}

const fn apart(tensor: &Tensor, offset: usize, bytes: usize) -> bool {
    let end = tensor.offset + word_aligned(tensor.bytes());
    bytes == 0 || offset + bytes <= tensor.offset || end <= offset
}

const fn writes_apart(step: &Step) -> bool {
    let Step { input, output, scratch, .. } = step;
    let in_place =
        step.works_in_place() && input.offset == output.offset && input.bytes() == output.bytes();
    matches!(step.work, Work::Constant)
        || (in_place || apart(input, output.offset, output.bytes()))
            && !matches!(step.other(), Some(other) if !apart(other, output.offset, output.bytes()))
            && apart(input, *scratch, step.scratch_bytes())
            && apart(output, *scratch, step.scratch_bytes())
}

const fn elements_agree(step: &Step) -> bool {
    use Element::{F32, I8, U8};
    let (input, output) = (step.input.element, step.output.element);
    match step.work {
        Work::Dense { format } | Work::Conv { format, .. }
            if matches!(format, Format::F32) != step.is_float() =>
        {
            false
        }
        Work::Quantise => matches!((input, output), (F32, I8 | U8)),
        Work::Dequantise => matches!((input, output), (I8 | U8, F32)),
        Work::Lookup => matches!((input, output), (I8 | U8, I8 | U8)),
        Work::Leaky | Work::Tanh | Work::Sigmoid => step.is_float(),
        _ => {
            matches!((input, output), (I8, I8) | (F32, F32))
                && !matches!(step.other(), Some(other) if !other.element.equals(input))
        }
    }
}

const fn shapes_agree(step: &Step) -> bool {
    let (input, output) = (step.input.shape, step.output.shape);
    match &step.work {
        Work::Dense { .. } => output.positions() == 1,
        Work::Conv { walk, pool, .. } => walks(walk, *pool, output),
        Work::Depthwise { walk } => {
            walks(walk, [1, 1], output) && output.channels.is_multiple_of(input.channels)
        }
        Work::MaxPool { walk } | Work::AveragePool { walk } => {
            walks(walk, [1, 1], output) && output.channels == input.channels
        }
        Work::Mean => output.values() == input.height * input.channels,
        Work::Add { other } | Work::Multiply { other } => {
            matches!(input.broadcast(other.shape), Some(shape) if shape.equals(output))
        }
        Work::Concat { other } => {
            other.shape.height == input.height
                && output.values() == input.values() + other.shape.values()
        }
        Work::Pad { before } => {
            before[0].saturating_add(input.height) <= output.height
                && before[1].saturating_add(input.width) <= output.width
                && before[2].saturating_add(input.channels) <= output.channels
        }
        Work::Constant => true,
        _ => input.equals(output),
    }
}

const fn walks(walk: &Walk, pool: [usize; 2], output: Shape) -> bool {
    sweeps(&walk.rows, pool[0], output.height) && sweeps(&walk.columns, pool[1], output.width)
}

/// The limits keep every position that a window can name far from overflow on a 32-bit core.
const fn sweeps(sweep: &Sweep, pool: usize, outputs: usize) -> bool {
    const REACH: usize = 4 * MAX_SIDE;
    matches!(sweep.size.saturating_mul(sweep.dilation), 1..=REACH)
        && matches!(sweep.outputs.saturating_mul(sweep.stride), 1..=REACH)
        && sweep.before <= MAX_SIDE
        && pool > 0
        && pool.saturating_mul(outputs) <= sweep.outputs
}
