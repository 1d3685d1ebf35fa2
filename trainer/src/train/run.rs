//! The training loop: steps, validation, early stopping and checkpoints.

use std::cell::LazyCell;
use std::ops::ControlFlow;
use std::time::Instant;

use motenet_core::train::passes::{Cpu, Update};

use super::batches::{Batches, Order, Purpose, stream};
use super::checkpoint::{self, Checkpoint, DAMAGED, Fingerprint, refuse};
use super::engine::Engine;
use super::history::{History, Validation};
use super::scheduler::useful_shards;
use super::{Augment, Options, Progress, Settings, Trained};
use crate::data::Dataset;
use crate::network::{FloatNetwork, Graph};
use crate::{Error, Result};

/// About how many points a loss curve has.
const RECORDS: usize = 200;
/// Training samples that batch norm's statistics are taken from, for a validation.
const STATISTICS_SAMPLES: usize = 1024;
const FINAL_STATISTICS_SAMPLES: usize = 16_384;
/// A loss this many times the first step's has run away, though it is still finite.
const RUNAWAY: f32 = 1000.0;

pub(super) struct Run<'a> {
    graph: &'a Graph,
    data: &'a Dataset,
    settings: &'a Settings,
    batches: Batches<'a>,
    batch: usize,
    steps: usize,
    pub engine: Engine,
    history: History,
    is_tainted: bool,
    /// Training samples in a fixed random order, for batch norm's statistics.
    representative: Vec<usize>,
}

impl<'a> Run<'a> {
    /// Starts a run, or resumes one from its checkpoint.
    pub fn new(
        graph: &'a Graph,
        data: &'a Dataset,
        settings: &'a Settings,
        options: &Options,
        class_weights: &'a [f32],
    ) -> Result<Self> {
        let cpu = Cpu::with_at_most(options.lanes.unwrap_or(usize::MAX));
        let Dataset { train: samples, interface, .. } = data;
        let Settings { label_smoothing: smoothing, augment, .. } = *settings;
        let batch = settings.batch.min(samples.len());
        let steps = settings.total_steps(samples.len());
        let engine = |shards| Engine::new(cpu, graph, settings, batch, shards);
        let mut is_tainted = false;
        let (engine, history) = match &options.checkpoint {
            Some(path) if options.resume => {
                let saved = Checkpoint::load(path, graph, data, settings, options.is_resplit)?;
                is_tainted = saved.is_tainted;
                let mut engine = engine(saved.shards.clamp(1, batch))?;
                let history = saved
                    .restore(&mut engine)
                    .filter(|history| history.step <= steps || is_tainted);
                (engine, history.ok_or_else(|| refuse(path, DAMAGED))?)
            }
            _ => (engine(useful_shards(graph, batch).min(options.threads()))?, History::default()),
        };
        let count = FINAL_STATISTICS_SAMPLES.min(samples.len()).max(batch);
        let mut representative = vec![0; count / batch * batch];
        Order::new(samples.len(), settings.seed).pick(0, &mut representative);
        let batches = Batches { samples, interface, class_weights, smoothing, augment };
        Ok(Self {
            graph,
            data,
            settings,
            batches,
            batch,
            steps,
            engine,
            history,
            is_tainted,
            representative,
        })
    }

    /// Trains to the end, or until the observer says to stop.
    pub fn finish(
        mut self,
        options: &Options,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Trained> {
        let Self { graph, data, settings, is_tainted, .. } = self;
        let mut order = Order::new(data.train.len(), settings.seed);
        let mut picks = vec![0; self.batch];
        let validation_interval = self.validation_interval();
        let record_interval = self.steps.div_ceil(RECORDS);
        self.history.records.reserve(2 * RECORDS);
        let mut latest = self.history.records.iter().rev().find_map(|record| record.validation);
        // Worked out only if a checkpoint is saved, since it reads all of the data.
        let fingerprint =
            LazyCell::new(|| Fingerprint::new(graph, data, settings).tainted(is_tainted));
        let (mut saved_at, mut interrupted) = (Instant::now(), false);
        while !interrupted && !self.is_over() {
            let loss = self.step(&mut order, &mut picks);
            let step = self.history.step;
            self.check_loss(loss.into())?;
            let validates = step.is_multiple_of(validation_interval) || step == self.steps;
            if validates || step.is_multiple_of(record_interval) {
                let measured = if validates { self.validate()? } else { None };
                latest = measured.or(latest);
                let mean = self.history.record(measured);
                let first = self.history.first_loss;
                if step == self.steps && mean > RUNAWAY * first.max(1.0) {
                    return self.diverged(&format!("the loss grew from {first:.3} to {mean:.3e}"));
                }
            }
            let validation = latest.map(|validation| validation.score);
            let progress = Progress { step, steps: self.steps, loss, validation };
            interrupted = observer(&progress).is_break();
            if let Some(path) = &options.checkpoint
                && (interrupted || saved_at.elapsed() >= options.checkpoint_interval)
            {
                self.check_weights()?;
                checkpoint::save(path, *fingerprint, &self.engine, &self.history)?;
                saved_at = Instant::now();
            }
        }
        self.conclude(interrupted)
    }

    fn is_over(&self) -> bool {
        let impatient = self.settings.patience.is_some_and(|most| self.history.setbacks >= most);
        self.history.step >= self.steps || impatient
    }

    /// Takes a step, and gives its mean loss.
    fn step(&mut self, order: &mut Order, picks: &mut [usize]) -> f32 {
        let start = Instant::now();
        let settings = self.settings;
        let step = self.history.step;
        order.pick(step * self.batch, picks);
        let factor = settings.schedule.factor(step as f32 / self.steps as f32);
        let update = Update::new(settings.method(), settings.learning_rate * factor, step);
        let update = update.regularised(settings.l2, settings.decay());
        let seed = stream(settings.seed, Purpose::Step, step).u32(..);
        let tally = self.engine.step(&self.batches, picks, seed, &update);
        let loss = (tally.loss / self.batch as f64) as f32;
        let time = start.elapsed();
        self.engine.scheduler.timed(time);
        self.history.stepped(loss, time.as_secs_f64());
        loss
    }

    /// An epoch under early stopping. Otherwise as often as costs about a tenth of the time.
    fn validation_interval(&self) -> usize {
        if self.settings.patience.is_some() {
            return self.data.train.len().div_ceil(self.batch);
        }
        (3 * self.data.validation.len()).div_ceil(self.batch).max(self.steps.div_ceil(50))
    }

    fn unaugmented(&self) -> Batches<'a> {
        Batches { augment: Augment::default(), ..self.batches }
    }

    fn validate(&mut self) -> Result<Option<Validation>> {
        self.check_weights()?;
        let samples = &self.data.validation;
        if samples.is_empty() {
            return Ok(None);
        }
        let count = STATISTICS_SAMPLES.next_multiple_of(self.batch).min(self.representative.len());
        self.engine.settle(&self.unaugmented(), &self.representative[..count]);
        let batches = Batches { samples, ..self.unaugmented() };
        let tally = self.engine.score(&batches, &Vec::from_iter(0..samples.len()));
        let loss = (tally.loss / samples.len() as f64) as f32;
        if self.settings.patience.is_some() {
            self.history.keep_if_best(loss, &self.engine.weights.values);
        }
        Ok(Some(Validation { loss, score: batches.score(tally) }))
    }

    fn conclude(mut self, interrupted: bool) -> Result<Trained> {
        if let Some((_, best)) = &self.history.best {
            self.engine.weights.values.copy_from_slice(best);
            self.engine.weights.refresh(&self.engine.nodes);
        }
        self.engine.settle(&self.unaugmented(), &self.representative);
        // The last update has not been through a forward pass yet.
        let loss = self.engine.score(&self.unaugmented(), &self.representative[..self.batch]).loss;
        self.check_loss(loss)?;
        let layers = self.engine.layers().take(self.graph.layers.len()).collect();
        Ok(Trained {
            network: FloatNetwork { graph: self.graph.clone(), layers },
            steps: self.history.step,
            train_seconds: self.history.seconds,
            history: self.history.records,
            interrupted,
            is_tainted: self.is_tainted,
        })
    }

    fn check_loss(&self, loss: f64) -> Result<()> {
        if loss.is_finite() { Ok(()) } else { self.diverged(&format!("the loss is {loss}")) }
    }

    /// A ReLU or a pool can hide a broken weight from the loss.
    fn check_weights(&self) -> Result<()> {
        let finite = self.engine.weights.values.iter().fold(true, |all, x| all & x.is_finite());
        if finite { Ok(()) } else { self.diverged("some weights are no longer finite numbers") }
    }

    fn diverged<T>(&self, sign: &str) -> Result<T> {
        let rate = self.settings.learning_rate;
        Err(Error::new(format!("training diverged at step {}: {sign}", self.history.step))
            .fix(format!("lower learning_rate from {rate}, by ten times or more")))
    }
}
