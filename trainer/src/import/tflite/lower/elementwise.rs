//! Arithmetic, conversions and softmax.

use std::collections::BTreeSet;

use motenet_core::model::{Element, Layer, Op};
use motenet_core::ops::Addition;

use super::activation::{finite, fused};
use super::view::{Value, View, shape_of};
use super::{Fault, Lowering, Operator, Result, count};
use crate::network::rescale;

impl Lowering<'_> {
    /// Adds a layer without weights that has the quantisation of the operator's result.
    pub(super) fn compute(&mut self, op: &Operator, layer: Layer, source: usize) -> Result<usize> {
        self.builder.push(layer, source, self.result(op)?.quantisation()?, [])
    }

    /// An operator's result: `tensor`, then the activation that its options fuse into it.
    pub(super) fn fuse(&mut self, op: &Operator, tensor: usize, dims: Vec<usize>) -> Result<Value> {
        let shape = self.builder.tensors[tensor].shape;
        let result = self.result(op)?;
        if shape.values() != count(&dims) {
            return Err(Fault::unsupported("has operands whose shapes motenet cannot line up"));
        }
        let mut tensor = self.builder.relabel(tensor, shape, result.quantisation()?)?;
        if let Some(activation) = fused(op)? {
            tensor = self.builder.follow(Op::Activation(activation), tensor)?;
        }
        Ok(View::of(tensor, dims))
    }

    pub(super) fn softmax(&mut self, operator: &Operator) -> Result<Value> {
        let input = operator.input(0)?;
        let dims = self.view(input)?.dims;
        let source = self.operand(input, shape_of(&dims))?;
        let layer = Layer::new(Op::Softmax { beta: finite(operator, "beta")? });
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
        let values = |id| self.dims(id).map(|dims| count(&dims));
        if operator.name == "SUB" {
            self.stored(second).map_err(|_| Fault::unsupported("subtracts a computed tensor"))?;
        } else if values(first)? < values(second)? || self.stored(first).is_ok() {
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
        self.fuse(operator, tensor, broadcast([first_dims, second_dims]))
    }

    /// A subtraction becomes the addition of the negated constant. Ties round upwards, so for a rare
    /// few scales that is not the same.
    fn check_mirror(&self, operator: &Operator) -> Result<()> {
        let constant = self.stored(operator.input(1)?)?;
        let from = self.quantisation(operator.input(0)?)?;
        let by = constant.quantisation()?;
        let addition = rescale::add(from, by, self.result(operator)?.quantisation()?);
        // Gives each operand's term as the addition rounds it.
        let terms = Addition { sum: rescale::factor(1.0), ..addition };
        let values: BTreeSet<_> = constant.numbers()?.iter().map(|&value| value as i32).collect();
        let subtract = |x, y| addition.sum.apply(terms.apply(x, 0) - terms.apply(0, y));
        let inputs = -128 - from.zero_point..128 - from.zero_point;
        let differs = |y: i32| inputs.clone().any(|x| subtract(x, y) != addition.apply(x, -y));
        if values.iter().any(|value| differs(value - by.zero_point)) {
            return Err(Fault::unsupported("has scales that motenet would round otherwise"));
        }
        Ok(())
    }
}

fn broadcast(mut both: [Vec<usize>; 2]) -> Vec<usize> {
    both.sort_by_key(Vec::len);
    let [short, mut long] = both;
    long.iter_mut().rev().zip(short.iter().rev()).for_each(|(a, &b)| *a = b.max(*a));
    long
}
