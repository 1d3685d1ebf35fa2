//! A wide layer's backward pass and update.

use core::ops::Range;

use super::batch::Operand;
use super::{BLOCK, Batch, GROUP, TILE, pieces};
use crate::train::layers::carve;
use crate::train::node::Node;
use crate::train::optimiser::{Parameters, Update};
use crate::train::simd::{
    Backend, LINE, Lanes, Row, Sparse, prefetch, prefetch_line, transpose, vectorised,
};

/// Some of a wide layer's blocks, with what their backward pass writes.
pub struct Blocks<'a> {
    /// Their numbers.
    pub numbers: Range<usize>,
    /// Their weights, with the optimiser's state.
    pub parameters: Parameters<'a>,
    /// The gradient of their inputs, as an [`Exchange`](super::Exchange) has it.
    pub input_gradient: &'a mut [f32],
}

impl Blocks<'_> {
    /// Those before block `number`, and the rest.
    pub fn split_at(self, number: usize) -> (Self, Self) {
        let Range { start, end } = self.numbers;
        let share = |floats: usize| floats / (end - start) * (number - start);
        let (weights, gradients) = (self.parameters.values.len(), self.input_gradient.len());
        let parameters = self.parameters.split_at(share(weights));
        let gradients = self.input_gradient.split_at_mut(share(gradients));
        (
            Self { numbers: start..number, parameters: parameters.0, input_gradient: gradients.0 },
            Self { numbers: number..end, parameters: parameters.1, input_gradient: gradients.1 },
        )
    }
}

impl Node {
    /// The samples of a batch that have anything to teach a wide layer.
    pub fn live(&self, batch: Batch) -> impl Iterator<Item = usize> {
        let [_, dy] = batch.operands(self);
        let teaches = |row: &[f32]| row.iter().fold(false, |any, &value| any | (value != 0.0));
        (0..batch.samples).filter(move |&sample| dy.sample(sample).chunks(BLOCK).any(teaches))
    }

    /// The backward pass and the update of some of a wide layer's blocks, from a batch's
    /// [`live`](Self::live) samples.
    pub fn learn_blocks(
        &self,
        backend: Backend,
        update: &Update,
        (batch, live): (Batch, &[usize]),
        blocks: Blocks,
        scratch: &mut [f32],
    ) {
        let Blocks { numbers, mut parameters, input_gradient } = blocks;
        let ([x, dy], panels, turned) = (batch.operands(self), self.tiles()[1], self.is_turned());
        let [packed, columns, stripes, by_sample, by_row] =
            carve(scratch, self.scratch_sizes(numbers.len(), batch.samples));
        // What the tiles' rows stand for and what their columns do: the operand, its stripes, and
        // the floats from one stripe's tile to the next.
        let mut sides = [(x, numbers, panels * TILE), (dy, 0..panels, TILE)];
        if turned {
            sides.reverse();
            input_gradient.fill(0.0);
        }
        let [(down, down_stripes, down_step), (across, across_stripes, ahead)] = sides;
        let (by_sample, by_row) = (Sparse::new(by_sample), Sparse::new(by_row));
        let mut lesson = Lesson { live, turned, ahead, rows: 0, by_sample, by_row };
        let (stripes, dx) = (stripes.as_chunks_mut().0, input_gradient.as_chunks_mut().0);
        let mut gradient = [[0.0; BLOCK]; BLOCK];
        vectorised!(backend, BLOCK, |l| {
            let factor = update.plain_rate().map_or(1.0, |rate| -rate);
            for (stripe, rows) in across_stripes.zip(stripes.chunks_exact_mut(batch.samples)) {
                across.pack(live.iter().copied(), stripe, factor, rows);
            }
            for (i, stripe) in down_stripes.enumerate() {
                lesson.read(l, down, stripe, packed.as_chunks_mut().0, columns);
                for (j, across) in stripes.chunks_exact(batch.samples).enumerate() {
                    let mut tile =
                        parameters.part(i * down_step + j * ahead..parameters.values.len());
                    if turned {
                        lesson.pass_back(l, tile.values, &mut dx[j * batch.samples..]);
                    }
                    lesson.teach(l, update, &across[..live.len()], &mut tile, &mut gradient);
                }
            }
        });
    }
}

/// One stripe of the operand that the tiles' rows stand for, without its zeros.
struct Lesson<'a> {
    live: &'a [usize],
    turned: bool,
    /// The floats from one tile to the next that it meets.
    ahead: usize,
    /// The stripe's width, and so the rows of a tile that are not padding.
    rows: usize,
    /// If the layer is turned, each live sample's values.
    by_sample: Sparse<'a>,
    /// For each group of live samples, their values for each row.
    by_row: Sparse<'a>,
}

impl Lesson<'_> {
    /// Takes in a stripe. `packed` and `columns` are scratch.
    #[inline(always)]
    fn read<L: Lanes>(
        &mut self,
        l: L,
        operand: Operand,
        stripe: usize,
        packed: &mut [Row],
        columns: &mut [f32],
    ) {
        self.rows = operand.stripe(0, stripe).len();
        self.by_sample.clear();
        self.by_row.clear();
        for group in groups(self.live) {
            let packed = &mut packed[..group.len().max(1).next_multiple_of(L::COUNT)];
            operand.pack(group.iter().copied(), stripe, 1.0, packed);
            packed[group.len()..].fill([0.0; BLOCK]);
            transpose(l, packed.as_flattened(), BLOCK, columns, packed.len());
            for column in columns.chunks_exact(packed.len()).take(self.rows) {
                self.by_row.push(l, column);
            }
            for row in packed.iter().take(if self.turned { group.len() } else { 0 }) {
                self.by_sample.push(l, row);
            }
        }
    }

    /// Adds to the input's gradient through the turned tile at the start of `weights`.
    #[inline(always)]
    fn pass_back<L: Lanes>(&self, l: L, weights: &[f32], dx: &mut [Row]) {
        let mut next = pieces(weights.get(self.ahead..).unwrap_or_default(), self.live.len());
        for (dy, &sample) in self.by_sample.rows().zip(self.live) {
            prefetch(next.next().unwrap_or_default());
            dy.multiply(l, weights[..TILE].as_chunks().0, &mut dx[sample]);
        }
    }

    /// Updates the tile at the start of `tile`, given the live samples' stripe of the other operand.
    /// For plain descent, that is already times minus the rate. `gradient` is zero, and is left so.
    #[inline(always)]
    fn teach<L: Lanes>(
        &self,
        l: L,
        update: &Update,
        across: &[Row],
        tile: &mut Parameters,
        gradient: &mut [Row; BLOCK],
    ) {
        let (mut terms, plain) = (self.by_row.rows(), update.plain_rate().is_some());
        let last = across.len().saturating_sub(1) / GROUP;
        for (group, across) in groups(across).enumerate() {
            for (number, terms) in (0..self.rows).zip(&mut terms) {
                if plain && terms.is_empty() {
                    continue;
                }
                let mut row = tile.part(number * BLOCK..(number + 1) * BLOCK);
                if group == last {
                    self.fetch_next(&row);
                }
                if plain {
                    terms.multiply(l, across, row.values.as_mut_array().expect("it is a row"));
                } else if group < last {
                    terms.multiply(l, across, &mut gradient[number]);
                } else {
                    let mut sums = [0.0; BLOCK];
                    if last > 0 {
                        core::mem::swap(&mut sums, &mut gradient[number]);
                    }
                    terms.multiply(l, across, &mut sums);
                    update.apply_on(l, &mut row, &mut sums);
                }
            }
        }
    }

    /// Starts to fetch the same row of the next tile. Passing back has fetched a turned one's values.
    #[inline(always)]
    fn fetch_next(&self, row: &Parameters) {
        let values = if self.turned { &[] } else { &*row.values };
        for floats in [values, row.state[0], row.state[1]] {
            for line in (0..BLOCK).step_by(LINE).filter(|_| !floats.is_empty()) {
                prefetch_line(floats.as_ptr().wrapping_add(self.ahead + line));
            }
        }
    }
}

/// Samples in groups. No samples make one empty group, since the weights may still move.
#[inline(always)]
fn groups<T>(samples: &[T]) -> impl Iterator<Item = &[T]> {
    samples.chunks(GROUP).chain(samples.is_empty().then_some(samples))
}
