//! The training loop: steps, validation, early stopping and checkpoints.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use motenet_core::model::Model;
use motenet_core::train::{Backend, Update};

use super::checkpoint::{Checkpoint, DAMAGED, Fingerprint, refuse};
use super::crew::useful_shards;
use super::engine::Engine;
use super::feed::{Feed, Order, Purpose, stream};
use super::journal::{Journal, Validation};
use super::{Augment, Options, Progress, Settings, Trained};
use crate::data::Dataset;
use crate::network::{Architecture, FloatNetwork};
use crate::{Error, Result};

/// About how many points a loss curve has.
const RECORDS: usize = 200;
/// Training samples that batch norm's statistics are taken from: for a validation, and at the end.
const STATISTICS_SAMPLES: [usize; 2] = [1024, 16_384];
/// A loss this many times the first step's has run away, though it is still finite.
const RUNAWAY: f32 = 1000.0;

/// A run of training.
pub(super) struct Run<'a> {
    model: Model<'a>,
    data: &'a Dataset,
    settings: &'a Settings,
    backend: Backend,
    feed: Feed<'a>,
    batch: usize,
    steps: usize,
    pub engine: Engine,
    journal: Journal,
    /// Training samples in a fixed random order.
    survey: Vec<usize>,
    /// Worked out only if it is needed, since it reads all of the data.
    fingerprint: OnceCell<Fingerprint>,
}

impl<'a> Run<'a> {
    /// Starts a run, or takes one up from its checkpoint.
    pub fn new(
        model: Model<'a>,
        data: &'a Dataset,
        settings: &'a Settings,
        options: &Options,
        class_weights: &'a [f32],
    ) -> Result<Self> {
        let backend = Backend::with_at_most(options.lanes.unwrap_or(usize::MAX));
        let saved = match &options.checkpoint {
            Some(path) if options.resume => {
                let now = Fingerprint::new(&model, data, settings, backend.lanes());
                Some((path, Checkpoint::load(path, now)?))
            }
            _ => None,
        };
        let (samples, interface) = (&data.train, &data.interface);
        let (smoothing, augment) = (settings.label_smoothing, settings.augment);
        let batch = settings.batch.min(samples.len());
        let shards = match &saved {
            Some((_, saved)) => saved.shards.clamp(1, batch),
            None => useful_shards(&model, &Architecture::from(model).shapes()?, batch)
                .min(options.threads()),
        };
        let mut survey =
            vec![0; STATISTICS_SAMPLES[1].min(samples.len()).max(batch) / batch * batch];
        Order::new(samples.len(), settings.seed).pick(0, &mut survey);
        let mut run = Self {
            feed: Feed { samples, interface, class_weights, smoothing, augment },
            steps: settings.total_steps(samples.len()),
            engine: Engine::new(backend, model, settings, batch, shards)?,
            journal: Journal::default(),
            fingerprint: OnceCell::new(),
            model,
            data,
            settings,
            backend,
            batch,
            survey,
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
        self.journal.history.reserve(2 * RECORDS);
        let mut validation = self.journal.history.iter().rev().find_map(|record| record.validation);
        let (mut saved_at, mut interrupted) = (Instant::now(), false);
        while !interrupted && !self.is_over() {
            let loss = self.step(&mut order, &mut picks);
            let step = self.journal.step;
            if !loss.is_finite() {
                return Err(self.diverged(&format!("the loss is {loss}")));
            }
            let validates = step.is_multiple_of(validation_interval) || step == self.steps;
            if validates || step.is_multiple_of(record_interval) {
                let measured = if validates { self.validate()? } else { None };
                validation = measured.or(validation);
                let (mean, first) = (self.journal.record(measured), self.journal.losses.0);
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
        let impatient = self.settings.patience.is_some_and(|most| self.journal.setbacks >= most);
        self.journal.step >= self.steps || impatient
    }

    /// Takes a step, and gives its mean loss.
    fn step(&mut self, order: &mut Order, picks: &mut [usize]) -> f32 {
        let (start, settings, step) = (Instant::now(), self.settings, self.journal.step);
        order.pick(step * self.batch, picks);
        let rate =
            settings.learning_rate * settings.schedule.factor(step as f32 / self.steps as f32);
        let update =
            Update::new(settings.method(), rate, step).regularised(settings.l2, settings.decay());
        let seed = stream(settings.seed, Purpose::Step, step).u32(..);
        let loss =
            (self.engine.step(&self.feed, picks, seed, &update).loss / self.batch as f64) as f32;
        let time = start.elapsed();
        self.engine.crew.timed(time);
        self.journal.stepped(loss, time.as_secs_f64());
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
    fn plain_feed(&self) -> Feed<'a> {
        Feed { augment: Augment::default(), ..self.feed }
    }

    fn validate(&mut self) -> Result<Option<Validation>> {
        self.check_weights()?;
        let samples = &self.data.validation;
        if samples.is_empty() {
            return Ok(None);
        }
        let surveyed = STATISTICS_SAMPLES[0].next_multiple_of(self.batch).min(self.survey.len());
        self.engine.settle(&self.plain_feed(), &self.survey[..surveyed]);
        let feed = Feed { samples, ..self.plain_feed() };
        let tally = self.engine.score(&feed, &Vec::from_iter(0..samples.len()));
        let loss = (tally.loss / samples.len() as f64) as f32;
        if self.settings.patience.is_some() {
            self.journal.compare(loss, &self.engine.weights.values);
        }
        Ok(Some(Validation { loss, score: feed.score(tally) }))
    }

    fn conclude(mut self, interrupted: bool) -> Result<Trained> {
        if let Some((_, best)) = &self.journal.best {
            self.engine.weights.values.copy_from_slice(best);
            self.engine.refresh();
        }
        self.engine.settle(&self.plain_feed(), &self.survey);
        // The last update has not been through a forward pass yet.
        let loss = self.engine.score(&self.plain_feed(), &self.survey[..self.batch]).loss;
        if !loss.is_finite() {
            return Err(self.diverged(&format!("the loss is {loss}")));
        }
        let layers = self.engine.layers().take(self.model.layers.len()).collect();
        Ok(Trained {
            network: FloatNetwork { architecture: self.model.into(), layers },
            steps: self.journal.step,
            train_seconds: self.journal.seconds,
            history: self.journal.history,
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
        Error::new(format!("training diverged at step {}: {sign}", self.journal.step))
            .fix(format!("lower learning_rate from {rate}, by ten times or more"))
    }

    fn save(&self, path: &Path) -> Result<()> {
        self.check_weights()?;
        let fingerprint = *self.fingerprint.get_or_init(|| {
            Fingerprint::new(&self.model, self.data, self.settings, self.backend.lanes())
        });
        let (values, [first, second]) = (&self.engine.weights.values, &self.engine.weights.state);
        let floats = [values, first, second].map(|floats| Cow::Borrowed(&floats[..]));
        let journal = Cow::Borrowed(&self.journal);
        Checkpoint { fingerprint, shards: self.engine.shards(), journal, floats }.save(path)
    }

    /// `None` if the checkpoint's sizes are not this run's.
    fn restore(&mut self, saved: Checkpoint) -> Option<()> {
        let parameters = self.engine.weights.parameters();
        let ([first, second], count) = (parameters.state, parameters.values.len());
        for (to, from) in [parameters.values, first, second].into_iter().zip(saved.floats) {
            (to.len() == from.len()).then(|| to.copy_from_slice(&from))?;
        }
        self.engine.refresh();
        self.journal = saved.journal.into_owned();
        let best_fits = self.journal.best.as_ref().is_none_or(|(_, best)| best.len() == count);
        (best_fits && self.journal.step <= self.steps).then_some(())
    }
}
