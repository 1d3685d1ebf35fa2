//! Constant folding of the shape arithmetic that a dynamic batch leaves in a file.

use super::view::{Value, axis};
use super::{Fault, Lowering, MAX_RANK, Operator, Result};

/// Enough for a before and an after on each axis.
const MAX_SIZES: usize = 2 * MAX_RANK;

/// Whether an operator with an integer result can be folded.
pub fn folds(name: &str) -> bool {
    const JOINS: [&str; 6] = ["PACK", "CONCATENATION", "RESHAPE", "EXPAND_DIMS", "SQUEEZE", "CAST"];
    JOINS.contains(&name)
        || matches!(name, "SHAPE" | "STRIDED_SLICE" | "GATHER" | "REDUCE_PROD" | "MUL")
}

impl Lowering<'_> {
    /// A short list of integers that is known at import.
    pub(super) fn sizes(&self, id: usize) -> Result<Vec<i64>> {
        match self.value(id)? {
            Value::Sizes(sizes) => Ok(sizes.clone()),
            _ => short(self.stored(id)?.numbers()?.iter().map(|&n| n as i32 as i64).collect()),
        }
    }

    pub(super) fn glue(&mut self, operator: &Operator) -> Result<Value> {
        let input = |position| self.sizes(operator.input(position)?);
        let sizes = match operator.name {
            "SHAPE" => self.dims(operator.input(0)?)?.iter().map(|&size| size as i64).collect(),
            "STRIDED_SLICE" => slice(operator, &input(0)?, [input(1)?, input(2)?, input(3)?])?,
            "GATHER" => {
                let sizes = input(0)?;
                let pick = |&index| Ok(sizes[axis(index, sizes.len())?]);
                input(1)?.iter().map(pick).collect::<Result<_>>()?
            }
            "REDUCE_PROD" => vec![input(0)?.into_iter().fold(1, i64::saturating_mul)],
            "MUL" => match (&input(0)?[..], &input(1)?[..]) {
                (&[factor], sizes) | (sizes, &[factor]) => {
                    sizes.iter().map(|size| size.saturating_mul(factor)).collect()
                }
                _ => return Err(Fault::unsupported("multiplies two lists of sizes")),
            },
            "PACK" | "CONCATENATION" => {
                (0..operator.inputs.len()).map(input).collect::<Result<Vec<_>>>()?.concat()
            }
            _ => input(0)?,
        };
        Ok(Value::Sizes(short(sizes)?))
    }
}

fn short(sizes: Vec<i64>) -> Result<Vec<i64>> {
    let fits = sizes.len() <= MAX_SIZES;
    fits.then_some(sizes).ok_or_else(|| Fault::unsupported("works on integers that are not sizes"))
}

fn slice(operator: &Operator, sizes: &[i64], bounds: [Vec<i64>; 3]) -> Result<Vec<i64>> {
    let mask = |field| Ok::<_, Fault>(operator.option(field, 0i32)? & 1 == 1);
    let [&[start], &[end], &[1]] = bounds.each_ref().map(Vec::as_slice) else {
        return Err(Fault::unsupported("takes more than a plain range of sizes"));
    };
    if mask("shrink_axis_mask")? {
        return Ok(vec![sizes[axis(start, sizes.len())?]]);
    }
    let len = sizes.len() as i64;
    let place = |index: i64| if index < 0 { index + len } else { index }.clamp(0, len) as usize;
    let start = if mask("begin_mask")? { 0 } else { place(start) };
    let end = if mask("end_mask")? { sizes.len() } else { place(end) };
    Ok(sizes.get(start..end).unwrap_or_default().to_vec())
}
