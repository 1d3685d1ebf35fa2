//! Fits a model's weights to data, on every core.
//!
//! The forward and backward passes are in the core. Here a batch is shared among threads, and a run
//! is validated and checkpointed. The same seed and thread count give the same bytes on one machine.

mod augment;
mod batches;
mod checkpoint;
mod engine;
mod floats;
mod history;
mod run;
mod scheduler;
mod settings;
mod stage;
#[cfg(test)]
mod tests;
mod weights;
mod wide;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

pub use augment::Augment;
pub(crate) use batches::is_unbalanced;
pub use history::{Record, Validation};
use motenet_core::model::{Model, Shape};
pub use settings::{Init, Optimizer, Schedule, Settings};

use crate::data::{Dataset, Targets};
use crate::network::{FloatNetwork, Graph};
use crate::{Error, Result};

/// How a run uses the machine.
#[derive(Clone, Debug)]
pub struct Options {
    /// The most threads to use; 0 for one on each core.
    pub threads: usize,
    /// The most floats in a vector, if not the CPU's best. 1 is the scalar path.
    pub lanes: Option<usize>,
    /// The file that the run's state is saved to, as it goes and when it is interrupted.
    pub checkpoint: Option<PathBuf>,
    /// The time from one save to the next.
    pub checkpoint_interval: Duration,
    /// Whether to carry on from that file.
    pub resume: bool,
    /// Whether 0.1.0 split or scaled this data otherwise, so that its checkpoints cannot match it.
    #[doc(hidden)]
    pub is_resplit: bool,
}

impl Default for Options {
    fn default() -> Self {
        let checkpoint_interval = Duration::from_secs(3);
        Self {
            threads: 0,
            lanes: None,
            checkpoint: None,
            checkpoint_interval,
            resume: false,
            is_resplit: false,
        }
    }
}

impl Options {
    fn threads(&self) -> usize {
        if self.threads == 0 { rayon::current_num_threads() } else { self.threads }
    }
}

/// Where a run stands after a step.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Steps done.
    pub step: usize,
    /// Steps in all, unless it stops early.
    pub steps: usize,
    /// The mean loss of this step's batch.
    pub loss: f32,
    /// The latest accuracy or R² on the validation split.
    pub validation: Option<f32>,
}

/// The result of a run.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model and its weights.
    pub network: FloatNetwork,
    /// Steps done, those before a resumption included.
    pub steps: usize,
    /// The time of those steps alone.
    pub train_seconds: f64,
    /// The loss and validation curves.
    pub history: Vec<Record>,
    /// Whether the observer stopped the run, so that the network is unfinished.
    pub interrupted: bool,
    /// Whether it resumed from weights that were trained on another split.
    pub is_tainted: bool,
}

/// Trains `model`, whose last layer gives a logit for each class or a value for each quantity.
///
/// `observer` is called after every step. If it breaks, the run saves its checkpoint and stops.
pub fn train(
    model: Model<'_>,
    data: &Dataset,
    settings: &Settings,
    options: &Options,
    observer: impl FnMut(&Progress) -> ControlFlow<()> + Send,
) -> Result<Trained> {
    settings.check().map_err(|bad| Error::new(format!("{} {}", bad.key, bad.cause)))?;
    let graph = Graph::new(model)?;
    let outputs = graph.output().values();
    check_data(model.input, outputs, data, settings)?;
    let class_weights = batches::class_weights(data, outputs, settings);
    let run = run::Run::new(&graph, data, settings, options, &class_weights)?;
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(run.engine.shards().min(options.threads()))
        .build()
        .map_err(|error| Error::new(format!("cannot start threads: {error}")))?;
    pool.install(|| run.finish(options, observer))
}

/// Checks that a model with this input and so many outputs suits the data.
fn check_data(input: Shape, outputs: usize, data: &Dataset, settings: &Settings) -> Result<()> {
    if data.train.is_empty() {
        return Err(Error::new("there are no samples to train on"));
    }
    if settings.patience.is_some() && data.validation.is_empty() {
        return Err(Error::new("early stopping needs validation samples").fix("remove patience"));
    }
    if settings.augment.warps() && data.train.shape.positions() == 1 {
        return Err(Error::new("augment cannot move or bend a table's columns")
            .fix("keep only its noise, which suits any data"));
    }
    for samples in [&data.train, &data.validation].into_iter().filter(|split| !split.is_empty()) {
        let shape = samples.shape;
        if shape.values() != input.values() {
            let cause = format!("the model takes {input} values, but the data has {shape}");
            return Err(Error::new(cause));
        }
        let (needed, kind) = match &samples.targets {
            Targets::Classes(classes) => {
                let seen = classes.iter().max().map_or(0, |&class| class as usize + 1);
                let labels = data.interface.labels.len();
                (seen.max(if labels == 0 { outputs } else { labels }), "classes")
            }
            Targets::Quantities(quantities) => (quantities.len() / samples.len(), "quantities"),
        };
        if outputs != needed {
            let cause =
                format!("the model has {outputs} outputs, but the data has {needed} {kind}");
            let fix = format!("end it with a dense layer of {needed} units");
            return Err(Error::new(cause).fix(fix));
        }
    }
    Ok(())
}
