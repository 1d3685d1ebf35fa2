//! An architecture that has been checked and planned. Every question about a model's structure is
//! answered here, once.

use motenet_core::model::{Activation, Element, Format, Layer, Model, Op, Shape};
use motenet_core::ops::{Effect, Form, Matrix};
use motenet_core::plan::{Plan, Step};

use crate::{Error, limits};

/// Tensors are numbered: 0 is the input, and `n + 1` the output of the layer at index `n`.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    input_element: Option<Element>,
    format: Format,
    pub(crate) layers: Vec<Layer>,
    shapes: Vec<Shape>,
    plan: Plan,
    steps: Vec<Step>,
}

/// Why a model cannot work, with the layer at fault: counted from 1, or 0 for the whole.
#[derive(Debug)]
pub struct BadModel(pub usize, pub Error);

impl From<BadModel> for Error {
    fn from(BadModel(_, error): BadModel) -> Self {
        error
    }
}

impl Graph {
    pub fn new(model: Model) -> Result<Self, BadModel> {
        let Model { input, input_element, format, layers } = model;
        let mut shapes = vec![input; layers.len() + 1];
        let mut steps = vec![Step::EMPTY; layers.len()];
        let plan = model.shapes(&mut shapes).and_then(|()| Plan::new(&model, &mut steps));
        let plan =
            plan.map_err(|error| BadModel(error.layer, Error::new(error).fix(error.fix())))?;
        steps.truncate(plan.steps);
        limits::check_model(&plan, steps.iter().copied()).map_err(|error| BadModel(0, error))?;
        Ok(Self { input_element, format, layers: layers.to_vec(), shapes, plan, steps })
    }

    pub fn model(&self) -> Model<'_> {
        let Self { input_element, format, .. } = *self;
        Model { input: self.shapes[0], input_element, format, layers: &self.layers }
    }

    /// The same layers with weights in this format, computing in its type from end to end.
    pub fn with_format(&self, format: Format) -> Result<Self, BadModel> {
        let mut layers = self.layers.clone();
        for layer in &mut layers {
            if let Op::Convert { to } = &mut layer.op {
                *to = format.element();
            }
        }
        Self::new(Model::new(self.shapes[0], &layers).weights(format))
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    pub fn output(&self) -> Shape {
        self.shapes[self.layers.len()]
    }

    /// Each layer's index and operator.
    pub fn ops(&self) -> impl DoubleEndedIterator<Item = (usize, Op)> {
        self.layers.iter().map(|layer| layer.op).enumerate()
    }

    /// The tensor that a layer reads first.
    pub fn source(&self, layer: usize) -> usize {
        self.model().source(layer)
    }

    pub fn reads(&self, layer: usize) -> impl Iterator<Item = usize> + use<> {
        self.model().reads(layer).into_iter().flatten()
    }

    /// The shape of the tensor that a layer reads first.
    pub fn input_of(&self, layer: usize) -> Shape {
        self.shapes[self.source(layer)]
    }

    pub fn activation(&self, layer: usize) -> Option<Activation> {
        if let Op::Activation(activation) = self.layers[layer].op { Some(activation) } else { None }
    }

    /// The real number that a layer is set with, if any: a beta, a rate or a leaky slope.
    pub fn setting(&self, layer: usize) -> Option<f32> {
        use Op::*;
        match self.layers[layer].op {
            Softmax { beta: value } | Dropout { rate: value } => Some(value),
            Activation(activation) => match activation.form() {
                Form::Leaky(slope) => Some(slope),
                Form::Clamp(..) | Form::Curve(_) => None,
            },
            Dense { .. } | Conv { .. } | Depthwise { .. } | Add { .. } | Multiply { .. } => None,
            MaxPool { .. } | AveragePool { .. } | Mean { .. } | BatchNorm | Lookup => None,
            Concat { .. } | Pad { .. } | Constant { .. } | Convert { .. } | Reshape { .. } => None,
        }
    }

    /// The sizes of a layer's parameter tensors.
    pub fn matrices(&self, layer: usize) -> Vec<Matrix> {
        self.model().signature(layer, &self.shapes).expect("it was checked").matrices().to_vec()
    }

    /// The step that computes a layer, unless it needs none or is fused into an earlier one.
    pub fn step_of(&self, layer: usize) -> Option<&Step> {
        self.steps.iter().find(|step| step.layer == layer)
    }

    /// Whether a layer is a batch norm that is folded into the layer before it.
    pub fn is_folded(&self, layer: usize) -> bool {
        self.layers[layer].op == Op::BatchNorm && self.step_of(layer).is_none()
    }

    /// How the model file stores a layer's weights, if it does.
    pub fn storage(&self, layer: usize) -> Option<Format> {
        self.step_of(layer)?.needs().format
    }

    /// The tensor whose bytes `tensor` shares: reshapes and dropout write nothing.
    pub fn origin(&self, mut tensor: usize) -> usize {
        while tensor > 0 && self.layers[tensor - 1].op.effect() == Effect::Keeps {
            tensor = self.source(tensor - 1);
        }
        tensor
    }

    /// The input of a final softmax, or else the output.
    pub fn logits(&self) -> usize {
        self.model().logits()
    }

    /// The last operator, apart from those that only reshape or convert its result.
    pub fn last_op(&self) -> Option<Op> {
        Some(self.layers[self.model().last_computed().checked_sub(1)?].op)
    }

    /// The layers that a step computes, last first.
    pub fn fused(&self, step: &Step) -> impl Iterator<Item = usize> {
        let earlier = |&layer: &usize| (layer != step.layer).then(|| self.source(layer) - 1);
        std::iter::successors(Some(step.last_layer), earlier)
    }

    /// The lowest and highest value that a step's activations let through.
    pub fn bounds(&self, step: &Step) -> (f32, f32) {
        let clamps = self.fused(step).filter_map(|layer| self.activation(layer)?.bounds());
        clamps.fold((f32::NEG_INFINITY, f32::INFINITY), |a, b| (a.0.max(b.0), a.1.min(b.1)))
    }

    /// "layer 3 (conv)", as messages count and name it.
    pub fn describe(&self, layer: usize) -> String {
        format!("layer {} ({})", layer + 1, self.layers[layer].op.name())
    }
}
