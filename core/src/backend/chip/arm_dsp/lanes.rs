//! The Cortex-M4's convolution: four patches by two filters at a time, at one cycle a product.
//!
//! The eight sums end in registers, and are stored, pooled or requantised from there.

use core::arch::naked_asm;

use super::requantised;
use crate::backend::{Patches, Product};
use crate::numbers::Channel;
use crate::numbers::weights::TILE;

/// What becomes of the sums.
#[repr(u32)]
enum Finish {
    Sums = 0,
    Largest = 1,
    Outputs = 2,
}

/// What [`run`] copies to its stack, from offset 0.
#[repr(C)]
struct Job {
    panel: *mut u32,
    /// The next filters' weights, and where their results go.
    weights: *const u32,
    results: *mut u8,
    /// From one patch's results to the next's.
    row_bytes: usize,
    /// The next filter's rescale, and the end of those.
    channel: *const Channel,
    last_channel: *const Channel,
    finish: Finish,
    /// Twice the output's zero point, plus 1.
    offset: i32,
    /// The filters in whole tiles, and the rest.
    wide: usize,
    narrow: usize,
    /// The size of one filter's weights.
    filter_bytes: usize,
}

#[inline(always)]
pub fn multiply_lanes(patches: &Patches, product: &mut Product) {
    let (sums, row_bytes) = (product.sums.as_mut_ptr().cast(), product.filters * 4);
    // SAFETY: a product has four rows of sums.
    unsafe { start(patches, product, Finish::Sums, sums, row_bytes) }
}

#[inline(always)]
pub fn pool_lanes(patches: &Patches, product: &mut Product) {
    let sums = product.sums.as_mut_ptr().cast();
    // SAFETY: a product has a first row of sums.
    unsafe { start(patches, product, Finish::Largest, sums, 0) }
}

#[inline(always)]
pub fn output_lanes(patches: &Patches, product: &mut Product, output: &mut [i8]) {
    let row_bytes = product.channels.len();
    let output = output[..4 * row_bytes].as_mut_ptr().cast();
    // SAFETY: the output has four rows.
    unsafe { start(patches, product, Finish::Outputs, output, row_bytes) }
}

/// # Safety
/// `results` must have room for what `finish` writes, in rows of `row_bytes`.
#[inline(always)]
unsafe fn start(
    patches: &Patches,
    product: &mut Product,
    finish: Finish,
    results: *mut u8,
    row_bytes: usize,
) {
    let Product { fan_in, filters, channels, .. } = *product;
    let job = Job {
        panel: product.panel.as_mut_ptr(),
        weights: product.weights.as_ptr(),
        results,
        row_bytes,
        channel: channels.as_ptr(),
        last_channel: channels.as_ptr_range().end,
        finish,
        offset: 2 * i32::from(product.zero_point) + 1,
        wide: filters - filters % TILE,
        narrow: filters % TILE,
        filter_bytes: fan_in.next_multiple_of(4),
    };
    // SAFETY: the product's sizes were checked when it was made.
    unsafe { run(&product.addresses(patches), fan_in, &job) }
}

/// One row of the panel by one word of weights: 16 products, in 52 bytes of code. Only one load
/// advances the panel, since two that did would not overlap.
macro_rules! row {
    ($filters:literal) => {
        concat!(
            "ldr r1, [r2], #2 * ", $filters, "\n ldr.w lr, [r0, #4]\n ldr r12, [r0], #16\n",
            "sxtb16 r3, r1, ror #8\n",
            "smlad r4, r1, r12, r4\n smlad r8, r3, r12, r8\n smlad r5, r1, lr, r5\n smlad r9, r3, lr, r9\n",
            "ldrd r12, lr, [r0, #-8]\n",
            "smlad r6, r1, r12, r6\n smlad r10, r3, r12, r10\n smlad r7, r1, lr, r7\n smlad r11, r3, lr, r11",
        )
    };
}

/// Chooses where to enter a loop of `2^bits` rows so that it ends with the panel, or to pass it by.
macro_rules! choose_entry {
    ($arguments:literal) => {
        fragment! { "loop, bits" = $arguments, r"
            ldr r0, [sp, #PANEL]; ldr r1, [sp, #END]
            adr.w r3, 5f; subs r0, r1; beq 9f
            adr.w r3, \loop; ubfx r0, r0, #4, #\bits; movs r1, #52; mla r3, r0, r1, r3
            9: adds r3, #1; str r3, [sp, #ENTRY]"
        }
    };
}

#[unsafe(naked)]
unsafe extern "C" fn run(patches: &[*const u32; 4], fan_in: usize, job: &Job) {
    naked_asm!(
        with_dsp!(),
        ".set PANEL, 0",
        ".set WEIGHTS, 4",
        ".set RESULTS, 8",
        ".set ROW_BYTES, 12",
        ".set CHANNEL, 16",
        ".set LAST_CHANNEL, 20",
        ".set FINISH, 24",
        ".set OFFSET, 28",
        ".set LEFT, 32",
        ".set NARROW, 36",
        ".set FILTER_BYTES, 40",
        ".set STARTS, 44",
        ".set END, 60",
        ".set ENTRY, 64",
        ".set TILE_MASK, 68",
        "push {{r4-r11, lr}}",
        "sub sp, #28",
        "ldm r2, {{r2-r12}}",
        "push {{r2-r12}}",
        // Widens the patches into rows that match the weights': a word of two inputs for each patch.
        "ldm r0, {{r8-r11}}",
        ".irp zero, r0, r4, r5, r6, r7",
        "movs \\zero, #0",
        ".endr",
        ".macro widen patch, total, next",
        "ldr r3, [\\patch], #4",
        "eor r3, r3, #0x80808080",
        "usada8 \\total, r3, r0, \\total",
        "uxtb16 r12, r3, ror #8",
        "uxtb16 r3, r3",
        "str r12, [r2, #16]",
        "str r3, [r2], #\\next",
        ".endm",
        "2:",
        "widen r8, r4, 4",
        "widen r9, r5, 4",
        "widen r10, r6, 4",
        "widen r11, r7, 20",
        ".purgem widen",
        "subs r1, #4",
        "bgt 2b",
        // With one input in the last four, their second row is all padding.
        "adds r1, #3",
        "it eq",
        "subeq r2, #16",
        // Patches of nothing but zeros, such as a picture's background, need no rows at all.
        "orr r3, r4, r5",
        "orr r1, r6, r7",
        "orrs r3, r1",
        "it eq",
        "ldreq r2, [sp, #PANEL]",
        "str r2, [sp, #END]",
        // The sums start by taking off the 128 that each first filter's weights carry.
        ".irp lane, 4, 5, 6, 7",
        "sub r\\lane, r0, r\\lane, lsl #7",
        "str r\\lane, [sp, #STARTS + 4 * (\\lane - 4)]",
        ".endr",
        "movs r1, #7",
        "ldr r0, [sp, #LEFT]",
        "cmp r0, #0",
        "beq 8f",
        "str r1, [sp, #TILE_MASK]",
        choose_entry!("4f, 4"),
        "b 2f",
        // The pairs that follow the whole tiles, if there are any.
        "8:",
        "ldr r0, [sp, #NARROW]",
        "cbnz r0, 9f",
        "add sp, #72",
        "pop {{r4-r11, pc}}",
        "9:",
        "movs r1, #0",
        "str r0, [sp, #LEFT]",
        "str r1, [sp, #NARROW]",
        "movs r1, #1",
        "str r1, [sp, #TILE_MASK]",
        choose_entry!("3f, 2"),
        "2:",
        "ldr r2, [sp, #WEIGHTS]",
        // Each pair of filters starts here.
        "20:",
        ".irp second, r8, r9, r10, r11",
        "mov \\second, #0",
        ".endr",
        "ldr r1, [sp, #ENTRY]",
        "ldr r0, [sp, #PANEL]",
        ".irp lane, 4, 5, 6, 7",
        "ldr r\\lane, [sp, #STARTS + 4 * (\\lane - 4)]",
        ".endr",
        "bx r1",
        "3:",
        ".rept 4",
        row!(2),
        ".endr",
        "ldr r1, [sp, #END]",
        "cmp r0, r1",
        "bne 3b",
        "b 5f",
        "4:",
        ".rept 16",
        row!(8),
        ".endr",
        "ldr r1, [sp, #END]",
        "cmp r0, r1",
        "bne 4b",
        "5:",
        "sub r4, r4, r8, lsl #8",
        "sub r5, r5, r9, lsl #8",
        "sub r6, r6, r10, lsl #8",
        "sub r7, r7, r11, lsl #8",
        "ldr r1, [sp, #FINISH]",
        "ldr r0, [sp, #CHANNEL]",
        "ldr r12, [sp, #OFFSET]",
        "ldr lr, [sp, #LAST_CHANNEL]",
        "cmp r1, #1",
        "bls 6f",
        "ldm r0!, {{r1-r3}}",
        ".irp sum, r4, r5, r6, r7",
        requantised!("\\sum, r1, r2, r3, r12"),
        ".endr",
        "cmp r0, lr",
        "beq 22f",
        "ldm r0!, {{r1-r3}}",
        ".irp sum, r8, r9, r10, r11",
        requantised!("\\sum, r1, r2, r3, r12"),
        ".endr",
        "ldr r2, [sp, #RESULTS]",
        "ldr r1, [sp, #ROW_BYTES]",
        "str r0, [sp, #CHANNEL]",
        "strb r4, [r2], #2",
        "strb r8, [r2, #-1]",
        "str r2, [sp, #RESULTS]",
        "add r2, r1",
        "strb r5, [r2, #-2]",
        "strb r9, [r2, #-1]",
        "add r2, r1",
        "strb r6, [r2, #-2]",
        "strb r10, [r2, #-1]",
        "add r2, r1",
        "strb r7, [r2, #-2]",
        "strb r11, [r2, #-1]",
        // The next pair's weights are beside these, or start the next tile.
        "7:",
        "ldr r0, [sp, #LEFT]",
        "ldr r2, [sp, #WEIGHTS]",
        "ldr r1, [sp, #TILE_MASK]",
        "subs r0, #2",
        "adds r2, #4",
        "str r0, [sp, #LEFT]",
        "str r2, [sp, #WEIGHTS]",
        "tst r0, r1",
        "bne 20b",
        "ldr r3, [sp, #FILTER_BYTES]",
        "adds r1, #1",
        "subs r3, #2",
        "mla r2, r1, r3, r2",
        "str r2, [sp, #WEIGHTS]",
        "cmp r0, #0",
        "bne 20b",
        "b 8b",
        // The last of an odd number of filters.
        "22:",
        "ldr r2, [sp, #RESULTS]",
        "ldr r1, [sp, #ROW_BYTES]",
        ".irp sum, r4, r5, r6, r7",
        "strb \\sum, [r2]",
        "add r2, r1",
        ".endr",
        "b 7b",
        "6:",
        "ldr r2, [sp, #RESULTS]",
        "ldr r1, [sp, #ROW_BYTES]",
        "add r0, r2, #8",
        "str r0, [sp, #RESULTS]",
        "beq 23f",
        "str r4, [r2]",
        "str r8, [r2, #4]",
        "add r2, r1",
        "str r5, [r2]",
        "str r9, [r2, #4]",
        "add r2, r1",
        "str r6, [r2]",
        "str r10, [r2, #4]",
        "add r2, r1",
        "str r7, [r2]",
        "str r11, [r2, #4]",
        "b 7b",
        "23:",
        ".irp sum, r5, r6, r7",
        "cmp r4, \\sum",
        "it lt",
        "movlt r4, \\sum",
        ".endr",
        ".irp sum, r9, r10, r11",
        "cmp r8, \\sum",
        "it lt",
        "movlt r8, \\sum",
        ".endr",
        "str r4, [r2]",
        "str r8, [r2, #4]",
        "b 7b",
    )
}
