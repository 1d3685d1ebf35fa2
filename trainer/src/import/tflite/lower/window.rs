//! Pools and means, and the windows that pools share with convolutions.

use motenet_core::model::{Axis, Layer, Op, Padding, Shape, Window};

use super::view::{Value, View, axis, shape_of, size};
use super::{Fault, Lowering, Operator, Result, count};

/// Reads the padding and strides.
pub fn window(operator: &Operator, size: [usize; 2]) -> Result<Window> {
    let is_same = operator.option("padding", 0i8)? == 0;
    let padding = if is_same { Padding::Same } else { Padding::Valid };
    Ok(Window { stride: pair(operator, "stride", 0)?, padding, ..Window::new(size) })
}

/// Reads the options `NAME_h` and `NAME_w`.
pub fn pair(operator: &Operator, name: &str, default: i32) -> Result<[usize; 2]> {
    let read = |axis| size(operator.option(&format!("{name}_{axis}"), default)?);
    Ok([read("h")?, read("w")?])
}

/// The shape of an input that a window slides over.
pub fn picture(view: &View) -> Result<Shape> {
    match view.dims[..] {
        [1, height, width, channels] => Ok(Shape::image(height, width, channels)),
        _ => Err(Fault::unsupported("needs an input with four axes and a batch of 1")),
    }
}

/// A window over a single column, transposed to run along a row of the same values. Kernels are
/// faster that way, and a 1-D convolution can then take in the pool after it.
pub fn along_a_row(input: Shape, window: Window) -> (Shape, Window) {
    let swap = |[down, across]: [usize; 2]| [across, down];
    let padding = match window.padding {
        _ if input.width > 1 || window.size[1] != 1 => return (input, window),
        Padding::Explicit { before: before @ [_, 0], after: after @ [_, 0] } => {
            Padding::Explicit { before: swap(before), after: swap(after) }
        }
        Padding::Explicit { .. } => return (input, window),
        padding => padding,
    };
    let [size, stride, dilation] = [window.size, window.stride, window.dilation].map(swap);
    (Shape::signal(input.height, input.channels), Window { size, stride, dilation, padding })
}

/// The file's sizes for the result of a window that is known to fit.
pub fn output_dims(input: Shape, window: Window, channels: usize) -> Vec<usize> {
    let output = window.over(input).map_or(input, |geometry| geometry.output(channels));
    vec![1, output.height, output.width, channels]
}

impl Lowering<'_> {
    pub(super) fn pool(&mut self, operator: &Operator) -> Result<Value> {
        let input = operator.input(0)?;
        let shape = picture(&self.view(input)?)?;
        let given = window(operator, pair(operator, "filter", 0)?)?;
        let (as_row, window) = along_a_row(shape, given);
        let source = self.operand(input, as_row)?;
        let is_max = operator.name == "MAX_POOL_2D";
        let op = if is_max { Op::MaxPool { window } } else { Op::AveragePool { window } };
        let tensor = self.builder.follow(op, source)?;
        self.fuse(operator, tensor, output_dims(shape, given, shape.channels))
    }

    pub(super) fn reduce(&mut self, operator: &Operator) -> Result<Value> {
        let input = operator.input(0)?;
        let view @ View { dims, .. } = &self.view(input)?;
        let axes = self.sizes(operator.input(1)?)?.into_iter().map(|at| axis(at, dims.len()));
        let axes = axes.collect::<Result<Vec<_>>>()?;
        let start = axes.iter().copied().min().unwrap_or(0);
        let end = axes.iter().map(|last| last + 1).max().unwrap_or(0);
        if (start..end).any(|at| dims[at] > 1 && !axes.contains(&at)) {
            return Err(Fault::unsupported("reduces axes that are not next to each other"));
        }

        let stacked = shape_of(&[&dims[..start], &dims[start..end], &dims[end..]].map(count));
        let (present, global) = (self.present_shape(view), stacked.height == 1);
        let shape = if global && present.channels == stacked.channels { present } else { stacked };
        let source = self.operand(input, shape)?;
        let tensor = if operator.name == "MEAN" {
            let op = Op::Mean { axis: (!global).then_some(Axis::Width) };
            self.compute(operator, Layer::new(op), source)?
        } else {
            let window = Window::new([if global { shape.height } else { 1 }, shape.width]);
            self.builder.follow(Op::MaxPool { window }, source)?
        };

        let keeps_axes = operator.option("keep_dims", false)?;
        let left = |at| if axes.contains(&at) { keeps_axes.then_some(1) } else { Some(dims[at]) };
        Ok(View::of(tensor, (0..dims.len()).filter_map(left).collect()))
    }
}
