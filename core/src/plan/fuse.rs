//! Turns layers into steps, merging those that one kernel can do together.
//!
//! Until the arena is laid out, a tensor's `offset` holds the number of the buffer that it lives in:
//! 0 for the model's input, and `n` for the output of the `n`th step.

use super::{Kernels, Plan, Step, Tensor, Work};
use crate::model::{
    Activation, Axis, Cause, Element, Format, MAX_LAYERS, Model, ModelError, Op, Shape, Walk,
    Window,
};

/// A fused pool compares sums before their bias is added. With this many terms they cannot wrap.
const UNWRAPPED_FAN_IN: usize = 1 << 16;

/// Writes the model's steps, and gives a plan that has only its tensors and step count.
pub const fn steps(model: &Model, steps: &mut [Step]) -> Result<Plan, ModelError> {
    let mut shapes = [model.input; MAX_LAYERS + 1];
    if let Err(error) = model.shapes(&mut shapes) {
        return Err(error);
    }
    let element = match model.input_element {
        Some(element) => element,
        None => model.format.element(),
    };
    let input = Tensor { shape: model.input, element, offset: 0 };
    let readers = readers(model);
    let mut tensors = [input; MAX_LAYERS + 1];
    // For each tensor, the softmax input that it comes from through conversions alone.
    let mut logits = [None; MAX_LAYERS + 1];
    let (mut index, mut count) = (0, 0);
    while index < model.layers.len() {
        let (layer, source, shape) = (&model.layers[index], model.source(index), shapes[index + 1]);
        let read = tensors[source];
        let alone = read.offset > 0 && readers[source] == 1 && layer.fusable;
        logits[index + 1] = match layer.op {
            Op::Softmax { .. } => Some(read),
            Op::Convert { .. } | Op::Reshape { .. } | Op::Dropout { .. } => logits[source],
            _ => None,
        };
        tensors[index + 1] = if matches!(layer.op, Op::Reshape { .. } | Op::Dropout { .. }) {
            Tensor { shape, ..read }
        } else if alone && absorb(model, &mut steps[read.offset - 1], index, shape) {
            steps[read.offset - 1].output
        } else {
            steps[count] = match step(model, index, &tensors, shape) {
                Ok(step) => step,
                Err(cause) => return Err(model.error(index, cause)),
            };
            steps[count].output.offset = count + 1;
            count += 1;
            steps[count - 1].output
        };
        index += 1;
    }
    let output = tensors[index];
    let logits = match logits[index] {
        Some(logits) => logits,
        None => output,
    };
    let kernels = Kernels::NONE;
    Ok(Plan { input, logits, output, steps: count, arena_bytes: 0, parameter_bytes: 0, kernels })
}

/// How many layers read each tensor.
const fn readers(model: &Model) -> [usize; MAX_LAYERS + 1] {
    let (mut readers, mut index) = ([0; MAX_LAYERS + 1], 0);
    while index < model.layers.len() {
        let op = &model.layers[index].op;
        readers[model.source(index)] += !matches!(op, Op::Constant { .. }) as usize;
        if let Some(other) = op.with() {
            readers[other] += 1;
        }
        index += 1;
    }
    readers
}

/// Merges the layer at `index` into the step that computes its input, if that step can do its work.
const fn absorb(model: &Model, step: &mut Step, index: usize, shape: Shape) -> bool {
    use Work::{Add, AveragePool, Conv, Dense, Depthwise, MaxPool, Multiply};
    if model.source(index) != step.last_layer + 1 {
        return false;
    }
    let (untouched, fan_in) = (step.last_layer == step.layer, step.fan_in());
    let absorbed = match (&model.layers[index].op, &mut step.work) {
        (Op::BatchNorm, Dense { .. } | Conv { .. } | Depthwise { .. }) => untouched,
        (Op::Activation(activation), Dense { .. } | Conv { .. } | Depthwise { .. })
        | (Op::Activation(activation), Add { .. } | Multiply { .. })
        | (Op::Activation(activation), MaxPool { .. } | AveragePool { .. }) => {
            activation.bounds().is_some()
        }
        (Op::MaxPool { window }, Conv { pool: pool @ [1, 1], .. })
            if fan_in <= UNWRAPPED_FAN_IN && tiles(window, step.output.shape) =>
        {
            *pool = window.size;
            true
        }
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
    let Walk { rows, columns } = walk(window, input);
    (rows.outputs == 1 || rows.stride == rows.size)
        && (columns.outputs == 1 || columns.stride == columns.size)
        && rows.dilation == 1
        && columns.dilation == 1
        && rows.before + columns.before == 0
        && rows.outputs * rows.size <= input.height
        && columns.outputs * columns.size <= input.width
}

const fn walk(window: &Window, input: Shape) -> Walk {
    window.over(input).expect("the shapes were checked")
}

/// The step for a layer that stands alone.
const fn step(
    model: &Model,
    index: usize,
    tensors: &[Tensor],
    shape: Shape,
) -> Result<Step, Cause> {
    let op = &model.layers[index].op;
    let mut input = tensors[model.source(index)];
    let mut other = match op.with() {
        Some(other) => tensors[other],
        None => input,
    };
    let format = model.format_of(index);
    let float = matches!(format, Format::F32);
    let work = match op {
        Op::Dense { .. } => Work::Dense { format },
        Op::Depthwise { window, .. } if input.shape.channels > 1 => {
            Work::Depthwise { walk: walk(window, input.shape) }
        }
        // With one channel the two are the same, and the convolution is faster.
        Op::Conv { window, .. } | Op::Depthwise { window, .. } => {
            Work::Conv { format, walk: walk(window, input.shape), pool: [1, 1], batched: false }
        }
        Op::BatchNorm => Work::Depthwise { walk: walk(&Window::new([1, 1]), input.shape) },
        Op::MaxPool { window } => Work::MaxPool { walk: walk(window, input.shape) },
        Op::AveragePool { window } => Work::AveragePool { walk: walk(window, input.shape) },
        Op::Mean { axis } => {
            input.shape = around(input.shape, *axis);
            Work::Mean
        }
        Op::Add { .. } => Work::Add { other },
        Op::Multiply { .. } => Work::Multiply { other },
        Op::Concat { axis, .. } => {
            input.shape = around(input.shape, Some(*axis));
            other.shape = around(other.shape, Some(*axis));
            Work::Concat { other }
        }
        Op::Pad { before, .. } => Work::Pad { before: *before },
        Op::Constant { .. } => {
            input = Tensor { element: format.element(), ..Tensor::EMPTY };
            other = input;
            Work::Constant
        }
        Op::Activation(Activation::Tanh) if float => Work::Tanh,
        Op::Activation(Activation::Sigmoid) if float => Work::Sigmoid,
        Op::Activation(_) if float => Work::Leaky,
        Op::Softmax { .. } => Work::Softmax,
        Op::Convert { to } => match (input.element, to) {
            (Element::F32, Element::F32) => Work::Leaky,
            (Element::F32, _) => Work::Quantise,
            (_, Element::F32) => Work::Dequantise,
            _ => Work::Lookup,
        },
        Op::Activation(_) | Op::Reshape { .. } | Op::Dropout { .. } => Work::Lookup,
    };
    let element = match *op {
        Op::Convert { to } => to,
        _ if input.element.equals(format.element()) && other.element.equals(input.element) => {
            input.element
        }
        _ => return Err(Cause::MixedTypes),
    };
    let output = Tensor { shape, element, offset: 0 };
    Ok(Step { work, input, output, layer: index, last_layer: index, ..Step::EMPTY })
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
