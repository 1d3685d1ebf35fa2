//! RV32IM: many registers, and one product for each two instructions.
//!
//! A word of several bytes is multiplied as it is, and again shifted down by each byte. The sums are
//! taken apart at the end, which saves loading or masking each byte. `chip` checks what these loops
//! rely on.

use core::arch::naked_asm;

use super::{COPY_UNITS, CopyJob, Strip};
use crate::backend::{Patches, Product, Rows};
use crate::numbers::Channel;
use crate::numbers::weights::{TILE, packed_bias};

pub const UNALIGNED_WORDS: bool = false;

/// The tiles add up their inputs as they go.
pub fn total(_: &[u32]) -> u32 {
    0
}

/// Naked functions are assembled without the target's extensions.
macro_rules! rv32imc {
    ($($line:expr,)* ; $($operand:tt)*) => {
        naked_asm!(".option push", ".option arch, +m, +c", $($line,)* ".option pop", $($operand)*)
    };
}

/// Stores (`sw`) or loads (`lw`) registers on the stack, from `start` up.
macro_rules! frame {
    ($arguments:literal) => {
        fragment! { "op, start, registers:vararg" = $arguments, r"
            .set at, \start
            .irp saved, \registers
            \op \saved, at(sp)
            .set at, at + 4
            .endr"
        }
    };
}

/// Where the weights for input `\input` of four start, in a tile of `{filters}`.
macro_rules! weights_of_input {
    () => {
        ".set at, \\input % 2 * 2 * {filters} + (\\input & 2)"
    };
}

/// Multiplies the pair of weights at `$at` by each input, into that input's two sums.
macro_rules! pair {
    ($at:literal, $($input:literal => $both:literal $second:literal),*) => {
        concat!(
            "lh a5, ", $at, "(a2)\n",
            $("mul a4, a5, ", $input, "\n add ", $both, ", ", $both, ", a4\n",)*
            "srai a5, a5, 8\n",
            $("mul a4, a5, ", $input, "\n add ", $second, ", ", $second, ", a4\n",)*
        )
    };
}

/// Takes 256 times the second sum off the first.
macro_rules! apart {
    ($($first:literal $second:literal),*) => {
        concat!($("slli a4, ", $second, ", 8\n sub ", $first, ", ", $first, ", a4\n"),*)
    };
}

/// The sums of `$filters` filters for one input, skipping its zeros.
macro_rules! tile {
    ($name:ident, $filters:literal, $($at:literal => $both:literal $second:literal),*) => {
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name(input: *const u32, end: *const u32, weights: *const u32, sums: &mut [i32; $filters], _: u32) {
            rv32imc!(
                "addi sp, sp, -16",
                frame!("sw, 0, s0, s1, s2, s3"),
                $(concat!("li ", $both, ", 0\n li ", $second, ", 0"),)*
                "li s1, 0",
                "li s2, 0x80808080",
                "2:",
                "lw s3, (a0)",
                "beq s3, s2, 4f",
                "xor s3, s3, s2",
                ".irp input, 0, 1, 2, 3",
                ".if \\input", "srli s3, s3, 8", ".endif",
                "andi s0, s3, 255",
                "beqz s0, 3f",
                "add s1, s1, s0",
                weights_of_input!(),
                $(pair!($at, "s0" => $both $second),)*
                "3:",
                ".endr",
                "4:",
                "addi a0, a0, 4",
                "addi a2, a2, 4 * {filters}",
                "bne a0, a1, 2b",
                "slli s1, s1, 7",
                $(
                    apart!($both $second),
                    concat!("sub ", $both, ", ", $both, ", s1"),
                    concat!("sw ", $both, ", (a3)\n sw ", $second, ", 4(a3)\n addi a3, a3, 8"),
                )*
                frame!("lw, 0, s0, s1, s2, s3"),
                "addi sp, sp, 16",
                "ret",;
                filters = const $filters,
            )
        }
    };
}

tile!(wide_tile, 8, "at" => "t0" "t1", "at + 4" => "t2" "t3", "at + 8" => "t4" "t5", "at + 12" => "t6" "a6");
tile!(narrow_tile, 2, "at" => "t0" "t1");

/// Writes a row of sums for each patch.
#[inline(always)]
pub fn multiply_lanes(patches: &Patches, product: &mut Product) {
    let Product { fan_in, filters, .. } = *product;
    let (quads, wide, mut starts) = (fan_in.div_ceil(4), filters - filters % TILE, [0; 4]);
    let (panel, weights, sums) =
        (product.panel.as_mut_ptr(), product.weights.as_ptr(), product.sums.as_mut_ptr());
    // SAFETY: the product's sizes were checked when it was made, and each loop gets a tile or more.
    unsafe {
        let end = fill_panel(&product.addresses(patches), fan_in, panel, &mut starts);
        let (row_bytes, rest, last) = (filters * 4, sums.add(wide), sums.add(filters));
        if wide > 0 {
            wide_lanes(panel, end, weights, sums, rest, row_bytes, quads * TILE * 4, &starts);
        }
        if wide < filters {
            let weights = weights.add(wide * quads);
            narrow_lanes(panel, end, weights, rest, last, row_bytes, quads * 8, &starts);
        }
    }
}

/// Writes a word for each input, with a byte from each of four patches, and gives their end.
/// `starts` gets what the sums of those words, shifted down by 0 to 3 bytes, start from.
#[unsafe(naked)]
unsafe extern "C" fn fill_panel(
    patches: &[*const u32; 4],
    fan_in: usize,
    panel: *mut u32,
    starts: &mut [i32; 4],
) -> *const u32 {
    rv32imc!(
        "addi sp, sp, -16",
        frame!("sw, 0, s0, s1"),
        "lw a5, 4(a0)",
        "lw a6, 8(a0)",
        "lw a7, 12(a0)",
        "lw a0, (a0)",
        "add a1, a1, a0",
        "li s1, 0x80808080",
        ".irp sum, t0, t1, t2, t3, t4, t5, t6, s0", "li \\sum, 0", ".endr",
        // A word's bytes add up to the word, less 255 times its three shifted copies.
        ".macro spread patch, lane, words, shifted",
        "lw a4, (\\patch)",
        "addi \\patch, \\patch, 4",
        "xor a4, a4, s1",
        "add \\words, \\words, a4",
        "sb a4, \\lane(a2)",
        ".irp at, 4, 8, 12",
        "srli a4, a4, 8",
        "add \\shifted, \\shifted, a4",
        "sb a4, \\lane + \\at(a2)",
        ".endr",
        ".endm",
        ".macro start lane, words, shifted",
        "slli a4, \\shifted, 8",
        "add \\words, \\words, \\shifted",
        "sub \\words, a4, \\words",
        "slli \\words, \\words, 7",
        "slli a5, a5, 8",
        "add a5, a5, \\words",
        "sw a5, 4 * \\lane(a3)",
        ".endm",
        "2:",
        "spread a0, 0, t0, t1",
        "spread a5, 1, t2, t3",
        "spread a6, 2, t4, t5",
        "spread a7, 3, t6, s0",
        "addi a2, a2, 16",
        "bltu a0, a1, 2b",
        "li a5, 0",
        "start 3, t6, s0",
        "start 2, t4, t5",
        "start 1, t2, t3",
        "start 0, t0, t1",
        ".purgem spread",
        ".purgem start",
        "mv a0, a2",
        frame!("lw, 0, s0, s1"),
        "addi sp, sp, 16",
        "ret",;
    )
}

/// Sums for four patches, `$step` filters at a time, from `sums` up to `last` in each of four rows.
/// Each pair of filters names its place in the weights and in the sums, and its eight registers.
macro_rules! lanes {
    ($name:ident, $filters:literal by $step:literal,
        $($at:literal $out:literal: $a0:literal $a1:literal $a2:literal $a3:literal, $b0:literal $b1:literal $b2:literal $b3:literal;)*
    ) => {
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name(
            panel: *const u32, end: *const u32, weights: *const u32, sums: *mut i32,
            last: *const i32, row_bytes: usize, tile_bytes: usize, starts: &[i32; 4],
        ) {
            rv32imc!(
                "addi sp, sp, -80",
                frame!("sw, 0, a0, a2, a4, a5"),
                frame!("sw, 16, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11"),
                "2:",
                "lw t0, (a7)", "lw t1, 4(a7)", "lw t2, 8(a7)", "lw ra, 12(a7)",
                $(
                    concat!("mv ", $a0, ", t0\n mv ", $a1, ", t1\n mv ", $a2, ", t2\n mv ", $a3, ", ra"),
                    concat!("li ", $b0, ", 0\n li ", $b1, ", 0\n li ", $b2, ", 0\n li ", $b3, ", 0"),
                )*
                "3:",
                ".irp input, 0, 1, 2, 3",
                "lw t0, 4 * \\input(a0)",
                "beqz t0, 4f",
                "srli t1, t0, 8",
                "srli t2, t0, 16",
                "srli ra, t0, 24",
                weights_of_input!(),
                $(pair!($at, "t0" => $a0 $b0, "t1" => $a1 $b1, "t2" => $a2 $b2, "ra" => $a3 $b3),)*
                "4:",
                ".endr",
                "addi a0, a0, 16",
                "addi a2, a2, 4 * {filters}",
                "bne a0, a1, 3b",
                frame!("lw, 0, a0, a2, t0, t1"),
                "add t2, a3, t1",
                "add ra, t2, t1",
                "add t1, ra, t1",
                $(
                    apart!($a0 $b0, $a1 $b1, $a2 $b2, $a3 $b3),
                    apart!($a0 $a1, $a1 $a2, $a2 $a3, $b0 $b1, $b1 $b2, $b2 $b3),
                    concat!("sw ", $a0, ", ", $out, "(a3)\n sw ", $b0, ", 4 + ", $out, "(a3)"),
                    concat!("sw ", $a1, ", ", $out, "(t2)\n sw ", $b1, ", 4 + ", $out, "(t2)"),
                    concat!("sw ", $a2, ", ", $out, "(ra)\n sw ", $b2, ", 4 + ", $out, "(ra)"),
                    concat!("sw ", $a3, ", ", $out, "(t1)\n sw ", $b3, ", 4 + ", $out, "(t1)"),
                )*
                // The next filters are beside these, or at the start of the next tile.
                "addi a3, a3, 4 * {step}",
                "addi a2, a2, 2 * {step}",
                "sub t0, t0, a3",
                "andi t1, t0, 4 * {filters} - 1",
                "bnez t1, 5f",
                "beqz t0, 6f",
                "addi a2, a2, -2 * {filters}",
                "add a2, a2, a6",
                "5:",
                "sw a2, 4(sp)",
                "j 2b",
                "6:",
                frame!("lw, 16, ra, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11"),
                "addi sp, sp, 80",
                "ret",;
                filters = const $filters,
                step = const $step,
            )
        }
    };
}

lanes!(wide_lanes, 8 by 4,
    "at" 0: "s0" "s1" "s2" "s3", "s4" "s5" "s6" "s7";
    "at + 4" 8: "s8" "s9" "s10" "s11", "t3" "t4" "t5" "t6";
);
lanes!(narrow_lanes, 2 by 2, "at" 0: "s0" "s1" "s2" "s3", "s4" "s5" "s6" "s7";);

/// Copies `units` bytes or words of each row, for each lane, by jumping into a run of moves.
macro_rules! copy {
    ($name:ident, $suffix:literal, $bytes:literal) => {
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name(input: *const i8, patch: *mut i8, units: usize, lanes: &CopyJob) {
            rv32imc!(
                "lw t1, (a3)", "lw t2, 4(a3)", "lw t3, 8(a3)", "lw t4, 12(a3)", "lw a3, 16(a3)",
                "lw t5, (a3)", "lw t6, 4(a3)", "lw a7, 8(a3)",
                // Each move is 8 bytes of code, since `t0` has no short instructions.
                "lla a6, 3f",
                "slli a2, a2, 3",
                "sub a6, a6, a2",
                "2:",
                "lw a3, (t1)",
                "bgeu a3, t3, 4f",
                "add a3, a3, a0",
                "mv a4, a1",
                "mv a2, t5",
                "jr a6",
                ".set unit, {units}",
                ".rept {units}",
                ".set unit, unit - 1",
                concat!("l", $suffix, " t0, unit * ", $bytes, "(a3)"),
                concat!("s", $suffix, " t0, unit * ", $bytes, "(a4)"),
                ".endr",
                "3:",
                "addi a2, a2, -1",
                "beqz a2, 4f",
                "add a3, a3, t6",
                "add a4, a4, a7",
                "jr a6",
                "4:",
                "add a1, a1, t4",
                "addi t1, t1, 4",
                "bne t1, t2, 2b",
                "ret",;
                units = const COPY_UNITS,
            )
        }
    };
}

copy!(copy_bytes, "b", 1);
copy!(copy_words, "w", 4);

/// Four channels at a time.
#[unsafe(naked)]
pub unsafe extern "C" fn depthwise(
    input: *const i8,
    weights: *const i8,
    sums: *mut i32,
    strip: &Strip,
) {
    rv32imc!(
        "addi sp, sp, -48",
        frame!("sw, 0, s0, s1, s2, s3, s4, s5, s6, s7, s8"),
        "lw s2, (a3)", "lw s3, 4(a3)", "lw s4, 8(a3)", "lw s5, 12(a3)",
        "lw s6, 16(a3)", "lw s7, 20(a3)", "lw t4, 24(a3)", "lw s8, 28(a3)",
        "addi s3, s3, -2",
        ".macro tap input, weights",
        ".irp lane, 0, 1, 2, 3",
        "lb a4, \\lane(\\input)",
        "lb a5, \\lane(\\weights)",
        "sub a4, a4, t4",
        "mul a4, a4, a5",
        "add t\\lane, t\\lane, a4",
        ".endr",
        ".endm",
        "2:",
        "mv s0, a0",
        "mv s1, a1",
        "mv a3, s2",
        "bnez s8, 6f",
        ".irp lane, 0, 1, 2, 3", "li t\\lane, 0", ".endr",
        "3:",
        "tap s0, s1",
        "bltz s3, 4f",
        "add a6, s0, s4",
        "add a7, s1, s4",
        "tap a6, a7",
        "beqz s3, 4f",
        "add a6, a6, s4",
        "add a7, a7, s4",
        "tap a6, a7",
        ".purgem tap",
        "4:",
        "add s0, s0, s5",
        "add s1, s1, s6",
        "addi a3, a3, -1",
        "bnez a3, 3b",
        ".irp lane, 0, 1, 2, 3", "sw t\\lane, 4 * \\lane(a2)", ".endr",
        "addi a0, a0, 4",
        "addi a1, a1, 4",
        "addi a2, a2, 16",
        "bne a2, s7, 2b",
        frame!("lw, 0, s0, s1, s2, s3, s4, s5, s6, s7, s8"),
        "addi sp, sp, 48",
        "ret",
        "6:",
        ".irp lane, 0, 1, 2, 3", "lw t\\lane, 4 * \\lane(a2)", ".endr",
        "j 3b",;
    )
}

/// After a ReLU, which has the lowest zero point, a negative sum needs no multiplying.
#[unsafe(naked)]
pub unsafe extern "C" fn requantise(
    sums: *const i32,
    channels: *const Channel,
    output: *mut i8,
    count: usize,
    offset: i32,
) {
    rv32imc!(
        "add a3, a3, a2",
        "li t0, -128",
        "li t1, 127",
        "addi t2, a4, 255",
        ".macro store value",
        "sb \\value, (a2)",
        "addi a0, a0, 4",
        "addi a1, a1, 12",
        "addi a2, a2, 1",
        "bne a2, a3, 2b",
        "ret",
        ".endm",
        ".macro multiply",
        "lw a6, 4(a1)",
        "lw a7, 8(a1)",
        "mul t3, a5, a6",
        "mulhsu a5, a5, a6",
        "srli t3, t3, 31",
        "add a5, a5, t3",
        ".endm",
        "2:",
        "lw a5, (a0)",
        "lw a6, (a1)",
        "add a5, a5, a6",
        "bltz a5, 5f",
        "multiply",
        "3:",
        "sra a5, a5, a7",
        "add a5, a5, a4",
        "srai a5, a5, 1",
        "blt t1, a5, 4f",
        "blt a5, t0, 6f",
        "store a5",
        "4:",
        "store t1",
        "5:",
        "bnez t2, 7f",
        "6:",
        "store t0",
        "7:",
        "multiply",
        "addi a5, a5, -1",
        "j 3b",
        ".purgem store",
        ".purgem multiply",;
    )
}

/// Raises `best` to the sums of one tile of int4 or ternary weights. Two filters share each
/// multiplication, in the halves of a word, which are emptied onto the stack before they overflow.
#[unsafe(naked)]
pub unsafe extern "C" fn packed_tile<const BITS: usize>(
    input: *const i8,
    rows: &Rows,
    weights: *const u8,
    best: &mut [i32; TILE],
) {
    rv32imc!(
        "addi sp, sp, -48",
        frame!("sw, 0, zero, zero, zero, zero, zero, zero, zero, zero, s0"),
        ".irp zero, t0, t1, t2, t3, a4", "li \\zero, 0", ".endr",
        "li t4, {largest} * 0x10001",
        "li t5, 0xFFFF / {largest} - 255",
        "lw s0, (a1)",
        "2:",
        "lw a7, 12(a1)",
        "add t6, a0, a7",
        "3:",
        "lb a5, (a0)",
        "addi a0, a0, 1",
        "addi a2, a2, {bits}",
        "addi a5, a5, 128",
        "beqz a5, 4f",
        ".if {bits} == 4",
        "lw a6, -4(a2)",
        ".else",
        "lhu a6, -2(a2)", "slli a7, a6, 8", "or a6, a6, a7",
        ".endif",
        ".irp halves, t0, t1, t2, t3",
        "and a7, a6, t4", "mul a7, a7, a5", "add \\halves, \\halves, a7",
        ".ifnc \\halves, t3", "srli a6, a6, {bits}", ".endif",
        ".endr",
        "add a4, a4, a5",
        "bgtu a4, t5, 5f",
        "4:",
        "bne a0, t6, 3b",
        "lw a6, 4(a1)",
        "lw a7, 12(a1)",
        "add a0, a0, a6",
        "sub a0, a0, a7",
        "addi s0, s0, -1",
        "bnez s0, 2b",
        "5:",
        "slli a4, a4, {bias_bits}",
        ".set at, 0",
        ".irp halves, t0, t1, t2, t3",
        "lw a5, at(sp)", "slli a7, \\halves, 16", "srli a7, a7, 16", "add a5, a5, a7", "sub a5, a5, a4", "sw a5, at(sp)",
        "lw a5, at + 16(sp)", "srli a7, \\halves, 16", "add a5, a5, a7", "sub a5, a5, a4", "sw a5, at + 16(sp)",
        "li \\halves, 0",
        ".set at, at + 4",
        ".endr",
        "li a4, 0",
        "bnez s0, 4b",
        ".irp at, 0, 4, 8, 12, 16, 20, 24, 28",
        "lw a4, \\at(a3)", "lw a5, \\at(sp)", "ble a5, a4, 6f", "sw a5, \\at(a3)", "6:",
        ".endr",
        "lw s0, 32(sp)",
        "addi sp, sp, 48",
        "ret",;
        bits = const BITS,
        largest = const (1 << BITS) - 1,
        bias_bits = const packed_bias(BITS).ilog2(),
    )
}
