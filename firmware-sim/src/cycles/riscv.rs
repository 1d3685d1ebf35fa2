//! What RV32 instructions cost: on a plain pipeline, and on SiFive's E31 by the FE310's manual.

use super::{Instruction, Registers};

/// Stands for the E31's multiplier, which does one product at a time.
const MULTIPLIER: Registers = 1 << 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Plain,
    Jump,
    LoadWord,
    LoadPart,
    Multiply,
    Divide,
    Float,
}

/// No particular chip's: a load or float arithmetic takes 2 cycles, and a division 32.
pub(super) fn plain(first: u16, second: u16) -> Instruction {
    let (class, instruction) = decode(first, second);
    let cycles = match class {
        Class::LoadWord | Class::LoadPart | Class::Float => 2,
        Class::Divide => 32,
        Class::Plain | Class::Jump | Class::Multiply => 1,
    };
    Instruction { cycles, ..instruction }
}

/// It issues an instruction each cycle, and stalls only for results that are late.
pub(super) fn e31(first: u16, second: u16) -> Instruction {
    let (class, instruction) = decode(first, second);
    let (delay, unit) = match class {
        Class::LoadWord => (1, 0),
        Class::LoadPart => (2, 0),
        Class::Multiply => (4, MULTIPLIER),
        Class::Divide => (32, MULTIPLIER),
        Class::Plain | Class::Jump | Class::Float => (0, 0),
    };
    let writes = instruction.writes | unit;
    Instruction { delay, writes, awaits: instruction.awaits | writes, ..instruction }
}

fn decode(first: u16, second: u16) -> (Class, Instruction) {
    let (bytes, (class, writes, awaits)) = match first & 3 {
        3 => (4, full(u32::from(first) | u32::from(second) << 16)),
        _ => (2, compressed(first.into())),
    };
    let may_jump = class == Class::Jump;
    (class, Instruction { may_jump, writes, awaits, ..Instruction::new(bytes, 1) })
}

/// x0 is never waited for.
fn register(field: u32) -> Registers {
    1 << (field & 31) & !1
}

/// An instruction's class, and the integer registers that it writes and reads.
fn full(code: u32) -> (Class, Registers, Registers) {
    let [rd, rs1, rs2] = [7, 15, 20].map(|shift| register(code >> shift));
    let (funct3, funct7) = (code >> 12 & 7, code >> 25);
    match code & 0x7F {
        0x03 | 0x07 if funct3 == 2 => (Class::LoadWord, rd, rs1),
        0x03 => (Class::LoadPart, rd, rs1),
        0x13 => (Class::Plain, rd, rs1),
        0x17 | 0x37 => (Class::Plain, rd, 0),
        0x23 => (Class::Plain, 0, rs1 | rs2),
        0x33 if funct7 == 1 && funct3 < 4 => (Class::Multiply, rd, rs1 | rs2),
        0x33 if funct7 == 1 => (Class::Divide, rd, rs1 | rs2),
        0x33 => (Class::Plain, rd, rs1 | rs2),
        0x53 if matches!(funct7, 0x0C | 0x2C) => (Class::Divide, 0, 0),
        0x43 | 0x47 | 0x4B | 0x4F | 0x53 => (Class::Float, 0, 0),
        0x63 => (Class::Jump, 0, rs1 | rs2),
        0x67 => (Class::Jump, rd, rs1),
        0x6F => (Class::Jump, rd, 0),
        _ => (Class::Plain, 0, 0),
    }
}

fn compressed(code: u32) -> (Class, Registers, Registers) {
    let [high, low] = [7, 2].map(|shift| register(code >> shift));
    // Some forms reach only x8 to x15.
    let [near_high, near_low] = [7, 2].map(|shift| register(8 + (code >> shift & 7)));
    match (code & 3, code >> 13) {
        (0, 0) => (Class::Plain, near_low, 0),
        (0, 2 | 3) => (Class::LoadWord, near_low, near_high),
        (0, _) => (Class::Plain, 0, near_high | near_low),
        (1, 1 | 5) => (Class::Jump, 0, 0),
        (1, 4) if code >> 10 & 3 == 3 => (Class::Plain, near_high, near_high | near_low),
        (1, 4) => (Class::Plain, near_high, near_high),
        (1, 6 | 7) => (Class::Jump, 0, near_high),
        (2, 2 | 3) => (Class::LoadWord, high, 0),
        (2, 4) if low == 0 => (Class::Jump, 0, high),
        (2, 4) => (Class::Plain, high, high | low),
        (2, 5..) => (Class::Plain, 0, low),
        _ => (Class::Plain, high, high),
    }
}
