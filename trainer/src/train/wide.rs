//! Divides the wide layers among the threads by blocks of inputs. No weight is copied, and each
//! stays in the cache of the core that both reads and updates it.

use std::ops::Range;

use motenet_core::train::desktop::wide::{self, Batch, Blocks, Exchange};
use motenet_core::train::passes::{BLOCK, Cpu, Node, Parameters, Pass, Update};
use rayon::prelude::*;

use super::floats::Floats;
use super::scheduler::Scheduler;
use crate::Result;

/// What the threads need to work on wide layers, one at a time.
pub(super) struct Wide {
    /// The layer's sums, or its input's gradient, on their way from the blocks to the shards.
    exchange: Floats,
    /// One for each thread.
    scratch: Vec<Floats>,
    /// The samples that have a gradient.
    active: Vec<usize>,
}

impl Wide {
    pub fn new(nodes: &[Node], threads: usize, batch: usize) -> Result<Self> {
        let (mut exchange, mut scratch) = (0, 0);
        for node in nodes {
            let parts = Parts::new(node, threads);
            exchange = exchange.max(parts.count * parts.outputs).max(parts.blocks * BLOCK);
            scratch = scratch.max(wide::scratch(node, parts.blocks.div_ceil(threads), batch));
        }
        Ok(Self {
            exchange: Floats::zeros(exchange.saturating_mul(batch))?,
            scratch: (0..threads).map(|_| Floats::zeros(scratch)).collect::<Result<_>>()?,
            active: Vec::with_capacity(batch),
        })
    }

    /// Has each thread multiply the whole batch by its part of the layer.
    pub fn forward(&mut self, scheduler: &Scheduler, pass: &Pass, node: &Node, batch: Batch) {
        let parts = Parts::new(node, self.scratch.len());
        let sums = self.exchange.par_chunks_exact_mut(parts.outputs * batch.samples);
        let work = sums.zip(&mut self.scratch[..parts.count]).enumerate();
        scheduler.each(work, |(part, (sums, scratch))| {
            wide::forward_blocks(node, pass, batch, parts.blocks(part), sums, scratch);
        });
    }

    /// What [`forward`](Self::forward) wrote.
    pub fn sums(&self, node: &Node, samples: usize) -> Exchange<'_> {
        let Parts { count, outputs, .. } = Parts::new(node, self.scratch.len());
        Exchange { floats: &self.exchange[..count * outputs * samples], samples }
    }

    /// Has each thread pass the gradient back through the same part, and update its `weights`.
    pub fn backward(
        &mut self,
        scheduler: &Scheduler,
        (cpu, update): (Cpu, &Update),
        node: &Node,
        batch: Batch,
        weights: Parameters,
    ) {
        let parts = Parts::new(node, self.scratch.len());
        self.active.clear();
        self.active.extend(wide::active_samples(node, batch));
        let input_gradient = &mut self.exchange[..parts.blocks * BLOCK * batch.samples];
        let blocks = Blocks { numbers: 0..parts.blocks, parameters: weights, input_gradient };
        let whole = BlockRun { first: 0, blocks, scratch: &mut self.scratch[..parts.count] };
        whole.each(parts, scheduler, &|blocks, scratch| {
            wide::backward_blocks(node, cpu, update, (batch, &self.active), blocks, scratch);
        });
    }

    /// What [`backward`](Self::backward) wrote.
    pub fn input_gradient(&self, node: &Node, samples: usize) -> Exchange<'_> {
        let [blocks, _] = node.tiles();
        Exchange { floats: &self.exchange[..blocks * BLOCK * samples], samples }
    }
}

/// How a layer is cut up. One that is not wide has no blocks, and so no parts.
#[derive(Clone, Copy)]
struct Parts {
    count: usize,
    blocks: usize,
    /// The floats of one part's sums for a sample, in the forward pass.
    outputs: usize,
}

impl Parts {
    fn new(node: &Node, threads: usize) -> Self {
        let [blocks, panels] = node.tiles();
        Self { count: threads.min(blocks), blocks, outputs: panels * BLOCK }
    }

    fn blocks(self, part: usize) -> Range<usize> {
        self.blocks * part / self.count..self.blocks * (part + 1) / self.count
    }
}

/// Consecutive parts from number `first`, with their weights and a scratch buffer each.
struct BlockRun<'a> {
    first: usize,
    blocks: Blocks<'a>,
    scratch: &'a mut [Floats],
}

impl BlockRun<'_> {
    /// Runs `work` on each part, by halving.
    fn each(self, parts: Parts, threads: &Scheduler, work: &(impl Fn(Blocks, &mut [f32]) + Sync)) {
        let half = self.scratch.len() / 2;
        if half == 0 {
            return work(self.blocks, &mut self.scratch[0]);
        }
        let blocks = self.blocks.split_at(parts.blocks(self.first + half).start);
        let scratch = self.scratch.split_at_mut(half);
        let lower = Self { first: self.first, blocks: blocks.0, scratch: scratch.0 };
        let upper = Self { first: self.first + half, blocks: blocks.1, scratch: scratch.1 };
        threads.join(|| lower.each(parts, threads, work), || upper.each(parts, threads, work));
    }
}
