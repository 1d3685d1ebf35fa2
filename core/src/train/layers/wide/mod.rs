//! Dense layers whose weights outgrow the cache.
//!
//! The weights lie in square tiles, as `[block of inputs][panel of outputs]`, and threads share out
//! the blocks. Every product skips the zeros of one operand, and takes the other from the fastest
//! cache. The backward pass visits a tile once: it passes the gradient through, forms the tile's own,
//! and updates it at once.
//!
//! A tile's rows stand for the side that tends to have more zeros to skip:
//!
//! | Layer | A row of a tile | Zeros |
//! |---|---|---|
//! | The first that learns | One input | Pixels |
//! | Any later one, which is *turned* | One output | The gradient, after ReLU and dropout |

mod batch;
mod forward;
mod learn;

use core::slice::Chunks;

use crate::train::node::Node;
use crate::train::simd::{LINE, Sparse, WIDTH};
pub use batch::{Batch, Exchange};
pub use learn::Blocks;

/// The inputs in a block of a wide layer, and the outputs in a panel.
pub const BLOCK: usize = WIDTH;
const TILE: usize = BLOCK * BLOCK;
/// The most samples that teach a tile together, so that a stripe of them stays in the cache.
const GROUP: usize = 128;

impl Node {
    /// A wide layer's blocks of inputs and panels of outputs; none for any other layer.
    pub const fn tiles(&self) -> [usize; 2] {
        match self.is_wide() {
            true => [self.rows.div_ceil(BLOCK), self.pitch().div_ceil(BLOCK)],
            false => [0; 2],
        }
    }

    /// Where the weight between an input and an output lies among a wide layer's.
    pub(in crate::train) const fn place_in_tiles(&self, input: usize, output: usize) -> usize {
        let (row, column) = if self.is_turned() { (output, input) } else { (input, output) };
        let tile = input / BLOCK * self.tiles()[1] + output / BLOCK;
        tile * TILE + row % BLOCK * BLOCK + column % BLOCK
    }

    /// The floats of scratch that a thread needs for so many of its blocks and samples.
    pub fn scratch(&self, blocks: usize, samples: usize) -> usize {
        if self.is_wide() { self.scratch_sizes(blocks, samples).iter().sum() } else { 0 }
    }

    /// Room for a stripe, for a group's or a tile's transpose, for the stripes that the tiles' columns
    /// stand for, and for a stripe's sparse rows and columns.
    fn scratch_sizes(&self, blocks: usize, samples: usize) -> [usize; 5] {
        let stripes = if self.is_turned() { blocks } else { self.tiles()[1] };
        [
            samples.max(GROUP) * BLOCK,
            GROUP * BLOCK,
            stripes * samples * BLOCK,
            Sparse::floats(samples, BLOCK),
            Sparse::floats(samples.div_ceil(GROUP) * BLOCK, GROUP),
        ]
    }

    const fn is_turned(&self) -> bool {
        self.input.learns
    }
}

/// Cuts the tile at the start of `floats` into so many pieces, to be fetched one at a time. Very
/// few turns leave some of it unfetched, since they will not read it all.
#[inline(always)]
fn pieces(floats: &[f32], turns: usize) -> Chunks<'_, f32> {
    floats[..TILE.min(floats.len())].chunks(TILE.div_ceil(turns.max(4)).next_multiple_of(LINE))
}
