//! Estimates cycles, since QEMU has no timing of its own: its log says which instructions ran,
//! and a table for each core says what they cost with memory that never waits.

mod cortex_m;
mod riscv;
mod trace;

use crate::{Core, Pipeline};
pub use trace::{Cost, Trace};

/// What refilling the pipeline costs after any jump that is taken.
const JUMP_CYCLES: u64 = 2;

/// A set of registers: r0 to r15 from bit 0, and s0 to s31 from bit 16.
type Registers = u64;

/// What the timing depends on, of one instruction.
#[derive(Clone, Copy, Debug)]
struct Instruction {
    bytes: u32,
    /// Its cost when nothing overlaps with it.
    cycles: u32,
    kind: Kind,
    /// What it writes, if the next instruction may have to wait for that.
    writes: Registers,
    /// What it would have to wait for.
    awaits: Registers,
}

/// The instructions whose cost depends on their neighbours. Only the M3 and M4 have any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Plain,
    /// A single load, or a store with a constant offset. The next access can overlap with it.
    Access,
    /// A store with a register offset. It overlaps with an access before it, but not after it.
    IndexedStore,
    /// `IT`, which folds into a 16-bit instruction before it.
    IfThen,
    /// Floating-point arithmetic, whose result is a cycle late.
    Float,
    /// A load of the program counter. If the next instruction follows it, its condition failed.
    Return,
}

impl Instruction {
    const fn new(bytes: u32, cycles: u32) -> Self {
        Self { bytes, cycles, kind: Kind::Plain, writes: 0, awaits: 0 }
    }

    /// Decodes the instruction that starts with these two halfwords.
    fn decode(core: Core, first: u16, second: u16) -> Self {
        match core.pipeline() {
            Pipeline::CortexM0 | Pipeline::CortexM0Plus => cortex_m::m0(first, second),
            Pipeline::CortexM3 | Pipeline::CortexM4 => cortex_m::m4(first, second),
            Pipeline::Rv32 | Pipeline::SifiveE31 => riscv::decode(first, second),
        }
    }

    /// The cost when it runs straight after `previous`.
    fn cycles_after(&self, previous: &Self) -> u32 {
        let waits = previous.writes & self.awaits != 0;
        match (previous.kind, self.kind) {
            (_, Kind::IfThen) => u32::from(previous.bytes != 2),
            (Kind::Float, _) => self.cycles + u32::from(waits),
            (Kind::Access, Kind::Access | Kind::IndexedStore) if !waits => 1,
            _ => self.cycles,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cost of each instruction in a straight run of halfwords, as GNU as encodes them.
    fn costs(core: Core, code: &[u16]) -> Vec<u32> {
        let (mut at, mut previous, mut costs) = (0, Instruction::new(4, 1), Vec::new());
        while at < code.len() {
            let next = Instruction::decode(core, code[at], code.get(at + 1).copied().unwrap_or(0));
            costs.push(next.cycles_after(&previous));
            (at, previous) = (at + next.bytes as usize / 2, next);
        }
        costs
    }

    #[test]
    fn the_m0_pays_for_every_word_that_it_moves() {
        // ldr r0, [r1]; strb r0, [r1, r2]; muls r0, r1; ldm r0!, {r1-r3}; bl; pop {r4, pc}
        let code = [0x6808, 0x5488, 0x4348, 0xC80E, 0xF000, 0xF800, 0xBD10];
        assert_eq!(costs(Core::CortexM0, &code), [2, 2, 1, 4, 2, 4]);
    }

    #[test]
    fn the_m4_overlaps_accesses_unless_an_address_is_late() {
        // ldr r0, [r1]; ldr.w r8, [r1], #4; ldr.w r2, [r8]; str r0, [r1, r3]; ldr r0, [r1]
        let code = [0x6808, 0xF851, 0x8B04, 0xF8D8, 0x2000, 0x50C8, 0x6808];
        assert_eq!(costs(Core::CortexM4, &code), [2, 1, 2, 1, 2]);
        // ldrd r0, r1, [r2]; ldm.w r8!, {r0-r3}; smlad r0, r1, r2, r0; it eq; movs; it eq; udiv
        let code = [
            0xE9D2, 0x0100, 0xE8B8, 0x000F, 0xFB21, 0x0002, 0xBF08, 0x2000, 0xBF08, 0xFBB0, 0xF0F1,
        ];
        assert_eq!(costs(Core::CortexM4, &code), [3, 5, 1, 1, 1, 0, 7]);
    }

    #[test]
    fn a_float_result_is_a_cycle_late() {
        // vldr s0, [r0]; vmul s1, s0, s0; vadd s2, s2, s1; vstr s2, [r0]; vdiv s0, s0, s1
        let code = [0xED90, 0x0A00, 0xEE60, 0x0A00, 0xEE31, 0x1A20, 0xED80, 0x1A00, 0xEE80, 0x0A20];
        assert_eq!(costs(Core::CortexM4, &code), [2, 1, 2, 3, 14]);
    }

    #[test]
    fn rv32_pays_for_loads_and_division() {
        // c.lw a0, 0(a1); lb a0, 0(a1); c.sw a0, 0(a1); mul a0, a0, a1; divu a0, a0, a1
        let code = [0x4188, 0x8503, 0x0005, 0xC188, 0x0533, 0x02B5, 0x5533, 0x02B5];
        assert_eq!(costs(Core::Rv32imc, &code), [2, 2, 1, 1, 32]);
    }
}
