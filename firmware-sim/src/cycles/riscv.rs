//! A plain RV32IMC pipeline, which is no particular chip's: a load takes 2 cycles, a division 32.

use super::Instruction;

pub(super) fn decode(first: u16, second: u16) -> Instruction {
    if first & 3 != 3 {
        // C.LW and C.LWSP.
        return Instruction::new(2, if first & 0xE001 == 0x4000 { 2 } else { 1 });
    }
    let cycles = match first & 0x7F {
        0x03 => 2,
        0x33 if second >> 9 == 1 && first & 0x4000 != 0 => 32,
        _ => 1,
    };
    Instruction::new(4, cycles)
}
