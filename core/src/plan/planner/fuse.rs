//! Turns layers into steps, merging those that one kernel can do together.
//!
//! Until the arena is laid out, a tensor's `offset` holds the number of the buffer that it lives in:
//! 0 for the model's input, and `n` for the output of the `n`th step.

use crate::model::{MAX_LAYERS, Model, ModelError};
use crate::numbers::{Element, Format};
use crate::ops::*;
use crate::plan::{Kernels, Plan, Step, Tensor};
use crate::shape::{Axis, Geometry, Shape, Window};

/// A fused pool compares sums before their bias is added. With this many terms they cannot wrap.
const UNWRAPPED_FAN_IN: usize = 1 << 16;

/// Writes the model's steps, and gives a plan that has only its tensors and step count.
pub const fn steps(model: &Model, steps: &mut [Step]) -> Result<Plan, ModelError> {
    let mut shapes = [model.input; MAX_LAYERS + 1];
    if let Err(error) = model.shapes(&mut shapes) {
        return Err(error);
    }
    let element = if let Some(own) = model.input_element { own } else { model.format.element() };
    let input = Tensor { shape: model.input, element, offset: 0 };
    let readers = readers(model);
    let mut tensors = [input; MAX_LAYERS + 1];
    let mut count = 0;
    let mut index = 0;
    while index < model.layers.len() {
        let source = model.source(index);
        let read = tensors[source];
        let shape = shapes[index + 1];
        let alone = read.offset > 0 && readers[source] == 1 && model.layers[index].fusable;
        tensors[index + 1] = if alone && absorb(model, &mut steps[read.offset - 1], index, shape) {
            steps[read.offset - 1].output
        } else if let Some(step) = step(model, index, &tensors, shape) {
            if mixes_types(model, &step) {
                return Err(model.error(index, Cause::MixedTypes));
            }
            steps[count] = step;
            steps[count].output.offset = count + 1;
            count += 1;
            steps[count - 1].output
        } else {
            Tensor { shape, ..read }
        };
        index += 1;
    }
    let [logits, output] = [tensors[model.logits()], tensors[index]];
    let kernels = Kernels::NONE;
    Ok(Plan { input, logits, output, steps: count, arena_bytes: 0, parameter_bytes: 0, kernels })
}

/// Whether a step that is no conversion reads another type than its layer computes in.
const fn mixes_types(model: &Model, step: &Step) -> bool {
    let element = model.format_of(step.layer).element();
    let other = matches!(step.other(), Some(other) if !other.element.equals(element));
    !matches!(model.layers[step.layer].op.effect(), Effect::Converts)
        && (other
            || !step.input.element.equals(element)
            || step.input.is_float() && matches!(step.kind, StepKind::Lookup(_)))
}

/// How many layers read each tensor.
const fn readers(model: &Model) -> [usize; MAX_LAYERS + 1] {
    let (mut readers, mut index) = ([0; MAX_LAYERS + 1], 0);
    while index < model.layers.len() {
        let reads = model.reads(index);
        let mut reads = reads.as_slice();
        while let [Some(tensor), rest @ ..] = reads {
            readers[*tensor] += 1;
            reads = rest;
        }
        index += 1;
    }
    readers
}

/// Merges the layer at `index` into the step that computes its input, if that step can do its work.
const fn absorb(model: &Model, step: &mut Step, index: usize, shape: Shape) -> bool {
    if model.source(index) != step.last_layer + 1 {
        return false;
    }
    let terms = step.needs().terms;
    // Each output channel of these is a weighted sum plus a bias, into which a batch norm folds.
    let is_linear =
        matches!(step.kind, StepKind::Dense(_) | StepKind::Conv(_) | StepKind::Depthwise(_));
    let absorbed = match (&model.layers[index].op, &mut step.kind) {
        (Op::BatchNorm, _) => is_linear && step.last_layer == step.layer,
        (Op::Activation(activation), kind) => {
            use StepKind::{Add, AveragePool, MaxPool, Multiply};
            let clamps =
                is_linear || matches!(kind, Add(_) | Multiply(_) | MaxPool(_) | AveragePool(_));
            clamps && activation.bounds().is_some()
        }
        (Op::MaxPool { window }, StepKind::Conv(Conv { pool: pool @ [1, 1], .. }))
            if terms <= UNWRAPPED_FAN_IN && tiles(window, step.output.shape) =>
        {
            *pool = window.size;
            true
        }
        // A layer that stays a step of its own is always right.
        _ => false,
    };
    if absorbed {
        step.last_layer = index;
        step.output.shape = shape;
    }
    absorbed
}

/// Whether the window's places lie side by side inside the input.
const fn tiles(window: &Window, input: Shape) -> bool {
    let Geometry { rows, columns } = geometry(window, input);
    (rows.outputs == 1 || rows.stride == rows.size)
        && (columns.outputs == 1 || columns.stride == columns.size)
        && rows.dilation == 1
        && columns.dilation == 1
        && rows.before + columns.before == 0
        && rows.outputs * rows.size <= input.height
        && columns.outputs * columns.size <= input.width
}

const fn geometry(window: &Window, input: Shape) -> Geometry {
    window.over(input).expect("the shapes were checked")
}

/// The step for a layer that stands alone, if it needs one.
const fn step(model: &Model, index: usize, tensors: &[Tensor], shape: Shape) -> Option<Step> {
    let op = &model.layers[index].op;
    let format = model.format_of(index);
    let mut input = tensors[model.source(index)];
    let mut other = if let Some(other) = op.with() { tensors[other] } else { input };
    let mut element = format.element();
    let geometry = match op.window() {
        Some(window) => geometry(&window, input.shape),
        None => Geometry::POINT,
    };
    let kind = match *op {
        Op::Dense { .. } => StepKind::Dense(Dense { format }),
        Op::Depthwise { .. } if input.shape.channels > 1 => {
            StepKind::Depthwise(Depthwise { geometry })
        }
        // With one channel the two are the same, and the convolution is faster.
        Op::Conv { .. } | Op::Depthwise { .. } => {
            StepKind::Conv(Conv { format, geometry, pool: [1, 1], batched: false })
        }
        Op::BatchNorm => {
            let geometry = self::geometry(&Window::new([1, 1]), input.shape);
            StepKind::Depthwise(Depthwise { geometry })
        }
        Op::MaxPool { .. } => StepKind::MaxPool(MaxPool { geometry }),
        Op::AveragePool { .. } => StepKind::AveragePool(AveragePool { geometry }),
        Op::Mean { axis } => {
            input.shape = around(input.shape, axis);
            StepKind::Mean(Mean)
        }
        Op::Add { .. } => StepKind::Add(Add { other }),
        Op::Multiply { .. } => StepKind::Multiply(Multiply { other }),
        Op::Concat { axis, .. } => {
            input.shape = around(input.shape, Some(axis));
            other.shape = around(other.shape, Some(axis));
            StepKind::Concat(Concat { other })
        }
        Op::Pad { before, .. } => StepKind::Pad(Pad { before }),
        Op::Constant { .. } => {
            input = Tensor { element, ..Step::EMPTY.input };
            StepKind::Constant(Constant)
        }
        Op::Activation(activation) if matches!(format, Format::F32) => match activation.form() {
            Form::Clamp(..) | Form::Leaky(_) => StepKind::Leaky(Leaky),
            Form::Curve(curve) => StepKind::Curve(curve),
        },
        Op::Activation(_) | Op::Lookup => StepKind::Lookup(Lookup),
        Op::Softmax { .. } => StepKind::Softmax(Softmax),
        Op::Convert { to } => {
            element = to;
            match (input.is_float(), matches!(to, Element::F32)) {
                (true, true) => StepKind::Leaky(Leaky),
                (true, false) => StepKind::Quantise(Convert),
                (false, true) => StepKind::Dequantise(Convert),
                (false, false) => StepKind::Lookup(Lookup),
            }
        }
        Op::Reshape { .. } | Op::Dropout { .. } => return None,
    };
    let output = Tensor { shape, element, offset: 0 };
    Some(Step { kind, input, output, layer: index, last_layer: index, ..Step::EMPTY })
}

/// The same values as `before x along x after` the axis. No axis means all positions.
const fn around(shape: Shape, axis: Option<Axis>) -> Shape {
    match axis {
        None => Shape::signal(shape.positions(), shape.channels),
        Some(Axis::Height) => Shape::signal(shape.height, shape.width * shape.channels),
        Some(Axis::Width) => shape,
        Some(Axis::Channels) => Shape::image(shape.positions(), shape.channels, 1),
    }
}
