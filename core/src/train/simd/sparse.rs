//! Products with a sparse row: they skip the zeros of pixels, ReLUs and pooled gradients.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

use super::{Backend, Lanes, even_parts, on_lanes, unrolled, vectorised};

/// A value, and where in a matrix the row that it multiplies begins.
#[derive(Clone, Copy, Default)]
struct Term {
    value: f32,
    offset: usize,
}

/// How many columns of a matrix are searched for zeros together.
pub(in crate::train) const BLOCK: usize = 16;

/// For each 64 rows and each column of a block, a bit for each value that is not zero.
type Masks = [[u64; BLOCK]; Terms::CAPACITY / 64];

/// Finds the zeros in up to [`Terms::CAPACITY`] rows of up to [`BLOCK`] values.
#[inline(always)]
pub(in crate::train) fn column_masks<'a>(
    backend: Backend,
    rows: usize,
    row: impl Fn(usize) -> &'a [f32],
) -> Masks {
    backend.run(
        #[inline(always)]
        || {
            let mut all = Masks::default();
            for (word, masks) in all.iter_mut().enumerate() {
                let mut held = [0; BLOCK];
                for bit in 0..rows.saturating_sub(word * 64).min(64) {
                    let values = row(word * 64 + bit);
                    let values = <[f32; BLOCK]>::try_from(values).unwrap_or_else(|_| {
                        core::array::from_fn(|column| values.get(column).copied().unwrap_or(0.0))
                    });
                    for column in 0..BLOCK {
                        held[column] |= u64::from(values[column] != 0.0) << bit;
                    }
                }
                *masks = held;
            }
            all
        },
    )
}

/// The values of a sparse row that are not zero.
pub(in crate::train) struct Terms {
    terms: [Term; Self::CAPACITY],
    len: usize,
}

impl Terms {
    pub const CAPACITY: usize = 128;

    pub fn new() -> Self {
        Self { terms: [Term::default(); Self::CAPACITY], len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Adds the value and offset that `term` gives for each bit of `mask`.
    #[inline(always)]
    fn extend(&mut self, mut mask: u64, mut term: impl FnMut(usize) -> (f32, usize)) {
        let count = mask.count_ones() as usize;
        for slot in &mut self.terms[self.len..self.len + count] {
            let (value, offset) = term(mask.trailing_zeros() as usize);
            *slot = Term { value, offset };
            mask &= mask.wrapping_sub(1);
        }
        self.len += count;
    }

    /// Takes the terms of `row`, whose values multiply matrix rows that lie `step` apart.
    pub fn set(&mut self, backend: Backend, row: &[f32], step: usize) {
        self.len = 0;
        vectorised!(backend, row.len(), |l| {
            for (word, values) in row.chunks(64).enumerate() {
                let mut mask = 0;
                for (v, vector) in values.chunks_exact(l.count()).enumerate() {
                    mask |= l.nonzero(l.load(vector)) << (v * l.count());
                }
                self.extend(mask, |bit| (values[bit], (word * 64 + bit) * step));
            }
        });
    }

    /// Takes the terms of one column of [`column_masks`]. `term` gives a row's value and offset.
    #[inline(always)]
    pub fn set_column(
        &mut self,
        masks: &Masks,
        column: usize,
        mut term: impl FnMut(usize) -> (f32, usize),
    ) {
        self.len = 0;
        for (word, masks) in masks.iter().enumerate() {
            self.extend(masks[column], |bit| term(word * 64 + bit));
        }
    }

    /// Adds each term's value times its row of `matrix` to `sums`.
    pub fn product(&self, backend: Backend, matrix: &[f32], sums: &mut [f32]) {
        on_lanes!(backend, sums.len(), |lanes| self.panels(lanes, matrix, sums));
    }

    fn panels<L: Lanes>(&self, lanes: L, matrix: &[f32], sums: &mut [f32]) {
        let mut column = 0;
        for (vectors, panels) in even_parts(sums.len() / L::COUNT, L::REGISTERS.min(12)) {
            for _ in 0..panels {
                let (matrix, sums) = (&matrix[column..], &mut sums[column..]);
                unrolled!(V = vectors, [1 2 3 4 5 6 7 8 9 10 11 12], V <= L::REGISTERS, {
                    lanes.run(
                        #[inline(always)]
                        || self.panel::<L, V>(lanes, matrix, sums),
                    )
                });
                column += vectors * L::COUNT;
            }
        }
    }

    #[inline(always)]
    fn panel<L: Lanes, const V: usize>(&self, lanes: L, matrix: &[f32], sums: &mut [f32]) {
        let mut held = load::<L, V>(lanes, sums);
        for term in &self.terms[..self.len] {
            let (value, row) =
                (lanes.splat(term.value), load::<L, V>(lanes, &matrix[term.offset..]));
            for v in 0..V {
                held[v] = lanes.mul_add(value, row[v], held[v]);
            }
        }
        store(lanes, sums, held);
    }

    /// As [`product`](Self::product), and gives each term the dot product of its row with `other`.
    /// Each row is then loaded once for two multiplications.
    pub fn product_and_dots(
        &self,
        backend: Backend,
        matrix: &[f32],
        sums: &mut [f32],
        other: &[f32],
        dots: &mut [f32; Self::CAPACITY],
    ) {
        vectorised!(backend, sums.len(), |l| {
            let mut partial = [l.zero(); Self::CAPACITY];
            let mut column = 0;
            while column < sums.len() {
                let (matrix, sums, other) =
                    (&matrix[column..], &mut sums[column..], &other[column..]);
                column += match sums.len() / l.count() {
                    8.. if has_room(l, 8) => {
                        self.pair::<_, 8>(l, matrix, sums, other, &mut partial)
                    }
                    4.. => self.pair::<_, 4>(l, matrix, sums, other, &mut partial),
                    _ => self.pair::<_, 1>(l, matrix, sums, other, &mut partial),
                };
            }
            for (dot, &partial) in dots.iter_mut().zip(&partial[..self.len]) {
                *dot = l.sum(partial);
            }
        });
    }

    /// One panel of both products. Returns its width.
    #[inline(always)]
    fn pair<L: Lanes, const V: usize>(
        &self,
        lanes: L,
        matrix: &[f32],
        sums: &mut [f32],
        other: &[f32],
        partial: &mut [L::Vector],
    ) -> usize {
        let (mut held, other) = (load::<L, V>(lanes, sums), load::<L, V>(lanes, other));
        for (term, partial) in self.terms[..self.len].iter().zip(partial) {
            let (value, row) =
                (lanes.splat(term.value), load::<L, V>(lanes, &matrix[term.offset..]));
            let mut dots = [*partial, lanes.zero()];
            for v in 0..V {
                held[v] = lanes.mul_add(value, row[v], held[v]);
                dots[v % 2] = lanes.mul_add(other[v], row[v], dots[v % 2]);
            }
            *partial = dots[0] + dots[1];
        }
        store(lanes, sums, held);
        V * L::COUNT
    }
}

/// Whether the registers hold sums, a row and the other operand of so many vectors each.
#[inline(always)]
fn has_room<L: Lanes>(_: L, vectors: usize) -> bool {
    3 * vectors < L::REGISTERS
}

#[inline(always)]
fn load<L: Lanes, const V: usize>(lanes: L, from: &[f32]) -> [L::Vector; V] {
    let (from, mut vectors) = (&from[..V * L::COUNT], [lanes.zero(); V]);
    for v in 0..V {
        vectors[v] = lanes.load(&from[v * L::COUNT..]);
    }
    vectors
}

#[inline(always)]
fn store<L: Lanes, const V: usize>(lanes: L, to: &mut [f32], vectors: [L::Vector; V]) {
    let to = &mut to[..V * L::COUNT];
    for v in 0..V {
        lanes.store(&mut to[v * L::COUNT..], vectors[v]);
    }
}
