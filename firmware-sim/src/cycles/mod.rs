//! Estimates cycles, since QEMU has no timing of its own: its log says which blocks of code ran,
//! the ELF what they hold, and a [`Pipeline`] what that costs with memory that never waits.

mod cortex_m;
mod riscv;
mod trace;

use crate::Pipeline;
pub use trace::{Cost, Trace};

/// A set of registers. On Arm, r0 to r15 from bit 0, and s0 to s31 from bit 16.
type Registers = u64;

/// What the timing depends on, of one instruction.
#[derive(Clone, Copy, Debug)]
struct Instruction {
    bytes: u32,
    /// Its cost when nothing overlaps with it.
    cycles: u32,
    kind: Kind,
    may_jump: bool,
    /// What it writes, and how many cycles after its own that is ready.
    writes: Registers,
    delay: u32,
    /// What it must wait for.
    awaits: Registers,
}

/// The instructions whose cost depends on their neighbours. Only the M3 and M4 have any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Plain,
    /// A single load, which may also advance its base register.
    Load {
        base: u16,
        advances: bool,
    },
    /// A single store with a constant offset. The next access can overlap with it.
    Store,
    /// A store with a register offset. It overlaps with an access before it, but not after it.
    IndexedStore,
    /// `IT`, which folds into a 16-bit instruction before it.
    IfThen,
    /// A load of the program counter. If the next instruction follows it, its condition failed.
    Return,
}

impl Instruction {
    const fn new(bytes: u32, cycles: u32) -> Self {
        Self { bytes, cycles, kind: Kind::Plain, may_jump: false, writes: 0, delay: 0, awaits: 0 }
    }

    /// Decodes the instruction that starts with these two halfwords.
    fn decode(pipeline: Pipeline, first: u16, second: u16) -> Self {
        match pipeline {
            Pipeline::CortexM0 | Pipeline::CortexM0Plus => cortex_m::m0(first, second),
            Pipeline::CortexM3 => cortex_m::m3(first, second),
            Pipeline::CortexM4 => cortex_m::m4(first, second),
            Pipeline::Rv32 => riscv::plain(first, second),
            Pipeline::SifiveE31 => riscv::e31(first, second),
        }
    }
}

/// Counts the cycles of instructions in the order that they run.
struct Clock {
    pipeline: Pipeline,
    now: u64,
    /// When each register can be used.
    ready: [u64; Registers::BITS as usize],
    previous: Instruction,
}

impl Clock {
    fn new(pipeline: Pipeline) -> Self {
        Self { pipeline, now: 0, ready: [0; _], previous: Instruction::new(4, 1) }
    }

    fn issue(&mut self, next: Instruction) {
        let members =
            |set: Registers| (0..Registers::BITS as usize).filter(move |at| set >> at & 1 == 1);
        let start = members(next.awaits).map(|at| self.ready[at]).fold(self.now, u64::max);
        let cycles = cortex_m::overlapped(self.pipeline, &self.previous, &next);
        self.now = start + u64::from(cycles.unwrap_or(next.cycles));
        members(next.writes).for_each(|at| self.ready[at] = self.now + u64::from(next.delay));
        self.previous = next;
    }

    /// Refills the pipeline, after a jump that was taken.
    fn jump(&mut self) {
        self.now += if self.pipeline == Pipeline::CortexM0Plus { 1 } else { 2 };
        self.previous = Instruction::new(4, 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cost of each instruction in a straight run of halfwords, as GNU as encodes them.
    fn costs(pipeline: Pipeline, code: &[u16]) -> Vec<u64> {
        let (mut at, mut clock, mut costs) = (0, Clock::new(pipeline), Vec::new());
        while at < code.len() {
            let second = code.get(at + 1).copied().unwrap_or(0);
            let (next, start) = (Instruction::decode(pipeline, code[at], second), clock.now);
            clock.issue(next);
            costs.push(clock.now - start);
            at += next.bytes as usize / 2;
        }
        costs
    }

    #[test]
    fn the_m0_pays_for_every_word_that_it_moves() {
        // ldr r0, [r1]; strb r0, [r1, r2]; muls r0, r1; ldm r0!, {r1-r3}; bl; pop {r4, pc}
        let code = [0x6808, 0x5488, 0x4348, 0xC80E, 0xF000, 0xF800, 0xBD10];
        assert_eq!(costs(Pipeline::CortexM0, &code), [2, 2, 1, 4, 2, 4]);
    }

    #[test]
    fn the_m4_overlaps_accesses_unless_an_address_is_late() {
        // ldr r0, [r1]; ldr.w r8, [r1], #4; ldr.w r2, [r8]; str r0, [r1, r3]; ldr r0, [r1]
        let code = [0x6808, 0xF851, 0x8B04, 0xF8D8, 0x2000, 0x50C8, 0x6808];
        assert_eq!(costs(Pipeline::CortexM4, &code), [2, 1, 2, 1, 2]);
        // ldrd r0, r1, [r2]; ldm.w r8!, {r0-r3}; smlad r0, r1, r2, r0; it eq; movs; it eq; udiv
        let code = [
            0xE9D2, 0x0100, 0xE8B8, 0x000F, 0xFB21, 0x0002, 0xBF08, 0x2000, 0xBF08, 0xFBB0, 0xF0F1,
        ];
        assert_eq!(costs(Pipeline::CortexM4, &code), [3, 5, 1, 1, 1, 0, 7]);
    }

    #[test]
    fn loads_overlap_neither_across_memories_nor_when_both_advance_one_base() {
        // ldr r1, [r2], #16; ldr r12, [r0], #4; ldr lr, [r0], #4; ldr r3, [r0]; ldr r3, [sp]
        let code = [0xF852, 0x1B10, 0xF850, 0xCB04, 0xF850, 0xEB04, 0x6803, 0x9B00];
        assert_eq!(costs(Pipeline::CortexM4, &code), [2, 2, 2, 1, 1]);
    }

    #[test]
    fn the_m3_pays_for_accumulating_and_for_a_fresh_address() {
        // mla r0, r1, r2, r0; lsls r3, r6, #2; ldr r3, [r2, r3]; smull r0, r1, r2, r3;
        // add.w r8, r8, #4; ldr.w r2, [r8]; adds r1, #1; ldr r0, [r2]
        let code = [
            0xFB01, 0x0002, 0x00B3, 0x58D3, 0xFB82, 0x0103, 0xF108, 0x0804, 0xF8D8, 0x2000, 0x3101,
            0x6810,
        ];
        assert_eq!(costs(Pipeline::CortexM3, &code), [2, 1, 3, 4, 1, 3, 1, 2]);
    }

    #[test]
    fn a_float_result_is_a_cycle_late() {
        // vldr s0, [r0]; vmul s1, s0, s0; vadd s2, s2, s1; vstr s2, [r0]; vdiv s0, s0, s1
        let code = [0xED90, 0x0A00, 0xEE60, 0x0A00, 0xEE31, 0x1A20, 0xED80, 0x1A00, 0xEE80, 0x0A20];
        assert_eq!(costs(Pipeline::CortexM4, &code), [2, 1, 2, 3, 14]);
    }

    #[test]
    fn rv32_pays_for_loads_and_division() {
        // c.lw a0, 0(a1); lb a0, 0(a1); c.sw a0, 0(a1); mul a0, a0, a1; divu a0, a0, a1
        let code = [0x4188, 0x8503, 0x0005, 0xC188, 0x0533, 0x02B5, 0x5533, 0x02B5];
        assert_eq!(costs(Pipeline::Rv32, &code), [2, 2, 1, 1, 32]);
    }

    #[test]
    fn the_e31_waits_for_products_and_halfwords() {
        // lh a5, 0(a2); mul a4, a5, s0; c.add t0, a4; c.lw a0, 0(a1); c.li a3, 0; c.sw a0, 0(a1)
        let code = [0x1783, 0x0006, 0x8733, 0x0287, 0x92BA, 0x4188, 0x4681, 0xC188];
        assert_eq!(costs(Pipeline::SifiveE31, &code), [1, 3, 5, 1, 1, 1]);
    }
}
