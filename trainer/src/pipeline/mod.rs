//! From a model and data to tested model files: training, quantising and scoring in one call.
//!
//! `examples/own_model` trains a model constant on data in memory, and embeds the file.

pub(crate) mod folder;
pub(crate) mod seen;
pub(crate) mod verdict;

use std::ops::ControlFlow;

use motenet_core::model::Model;

use crate::Result;
use crate::data::Dataset;
use crate::evaluate::{Evaluation, evaluate};
use crate::network::{FloatMatrix, Interface, ModelFile};
use crate::quantise::quantise;
use crate::train::{Options, Progress, Settings, Trained, train};

/// A trained model, as files, with their scores.
pub struct Fitted {
    /// The float weights, and how training went.
    pub trained: Trained,
    /// The file for the chip, with weights in the model's format.
    pub model: ModelFile,
    /// The same model before quantising.
    pub float: ModelFile,
    /// How `model` does on the test split.
    pub test: Evaluation,
    /// How `float` does on it.
    pub float_test: Evaluation,
}

/// Trains `model` on every core, quantises it and tests it.
pub fn fit(model: Model<'_>, data: &Dataset, settings: &Settings) -> Result<Fitted> {
    let carry_on = |_: &Progress| ControlFlow::Continue(());
    Fitted::new(train(model, data, settings, &Options::default(), carry_on)?, data)
}

impl Fitted {
    /// Quantises and tests what [`train`] gave.
    pub fn new(trained: Trained, data: &Dataset) -> Result<Self> {
        let float = trained.network.encode(&data.interface)?;
        let model = quantise(&trained.network, &data.interface, &data.train, &data.validation)?;
        let test = evaluate(&model, &data.test)?;
        let float_test = evaluate(&float, &data.test)?;
        Ok(Self { trained, model, float, test, float_test })
    }

    /// The slope and intercept in the data's own units, if the model is one straight line.
    #[doc(hidden)]
    pub fn line(&self, interface: &Interface) -> Option<(f32, f32)> {
        let [layer] = &self.trained.network.layers[..] else { return None };
        let FloatMatrix { weights, biases } = layer.first()?;
        let (&[weight], &[bias]) = (&weights[..], &biases[..]) else { return None };
        let [x] = interface.input_scaling[..] else { return None };
        let slope = weight * x.gain;
        let intercept = bias - slope * x.offset;
        Some(match interface.output_scaling.first() {
            Some(y) => (slope / y.gain, y.undo(intercept)),
            None => (slope, intercept),
        })
    }
}
