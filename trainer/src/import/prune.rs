//! Removes the channels that cannot affect an integer network's output. The output stays the same.
//!
//! Going forwards, interval analysis gives each channel the range of values that it can have. One
//! with a single value is folded into its readers' biases. Going backwards, a channel is live if a
//! live one depends on it.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Activation, Axis, Layer, Model, Op, Shape};
use motenet_core::ops::Effect;

use crate::Result;
use crate::network::{Graph, IntegerMatrix, IntegerNetwork, rescale};

/// The lowest and highest value of one channel.
type Range = [i32; 2];
const ANY: Range = [-128, 127];

/// How a layer's output channels depend on its input's.
#[derive(Clone, Copy, PartialEq)]
enum Mixing {
    /// Each output is a weighted sum of all inputs.
    Weighted,
    /// Each output depends on the same channel of the input.
    Separate,
    /// All of its input channels must stay.
    Fixed,
}

fn mixing(graph: &Graph, layer: usize) -> Mixing {
    let input = graph.input_of(layer);
    match graph.layers[layer].op {
        Op::Dense { .. } | Op::Conv { .. } => Mixing::Weighted,
        Op::Reshape { shape } if shape.channels == input.channels => Mixing::Separate,
        Op::Depthwise { multiplier: 1, .. } | Op::Activation(_) | Op::Lookup => Mixing::Separate,
        Op::MaxPool { .. } | Op::AveragePool { .. } => Mixing::Separate,
        Op::Mean { axis } if axis != Some(Axis::Channels) => Mixing::Separate,
        // Keeping every channel is always right.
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
        if let Op::Dense { units: channels }
        | Op::Conv { filters: channels, .. }
        | Op::Reshape { shape: Shape { channels, .. } } = op
        {
            *channels -= outputs.iter().filter(|&&kept| !kept).count();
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
fn fold_constants(IntegerNetwork { graph, tensors, layers }: &mut IntegerNetwork) {
    // For each tensor, a range for each channel, or one for all.
    let mut ranges = vec![vec![ANY]];
    for (layer, op) in graph.ops() {
        let [from, to] = [tensors[graph.source(layer)], tensors[layer + 1]];
        let inputs = ranges[graph.source(layer)].iter();
        let clamp = graph.activation(layer).and_then(Activation::bounds).filter(|_| from == to);
        ranges.push(match (mixing(graph, layer), graph.storage(layer), clamp) {
            (Mixing::Fixed, ..) => vec![ANY],
            (mixing, Some(_), _) => {
                // In steps from the zero point, which is also what padding holds.
                let padded = is_padded(op, graph.input_of(layer));
                let pad = |r: Range| if padded { [r[0].min(0), r[1].max(0)] } else { r };
                let steps = inputs.map(|range| pad(range.map(|value| value - from.zero_point)));
                weigh(&mut layers[layer][0], &Vec::from_iter(steps), mixing, from, to)
            }
            (.., Some(bounds)) => {
                let [low, high] = rescale::bounds(bounds, to).map(i32::from);
                inputs.map(|range| range.map(|value| value.clamp(low, high))).collect()
            }
            _ if matches!(op.effect(), Effect::Moves | Effect::Keeps) => inputs.copied().collect(),
            _ => vec![ANY],
        });
    }
}

fn is_padded(op: Op, input: Shape) -> bool {
    let Some(geometry) = op.window().and_then(|window| window.over(input)) else { return false };
    [(geometry.rows, input.height), (geometry.columns, input.width)].iter().any(|(axis, length)| {
        axis.before > 0 || axis.inside(axis.outputs - 1, *length).0.len() < axis.size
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
fn kept_channels(IntegerNetwork { graph, layers, .. }: &IntegerNetwork) -> Vec<Vec<bool>> {
    // The tensor where each one's channels were made. They stay or go together from there on.
    let mut origins = vec![0];
    let mut live = vec![Vec::new()];
    for (layer, _) in graph.ops() {
        let mixing = mixing(graph, layer);
        let inherited = origins[graph.source(layer)];
        origins.push(if mixing == Mixing::Separate { inherited } else { layer + 1 });
        let channels = graph.shapes()[layer + 1].channels;
        live.push(vec![false; if mixing == Mixing::Weighted { channels } else { 0 }]);
    }
    live[origins[layers.len()]].clear();
    for (layer, _) in graph.ops().rev() {
        match mixing(graph, layer) {
            Mixing::Separate => {}
            Mixing::Fixed => graph.reads(layer).for_each(|read| live[origins[read]].clear()),
            Mixing::Weighted => {
                let both = live.get_disjoint_mut([origins[graph.source(layer)], layer + 1]);
                let [inputs, outputs] = both.expect("layers read earlier tensors");
                if !outputs.is_empty() && !outputs.contains(&true) {
                    outputs[0] = true;
                }
                let matters = |(at, &w): (usize, &i8)| w != 0 && outputs.get(at) != Some(&false);
                let rows = layers[layer][0].weights.chunks(graph.shapes()[layer + 1].channels);
                for (weights, channel) in rows.zip((0..inputs.len()).cycle()) {
                    inputs[channel] |= weights.iter().enumerate().any(matters);
                }
            }
        }
    }
    origins.iter().map(|&origin| live[origin].clone()).collect()
}
