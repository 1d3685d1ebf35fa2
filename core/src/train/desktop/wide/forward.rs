//! A wide layer's forward pass.

use core::ops::Range;

use super::{Batch, TILE, pieces, scratch_sizes};
use crate::train::desktop::sparse::{Row, Sparse, add_product};
use crate::train::desktop::transpose::transpose;
use crate::train::desktop::{carve, prefetch};
use crate::train::node::{BLOCK, Node, Pass};
use crate::train::simd::{Cpu, Gemm, Lanes, Start, vectorised};

/// Multiplies a whole batch by some of a wide layer's blocks. `sums` gets a stripe of partial
/// outputs for each panel, which the shards add up.
pub fn forward_blocks(
    node: &Node,
    pass: &Pass,
    batch: Batch,
    blocks: Range<usize>,
    sums: &mut [f32],
    scratch: &mut [f32],
) {
    let ([x, _], block_floats) = (batch.operands(node), node.tiles()[1] * TILE);
    let weights = &pass.weights(node)[..blocks.end * block_floats];
    let [packed, untransposed, _, sparse, _] =
        carve(scratch, scratch_sizes(node, 0, batch.samples));
    let (mut sparse, sums) = (Sparse::new(sparse), sums.as_chunks_mut().0);
    sums.fill([0.0; BLOCK]);
    vectorised!(pass.cpu, BLOCK, |l| {
        for block in blocks {
            sparse.clear();
            for sample in 0..batch.samples {
                sparse.push(l, x.stripe(sample, block));
            }
            let dense = batch.samples > 2 && sparse.is_dense(batch.samples * BLOCK);
            if dense {
                x.pack(0..batch.samples, block, 1.0, packed.as_chunks_mut().0);
            }
            for (panel, sums) in sums.chunks_exact_mut(batch.samples).enumerate() {
                let start = block * block_floats + panel * TILE;
                let (mut tile, next) = weights[start..].split_at(TILE);
                if node.is_transposed() {
                    transpose(l, tile, BLOCK, untransposed, BLOCK);
                    tile = untransposed;
                }
                if dense {
                    multiply_dense(pass.cpu, packed, tile, next, sums);
                } else {
                    multiply_sparse(l, &sparse, tile, next, sums);
                }
            }
        }
    });
}

/// Adds `x` times a tile to `sums`, and meanwhile prefetches the `next` tile.
#[inline(always)]
fn multiply_sparse<L: Lanes>(l: L, x: &Sparse, tile: &[f32], next: &[f32], sums: &mut [Row]) {
    let mut next = pieces(next, sums.len());
    for (x, sums) in x.rows().zip(sums).filter(|(x, _)| !x.is_empty()) {
        prefetch(next.next().unwrap_or_default());
        add_product(l, x, tile.as_chunks().0, sums);
    }
}

/// The same as a dense GEMM.
fn multiply_dense(cpu: Cpu, x: &[f32], tile: &[f32], next: &[f32], sums: &mut [Row]) {
    const MOST_ROWS: usize = 12;
    let turns = sums.len().div_ceil(MOST_ROWS);
    let (rows, mut next) = (sums.len().div_ceil(turns), pieces(next, turns));
    for (x, sums) in x.chunks(rows * BLOCK).zip(sums.chunks_mut(rows)) {
        prefetch(next.next().unwrap_or_default());
        let gemm = Gemm::plain(sums.len(), BLOCK, BLOCK, BLOCK);
        gemm.run(cpu, x, tile, Start::Kept, sums.as_flattened_mut());
    }
}
