//! Reads QEMU's `in_asm,exec,nochain` log as it is written, and adds up the cost between marks.
//!
//! ```text
//! IN: name                                      a block is listed once, before it first runs
//! 0x0000000a:  3a01       subs     r2, #1
//! 0x0000000c:  d1fd       bne      #0xa
//!
//! Trace 0: 0x7fa5380002c0 [00800400/0000000a/00000510/ff000200] name      and each time it runs
//! ```

use std::collections::HashMap;
use std::iter::Sum;
use std::ops::{Add, Range};

use serde::Serialize;

use super::{Instruction, JUMP_CYCLES, Kind};
use crate::Core;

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

/// A basic block, as QEMU translated it.
#[derive(Clone, Copy)]
struct Block {
    start: u32,
    end: u32,
    first: Instruction,
    last: Instruction,
    cost: Cost,
}

/// The cost of a run so far, from the log of QEMU's `-d in_asm,exec,nochain`.
pub struct Trace<'a> {
    core: Core,
    code_start: u32,
    code: &'a [u8],
    /// A function that the firmware calls to end an interval. Calling it counts for nothing.
    mark: Range<u32>,
    blocks: HashMap<u32, Block>,
    listing: Option<Block>,
    /// A block that is logged, but that QEMU may still say it did not run.
    announced: Option<u32>,
    previous: Option<Block>,
    current: Cost,
    intervals: Vec<Cost>,
    lost: bool,
}

impl<'a> Trace<'a> {
    /// Follows the firmware whose `code` lies at `code_start`.
    pub fn new(core: Core, code_start: u32, code: &'a [u8], mark: Range<u32>) -> Self {
        Self {
            core,
            code_start,
            code,
            mark,
            blocks: HashMap::new(),
            listing: None,
            announced: None,
            previous: None,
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
            self.list(address);
        }
    }

    /// The cost of each interval that a mark ended. `None` if a block ran that was not listed.
    pub fn intervals(mut self) -> Option<Vec<Cost>> {
        self.read("Trace");
        (!self.lost).then_some(self.intervals)
    }

    fn list(&mut self, address: u32) {
        let offset = address.wrapping_sub(self.code_start) as usize;
        let Some(code) = self.code.get(offset..) else { return };
        let byte = |index: usize| code.get(index).copied().unwrap_or(0);
        let halfword = |index| u16::from_le_bytes([byte(index), byte(index + 1)]);
        let last = Instruction::decode(self.core, halfword(0), halfword(2));
        let cycles = self.listing.map_or(last.cycles, |block| last.cycles_after(&block.last));
        let end = address + last.bytes;
        let cost = Cost { instructions: 1, cycles: cycles.into() };
        self.listing = Some(match self.listing {
            Some(block) => Block { end, last, cost: block.cost + cost, ..block },
            None => Block { start: address, end, first: last, last, cost },
        });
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
        if self.mark.contains(&address) {
            let caller = self.previous.take();
            if address == self.mark.start {
                let mut cost = std::mem::take(&mut self.current);
                let call_cycles = caller.map_or(0, |block| block.last.cycles.into());
                cost.instructions = cost.instructions.saturating_sub(1);
                cost.cycles = cost.cycles.saturating_sub(call_cycles);
                self.intervals.push(cost);
            }
            return;
        }
        let Some(&block) = self.blocks.get(&address) else {
            self.lost |= !self.intervals.is_empty();
            return;
        };
        self.current = self.current + block.cost;
        match self.previous.replace(block) {
            Some(Block { end, last, .. }) if end == block.start => {
                self.current.cycles += u64::from(block.first.cycles_after(&last));
                self.current.cycles -= u64::from(block.first.cycles);
                if last.kind == Kind::Return {
                    self.current.cycles -= u64::from(last.cycles - 1);
                }
            }
            Some(_) => self.current.cycles += JUMP_CYCLES,
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_costs_its_instructions_and_its_taken_jumps() {
        // 0: ldr r0, [r1]; subs r2, #1; bne 0; bl 10; 10: bx lr
        let code = [0x08, 0x68, 0x01, 0x3A, 0xFC, 0xD1, 0x00, 0xF0, 0x00, 0xF8, 0x70, 0x47];
        let mut trace = Trace::new(Core::CortexM0, 0, &code, 10..12);
        let log = "IN:\n0x00: a\n0x02: b\n0x04: c\n\nTrace [0/00/0]\nTrace [0/00/0]\n\
            Stopped execution of TB chain\nTrace [0/00/0]\nTrace [0/00/0]\n\
            IN:\n0x06: d\nTrace [0/06/0]\nIN:\n0x0a: e\nTrace [0/0a/0]";
        log.lines().for_each(|line| trace.read(line));
        assert_eq!(trace.intervals().unwrap(), [Cost { instructions: 9, cycles: 3 * 4 + 2 * 2 }]);
    }
}
