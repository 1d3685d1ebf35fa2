//! Activations, fused into another operator or alone.

use motenet_core::model::{Activation, Layer, Op};

use super::view::{Value, View};
use super::{Lowering, Operator, Result};
use crate::import::Fault;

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
}
