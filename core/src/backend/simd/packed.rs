//! Dot products with packed int4 and ternary weights, fused with max pooling.

use fearless_simd::prelude::*;
use fearless_simd::{i32x8, u8x32, u32x4, u32x8};

use super::isa::{Isa, dot_bytes};
use crate::backend::{Rows, ZEROS};
use crate::numbers::weights::{TILE, packed_bias};

/// Raises `best` to one tile's sums. Each filter has a word, with a byte for each of four inputs.
#[inline(always)]
pub fn tile<const BITS: usize>(
    simd: Isa,
    input: &[i8],
    rows: &Rows,
    weights: &[u8],
    best: &mut [i32; TILE],
) {
    let (mask, bias) = ((1 << BITS) - 1, packed_bias(BITS));
    let order = u8x32::from_fn(simd, |byte| (byte % 4 * BITS + byte / 4 * BITS / 8) as u8);
    let shifts = u32x8::from_fn(simd, |filter| (filter * BITS) as u32);
    let mut totals = i32x8::splat(simd, 0);
    for row in 0..rows.count {
        let values = bytemuck::cast_slice::<_, u8>(&input[row * rows.input_step..][..rows.length]);
        let weights = &weights.as_chunks::<BITS>().0[row * rows.window_step..][..rows.length];
        let ((quads, values), (fours, weights)) = (values.as_chunks(), weights.as_chunks::<4>());
        for (&quad, four) in quads.iter().zip(fours) {
            let mut words = [0u32; 4];
            bytemuck::bytes_of_mut(&mut words)[..4 * BITS].copy_from_slice(four.as_flattened());
            let words = u32x8::block_splat(u32x4::simd_from(simd, words));
            let fields =
                (words.swizzle_dyn_within_blocks(order) >> (shifts & 7)) & (mask * 0x0101_0101);
            let fields: u8x32<_> = fields.bitcast();
            let values = u32x8::splat(simd, u32::from_le_bytes(quad)) ^ ZEROS;
            totals += dot_bytes(simd, values, (fields - bias as u8).bitcast());
        }
        for (&value, bytes) in values.iter().zip(weights) {
            let word = bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
            let fields: i32x8<_> = ((u32x8::splat(simd, word) >> shifts) & mask).bitcast();
            totals += (fields - bias) * i32::from(value ^ 0x80);
        }
    }
    *best = totals.max(*best).into();
}
