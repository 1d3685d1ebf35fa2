//! Sparse-by-dense products (SpMM), which skip the zeros of pixels, ReLUs and dropout.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

use crate::train::node::BLOCK;
use crate::train::simd::Lanes;

/// A row of the dense operand, which is a tile that fits the L1 cache, or of the result.
pub type Row = [f32; BLOCK];

/// A value that is not zero: its column, and its bits.
pub type Term = [u32; 2];

/// A matrix in compressed rows. Each row is a header with its length, and then its terms.
pub struct Sparse<'a> {
    terms: &'a mut [Term],
    len: usize,
}

impl<'a> Sparse<'a> {
    /// The floats that hold so many rows of so many values.
    pub const fn floats(rows: usize, columns: usize) -> usize {
        2 * rows * (columns + 1)
    }

    pub fn new(room: &'a mut [f32]) -> Self {
        Self { terms: bytemuck::cast_slice_mut(room), len: 0 }
    }

    /// Whether it has so few zeros among these `values` that a dense GEMM is faster.
    pub fn is_dense(&self, values: usize) -> bool {
        5 * self.len > 3 * values
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    pub fn push<L: Lanes>(&mut self, l: L, row: &[f32]) {
        let (head, mut end) = (self.len, self.len + 1);
        for (first, values) in (0..).step_by(64).zip(row.chunks(64)) {
            let (mut vectors, mut mask, mut bit) = (values.chunks_exact(L::COUNT), 0, 0);
            for vector in &mut vectors {
                (mask, bit) = (mask | l.nonzero(l.load(vector)) << bit, bit + L::COUNT);
            }
            for &value in vectors.remainder() {
                (mask, bit) = (mask | u64::from(value != 0.0) << bit, bit + 1);
            }
            let count = mask.count_ones() as usize;
            for term in &mut self.terms[end..end + count] {
                let bit = mask.trailing_zeros();
                *term = [first + bit, values[bit as usize].to_bits()];
                mask &= mask - 1;
            }
            end += count;
        }
        (self.terms[head], self.len) = ([(end - head - 1) as u32, 0], end);
    }

    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = &[Term]> {
        let mut rest = &self.terms[..self.len];
        core::iter::from_fn(
            #[inline(always)]
            move || {
                let [count, _] = rest.split_off_first()?;
                rest.split_off(..*count as usize)
            },
        )
    }
}

/// Adds the product of a sparse row and `matrix` to `sums`.
#[inline(always)]
pub fn add_product<L: Lanes>(l: L, terms: &[Term], matrix: &[Row], sums: &mut Row) {
    const MOST: usize = 8;
    let vectors = MOST.min(BLOCK / L::COUNT);
    for first in (0..BLOCK).step_by(vectors * L::COUNT) {
        let mut held = [l.zero(); MOST];
        for &[column, bits] in terms {
            let (value, row) = (l.splat(f32::from_bits(bits)), &matrix[column as usize]);
            for v in 0..vectors {
                held[v] = l.mul_add(value, l.load(&row[first + v * L::COUNT..]), held[v]);
            }
        }
        for v in 0..vectors {
            l.add_to(&mut sums[first + v * L::COUNT..], held[v]);
        }
    }
}
