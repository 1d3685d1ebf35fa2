//! How to train: a recipe's `[train]` table.

use std::f32::consts::PI;

pub use motenet_core::train::Init;
use motenet_core::train::passes::Method;
use serde::{Deserialize, Serialize};

use super::Augment;
use crate::limits::MAX_SAMPLES;

const MAX_STEPS: usize = 1_000_000_000;
const DEFAULT_EPOCHS: usize = 10;

/// How to train a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How gradients become steps.
    pub optimizer: Optimizer,
    /// The step size, at the schedule's peak.
    pub learning_rate: f32,
    /// Samples in a step. More than there are means all of them.
    pub batch: usize,
    /// Passes over the training data: 10 if neither this nor `steps` is set.
    pub epochs: Option<usize>,
    /// Steps, instead of `epochs`.
    pub steps: Option<usize>,
    /// The share of its velocity that SGD keeps.
    pub momentum: f32,
    /// This times each weight is added to its gradient.
    pub l2: f32,
    /// This times the learning rate is the share of each weight that a step takes away. 0.01 for
    /// AdamW, if it is left at 0.
    pub weight_decay: f32,
    /// What weights start from.
    pub init: Init,
    /// What biases start from.
    pub bias_init: Init,
    /// How the learning rate changes.
    pub schedule: Schedule,
    /// The share of each target that is spread over all classes.
    pub label_smoothing: f32,
    /// Whether rare classes count as much as common ones. By default they do if the commonest has
    /// over 1.5 times the samples of the rarest.
    pub class_weights: Option<bool>,
    /// Stops after so many epochs without a lower validation loss, and keeps the best weights.
    pub patience: Option<usize>,
    /// Whether the forward pass sees weights rounded to their format. By default it does if any
    /// are int4 or ternary.
    pub quantisation_aware: Option<bool>,
    /// Random changes to each training sample.
    pub augment: Augment,
    /// Decides the starting weights, the order of samples, dropout and augmentation.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            optimizer: Optimizer::Adam,
            learning_rate: 0.005,
            batch: 32,
            epochs: None,
            steps: None,
            momentum: 0.0,
            l2: 0.0,
            weight_decay: 0.0,
            init: Init::He,
            bias_init: Init::Zeros,
            schedule: Schedule::Constant,
            label_smoothing: 0.0,
            class_weights: None,
            patience: None,
            quantisation_aware: None,
            augment: Augment::default(),
            seed: 1,
        }
    }
}

/// How gradients become steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimizer {
    /// Gradient descent, with any momentum.
    Sgd,
    /// Adam.
    Adam,
    /// Adam with weight decay.
    AdamW,
}

/// How the learning rate changes over a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// It does not.
    Constant,
    /// It falls to zero along half a cosine.
    Cosine,
    /// It rises from a 25th over the first 30% of the steps, and then falls to zero.
    OneCycle,
}

impl Schedule {
    /// The share of the learning rate, once this fraction of the steps is done.
    pub(super) fn factor(self, done: f32) -> f32 {
        let fall = |fraction: f32| 0.5 + 0.5 * (PI * fraction).cos();
        match self {
            Self::Constant => 1.0,
            Self::Cosine => fall(done),
            Self::OneCycle if done < 0.3 => 1.0 - 0.96 * fall(done / 0.3),
            Self::OneCycle => fall((done - 0.3) / 0.7),
        }
    }
}

#[derive(Debug)]
pub(crate) struct BadSetting {
    /// Its key in the `[train]` table.
    pub key: &'static str,
    /// What is wrong, as the rest of a sentence that starts with the key.
    pub cause: &'static str,
}

impl Settings {
    /// Finds the first setting that cannot work.
    pub(crate) fn check(&self) -> Result<(), BadSetting> {
        const COUNT: &str = "must be from 1 to 1,000,000,000";
        const SHARE: &str = "must be at least 0 and below 1";
        const SIZE: &str = "must be a number of at least 0";
        const ONLY_SGD: &str = "is only for optimizer = \"sgd\"";
        const INIT: &str =
            "needs finite numbers, with a deviation of at least 0 and the lower end first";
        let count = |value: Option<usize>| value.is_none_or(|n| (1..=MAX_STEPS).contains(&n));
        let share = |value: f32| (0.0..1.0).contains(&value);
        let size = |value: f32| (0.0..f32::INFINITY).contains(&value);
        let init = |init| match init {
            Init::He | Init::Zeros => true,
            Init::Constant(value) => f32::is_finite(value),
            Init::Normal(deviation) | Init::Truncated(deviation) => size(deviation),
            Init::Uniform([low, high]) => size(high - low),
        };
        let Augment { shift, rotate, scale, shear, elastic, tone, noise, .. } = self.augment;
        let sizes = [shift, rotate, shear, elastic, noise];
        let rate = self.learning_rate;
        let rule = |key, holds: bool, cause| holds.then_some(()).ok_or(BadSetting { key, cause });
        rule("learning_rate", size(rate) && rate > 0.0, "must be a number above 0")?;
        rule("batch", (1..=MAX_SAMPLES).contains(&self.batch), "must be from 1 to 20,000,000")?;
        rule("epochs", count(self.epochs), COUNT)?;
        rule("steps", count(self.steps), COUNT)?;
        rule("patience", count(self.patience), COUNT)?;
        rule("momentum", share(self.momentum), SHARE)?;
        rule("momentum", self.momentum == 0.0 || self.optimizer == Optimizer::Sgd, ONLY_SGD)?;
        rule("label_smoothing", share(self.label_smoothing), SHARE)?;
        rule("l2", size(self.l2), SIZE)?;
        rule("weight_decay", size(self.weight_decay), SIZE)?;
        rule("init", init(self.init), INIT)?;
        rule("bias_init", init(self.bias_init), INIT)?;
        rule("augment", sizes.into_iter().all(size), "needs numbers of at least 0")?;
        rule("augment", (0.0..=10.0).contains(&tone), "needs a tone from 0 to 10")?;
        rule("augment", share(scale), "needs a scale of at least 0 and below 1")
    }

    /// The steps in a run on so many samples.
    pub(super) fn total_steps(&self, samples: usize) -> usize {
        let seen = self.epochs.unwrap_or(DEFAULT_EPOCHS).saturating_mul(samples);
        self.steps.unwrap_or(seen.div_ceil(self.batch.min(samples)))
    }

    pub(super) fn method(&self) -> Method {
        match self.optimizer {
            Optimizer::Sgd if self.momentum == 0.0 => Method::Sgd,
            Optimizer::Sgd => Method::Momentum(self.momentum),
            Optimizer::Adam | Optimizer::AdamW => Method::Adam,
        }
    }

    pub(super) fn decay(&self) -> f32 {
        let is_default = self.optimizer == Optimizer::AdamW && self.weight_decay == 0.0;
        if is_default { 0.01 } else { self.weight_decay }
    }
}
