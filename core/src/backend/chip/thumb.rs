//! Cortex-M0 and M3, in the instructions that both have.
//!
//! A product costs four cycles and a test for zero one, so these loops take one patch at a time and
//! skip its zeros. `chip` checks what they rely on.

use core::arch::naked_asm;

use super::Strip;
pub use super::thumb_copy::{copy_bytes, copy_words};
use super::thumb_frame::{restore, save};
pub use super::thumb_packed::{packed_tile, requantise_packed};
use crate::numbers::Channel;

pub const UNALIGNED_WORDS: bool = false;

/// The tiles add up their inputs as they go.
pub fn total(_: &[u32]) -> u32 {
    0
}

/// Multiplies the input in `r1` by the pair of weights at `offset`.
macro_rules! pair {
    ($arguments:literal) => {
        fragment! { "offset, both, second" = $arguments, r"
            ldrh r3, [r2, #at + \offset]; sxth r3, r3; asrs r4, r3, #8
            muls r3, r1; add \both, r3; muls r4, r1; add \second, r4"
        }
    };
}

/// Does `$pairs` for each of four inputs that is not zero, and adds those up in `r5`.
macro_rules! four_inputs {
    ($($pairs:expr),*) => {
        concat!(
            ".irp input, 0, 1, 2, 3\n",
            "ldrb r1, [r0, #\\input]\n subs r1, #128\n beq 3f\n uxtb r1, r1\n adds r5, r1\n",
            ".set at, \\input % 2 * 2 * {filters} + (\\input & 2)\n",
            $($pairs,)*
            "3:\n .endr\n adds r0, #4\n adds r2, #4 * {filters}\n",
        )
    };
}

/// Takes a pair's sums apart, given 128 times the inputs' total in `r5`, and stores them.
macro_rules! store_pair {
    ($registers:literal) => {
        fragment! { "both, second" = $registers, r"
            mov r0, \both; mov r1, \second
            lsls r2, r1, #8; subs r0, r2; subs r0, r5; stm r3!, {{r0, r1}}"
        }
    };
}

/// Eight filters' sums for one input.
#[unsafe(naked)]
pub unsafe extern "C" fn wide_tile(
    input: *const u32,
    end: *const u32,
    weights: *const u32,
    sums: &mut [i32; 8],
    _: u32,
) {
    naked_asm!(
        save!(),
        "push {{r1, r3}}",
        "movs r5, #0",
        ".irp sum, r6, r7, r8, r9, r10, r11, r12, lr", "mov \\sum, r5", ".endr",
        "2:",
        four_inputs!(pair!("0, r6, r7"), pair!("4, r8, r9"), pair!("8, r10, r11"), pair!("12, r12, lr")),
        "ldr r1, [sp]",
        "cmp r0, r1",
        "beq 4f",
        "b 2b",
        "4:",
        "pop {{r1, r3}}",
        "lsls r5, r5, #7",
        store_pair!("r6, r7"),
        store_pair!("r8, r9"),
        store_pair!("r10, r11"),
        store_pair!("r12, lr"),
        restore!(),
        filters = const 8,
    )
}

/// The same for two filters.
#[unsafe(naked)]
pub unsafe extern "C" fn narrow_tile(
    input: *const u32,
    end: *const u32,
    weights: *const u32,
    sums: &mut [i32; 2],
    _: u32,
) {
    naked_asm!(
        "push {{r3-r7, lr}}",
        "mov r12, r1",
        ".irp sum, r5, r6, r7", "movs \\sum, #0", ".endr",
        "2:",
        four_inputs!(pair!("0, r6, r7")),
        "cmp r0, r12",
        "bne 2b",
        "pop {{r3}}",
        "lsls r5, r5, #7",
        store_pair!("r6, r7"),
        "pop {{r4-r7, pc}}",
        filters = const 2,
    )
}

/// Four channels at a time. One index, `r2`, runs along a row of both the input and the weights.
#[unsafe(naked)]
pub unsafe extern "C" fn depthwise(
    input: *const i8,
    weights: *const i8,
    sums: *mut i32,
    strip: &Strip,
) {
    naked_asm!(
        save!(),
        "push {{r0-r3}}",
        "ldr r4, [r3, #4]",
        "ldr r7, [r3, #8]",
        "muls r4, r7",
        "mov r12, r4",
        "subs r7, #3",
        "mov lr, r7",
        "mov r7, r3",
        "ldr r3, [r7, #24]",
        "2:",
        "ldr r6, [r7]",
        "movs r2, #0",
        ".irp sum, r8, r9, r10, r11",
        "mov \\sum, r2",
        ".endr",
        "3:",
        ".irp sum, r8, r9, r10, r11",
        "ldrsb r4, [r0, r2]",
        "ldrsb r5, [r1, r2]",
        "subs r4, r3",
        "muls r4, r5",
        "add \\sum, r4",
        ".ifnc \\sum, r11",
        "adds r2, #1",
        ".endif",
        ".endr",
        "add r2, lr",
        "cmp r2, r12",
        "bne 3b",
        "ldr r4, [r7, #12]",
        "ldr r5, [r7, #16]",
        "adds r0, r4",
        "adds r1, r5",
        "movs r2, #0",
        "subs r6, #1",
        "bne 3b",
        "pop {{r0-r2}}",
        "ldr r6, [r7, #28]",
        "cmp r6, #0",
        "beq 4f",
        ".irp sum, r8, r9, r10, r11",
        "ldm r2!, {{r4}}",
        "add \\sum, r4",
        ".endr",
        "subs r2, #16",
        "4:",
        "mov r4, r8",
        "mov r5, r9",
        "stm r2!, {{r4, r5}}",
        "mov r4, r10",
        "mov r5, r11",
        "stm r2!, {{r4, r5}}",
        "adds r0, #4",
        "adds r1, #4",
        "push {{r0-r2}}",
        "ldr r4, [r7, #20]",
        "cmp r2, r4",
        "bne 2b",
        "add sp, #16",
        restore!(),
    )
}

/// Multiplies in 16-bit halves, as the portable rescale does. After a ReLU, which has the lowest
/// zero point, a negative sum needs no multiplying.
#[unsafe(naked)]
pub unsafe extern "C" fn requantise(
    sums: *const i32,
    channels: *const Channel,
    output: *mut i8,
    count: usize,
    offset: i32,
) {
    naked_asm!(
        "push {{r4-r7, lr}}",
        "adds r3, r2",
        "mov r12, r3",
        "ldr r3, [sp, #20]",
        // Adding 256 more makes the result unsigned, so one comparison finds both overflows.
        "adds r3, #255",
        "adds r3, #1",
        "mov lr, r3",
        "2:",
        "ldm r0!, {{r3}}",
        "ldm r1!, {{r4, r5}}",
        "adds r3, r4",
        "bmi 5f",
        "3:",
        "uxth r4, r3",
        "asrs r3, r3, #16",
        "uxth r6, r5",
        "lsrs r5, r5, #16",
        "movs r7, r4",
        "muls r7, r6",
        "muls r6, r3",
        "lsrs r7, r7, #16",
        "adds r6, r7",
        "muls r4, r5",
        "muls r3, r5",
        "uxth r7, r6",
        "adds r4, r7",
        "asrs r6, r6, #16",
        "adds r3, r6",
        // The carry out of this shift rounds.
        "lsrs r4, r4, #16",
        "adcs r3, r4",
        "asrs r4, r3, #31",
        "adds r3, r4",
        "ldm r1!, {{r4}}",
        "asrs r3, r4",
        "add r3, lr",
        "asrs r3, r3, #1",
        "cmp r3, #255",
        "bhi 6f",
        "4:",
        "subs r3, #128",
        "strb r3, [r2]",
        "adds r2, #1",
        "cmp r2, r12",
        "bne 2b",
        "pop {{r4-r7, pc}}",
        "5:",
        "mov r4, lr",
        "cmp r4, #1",
        "bne 3b",
        "adds r1, #4",
        "movs r3, #128",
        "strb r3, [r2]",
        "adds r2, #1",
        "cmp r2, r12",
        "bne 2b",
        "pop {{r4-r7, pc}}",
        "6:",
        "mvns r3, r3",
        "asrs r3, r3, #31",
        "b 4b",
    )
}
