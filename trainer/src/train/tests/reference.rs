//! A training step's forward pass in plain f64 loops, sharing no code with the fast one.

use motenet_core::model::{Activation, Op, Shape, Window};

use crate::network::Graph;

/// Each layer's weights and then its biases, in plain order.
pub type Parameters = Vec<Vec<f64>>;

/// The output for a batch. Batch norm uses the batch's statistics.
pub fn forward(graph: &Graph, parameters: &Parameters, input: &[f64]) -> Vec<f64> {
    let (model, shapes) = (graph.model(), graph.shapes());
    let mut tensors = vec![input.to_vec()];
    for (index, (layer, held)) in model.layers.iter().zip(parameters).enumerate() {
        let source = model.source(index);
        let (x, from, to) = (&tensors[source], shapes[source], shapes[index + 1]);
        let (weights, biases) = held.split_at(held.len().saturating_sub(to.channels));
        let statistics: Vec<_> = (0..from.channels).map(|c| moments(x, c, from.channels)).collect();
        let value = |at: usize| {
            let (sample, position, c) =
                (at / to.values(), at / to.channels % to.positions(), at % to.channels);
            let own = &x[sample * from.values()..][..from.values()];
            let weigh = |(row, value): (usize, f64)| value * weights[row * to.channels + c];
            let taps = |window| taps(window, from, position / to.width, position % to.width);
            let pooled = |window| taps(window).into_iter().map(|(_, at)| own[at + c]);
            match layer.op {
                Op::Dense { .. } => {
                    biases[c] + own.iter().copied().enumerate().map(weigh).sum::<f64>()
                }
                Op::Conv { window, .. } => {
                    let rows = taps(window).into_iter().flat_map(|(tap, at)| {
                        (0..from.channels).map(move |k| (tap * from.channels + k, own[at + k]))
                    });
                    biases[c] + rows.map(weigh).sum::<f64>()
                }
                Op::Depthwise { multiplier, window } => {
                    let rows =
                        taps(window).into_iter().map(|(tap, at)| (tap, own[at + c / multiplier]));
                    biases[c] + rows.map(weigh).sum::<f64>()
                }
                Op::MaxPool { window } => pooled(window).fold(f64::MIN, f64::max),
                Op::AveragePool { window } => {
                    pooled(window).sum::<f64>() / pooled(window).len() as f64
                }
                Op::Mean { .. } => moments(own, c, from.channels).0,
                Op::Add { with } => x[at] + tensors[with][at],
                Op::BatchNorm => {
                    let (mean, variance) = statistics[c];
                    (x[at] - mean) / (variance + 1e-5).sqrt() * weights[c] + biases[c]
                }
                Op::Activation(Activation::Relu) => x[at].max(0.0),
                Op::Activation(Activation::Relu6) => x[at].clamp(0.0, 6.0),
                Op::Activation(Activation::Relu1) => x[at].clamp(-1.0, 1.0),
                Op::Activation(Activation::LeakyRelu(slope)) => x[at].max(x[at] * f64::from(slope)),
                Op::Activation(Activation::Tanh) => x[at].tanh(),
                Op::Activation(Activation::Sigmoid) => 1.0 / (1.0 + (-x[at]).exp()),
                Op::Activation(Activation::HardSwish) => {
                    x[at] * (x[at] / 6.0 + 0.5).clamp(0.0, 1.0)
                }
                Op::Reshape { .. } => x[at],
                op => unimplemented!("{op:?}"),
            }
        };
        let output = (0..x.len() / from.values() * to.values()).map(value).collect();
        tensors.push(output);
    }
    tensors.pop().unwrap()
}

/// The mean and variance of one channel.
fn moments(values: &[f64], channel: usize, channels: usize) -> (f64, f64) {
    let values = values.iter().skip(channel).step_by(channels);
    let count = values.len() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, values.map(|value| (value - mean).powi(2)).sum::<f64>() / count)
}

/// The number and input offset of each tap that falls inside the input.
fn taps(window: Window, input: Shape, row: usize, column: usize) -> Vec<(usize, usize)> {
    let geometry = window.over(input).unwrap();
    let tap = |tap: usize| {
        let y = row * window.stride[0] + tap / window.size[1] * window.dilation[0];
        let x = column * window.stride[1] + tap % window.size[1] * window.dilation[1];
        let (y, x) =
            (y.checked_sub(geometry.rows.before)?, x.checked_sub(geometry.columns.before)?);
        (y < input.height && x < input.width).then(|| (tap, (y * input.width + x) * input.channels))
    };
    (0..window.size[0] * window.size[1]).filter_map(tap).collect()
}
