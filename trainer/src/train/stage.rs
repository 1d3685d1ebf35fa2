//! A step as a list of tasks, which each shard works through on its own until one needs the whole
//! batch: batch norm's statistics, or a wide layer's blocks. Those are the only barriers.

use std::ops::Range;

use motenet_core::train::passes::{Layout, Node, Pass, Shard};

use super::batches::{Batches, Tally};
use super::floats::Floats;
use super::wide::Wide;

/// How many samples ahead of their use they are fetched from memory.
const LOOK_AHEAD: usize = 4;

/// Something that each shard does. The numbers are indices of nodes.
#[derive(Clone, Copy)]
pub(super) enum ShardTask {
    Load,
    /// The mean and variance of a batch norm's input.
    Measure(usize),
    /// Waits while a wide layer's blocks multiply the whole batch.
    Blocks(usize),
    Forward(usize),
    Loss,
    /// The gradients of a node's weights and biases.
    Parameters(usize),
    Backward(usize),
}

impl ShardTask {
    /// The tasks of a training step.
    pub fn all(nodes: &[Node]) -> Vec<Self> {
        let mut tasks = vec![Self::Load];
        let layers = nodes.iter().enumerate().skip(1);
        for (index, node) in layers.clone() {
            tasks.extend(node.is_norm().then_some(Self::Measure(index)));
            tasks.extend(node.is_wide().then_some(Self::Blocks(index)));
            tasks.push(Self::Forward(index));
        }
        tasks.push(Self::Loss);
        for (index, node) in layers.rev() {
            tasks.push(Self::Parameters(index));
            tasks.extend(node.passes_back().then_some(Self::Backward(index)));
        }
        tasks
    }

    /// Whether the shards' results must be pooled before the next task.
    pub fn ends_stage(self, nodes: &[Node]) -> bool {
        match self {
            Self::Measure(_) | Self::Blocks(_) => true,
            Self::Parameters(index) => nodes[index].is_norm() || nodes[index].is_wide(),
            _ => false,
        }
    }
}

/// What a shard keeps beside its arena, on cache lines of its own.
#[repr(align(128))]
pub(super) struct Worker {
    pub tally: Tally,
    /// Room to warp a sample.
    pub sample: Floats,
}

/// The tasks from one barrier to the next, and all that the shards share for them.
pub(super) struct Stage<'a> {
    pub tasks: &'a [ShardTask],
    pub layout: &'a Layout,
    pub nodes: &'a [Node],
    pub pass: Pass<'a>,
    pub batches: &'a Batches<'a>,
    /// The indices of the batch's samples.
    pub picks: &'a [usize],
    pub wide: &'a Wide,
}

impl Stage<'_> {
    pub fn run(&self, samples: Range<usize>, arena: &mut [f32], worker: &mut Worker) {
        let Self { nodes, pass, picks, wide, .. } = self;
        let mut shard = Shard::new(self.layout, arena, samples.clone());
        for &task in self.tasks {
            match task {
                ShardTask::Load => self.load(&mut shard, samples.clone(), &mut worker.sample),
                ShardTask::Measure(index) => shard.measure(pass, &nodes[index]),
                ShardTask::Blocks(_) => {}
                ShardTask::Forward(index) if nodes[index].is_wide() => {
                    shard.forward_wide(pass, &nodes[index], wide.sums(&nodes[index], picks.len()));
                }
                ShardTask::Forward(index) => shard.forward(pass, &nodes[index]),
                ShardTask::Loss => worker.tally = self.loss(&mut shard, samples.clone()),
                ShardTask::Parameters(index) => shard.parameter_gradients(pass, &nodes[index]),
                ShardTask::Backward(index) if nodes[index].is_wide() => {
                    let node = &nodes[index];
                    shard.backward_wide(pass, node, wide.input_gradient(node, picks.len()));
                }
                ShardTask::Backward(index) => shard.backward(pass, &nodes[index]),
            }
        }
    }

    fn load(&self, shard: &mut Shard, samples: Range<usize>, scratch: &mut [f32]) {
        let picks = &self.picks[samples.clone()];
        // Augmentation draws from other streams than dropout does.
        let seed = !self.pass.dropout.unwrap_or(0);
        shard.sums().fill(0.0);
        picks.iter().take(LOOK_AHEAD).for_each(|&pick| self.batches.prefetch(pick));
        for (sample, &pick) in picks.iter().enumerate() {
            if let Some(&later) = picks.get(sample + LOOK_AHEAD) {
                self.batches.prefetch(later);
            }
            let seed = seed.wrapping_add((samples.start + sample) as u32);
            shard.load(&self.nodes[0], sample, |input| {
                self.batches.input(self.pass.cpu, pick, seed, scratch, input);
            });
        }
    }

    fn loss(&self, shard: &mut Shard, samples: Range<usize>) -> Tally {
        let share = 1.0 / self.picks.len() as f32;
        let losses = self.picks[samples].iter().enumerate().map(|(sample, &pick)| {
            let (output, gradient) = shard.output(&self.nodes[self.nodes.len() - 1], sample);
            self.batches.loss(pick, output, share, gradient)
        });
        losses.sum()
    }
}
