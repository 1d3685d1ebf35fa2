//! Vector-matrix products (GEMV) with f32 weights, which skip zero inputs.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

/// Keeps blocks of sums in registers. Each still takes its inputs in order.
#[inline(always)]
pub fn multiply<S: Simd>(simd: S, input: &[f32], weights: &[f32], sums: &mut [f32]) {
    // Wide layers are bound by memory, so only a few of their rows are read side by side.
    let together = if sums.len() > 64 { 8 } else { 64 };
    for (input, weights) in input.chunks(together).zip(weights.chunks(together * sums.len())) {
        let terms = Terms { input, present: nonzero(simd, input), weights };
        let done = terms.blocks::<64>(sums, 0);
        let done = terms.blocks::<32>(sums, done);
        let done = terms.blocks::<16>(sums, done);
        let done = terms.blocks::<8>(sums, done);
        let done = terms.blocks::<4>(sums, done);
        terms.blocks::<1>(sums, done);
    }
}

/// A bit for each of up to 64 values that is not zero. A branch on each would often be mispredicted.
#[inline(always)]
fn nonzero<S: Simd>(simd: S, values: &[f32]) -> u64 {
    let (vectors, rest) = values.as_chunks::<8>();
    let mut mask = rest.iter().rfold(0, |mask, &value| mask << 1 | u64::from(value != 0.0));
    for &vector in vectors.iter().rev() {
        mask = mask << 8 | f32x8::simd_from(simd, vector).simd_ne(0.0).to_bitmask();
    }
    mask
}

/// Up to 64 inputs, with their rows of weights.
struct Terms<'a> {
    input: &'a [f32],
    /// A bit for each that is not zero.
    present: u64,
    weights: &'a [f32],
}

impl Terms<'_> {
    /// Adds them to each whole block of `N` sums after the first `done`. Gives where those end.
    #[inline(always)]
    fn blocks<const N: usize>(&self, sums: &mut [f32], mut done: usize) -> usize {
        let filters = sums.len();
        for block in sums[done..].as_chunks_mut::<N>().0 {
            let (mut totals, mut left) = (*block, self.present);
            while left != 0 {
                let index = left.trailing_zeros() as usize;
                let value = self.input[index];
                let weights = &self.weights[index * filters + done..][..N];
                totals.iter_mut().zip(weights).for_each(|(total, weight)| *total += value * weight);
                left &= left - 1;
            }
            (*block, done) = (totals, done + N);
        }
        done
    }
}
