//! Int4 and ternary weights on any Cortex-M. `chip` checks what these loops rely on.

use core::arch::naked_asm;

use super::thumb_frame::{restore, save};
use crate::backend::Rows;
use crate::numbers::PackedChannel;
use crate::numbers::weights::packed_bias;

/// Raises the word at `$at` from `r0` to `r3`.
macro_rules! raise {
    ($at:literal) => {
        concat!("ldr r1, [r0, #", $at, "]\n cmp r3, r1\n ble 30f\n str r3, [r0, #", $at, "]\n 30:")
    };
}

/// Raises `best` to one tile's sums. Two filters share each multiplication, in the halves of a word,
/// which are emptied before the inputs add up to enough to overflow them.
///
/// One index, `r6`, runs up to zero along a row of both the input and the weights, and the inputs'
/// total, `r7`, carries at its limit.
#[unsafe(naked)]
pub unsafe extern "C" fn packed_tile<const BITS: usize>(
    input: *const i8,
    rows: &Rows,
    weights: *const u8,
    best: &mut [i32; 8],
) {
    naked_asm!(
        save!(),
        "ldm r1!, {{r4-r6}}",
        "mov r12, r5",
        "adds r0, r6",
        "negs r1, r6",
        "lsls r6, #{bits} / 2",
        "muls r4, r6",
        "adds r4, r2",
        "mov lr, r4",
        "adds r2, r6",
        // The stack holds a row's first index, `best`, whether the halves were emptied, and where to.
        "sub sp, #32",
        "movs r7, #0",
        "push {{r1, r3, r7}}",
        "movs r6, r1",
        ".irp halves, r8, r9, r10, r11", "mov \\halves, r7", ".endr",
        "ldr r5, 8f",
        "ldr r7, 9f",
        "b 4f",
        "2:",
        "lsls r3, r6, #{bits} / 2",
        ".if {bits} == 4",
        "ldr r3, [r2, r3]",
        ".else",
        "ldrh r3, [r2, r3]",
        "lsls r4, r3, #8",
        "orrs r3, r4",
        ".endif",
        ".set shift, {bits}",
        ".irp halves, r9, r10, r11",
        ".if {thumb2}",
        "and r4, r5, r3, lsr #shift", "mla \\halves, r4, r1, \\halves",
        ".else",
        "lsrs r4, r3, #shift", "ands r4, r5", "muls r4, r1", "add \\halves, r4",
        ".endif",
        ".set shift, shift + {bits}",
        ".endr",
        "ands r3, r5", "muls r3, r1", "add r8, r3",
        "adds r7, r1",
        "bcs 20f",
        // A branch costs less when it is not taken, so runs of zeros fall through.
        "3:",
        ".rept 3",
        "adds r6, #1", "beq 5f", "ldrsb r1, [r0, r6]", "adds r1, #128", "bne 2b",
        ".endr",
        "adds r6, #1",
        "bne 4f",
        "5:",
        "cmp r2, lr",
        "beq 6f",
        "ldr r6, [sp]",
        "lsls r3, r6, #{bits} / 2",
        "subs r2, r3",
        "add r0, r12",
        "4:",
        "ldrsb r1, [r0, r6]",
        "adds r1, #128",
        "bne 2b",
        "b 3b",
        "6:",
        "ldr r0, [sp, #4]",
        "ldr r1, [sp, #8]",
        "cmp r1, #0",
        "bne 20f",
        "ldr r1, 9f",
        "subs r7, r1",
        "lsls r7, #{bias_bits}",
        ".set at, 0",
        ".irp halves, r8, r9, r10, r11",
        "mov r4, \\halves",
        "uxth r3, r4", "subs r3, r7", raise!("at"),
        "lsrs r3, r4, #16", "subs r3, r7", raise!("at + 16"),
        ".set at, at + 4",
        ".endr",
        "7:",
        "add sp, #44",
        restore!(),
        // Seldom, the halves fill up, and are emptied into sums on the stack. The low ones go
        // first, and the four rotate so that one loop reaches all eight.
        "20:",
        "ldr r1, 9f",
        "subs r7, r1",
        "lsls r7, #{bias_bits}",
        "add r5, sp, #12",
        "21:",
        "mov r4, r8", "mov r8, r9", "mov r9, r10", "mov r10, r11",
        "uxth r3, r4",
        "lsrs r4, #16",
        "mov r11, r4",
        "ldr r1, [r5]",
        "ldr r4, [sp, #8]",
        "muls r1, r4",
        "adds r3, r1",
        "subs r3, r7",
        "stm r5!, {{r3}}",
        "cmp r6, #0",
        "bne 22f",
        raise!("0"),
        "adds r0, #4",
        "22:",
        "add r1, sp, #44",
        "cmp r5, r1",
        "bne 21b",
        "cmp r6, #0",
        "beq 7b",
        "movs r1, #1",
        "str r1, [sp, #8]",
        "ldr r5, 8f",
        "ldr r7, 9f",
        "b 3b",
        ".p2align 2",
        "8: .word {largest} * 0x10001",
        "9: .word 254 - 0xFFFF / {largest}",
        bits = const BITS,
        thumb2 = const !cfg!(no_long_multiply) as u8,
        largest = const (1 << BITS) - 1,
        bias_bits = const packed_bias(BITS).ilog2(),
    )
}

/// Multiplies `r3` by the fraction in the lower half of `r5`. The carry out of the last shift rounds.
macro_rules! scale {
    () => {
        "uxth r5, r5\n uxth r4, r3\n asrs r3, #16\n muls r4, r5\n muls r3, r5\n lsrs r4, #16\n adcs r3, r4"
    };
}

/// Stores `r3` less 128, and goes on to the next sum or returns.
macro_rules! store {
    () => {
        "subs r3, #128\n strb r3, [r2]\n adds r2, #1\n cmp r2, r12\n bne 2b\n pop {{r4-r7, pc}}"
    };
}

/// After a ReLU, which has the lowest zero point, a negative sum needs no multiplying.
#[unsafe(naked)]
pub unsafe extern "C" fn requantise_packed(
    best: *mut i32,
    channels: *const PackedChannel,
    output: *mut i8,
    count: usize,
    zero_point: i32,
) {
    naked_asm!(
        "push {{r4-r7, lr}}",
        "adds r3, r2",
        "mov r12, r3",
        // With 128 more the result is unsigned, so one comparison finds both overflows.
        "ldr r7, [sp, #20]",
        "adds r7, #128",
        "movs r4, #1",
        "lsls r4, #31",
        "mov lr, r4",
        "2:",
        "ldr r3, [r0]",
        "mov r4, lr",
        "stm r0!, {{r4}}",
        "ldm r1!, {{r4, r5}}",
        "lsls r6, r5, #10",
        "asrs r6, #26",
        "bmi 8f",
        "adds r3, r4",
        "bmi 6f",
        "3:",
        scale!(),
        "asrs r4, r3, #31",
        "adds r3, r4",
        "asrs r3, r6",
        "asrs r3, #1",
        "adcs r3, r7",
        "4:",
        "cmp r3, #255",
        "bhi 7f",
        "5:",
        store!(),
        "6:",
        "movs r4, r7",
        "bne 3b",
        "movs r3, #0",
        store!(),
        "7:",
        "mvns r3, r3",
        "asrs r3, #31",
        "b 5b",
        // A factor of a half or more shifts left instead.
        "8:",
        "adds r3, r4",
        "mvns r6, r6",
        "lsls r3, r6",
        scale!(),
        "adds r3, r7",
        "b 4b",
    )
}
