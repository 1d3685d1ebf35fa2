//! Copies rows on any Cortex-M, by jumping into a run of moves. `chip` checks what it relies on.

#![allow(unsafe_code)]

use core::arch::asm;

use super::Rows;
use super::chip::COPY_UNITS;

/// Copies `units` bytes or words of each row.
#[inline(always)]
pub unsafe fn copy<const BYTES: usize>(from: *const i8, to: *mut i8, units: usize, rows: &Rows) {
    // SAFETY: it touches those units of those rows, as the caller allows.
    unsafe {
        asm!(
            "add r3, pc",
            "bx r3",
            ".set unit, {units}",
            ".rept {units}",
            ".set unit, unit - 1",
            ".if {bytes} == 1",
            "ldrb r4, [r0, #unit]",
            "strb r4, [r1, #unit]",
            ".else",
            "ldr r4, [r0, #4 * unit]",
            "str r4, [r1, #4 * unit]",
            ".endif",
            ".endr",
            "subs r2, #1",
            "beq 2f",
            "add r0, r5",
            "add r1, {window_step}",
            "bx r3",
            "2:",
            units = const COPY_UNITS,
            bytes = const BYTES,
            window_step = in(reg) rows.window_step,
            inout("r0") from => _,
            inout("r1") to => _,
            inout("r2") rows.count => _,
            // `pc` reads as the first move. Each is 4 bytes of code, and a Thumb address is odd.
            inout("r3") 4 * (COPY_UNITS - units) + 1 => _,
            out("r4") _,
            in("r5") rows.input_step,
            options(nostack),
        );
    }
}
