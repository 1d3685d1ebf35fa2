//! Operators that rearrange values: reshape, pad and concatenation.

use motenet_core::model::{Axis, MAX_VALUES, Op, Shape};
use planus::Vector;

use super::view::{Margins, Value, View, axis, shape_of, size};
use super::{Fault, Lowering, MAX_RANK, Operator, Result, at_most, count};

impl Lowering<'_> {
    pub(super) fn reshape(&mut self, operator: &Operator) -> Result<Value> {
        let input = operator.input(0)?;
        let view = self.view(input)?;
        let dims = self.reshaped(operator, view.dims.clone())?;
        if count(&dims) != count(&view.dims) || dims.len() > MAX_RANK {
            return Err(Fault::damaged("a reshape changes the number of values"));
        }
        if view.margins.is_none() || shape_of(&dims) == shape_of(&view.dims) {
            return Ok(Value::Computed(View { dims, ..view }));
        }
        Ok(View::of(self.shaped(input, shape_of(&view.dims))?, dims))
    }

    fn reshaped(&self, operator: &Operator, mut dims: Vec<usize>) -> Result<Vec<usize>> {
        let listed = |option| -> Result<Vec<i64>> {
            let list = operator.option::<Vector<i32>>(option, Vector::new_empty())?;
            Ok(list.iter().take(MAX_RANK + 1).map(i64::from).collect())
        };
        match operator.name {
            "EXPAND_DIMS" => {
                let position = self.sizes(operator.input(1)?)?.first().copied().unwrap_or(0);
                dims.insert(axis(position, dims.len() + 1)?, 1);
                Ok(dims)
            }
            "SQUEEZE" => {
                let axes = listed("squeeze_dims")?.into_iter().map(|at| axis(at, dims.len()));
                let axes = axes.collect::<Result<Vec<_>>>()?;
                let stays = |at: &usize| dims[*at] != 1 || !(axes.is_empty() || axes.contains(at));
                Ok((0..dims.len()).filter(stays).map(|at| dims[at]).collect())
            }
            _ => {
                let given = operator.optional(1).map(|id| self.sizes(id));
                let sizes = given.unwrap_or_else(|| listed("new_shape"))?;
                if sizes.is_empty() {
                    return Ok(self.result(operator)?.dims.clone());
                }
                let known = sizes.iter().filter(|&&s| s != -1).map(|&s| size(s));
                let rest = count(&dims) / count(&known.collect::<Result<Vec<_>>>()?).max(1);
                Ok(sizes.iter().map(|&s| if s == -1 { rest } else { s as usize }).collect())
            }
        }
    }

    pub(super) fn pad(&mut self, operator: &Operator) -> Result<Value> {
        let view = self.view(operator.input(0)?)?;
        padded(view, &self.pairs(operator.input(1)?)?).map(Value::Computed)
    }

    /// A list of `[before, after]`.
    pub(super) fn pairs(&self, id: usize) -> Result<Vec<[usize; 2]>> {
        let pair = |&[before, after]: &[i64; 2]| Ok([size(before)?, size(after)?]);
        self.sizes(id)?.as_chunks().0.iter().map(pair).collect()
    }

    pub(super) fn concatenate(&mut self, operator: &Operator) -> Result<Value> {
        let quantisation = self.result(operator)?.quantisation()?;
        let mut dims = self.dims(operator.input(0)?)?;
        let along = axis(operator.option("axis", 0i32)?.into(), dims.len())?;
        let axis = if along + 1 == dims.len() { Axis::Channels } else { Axis::Width };
        let (mut joined, mut length) = (None, 0);
        for position in 0..operator.inputs.len() {
            let id = operator.input(position)?;
            let part = self.dims(id)?;
            if part.len() != dims.len() {
                return Err(Fault::damaged("a concatenation joins tensors of different ranks"));
            }
            let shape = match axis {
                Axis::Channels => shape_of(&part),
                _ => Shape::image(count(&part[..along]), part[along], count(&part[along + 1..])),
            };
            // TensorFlow Lite Micro copies the bytes, whatever their scale.
            let with = self.operand(id, shape)?;
            let with = self.builder.relabel(with, shape, quantisation)?;
            let append = |start| self.builder.follow(Op::Concat { with, axis }, start);
            joined = Some(joined.map_or(Ok(with), append)?);
            length += part[along];
        }
        dims[along] = length;
        self.fuse(operator, joined.ok_or(Fault::Inherited)?, dims)
    }
}

/// Adds `[before, after]` on each axis to a view's margins.
pub fn padded(mut view: View, amounts: &[[usize; 2]]) -> Result<View> {
    let rank = view.dims.len();
    if amounts.len() != rank {
        return Err(Fault::damaged("a pad has the wrong number of sizes"));
    }
    let outer = rank.saturating_sub(3);
    if count(&view.dims[..outer]) != 1 || amounts[..outer].iter().any(|&pair| pair != [0, 0]) {
        return Err(Fault::unsupported("pads more than the last three axes"));
    }
    let inner = shape_of(&view.dims);
    let margins = view.margins.get_or_insert(Margins { inner, before: [0; 3], after: [0; 3] });
    for (at, &[before, after]) in amounts.iter().enumerate().skip(outer) {
        margins.before[at + 3 - rank] += before;
        margins.after[at + 3 - rank] += after;
        view.dims[at] += before + after;
    }
    at_most(MAX_VALUES, count(&view.dims), "values in its result")?;
    Ok(view)
}
