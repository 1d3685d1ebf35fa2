//! Gathers and scatters between the shards, split by sample, and a wide layer, split by block.

use crate::train::desktop::sparse::Row;
use crate::train::layers::pointwise::add;
use crate::train::node::{BLOCK, Node};
use crate::train::simd::Cpu;

/// All of a batch, as a wide layer sees it.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub arenas: &'a [f32],
    pub arena_floats: usize,
    /// Where the gradients start in an arena.
    pub gradients: usize,
    /// The samples in each arena but perhaps the last.
    pub each: usize,
    pub samples: usize,
}

impl<'a> Batch<'a> {
    /// A wide layer's input, and its output's gradient.
    pub(super) fn operands(self, node: &Node) -> [Operand<'a>; 2] {
        let x = Operand { batch: self, offset: node.input.values, floats: node.rows };
        [x, Operand { offset: self.gradients + node.output.gradient, floats: node.pitch(), ..x }]
    }
}

/// A matrix with a row of `floats` for each sample, spread over a batch's arenas.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    batch: Batch<'a>,
    offset: usize,
    floats: usize,
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub fn sample(self, sample: usize) -> &'a [f32] {
        let Batch { arena_floats, arenas, each, .. } = self.batch;
        let start = sample / each * arena_floats + self.offset + sample % each * self.floats;
        &arenas[start..][..self.floats]
    }

    /// A sample's values in one stripe: a block of inputs, or a panel of outputs.
    #[inline(always)]
    pub fn stripe(self, sample: usize, stripe: usize) -> &'a [f32] {
        &self.sample(sample)[stripe * BLOCK..self.floats.min((stripe + 1) * BLOCK)]
    }

    /// Copies a stripe of these samples into zero-padded rows, times `factor`.
    #[inline(always)]
    pub fn pack(
        self,
        samples: impl Iterator<Item = usize>,
        stripe: usize,
        factor: f32,
        rows: &mut [Row],
    ) {
        for (sample, row) in samples.zip(rows) {
            let values = self.stripe(sample, stripe);
            let mut whole = Row::try_from(values).unwrap_or_else(|_| {
                let mut padded = [0.0; BLOCK];
                padded[..values.len()].copy_from_slice(values);
                padded
            });
            whole.iter_mut().for_each(|value| *value *= factor);
            *row = whole;
        }
    }
}

/// What a wide layer's blocks hand to the shards, as `[stripe][sample][value in the stripe]`.
#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    /// A tensor's stripes, once for each thread that has a partial sum of them.
    pub floats: &'a [f32],
    pub samples: usize,
}

impl Exchange<'_> {
    /// Adds the samples from `first` on to `sums`, which has `floats` for each.
    pub fn add_to(self, cpu: Cpu, first: usize, floats: usize, sums: &mut [f32]) {
        let columns = (0..floats).step_by(BLOCK).cycle();
        for (stripe, column) in self.floats.chunks_exact(self.samples * BLOCK).zip(columns) {
            let (rows, width) = (stripe.as_chunks::<BLOCK>().0, BLOCK.min(floats - column));
            for (row, sums) in rows[first..].iter().zip(sums.chunks_exact_mut(floats)) {
                add(cpu, &row[..width], &mut sums[column..][..width]);
            }
        }
    }
}
