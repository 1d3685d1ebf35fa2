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
use super::stage::ShardTask::{self, Blocks, Forward, Load, Loss, Measure, Parameters};
use super::stage::{Stage, Worker};
use super::weights::{Trainee, rounds};
use super::wide::Wide;
use crate::network::{FloatMatrix, Graph};
use crate::{Error, Result};

pub(super) struct Engine {
    pub weights: Trainee,
    pub scheduler: Scheduler,
    layout: Layout,
    pub nodes: Vec<Node>,
    batch: usize,
    shard_samples: usize,
    arenas: Floats,
    workers: Vec<Worker>,
    training: Arc<[ShardTask]>,
    /// The forward pass alone, which leaves batch norm's statistics as they are.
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
        // The loss needs a flat output.
        let shape = Shape::vector(graph.output().values());
        let mut layers = graph.layers.clone();
        layers.extend((graph.output() != shape).then_some(Layer::new(Op::Reshape { shape })));
        let shapes = [graph.shapes(), &[shape]].concat();
        let model = Model { layers: &layers, ..graph.model() };
        let shard_samples = batch.div_ceil(shards);
        let shards = batch.div_ceil(shard_samples);

        let wide = !rounds(graph, settings);
        let setup = Setup { lanes: cpu.lanes(), samples: shard_samples, statistics: true, wide };
        let mut nodes = vec![Node::EMPTY; layers.len() + 1];
        let layout = Layout::new(&model, &shapes, setup, &mut nodes);
        if let Some(layer) = layout.untrainable {
            let fix = match layers[layer - 1].op {
                Op::Softmax { .. } => "remove it: the loss applies softmax itself",
                Op::Add { .. } => "add two tensors of the same shape",
                _ => "train the model elsewhere, and bring it in with `motenet import`",
            };
            let cause = format!("{} cannot be trained", graph.describe(layer - 1));
            return Err(Error::new(cause).fix(fix));
        }
        let lone = |node: &Node| node.is_norm() && batch * node.shape().positions() == 1;
        if let Some(layer) = nodes[1..].iter().position(lone).map(|layer| graph.describe(layer)) {
            let cause = format!("{layer} cannot standardise a batch of one value");
            return Err(Error::new(cause).fix("use a batch of 16 or more, or remove the layer"));
        }

        let worker = |_| -> Result<Worker> {
            let sample = Floats::zeros(settings.augment.scratch(model.input))?;
            Ok(Worker { tally: Tally::default(), sample })
        };
        let channels = |node: &Node| if node.is_norm() { node.shape().channels } else { 0 };
        let training = Arc::<[ShardTask]>::from(ShardTask::all(&nodes));
        let scores = |task: &ShardTask| matches!(task, Load | Blocks(_) | Forward(_) | Loss);
        let moments = |node| [(); 2].map(|()| vec![Moments::default(); channels(node)]);
        Ok(Self {
            arenas: Floats::zeros(layout.arena().saturating_mul(shards))?,
            weights: Trainee::new(cpu, graph, &layout, &nodes, settings)?,
            scheduler: Scheduler::new(),
            workers: (0..shards).map(worker).collect::<Result<_>>()?,
            scoring: training.iter().copied().filter(scores).collect(),
            moments: nodes.iter().map(moments).collect(),
            wide: Wide::new(&nodes, shards, batch)?,
            layout,
            nodes,
            batch,
            shard_samples,
            training,
        })
    }

    pub fn shards(&self) -> usize {
        self.workers.len()
    }

    /// Takes one training step on a whole batch, and gives its total loss.
    pub fn step(&mut self, data: &Batches, picks: &[usize], seed: u32, update: &Update) -> Tally {
        self.run(&self.training.clone(), data, picks, Some((seed, update)));
        self.update(update);
        self.tally(picks)
    }

    /// Sets each batch norm's statistics to those of all of `picks`, under the present weights.
    pub fn settle(&mut self, batches: &Batches, picks: &[usize]) {
        let tasks = self.training.clone();
        let Some(last) = tasks.iter().rposition(|task| matches!(task, Measure(_))) else { return };
        self.moments.iter_mut().for_each(|[_, all]| all.fill(Moments::default()));
        for picks in picks.chunks(self.batch) {
            self.run(&tasks[..=last], batches, picks, None);
        }
        for (node, [_, all]) in self.nodes.iter().zip(&self.moments).filter(|(n, _)| n.is_norm()) {
            statistics::set_statistics(node, all, &mut self.weights.derived);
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

    /// The weights of the model's layers. It must be [settled](Self::settle).
    pub fn layers(&self) -> impl Iterator<Item = Vec<FloatMatrix>> {
        self.nodes[1..].iter().map(|node| Vec::from_iter(self.weights.layer(node)))
    }

    /// Runs `tasks` on every shard, and at each barrier does the work that needs the whole batch. A
    /// training `step` has a seed and an update.
    fn run(
        &mut self,
        tasks: &[ShardTask],
        batches: &Batches,
        picks: &[usize],
        step: Option<(u32, &Update)>,
    ) {
        let Self { layout, nodes, scheduler, wide, moments, .. } = self;
        let (samples, each) = (picks.len(), self.shard_samples);
        for tasks in tasks.split_inclusive(|task| task.ends_stage(nodes)) {
            let pass = self.weights.pass(step.map(|(seed, _)| seed));
            let stage = Stage { tasks, layout, nodes, pass, batches, picks, wide };
            let shards = self.arenas.par_chunks_exact_mut(layout.arena()).zip(&mut self.workers);
            let shards = shards.take(samples.div_ceil(each)).enumerate();
            scheduler.each(shards, |(shard, (arena, worker))| {
                stage.run(share(shard, each, samples), arena, worker);
            });

            let batch = layout.batch(&self.arenas, each, samples);
            let sums = self.arenas.chunks_exact(layout.arena()).map(|arena| layout.sums(arena));
            match (tasks[tasks.len() - 1], step) {
                (Measure(index), _) => {
                    moments[index][0].fill(Moments::default());
                    for (shard, sums) in sums.enumerate().take(samples.div_ceil(each)) {
                        let samples = share(shard, each, samples).len();
                        for channels in &mut moments[index] {
                            statistics::pool_moments(&nodes[index], sums, samples, channels);
                        }
                    }
                    let derived = &mut self.weights.derived;
                    statistics::set_statistics(&nodes[index], &moments[index][0], derived);
                }
                (Blocks(index), _) => wide.forward(scheduler, &pass, &nodes[index], batch),
                (Parameters(index), Some((_, update))) if nodes[index].is_wide() => {
                    let cpu = self.weights.cpu;
                    let mut parameters = self.weights.parameters();
                    let weights = parameters.part(nodes[index].weights());
                    wide.backward(scheduler, (cpu, update), &nodes[index], batch, weights);
                }
                (Parameters(index), _) if nodes[index].is_norm() => {
                    let derived = &mut self.weights.derived;
                    statistics::pool_gradients(&nodes[index], sums, samples, derived);
                }
                _ => {}
            }
        }
    }

    /// Adds up the shards' gradients, and updates every parameter but the wide layers' weights.
    fn update(&mut self, update: &Update) {
        let cpu = self.weights.cpu;
        let (first, others) = self.arenas.split_at_mut(self.layout.arena());
        let mut first = Shard::new(&self.layout, first, 0..0);
        for arena in others.chunks_exact(self.layout.arena()) {
            add(cpu, self.layout.sums(arena), first.sums());
        }
        let mut parameters = self.weights.parameters();
        for node in &self.nodes {
            node.update(cpu, update, &mut parameters, first.sums());
        }
        self.weights.refresh(&self.nodes);
    }

    fn tally(&self, picks: &[usize]) -> Tally {
        let shards = picks.len().div_ceil(self.shard_samples);
        self.workers[..shards].iter().map(|worker| worker.tally).sum()
    }
}

/// The samples of one shard.
fn share(shard: usize, each: usize, samples: usize) -> Range<usize> {
    shard * each..samples.min((shard + 1) * each)
}
