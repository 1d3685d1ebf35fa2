//! What Thumb instructions cost on a Cortex-M0 with the fast multiplier, and on an M3 or M4.
//! Whatever is not picked out here takes one cycle.

use super::{Instruction, Kind, Registers};

const SP: u16 = 13;
const PC: u16 = 15;
/// The first halfword of a 32-bit instruction is at least this.
const WIDE: u16 = 0xE800;

pub(super) fn m0(first: u16, second: u16) -> Instruction {
    if first >= WIDE {
        // BL, or else a barrier or a move to or from a special register.
        return Instruction::new(4, if second & 0xD000 == 0xD000 { 2 } else { 4 });
    }
    let instruction = narrow(first);
    let cycles = match instruction.kind {
        Kind::Access | Kind::IndexedStore => 2,
        Kind::Return => instruction.cycles + 1,
        _ => instruction.cycles,
    };
    Instruction::new(2, cycles)
}

pub(super) fn m4(first: u16, second: u16) -> Instruction {
    if first < WIDE { narrow(first) } else { wide(first, second) }
}

fn register(number: u16) -> Registers {
    1 << number
}

/// A single load or store.
fn access(bytes: u32, loads: bool, data: u16, base: u16, index: Option<u16>) -> Instruction {
    let (cycles, kind, writes) = match (loads, index) {
        (true, _) if data == PC => (2, Kind::Return, 0),
        (true, _) => (2, Kind::Access, register(data)),
        (false, Some(_)) => (2, Kind::IndexedStore, 0),
        (false, None) => (1, Kind::Access, 0),
    };
    Instruction { bytes, cycles, kind, writes, awaits: register(base) | index.map_or(0, register) }
}

/// `LDM`, `STM`, `PUSH` or `POP`.
fn multiple(bytes: u32, list: u16, returns: bool) -> Instruction {
    let kind = if returns { Kind::Return } else { Kind::Plain };
    Instruction { kind, ..Instruction::new(bytes, 1 + list.count_ones()) }
}

fn narrow(code: u16) -> Instruction {
    let low = |shift: u16| code >> shift & 7;
    let loads = code & 0x0800 != 0;
    match code >> 8 {
        0x48..=0x4F => access(2, true, low(8), PC, None),
        0x50..=0x5F => access(2, low(9) >= 3, low(0), low(3), Some(low(6))),
        0x60..=0x8F => access(2, loads, low(0), low(3), None),
        0x90..=0x9F => access(2, loads, low(8), SP, None),
        high @ (0xB4 | 0xB5 | 0xBC | 0xBD) => multiple(2, code & 0x1FF, high == 0xBD),
        0xC0..=0xCF => multiple(2, code & 0xFF, false),
        0xBF if code & 0xF != 0 => Instruction { kind: Kind::IfThen, ..Instruction::new(2, 1) },
        _ => Instruction::new(2, 1),
    }
}

fn wide(first: u16, second: u16) -> Instruction {
    let loads = first & 0x10 != 0;
    let base = first & 0xF;
    if first & 0xFE00 == 0xF800 {
        let indexed = first & 0x80 == 0 && second & 0xFC0 == 0 && base != PC;
        access(4, loads, second >> 12, base, indexed.then_some(second & 0xF))
    } else if first & 0xFE40 == 0xE800 {
        multiple(4, second, loads && second & 0x8000 != 0)
    } else if first & 0xFE40 == 0xE840 {
        // LDRD and STRD, or else a table branch or an exclusive access.
        Instruction::new(4, if first & 0x120 != 0 { 3 } else { 2 })
    } else if first & 0xFFD0 == 0xFB90 {
        // A division takes from 2 to 12 cycles, by its operands.
        Instruction::new(4, 7)
    } else if first & 0xFC00 == 0xEC00 && second & 0x0E00 == 0x0A00 {
        floating_point(first, second)
    } else {
        Instruction::new(4, 1)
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
    let computing =
        |cycles, awaits| Instruction { kind: Kind::Float, writes: d, ..moving(cycles, awaits) };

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
