//! Cortex-M4, M7, M33 and M55: two multiply-accumulates an instruction, with `SMLAD`.
//!
//! Loads stand together, since each but the first of a run takes one cycle. `chip` checks what these
//! loops rely on.

/// Lets the assembler take DSP instructions, which Rust's Armv8-M targets leave out. It has no
/// directive for that extension alone. Under LTO this one may also hold for other crates'
/// `global_asm!`, so it names the core that has every other's instructions.
macro_rules! with_dsp {
    () => {
        cfg_select! { optional_dsp => { ".cpu cortex-m85" } _ => { "" } }
    };
}

mod lanes;

use core::arch::{asm, naked_asm};

use super::Strip;
pub use super::thumb_copy::{copy_bytes, copy_words};
pub use super::thumb_packed::{packed_tile, requantise_packed};
use crate::numbers::Channel;
pub use lanes::{multiply_lanes, output_lanes, pool_lanes};

pub const UNALIGNED_WORDS: bool = true;

/// The sum of `input + 128`. The tiles have no register left to add it up themselves.
#[inline(always)]
pub fn total(input: &[u32]) -> u32 {
    let add = |total: u32, quad: u32| {
        let sum;
        // SAFETY: only computes.
        unsafe {
            asm!(with_dsp!(), "usada8 {}, {}, {}, {}",
                lateout(reg) sum, in(reg) quad ^ 0x8080_8080, in(reg) 0, in(reg) total,
                options(pure, nomem, nostack, preserves_flags));
        }
        sum
    };
    let (fours, rest) = input.as_chunks();
    let total = fours.iter().fold(0, |total, &[a, b, c, d]| add(add(add(add(total, a), b), c), d));
    rest.iter().fold(total, |total, &quad| add(total, quad))
}

/// Multiplies the two inputs in `values` by the two filters in `weights`, which it overwrites.
macro_rules! pair {
    ($registers:literal) => {
        fragment! { "weights, values, both, second" = $registers, r"
            smlad \both, \weights, \values, \both
            sxtb16 \weights, \weights, ror #8
            smlad \second, \weights, \values, \second"
        }
    };
}

/// Eight filters' sums for one input, skipping each four values that are all zeros.
#[unsafe(naked)]
pub unsafe extern "C" fn wide_tile(
    input: *const u32,
    end: *const u32,
    weights: *const u32,
    sums: &mut [i32; 8],
    total: u32,
) {
    naked_asm!(
        with_dsp!(),
        "push {{r1, r3-r11, lr}}",
        "ldr r4, [sp, #44]",
        "negs r4, r4",
        "lsls r4, r4, #7",
        ".irp both, r6, r8, r10",
        "mov \\both, r4",
        ".endr",
        ".irp second, r5, r7, r9, r11",
        "mov \\second, #0",
        ".endr",
        // Enters the loop so that it ends on its eighth copy.
        "subs r1, r0, r1",
        "ubfx r1, r1, #2, #3",
        "tbh [pc, r1, lsl #1]",
        "2:",
        ".irp copy, 20, 21, 22, 23, 24, 25, 26, 27",
        ".hword (\\copy\\()f - 2b) / 2",
        ".endr",
        ".irp copy, 20, 21, 22, 23, 24, 25, 26, 27",
        "\\copy:",
        "ldr r1, [r0], #4",
        "ldr r12, [r2], #32",
        "ldr lr, [r2, #-28]",
        "eors r1, r1, #0x80808080",
        "beq 3f",
        "uxtb16 r3, r1",
        pair!("r12, r3, r4, r5"),
        pair!("lr, r3, r6, r7"),
        "ldrd r12, lr, [r2, #-24]",
        pair!("r12, r3, r8, r9"),
        pair!("lr, r3, r10, r11"),
        "uxtb16 r1, r1, ror #8",
        "ldrd r12, lr, [r2, #-16]",
        pair!("r12, r1, r4, r5"),
        pair!("lr, r1, r6, r7"),
        "ldrd r12, lr, [r2, #-8]",
        pair!("r12, r1, r8, r9"),
        pair!("lr, r1, r10, r11"),
        "3:",
        ".endr",
        "ldr r1, [sp]",
        "cmp r0, r1",
        "bne 20b",
        "sub r4, r4, r5, lsl #8",
        "sub r6, r6, r7, lsl #8",
        "sub r8, r8, r9, lsl #8",
        "sub r10, r10, r11, lsl #8",
        "pop {{r1, r3}}",
        "stm r3, {{r4-r11}}",
        "pop {{r4-r11, pc}}",
    )
}

/// The same for two filters.
#[unsafe(naked)]
pub unsafe extern "C" fn narrow_tile(
    input: *const u32,
    end: *const u32,
    weights: *const u32,
    sums: &mut [i32; 2],
    total: u32,
) {
    naked_asm!(
        with_dsp!(),
        "push {{r4-r7, lr}}",
        "ldr r4, [sp, #20]",
        "negs r4, r4",
        "lsls r4, r4, #7",
        "movs r5, #0",
        "2:",
        "ldr r6, [r0], #4",
        "ldr r12, [r2], #4",
        "ldr lr, [r2], #4",
        "eors r6, r6, #0x80808080",
        "beq 3f",
        "uxtb16 r7, r6",
        pair!("r12, r7, r4, r5"),
        "uxtb16 r7, r6, ror #8",
        pair!("lr, r7, r4, r5"),
        "3:",
        "cmp r0, r1",
        "bne 2b",
        "sub r4, r4, r5, lsl #8",
        "stm r3!, {{r4, r5}}",
        "pop {{r4-r7, pc}}",
    )
}

/// One tap of four channels, in 40 bytes of code. `$load` joins its loads, to take one cycle.
macro_rules! tap {
    ($column:literal $(, $load:literal, $use:literal)?) => {
        concat!(
            "ldr r8, [r0", $column, "]\n ldr r9, [r1", $column, "]\n",
            $($load, "\n", $use, "\n",)?
            "sxtab16 r10, r12, r8\n sxtb16 r11, r9\n",
            "smlabb r4, r10, r11, r4\n smlatt r6, r10, r11, r6\n",
            "sxtab16 r10, r12, r8, ror #8\n sxtb16 r11, r9, ror #8\n",
            "smlabb r5, r10, r11, r5\n smlatt r7, r10, r11, r7",
        )
    };
}

/// Four channels at a time, entering each row at its last tap. A whole 3x3 window has no loop.
#[unsafe(naked)]
pub unsafe extern "C" fn depthwise(
    input: *const i8,
    weights: *const i8,
    sums: *mut i32,
    strip: &Strip,
) {
    naked_asm!(
        with_dsp!(),
        "push {{r4-r11, lr}}",
        "ldm r3, {{r4-r11}}",
        "mov lr, r6",
        "rsb r10, r10, #0",
        "pkhbt r12, r10, r10, lsl #16",
        // The stack holds input, weights, sums, rows, the two steps, end and accumulate.
        "push {{r0-r2, r4, r7-r9, r11}}",
        "cmp r11, #0",
        "itt eq",
        "cmpeq r4, #3",
        "cmpeq r5, #3",
        "beq 7f",
        "adr.w r3, 4f",
        "adds r3, #1",
        "movs r6, #{tap_bytes}",
        "mls r3, r5, r6, r3",
        "mov r2, r4",
        "2:",
        ".irp sum, r4, r5, r6, r7", "movs \\sum, #0", ".endr",
        "bx r3",
        tap!(", lr, lsl #1"),
        tap!(", lr"),
        tap!(""),
        "4:",
        "ldrd r8, r9, [sp, #16]",
        "add r0, r8",
        "add r1, r9",
        "subs r2, #1",
        "it ne",
        "bxne r3",
        "ldr r0, [sp]",
        "ldr r1, [sp, #4]",
        "ldr r8, [sp, #8]",
        "ldr r2, [sp, #28]",
        "ldr r9, [sp, #24]",
        "cbnz r2, 6f",
        "5:",
        "adds r0, #4",
        "adds r1, #4",
        "stm r8!, {{r4-r7}}",
        "str r0, [sp]",
        "str r1, [sp, #4]",
        "str r8, [sp, #8]",
        "ldr r2, [sp, #12]",
        "cmp r8, r9",
        "bne 2b",
        "add sp, #32",
        "pop {{r4-r11, pc}}",
        "6:",
        "ldrd r10, r11, [r8]",
        "add r4, r10",
        "add r5, r11",
        "ldrd r10, r11, [r8, #8]",
        "add r6, r10",
        "add r7, r11",
        "b 5b",
        "7:",
        "mov r3, r7",
        "8:",
        ".irp sum, r4, r5, r6, r7", "movs \\sum, #0", ".endr",
        ".rept 2",
        tap!(""),
        tap!(", lr"),
        tap!(", lr, lsl #1", "ldr r10, [sp, #20]", "add r1, r10"),
        "add r0, r3",
        ".endr",
        tap!(""),
        tap!(", lr"),
        tap!(", lr, lsl #1", "ldr r10, [sp, #20]", "sub r1, r1, r10, lsl #1"),
        "sub r0, r0, r3, lsl #1",
        "adds r0, #4",
        "adds r1, #4",
        "ldr r8, [sp, #24]",
        ".irp sum, r4, r5, r6, r7", "str \\sum, [r2], #4", ".endr",
        "cmp r2, r8",
        "bne 8b",
        "add sp, #32",
        "pop {{r4-r11, pc}}",
        tap_bytes = const 10 * 4,
    )
}

/// Takes a sum to int8, in place. `SMMLAR` takes the multiplier as signed, which is 2^32 too little,
/// so it adds the sum back.
macro_rules! requantised {
    ($registers:literal) => {
        fragment! { "value, bias, multiplier, shift, offset" = $registers, r"
            add \value, \bias
            smmlar \value, \value, \multiplier, \value
            add \value, \value, \value, asr #31
            asr \value, \value, \shift
            add \value, \offset
            ssat \value, #8, \value, asr #1"
        }
    };
}
use requantised;

/// One position's outputs.
#[inline(always)]
pub unsafe fn requantise(
    sums: *const i32,
    channels: *const Channel,
    output: *mut i8,
    count: usize,
    offset: i32,
) {
    // SAFETY: it reads and writes `count` entries of each array, as the caller allows.
    unsafe {
        asm!(
            with_dsp!(),
            "lsls {sum}, {sum}, #31",
            "bpl 2f",
            "bcs 21f",
            "b 23f",
            "2: bcs 22f",
            ".irp copy, 20, 21, 22, 23",
            "\\copy:",
            "ldr {sum}, [{sums}], #4",
            "ldr {bias}, [{channels}], #12",
            "ldr {multiplier}, [{channels}, #-8]",
            "ldr {shift}, [{channels}, #-4]",
            requantised!("{sum}, {bias}, {multiplier}, {shift}, {offset}"),
            "strb {sum}, [{output}], #1",
            ".endr",
            "cmp {output}, {end}",
            "bne 20b",
            sums = inout(reg) sums => _,
            channels = inout(reg) channels => _,
            output = inout(reg) output => _,
            end = in(reg) output.wrapping_add(count),
            offset = in(reg) offset,
            sum = inout(reg) count => _,
            bias = out(reg) _,
            multiplier = out(reg) _,
            shift = out(reg) _,
            options(nostack),
        );
    }
}
