//! What Thumb instructions cost on a Cortex-M0 with the fast multiplier, and on an M3 or M4.
//! Whatever is not picked out here takes one cycle.

use super::{Instruction, Kind, Registers};
use crate::Pipeline;

const SP: u16 = 13;
const PC: u16 = 15;
/// The first halfword of a 32-bit instruction is at least this.
const WIDE: u16 = 0xE800;

/// Nothing overlaps, and nothing is late.
pub(super) fn m0(first: u16, second: u16) -> Instruction {
    let Instruction { bytes, cycles, kind, may_jump, .. } = m4(first, second);
    let cycles = match kind {
        // BL, or else a barrier or a move to or from a special register.
        _ if bytes == 4 => {
            if may_jump {
                2
            } else {
                4
            }
        }
        Kind::Load { .. } | Kind::Store | Kind::IndexedStore => 2,
        Kind::Return => cycles + 1,
        Kind::Plain | Kind::IfThen => cycles,
    };
    Instruction { may_jump, ..Instruction::new(bytes, cycles) }
}

/// Its long multiplications end early for small operands, and get the middle of their range.
pub(super) fn m3(first: u16, second: u16) -> Instruction {
    let instruction = m4(first, second);
    let cycles = match first & 0xFFF0 {
        0xFB00 if second >> 12 != PC => 2, // MLA, MLS
        0xFB80 | 0xFBA0 => 4,              // SMULL, UMULL
        0xFBC0 | 0xFBE0 => 5,              // SMLAL, UMLAL
        _ => instruction.cycles,
    };
    Instruction { cycles, ..instruction }
}

pub(super) fn m4(first: u16, second: u16) -> Instruction {
    if first < WIDE { narrow(first) } else { wide(first, second) }
}

/// The cost of `next`, if it overlaps with the instruction before it.
pub(super) fn overlapped(
    pipeline: Pipeline,
    previous: &Instruction,
    next: &Instruction,
) -> Option<u32> {
    let overlaps = match (previous.kind, next.kind) {
        (_, Kind::IfThen) => return (previous.bytes == 2).then_some(0),
        (Kind::Load { base: first, advances: advanced }, Kind::Load { base, advances }) => {
            // The log has no addresses. Two pointers are taken for weights in flash and data in RAM.
            let one_memory = first == base || (first == SP || base == SP) && first.max(base) != PC;
            let waits_for_base = pipeline == Pipeline::CortexM3 || advanced && first == base;
            one_memory && !(advances && waits_for_base)
        }
        (Kind::Load { .. } | Kind::Store, Kind::Load { .. } | Kind::IndexedStore) => true,
        _ => false,
    };
    (overlaps && previous.writes & next.awaits == 0).then_some(1)
}

fn register(number: u16) -> Registers {
    1 << number
}

/// Its result is a cycle late for an address, which is all that integer instructions wait for.
fn computing(bytes: u32, result: u16) -> Instruction {
    Instruction { writes: register(result), delay: 1, ..Instruction::new(bytes, 1) }
}

fn jumping(instruction: Instruction) -> Instruction {
    Instruction { may_jump: true, ..instruction }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Offset {
    Constant,
    /// A constant that is also added to the base.
    Advancing,
    Register(u16),
}

/// A single load or store.
fn access(bytes: u32, loads: bool, data: u16, base: u16, offset: Offset) -> Instruction {
    let index = if let Offset::Register(index) = offset { register(index) } else { 0 };
    let (cycles, kind, writes) = match loads {
        true if data == PC => (2, Kind::Return, 0),
        true => (2, Kind::Load { base, advances: offset == Offset::Advancing }, register(data)),
        false if index != 0 => (2, Kind::IndexedStore, 0),
        false => (1, Kind::Store, 0),
    };
    let (may_jump, awaits) = (kind == Kind::Return, register(base) | index);
    Instruction { bytes, cycles, kind, may_jump, writes, delay: 0, awaits }
}

/// `LDM`, `STM`, `PUSH` or `POP`.
fn multiple(bytes: u32, list: u16, returns: bool) -> Instruction {
    let kind = if returns { Kind::Return } else { Kind::Plain };
    Instruction { kind, may_jump: returns, ..Instruction::new(bytes, 1 + list.count_ones()) }
}

fn narrow(code: u16) -> Instruction {
    let low = |shift: u16| code >> shift & 7;
    let (loads, any_register) = (code & 0x0800 != 0, code >> 4 & 8 | low(0));
    let plain = Instruction::new(2, 1);
    match code >> 8 {
        0x28..=0x2F | 0x45 => plain,         // CMP
        0x42 if code >> 6 & 3 != 1 => plain, // TST, CMP, CMN
        0x44 | 0x46 if any_register == PC => jumping(plain),
        0x44 | 0x46 => computing(2, any_register),
        0x00..=0x1F | 0x40..=0x43 | 0xB2 | 0xBA => computing(2, low(0)),
        0x20..=0x3F | 0xA0..=0xAF => computing(2, low(8)),
        0x48..=0x4F => access(2, true, low(8), PC, Offset::Constant),
        0x50..=0x5F => access(2, low(9) >= 3, low(0), low(3), Offset::Register(low(6))),
        0x60..=0x8F => access(2, loads, low(0), low(3), Offset::Constant),
        0x90..=0x9F => access(2, loads, low(8), SP, Offset::Constant),
        high @ (0xB4 | 0xB5 | 0xBC | 0xBD) => multiple(2, code & 0x1FF, high == 0xBD),
        0xC0..=0xCF => multiple(2, code & 0xFF, false),
        0xBF if code & 0xF != 0 => Instruction { kind: Kind::IfThen, ..plain },
        0x47 | 0xB1 | 0xB3 | 0xB9 | 0xBB | 0xD0.. => jumping(plain),
        _ => plain,
    }
}

fn wide(first: u16, second: u16) -> Instruction {
    let loads = first & 0x10 != 0;
    let base = first & 0xF;
    if first & 0xFE00 == 0xF800 {
        let offset = match second {
            _ if first & 0x80 != 0 || base == PC => Offset::Constant,
            _ if second & 0xFC0 == 0 => Offset::Register(second & 0xF),
            _ if second & 0x100 != 0 => Offset::Advancing,
            _ => Offset::Constant,
        };
        access(4, loads, second >> 12, base, offset)
    } else if first & 0xFE40 == 0xE800 {
        multiple(4, second, loads && second & 0x8000 != 0)
    } else if first & 0xFE40 == 0xE840 {
        // LDRD and STRD, or else a table branch or an exclusive access.
        if first & 0x120 != 0 { Instruction::new(4, 3) } else { jumping(Instruction::new(4, 2)) }
    } else if first & 0xFFD0 == 0xFB90 {
        // A division takes from 2 to 12 cycles, by its operands.
        Instruction::new(4, 7)
    } else if first & 0xFC00 == 0xEC00 {
        floating_point(first, second)
    } else if first & 0xF800 == 0xF000 && second & 0x8000 != 0 {
        // A branch, or else a barrier or a move to or from a special register.
        let may_jump = second & 0x1000 != 0 || first & 0x380 != 0x380;
        Instruction { may_jump, ..Instruction::new(4, 1) }
    } else {
        computing(4, second >> 8 & 0xF)
    }
}

fn floating_point(first: u16, second: u16) -> Instruction {
    let single = |field: u16, low_bit: u16| register(16 + (field & 0xF) * 2 + (low_bit & 1));
    let d = single(second >> 12, first >> 6);
    let n = single(first, second >> 7);
    let m = single(second, second >> 5);
    // The L bit: a load, or a move from the FPU to the core.
    let loads = first & 0x10 != 0;
    let moving = |cycles, awaits| Instruction { awaits, ..Instruction::new(4, cycles) };
    let computing = |cycles, awaits| Instruction { writes: d, delay: 1, ..moving(cycles, awaits) };

    if first & 0xFFE0 == 0xEC40 {
        // VMOV of two registers.
        return moving(2, if loads { m | m << 1 } else { 0 });
    }
    if first & 0xFE00 == 0xEC00 {
        // VLDR and VSTR, or else VLDM, VSTM, VPUSH and VPOP.
        let words = if first & 0x120 == 0x100 { 1 + (second >> 8 & 1) } else { second & 0x3F };
        let stored = if loads { 0 } else { (d << words).wrapping_sub(d) };
        return moving(1 + u32::from(words), stored);
    }
    if second & 0x10 != 0 {
        // VMOV of one register, to or from the core.
        return moving(1, if loads && first & 0xE0 == 0 { n } else { 0 });
    }
    match (first >> 4 & 0b1011, first & 0xF, second >> 6 & 3) {
        (0b0010 | 0b0011, ..) => computing(1, n | m), // VMUL, VADD, VSUB
        (0b1000, ..) => computing(14, n | m),         // VDIV
        (0b1011, _, 0 | 2) => moving(1, 0),           // VMOV of a constant
        (0b1011, 1, 3) => computing(14, m),           // VSQRT
        (0b1011, 0 | 1, _) => moving(1, m),           // VMOV, VABS, VNEG
        (0b1011, 4, _) => moving(1, d | m),           // VCMP
        (0b1011, 5, _) => moving(1, d),               // VCMP with zero
        (0b1011, ..) => computing(1, m),              // VCVT
        _ => computing(3, d | n | m),                 // multiply-accumulates
    }
}
