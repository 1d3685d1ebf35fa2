//! Labelled samples in memory, as raw values.

use motenet_core::meaning::Scaling;
use motenet_core::model::Shape;

use crate::network::Interface;

/// Samples split three ways, with what a model trained on them must remember.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// What the weights and the quantiser's ranges are fitted to.
    pub train: Samples,
    /// What choices are made on.
    pub validation: Samples,
    /// What results are reported on.
    pub test: Samples,
    /// Labels, columns, and the scaling found on the training split.
    pub interface: Interface,
}

/// Inputs of one shape, and the answer to each.
#[derive(Clone, Debug)]
pub struct Samples {
    /// The shape of one input.
    pub shape: Shape,
    /// The inputs, one after another, not yet scaled.
    pub values: Values,
    /// The answers.
    pub targets: Targets,
}

/// Raw input values. Pixels stay bytes, to keep large picture sets small.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Whole numbers from 0 to 255.
    Bytes(Vec<u8>),
    /// Any finite numbers.
    Floats(Vec<f32>),
}

/// The answer to each sample.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Indices into the interface's labels.
    Classes(Vec<u32>),
    /// The same number of quantities for each sample, in raw units.
    Quantities(Vec<f32>),
}

impl Samples {
    /// How many samples there are.
    pub fn len(&self) -> usize {
        let values = match &self.values {
            Values::Bytes(values) => values.len(),
            Values::Floats(values) => values.len(),
        };
        values / self.shape.values()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Writes one sample's raw values to `raw`, which has room for exactly one.
    pub fn raw(&self, index: usize, raw: &mut [f32]) {
        let range = index * raw.len()..(index + 1) * raw.len();
        match &self.values {
            Values::Bytes(values) => {
                raw.iter_mut().zip(&values[range]).for_each(|(raw, &value)| *raw = value.into());
            }
            Values::Floats(values) => raw.copy_from_slice(&values[range]),
        }
    }

    /// Writes one sample as the network sees it. `scaling` has one entry, or one for each channel.
    pub fn scaled(&self, index: usize, scaling: &[Scaling], input: &mut [f32]) {
        self.raw(index, input);
        match scaling {
            [shared] => input.iter_mut().for_each(|value| *value = shared.apply(*value)),
            each => (input.iter_mut().zip(each.iter().cycle()))
                .for_each(|(value, scaling)| *value = scaling.apply(*value)),
        }
    }
}
