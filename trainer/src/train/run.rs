//! The training loop: steps, validation, early stopping and checkpoints.

use std::cell::OnceCell;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use motenet_core::train::passes::{Cpu, Node, Update};

use super::batches::{Batches, Order, Purpose, stream};
use super::checkpoint::{Checkpoint, DAMAGED, Fingerprint, refuse};
use super::engine::Engine;
use super::history::{History, Validation};
use super::scheduler::useful_shards;
use super::weights::Trainee;
use super::{Augment, Options, Progress, Settings, Trained};
use crate::data::Dataset;
use crate::network::{FloatNetwork, Graph};
use crate::{Error, Result};

/// About how many points a loss curve has.
const RECORDS: usize = 200;
/// Training samples that batch norm's statistics are taken from: for a validation, and at the end.
const STATISTICS_SAMPLES: [usize; 2] = [1024, 16_384];
/// A loss this many times the first step's has run away, though it is still finite.
const RUNAWAY: f32 = 1000.0;

/// A run of training.
pub(super) struct Run<'a> {
    graph: &'a Graph,
    data: &'a Dataset,
    settings: &'a Settings,
    batches: Batches<'a>,
    batch: usize,
    steps: usize,
    pub engine: Engine,
    history: History,
    /// Training samples in a fixed random order, for batch norm's statistics.
    representative: Vec<usize>,
    /// Worked out only if it is needed, since it reads all of the data.
    fingerprint: OnceCell<Fingerprint>,
}

impl<'a> Run<'a> {
    /// Starts a run, or takes one up from its checkpoint.
    pub fn new(
        graph: &'a Graph,
        data: &'a Dataset,
        settings: &'a Settings,
        options: &Options,
        class_weights: &'a [f32],
    ) -> Result<Self> {
        let cpu = Cpu::with_at_most(options.lanes.unwrap_or(usize::MAX));
        let saved = match &options.checkpoint {
            Some(path) if options.resume => {
                Some((path, Checkpoint::load(path, graph, data, settings)?))
            }
            _ => None,
        };
        let (samples, interface) = (&data.train, &data.interface);
        let (smoothing, augment) = (settings.label_smoothing, settings.augment);
        let batch = settings.batch.min(samples.len());
        let shards = match &saved {
            Some((_, saved)) => saved.shards.clamp(1, batch),
            None => useful_shards(graph, batch).min(options.threads()),
        };
        let mut representative =
            vec![0; STATISTICS_SAMPLES[1].min(samples.len()).max(batch) / batch * batch];
        Order::new(samples.len(), settings.seed).pick(0, &mut representative);
        let mut run = Self {
            batches: Batches { samples, interface, class_weights, smoothing, augment },
            steps: settings.total_steps(samples.len()),
            engine: Engine::new(cpu, graph, settings, batch, shards)?,
            history: History::default(),
            fingerprint: OnceCell::new(),
            graph,
            data,
            settings,
            batch,
            representative,
        };
        if let Some((path, saved)) = saved {
            run.restore(saved).ok_or_else(|| refuse(path, DAMAGED))?;
        }
        Ok(run)
    }

    /// Trains to the end, or until the observer says to stop.
    pub fn finish(
        mut self,
        options: &Options,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Trained> {
        let mut order = Order::new(self.data.train.len(), self.settings.seed);
        let mut picks = vec![0; self.batch];
        let (validation_interval, record_interval) =
            (self.validation_interval(), self.steps.div_ceil(RECORDS));
        self.history.records.reserve(2 * RECORDS);
        let mut validation = self.history.records.iter().rev().find_map(|record| record.validation);
        let (mut saved_at, mut interrupted) = (Instant::now(), false);
        while !interrupted && !self.is_over() {
            let loss = self.step(&mut order, &mut picks);
            let step = self.history.step;
            if !loss.is_finite() {
                return Err(self.diverged(&format!("the loss is {loss}")));
            }
            let validates = step.is_multiple_of(validation_interval) || step == self.steps;
            if validates || step.is_multiple_of(record_interval) {
                let measured = if validates { self.validate()? } else { None };
                validation = measured.or(validation);
                let (mean, first) = (self.history.record(measured), self.history.losses.0);
                if step == self.steps && mean > RUNAWAY * first.max(1.0) {
                    return Err(
                        self.diverged(&format!("the loss grew from {first:.3} to {mean:.3e}"))
                    );
                }
            }
            let validation = validation.map(|validation| validation.score);
            interrupted =
                observer(&Progress { step, steps: self.steps, loss, validation }).is_break();
            if let Some(path) = &options.checkpoint
                && (interrupted || saved_at.elapsed() >= options.checkpoint_interval)
            {
                self.save(path)?;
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
        let (start, settings, step) = (Instant::now(), self.settings, self.history.step);
        order.pick(step * self.batch, picks);
        let rate =
            settings.learning_rate * settings.schedule.factor(step as f32 / self.steps as f32);
        let update =
            Update::new(settings.method(), rate, step).regularised(settings.l2, settings.decay());
        let seed = stream(settings.seed, Purpose::Step, step).u32(..);
        let loss =
            (self.engine.step(&self.batches, picks, seed, &update).loss / self.batch as f64) as f32;
        let time = start.elapsed();
        self.engine.scheduler.timed(time);
        self.history.stepped(loss, time.as_secs_f64());
        loss
    }

    /// An epoch under early stopping. Otherwise as often as costs about a tenth of the time.
    fn validation_interval(&self) -> usize {
        match self.settings.patience {
            Some(_) => self.data.train.len().div_ceil(self.batch),
            None => {
                (3 * self.data.validation.len()).div_ceil(self.batch).max(self.steps.div_ceil(50))
            }
        }
    }

    /// The training samples as the model will meet them in use.
    fn unaugmented(&self) -> Batches<'a> {
        Batches { augment: Augment::default(), ..self.batches }
    }

    fn validate(&mut self) -> Result<Option<Validation>> {
        self.check_weights()?;
        let samples = &self.data.validation;
        if samples.is_empty() {
            return Ok(None);
        }
        let count =
            STATISTICS_SAMPLES[0].next_multiple_of(self.batch).min(self.representative.len());
        self.engine.settle(&self.unaugmented(), &self.representative[..count]);
        let batches = Batches { samples, ..self.unaugmented() };
        let tally = self.engine.score(&batches, &Vec::from_iter(0..samples.len()));
        let loss = (tally.loss / samples.len() as f64) as f32;
        if self.settings.patience.is_some() {
            self.history.compare(loss, &self.engine.weights.values);
        }
        Ok(Some(Validation { loss, score: batches.score(tally) }))
    }

    fn conclude(mut self, interrupted: bool) -> Result<Trained> {
        if let Some((_, best)) = &self.history.best {
            self.engine.weights.values.copy_from_slice(best);
            self.engine.refresh();
        }
        self.engine.settle(&self.unaugmented(), &self.representative);
        // The last update has not been through a forward pass yet.
        let loss = self.engine.score(&self.unaugmented(), &self.representative[..self.batch]).loss;
        if !loss.is_finite() {
            return Err(self.diverged(&format!("the loss is {loss}")));
        }
        let layers = self.engine.layers().take(self.graph.layers.len()).collect();
        Ok(Trained {
            network: FloatNetwork { graph: self.graph.clone(), layers },
            steps: self.history.step,
            train_seconds: self.history.seconds,
            history: self.history.records,
            interrupted,
        })
    }

    /// A ReLU or a pool can hide a broken weight from the loss.
    fn check_weights(&self) -> Result<()> {
        match self.engine.weights.values.iter().fold(true, |all, value| all & value.is_finite()) {
            true => Ok(()),
            false => Err(self.diverged("some weights are no longer finite numbers")),
        }
    }

    fn diverged(&self, sign: &str) -> Error {
        let rate = self.settings.learning_rate;
        Error::new(format!("training diverged at step {}: {sign}", self.history.step))
            .fix(format!("lower learning_rate from {rate}, by ten times or more"))
    }

    /// Where each parameter lies in the engine's layout, in the plain order that checkpoints have.
    fn places(&self) -> Vec<usize> {
        let of_node = |node: &Node| Vec::from_iter(node.weight_places().chain(node.bias_row()));
        self.engine.nodes.iter().flat_map(of_node).collect()
    }

    fn save(&self, path: &Path) -> Result<()> {
        self.check_weights()?;
        let new = || Fingerprint::new(self.graph, self.data, self.settings);
        let Trainee { values, state: [first, second], .. } = &self.engine.weights;
        let floats = [values, first, second].map(|floats| floats.to_vec());
        let checkpoint =
            Checkpoint { shards: self.engine.shards(), history: self.history.clone(), floats };
        checkpoint.gathered(&self.places()).save(path, *self.fingerprint.get_or_init(new))
    }

    /// `None` if the checkpoint's sizes are not this run's.
    fn restore(&mut self, saved: Checkpoint) -> Option<()> {
        let places = self.places();
        let scatter = |plain: &[f32], to: &mut [f32]| {
            let expected = if to.is_empty() { 0 } else { places.len() };
            (plain.len() == expected)
                .then(|| places.iter().zip(plain).for_each(|(&at, &x)| to[at] = x))
        };
        let Trainee { values, state: [first, second], .. } = &mut self.engine.weights;
        self.history = saved.history;
        if let Some((_, best)) = &mut self.history.best {
            let plain = std::mem::replace(best, values.to_vec());
            scatter(&plain, best)?;
        }
        for (plain, to) in saved.floats.iter().zip([values, first, second]) {
            scatter(plain, to)?;
        }
        self.engine.refresh();
        (self.history.step <= self.steps).then_some(())
    }
}
