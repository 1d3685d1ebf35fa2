//! Operators that work value by value, and softmax.

use std::collections::BTreeSet;

use motenet_core::file::parameters::Addition;
use motenet_core::model::{Activation, Element, Layer, Op};

use super::view::{Value, View, count, shape_of};
use super::{Lowering, Operator, Result};
use crate::import::Fault;
use crate::import::builder::Weights;
use crate::network::rescale;

/// The activation that field `field` of an operator's options asks for.
pub fn fused(operator: &Operator, field: usize) -> Result<Option<Activation>> {
    match operator.option(field, 0i8)? {
        0 => Ok(None),
        1 => Ok(Some(Activation::Relu)),
        2 => Ok(Some(Activation::Relu1)),
        3 => Ok(Some(Activation::Relu6)),
        _ => Err(Fault::unsupported("has a fused activation that is not a ReLU")),
    }
}

/// The function of an operator that is only an activation.
pub fn standalone(operator: &Operator) -> Result<Activation> {
    Ok(match operator.name {
        "RELU" => Activation::Relu,
        "RELU6" => Activation::Relu6,
        "RELU_N1_TO_1" => Activation::Relu1,
        "LEAKY_RELU" => Activation::LeakyRelu(finite(operator.option(0, 0.0)?)?),
        "TANH" => Activation::Tanh,
        _ => Activation::Sigmoid,
    })
}

fn finite(option: f32) -> Result<f32> {
    Some(option).filter(|x| x.is_finite()).ok_or_else(|| Fault::damaged("an option is not finite"))
}

impl Lowering<'_> {
    /// Adds a layer without weights that has the quantisation of the operator's result.
    pub(super) fn compute(
        &mut self,
        operator: &Operator,
        layer: Layer,
        source: usize,
    ) -> Result<usize> {
        let quantisation = self.result(operator)?.quantisation()?;
        self.builder.push(layer, source, quantisation, Weights::default())
    }

    /// An operator's result: `tensor`, then the fused activation in field `field` of its options.
    pub(super) fn activated(
        &mut self,
        operator: &Operator,
        field: usize,
        tensor: usize,
        dims: Vec<usize>,
    ) -> Result<Value> {
        let (shape, result) = (self.builder.tensors[tensor].shape, self.result(operator)?);
        if shape.values() != count(&dims) {
            return Err(Fault::unsupported("has operands whose shapes motenet cannot line up"));
        }
        let mut tensor = self.builder.relabel(tensor, shape, result.quantisation()?)?;
        if let Some(activation) = fused(operator, field)? {
            tensor = self.builder.follow(Op::Activation(activation), tensor)?;
        }
        Ok(View::of(tensor, dims))
    }

    pub(super) fn activation(&mut self, operator: &Operator) -> Result<Value> {
        let (input, activation) = (operator.input(0)?, standalone(operator)?);
        let view = self.view(input)?;
        let source = self.operand(input, self.present_shape(&view))?;
        let rescales =
            self.builder.tensors[source].quantisation != self.result(operator)?.quantisation()?;
        let layer = Layer::new(Op::Activation(activation));
        let tensor = match activation {
            // TensorFlow Lite Micro's ReLU6 only clamps, even if its result has another scale.
            Activation::Relu6 => self.builder.follow(layer.op, source)?,
            _ if rescales => self.compute(operator, layer.unfused(), source)?,
            _ => self.compute(operator, layer, source)?,
        };
        Ok(View::of(tensor, view.dims))
    }

    pub(super) fn softmax(&mut self, operator: &Operator) -> Result<Value> {
        let input = operator.input(0)?;
        let dims = self.view(input)?.dims;
        let source = self.operand(input, shape_of(&dims))?;
        let layer = Layer::new(Op::Softmax { beta: finite(operator.option(0, 0.0)?)? });
        Ok(View::of(self.compute(operator, layer, source)?, dims))
    }

    pub(super) fn convert(&mut self, operator: &Operator) -> Result<Value> {
        let (input, result) = (operator.input(0)?, self.result(operator)?);
        if let (stored @ Value::Stored(_), "DEQUANTIZE") = (self.value(input)?, operator.name) {
            return Ok(stored.clone());
        }
        let to = match result.element() {
            _ if self.builder.element == Element::F32 => Err("quantises in a float model".into()),
            element => element.ok_or_else(|| format!("converts to {}", result.kind)),
        };
        let layer = Layer::new(Op::Convert { to: to.map_err(Fault::Unsupported)? });
        let view = self.view(input)?;
        let source = self.shaped(input, self.present_shape(&view))?;
        Ok(View::of(self.compute(operator, layer, source)?, view.dims))
    }

    pub(super) fn arithmetic(&mut self, operator: &Operator) -> Result<Value> {
        let (mut first, mut second) = (operator.input(0)?, operator.input(1)?);
        if operator.name == "SUB" {
            self.stored(second).map_err(|_| Fault::unsupported("subtracts a computed tensor"))?;
        } else if count(&self.dims(first)?) < count(&self.dims(second)?)
            || self.stored(first).is_ok()
        {
            // The larger, computed operand goes first, so that the result can take its place.
            (first, second) = (second, first);
        }
        let (first_dims, second_dims) = (self.dims(first)?, self.dims(second)?);
        let source = self.operand(first, shape_of(&first_dims))?;
        let with = match operator.name {
            "SUB" => self.constant(second, shape_of(&second_dims), true)?,
            _ => self.operand(second, shape_of(&second_dims))?,
        };
        if operator.name == "SUB" && self.builder.element == Element::I8 {
            self.check_mirror(operator)?;
        }
        let op = if operator.name == "MUL" { Op::Multiply { with } } else { Op::Add { with } };
        let tensor = self.compute(operator, Layer::new(op), source)?;
        self.activated(operator, 0, tensor, broadcast(first_dims, second_dims))
    }

    /// A subtraction becomes the addition of the negated constant. Ties round upwards, so for a rare
    /// few scales that is not the same.
    fn check_mirror(&self, operator: &Operator) -> Result<()> {
        let constant = self.stored(operator.input(1)?)?;
        let (from, by) =
            (self.graph.tensors[operator.input(0)?].quantisation()?, constant.quantisation()?);
        let addition = rescale::add(from, by, self.result(operator)?.quantisation()?);
        // Gives each operand's term as the addition rounds it.
        let terms = Addition { sum: rescale::factor(1.0), ..addition };
        let values: BTreeSet<_> = constant.numbers()?.iter().map(|&value| value as i32).collect();
        let same = values.iter().map(|value| value - by.zero_point).all(|y| {
            (-128..128).map(|x| x - from.zero_point).all(|x| {
                addition.sum.apply(terms.apply(x, 0) - terms.apply(0, y)) == addition.apply(x, -y)
            })
        });
        same.then_some(())
            .ok_or_else(|| Fault::unsupported("has scales that motenet would round otherwise"))
    }
}

fn broadcast(first: Vec<usize>, second: Vec<usize>) -> Vec<usize> {
    let (mut long, short) =
        if first.len() < second.len() { (second, first) } else { (first, second) };
    long.iter_mut()
        .rev()
        .zip(short.iter().rev())
        .for_each(|(size, &other)| *size = other.max(*size));
    long
}
