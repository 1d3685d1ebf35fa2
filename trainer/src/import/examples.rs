//! What labelled data adds to an import: names, a measured scaling, and ranges for quantising.

use std::path::Path;

use motenet_core::meaning::{Scaling, Source, Task};
use motenet_core::model::{Format, Shape};
use motenet_core::train::passes::cross_entropy;
use motenet_sim::SCALING_QUESTION;

use super::meaning::Preset;
use super::{Import, ImportOptions, Imported, Network};
use crate::data::{self, Layers, Matched, Reader, Samples, Schema, Split, Targets};
use crate::evaluate::{Evaluation, Scores, evaluate};
use crate::network::Interface;
use crate::quantise::quantise;
use crate::{Error, Result};

/// Enough samples to tell scalings apart, and to see what quantising costs.
const TRIED_SAMPLES: usize = 1000;
/// A scaling is beyond doubt if every other one has this many times its loss.
const CLEAR_LEAD: f64 = 1.5;
const KEEP_F32: &str = "leave out `--data` to keep f32. If the network standardises its own inputs, \
    export it without that layer and give `--mean` and `--std`";

/// Labelled data, with the shape and interface that were inferred from it.
pub struct Examples<'a> {
    path: &'a Path,
    given: &'a ImportOptions,
    shape: Shape,
    found: Interface,
}

impl<'a> Examples<'a> {
    pub fn read(path: &'a Path, imported: &Imported, given: &'a ImportOptions) -> Result<Self> {
        let input = imported.input();
        let picture = imported.picture();
        let reader = Reader::Import(if picture.is_some() { Layers::Grid } else { Layers::Dense });
        let mut schema = Schema {
            task: given.task.or(imported.certain_task()).map(Into::into),
            size: picture.map(|shape| [shape.height, shape.width]),
            colour: picture.map(|shape| shape.channels == 3),
            keep: given.columns.clone(),
            log: Some(Vec::new()),
            pad: Some(false),
            split: Some(Split::Random),
            ..Schema::new(path)
        };
        let mut dataset = data::load_as(reader, &schema, 1)?.dataset;
        let shape = dataset.train.shape;
        let is_log = input.height == 1 && input.channels == shape.channels;
        let is_recording = matches!(dataset.interface.source, Source::Recording { .. });
        if shape.values() != input.values() && (is_log || is_recording) {
            schema.window = Some((input.values() / shape.channels).max(1));
            dataset = data::load_as(reader, &schema, 1)?.dataset;
        }
        Ok(Self { path, given, shape: dataset.train.shape, found: dataset.interface })
    }

    /// The data's shape, if the file's input is flat or is that picture without its last axis.
    pub fn input(&self, imported: &Imported) -> Option<Shape> {
        let flat = imported.input().positions() == 1;
        (flat || imported.picture() == Some(self.shape)).then_some(self.shape)
    }

    /// The given options, with what they leave open taken from the data.
    pub fn complete(&self, imported: &Imported) -> ImportOptions {
        let outputs = imported.network.graph().output().values();
        let mut options = self.given.clone();
        let mut found = self.found.clone();
        // Keras and scikit-learn number named classes in plain alphabetical order.
        if found.task == Task::Classify && found.labels.iter().any(|l| l.parse::<f64>().is_err()) {
            found.labels.sort();
        }
        if options.labels.is_empty() && found.labels.len() == found.answers(outputs) {
            options.labels = found.labels;
        }
        if options.columns.is_empty() && found.columns.len() == imported.input().channels {
            options.columns = found.columns;
        }
        options.task = Some(found.task);
        let same_shape = self.shape == imported.input();
        options.source = options.source.or(same_shape.then_some(found.source));
        options
    }

    /// Settles the scaling, quantises a float network, and scores the result.
    pub fn apply(&self, imported: &Imported, mut interface: Interface) -> Result<Import> {
        interface.input_scaling = self.candidates(imported).remove(0);
        interface.label_column.clone_from(&self.found.label_column);
        if interface.source == self.found.source {
            interface.conventions.clone_from(&self.found.conventions);
        }
        let training = data::calibration_for(self.path, &interface, imported.input())?.samples;
        let step = training.len().div_ceil(TRIED_SAMPLES).max(1);
        let tried = training.select((0..training.len()).step_by(step));
        if self.given.scaling.is_empty() {
            interface.input_scaling = self.best(imported, &interface, &tried)?;
        }

        let Matched { samples: test, account, .. } =
            data::load_for(self.path, &interface, imported.input())?;
        let mut model = imported.network.encode(&interface)?;
        let mut float_scores = None;
        if let Network::Float(float) = &imported.network {
            float_scores = Some(evaluate(&model, &test)?.scores);
            let mut float = float.clone();
            float.graph = float.graph.with_format(Format::Int8)?;
            model = quantise(&float, &interface, &training, &tried).map_err(|e| e.fix(KEEP_F32))?;
        }
        let scores = Some(evaluate(&model, &test)?.scores);
        Ok(Import {
            model,
            removed_channels: 0,
            scores,
            float_scores,
            warnings: account.warnings().collect(),
        })
    }

    /// The scalings that training may have used. All take the same range of raw values.
    fn candidates(&self, imported: &Imported) -> Vec<Vec<Scaling>> {
        if !self.given.scaling.is_empty() {
            return vec![self.given.scaling.clone()];
        } else if !self.found.source.is_picture() {
            return vec![vec![Scaling::IDENTITY]];
        }
        let white = self.found.input_scaling[0].high;
        let presets = imported.evident_scaling().map_or(Preset::ALL.to_vec(), |one| vec![one]);
        let mut candidates = Vec::from_iter(presets.iter().map(|one| vec![one.of_pixels(white)]));
        candidates.dedup();
        candidates
    }

    /// The candidate that clearly works best. It must also work well, which bears out the labels' order.
    fn best(&self, imported: &Imported, rest: &Interface, tried: &Samples) -> Result<Vec<Scaling>> {
        let mut trials = Vec::new();
        for input_scaling in self.candidates(imported) {
            let interface = Interface { input_scaling, ..rest.clone() };
            let evaluation = evaluate(&imported.network.encode(&interface)?, tried)?;
            trials.push((loss(&evaluation, tried), evaluation.scores, interface.input_scaling));
        }
        trials.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (loss, scores, scaling) = trials.remove(0);
        let chance = if let Scores::Classes(classes) = &scores { classes.baseline() } else { 0.0 };
        let cause = if scores.score() < (1.0 + chance) / 2.0 {
            let question = "is the scaling, or the order of `--labels`, another?";
            format!("the {} is only {}: {question}", scores.measure(), scores.shown())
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
    let mut gradient = vec![0.0; evaluation.outputs.len() / classes.len()];
    let logits = evaluation.outputs.chunks(gradient.len());
    let loss = |(logits, &class): (&[f32], &u32)| match *logits {
        [probability] => -(if class == 1 { probability } else { 1.0 - probability }).max(1e-7).ln(),
        _ => cross_entropy(logits, class as usize, 0.0, 0.0, &mut gradient),
    };
    logits.zip(classes).map(loss).map(f64::from).sum()
}
