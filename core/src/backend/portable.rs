//! The inner loops in plain Rust.

use super::{Backend, Rows, Taps};
use crate::file::parameters::Channel;
use crate::file::weights::{self, TILE};
use crate::infer::Rescale;
use crate::model::Format;
use crate::plan::LANES;

/// Four inputs of -128, which add nothing to a sum. Most zeros after a ReLU are stored so.
pub const ZEROS: u32 = 0x8080_8080;

/// Calls `wide` with the weights and sums of each whole tile, and `narrow` with each pair after them.
#[inline(always)]
pub fn each_tile(
    quads: usize,
    mut weights: &[u32],
    sums: &mut [i32],
    wide: impl Fn(&[u32], &mut [i32; TILE]),
    narrow: impl Fn(&[u32], &mut [i32; 2]),
) {
    let (tiles, rest) = sums.as_chunks_mut();
    let mut take =
        |filters: usize| weights.split_off(..quads * filters).expect("a tile of weights");
    tiles.iter_mut().for_each(|sums| wide(take(TILE), sums));
    rest.as_chunks_mut().0.iter_mut().for_each(|sums| narrow(take(2), sums));
}

pub fn multiply(input: &[u32], weights: &[u32], sums: &mut [i32]) {
    each_tile(
        input.len(),
        weights,
        sums,
        |weights, sums| tile(input, weights, sums),
        |weights, sums| tile(input, weights, sums),
    );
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

#[inline(always)]
pub fn each_lane<B: Backend + ?Sized>(
    patches: &[&[u32]; LANES],
    weights: &[u32],
    sums: &mut [i32],
) {
    for (patch, sums) in patches.iter().zip(sums.chunks_mut(sums.len() / LANES)) {
        B::multiply(patch, weights, sums);
    }
}

#[inline(always)]
pub fn multiply_packed(format: Format, input: &[i8], weights: &[u32], sums: &mut [i32]) {
    match format {
        Format::Ternary => packed::<u16>(format, input, bytemuck::cast_slice(weights), sums),
        _ => packed::<u32>(format, input, weights, sums),
    }
}

#[inline(always)]
fn packed<Row: Copy + Into<u32>>(format: Format, input: &[i8], weights: &[Row], sums: &mut [i32]) {
    let (bits, bias) = weights::packing(format);
    for (sums, rows) in sums.as_chunks_mut::<TILE>().0.iter_mut().zip(weights.chunks(input.len())) {
        let mut totals = [0i32; TILE];
        for (&value, &row) in input.iter().zip(rows) {
            for (lane, total) in totals.iter_mut().enumerate() {
                let weight = (row.into() >> (lane * bits) & ((1 << bits) - 1)) as i32 - bias;
                *total = total.wrapping_add(weight * (i32::from(value) + 128));
            }
        }
        *sums = totals;
    }
}

#[inline(always)]
pub fn multiply_floats(input: &[f32], weights: &[f32], sums: &mut [f32]) {
    for (&value, weights) in input.iter().zip(weights.chunks(sums.len())) {
        if value != 0.0 {
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += value * weight);
        }
    }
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
    let room = rows.room(input.len());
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
    let room = rows.room(input.len());
    for (lane, &start) in starts.iter().enumerate().filter(|&(_, &start)| start < room) {
        let sums = &mut sums[lane * channels..][..channels];
        if !accumulate {
            sums.fill(0);
        }
        for row in 0..rows.count {
            let input = input[start + row * rows.input_step..][..rows.length].chunks(channels);
            for (input, weights) in input.zip(weights[row * rows.window_step..].chunks(channels)) {
                for ((sum, &value), &weight) in sums.iter_mut().zip(input).zip(weights) {
                    *sum = sum.wrapping_add(
                        (i32::from(value) - i32::from(zero_point)) * i32::from(weight),
                    );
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
    output: &mut [i8],
    finish: impl Fn(i32, Rescale) -> i8,
) {
    for output in output.chunks_mut(channels.len()) {
        for ((output, sum), channel) in output.iter_mut().zip(sums).zip(channels) {
            *output = finish(sum.wrapping_add(channel.bias), channel.rescale);
        }
        sums = &sums[row..];
    }
}
