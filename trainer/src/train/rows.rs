//! Divides a wide layer's update among the threads by rows of weights, so that none is copied.

use motenet_core::train::{Node, Parameters, ROW_BLOCK};

use super::stage::Worker;

/// Some of a wide layer's rows, and the workers that they are for.
pub(super) struct Span<'a> {
    pub first: usize,
    pub parameters: Parameters<'a>,
    pub exchange: &'a mut [f32],
    pub workers: &'a mut [Worker],
}

impl Span<'_> {
    /// Cuts it in two, in proportion to the workers, unless it is too small.
    pub fn halve(self, pitch: usize, batch: usize) -> (Self, Option<Self>) {
        let (blocks, workers) = (self.exchange.len() / (ROW_BLOCK * batch), self.workers.len());
        let rows = blocks * (workers / 2) / workers * ROW_BLOCK;
        if rows == 0 {
            return (self, None);
        }
        let (parameters, exchange) =
            (self.parameters.split_at(rows * pitch), self.exchange.split_at_mut(rows * batch));
        let (first, workers) = (self.first, self.workers.split_at_mut(workers / 2));
        (
            Self { first, parameters: parameters.0, exchange: exchange.0, workers: workers.0 },
            Some(Self {
                first: first + rows,
                parameters: parameters.1,
                exchange: exchange.1,
                workers: workers.1,
            }),
        )
    }
}

/// A wide layer's rows of weights, in whole blocks; 0 for any other layer.
pub(super) fn exchange_rows(node: &Node) -> usize {
    let rows = if node.is_wide() { node.weights().len() / node.pitch() } else { 0 };
    rows.next_multiple_of(ROW_BLOCK)
}
