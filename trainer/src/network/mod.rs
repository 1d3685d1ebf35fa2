//! A model with its weights, in plain layouts: what training, quantising and importing hand on.

mod encode;
mod file;
pub(crate) mod rescale;

pub use file::{Answers, ModelFile};

use motenet_core::meaning::{Quantisation, Scaling, Source, Task};
use motenet_core::model::{Element, Format, Layer, Model, Shape};
use motenet_core::plan::{Plan, Step};

use crate::{Result, limits};

/// A [`Model`] that owns its layers.
#[derive(Clone, Debug, PartialEq)]
pub struct Architecture {
    /// The shape of one sample.
    pub input: Shape,
    /// The input's type, if not the one that the model computes in.
    pub input_element: Option<Element>,
    /// How the model file stores weights.
    pub format: Format,
    /// The layers, each after those that it reads.
    pub layers: Vec<Layer>,
}

impl Architecture {
    /// The borrowed form, which the core works with.
    pub fn model(&self) -> Model<'_> {
        let Self { input, input_element, format, .. } = *self;
        Model { input, input_element, format, layers: &self.layers }
    }

    /// Checks the model, and gives the shape of each tensor: the input's, then each layer's.
    pub fn shapes(&self) -> Result<Vec<Shape>> {
        let mut shapes = vec![self.input; self.layers.len() + 1];
        self.model().shapes(&mut shapes)?;
        Ok(shapes)
    }

    /// Plans the model.
    pub fn plan(&self) -> Result<(Plan, Vec<Step>)> {
        let mut steps = vec![Step::EMPTY; self.layers.len()];
        let plan = Plan::new(&self.model(), &mut steps)?;
        steps.truncate(plan.steps);
        limits::check_model(&plan, steps.iter().copied())?;
        Ok((plan, steps))
    }

    /// The indices of the layers fused into one of this model's steps, last first.
    pub fn fused(&self, step: &Step) -> impl Iterator<Item = usize> {
        let earlier = |&index: &usize| self.model().source(index).checked_sub(1);
        std::iter::successors(Some(step.last_layer), earlier)
            .take_while(|&index| index != step.layer)
    }
}

impl From<Model<'_>> for Architecture {
    fn from(Model { input, input_element, format, layers }: Model<'_>) -> Self {
        Self { input, input_element, format, layers: layers.to_vec() }
    }
}

/// A model with float weights.
#[derive(Clone, Debug, PartialEq)]
pub struct FloatNetwork {
    /// The model. Its formats say what quantising will aim for.
    pub architecture: Architecture,
    /// One entry for each layer.
    pub layers: Vec<FloatLayer>,
}

/// One layer's floats, laid out as its [`Op`](motenet_core::model::Op) says; empty if it has none.
///
/// A batch norm holds the gain and bias that it applies at inference, statistics included.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FloatLayer {
    /// Weights, with the output channel varying fastest.
    pub weights: Vec<f32>,
    /// One for each output channel.
    pub biases: Vec<f32>,
}

/// A model with integer weights and activations.
#[derive(Clone, Debug, PartialEq)]
pub struct IntegerNetwork {
    /// The model.
    pub architecture: Architecture,
    /// The quantisation of each tensor: the input's, then each layer's. Of layers that the planner
    /// fuses, only the last one's counts. Pools, pads, concatenations and reshapes keep their input's.
    pub tensors: Vec<Quantisation>,
    /// One entry for each layer. A batch norm that the planner fuses must be folded in already.
    pub layers: Vec<IntegerLayer>,
}

/// One layer's integers, laid out as in [`FloatLayer`]; empty if it has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IntegerLayer {
    /// Symmetric weights, or a constant's values.
    pub weights: Vec<i8>,
    /// The weights' scale for each output channel.
    pub scales: Vec<f32>,
    /// One for each output channel, in units of the input's scale times the weights'.
    pub biases: Vec<i32>,
}

/// What a model's inputs and outputs mean. It travels in the model file.
#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    /// What the outputs are.
    pub task: Task,
    /// Where the inputs come from.
    pub source: Source,
    /// The name of each class, or of each quantity. Empty if they have none.
    pub labels: Vec<String>,
    /// The name of each input channel (a table's columns). Empty if they have none.
    pub columns: Vec<String>,
    /// The name of the table column that held the classes, if one did.
    pub label_column: Option<String>,
    /// One for all input channels, or one for each. Empty if an import was not told.
    pub input_scaling: Vec<Scaling>,
    /// One for each quantity. Empty for classes, or if the outputs are in raw units.
    pub output_scaling: Vec<Scaling>,
    /// How many of the output shape's three sizes an array of outputs shows, counted from the last.
    pub output_rank: u8,
}

impl Interface {
    /// Plain values that need no scaling and have no names.
    pub fn new(task: Task) -> Self {
        Self {
            task,
            source: Source::Values,
            labels: Vec::new(),
            columns: Vec::new(),
            label_column: None,
            input_scaling: vec![Scaling::IDENTITY],
            output_scaling: Vec::new(),
            output_rank: 1,
        }
    }

    /// How many classes or quantities a model with so many outputs has. A classifier with one
    /// output has two classes, and gives the probability of the second.
    pub fn answers(&self, outputs: usize) -> usize {
        if self.task == Task::Classify { outputs.max(2) } else { outputs }
    }
}
