//! Requantisation of int32 sums to int8, eight channels at a time.

use core::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{i32x8, u32x8};

use crate::numbers::{Channel, PackedChannel};

pub const BLOCK: usize = 8;

/// Takes rows of `row` sums to rows of int8. There must be at least [`BLOCK`] channels.
#[inline(always)]
pub fn rows<S: Simd>(
    simd: S,
    sums: &[i32],
    row: usize,
    channels: &[Channel],
    zero_point: i8,
    output: &mut [i8],
) {
    for first in blocks(channels.len()) {
        let words: &[i32; 3 * BLOCK] = bytemuck::cast_ref(block(channels, first));
        let field = |field: usize| i32x8::from_fn(simd, |channel| words[3 * channel + field]);
        let fields = [field(0), field(1), field(2)];
        let (mut from, mut to) = (first, first);
        while to < output.len() {
            let results = rescale(simd, fields, block(sums, from), zero_point);
            output[to..to + BLOCK].copy_from_slice(&results);
            (from, to) = (from + row, to + channels.len());
        }
    }
}

/// The same for one row of packed channels. Gives up, and returns false, if a factor is over a half.
#[inline(always)]
pub fn packed<S: Simd>(
    simd: S,
    sums: &[i32],
    channels: &[PackedChannel],
    zero_point: i8,
    output: &mut [i8],
) -> bool {
    for first in blocks(channels.len()) {
        let words: &[i32; 2 * BLOCK] = bytemuck::cast_ref(block(channels, first));
        let field = |field: usize| i32x8::from_fn(simd, |channel| words[2 * channel + field]);
        let (multipliers, shifts) = (field(1) << 16, field(1) << 10 >> 26);
        if shifts.simd_lt(0).any_true() {
            return false;
        }
        let fields = [field(0), multipliers, shifts];
        let results = rescale(simd, fields, block(sums, first), zero_point);
        output[first..first + BLOCK].copy_from_slice(&results);
    }
    true
}

/// Where each block starts. The last overlaps the one before, if the channels do not fill it.
#[inline(always)]
fn blocks(channels: usize) -> impl Iterator<Item = usize> {
    (0..channels.div_ceil(BLOCK)).map(move |block| (block * BLOCK).min(channels - BLOCK))
}

#[inline(always)]
fn block<T>(all: &[T], first: usize) -> &[T; BLOCK] {
    all[first..].first_chunk().expect("a whole block")
}

/// [`Rescale::apply_right`](crate::numbers::Rescale::apply_right) in each lane, plus the
/// zero point. The 64-bit product is built from 16-bit halves, as on a Cortex-M0.
#[inline(always)]
fn rescale<S: Simd>(simd: S, fields: [i32x8<S>; 3], sums: &[i32; BLOCK], zero: i8) -> [i8; BLOCK] {
    let [biases, multipliers, shifts] = fields;
    let upper = |word: i32x8<S>| (word.bitcast::<u32x8<S>>() >> 16).bitcast::<i32x8<S>>();
    let value = i32x8::simd_from(simd, *sums) + biases;
    let (value_high, value_low) = (value >> 16, value & 0xFFFF);
    let (high, low) = (upper(multipliers), multipliers & 0xFFFF);
    let lower = value_high * low + upper(value_low * low);
    let middle = value_low * high + (lower & 0xFFFF) + 0x8000;
    let scaled = value_high * high + (lower >> 16) + upper(middle);
    let halves = (scaled + (scaled >> 31)) >> (shifts & 31);
    let rounded = halves - (halves >> 1) + i32::from(zero);
    let clamped: [i32; BLOCK] = rounded.max(-128).min(127).into();
    from_fn(|lane| clamped[lane] as i8)
}
