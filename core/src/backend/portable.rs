//! The inner loops in plain Rust.

use super::{Rows, Taps};
use crate::numbers::weights::{self, TILE};
use crate::numbers::{Channel, Rescale};

/// Four inputs of -128, which add nothing to a sum. Most zeros after a ReLU are stored so.
pub const ZEROS: u32 = 0x8080_8080;

pub fn multiply(input: &[u32], mut weights: &[u32], sums: &mut [i32]) {
    let (tiles, rest) = sums.as_chunks_mut::<TILE>();
    let mut take =
        |filters: usize| weights.split_off(..input.len() * filters).expect("a tile of weights");
    tiles.iter_mut().for_each(|sums| tile(input, take(TILE), sums));
    rest.as_chunks_mut::<2>().0.iter_mut().for_each(|sums| tile(input, take(2), sums));
}

fn tile<const FILTERS: usize>(input: &[u32], weights: &[u32], sums: &mut [i32; FILTERS]) {
    let mut totals = [0i32; FILTERS];
    for (&quad, rows) in input.iter().zip(weights.as_chunks::<FILTERS>().0) {
        if quad == ZEROS {
            continue;
        }
        let values = (quad ^ ZEROS).to_le_bytes().map(i32::from);
        for (row, words) in rows.chunks_exact(FILTERS / 2).enumerate() {
            for (word, [a, b]) in words.iter().zip(totals.as_chunks_mut().0) {
                let [a0, b0, a1, b1] =
                    (word ^ 0x0080_0080).to_le_bytes().map(|byte| i32::from(byte as i8));
                *a = a.wrapping_add(a0 * values[row] + a1 * values[row + 2]);
                *b = b.wrapping_add(b0 * values[row] + b1 * values[row + 2]);
            }
        }
    }
    *sums = totals;
}

/// Leaves the largest of four rows of an even length in the first.
#[inline(never)]
pub fn largest_of_four(sums: &mut [i32], row: usize) {
    let (first, rest) = sums.as_chunks_mut::<2>().0.split_at_mut(row / 2);
    let rest = rest.iter().zip(&rest[row / 2..]).zip(&rest[row..]);
    for (a, ((b, c), d)) in first.iter_mut().zip(rest) {
        *a = [a[0].max(b[0]).max(c[0]).max(d[0]), a[1].max(b[1]).max(c[1]).max(d[1])];
    }
}

/// Calls `multiply` with each tile's packed weights, for every value of `rows`, and its sums.
#[inline(always)]
pub fn each_tile<const BITS: usize>(
    rows: &Rows,
    mut weights: &[u8],
    sums: &mut [i32],
    multiply: impl Fn(&[u8], &mut [i32; TILE]),
) {
    for sums in sums.as_chunks_mut().0 {
        multiply(weights.split_off(..rows.values() * BITS).expect("a tile of weights"), sums);
    }
}

/// Raises `best` to one tile's sums.
pub fn packed_tile<const BITS: usize>(
    input: &[i8],
    rows: &Rows,
    weights: &[u8],
    best: &mut [i32; TILE],
) {
    let mut sums = [0i32; TILE];
    for products in rows.with_weights::<BITS>(input, weights) {
        for (value, fields) in products.filter(|&(value, _)| value != 0) {
            for (filter, sum) in sums.iter_mut().enumerate() {
                let field = fields >> (filter * BITS) & ((1 << BITS) - 1);
                *sum = sum.wrapping_add((field - weights::packed_bias(BITS)) * value);
            }
        }
    }
    best.iter_mut().zip(sums).for_each(|(best, sum)| *best = sum.max(*best));
}

#[inline(always)]
pub fn gather(
    input: &[i8],
    starts: &[usize],
    rows: &Rows,
    patches: &mut [i8],
    patch_step: usize,
    copy: impl Fn(&mut [i8], &[i8]),
) {
    let room = rows.room(input);
    for (lane, &start) in starts.iter().enumerate().filter(|&(_, &start)| start < room) {
        for row in 0..rows.count {
            let patch = &mut patches[lane * patch_step + row * rows.window_step..][..rows.length];
            copy(patch, &input[start + row * rows.input_step..][..rows.length]);
        }
    }
}

#[inline(always)]
pub fn depthwise(taps: &Taps, starts: &[usize], sums: &mut [i32]) {
    let Taps { input, zero_point, weights, rows, channels, accumulate } = *taps;
    let room = rows.room(input);
    for (lane, &start) in starts.iter().enumerate().filter(|&(_, &start)| start < room) {
        let sums = &mut sums[lane * channels..][..channels];
        if !accumulate {
            sums.fill(0);
        }
        for row in 0..rows.count {
            let input = input[start + row * rows.input_step..][..rows.length].chunks(channels);
            for (input, weights) in input.zip(weights[row * rows.window_step..].chunks(channels)) {
                for ((sum, &value), &weight) in sums.iter_mut().zip(input).zip(weights) {
                    let value = i32::from(value) - i32::from(zero_point);
                    *sum = sum.wrapping_add(value * i32::from(weight));
                }
            }
        }
    }
}

/// Fills `output` from rows of `row` sums. `finish` is given each sum with its bias.
#[inline(always)]
pub fn each_sum(
    mut sums: &[i32],
    row: usize,
    channels: &[Channel],
    mut output: &mut [i8],
    finish: impl Fn(i32, Rescale) -> i8,
) {
    // `chunks_mut` would link a division.
    while let Some(output @ [_, ..]) = output.split_off_mut(..channels.len()) {
        for ((output, sum), channel) in output.iter_mut().zip(sums).zip(channels) {
            *output = finish(sum.wrapping_add(channel.bias), channel.rescale);
        }
        sums = &sums[row..];
    }
}
