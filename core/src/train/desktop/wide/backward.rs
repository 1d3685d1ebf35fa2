//! A wide layer's input gradient, weight gradient and optimiser step, fused tile by tile.

use core::ops::Range;

use super::batch::Operand;
use super::{Batch, GROUP, TILE, pieces, scratch_sizes};
use crate::train::desktop::sparse::{Row, Sparse, add_product};
use crate::train::desktop::transpose::transpose;
use crate::train::desktop::{LINE, carve, prefetch};
use crate::train::node::{BLOCK, Node};
use crate::train::optimiser::{Parameters, Update};
use crate::train::simd::{Cpu, Lanes, prefetch_line, vectorised};

/// Some of a wide layer's blocks, with what their backward pass writes.
pub struct Blocks<'a> {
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
        let (parameters, later) = self.parameters.split_at(share(weights));
        let (input_gradient, later_gradient) = self.input_gradient.split_at_mut(share(gradients));
        let rest = Self { numbers: number..end, parameters: later, input_gradient: later_gradient };
        (Self { numbers: start..number, parameters, input_gradient }, rest)
    }
}

/// The samples of a batch whose gradient at a wide layer is not all zero.
pub fn active_samples(node: &Node, batch: Batch) -> impl Iterator<Item = usize> {
    let [_, dy] = batch.operands(node);
    let is_active = |row: &[f32]| row.iter().fold(false, |any, &value| any | (value != 0.0));
    (0..batch.samples).filter(move |&sample| dy.sample(sample).chunks(BLOCK).any(is_active))
}

/// The backward pass and the update of some of a wide layer's blocks, from a batch's
/// [active](active_samples) samples.
pub fn backward_blocks(
    node: &Node,
    cpu: Cpu,
    update: &Update,
    (batch, active): (Batch, &[usize]),
    blocks: Blocks,
    scratch: &mut [f32],
) {
    let Blocks { numbers, mut parameters, input_gradient } = blocks;
    let [x, dy] = batch.operands(node);
    let (panels, transposed) = (node.tiles()[1], node.is_transposed());
    let [packed, columns, stripes, by_sample, by_row] =
        carve(scratch, scratch_sizes(node, numbers.len(), batch.samples));
    // A tile's gradient is `downᵀ across`, where `down` is `x`, or `dy` if the layer is transposed.
    // Each side is an operand, its stripes of `BLOCK` columns, and the stride between their weight tiles.
    let mut sides = [(x, numbers, panels * TILE), (dy, 0..panels, TILE)];
    if transposed {
        sides.reverse();
        input_gradient.fill(0.0);
    }
    let [(down, down_stripes, down_step), (across, across_stripes, ahead)] = sides;
    let (by_sample, by_row) = (Sparse::new(by_sample), Sparse::new(by_row));
    let mut sparse = SparseStripe { active, transposed, ahead, rows: 0, by_sample, by_row };
    let (stripes, dx) = (stripes.as_chunks_mut().0, input_gradient.as_chunks_mut().0);
    let mut gradient = [[0.0; BLOCK]; BLOCK];
    vectorised!(cpu, BLOCK, |l| {
        let factor = update.plain_rate().map_or(1.0, |rate| -rate);
        for (stripe, rows) in across_stripes.zip(stripes.chunks_exact_mut(batch.samples)) {
            across.pack(active.iter().copied(), stripe, factor, rows);
        }
        for (i, stripe) in down_stripes.enumerate() {
            sparse.read(l, down, stripe, packed.as_chunks_mut().0, columns);
            for (j, across) in stripes.chunks_exact(batch.samples).enumerate() {
                let mut tile = parameters.part(i * down_step + j * ahead..parameters.values.len());
                if transposed {
                    sparse.input_gradient(l, tile.values, &mut dx[j * batch.samples..]);
                }
                sparse.update_tile(l, update, &across[..active.len()], &mut tile, &mut gradient);
            }
        }
    });
}

/// One stripe of the operand `down`, as sparse matrices.
struct SparseStripe<'a> {
    active: &'a [usize],
    transposed: bool,
    /// The floats from one tile to the next one visited, which is prefetched.
    ahead: usize,
    /// The stripe's width, and so the rows of a tile that are not padding.
    rows: usize,
    /// A row for each active sample, for the input gradient. Empty unless the layer is transposed.
    by_sample: Sparse<'a>,
    /// The transpose of each group of active samples, for the weight gradient.
    by_row: Sparse<'a>,
}

impl SparseStripe<'_> {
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
        for group in groups(self.active) {
            let packed = &mut packed[..group.len().max(1).next_multiple_of(L::COUNT)];
            operand.pack(group.iter().copied(), stripe, 1.0, packed);
            packed[group.len()..].fill([0.0; BLOCK]);
            transpose(l, packed.as_flattened(), BLOCK, columns, packed.len());
            for column in columns.chunks_exact(packed.len()).take(self.rows) {
                self.by_row.push(l, column);
            }
            for row in packed.iter().take(if self.transposed { group.len() } else { 0 }) {
                self.by_sample.push(l, row);
            }
        }
    }

    /// Adds to the input's gradient through the transposed tile at the start of `weights`.
    #[inline(always)]
    fn input_gradient<L: Lanes>(&self, l: L, weights: &[f32], dx: &mut [Row]) {
        let mut next = pieces(weights.get(self.ahead..).unwrap_or_default(), self.active.len());
        for (dy, &sample) in self.by_sample.rows().zip(self.active) {
            prefetch(next.next().unwrap_or_default());
            add_product(l, dy, weights[..TILE].as_chunks().0, &mut dx[sample]);
        }
    }

    /// Forms the weight gradient of the tile at the start of `tile`, and applies it. For plain SGD,
    /// `across` is already times `-rate`, so products go straight into the weights. `gradient` holds
    /// the sums of all groups but the last, and is zero before and after.
    #[inline(always)]
    fn update_tile<L: Lanes>(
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
                    self.prefetch_next(&row);
                }
                if plain {
                    add_product(l, terms, across, row.values.as_mut_array().expect("it is a row"));
                } else if group < last {
                    add_product(l, terms, across, &mut gradient[number]);
                } else {
                    let mut sums = [0.0; BLOCK];
                    if last > 0 {
                        core::mem::swap(&mut sums, &mut gradient[number]);
                    }
                    add_product(l, terms, across, &mut sums);
                    update.apply_on(l, &mut row, &mut sums);
                }
            }
        }
    }

    /// Prefetches the same row of the next tile. If transposed, only its optimiser state, since
    /// `input_gradient` has fetched its weights.
    #[inline(always)]
    fn prefetch_next(&self, row: &Parameters) {
        let values = if self.transposed { &[] } else { &*row.values };
        for floats in [values, row.state[0], row.state[1]] {
            for line in (0..BLOCK).step_by(LINE).filter(|_| !floats.is_empty()) {
                prefetch_line(floats.as_ptr().wrapping_add(self.ahead + line));
            }
        }
    }
}

/// Samples in groups. With none there is one empty group, since momentum still moves the weights.
#[inline(always)]
fn groups<T>(samples: &[T]) -> impl Iterator<Item = &[T]> {
    samples.chunks(GROUP).chain(samples.is_empty().then_some(samples))
}
