//! The inner loops of inference.

use crate::file::parameters::Channel;
use crate::file::weights::{self, TILE};
use crate::model::Format;

#[inline(always)]
pub fn scale(value: i32, fraction: u32) -> i32 {
    ((i64::from(value) * i64::from(fraction) + (1 << 31)) >> 32) as i32
}

pub fn requantise(sums: &[i32], channels: &[Channel], zero_point: i8, output: &mut [i8]) {
    for ((output, sum), channel) in output.iter_mut().zip(sums).zip(channels) {
        let value = channel.rescale.apply(sum.wrapping_add(channel.bias));
        *output = (value + i32::from(zero_point)).clamp(-128, 127) as i8;
    }
}

pub fn multiply(input: &[u32], weights: &[u32], sums: &mut [i32]) {
    let (tiles, rest) = sums.as_chunks_mut::<TILE>();
    let mut weights = bytemuck::cast_slice::<_, i16>(weights);
    tiles.iter_mut().for_each(|sums| tile(input, &mut weights, sums));
    rest.as_chunks_mut::<2>().0.iter_mut().for_each(|sums| tile(input, &mut weights, sums));
}

fn tile<const N: usize>(input: &[u32], weights: &mut &[i16], sums: &mut [i32; N]) {
    *sums = [0; N];
    for quad in input {
        let (rows, rest) = weights.split_at(2 * N);
        *weights = rest;
        if *quad == 0x8080_8080 {
            continue;
        }
        for (index, value) in (quad ^ 0x8080_8080).to_le_bytes().into_iter().enumerate() {
            for pair in 0..N / 2 {
                let both = i32::from(rows[index % 2 * N + pair * 2 + index / 2]);
                sums[2 * pair] =
                    sums[2 * pair].wrapping_add(i32::from(value) * ((both & 255) - 128));
                sums[2 * pair + 1] =
                    sums[2 * pair + 1].wrapping_add(i32::from(value) * (both >> 8));
            }
        }
    }
}

pub fn multiply_packed(format: Format, input: &[i8], weights: &[u32], sums: &mut [i32]) {
    let (bits, bias) = weights::packing(format);
    let mut rows = bytemuck::cast_slice::<_, u8>(weights).chunks(bits);
    for sums in sums.as_chunks_mut::<TILE>().0 {
        *sums = [0; TILE];
        for (&value, row) in input.iter().zip(&mut rows) {
            for (lane, sum) in sums.iter_mut().enumerate() {
                let weight =
                    i32::from(row[lane * bits / 8] >> (lane * bits % 8) & ((1 << bits) - 1)) - bias;
                *sum = sum.wrapping_add(weight * (i32::from(value) + 128));
            }
        }
    }
}

pub fn multiply_floats(input: &[f32], weights: &[f32], sums: &mut [f32]) {
    for (&value, weights) in input.iter().zip(weights.chunks(sums.len())) {
        if value != 0.0 {
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += value * weight);
        }
    }
}
