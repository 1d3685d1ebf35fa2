//! What labelled data adds to an import: names, a measured scaling, and ranges for quantising.

use std::path::Path;

use motenet_core::meaning::{Scaling, Source, Task};
use motenet_core::model::{Format, Shape};
use motenet_core::train::passes::cross_entropy;
use motenet_sim::SCALING_QUESTION;

use super::meaning::{Preset, is_picture};
use super::{ImportOptions, Imported, Network};
use crate::data::{self, Dataset, Samples, Targets};
use crate::evaluate::{Evaluation, Scores, evaluate};
use crate::network::{Interface, ModelFile};
use crate::quantise::quantise;
use crate::{Error, Result};

/// Enough samples to tell scalings apart, and to see what quantising costs.
const TRIED_SAMPLES: usize = 1000;
/// A scaling is beyond doubt if every other one has this many times its loss.
const CLEAR_LEAD: f64 = 1.5;

/// Labelled data, and what its own form says.
pub struct Examples<'a> {
    path: &'a Path,
    shape: Shape,
    found: Interface,
}

/// The model, and how it does on the data's test split.
pub struct Scored {
    pub model: ModelFile,
    pub scores: Scores,
    /// Those of the float model, if `model` was quantised from one.
    pub float_scores: Option<Scores>,
}

impl<'a> Examples<'a> {
    pub fn read(path: &'a Path, imported: &Imported, options: &ImportOptions) -> Result<Self> {
        let (input, picture) = (imported.network.graph().model().input, imported.picture());
        let mut reading = data::DataOptions {
            task: options.task.or(imported.certain_task()).map(Into::into),
            size: picture.map(|shape| [shape.height, shape.width]),
            colour: picture.map(|shape| shape.channels == 3),
            keep: options.columns.clone(),
            ..data::DataOptions::new(path)
        };
        let mut dataset = data::load(&reading, 1)?.dataset;
        let (shape, source) = (dataset.train.shape, dataset.interface.source);
        let is_log = input.height == 1 && input.channels == shape.channels;
        if shape.values() != input.values()
            && (is_log || matches!(source, Source::Recording { .. }))
        {
            reading.window = Some((input.values() / shape.channels).max(1));
            dataset = data::load(&reading, 1)?.dataset;
        }
        let Dataset { train, interface, .. } = dataset;
        Ok(Self { path, shape: train.shape, found: interface })
    }

    /// The data's shape, where the file has a flat or a plainer form of it.
    pub fn input(&self, imported: &Imported) -> Option<Shape> {
        let flat = imported.network.graph().model().input.positions() == 1;
        (flat || imported.picture() == Some(self.shape)).then_some(self.shape)
    }

    /// `options`, with what they leave open taken from the data.
    pub fn complete(&self, imported: &Imported, options: &ImportOptions) -> ImportOptions {
        let input = imported.network.graph().model().input;
        let outputs = imported.network.graph().output().values();
        let (mut options, mut found) = (options.clone(), self.found.clone());
        // Keras and scikit-learn number named classes in plain alphabetical order.
        if found.task == Task::Classify && found.labels.iter().any(|l| l.parse::<f64>().is_err()) {
            found.labels.sort();
        }
        if options.labels.is_empty() && found.labels.len() == found.answers(outputs) {
            options.labels = found.labels;
        }
        if options.columns.is_empty() && found.columns.len() == input.channels {
            options.columns = found.columns;
        }
        options.task = Some(found.task);
        options.source = options.source.or((self.shape == input).then_some(found.source));
        options
    }

    /// Settles the scaling, quantises a float network, and scores the result.
    pub fn apply(
        &self,
        imported: &Imported,
        mut interface: Interface,
        given: &ImportOptions,
    ) -> Result<Scored> {
        let (network, shape) = (&imported.network, imported.network.graph().model().input);
        let candidates = self.candidates(imported, given);
        interface.input_scaling = candidates[0].clone();
        interface.label_column.clone_from(&self.found.label_column);
        let training = data::calibration_for(self.path, &interface, shape)?;
        let step = training.len().div_ceil(TRIED_SAMPLES).max(1);
        let tried = training.select((0..training.len()).step_by(step));
        if given.scaling.is_empty() {
            interface.input_scaling = self.best(network, &interface, candidates, &tried)?;
        }

        let test = data::load_for(self.path, &interface, shape)?;
        let model = network.encode(&interface)?;
        let scores = evaluate(&model, &test)?.scores;
        let Network::Float(float) = network else {
            return Ok(Scored { model, scores, float_scores: None });
        };
        let mut float = float.clone();
        float.graph = float.graph.with_format(Format::Int8)?;
        let model = quantise(&float, &interface, &training, &tried).map_err(|error| {
            error.fix(
                "leave out `--data` to keep f32. If the network standardises its own inputs, \
                 export it without that layer and give `--mean` and `--std`",
            )
        })?;
        Ok(Scored { scores: evaluate(&model, &test)?.scores, model, float_scores: Some(scores) })
    }

    /// The scalings that training may have used. All take the same range of raw values.
    fn candidates(&self, imported: &Imported, given: &ImportOptions) -> Vec<Vec<Scaling>> {
        if !given.scaling.is_empty() {
            return vec![given.scaling.clone()];
        } else if !is_picture(self.found.source) {
            return vec![vec![Scaling::IDENTITY]];
        }
        let white = self.found.input_scaling[0].high;
        let presets =
            imported.evident_scaling().map_or(Preset::ALL.to_vec(), |preset| vec![preset]);
        let mut candidates: Vec<_> =
            presets.iter().map(|preset| vec![preset.of_pixels(white)]).collect();
        candidates.dedup();
        candidates
    }

    /// The candidate that clearly works best. It must also work well, which bears out the labels' order.
    fn best(
        &self,
        network: &Network,
        interface: &Interface,
        candidates: Vec<Vec<Scaling>>,
        samples: &Samples,
    ) -> Result<Vec<Scaling>> {
        let mut trials = Vec::new();
        for input_scaling in candidates {
            let interface = Interface { input_scaling, ..interface.clone() };
            let evaluation = evaluate(&network.encode(&interface)?, samples)?;
            trials.push((loss(&evaluation, samples), evaluation.scores, interface.input_scaling));
        }
        trials.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (loss, scores, scaling) = trials.remove(0);
        let guessing =
            if let Scores::Classes(classes) = &scores { classes.baseline() } else { 0.0 };
        let cause = if scores.score() < (1.0 + guessing) / 2.0 {
            let (measure, score) = (scores.measure(), scores.shown());
            format!(
                "the {measure} is only {score}: is the scaling, or the order of `--labels`, another?"
            )
        } else if trials.first().is_some_and(|second| second.0 < CLEAR_LEAD * loss) {
            "the model does about as well with two scalings of the pixels".into()
        } else {
            return Ok(scaling);
        };
        Err(Error::in_file(self.path, cause).fix(SCALING_QUESTION))
    }
}

/// Unlike accuracy, cross-entropy sees a wrong scaling that only makes a ReLU network overconfident.
fn loss(evaluation: &Evaluation, samples: &Samples) -> f64 {
    let Targets::Classes(classes) = &samples.targets else { return 1.0 - evaluation.score() };
    let logits = evaluation.outputs.chunks(evaluation.outputs.len() / classes.len());
    let mut gradient = vec![0.0; evaluation.outputs.len() / classes.len()];
    let loss = |(logits, &class): (&[f32], &u32)| match *logits {
        [probability] => -(if class == 1 { probability } else { 1.0 - probability }).max(1e-7).ln(),
        _ => cross_entropy(logits, class as usize, 0.0, 0.0, &mut gradient),
    };
    logits.zip(classes).map(loss).map(f64::from).sum()
}
