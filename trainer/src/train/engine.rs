//! Runs the core's passes over a batch, with a shard of its samples for each thread.
//! Nothing here allocates once the engine is built.

use std::ops::Range;
use std::sync::Arc;

use motenet_core::model::{Layer, Model, Op, Shape};
use motenet_core::train::desktop::statistics::{self, Moments};
use motenet_core::train::passes::{Cpu, Layout, Node, Setup, Shard, Update, add};
use rayon::prelude::*;

use super::Settings;
use super::batches::{Batches, Tally};
use super::floats::Floats;
use super::scheduler::Scheduler;
use super::stage::{ShardTask, Stage, Worker};
use super::weights::{Trainee, rounds};
use super::wide::Wide;
use crate::network::{FloatMatrix, Graph};
use crate::{Error, Result};

/// A model in training.
pub(super) struct Engine {
    pub weights: Trainee,
    pub scheduler: Scheduler,
    cpu: Cpu,
    layout: Layout,
    pub nodes: Vec<Node>,
    batch: usize,
    shard_samples: usize,
    arenas: Floats,
    workers: Vec<Worker>,
    /// The tasks of a training step.
    training: Arc<[ShardTask]>,
    /// The forward pass with the statistics as they are.
    scoring: Arc<[ShardTask]>,
    /// For each batch norm's channels, the moments of this batch and those since the last reset.
    moments: Vec<[Vec<Moments>; 2]>,
    wide: Wide,
}

impl Engine {
    pub fn new(
        cpu: Cpu,
        graph: &Graph,
        settings: &Settings,
        batch: usize,
        shards: usize,
    ) -> Result<Self> {
        // The loss takes one position.
        let flatten = Layer::new(Op::Reshape { shape: Shape::vector(graph.output().values()) });
        let mut layers = graph.layers.clone();
        layers.extend((graph.output().positions() > 1).then_some(flatten));
        let shapes = [graph.shapes(), &[Shape::vector(graph.output().values())]].concat();
        let model = Model { layers: &layers, ..graph.model() };
        let shard_samples = batch.div_ceil(shards);
        let shards = batch.div_ceil(shard_samples);

        let wide = !rounds(graph, settings);
        let setup = Setup { lanes: cpu.lanes(), samples: shard_samples, statistics: true, wide };
        let mut nodes = vec![Node::EMPTY; layers.len() + 1];
        let layout = Layout::new(&model, &shapes, setup, &mut nodes);
        if let Some(layer) = layout.untrainable {
            return Err(untrainable(layer, &layers[layer - 1].op));
        }
        let lone = |node: &Node| node.is_norm() && batch * node.shape().positions() == 1;
        if let Some(layer) = nodes.iter().position(lone) {
            let cause =
                format!("layer {layer} (batch_norm) cannot standardise a batch of one value");
            return Err(Error::new(cause).fix("use a batch of 16 or more, or remove the layer"));
        }

        let worker = |_| -> Result<Worker> {
            let sample = Floats::zeros(settings.augment.scratch(model.input))?;
            Ok(Worker { tally: Tally::default(), sample })
        };
        let channels = |node: &Node| if node.is_norm() { node.shape().channels } else { 0 };
        let training = Arc::<[ShardTask]>::from(ShardTask::all(&nodes));
        let scores = |task: &ShardTask| {
            matches!(
                task,
                ShardTask::Load | ShardTask::Blocks(_) | ShardTask::Forward(_) | ShardTask::Loss
            )
        };
        Ok(Self {
            arenas: Floats::zeros(layout.arena().saturating_mul(shards))?,
            weights: Trainee::new(cpu, graph, &layout, &nodes, settings)?,
            scheduler: Scheduler::new(),
            workers: (0..shards).map(worker).collect::<Result<_>>()?,
            scoring: training.iter().copied().filter(scores).collect(),
            moments: (nodes.iter())
                .map(|node| [(); 2].map(|()| vec![Moments::default(); channels(node)]))
                .collect(),
            wide: Wide::new(&nodes, shards, batch)?,
            cpu,
            layout,
            nodes,
            batch,
            shard_samples,
            training,
        })
    }

    /// The threads that it has work for.
    pub fn shards(&self) -> usize {
        self.workers.len()
    }

    /// Takes one training step on a whole batch, and gives its total loss.
    pub fn step(
        &mut self,
        batches: &Batches,
        picks: &[usize],
        seed: u32,
        update: &Update,
    ) -> Tally {
        self.run(&self.training.clone(), batches, picks, Some((seed, update)));
        self.update(update);
        self.tally(picks)
    }

    /// Sets each batch norm's statistics to those of all of `picks`, under the present weights.
    pub fn settle(&mut self, batches: &Batches, picks: &[usize]) {
        let tasks = self.training.clone();
        if let Some(last) = tasks.iter().rposition(|task| matches!(task, ShardTask::Measure(_))) {
            self.moments.iter_mut().for_each(|[_, all]| all.fill(Moments::default()));
            for picks in picks.chunks(self.batch) {
                self.run(&tasks[..=last], batches, picks, None);
            }
            for (node, [_, all]) in self.nodes.iter().zip(&self.moments) {
                if node.is_norm() {
                    statistics::set_statistics(node, all, &mut self.weights.derived);
                }
            }
        }
    }

    /// Scores the model on `picks` without changing it. It must be [settled](Self::settle).
    pub fn score(&mut self, batches: &Batches, picks: &[usize]) -> Tally {
        let tasks = self.scoring.clone();
        let tallies = picks.chunks(self.batch).map(|picks| {
            self.run(&tasks, batches, picks, None);
            self.tally(picks)
        });
        tallies.sum()
    }

    /// To be called once the weights' values have been changed from outside.
    pub fn refresh(&mut self) {
        self.weights.refresh(&self.nodes);
    }

    /// The weights of the model's layers. It must be [settled](Self::settle).
    pub fn layers(&self) -> impl Iterator<Item = Vec<FloatMatrix>> {
        self.nodes[1..].iter().map(|node| Vec::from_iter(self.weights.layer(node)))
    }

    /// Has every shard work through `tasks`, and does what needs the whole batch in between. A
    /// training `step` has a seed and an update.
    fn run(
        &mut self,
        tasks: &[ShardTask],
        batches: &Batches,
        picks: &[usize],
        step: Option<(u32, &Update)>,
    ) {
        let (samples, each, mut rest) = (picks.len(), self.shard_samples, tasks);
        while !rest.is_empty() {
            let Self { layout, nodes, scheduler, wide, .. } = self;
            let end = rest.iter().position(|task| task.ends_stage(nodes));
            let tasks;
            (tasks, rest) = rest.split_at(end.map_or(rest.len(), |last| last + 1));
            let pass = self.weights.pass(step.map(|(seed, _)| seed));
            let stage = Stage { tasks, layout, nodes, pass, batches, picks, wide };
            let shards = self.arenas.par_chunks_exact_mut(layout.arena()).zip(&mut self.workers);
            scheduler.each(
                shards.take(samples.div_ceil(each)).enumerate(),
                |(shard, (arena, worker))| {
                    stage.run(share(shard, each, samples), arena, worker);
                },
            );

            let batch = layout.batch(&self.arenas, each, samples);
            match (tasks[tasks.len() - 1], step) {
                (ShardTask::Measure(index), _) => self.pool_moments(index, samples),
                (ShardTask::Blocks(index), _) => {
                    wide.forward(scheduler, &pass, &nodes[index], batch)
                }
                (ShardTask::Parameters(index), Some((_, update))) if nodes[index].is_wide() => {
                    let (node, mut parameters) = (&nodes[index], self.weights.parameters());
                    let weights = parameters.part(node.weights());
                    wide.backward(scheduler, (self.cpu, update), node, batch, weights);
                }
                (ShardTask::Parameters(index), _) if nodes[index].is_norm() => {
                    let sums = self.arenas.chunks_exact(layout.arena()).map(|all| layout.sums(all));
                    statistics::pool_gradients(
                        &nodes[index],
                        sums,
                        samples,
                        &mut self.weights.derived,
                    );
                }
                _ => {}
            }
        }
    }

    fn pool_moments(&mut self, index: usize, samples: usize) {
        let (node, moments) = (&self.nodes[index], &mut self.moments[index]);
        moments[0].fill(Moments::default());
        let arenas = self.arenas.chunks_exact(self.layout.arena());
        for (shard, arena) in arenas.enumerate().take(samples.div_ceil(self.shard_samples)) {
            let samples = share(shard, self.shard_samples, samples).len();
            for channels in moments.iter_mut() {
                statistics::pool_moments(node, self.layout.sums(arena), samples, channels);
            }
        }
        statistics::set_statistics(node, &moments[0], &mut self.weights.derived);
    }

    /// Adds up the shards' gradients, and updates every parameter but the wide layers' weights.
    fn update(&mut self, update: &Update) {
        let (first, others) = self.arenas.split_at_mut(self.layout.arena());
        let mut first = Shard::new(&self.layout, first, 0..0);
        for arena in others.chunks_exact(self.layout.arena()) {
            add(self.cpu, self.layout.sums(arena), first.sums());
        }
        let mut parameters = self.weights.parameters();
        for node in &self.nodes {
            node.update(self.cpu, update, &mut parameters, first.sums());
        }
        self.refresh();
    }

    fn tally(&self, picks: &[usize]) -> Tally {
        self.workers[..picks.len().div_ceil(self.shard_samples)]
            .iter()
            .map(|worker| worker.tally)
            .sum()
    }
}

/// The samples of one shard.
fn share(shard: usize, each: usize, samples: usize) -> Range<usize> {
    shard * each..samples.min((shard + 1) * each)
}

fn untrainable(layer: usize, op: &Op) -> Error {
    let fix = match op {
        Op::Softmax { .. } => "remove it: the loss applies softmax itself",
        Op::Add { .. } => "add two tensors of the same shape",
        _ => "train the model elsewhere, and bring it in with `motenet import`",
    };
    Error::new(format!("layer {layer} ({}) cannot be trained", op.name())).fix(fix)
}
