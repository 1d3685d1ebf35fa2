//! Matrix transposition, one square of SIMD vectors at a time.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

use crate::train::simd::{Cpu, Lanes, vectorised};

/// Sets `to[column][row]` to `from[row][column]`, given the length of the rows of each. Both of
/// `from`'s dimensions must be multiples of the lanes.
#[inline(always)]
pub fn transpose<L: Lanes>(l: L, from: &[f32], from_row: usize, to: &mut [f32], to_row: usize) {
    const MOST: usize = 16;
    let (side, half) = (L::COUNT, L::COUNT / 2);
    for (band, from) in from.chunks_exact(side * from_row).enumerate() {
        for column in (0..from_row).step_by(side) {
            let mut square = [l.zero(); MOST];
            for row in 0..side {
                square[row] = l.load(&from[row * from_row + column..]);
            }
            // Each perfect shuffle moves one bit of the row's number into the column's.
            for _ in 0..side.ilog2() {
                let before = square;
                for pair in 0..half {
                    (square[2 * pair], square[2 * pair + 1]) =
                        l.interleave(before[pair], before[half + pair]);
                }
            }
            for row in 0..side {
                l.store(&mut to[(column + row) * to_row + band * side..], square[row]);
            }
        }
    }
}

/// Fills `to` with the transpose of a matrix whose rows have `pitch` floats.
pub fn transposed_into(cpu: Cpu, from: &[f32], pitch: usize, to: &mut [f32]) {
    let rows = from.len() / pitch;
    // The lowest bit of either is the largest power of two that divides both.
    vectorised!(cpu, rows | pitch, |l| transpose(l, from, pitch, to, rows));
}
