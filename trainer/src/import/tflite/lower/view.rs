//! What each of the file's tensors has become, and how an operator reads it.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Element, Layer, Op, Shape};

use super::{Fault, Lowering, Result, Tensor, count};
use crate::import::builder::Weights;

#[derive(Clone)]
pub enum Value {
    /// The constant in this tensor of the file.
    Stored(usize),
    /// Sizes, worked out at import.
    Sizes(Vec<i64>),
    Computed(View),
}

/// One of the network's tensors, as the file sees it.
#[derive(Clone)]
pub struct View {
    pub tensor: usize,
    /// The sizes that the file gives it, margins included.
    pub dims: Vec<usize>,
    pub margins: Option<Margins>,
}

/// Zeros that are yet to be put around a tensor. Arrays are `[height, width, channels]`.
#[derive(Clone, Copy)]
pub struct Margins {
    pub inner: Shape,
    pub before: [usize; 3],
    pub after: [usize; 3],
}

impl View {
    pub fn of(tensor: usize, dims: Vec<usize>) -> Value {
        Value::Computed(Self { tensor, dims, margins: None })
    }
}

/// The last axis is the channels, the one before it the width, and all others the height.
pub fn shape_of(dims: &[usize]) -> Shape {
    match dims {
        [] => Shape::vector(1),
        &[channels] => Shape::vector(channels),
        [rest @ .., width, channels] => Shape::image(count(rest), *width, *channels),
    }
}

/// The position of an axis, which counts from the end if it is negative.
pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    let position = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok();
    position.filter(|&axis| axis < rank).ok_or_else(|| Fault::damaged("an axis is out of range"))
}

pub fn size(size: impl Into<i64>) -> Result<usize> {
    let size = u32::try_from(size.into()).map_err(|_| Fault::damaged("a size is out of range"))?;
    Ok(size as usize)
}

impl<'a> Lowering<'a> {
    pub(super) fn value(&self, id: usize) -> Result<&Value> {
        self.values[id].as_ref().ok_or(Fault::Inherited)
    }

    pub(super) fn view(&self, id: usize) -> Result<View> {
        match self.value(id)? {
            Value::Computed(view) => Ok(view.clone()),
            _ => Err(Fault::unsupported("works on a constant")),
        }
    }

    pub(super) fn stored(&self, id: usize) -> Result<&'a Tensor<'a>> {
        match *self.value(id)? {
            Value::Stored(id) => Ok(&self.graph.tensors[id]),
            _ => Err(Fault::unsupported("needs a constant where it has a computed tensor")),
        }
    }

    pub(super) fn dims(&self, id: usize) -> Result<Vec<usize>> {
        Ok(match self.value(id)? {
            Value::Computed(view) => view.dims.clone(),
            &Value::Stored(id) => self.graph.tensors[id].dims.clone(),
            Value::Sizes(sizes) => vec![sizes.len()],
        })
    }

    /// The shape that a computed tensor can be read in without a reshape.
    pub(super) fn present_shape(&self, view: &View) -> Shape {
        view.margins.map_or(self.builder.tensors[view.tensor].shape, |_| shape_of(&view.dims))
    }

    /// A tensor of the network that holds the file's tensor `id` in this shape, of any type.
    pub(super) fn shaped(&mut self, id: usize, shape: Shape) -> Result<usize> {
        let quantisation = self.quantisation(id)?;
        let View { mut tensor, dims, margins } = self.view(id)?;
        if let Some(Margins { inner, before, after }) = margins {
            let inner = self.builder.relabel(tensor, inner, quantisation)?;
            tensor = self.builder.follow(Op::Pad { before, after }, inner)?;
            self.values[id] = Some(View::of(tensor, dims));
        }
        self.builder.relabel(tensor, shape, quantisation)
    }

    /// The same, for an operator that computes with it. Constants become layers.
    pub(super) fn operand(&mut self, id: usize, shape: Shape) -> Result<usize> {
        if let Value::Stored(_) = self.value(id)? {
            return self.constant(id, shape, false);
        }
        let tensor = self.shaped(id, shape)?;
        self.check_element(tensor)
    }

    pub(super) fn check_element(&self, tensor: usize) -> Result<usize> {
        match self.builder.tensors[tensor].element {
            element if element == self.builder.element => Ok(tensor),
            element => Err(Fault::unsupported(format!("reads {}", element.name()))),
        }
    }

    /// A constant's real values.
    pub(super) fn reals(&self, id: usize) -> Result<Vec<f64>> {
        let tensor = self.stored(id)?;
        let Quantisation { scale, zero_point } = tensor.quantisation()?;
        let real = |number| (number - f64::from(zero_point)) * f64::from(scale);
        Ok(tensor.numbers()?.into_iter().map(real).collect())
    }

    pub(super) fn constant(&mut self, id: usize, shape: Shape, negate: bool) -> Result<usize> {
        let tensor = self.stored(id)?;
        let mut quantisation = tensor.quantisation()?;
        let (mut numbers, mirror) = match (self.builder.element, tensor.kind) {
            (Element::F32, _) => (self.reals(id)?, 0.0),
            // Mirrored about -1/2, the int8 range maps onto itself.
            (_, "int8") => (tensor.numbers()?, -1.0),
            (_, kind) => return Err(Fault::unsupported(format!("has a constant of {kind}"))),
        };
        if numbers.len() != shape.values() {
            return Err(Fault::damaged("a constant has the wrong size"));
        }
        if negate {
            quantisation.zero_point = mirror as i32 - quantisation.zero_point;
            numbers.iter_mut().for_each(|number| *number = mirror - *number);
        }
        let values = numbers.iter().map(|&number| number as f32).collect();
        let weights = Weights { values, ..Weights::default() };
        let previous = self.builder.tensors.len() - 1;
        self.builder.push(Layer::new(Op::Constant { shape }), previous, quantisation, [weights])
    }
}
