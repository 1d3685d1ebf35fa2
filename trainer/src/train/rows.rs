//! Divides a wide layer among the threads by blocks of inputs. No weight is copied, and each stays
//! in the cache of the core that both reads and updates it.

use std::ops::Range;

use motenet_core::train::{BLOCK, Blocks, Node};

use super::stage::Worker;

/// How many parts so many workers cut a wide layer into; 0 for any other layer.
pub(super) fn parts(node: &Node, workers: usize) -> usize {
    workers.min(node.tiles()[0])
}

/// The blocks of one of those parts.
pub(super) fn part(node: &Node, workers: usize, index: usize) -> Range<usize> {
    let start = |index: usize| node.tiles()[0] * index / parts(node, workers);
    start(index)..start(index + 1)
}

/// The floats that the parts hand over for each sample: forwards, and backwards.
pub(super) fn exchanged(node: &Node, workers: usize) -> [usize; 2] {
    let [blocks, panels] = node.tiles();
    [parts(node, workers) * panels * BLOCK, blocks * BLOCK]
}

/// Some of the parts, ready for their update.
pub(super) struct Span<'a> {
    /// The number of the first.
    pub first: usize,
    pub blocks: Blocks<'a>,
    /// One for each.
    pub workers: &'a mut [Worker],
}

impl Span<'_> {
    /// Cuts it in two, unless it is one part. `start` gives the first block of a part.
    pub fn halve(self, start: impl Fn(usize) -> usize) -> (Self, Option<Self>) {
        let (first, half) = (self.first, self.workers.len() / 2);
        if half == 0 {
            return (self, None);
        }
        let (blocks, workers) =
            (self.blocks.split_at(start(first + half)), self.workers.split_at_mut(half));
        (
            Self { first, blocks: blocks.0, workers: workers.0 },
            Some(Self { first: first + half, blocks: blocks.1, workers: workers.1 }),
        )
    }
}
