//! Gives each buffer a place in the arena, reusing the places of those that are no longer read.
//!
//! Buffers go in the order that they are written, each as near to either end of the arena as it
//! can. A chain of layers thus alternates between the ends, and needs no more than its largest step.

use crate::model::MAX_LAYERS;
use crate::numbers::word_aligned;
use crate::plan::{MAX_BYTES, Plan, Step, Tensor};

#[derive(Clone, Copy)]
struct Buffer {
    bytes: usize,
    /// The last step that needs it.
    until: usize,
    offset: usize,
}

/// Buffer 0 is the model's input, and buffer `n` the output of the `n`th step.
type Places = [Buffer; MAX_LAYERS + 1];

/// Replaces the buffer numbers in the tensors' offsets with places. Fails with the index of the
/// layer at which the arena passes its limit.
pub const fn place(plan: &mut Plan, steps: &mut [Step]) -> Result<(), usize> {
    let mut buffers = lifetimes(plan, steps);
    let mut capacity = buffers[0].bytes;
    // The first attempts raise the capacity to the most that is live at once. Branches can leave
    // gaps that are too small to use, and need a little more.
    while let Err(index) = attempt(steps, &mut buffers, capacity) {
        let live_bytes = steps[index].live_bytes;
        let a_little_more = word_aligned(capacity + capacity / 64 + 1);
        capacity = if live_bytes > capacity { live_bytes } else { a_little_more };
        if capacity > MAX_BYTES {
            return Err(steps[index].layer);
        }
    }
    plan.arena_bytes = capacity;
    settle(&mut plan.input, &buffers);
    settle(&mut plan.logits, &buffers);
    settle(&mut plan.output, &buffers);
    let mut index = 0;
    while index < steps.len() {
        let Step { kind, input, output, .. } = &mut steps[index];
        if let Some(other) = kind.other_mut() {
            settle(other, &buffers);
        }
        settle(input, &buffers);
        settle(output, &buffers);
        index += 1;
    }
    Ok(())
}

const fn settle(tensor: &mut Tensor, buffers: &Places) {
    tensor.offset = buffers[tensor.offset].offset;
}

const fn lifetimes(plan: &Plan, steps: &[Step]) -> Places {
    let input = Buffer { bytes: word_aligned(plan.input.bytes()), until: 0, offset: 0 };
    let (mut buffers, mut index) = ([input; MAX_LAYERS + 1], 0);
    while index < steps.len() {
        let step = &steps[index];
        buffers[index + 1] =
            Buffer { bytes: word_aligned(step.output.bytes()), until: index, offset: 0 };
        if step.needs().reads_input {
            buffers[step.input.offset].until = index;
        }
        if let Some(other) = step.other() {
            buffers[other.offset].until = index;
        }
        index += 1;
    }
    buffers[plan.logits.offset].until = steps.len();
    buffers[plan.output.offset].until = steps.len();
    buffers
}

/// Places everything within `capacity`, or gives the index of the step that finds no room.
const fn attempt(steps: &mut [Step], buffers: &mut Places, capacity: usize) -> Result<(), usize> {
    let mut live = Live { buffers: [buffers[0]; MAX_LAYERS + 2], count: 1 };
    let mut index = 0;
    while index < steps.len() {
        let step = &mut steps[index];
        let (input, output) = (buffers[step.input.offset], &mut buffers[index + 1]);
        let needs = step.needs();
        let shared = matches!(step.other(), Some(other) if other.offset == step.input.offset);
        let in_place = needs.in_place
            && !shared
            && input.until == index
            && step.input.bytes() == step.output.bytes();
        let fresh_bytes = if in_place { 0 } else { output.bytes };
        step.live_bytes =
            live.bytes().saturating_add(fresh_bytes).saturating_add(needs.scratch_bytes());
        output.offset = match live.room(fresh_bytes, capacity) {
            _ if in_place => input.offset,
            Some(offset) => offset,
            None => return Err(index),
        };
        live.buffers[live.count] = *output;
        live.count += 1;
        let Some(scratch) = live.room(needs.scratch_bytes(), capacity) else { return Err(index) };
        step.scratch = scratch;
        index += 1;
        live.keep_until(index);
    }
    Ok(())
}

/// The buffers that hold something still to be read.
struct Live {
    buffers: [Buffer; MAX_LAYERS + 2],
    count: usize,
}

impl Live {
    const fn bytes(&self) -> usize {
        let (mut bytes, mut index) = (0, 0);
        while index < self.count {
            bytes += self.buffers[index].bytes;
            index += 1;
        }
        bytes
    }

    const fn keep_until(&mut self, step: usize) {
        let mut index = 0;
        while index < self.count {
            if self.buffers[index].until < step {
                self.count -= 1;
                self.buffers[index] = self.buffers[self.count];
            } else {
                index += 1;
            }
        }
    }

    /// The free place for `bytes` that is nearest to an end of the arena.
    const fn room(&self, bytes: usize, capacity: usize) -> Option<usize> {
        let Some(highest) = capacity.checked_sub(bytes) else { return None };
        let mut low = 0;
        while let Some(blocker) = self.overlapping(low, bytes) {
            low = blocker.offset + blocker.bytes;
        }
        if low > highest {
            return None;
        }
        // There is room at `low`, so this stops there at the latest.
        let mut high = highest;
        while let Some(blocker) = self.overlapping(high, bytes) {
            high = blocker.offset - bytes;
        }
        Some(if low <= highest - high { low } else { high })
    }

    const fn overlapping(&self, offset: usize, bytes: usize) -> Option<Buffer> {
        let mut index = 0;
        while index < self.count {
            let buffer = self.buffers[index];
            if offset < buffer.offset + buffer.bytes && buffer.offset < offset + bytes {
                return Some(buffer);
            }
            index += 1;
        }
        None
    }
}
