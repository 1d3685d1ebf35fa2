//! Cortex-M4 and M7: two multiply-accumulates an instruction, with `SMLAD`.
//!
//! Loads stand together, since each but the first of a run takes one cycle. `chip` checks what these
//! loops rely on.

#![allow(unsafe_code)]

use core::arch::{asm, naked_asm};

use super::chip::Strip;
pub use super::thumb_copy::copy;
use crate::file::parameters::Channel;

pub const UNALIGNED_WORDS: bool = true;

/// The sum of `input + 128`. The tiles have no register left to add it up themselves.
#[inline(always)]
pub fn total(input: &[u32]) -> u32 {
    let add = |total: u32, quad: u32| {
        let sum;
        // SAFETY: only computes.
        unsafe {
            asm!("usada8 {}, {}, {}, {}", lateout(reg) sum, in(reg) quad ^ 0x8080_8080, in(reg) 0, in(reg) total,
                options(pure, nomem, nostack, preserves_flags));
        }
        sum
    };
    let (fours, rest) = input.as_chunks();
    let total = fours.iter().fold(0, |total, &[a, b, c, d]| add(add(add(add(total, a), b), c), d));
    rest.iter().fold(total, |total, &quad| add(total, quad))
}

/// Multiplies the two inputs in `$values` by the two filters in `$weights`, which it overwrites.
macro_rules! pair {
    ($weights:literal, $values:literal, $both:literal, $second:literal) => {
        concat!(
            "smlad ",
            $both,
            ", ",
            $weights,
            ", ",
            $values,
            ", ",
            $both,
            "\n",
            "sxtb16 ",
            $weights,
            ", ",
            $weights,
            ", ror #8\n",
            "smlad ",
            $second,
            ", ",
            $weights,
            ", ",
            $values,
            ", ",
            $second,
            "\n",
        )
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
        // Enters the loop so that it ends on its fourth copy.
        "subs r1, r1, r0",
        "lsls r1, r1, #29",
        "bpl 2f",
        "bcs 21f",
        "b 23f",
        "2: bcs 22f",
        ".irp copy, 20, 21, 22, 23",
        "\\copy:",
        "ldr r1, [r0], #4",
        "ldr r12, [r2], #32",
        "ldr lr, [r2, #-28]",
        "eors r1, r1, #0x80808080",
        "beq 3f",
        "uxtb16 r3, r1",
        pair!("r12", "r3", "r4", "r5"),
        pair!("lr", "r3", "r6", "r7"),
        "ldrd r12, lr, [r2, #-24]",
        pair!("r12", "r3", "r8", "r9"),
        pair!("lr", "r3", "r10", "r11"),
        "uxtb16 r1, r1, ror #8",
        "ldrd r12, lr, [r2, #-16]",
        pair!("r12", "r1", "r4", "r5"),
        pair!("lr", "r1", "r6", "r7"),
        "ldrd r12, lr, [r2, #-8]",
        pair!("r12", "r1", "r8", "r9"),
        pair!("lr", "r1", "r10", "r11"),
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
        pair!("r12", "r7", "r4", "r5"),
        "uxtb16 r7, r6, ror #8",
        pair!("lr", "r7", "r4", "r5"),
        "3:",
        "cmp r0, r1",
        "bne 2b",
        "sub r4, r4, r5, lsl #8",
        "stm r3!, {{r4, r5}}",
        "pop {{r4-r7, pc}}",
    )
}

/// Widens four patches into rows that match the weights': a word of two inputs for each patch.
/// Writes what each patch's sums start from, and gives the end of the rows that count.
#[unsafe(naked)]
pub unsafe extern "C" fn fill_panel(
    patches: &[*const u32; 4],
    fan_in: usize,
    panel: *mut u32,
    starts: &mut [i32; 4],
) -> *const u32 {
    naked_asm!(
        "push {{r3-r11, lr}}",
        "ldm r0, {{r8-r11}}",
        ".irp zero, r0, r4, r5, r6, r7",
        "movs \\zero, #0",
        ".endr",
        "2:",
        ".macro widen patch, total, at",
        "ldr r3, [\\patch], #4",
        "eor r3, r3, #0x80808080",
        "usada8 \\total, r3, r0, \\total",
        "uxtb16 r12, r3, ror #8",
        "uxtb16 r3, r3",
        "str r12, [r2, #16]",
        "str r3, [r2], #\\at",
        ".endm",
        "widen r8, r4, 4",
        "widen r9, r5, 4",
        "widen r10, r6, 4",
        "widen r11, r7, 20",
        ".purgem widen",
        "subs r1, #4",
        "bgt 2b",
        ".irp total, r4, r5, r6, r7",
        "sub \\total, r0, \\total, lsl #7",
        ".endr",
        // With one input in the last four, their second row is all padding.
        "mov r0, r2",
        "adds r1, #3",
        "it eq",
        "subeq r0, #16",
        "pop {{r3}}",
        "stm r3!, {{r4-r7}}",
        "pop {{r4-r11, pc}}",
    )
}

/// Sums for four patches, a pair of filters at a time, from `sums` up to `last` in each of four rows.
macro_rules! lanes {
    ($name:ident, $filters:literal, unrolled $bits:literal bits) => {
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name(
            panel: *const u32, end: *const u32, weights: *const u32, sums: *mut i32,
            last: *const i32, row_bytes: usize, tile_bytes: usize, starts: &[i32; 4],
        ) {
            naked_asm!(
                // The stack holds panel, end, weights and sums from 0, the loop's entry at 48, and
                // the other arguments from 56.
                "push {{r0-r12, lr}}",
                "subs r4, r0, r1",
                "ubfx r4, r4, #4, #{bits}",
                "movs r5, #{copy_bytes}",
                "adr.w r6, 3f",
                "mla r4, r4, r5, r6",
                "adds r4, #1",
                "str r4, [sp, #48]",
                "ldr r3, [sp, #68]",
                "2:",
                ".irp second, r8, r9, r10, r11", "mov \\second, #0", ".endr",
                "ldm r3, {{r4-r7}}",
                "ldr pc, [sp, #48]",
                ".p2align 2",
                "3:",
                ".rept 1 << {bits}",
                "ldr r1, [r2], #2 * {filters}",
                "ldr r12, [r0], #4",
                "ldr lr, [r0], #4",
                "sxtb16 r3, r1, ror #8",
                "smlad r4, r1, r12, r4",
                "smlad r8, r3, r12, r8",
                "smlad r5, r1, lr, r5",
                "smlad r9, r3, lr, r9",
                "ldrd r12, lr, [r0], #8",
                "smlad r6, r1, r12, r6",
                "smlad r10, r3, r12, r10",
                "smlad r7, r1, lr, r7",
                "smlad r11, r3, lr, r11",
                ".endr",
                "ldr r1, [sp, #4]",
                "cmp r0, r1",
                "bne 3b",
                "sub r4, r4, r8, lsl #8",
                "sub r5, r5, r9, lsl #8",
                "sub r6, r6, r10, lsl #8",
                "sub r7, r7, r11, lsl #8",
                "ldr r0, [sp, #12]",
                "ldr r1, [sp, #60]",
                "ldr r2, [sp, #8]",
                "ldr r12, [sp, #56]",
                "ldr lr, [sp, #64]",
                "ldr r3, [sp, #68]",
                "str r4, [r0], #8",
                "str r8, [r0, #-4]",
                "str r0, [sp, #12]",
                "sub r12, r12, r0",
                "add r0, r1", "str r5, [r0, #-8]", "str r9, [r0, #-4]",
                "add r0, r1", "str r6, [r0, #-8]", "str r10, [r0, #-4]",
                "add r0, r1", "str r7, [r0, #-8]", "str r11, [r0, #-4]",
                // The next pair is beside this one, or at the start of the next tile.
                "ldr r0, [sp]",
                "adds r2, #4",
                "tst r12, #4 * {filters} - 1",
                "bne 4f",
                "cmp r12, #0",
                "beq 5f",
                "subs r2, #2 * {filters}",
                "add r2, lr",
                "4:",
                "str r2, [sp, #8]",
                "b 2b",
                "5:",
                "add sp, #16",
                "pop {{r4-r12, pc}}",
                filters = const $filters,
                bits = const $bits,
                copy_bytes = const 13 * 4,
            )
        }
    };
}

lanes!(wide_lanes, 8, unrolled 3 bits);
lanes!(narrow_lanes, 2, unrolled 1 bits);

/// Four channels at a time, entering each row at its last tap.
#[unsafe(naked)]
pub unsafe extern "C" fn depthwise(
    input: *const i8,
    weights: *const i8,
    sums: *mut i32,
    strip: &Strip,
) {
    naked_asm!(
        "push {{r4-r11, lr}}",
        "ldm r3, {{r4-r11}}",
        "mov lr, r6",
        "rsb r10, r10, #0",
        "pkhbt r12, r10, r10, lsl #16",
        "adr.w r3, 4f",
        "adds r3, #1",
        "movs r6, #{tap_bytes}",
        "mls r3, r5, r6, r3",
        // The stack holds input, weights, sums, rows, the two steps, end and accumulate.
        "push {{r0-r2, r4, r7-r9, r11}}",
        "mov r2, r4",
        "2:",
        ".irp sum, r4, r5, r6, r7", "movs \\sum, #0", ".endr",
        "bx r3",
        ".macro products",
        "sxtab16 r10, r12, r8",
        "sxtb16 r11, r9",
        "smlabb r4, r10, r11, r4",
        "smlatt r6, r10, r11, r6",
        "sxtab16 r10, r12, r8, ror #8",
        "sxtb16 r11, r9, ror #8",
        "smlabb r5, r10, r11, r5",
        "smlatt r7, r10, r11, r7",
        ".endm",
        "ldr r8, [r0, lr, lsl #1]", "ldr r9, [r1, lr, lsl #1]", "products",
        "ldr r8, [r0, lr]", "ldr r9, [r1, lr]", "products",
        "ldr r8, [r0]", "ldr r9, [r1]", "products",
        ".purgem products",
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
        tap_bytes = const 10 * 4,
    )
}

/// `SMMLAR` takes the multiplier as signed, which is 2^32 too little, so it adds the sum back.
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
            "add {sum}, {bias}",
            "smmlar {sum}, {sum}, {multiplier}, {sum}",
            "add {sum}, {sum}, {sum}, asr #31",
            "asr {sum}, {sum}, {shift}",
            "add {sum}, {offset}",
            "ssat {sum}, #8, {sum}, asr #1",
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
