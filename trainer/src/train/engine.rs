//! Runs the core's passes over a batch, with a shard of its samples for each thread.
//!
//! A shard goes through the layers on its own until a task needs the whole batch: batch norm's
//! statistics, or a wide layer's update. The threads meet only there. Nothing here allocates once
//! the engine is built.

use std::ops::Range;

use motenet_core::model::{Layer, Model, Op, Shape};
use motenet_core::train::{
    Backend, Layout, Live, Moments, Node, ROW_BLOCK, Rows, Shard, Target, Update, add,
};
use rayon::prelude::*;

use super::Settings;
use super::crew::Crew;
use super::feed::{Feed, Tally};
use super::floats::Floats;
use super::weights::{Weights, rounds};
use crate::data::Targets;
use crate::network::{Architecture, FloatLayer};
use crate::{Error, Result};

/// A shard with less work than this, in multiplications, costs more to hand over than it saves.
const LEAST_SHARD_WORK: usize = 100_000;
/// How many samples ahead of their use they are fetched from memory.
const LOOK_AHEAD: usize = 4;

/// Something that each shard does. The numbers are those of nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Task {
    Load,
    Measure(usize),
    Forward(usize),
    Judge,
    Learn(usize),
    Backward(usize),
}

/// What a shard keeps beside its arena, on cache lines of its own.
#[repr(align(128))]
struct Worker {
    tally: Tally,
    /// Room for a sample before it is warped.
    sample: Floats,
    /// Room for a block of a wide layer's gradient.
    rows: Floats,
}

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
    /// The tasks of a training step. Those up to `Judge` are the forward pass.
    training: Vec<Task>,
    /// The forward pass with the statistics as they are.
    scoring: Vec<Task>,
    /// For each batch norm's channels, the moments of this batch and those since the last reset.
    moments: Vec<[Vec<Moments>; 2]>,
    live: Vec<Live>,
    /// The gradient of a wide layer's input, on its way from the rows to the shards.
    exchange: Floats,
}

impl Engine {
    pub fn new(
        backend: Backend,
        model: Model,
        settings: &Settings,
        batch: usize,
        threads: usize,
    ) -> Result<Self> {
        let mut flat = Architecture::from(model);
        let mut shapes = flat.shapes()?;
        let output = shapes[model.layers.len()];
        if output.positions() > 1 {
            let shape = Shape::vector(output.values());
            flat.layers.push(Layer::new(Op::Reshape { shape }));
            shapes.push(shape);
        }
        let work = (0..model.layers.len()).fold(0usize, |work, index| {
            let weights =
                model.layers[index].op.parameter_counts(shapes[model.source(index)]).weights;
            work.saturating_add(weights.saturating_mul(shapes[index + 1].positions()))
        });
        let shards = (work.saturating_mul(batch) / LEAST_SHARD_WORK).clamp(1, threads);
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

        let widest = |size: fn(&Node) -> usize| {
            nodes.iter().filter(|node| node.is_wide()).map(size).max().unwrap_or(0)
        };
        let worker = |_| -> Result<Worker> {
            let sample =
                Floats::zeros(if settings.augment.warps() { model.input.values() } else { 0 })?;
            let rows = Floats::zeros(ROW_BLOCK * widest(Node::pitch))?;
            Ok(Worker { tally: Tally::default(), sample, rows })
        };
        let channels = |node: &Node| if node.is_norm() { node.shape().channels } else { 0 };
        let training = tasks(&nodes);
        let scores = |task: &Task| matches!(task, Task::Load | Task::Forward(_) | Task::Judge);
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
            exchange: Floats::zeros(widest(exchange_rows).saturating_mul(batch))?,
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

    /// Puts samples of a class side by side in each shard. They have more zeros in common, and a
    /// wide layer skips those that two neighbours share.
    pub fn arrange(&self, feed: &Feed, picks: &mut [usize]) {
        if let Targets::Classes(classes) = &feed.samples.targets
            && self.nodes.iter().any(Node::is_wide)
        {
            for shard in picks.chunks_mut(self.shard_samples) {
                shard.sort_unstable_by_key(|&pick| classes[pick]);
            }
        }
    }

    /// Takes one training step on a whole batch, and gives its total loss.
    pub fn step(&mut self, feed: &Feed, picks: &[usize], seed: u32, update: &Update) -> Tally {
        let tasks = std::mem::take(&mut self.training);
        let mut rest = &tasks[..];
        while !rest.is_empty() {
            rest = self.run_stage(rest, feed, picks, Some(seed));
            match tasks[tasks.len() - rest.len() - 1] {
                Task::Learn(index) if self.nodes[index].is_wide() => self.learn_rows(index, update),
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
        self.tally()
    }

    /// Sets each batch norm's statistics to those of all of `picks`, under the present weights.
    pub fn settle(&mut self, feed: &Feed, picks: &[usize]) {
        let tasks = std::mem::take(&mut self.training);
        if let Some(last) = tasks.iter().rposition(|task| matches!(task, Task::Measure(_))) {
            self.moments.iter_mut().for_each(|[_, all]| all.fill(Moments::default()));
            for picks in picks.chunks(self.batch) {
                let mut rest = &tasks[..=last];
                while !rest.is_empty() {
                    rest = self.run_stage(rest, feed, picks, None);
                }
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
            self.run_stage(&tasks, feed, picks, None);
            self.tally()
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

    /// Has every shard run `tasks` as far as the first that needs the whole batch. Gives the rest.
    fn run_stage<'a>(
        &mut self,
        tasks: &'a [Task],
        feed: &Feed,
        picks: &[usize],
        seed: Option<u32>,
    ) -> &'a [Task] {
        let Self { ref layout, ref nodes, batch, shard_samples, .. } = *self;
        let meets = |task: &Task| match *task {
            Task::Measure(_) => true,
            Task::Learn(index) => nodes[index].is_norm() || nodes[index].is_wide(),
            _ => false,
        };
        let end = tasks.iter().position(meets).map_or(tasks.len(), |last| last + 1);
        let (pass, exchange) = (self.weights.pass(seed), &self.exchange);
        let shards = self.arenas.par_chunks_exact_mut(layout.arena()).zip(&mut self.workers);
        self.crew.each(shards.enumerate(), |(index, (arena, worker))| {
            let samples = share(index, shard_samples, picks.len());
            let mut shard = Shard::new(layout, arena, samples.clone());
            if tasks[0] == Task::Load {
                worker.tally = Tally::default();
            }
            for &task in tasks[..end].iter().filter(|_| !samples.is_empty()) {
                match task {
                    Task::Load => {
                        shard.sums().fill(0.0);
                        let mine = &picks[samples.clone()];
                        mine.iter().take(LOOK_AHEAD).for_each(|&pick| feed.prefetch(pick));
                        for (sample, &pick) in mine.iter().enumerate() {
                            mine.get(sample + LOOK_AHEAD).inspect(|&&next| feed.prefetch(next));
                            let seed =
                                (!seed.unwrap_or(0)).wrapping_add((samples.start + sample) as u32);
                            shard.load(&nodes[0], sample, |input| {
                                feed.input(pass.backend, pick, seed, &mut worker.sample, input);
                            });
                        }
                    }
                    Task::Measure(index) => shard.measure(pass.backend, &nodes[index]),
                    Task::Forward(index) => shard.forward(&pass, &nodes[index]),
                    Task::Judge => {
                        let judged =
                            picks[samples.clone()].iter().enumerate().map(|(sample, &pick)| {
                                let (output, gradient) =
                                    shard.output(&nodes[nodes.len() - 1], sample);
                                feed.judge(pick, output, 1.0 / batch as f32, gradient)
                            });
                        worker.tally = judged.sum();
                    }
                    Task::Learn(index) => shard.learn(&pass, &nodes[index]),
                    Task::Backward(index) => {
                        let node = &nodes[index];
                        let wide = if node.is_wide() { exchange_rows(node) * batch } else { 0 };
                        shard.backward(&pass, node, &exchange[..wide]);
                    }
                }
            }
        });
        if let Task::Measure(index) = tasks[end - 1] {
            self.pool_moments(index, picks.len());
        }
        &tasks[end..]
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

    /// Shares a wide layer's rows among the threads.
    fn learn_rows(&mut self, index: usize, update: &Update) {
        let (node, backend, batch) = (&self.nodes[index], self.backend, self.batch);
        self.live.clear();
        self.live.extend(node.live(&self.layout, &self.arenas, self.shard_samples, batch));
        let mut parameters = self.weights.parameters();
        let all = Span {
            first: 0,
            parameters: parameters.part(node.weights()),
            exchange: &mut self.exchange[..exchange_rows(node) * batch],
            workers: &mut self.workers,
        };
        let (arenas, live) = (&self.arenas, &self.live);
        self.crew.divide(
            all,
            &|span| span.halve(node.pitch(), batch),
            &|Span { first, parameters, exchange, workers }| {
                let scratch = &mut workers[0].rows;
                let rows = Rows { first, parameters, input_gradient: exchange, scratch };
                node.learn_rows(backend, update, arenas, live, rows);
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

    fn tally(&self) -> Tally {
        self.workers.iter().map(|worker| worker.tally).sum()
    }
}

/// Some of a wide layer's rows, and the workers that they are for.
struct Span<'a> {
    first: usize,
    parameters: motenet_core::train::Parameters<'a>,
    exchange: &'a mut [f32],
    workers: &'a mut [Worker],
}

impl Span<'_> {
    fn halve(self, pitch: usize, batch: usize) -> (Self, Option<Self>) {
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

/// The samples of one shard.
fn share(shard: usize, each: usize, samples: usize) -> Range<usize> {
    samples.min(shard * each)..samples.min((shard + 1) * each)
}

/// A wide layer's rows of weights, in whole blocks.
fn exchange_rows(node: &Node) -> usize {
    (node.weights().len() / node.pitch()).next_multiple_of(ROW_BLOCK)
}

fn tasks(nodes: &[Node]) -> Vec<Task> {
    let mut tasks = vec![Task::Load];
    let layers = nodes.iter().enumerate().skip(1);
    for (index, node) in layers.clone() {
        tasks.extend(node.is_norm().then_some(Task::Measure(index)));
        tasks.push(Task::Forward(index));
    }
    tasks.push(Task::Judge);
    for (index, node) in layers.rev() {
        tasks.push(Task::Learn(index));
        tasks.extend(node.passes_back().then_some(Task::Backward(index)));
    }
    tasks
}

fn untrainable(layer: usize, op: &Op) -> Error {
    let fix = match op {
        Op::Softmax { .. } => "remove it: the loss applies softmax itself",
        Op::Add { .. } => "add two tensors of the same shape",
        _ => "train the model elsewhere, and bring it in with `motenet import`",
    };
    Error::new(format!("layer {layer} ({}) cannot be trained", op.name())).fix(fix)
}
