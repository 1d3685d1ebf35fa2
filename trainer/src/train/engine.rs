//! Runs the core's passes over a batch, with a shard of its samples for each thread.
//! Nothing here allocates once the engine is built.

use std::ops::Range;

use motenet_core::model::{Layer, Model, Op, Shape};
use motenet_core::train::{
    Backend, Batch, Blocks, Layout, Moments, Node, Shard, Target, Update, add,
};
use rayon::prelude::*;

use super::Settings;
use super::crew::Crew;
use super::feed::{Feed, Tally};
use super::floats::Floats;
use super::rows::{Span, exchanged, part, parts};
use super::stage::{Stage, Task, Worker};
use super::weights::{Weights, rounds};
use crate::network::{Architecture, FloatLayer};
use crate::{Error, Result};

/// A model in training.
pub(super) struct Engine {
    pub weights: Weights,
    pub crew: Crew,
    backend: Backend,
    layout: Layout,
    pub nodes: Vec<Node>,
    batch: usize,
    shard_samples: usize,
    arenas: Floats,
    workers: Vec<Worker>,
    /// The tasks of a training step.
    training: Vec<Task>,
    /// The forward pass with the statistics as they are.
    scoring: Vec<Task>,
    /// For each batch norm's channels, the moments of this batch and those since the last reset.
    moments: Vec<[Vec<Moments>; 2]>,
    live: Vec<usize>,
    /// A wide layer's sums, or its input's gradient, on their way from the blocks to the shards.
    exchange: Floats,
}

impl Engine {
    pub fn new(
        backend: Backend,
        model: Model,
        settings: &Settings,
        batch: usize,
        shards: usize,
    ) -> Result<Self> {
        let mut flat = Architecture::from(model);
        let mut shapes = flat.shapes()?;
        let output = shapes[model.layers.len()];
        if output.positions() > 1 {
            let shape = Shape::vector(output.values());
            flat.layers.push(Layer::new(Op::Reshape { shape }));
            shapes.push(shape);
        }
        let shard_samples = batch.div_ceil(shards);
        let shards = batch.div_ceil(shard_samples);

        let (lanes, wide) = (backend.lanes(), !rounds(&model, settings));
        let target = Target { lanes, samples: shard_samples, statistics: true, wide };
        let mut nodes = vec![Node::EMPTY; shapes.len()];
        let layout = Layout::new(&flat.model(), &shapes, target, &mut nodes);
        if let Some(layer) = layout.untrainable {
            return Err(untrainable(layer, &flat.layers[layer - 1].op));
        }
        let lone = |node: &Node| node.is_norm() && batch * node.shape().positions() == 1;
        if let Some(layer) = nodes.iter().position(lone) {
            let cause =
                format!("layer {layer} (batch_norm) cannot standardise a batch of one value");
            return Err(Error::new(cause).fix("use a batch of 16 or more, or remove the layer"));
        }

        let exchange = nodes.iter().flat_map(|node| exchanged(node, shards)).max().unwrap_or(0);
        let scratch =
            nodes.iter().map(|node| node.scratch(node.tiles()[0].div_ceil(shards), batch));
        let worker = |_| -> Result<Worker> {
            let sample = Floats::zeros(settings.augment.scratch(model.input))?;
            let wide = Floats::zeros(scratch.clone().max().unwrap_or(0))?;
            Ok(Worker { tally: Tally::default(), sample, wide })
        };
        let channels = |node: &Node| if node.is_norm() { node.shape().channels } else { 0 };
        let training = Task::all(&nodes);
        let scores = |task: &Task| {
            matches!(task, Task::Load | Task::Share(_) | Task::Forward(_) | Task::Judge)
        };
        Ok(Self {
            arenas: Floats::zeros(layout.arena().saturating_mul(shards))?,
            weights: Weights::new(backend, &flat.model(), &layout, &nodes, settings)?,
            crew: Crew::new(),
            workers: (0..shards).map(worker).collect::<Result<_>>()?,
            scoring: training.iter().copied().filter(scores).collect(),
            moments: (nodes.iter())
                .map(|node| [(); 2].map(|()| vec![Moments::default(); channels(node)]))
                .collect(),
            live: Vec::with_capacity(batch),
            exchange: Floats::zeros(exchange.saturating_mul(batch))?,
            backend,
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
    pub fn step(&mut self, feed: &Feed, picks: &[usize], seed: u32, update: &Update) -> Tally {
        let tasks = std::mem::take(&mut self.training);
        let mut rest = &tasks[..];
        while !rest.is_empty() {
            rest = self.run_stage(rest, feed, picks, Some(seed));
            match tasks[tasks.len() - rest.len() - 1] {
                Task::Learn(index) if self.nodes[index].is_wide() => {
                    self.learn_blocks(index, update)
                }
                Task::Learn(index) if self.nodes[index].is_norm() => {
                    let sums = self.arenas.chunks_exact(self.layout.arena());
                    let sums = sums.map(|arena| self.layout.sums(arena));
                    self.nodes[index].pool_gradients(sums, self.batch, &mut self.weights.derived);
                }
                _ => {}
            }
        }
        self.training = tasks;
        self.update(update);
        self.tally(picks)
    }

    /// Sets each batch norm's statistics to those of all of `picks`, under the present weights.
    pub fn settle(&mut self, feed: &Feed, picks: &[usize]) {
        let tasks = std::mem::take(&mut self.training);
        if let Some(last) = tasks.iter().rposition(|task| matches!(task, Task::Measure(_))) {
            self.moments.iter_mut().for_each(|[_, all]| all.fill(Moments::default()));
            for picks in picks.chunks(self.batch) {
                self.run_all(&tasks[..=last], feed, picks);
            }
            for (node, [_, all]) in self.nodes.iter().zip(&self.moments) {
                if node.is_norm() {
                    node.set_statistics(all, &mut self.weights.derived);
                }
            }
        }
        self.training = tasks;
    }

    /// Judges the model on `picks` without changing it. It must be [settled](Self::settle).
    pub fn score(&mut self, feed: &Feed, picks: &[usize]) -> Tally {
        let tasks = std::mem::take(&mut self.scoring);
        let batches = picks.chunks(self.batch).map(|picks| {
            self.run_all(&tasks, feed, picks);
            self.tally(picks)
        });
        let tally = batches.sum();
        self.scoring = tasks;
        tally
    }

    /// To be called once the weights' values have been changed from outside.
    pub fn refresh(&mut self) {
        self.weights.refresh(&self.nodes);
    }

    /// The weights of the model's layers. It must be [settled](Self::settle).
    pub fn layers(&self) -> impl Iterator<Item = FloatLayer> {
        self.nodes[1..].iter().map(|node| self.weights.layer(node))
    }

    /// Runs forward tasks, with no dropout.
    fn run_all(&mut self, mut tasks: &[Task], feed: &Feed, picks: &[usize]) {
        while !tasks.is_empty() {
            tasks = self.run_stage(tasks, feed, picks, None);
        }
    }

    /// Has every shard run `tasks` as far as the first that needs the whole batch. Gives the rest.
    fn run_stage<'a>(
        &mut self,
        tasks: &'a [Task],
        feed: &Feed,
        picks: &[usize],
        seed: Option<u32>,
    ) -> &'a [Task] {
        let Self { ref layout, ref nodes, ref exchange, shard_samples, .. } = *self;
        let end = tasks.iter().position(|task| task.ends_stage(nodes));
        let (tasks, rest) = tasks.split_at(end.map_or(tasks.len(), |last| last + 1));
        let (pass, workers) = (self.weights.pass(seed), self.workers.len());
        let stage = Stage { tasks, layout, nodes, pass, feed, picks, exchange, workers };
        let shards = self.arenas.par_chunks_exact_mut(layout.arena()).zip(&mut self.workers);
        self.crew.each(
            shards.take(picks.len().div_ceil(shard_samples)).enumerate(),
            |(index, (arena, worker))| {
                stage.run(share(index, shard_samples, picks.len()), arena, worker);
            },
        );
        match tasks[tasks.len() - 1] {
            Task::Measure(index) => self.pool_moments(index, picks.len()),
            Task::Share(index) => self.forward_blocks(index, picks.len()),
            _ => {}
        }
        rest
    }

    fn pool_moments(&mut self, index: usize, samples: usize) {
        let (node, moments) = (&self.nodes[index], &mut self.moments[index]);
        moments[0].fill(Moments::default());
        let arenas = self.arenas.chunks_exact(self.layout.arena());
        for (shard, arena) in arenas.enumerate().take(samples.div_ceil(self.shard_samples)) {
            let samples = share(shard, self.shard_samples, samples).len();
            for channels in moments.iter_mut() {
                node.pool_moments(self.layout.sums(arena), samples, channels);
            }
        }
        node.set_statistics(&moments[0], &mut self.weights.derived);
    }

    /// Has each thread multiply the whole batch by its part of a wide layer.
    fn forward_blocks(&mut self, index: usize, samples: usize) {
        let (node, workers, pass) = (&self.nodes[index], self.shards(), self.weights.pass(None));
        let Self { ref layout, ref arenas, shard_samples: each, .. } = *self;
        let batch = Batch { layout, arenas, each, samples };
        let sums = &mut self.exchange[..exchanged(node, workers)[0] * samples];
        let sums = sums.par_chunks_exact_mut(sums.len() / parts(node, workers));
        self.crew.each(sums.zip(&mut self.workers).enumerate(), |(index, (sums, worker))| {
            node.forward_blocks(&pass, batch, part(node, workers, index), sums, &mut worker.wide);
        });
    }

    /// Has each thread pass the gradient back through the same part, and update it.
    fn learn_blocks(&mut self, index: usize, update: &Update) {
        let (node, workers) = (&self.nodes[index], self.shards());
        let Self { ref layout, ref arenas, backend, shard_samples: each, batch: samples, .. } =
            *self;
        let batch = Batch { layout, arenas, each, samples };
        self.live.clear();
        self.live.extend(node.live(batch));
        let mut parameters = self.weights.parameters();
        let blocks = Blocks {
            numbers: 0..node.tiles()[0],
            parameters: parameters.part(node.weights()),
            input_gradient: &mut self.exchange[..exchanged(node, workers)[1] * samples],
        };
        self.crew.divide(
            Span { first: 0, blocks, workers: &mut self.workers[..parts(node, workers)] },
            &|span| span.halve(|index| part(node, workers, index).start),
            &|Span { blocks, workers, .. }| {
                let scratch = &mut workers[0].wide;
                node.learn_blocks(backend, update, (batch, &self.live), blocks, scratch);
            },
        );
    }

    /// Adds up the shards' gradients, and updates every parameter but the wide layers' weights.
    fn update(&mut self, update: &Update) {
        let (first, others) = self.arenas.split_at_mut(self.layout.arena());
        let mut first = Shard::new(&self.layout, first, 0..0);
        for arena in others.chunks_exact(self.layout.arena()) {
            add(self.backend, self.layout.sums(arena), first.sums());
        }
        let mut parameters = self.weights.parameters();
        for node in &self.nodes {
            node.update(self.backend, update, &mut parameters, first.sums());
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
