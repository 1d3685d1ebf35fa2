//! Activations, fused into another operator or alone.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Activation, Element, Layer, Op};

use super::view::{Value, View};
use super::{Lowering, Operator, Result};
use crate::import::Fault;
use crate::import::builder::Weights;
use crate::network::rescale;

/// The activation that an operator's options ask for.
pub fn fused(operator: &Operator) -> Result<Option<Activation>> {
    match operator.option("activation", 0i8)? {
        0 => Ok(None),
        1 => Ok(Some(Activation::Relu)),
        2 => Ok(Some(Activation::Relu1)),
        3 => Ok(Some(Activation::Relu6)),
        _ => Err(Fault::unsupported("has a fused activation that is not a ReLU")),
    }
}

/// The function of an operator that is only an activation.
pub fn standalone(operator: &Operator) -> Result<Option<Activation>> {
    Ok(match operator.name {
        "RELU" => Some(Activation::Relu),
        "RELU6" => Some(Activation::Relu6),
        "RELU_N1_TO_1" => Some(Activation::Relu1),
        "LEAKY_RELU" => Some(Activation::LeakyRelu(finite(operator, "alpha")?)),
        "TANH" => Some(Activation::Tanh),
        "LOGISTIC" => Some(Activation::Sigmoid),
        "HARD_SWISH" => Some(Activation::HardSwish),
        _ => None,
    })
}

pub fn finite(operator: &Operator, option: &str) -> Result<f32> {
    let value: f32 = operator.option(option, 0.0)?;
    value.is_finite().then_some(value).ok_or_else(|| Fault::damaged("an option is not finite"))
}

impl Lowering<'_> {
    pub(super) fn activation(&mut self, operator: &Operator) -> Result<Value> {
        let input = operator.input(0)?;
        let activation = standalone(operator)?.expect("its rule was chosen by this");
        let view = self.view(input)?;
        let source = self.operand(input, self.present_shape(&view))?;
        let from = self.builder.tensors[source].quantisation;
        let to = self.result(operator)?.quantisation()?;
        let layer = Layer::new(Op::Activation(activation));
        let tensor = match activation {
            // TensorFlow Lite Micro's ReLU6 only clamps, even if its result has another scale.
            Activation::Relu6 => self.builder.follow(layer.op, source)?,
            Activation::HardSwish if self.builder.element == Element::I8 => {
                let table = Weights { values: hard_swish(from, to)?, ..Weights::default() };
                self.builder.push(Layer::new(Op::Lookup), source, to, [table])?
            }
            _ if from != to => self.compute(operator, layer.unfused(), source)?,
            _ => self.compute(operator, layer, source)?,
        };
        Ok(View::of(tensor, view.dims))
    }
}

/// TensorFlow Lite Micro's hard swish of each byte. It works in 16 bits, so it is sometimes a step
/// from the rounded curve.
fn hard_swish(input: Quantisation, output: Quantisation) -> Result<Vec<f32>> {
    let saturate = |x: i64| x.clamp(i16::MIN.into(), i16::MAX.into());
    let times = |x: i64, q15: i64| (x * q15 + (1 << 14)) >> 15;
    // As gemmlowp rounds an int16, whose mask overflows from a shift of 16 on.
    let shift_right = |x: i64, shift: i32| {
        let mask = i64::from(((1i64 << shift) - 1) as i16);
        (x >> shift) + i64::from(x & mask > (mask >> 1) + i64::from(x < 0))
    };
    let factor_to = |scale: f32| {
        let (multiplier, exponent) = rescale::split((input.scale / 128.0 / scale).into());
        (saturate((i64::from(multiplier) + (1 << 15)) >> 16), exponent)
    };
    let (to_output, output_exponent) = factor_to(output.scale);
    let (to_gate, gate_exponent) = factor_to(3.0 / 32768.0);
    if output_exponent > 0 {
        return Err(Fault::unsupported("has an input scale 128 or more times its output's"));
    }
    let result = |byte: u8| {
        let x = i64::from(i32::from(byte as i8) - input.zero_point) << 7;
        // `x / 3` in Q0.15, saturated, and then `relu6(x + 3) / 6`.
        let third = match gate_exponent {
            left @ 1.. => saturate(times(saturate(x << (left - 1)), to_gate) << 1),
            right => shift_right(times(x, to_gate), -right),
        };
        let gate = (third + (1 << 15)) >> 1;
        let steps = shift_right(gate * times(x, to_output) / (1 << 15), -output_exponent);
        (steps + i64::from(output.zero_point)).clamp(-128, 127) as f32
    };
    Ok((0..=255).map(result).collect())
}
