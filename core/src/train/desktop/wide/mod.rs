//! Wide layers: dense layers whose weights outgrow the cache, as cache-blocked sparse GEMMs.
//!
//! The weights lie in square tiles, as `[block of inputs][panel of outputs]`, and threads share out
//! the blocks. A stripe is one block of the input, or one panel of the output, for every sample.
//! Every product skips the zeros of one operand, and takes the other from the L1 cache. The backward
//! pass is fused: one visit to a tile gives the input gradient, the weight gradient and the update.
//!
//! A tile's rows stand for the side that tends to have more zeros to skip:
//!
//! | Layer | A row of a tile | Zeros |
//! |---|---|---|
//! | The first that learns | One input | Pixels |
//! | Any later one, whose tiles are transposed | One output | The gradient, after ReLU and dropout |

mod backward;
mod batch;
mod forward;

use core::slice::Chunks;

pub use backward::{Blocks, active_samples, backward_blocks};
pub use batch::{Batch, Exchange};
pub use forward::forward_blocks;

use super::LINE;
use super::sparse::Sparse;
use crate::train::node::{BLOCK, Node};

const TILE: usize = BLOCK * BLOCK;
/// The most samples summed into a tile's gradient in one go, so that their stripe stays in the cache.
const GROUP: usize = 128;

/// Whether a dense layer is large enough to gain.
pub const fn pays(node: &Node) -> bool {
    let inputs = node.input.floats();
    node.pitch() >= BLOCK && inputs >= 2 * BLOCK && inputs * node.pitch() >= 1 << 15
}

/// The floats of scratch that a thread needs for so many of its blocks and samples.
pub fn scratch(node: &Node, blocks: usize, samples: usize) -> usize {
    if node.is_wide() { scratch_sizes(node, blocks, samples).iter().sum() } else { 0 }
}

/// Room for a packed stripe; a transposed group or tile; every stripe of the operand along the
/// tiles' columns; a sparse stripe; and its transpose.
fn scratch_sizes(node: &Node, blocks: usize, samples: usize) -> [usize; 5] {
    let stripes = if node.is_transposed() { blocks } else { node.tiles()[1] };
    [
        samples.max(GROUP) * BLOCK,
        GROUP * BLOCK,
        stripes * samples * BLOCK,
        Sparse::floats(samples, BLOCK),
        Sparse::floats(samples.div_ceil(GROUP) * BLOCK, GROUP),
    ]
}

/// Cuts the tile at the start of `floats` into pieces, so that a loop of `turns` iterations can
/// prefetch one in each. A loop of under four prefetches only part of the tile, since its few samples
/// will not read all of it.
#[inline(always)]
fn pieces(floats: &[f32], turns: usize) -> Chunks<'_, f32> {
    floats[..TILE.min(floats.len())].chunks(TILE.div_ceil(turns.max(4)).next_multiple_of(LINE))
}
