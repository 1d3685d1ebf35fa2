//! The history of a run: its curves, and its best weights so far.

use serde::{Deserialize, Serialize};

/// A point on a run's curves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Steps done.
    pub step: usize,
    /// The mean training loss since the last record.
    pub loss: f32,
    /// The result on the validation split, if it was measured here.
    pub validation: Option<Validation>,
}

/// How a model does on the validation split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// The mean loss, with classes weighted as in training.
    pub loss: f32,
    /// Accuracy, or R² for regression.
    pub score: f32,
}

/// Checkpoints hold these fields, in this order.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    /// Steps done.
    pub step: usize,
    pub seconds: f64,
    pub records: Vec<Record>,
    pub first_loss: f32,
    /// The sum of the losses since the last record.
    pub loss_sum: f64,
    /// Under early stopping, the lowest validation loss and the parameters that had it.
    pub best: Option<(f32, Vec<f32>)>,
    /// Validations since then.
    pub setbacks: usize,
}

impl History {
    /// Whether a run could have written it.
    pub fn is_sound(&self) -> bool {
        let steps = self.records.iter().map(|record| record.step);
        (0.0..f64::from(u32::MAX)).contains(&self.seconds)
            && steps.chain([self.step]).is_sorted()
            && self.setbacks <= self.step
    }

    pub fn stepped(&mut self, loss: f32, seconds: f64) {
        if self.step == 0 {
            self.first_loss = loss;
        }
        self.step += 1;
        self.seconds += seconds;
        self.loss_sum += f64::from(loss);
    }

    /// Adds a point to the curves, and gives its loss.
    pub fn record(&mut self, validation: Option<Validation>) -> f32 {
        let steps = self.step - self.records.last().map_or(0, |record| record.step);
        let loss = (std::mem::take(&mut self.loss_sum) / steps as f64) as f32;
        self.records.push(Record { step: self.step, loss, validation });
        loss
    }

    pub fn keep_if_best(&mut self, loss: f32, parameters: &[f32]) {
        self.setbacks += 1;
        if self.best.as_ref().is_none_or(|(best, _)| loss < *best) {
            (self.best, self.setbacks) = (Some((loss, parameters.to_vec())), 0);
        }
    }
}
