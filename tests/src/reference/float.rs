//! Float networks, worked in f64.

use motenet::network::FloatNetwork;
use motenet_core::model::{Activation, Op};

use super::grid::{Grid, sizes};

pub fn run(network: &FloatNetwork, input: &[u8]) -> Vec<u8> {
    let values = super::floats(input).into_iter().map(f64::from).collect();
    let mut tensors = vec![Grid { sizes: sizes(network.graph.model().input), values }];
    for (layer, matrices) in network.graph.model().layers.iter().zip(&network.layers) {
        let numbers = matrices.first().cloned().unwrap_or_default();
        let (op, x) = (layer.op, &tensors[layer.input.unwrap_or(tensors.len() - 1)]);
        let result = match op {
            Op::Dense { .. } | Op::Conv { .. } | Op::Depthwise { .. } | Op::BatchNorm => x
                .weighted(op, |channel, terms| {
                    let products = terms.iter().map(|&(x, at)| x * f64::from(numbers.weights[at]));
                    products.sum::<f64>() + f64::from(numbers.biases[channel])
                }),
            Op::MaxPool { .. } => x.pooled(op, largest),
            Op::AveragePool { .. } | Op::Mean { .. } => {
                x.pooled(op, |values| values.iter().sum::<f64>() / values.len() as f64)
            }
            Op::Add { with } => x.zip(&tensors[with], |a, b| a + b),
            Op::Multiply { with } => x.zip(&tensors[with], |a, b| a * b),
            Op::Constant { shape } => {
                Grid { sizes: sizes(shape), values: numbers.weights.clone() }.map(f64::from)
            }
            Op::Activation(activation) => x.map(|x| activate(activation, x)),
            Op::Softmax { beta } => x.by_position(|row| {
                let power = |x: &f64| ((x - largest(row)) * f64::from(beta)).exp();
                let sum: f64 = row.iter().map(power).sum();
                row.iter().map(|x| power(x) / sum).collect()
            }),
            Op::Concat { with, .. } => x.moved(op, &tensors[with], 0.0),
            _ => x.moved(op, x, 0.0),
        };
        tensors.push(result);
    }
    tensors[tensors.len() - 1].values.iter().flat_map(|&x| (x as f32).to_le_bytes()).collect()
}

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::MIN, f64::max)
}

pub fn activate(activation: Activation, x: f64) -> f64 {
    match activation {
        Activation::Relu => x.max(0.0),
        Activation::Relu6 => x.clamp(0.0, 6.0),
        Activation::Relu1 => x.clamp(-1.0, 1.0),
        Activation::LeakyRelu(slope) => x.max(0.0) + x.min(0.0) * f64::from(slope),
        Activation::Tanh => x.tanh(),
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::HardSwish => x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
    }
}
