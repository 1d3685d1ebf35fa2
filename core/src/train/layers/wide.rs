//! Dense layers whose weights outgrow the cache.
//!
//! The backward pass visits each row of weights once. There it forms the row's gradient and the
//! input's from the samples that give it a value other than zero, and updates the row.

use super::add;
use crate::train::layout::Layout;
use crate::train::node::Node;
use crate::train::optimiser::{Parameters, Update};
use crate::train::shard::Pass;
use crate::train::simd::{
    BLOCK, Backend, Lanes, Product, Start, TERMS, Terms, column_masks, prefetch_at, vectorised,
};

/// A wide layer's rows of weights are shared out in multiples of this.
pub const ROW_BLOCK: usize = BLOCK;

/// A sample that has a gradient at a wide layer's output.
#[derive(Clone, Copy, Debug)]
pub struct Live {
    sample: usize,
    /// Where its input lies among all the arenas.
    input: usize,
    /// Where its output's gradient does.
    gradient: usize,
}

/// Some of a wide layer's rows of weights.
pub struct Rows<'a> {
    /// The number of the first: a multiple of [`ROW_BLOCK`].
    pub first: usize,
    /// Their weights, with the optimiser's state.
    pub parameters: Parameters<'a>,
    /// The gradient of the inputs that they multiply, as `[block][sample][row in the block]`.
    pub input_gradient: &'a mut [f32],
    /// Zeros for one block of them, which are left so.
    pub scratch: &'a mut [f32],
}

impl Node {
    pub(in crate::train) fn wide(&self, pass: &Pass, x: &[f32], y: &mut [f32]) {
        const CACHED_FLOATS: usize = 1 << 16;
        let (backend, inputs, pitch) = (pass.backend, self.rows, self.pitch());
        for y in y.chunks_exact_mut(pitch) {
            y.copy_from_slice(pass.biases(self));
        }
        let sparse = 5 * count_nonzero(backend, x) < 3 * x.len();
        let block = (CACHED_FLOATS / pitch).next_multiple_of(BLOCK).clamp(BLOCK, TERMS);
        let (mut pair, mut single) = (Terms::new(), Terms::new());
        for (index, weights) in pass.weights(self).chunks(block * pitch).enumerate() {
            let (first, count) = (index * block, weights.len() / pitch);
            if sparse {
                for (x, y) in x.chunks(2 * inputs).zip(y.chunks_mut(2 * pitch)) {
                    let row = |sample: usize| &x[sample * inputs + first..][..count];
                    if y.len() > pitch {
                        pair.set(backend, [row(0), row(1)], pitch);
                        pair.product(backend, weights, y);
                    } else {
                        single.set(backend, [row(0)], pitch);
                        single.product(backend, weights, y);
                    }
                }
            } else {
                let product = Product::plain(y.len() / pitch, count, inputs, pitch);
                product.run(backend, &x[first..], weights, Start::Kept, y);
            }
        }
    }

    /// The samples of a batch that have anything to teach a wide layer. `arenas` are the batch's,
    /// one after another, each with `samples` but perhaps the last.
    pub fn live<'a>(
        &'a self,
        layout: &'a Layout,
        arenas: &'a [f32],
        samples: usize,
        batch: usize,
    ) -> impl Iterator<Item = Live> + 'a {
        let place = move |sample: usize| {
            let (arena, within) = (sample / samples * layout.arena(), sample % samples);
            let gradient = arena + layout.values + self.output.gradient + within * self.pitch();
            Live { sample, input: arena + self.input.values + within * self.rows, gradient }
        };
        let teaches = |row: &[f32]| row.iter().fold(false, |any, &value| any | (value != 0.0));
        (0..batch)
            .map(place)
            .filter(move |live| arenas[live.gradient..][..self.pitch()].chunks(64).any(teaches))
    }

    /// The backward pass and the update of some of a wide layer's rows, over a whole batch.
    pub fn learn_rows(
        &self,
        backend: Backend,
        update: &Update,
        arenas: &[f32],
        live: &[Live],
        rows: Rows,
    ) {
        match self.input.learns || !self.rows.is_multiple_of(2) {
            true => self.learn_rows_by::<1>(backend, update, arenas, live, rows),
            false => self.learn_rows_by::<2>(backend, update, arenas, live, rows),
        }
    }

    fn learn_rows_by<const R: usize>(
        &self,
        backend: Backend,
        update: &Update,
        arenas: &[f32],
        live: &[Live],
        rows: Rows,
    ) {
        let Rows { first, mut parameters, input_gradient, scratch } = rows;
        let (pitch, learns) = (self.pitch(), self.input.learns);
        let count = parameters.values.len() / pitch;
        let block_floats = input_gradient.len() / count.div_ceil(BLOCK);
        let (mut terms, mut dots) = (Terms::<R>::new(), [0.0; TERMS]);
        let mut samples = [0; TERMS];
        for (block, dx) in input_gradient.chunks_exact_mut(block_floats).enumerate() {
            let (start, end) = (block * BLOCK, count.min((block + 1) * BLOCK));
            if learns {
                dx.fill(0.0);
            }
            let parts = live.len().div_ceil(TERMS).max(1);
            for part in 0..parts {
                let live = &live[part * TERMS..];
                let live = &live[..live.len().min(TERMS)];
                let x = |at: usize| &arenas[live[at].input + first..][start..end];
                let masks = match learns && !self.input.rectified {
                    true => column_masks(backend, live.len(), |_| &[1.0; BLOCK]),
                    false => column_masks(backend, live.len(), x),
                };
                for row in (0..end - start).step_by(R) {
                    // A batch of one part needs only one place for its sums, which stays cached.
                    let dw = &mut scratch[if parts == 1 { 0 } else { row * pitch }..][..R * pitch];
                    let mut taken = 0;
                    terms.set_columns(&masks, row, |at| {
                        (samples[taken], taken) = (live[at].sample, taken + 1);
                        (core::array::from_fn(|r| x(at)[row + r]), live[at].gradient)
                    });
                    if parts == 1 && taken == 0 && update.ignores_zeros() {
                        continue;
                    }
                    let mut weights =
                        parameters.part((start + row) * pitch..(start + row + R) * pitch);
                    if learns && R == 1 {
                        let Parameters { values, state: [first, second] } = &weights;
                        let next_row = |column| {
                            for floats in [values, first, second] {
                                if !floats.is_empty() {
                                    prefetch_at(floats, pitch + column)
                                }
                            }
                        };
                        terms.product_and_dots(backend, arenas, dw, values, &mut dots, next_row);
                        for (sample, dot) in samples[..taken].iter().zip(dots) {
                            dx[sample * BLOCK + row] = dot;
                        }
                    } else {
                        terms.product(backend, arenas, dw);
                    }
                    if part + 1 == parts {
                        update.apply(backend, &mut weights, dw);
                    }
                }
            }
        }
    }

    /// Takes some samples' share of the input's gradient from what all rows wrote.
    pub(in crate::train) fn wide_backward(
        &self,
        backend: Backend,
        blocks: &[f32],
        first: usize,
        dx: &mut [f32],
    ) {
        let block_floats = blocks.len() / self.rows.div_ceil(BLOCK);
        for (block, from) in blocks.chunks_exact(block_floats).enumerate() {
            let rows = block * BLOCK..self.rows.min((block + 1) * BLOCK);
            let from = from[first * BLOCK..].chunks_exact(BLOCK);
            for (from, dx) in from.zip(dx.chunks_exact_mut(self.rows)) {
                add(backend, &from[..rows.len()], &mut dx[rows.clone()]);
            }
        }
    }
}

fn count_nonzero(backend: Backend, values: &[f32]) -> usize {
    vectorised!(backend, values.len(), |l| {
        let mut count = 0;
        for vector in values.chunks_exact(l.count()) {
            count += l.nonzero(l.load(vector)).count_ones() as usize;
        }
        count
    })
}
