//! Removes the channels that cannot affect an integer network's output. Its bytes stay the same.
//!
//! Going forwards, each channel gets the range of values that any input could give it. One with a
//! single value becomes part of its readers' biases. Going backwards, a channel lives if a living
//! one depends on it.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Axis, Layer, Model, Op, Shape};

use crate::Result;
use crate::network::{Graph, IntegerMatrix, IntegerNetwork, rescale};

/// The lowest and highest value of one channel.
type Range = [i32; 2];
const ANY: Range = [-128, 127];

/// How a layer's output channels depend on its input's.
#[derive(Clone, Copy, PartialEq)]
enum Mixing {
    /// Through weights, each on all.
    Weighted,
    /// Each on its own.
    Separate,
    /// In a way that needs them all to stay.
    Fixed,
}

fn mixing(op: Op, input: Shape) -> Mixing {
    match op {
        Op::Dense { .. } | Op::Conv { .. } => Mixing::Weighted,
        Op::Reshape { shape } if shape.channels == input.channels => Mixing::Separate,
        Op::Depthwise { multiplier: 1, .. } | Op::Activation(_) | Op::Lookup => Mixing::Separate,
        Op::MaxPool { .. } | Op::AveragePool { .. } => Mixing::Separate,
        Op::Mean { axis } if axis != Some(Axis::Channels) => Mixing::Separate,
        _ => Mixing::Fixed,
    }
}

/// Gives the number of filters and units removed.
pub fn remove_dead_channels(network: &mut IntegerNetwork) -> Result<usize> {
    let graph = &network.graph;
    let mut pruned = network.clone();
    fold_constants(&mut pruned);
    let kept = kept_channels(&pruned);

    let mut layers = graph.layers.clone();
    let mut removed = 0;
    for (index, Layer { op, .. }) in layers.iter_mut().enumerate() {
        let [inputs, outputs] = [&kept[graph.source(index)], &kept[index + 1]];
        let stays = |kept: &[bool], at: usize| kept.is_empty() || kept[at % kept.len()];
        let reads = |row| matches!(op, Op::Depthwise { .. }) || stays(inputs, row);
        for matrix in pruned.layers[index].iter_mut().filter(|matrix| !matrix.biases.is_empty()) {
            let before = matrix.biases.len();
            retain(&mut matrix.weights, |at| stays(outputs, at) && reads(at / before));
            retain(&mut matrix.scales, |at| stays(outputs, at));
            retain(&mut matrix.biases, |at| stays(outputs, at));
            removed += before - matrix.biases.len();
        }
        match op {
            Op::Dense { units: channels }
            | Op::Conv { filters: channels, .. }
            | Op::Reshape { shape: Shape { channels, .. } } => {
                *channels -= outputs.iter().filter(|&&kept| !kept).count();
            }
            _ => {}
        }
    }
    if removed > 0 {
        pruned.graph = Graph::new(Model { layers: &layers, ..graph.model() })?;
        *network = pruned;
    }
    Ok(removed)
}

fn retain<T>(values: &mut Vec<T>, stays: impl Fn(usize) -> bool) {
    let mut positions = 0..;
    values.retain(|_| positions.next().is_some_and(&stays));
}

/// Moves the channels that have one value into the biases of the layers that weigh them.
fn fold_constants(network: &mut IntegerNetwork) {
    let shapes = network.graph.shapes();
    // For each tensor, a range for each channel, or one for all.
    let mut ranges = vec![vec![ANY]];
    for ((index, op), matrices) in network.graph.ops().zip(&mut network.layers) {
        let source = network.graph.source(index);
        let (from, to) = (network.tensors[source], network.tensors[index + 1]);
        let inputs = ranges[source].iter();
        ranges.push(match (op, mixing(op, shapes[source])) {
            (_, Mixing::Fixed) => vec![ANY],
            (Op::Dense { .. } | Op::Conv { .. } | Op::Depthwise { .. }, mixing) => {
                // In steps from the zero point, which is also what padding holds.
                let padded = is_padded(op, shapes[source]);
                let steps = inputs.map(|range| range.map(|value| value - from.zero_point));
                let steps = steps.map(
                    |[low, high]| if padded { [low.min(0), high.max(0)] } else { [low, high] },
                );
                weigh(&mut matrices[0], &steps.collect::<Vec<_>>(), mixing, from, to)
            }
            (Op::Activation(activation), _)
                if from == to
                    && let Some(bounds) = activation.bounds() =>
            {
                let [low, high] = rescale::bounds(bounds, to).map(i32::from);
                inputs.map(|range| range.map(|value| value.clamp(low, high))).collect()
            }
            (Op::MaxPool { .. } | Op::AveragePool { .. } | Op::Reshape { .. }, _) => {
                inputs.copied().collect()
            }
            _ => vec![ANY],
        });
    }
}

fn is_padded(op: Op, input: Shape) -> bool {
    op.window().and_then(|window| window.over(input)).is_some_and(|geometry| {
        [(geometry.rows, input.height), (geometry.columns, input.width)].iter().any(
            |(along, length)| {
                along.before > 0 || along.inside(along.outputs - 1, *length).0.len() < along.size
            },
        )
    })
}

/// Folds a layer's constant inputs into its biases, and gives the ranges of its outputs.
fn weigh(
    layer: &mut IntegerMatrix,
    inputs: &[Range],
    mixing: Mixing,
    from: Quantisation,
    to: Quantisation,
) -> Vec<Range> {
    let channels = layer.biases.len();
    let mut sums: Vec<_> = layer.biases.iter().map(|&bias| [i64::from(bias); 2]).collect();
    for (row, weights) in layer.weights.chunks_mut(channels).enumerate() {
        for (channel, weight) in weights.iter_mut().enumerate() {
            let input = if mixing == Mixing::Separate { channel } else { row };
            let [a, b] = inputs[input % inputs.len()].map(|steps| steps * i32::from(*weight));
            sums[channel][0] += i64::from(a.min(b));
            sums[channel][1] += i64::from(a.max(b));
            if a == b {
                layer.biases[channel] = layer.biases[channel].wrapping_add(a);
                *weight = 0;
            }
        }
    }
    let range = |(sums, &scale): (&[i64; 2], &f32)| {
        let real = f64::from(from.scale) * f64::from(scale) / f64::from(to.scale);
        // Requantising keeps order, unless the sum wraps or a factor of 1 or more shifts it too far.
        if sums.iter().any(|&sum| sum.abs() as f64 * (2.0 * real).max(1.0) >= f64::from(i32::MAX)) {
            return ANY;
        }
        let steps = sums.map(|sum| rescale::factor(real).apply(sum as i32));
        steps.map(|steps| steps.saturating_add(to.zero_point).clamp(ANY[0], ANY[1]))
    };
    sums.iter().zip(&layer.scales).map(range).collect()
}

/// For each tensor, which of its channels stay. Empty for one whose channels all must.
fn kept_channels(network: &IntegerNetwork) -> Vec<Vec<bool>> {
    let model = network.graph.model();
    let shapes = network.graph.shapes();
    // The tensor where each one's channels were made. They stay or go together all the way from there.
    let (mut origins, mut live) = (vec![0], vec![Vec::new(); shapes.len()]);
    for (index, layer) in model.layers.iter().enumerate() {
        let (source, tensor) = (model.source(index), index + 1);
        let mixing = mixing(layer.op, shapes[source]);
        origins.push(if mixing == Mixing::Separate { origins[source] } else { tensor });
        if mixing == Mixing::Weighted {
            live[tensor] = vec![false; shapes[tensor].channels];
        }
    }
    live[origins[model.layers.len()]].clear();
    for (index, layer) in model.layers.iter().enumerate().rev() {
        let source = model.source(index);
        match mixing(layer.op, shapes[source]) {
            Mixing::Separate => {}
            Mixing::Fixed => {
                network.graph.reads(index).for_each(|read| live[origins[read]].clear())
            }
            Mixing::Weighted => {
                let [inputs, outputs] = live
                    .get_disjoint_mut([origins[source], index + 1])
                    .expect("layers read earlier tensors");
                if !outputs.is_empty() && !outputs.contains(&true) {
                    outputs[0] = true;
                }
                let (channels, is_live) =
                    (inputs.len(), |at: usize| outputs.get(at) != Some(&false));
                let rows = network.layers[index][0].weights.chunks(shapes[index + 1].channels);
                for (weights, channel) in rows.zip((0..channels).cycle()) {
                    inputs[channel] |=
                        weights.iter().enumerate().any(|(at, &w)| w != 0 && is_live(at));
                }
            }
        }
    }
    origins.iter().map(|&origin| live[origin].clone()).collect()
}
