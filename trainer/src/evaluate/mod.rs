//! Scores a model file on labelled samples, with the arithmetic and the tie rule of the chip.

mod certainty;
mod classes;
mod quantities;

use std::fmt;

use motenet_core::meaning::Task;
use serde::Serialize;

use crate::data::{Samples, Targets};
use crate::network::ModelFile;
use crate::{Error, Result, limits, predict};
pub use certainty::Interval;
pub use classes::{Class, ClassScores, percent};
pub use quantities::QuantityScores;

/// What a model answered, and how well it did.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// The figures.
    pub scores: Scores,
    /// For each sample in turn, its logits, or its quantities in their own units.
    pub outputs: Vec<f32>,
    /// For each sample, the index of its highest output.
    pub classes: Vec<usize>,
}

/// The figures for either task. As text, they are the details behind [`score`](Self::score).
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Scores {
    /// A classifier's.
    Classes(ClassScores),
    /// A regression's.
    Quantities(QuantityScores),
}

/// Runs the model on every sample's raw values, on every core.
pub fn evaluate(file: &ModelFile, samples: &Samples) -> Result<Evaluation> {
    let logits = file.mote().plan().logits.element;
    let quantisation = file.mote().io_quantisation().logits;
    limits::check_answers(file.mote().plan(), samples.len())?;
    let answers = file.map(samples.len(), |index, session| {
        samples.fill(index, session)?;
        session.run();
        let outputs: Vec<f32> = match samples.targets {
            Targets::Classes(_) => logits.read(session.logits(), quantisation).collect(),
            Targets::Quantities(_) => session.values().collect(),
        };
        Ok((session.class(), outputs))
    });
    let (predicted, outputs): (Vec<usize>, Vec<_>) = answers.into_iter().collect::<Result<_>>()?;
    let (outputs, labels) = (outputs.concat(), predict::labels(file));
    let count = labels.len();
    let unsuited = |n| Error::new(format!("the model has {count} outputs, but the data needs {n}"));
    let scores = match &samples.targets {
        Targets::Classes(truth) => {
            if let Some(&last) = truth.iter().max().filter(|&&last| last as usize >= count) {
                return Err(unsuited(last as usize + 1));
            }
            let pairs = truth.iter().map(|&class| class as usize).zip(predicted.iter().copied());
            Scores::Classes(ClassScores::new(labels, pairs))
        }
        Targets::Quantities(truth) if truth.len() == outputs.len() => {
            Scores::Quantities(QuantityScores::new(truth, &outputs, labels))
        }
        Targets::Quantities(truth) => return Err(unsuited(truth.len() / samples.len().max(1))),
    };
    Ok(Evaluation { scores, outputs, classes: predicted })
}

impl Evaluation {
    /// Accuracy, or R².
    pub fn score(&self) -> f64 {
        self.scores.score()
    }
}

impl Scores {
    /// Accuracy, or R².
    pub fn score(&self) -> f64 {
        match self {
            Self::Classes(scores) => scores.accuracy(),
            Self::Quantities(scores) => scores.r2,
        }
    }

    /// That score as text.
    pub fn shown(&self) -> String {
        self.show(self.score())
    }

    /// Another score of the same kind as text.
    pub(crate) fn show(&self, score: f64) -> String {
        let task = if matches!(self, Self::Classes(_)) { Task::Classify } else { Task::Regress };
        shown(task, score)
    }

    /// What that score is called.
    pub fn measure(&self) -> &'static str {
        match self {
            Self::Classes(_) => "accuracy",
            Self::Quantities(_) => "R²",
        }
    }

    /// How many samples were scored.
    pub fn samples(&self) -> usize {
        match self {
            Self::Classes(scores) => scores.samples(),
            Self::Quantities(scores) => scores.samples,
        }
    }
}

/// An accuracy as a percentage, or an R² as a number.
pub fn shown(task: Task, score: f64) -> String {
    match task {
        Task::Classify => percent(score),
        Task::Regress => format!("{score:.4}"),
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Classes(scores) => scores.fmt(f),
            Self::Quantities(scores) => scores.fmt(f),
        }
    }
}
