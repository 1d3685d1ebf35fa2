//! Products with a sparse row: they skip the zeros of pixels, ReLUs and pooled gradients.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

use super::{Backend, Lanes, even_parts, on_lanes, unrolled, vectorised};

/// The most terms in a product.
pub(in crate::train) const TERMS: usize = 128;

/// A value from each of `R` sparse rows, and where the matrix row that they multiply begins.
#[derive(Clone, Copy)]
struct Term<const R: usize> {
    values: [f32; R],
    offset: usize,
}

/// How many columns of a matrix are searched for zeros together.
pub(in crate::train) const BLOCK: usize = 16;

/// For each 64 rows and each column of a block, a bit for each value that is not zero.
type Masks = [[u64; BLOCK]; TERMS / 64];

/// Finds the zeros in up to [`TERMS`] rows of up to [`BLOCK`] values.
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

/// The columns of `R` sparse rows in which any of them is not zero.
///
/// With one row, a product loads a vector for each multiplication, and waits for the cache. Two
/// rows share those loads, and similar samples or neighbouring pixels have zeros in common.
pub(in crate::train) struct Terms<const R: usize> {
    terms: [Term<R>; TERMS],
    len: usize,
}

impl<const R: usize> Terms<R> {
    pub fn new() -> Self {
        Self { terms: [Term { values: [0.0; R], offset: 0 }; TERMS], len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Adds the values and offset that `term` gives for each bit of `mask`.
    #[inline(always)]
    fn extend(&mut self, mut mask: u64, mut term: impl FnMut(usize) -> ([f32; R], usize)) {
        let count = mask.count_ones() as usize;
        for slot in &mut self.terms[self.len..self.len + count] {
            let (values, offset) = term(mask.trailing_zeros() as usize);
            *slot = Term { values, offset };
            mask &= mask.wrapping_sub(1);
        }
        self.len += count;
    }

    /// Takes the terms of `rows`, whose values multiply matrix rows that lie `step` apart.
    pub fn set(&mut self, backend: Backend, rows: [&[f32]; R], step: usize) {
        let columns = rows[0].len();
        self.len = 0;
        vectorised!(backend, columns, |l| {
            for first in (0..columns).step_by(64) {
                let mut mask = 0;
                for row in rows {
                    let vectors = row[first..columns.min(first + 64)].chunks_exact(l.count());
                    for (v, vector) in vectors.enumerate() {
                        mask |= l.nonzero(l.load(vector)) << (v * l.count());
                    }
                }
                self.extend(mask, |bit| (rows.map(|row| row[first + bit]), (first + bit) * step));
            }
        });
    }

    /// Takes the terms of `R` columns of [`column_masks`]. `term` gives a row's values and offset.
    #[inline(always)]
    pub fn set_columns(
        &mut self,
        masks: &Masks,
        first: usize,
        mut term: impl FnMut(usize) -> ([f32; R], usize),
    ) {
        self.len = 0;
        for (word, masks) in masks.iter().enumerate() {
            let mask = masks[first..][..R].iter().fold(0, |any, mask| any | mask);
            self.extend(mask, |bit| term(word * 64 + bit));
        }
    }

    /// Adds each term's values times its row of `matrix` to the `R` rows of `sums`.
    pub fn product(&self, backend: Backend, matrix: &[f32], sums: &mut [f32]) {
        if self.len > 0 {
            on_lanes!(backend, sums.len() / R, |lanes| self.panels(lanes, matrix, sums));
        }
    }

    fn panels<L: Lanes>(&self, lanes: L, matrix: &[f32], sums: &mut [f32]) {
        let (width, mut column) = (sums.len() / R, 0);
        for (vectors, panels) in even_parts(width / L::COUNT, const { widest(L::REGISTERS, R) }) {
            for _ in 0..panels {
                let (matrix, sums) = (&matrix[column..], &mut sums[column..]);
                unrolled!(V = vectors, [1 2 3 4 5 6 7 8 9 10], V <= widest(L::REGISTERS, R), {
                    lanes.run(
                        #[inline(always)]
                        || self.panel::<L, V>(lanes, matrix, sums, width),
                    )
                });
                column += vectors * L::COUNT;
            }
        }
    }

    #[inline(always)]
    fn panel<L: Lanes, const V: usize>(
        &self,
        lanes: L,
        matrix: &[f32],
        sums: &mut [f32],
        width: usize,
    ) {
        let mut held = [[lanes.zero(); V]; R];
        for r in 0..R {
            held[r] = load(lanes, &sums[r * width..]);
        }
        for term in &self.terms[..self.len] {
            let row = load::<L, V>(lanes, &matrix[term.offset..]);
            for v in 0..V {
                for r in 0..R {
                    held[r][v] = lanes.mul_add(lanes.splat(term.values[r]), row[v], held[r][v]);
                }
            }
        }
        for r in 0..R {
            store(lanes, &mut sums[r * width..], held[r]);
        }
    }

    /// As [`product`](Self::product) for the first sparse row alone, and gives each term the dot
    /// product of its matrix row with `other`. One load again serves two multiplications.
    ///
    /// `fetch` is called with each vector's column as the work goes on, to hide the wait for memory.
    pub fn product_and_dots(
        &self,
        backend: Backend,
        matrix: &[f32],
        sums: &mut [f32],
        other: &[f32],
        dots: &mut [f32; TERMS],
        fetch: impl Fn(usize),
    ) {
        vectorised!(backend, sums.len(), |l| {
            for (terms, dots) in self.terms[..self.len].chunks(64).zip(dots.chunks_mut(64)) {
                let (mut partial, mut column) = ([l.zero(); 64], 0);
                while column < sums.len() {
                    let (matrix, sums, other) =
                        (&matrix[column..], &mut sums[column..], &other[column..]);
                    let width = match sums.len() / l.count() {
                        8.. if has_room(l, 8) => {
                            both::<_, R, 8>(l, terms, matrix, sums, other, &mut partial)
                        }
                        4.. => both::<_, R, 4>(l, terms, matrix, sums, other, &mut partial),
                        _ => both::<_, R, 1>(l, terms, matrix, sums, other, &mut partial),
                    };
                    for v in 0..width / l.count() {
                        fetch(column + v * l.count());
                    }
                    column += width;
                }
                for (dot, &partial) in dots.iter_mut().zip(&partial[..terms.len()]) {
                    *dot = l.sum(partial);
                }
            }
        });
    }
}

/// One panel of a product and its dots. Returns its width.
#[inline(always)]
fn both<L: Lanes, const R: usize, const V: usize>(
    lanes: L,
    terms: &[Term<R>],
    matrix: &[f32],
    sums: &mut [f32],
    other: &[f32],
    partial: &mut [L::Vector],
) -> usize {
    let (mut held, other) = (load::<L, V>(lanes, sums), load::<L, V>(lanes, other));
    for (term, partial) in terms.iter().zip(partial) {
        let (value, row) =
            (lanes.splat(term.values[0]), load::<L, V>(lanes, &matrix[term.offset..]));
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

/// The most vectors of each of so many rows of sums that fit the registers.
const fn widest(registers: usize, rows: usize) -> usize {
    match (registers, rows) {
        (1, _) => 1,
        (_, 1) => 10,
        _ => registers / 4,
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
