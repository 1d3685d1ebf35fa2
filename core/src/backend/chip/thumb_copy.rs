//! Copies rows on any Cortex-M, by jumping into a run of moves. `chip` checks what it relies on.

use core::arch::naked_asm;

use super::{COPY_UNITS, CopyJob};

/// Copies `units` bytes or words of each row, for each lane.
macro_rules! copy {
    ($name:ident, $suffix:literal, $bytes:literal) => {
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name(input: *const i8, patch: *mut i8, units: usize, lanes: &CopyJob) {
            naked_asm!(
                "push {{r4-r7, lr}}",
                "ldm r3!, {{r4-r7}}",
                // The stack holds input, patch, the end of the starts, room and the patches' step.
                "push {{r0, r1, r5-r7}}",
                "ldr r3, [r3]",
                "ldm r3!, {{r5-r7}}",
                "mov r12, r5",
                // Each move is 4 bytes of code, and a Thumb address is odd.
                "lsls r2, r2, #2",
                "adr r5, 3f",
                "subs r5, r2",
                "adds r5, #1",
                "2:",
                "ldr r2, [sp, #12]",
                "ldr r0, [sp]",
                "ldr r1, [sp, #4]",
                "ldr r3, [r4]",
                "cmp r3, r2",
                "bhs 4f",
                "adds r0, r3",
                "mov r2, r12",
                "bx r5",
                ".p2align 2",
                ".set unit, {units}",
                ".rept {units}",
                ".set unit, unit - 1",
                concat!("ldr", $suffix, " r3, [r0, #unit * ", $bytes, "]"),
                concat!("str", $suffix, " r3, [r1, #unit * ", $bytes, "]"),
                ".endr",
                "3:",
                "adds r0, r6",
                "adds r1, r7",
                "subs r2, #1",
                ".if {conditional}", "it ne", "bxne r5", ".else", "beq 4f", "bx r5", ".endif",
                "4:",
                "ldr r1, [sp, #4]",
                "ldr r2, [sp, #16]",
                "ldr r3, [sp, #8]",
                "adds r1, r2",
                "str r1, [sp, #4]",
                "adds r4, #4",
                "cmp r4, r3",
                "bne 2b",
                "add sp, #20",
                "pop {{r4-r7, pc}}",
                units = const COPY_UNITS,
                conditional = const cfg!(backend = "arm_dsp") as u8,
            )
        }
    };
}

copy!(copy_bytes, "b", 1);
copy!(copy_words, "", 4);
