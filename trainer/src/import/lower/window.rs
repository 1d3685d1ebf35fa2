//! Pools and means, and the windows that pools share with convolutions.

use motenet_core::model::{Axis, Layer, Op, Padding, Shape, Window};

use super::view::{Value, View, axis, count, shape_of, size};
use super::{Lowering, Operator, Result};
use crate::import::Fault;

/// Reads the padding and strides, which are the first options of every operator with a window.
pub fn window(operator: &Operator, size: [usize; 2]) -> Result<Window> {
    let padding = if operator.option(0, 0i8)? == 0 { Padding::Same } else { Padding::Valid };
    Ok(Window { stride: pair(operator, 1, 0)?, padding, ..Window::new(size) })
}

/// Reads two options that give a width and then a height, as `[height, width]`.
pub fn pair(operator: &Operator, field: usize, default: i32) -> Result<[usize; 2]> {
    Ok([size(operator.option(field + 1, default)?)?, size(operator.option(field, default)?)?])
}

/// The shape of an input that a window slides over.
pub fn picture(view: &View) -> Result<Shape> {
    match view.dims[..] {
        [1, height, width, channels] => Ok(Shape::image(height, width, channels)),
        _ => Err(Fault::unsupported("needs an input with four axes and a batch of 1")),
    }
}

impl Lowering<'_> {
    pub(super) fn pool(&mut self, operator: &Operator) -> Result<Value> {
        let input = operator.input(0)?;
        let source = self.operand(input, picture(&self.view(input)?)?)?;
        let window = window(operator, pair(operator, 3, 0)?)?;
        let tensor = match operator.name {
            "MAX_POOL_2D" => self.builder.follow(Op::MaxPool { window }, source)?,
            _ => self.builder.follow(Op::AveragePool { window }, source)?,
        };
        let Shape { height, width, channels } = self.builder.tensors[tensor].shape;
        self.activated(operator, 5, tensor, vec![1, height, width, channels])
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

        let keeps_axes = operator.option(0, false)?;
        let left = |at| if axes.contains(&at) { keeps_axes.then_some(1) } else { Some(dims[at]) };
        Ok(View::of(tensor, (0..dims.len()).filter_map(left).collect()))
    }
}
