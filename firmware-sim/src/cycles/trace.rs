//! Reads QEMU's `in_asm,exec,nochain` log as it is written, and adds up the cost between marks.
//!
//! ```text
//! IN: name                                      a block is listed once, before it first runs
//! 0x0000000a:  3a01       subs     r2, #1
//! 0x0000000c:  d1fd       bne      #0xa
//!
//! 0x0000000a:                                   or so, by a QEMU without a disassembler
//! OBJD-T: 013afdd1
//!
//! Trace 0: 0x7fa5380002c0 [00800400/0000000a/00000510/ff000200] name      and each time it runs
//! ```
//!
//! A listing says only how far its block reaches. The instructions come from the firmware itself.

use std::collections::HashMap;
use std::iter::Sum;
use std::ops::{Add, Range};

use serde::Serialize;

use super::{Clock, Instruction, Kind};
use crate::Pipeline;

/// The work that some code did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Cost {
    /// Instructions run, counting those whose condition failed.
    pub instructions: u64,
    /// An estimate of the cycles.
    pub cycles: u64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let instructions = self.instructions + other.instructions;
        Self { instructions, cycles: self.cycles + other.cycles }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

impl Cost {
    /// The rounded mean, if this is the sum of so many runs.
    pub(crate) fn mean(self, runs: usize) -> Self {
        let mean = |sum: u64| (sum + runs as u64 / 2) / runs as u64;
        Self { instructions: mean(self.instructions), cycles: mean(self.cycles) }
    }
}

/// The addresses of a basic block, as QEMU translated it. It may end within its last instruction.
type Block = Range<u32>;

/// The cost of a run so far, from the log of QEMU's `-d in_asm,exec,nochain`.
pub struct Trace<'a> {
    pipeline: Pipeline,
    code_start: u32,
    code: &'a [u8],
    /// A function that the firmware calls to end an interval. Calling it counts for nothing.
    mark: Range<u32>,
    blocks: HashMap<u32, Block>,
    /// What a block costs after another, or `None` if it cannot follow that one.
    costs: HashMap<(Block, Block), Option<Cost>>,
    listing: Option<Block>,
    /// A block that is logged, but that QEMU may still say it did not run.
    announced: Option<u32>,
    /// It is empty after a mark.
    previous: Block,
    current: Cost,
    intervals: Vec<Cost>,
    lost: bool,
}

impl<'a> Trace<'a> {
    /// Follows the firmware whose `code` lies at `code_start`.
    pub fn new(pipeline: Pipeline, code_start: u32, code: &'a [u8], mark: Range<u32>) -> Self {
        Self {
            pipeline,
            code_start,
            code,
            mark,
            blocks: HashMap::new(),
            costs: HashMap::new(),
            listing: None,
            announced: None,
            previous: 0..0,
            current: Cost::default(),
            intervals: Vec::new(),
            lost: false,
        }
    }

    /// Takes the log's next line.
    pub fn read(&mut self, line: &str) {
        let hex = |digits| u32::from_str_radix(digits, 16).ok();
        let listed_address = || hex(line.strip_prefix("0x")?.split(':').next()?);
        if line.starts_with("Trace") {
            self.end_listing();
            self.run_announced();
            self.announced = line.split('/').nth(1).and_then(hex);
        } else if line.starts_with("Stopped execution") {
            self.announced = None;
        } else if line.starts_with("IN:") {
            self.end_listing();
        } else if let Some(address) = listed_address() {
            let is_bare = line.trim_end().ends_with(':');
            self.listing.get_or_insert(address..address).end = address + u32::from(!is_bare);
        } else if let Some((digits, block)) =
            line.strip_prefix("OBJD-T:").zip(self.listing.as_mut())
        {
            block.end += digits.trim().len() as u32 / 2;
        }
    }

    /// The cost of each interval that a mark ended. `None` if the log and the code disagree.
    pub fn intervals(mut self) -> Option<Vec<Cost>> {
        self.read("Trace");
        (!self.lost).then_some(self.intervals)
    }

    fn end_listing(&mut self) {
        if let Some(block) = self.listing.take() {
            // The block that was announced before this listing may be an older one at its address.
            self.run_announced();
            self.blocks.insert(block.start, block);
        }
    }

    fn run_announced(&mut self) {
        let Some(address) = self.announced.take() else { return };
        let previous = std::mem::take(&mut self.previous);
        if address == self.mark.start {
            let mut cost = std::mem::take(&mut self.current);
            let call_cycles =
                self.decode(previous.clone()).last().map_or(0, |call| call.cycles.into());
            cost.instructions = cost.instructions.saturating_sub(1);
            cost.cycles = cost.cycles.saturating_sub(call_cycles);
            self.intervals.push(cost);
        }
        if self.mark.contains(&address) {
            return;
        }
        self.previous = self.blocks.get(&address).cloned().unwrap_or_default();
        let pair = (previous, self.previous.clone());
        let cost = self.costs.get(&pair).copied().unwrap_or_else(|| {
            let cost = self.price(pair.clone());
            *self.costs.entry(pair).or_insert(cost)
        });
        self.lost |= cost.is_none() && !self.intervals.is_empty();
        self.current = self.current + cost.unwrap_or_default();
    }

    /// The cost of a block, with the jump to it and its waits for the block before.
    fn price(&self, (previous, block): (Block, Block)) -> Option<Cost> {
        let (mut clock, mut end) = (Clock::new(self.pipeline), previous.start);
        for instruction in self.decode(previous.clone()) {
            clock.issue(instruction);
            end += instruction.bytes;
        }
        let (mut start, last) = (clock.now, clock.previous);
        if end == block.start && last.kind == Kind::Return {
            start += u64::from(last.cycles - 1);
        } else if end != block.start && !previous.is_empty() {
            last.may_jump.then(|| clock.jump())?;
        }
        let instructions = self.decode(block).map(|next| clock.issue(next)).count() as u64;
        (instructions > 0).then(|| Cost { instructions, cycles: clock.now.saturating_sub(start) })
    }

    fn decode(&self, mut block: Block) -> impl Iterator<Item = Instruction> {
        std::iter::from_fn(move || {
            let code = self.code.get(block.start.wrapping_sub(self.code_start) as usize..)?;
            let byte = |index: usize| code.get(index).copied().unwrap_or(0);
            let halfword = |index| u16::from_le_bytes([byte(index), byte(index + 1)]);
            (!block.is_empty()).then(|| {
                let next = Instruction::decode(self.pipeline, halfword(0), halfword(2));
                block.start += next.bytes;
                next
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four turns of a loop, given how its block is listed.
    fn turns(pipeline: Pipeline, listing: &str) -> Option<Cost> {
        // 0: ldr r0, [r1]; subs r2, #1; bne 0; bl 10; 10: bx lr
        let code = [0x08, 0x68, 0x01, 0x3A, 0xFC, 0xD1, 0x00, 0xF0, 0x00, 0xF8, 0x70, 0x47];
        let mut trace = Trace::new(pipeline, 0, &code, 10..12);
        let log = format!(
            "IN:\n0x0a: e\nTrace [0/0a/0]\nIN:\n{listing}\n\nTrace [0/00/0]\nTrace [0/00/0]\n\
            Stopped execution of TB chain\nTrace [0/00/0]\nTrace [0/00/0]\nTrace [0/00/0]\n\
            IN:\n0x06: d\n0x08: split in two\nTrace [0/06/0]\nTrace [0/0a/0]"
        );
        log.lines().for_each(|line| trace.read(line));
        Some(trace.intervals()?[1])
    }

    #[test]
    fn a_loop_costs_its_instructions_and_its_taken_jumps_however_it_is_listed() {
        for listing in ["0x00: a\n0x02: b\n0x04: c", "0x00:  \nOBJD-T: 0868013a\nOBJD-T: fcd1"] {
            for (pipeline, jump) in [(Pipeline::CortexM0, 2), (Pipeline::CortexM0Plus, 1)] {
                let cost = Cost { instructions: 4 * 3, cycles: 4 * 4 + 3 * jump };
                assert_eq!(turns(pipeline, listing), Some(cost));
            }
        }
    }

    #[test]
    fn a_listing_that_the_code_contradicts_gives_no_figure() {
        assert_eq!(turns(Pipeline::CortexM0, "0x00: in a format still to come"), None);
    }
}
