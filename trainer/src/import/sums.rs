//! Refuses an integer network in which some input would take a sum past 32 bits.

use motenet_core::model::Op;

use crate::network::{IntegerMatrix, IntegerNetwork};
use crate::{Error, Result};

/// A mean adds up differences of up to 255 steps.
const MAX_AVERAGED: usize = (i32::MAX / 255) as usize;
/// A softmax adds up exponentials of at most 1, with 12 bits before the point.
const MAX_SOFTMAX: usize = 1 << 12;

pub fn check(network: &IntegerNetwork) -> Result<()> {
    let graph = &network.graph;
    for (layer, op) in graph.ops() {
        let input = graph.input_of(layer);
        let fits = match op {
            Op::Mean { .. } => input.values() / graph.shapes()[layer + 1].values() <= MAX_AVERAGED,
            Op::AveragePool { .. } => input.positions() <= MAX_AVERAGED,
            Op::Softmax { .. } => input.channels <= MAX_SOFTMAX,
            // Their weights are checked below.
            Op::Dense { .. } | Op::Conv { .. } | Op::Depthwise { .. } | Op::BatchNorm => true,
            Op::MaxPool { .. } | Op::Add { .. } | Op::Multiply { .. } | Op::Concat { .. } => true,
            Op::Pad { .. } | Op::Constant { .. } | Op::Lookup | Op::Activation(_) => true,
            Op::Convert { .. } | Op::Reshape { .. } | Op::Dropout { .. } => true,
        };
        let zero_point = network.tensors[graph.source(layer)].zero_point;
        if !fits || !network.layers[layer].iter().all(|matrix| products_fit(matrix, zero_point)) {
            let sums = format!("the 32-bit sums of {}", graph.describe(layer));
            return Err(Error::new(format!("some inputs would overflow {sums}"))
                .fix("give that layer fewer inputs, or convert to float32"));
        }
    }
    Ok(())
}

/// Whether each channel's lowest and highest sum fit: as the file defines it, and as the kernels
/// hold it before the bias, when inputs count from -128.
fn products_fit(layer: &IntegerMatrix, zero_point: i32) -> bool {
    let mut totals = vec![[0i64; 2]; layer.biases.len()];
    for row in layer.weights.chunks(totals.len().max(1)) {
        for (totals, &weight) in totals.iter_mut().zip(row) {
            totals[usize::from(weight > 0)] += i64::from(weight);
        }
    }
    totals.iter().zip(&layer.biases).all(|(&[negative, positive], &bias)| {
        let start = i64::from(bias) - i64::from(zero_point + 128) * (negative + positive);
        let ends = [255 * negative, 255 * positive];
        ends.iter().flat_map(|&end| [end, start + end]).all(|sum| i32::try_from(sum).is_ok())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_input_decides() {
        let fits = |bias| {
            let layer =
                IntegerMatrix { weights: vec![100, -3], scales: vec![1.0], biases: vec![bias] };
            products_fit(&layer, 10)
        };
        // Inputs run from -138 to 117 steps.
        let (highest, lowest) = (100 * 117 + 3 * 138, -100 * 138 - 3 * 117);
        assert!(fits(i32::MAX - highest) && !fits(i32::MAX - highest + 1));
        assert!(fits(i32::MIN - lowest) && !fits(i32::MIN - lowest - 1));
    }
}
