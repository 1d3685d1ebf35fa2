//! A step as a list of tasks, which each shard works through on its own until one needs the whole
//! batch: batch norm's statistics, or a wide layer's blocks. The threads meet only there.

use std::ops::Range;

use motenet_core::train::{Layout, Node, Pass, Shard};

use super::feed::{Feed, Tally};
use super::floats::Floats;
use super::wide::Wide;

/// How many samples ahead of their use they are fetched from memory.
const LOOK_AHEAD: usize = 4;

/// Something that each shard does. The numbers are those of nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Task {
    Load,
    Measure(usize),
    /// Waits until a wide layer's blocks have met the whole batch.
    Share(usize),
    Forward(usize),
    Judge,
    Learn(usize),
    Backward(usize),
}

impl Task {
    /// The tasks of a training step.
    pub fn all(nodes: &[Node]) -> Vec<Self> {
        let (mut tasks, layers) = (vec![Self::Load], nodes.iter().enumerate().skip(1));
        for (index, node) in layers.clone() {
            tasks.extend(node.is_norm().then_some(Self::Measure(index)));
            tasks.extend(node.is_wide().then_some(Self::Share(index)));
            tasks.push(Self::Forward(index));
        }
        tasks.push(Self::Judge);
        for (index, node) in layers.rev() {
            tasks.push(Self::Learn(index));
            tasks.extend(node.passes_back().then_some(Self::Backward(index)));
        }
        tasks
    }

    /// Whether the shards' results must be pooled before the next task.
    pub fn ends_stage(self, nodes: &[Node]) -> bool {
        match self {
            Self::Measure(_) | Self::Share(_) => true,
            Self::Learn(index) => nodes[index].is_norm() || nodes[index].is_wide(),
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

/// The tasks from one meeting to the next, and all that the shards share for them.
pub(super) struct Stage<'a> {
    pub tasks: &'a [Task],
    pub layout: &'a Layout,
    pub nodes: &'a [Node],
    pub pass: Pass<'a>,
    pub feed: &'a Feed<'a>,
    /// The batch's samples.
    pub picks: &'a [usize],
    pub wide: &'a Wide,
}

impl Stage<'_> {
    /// Does the tasks for some of the batch's samples.
    pub fn run(&self, samples: Range<usize>, arena: &mut [f32], worker: &mut Worker) {
        let Self { nodes, pass, picks, wide, .. } = self;
        let mut shard = Shard::new(self.layout, arena, samples.clone());
        for &task in self.tasks {
            match task {
                Task::Load => self.load(&mut shard, samples.clone(), &mut worker.sample),
                Task::Measure(index) => shard.measure(pass.backend, &nodes[index]),
                Task::Share(_) => {}
                Task::Forward(index) => {
                    shard.forward(pass, &nodes[index], wide.sums(&nodes[index], picks.len()));
                }
                Task::Judge => worker.tally = self.judge(&mut shard, samples.clone()),
                Task::Learn(index) => shard.learn(pass, &nodes[index]),
                Task::Backward(index) => {
                    let node = &nodes[index];
                    shard.backward(pass, node, wide.input_gradient(node, picks.len()));
                }
            }
        }
    }

    fn load(&self, shard: &mut Shard, samples: Range<usize>, scratch: &mut [f32]) {
        let (feed, picks) = (self.feed, &self.picks[samples.clone()]);
        // Augmentation draws from other streams than dropout does.
        let seed = !self.pass.dropout.unwrap_or(0);
        shard.sums().fill(0.0);
        picks.iter().take(LOOK_AHEAD).for_each(|&pick| feed.prefetch(pick));
        for (sample, &pick) in picks.iter().enumerate() {
            if let Some(&later) = picks.get(sample + LOOK_AHEAD) {
                feed.prefetch(later);
            }
            let seed = seed.wrapping_add((samples.start + sample) as u32);
            shard.load(&self.nodes[0], sample, |input| {
                feed.input(self.pass.backend, pick, seed, scratch, input);
            });
        }
    }

    fn judge(&self, shard: &mut Shard, samples: Range<usize>) -> Tally {
        let (last, share) = (&self.nodes[self.nodes.len() - 1], 1.0 / self.picks.len() as f32);
        let judged = self.picks[samples].iter().enumerate().map(|(sample, &pick)| {
            let (output, gradient) = shard.output(last, sample);
            self.feed.judge(pick, output, share, gradient)
        });
        judged.sum()
    }
}
