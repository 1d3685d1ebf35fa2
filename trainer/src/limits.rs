//! Bounds on the memory and time that an input can ask for. `docs/limits.md` lists them all.

use std::io;

use motenet_core::plan::{Plan, Step};

use crate::memory::{afford, no_memory};
use crate::table::grouped;
use crate::{Error, Result};

/// The most memory that one data set's values, or a model's answers to them, may take.
const MAX_DATA_BYTES: usize = 2 << 30;
/// The most samples in a data set, or rows in a table.
pub const MAX_SAMPLES: usize = 20_000_000;
pub const MAX_OUTPUTS: usize = 1 << 20;
const MAX_ARENA_BYTES: usize = 64 << 20;
/// The most products and comparisons in one inference.
const MAX_OPERATIONS: usize = 4_000_000_000;
/// What labelling and splitting take for each sample.
const BYTES_TO_SPLIT: usize = 80;
pub const SMALLER: &str = "use fewer units or filters, smaller windows, or a smaller input";

/// Makes room for `more` values, or says why there is none.
pub fn reserve<T>(values: &mut Vec<T>, more: usize) -> io::Result<()> {
    let bytes = values.len().saturating_add(more).saturating_mul(size_of::<T>());
    check_bytes(bytes)?;
    values.try_reserve(more).map_err(|_| no_memory(bytes))
}

pub fn check_bytes(bytes: usize) -> io::Result<()> {
    if bytes > MAX_DATA_BYTES {
        let cause = format!("its values need more than the limit of {} GiB", MAX_DATA_BYTES >> 30);
        return Err(io::Error::other(cause));
    }
    Ok(())
}

pub fn check_samples(samples: usize) -> io::Result<()> {
    if samples > MAX_SAMPLES {
        let limit = grouped(MAX_SAMPLES);
        return Err(io::Error::other(format!("it passes the limit of {limit} samples or rows")));
    }
    afford(samples * BYTES_TO_SPLIT)
}

/// Checks that a model's answers to so many samples can be held: its outputs and logits, as floats.
pub fn check_answers(plan: &Plan, samples: usize) -> Result<()> {
    let values = samples.saturating_mul(plan.output.values() + plan.logits.values());
    let bytes = values.saturating_mul(2 * size_of::<f32>());
    check_bytes(bytes).and_then(|()| afford(bytes)).map_err(|error| too_many(samples, error))
}

/// Zeros for the input tensors of so many samples, if they and their answers can be held.
pub fn input_tensors(plan: &Plan, samples: usize) -> Result<Vec<u8>> {
    let mut tensors = Vec::new();
    let bytes = samples.saturating_mul(plan.input.bytes());
    reserve(&mut tensors, bytes).map_err(|error| too_many(samples, error))?;
    check_answers(plan, samples)?;
    tensors.resize(bytes, 0);
    Ok(tensors)
}

fn too_many(samples: usize, error: io::Error) -> Error {
    Error::new(format!("the model cannot be run on {} samples: {error}", grouped(samples)))
        .fix("give it fewer at a time")
}

/// Checks that one inference takes no more memory and time than the limits allow.
pub fn check_model(plan: &Plan, steps: impl IntoIterator<Item = Step>) -> Result<()> {
    let operations = steps.into_iter().map(|step| operations(&step)).fold(0, usize::saturating_add);
    let needs = [
        (plan.arena_bytes, MAX_ARENA_BYTES, "bytes of arena"),
        (plan.output.values().max(plan.logits.values()), MAX_OUTPUTS, "outputs"),
        (operations, MAX_OPERATIONS, "operations an inference"),
    ];
    if let Some((needed, limit, unit)) = needs.iter().find(|(needed, limit, _)| needed > limit) {
        let needed = grouped(*needed);
        let cause = format!("the model has {needed} {unit}, and the limit is {}", grouped(*limit));
        return Err(Error::new(cause).fix(SMALLER));
    }
    Ok(())
}

/// About how many products and comparisons a step makes.
pub fn operations(step: &Step) -> usize {
    step.needs().terms.saturating_mul(step.output.values()).max(step.input.shape.values())
}
