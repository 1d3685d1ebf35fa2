//! Rounds one layer's weights and biases, with a scale for each output channel.

use motenet_core::meaning::Quantisation;
use rayon::prelude::*;

use super::scale::{self, level};
use crate::network::{FloatMatrix, IntegerMatrix};

/// The most that one unit of weight adds to a sum: an input's 128 steps, and as many again where
/// a kernel folds the input's zero point into the bias.
const WORST_INPUT: f64 = 256.0;

/// Rounds weights to `-limit..=limit`, for inputs of `input_scale`.
///
/// `means`, repeated as needed, are those of the inputs that each row of weights multiplies. They
/// are for bias correction: the bias cancels the mean error that rounding gives each output.
pub fn round(layer: &FloatMatrix, limit: i8, input_scale: f32, means: &[f32]) -> IntegerMatrix {
    let count = layer.biases.len();
    let channel = |(channel, &bias): (usize, &f32)| {
        let weights = Vec::from_iter(layer.weights[channel..].iter().step_by(count).copied());
        Channel::round(&weights, bias, limit, input_scale, means)
    };
    let channels: Vec<Channel> = layer.biases.par_iter().enumerate().map(channel).collect();
    let rows = 0..layer.weights.len() / count;
    IntegerMatrix {
        weights: rows.flat_map(|row| channels.iter().map(move |c| c.levels[row])).collect(),
        scales: channels.iter().map(|channel| channel.scale).collect(),
        biases: channels.iter().map(|channel| channel.bias as i32).collect(),
    }
}

pub fn round_constant(layer: &FloatMatrix, quantisation: Quantisation) -> IntegerMatrix {
    let round = |&value: &f32| quantisation.quantise(value).clamp(-128, 127) as i8;
    IntegerMatrix { weights: layer.weights.iter().map(round).collect(), ..IntegerMatrix::default() }
}

/// A bound on the size of the layer's outputs, for any int8 inputs of `input_scale`.
pub fn largest_output(layer: &FloatMatrix, input_scale: f32) -> f32 {
    let mut bounds: Vec<f32> = layer.biases.iter().map(|bias| bias.abs()).collect();
    for row in layer.weights.chunks(bounds.len()) {
        bounds.iter_mut().zip(row).for_each(|(bound, w)| *bound += w.abs() * 255.0 * input_scale);
    }
    bounds.into_iter().fold(0.0, f32::max)
}

struct Channel {
    levels: Vec<i8>,
    scale: f32,
    bias: f64,
}

impl Channel {
    /// Widens the best scale until no input can overflow the sum.
    fn round(weights: &[f32], bias: f32, limit: i8, input_scale: f32, means: &[f32]) -> Self {
        const ROOM: f64 = i32::MAX as f64;
        let [bias, input_scale] = [bias, input_scale].map(f64::from);
        let scale_for_bias = (bias.abs() / input_scale / ROOM) as f32;
        let mut scale = scale::best(weights, limit).max(scale_for_bias).max(scale::SMALLEST);
        loop {
            let levels: Vec<i8> = weights.iter().map(|&w| level(w, scale, limit) as i8).collect();
            let errors = weights.iter().zip(&levels).map(|(w, &q)| w - f32::from(q) * scale);
            let shift: f32 = errors.zip(means.iter().cycle()).map(|(e, mean)| e * mean).sum();
            let bias = ((bias + f64::from(shift)) / (input_scale * f64::from(scale))).round();
            let magnitude: u64 = levels.iter().map(|level| u64::from(level.unsigned_abs())).sum();
            if magnitude as f64 * WORST_INPUT + bias.abs() <= ROOM || scale.is_infinite() {
                return Self { levels, scale, bias };
            }
            scale *= 1.25;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_channel(weights: Vec<f32>, bias: f32, limit: i8, mean_input: f32) -> IntegerMatrix {
        round(&FloatMatrix { weights, biases: vec![bias] }, limit, 0.01, &[mean_input])
    }

    fn real_bias(layer: &IntegerMatrix) -> f64 {
        f64::from(layer.biases[0]) * 0.01 * f64::from(layer.scales[0])
    }

    #[test]
    fn a_large_bias_over_tiny_or_zero_weights_keeps_its_value() {
        for weight in [0.0, 1e-30, 1e-9] {
            let layer = one_channel(vec![weight; 9], -750.0, 127, 0.0);
            assert!((real_bias(&layer) + 750.0).abs() < 1e-3, "{weight}: {layer:?}");
        }
    }

    #[test]
    fn a_very_wide_channel_cannot_overflow_its_sum() {
        let layer = one_channel(vec![1.0; 200_000], 0.0, 127, 0.0);
        let worst: i64 = layer.weights.iter().map(|&level| i64::from(level) * 255).sum();
        assert!(worst <= i32::MAX.into());
        assert!((f32::from(layer.weights[0]) * layer.scales[0] - 1.0).abs() < 0.02);
    }

    #[test]
    fn weights_that_are_already_rounded_lose_nothing() {
        for (limit, levels) in [(7, vec![-7, 3, 0, 1, -2]), (1, vec![1, 0, -1, 0, 0])] {
            let weights = levels.iter().map(|&level: &i8| f32::from(level) * 0.037).collect();
            let layer = one_channel(weights, 0.0, limit, 1.0);
            assert_eq!(layer.weights, levels);
            assert!((layer.scales[0] - 0.037).abs() < 1e-7);
        }
    }

    #[test]
    fn coarse_rounding_keeps_the_mean_output() {
        let weights = vec![0.9, 0.2, 0.2, 0.1, -0.8, 0.3];
        let layer = one_channel(weights.clone(), 0.5, 1, 2.0);
        let levels: f64 = layer.weights.iter().map(|&level| f64::from(level)).sum();
        let rounded = 2.0 * levels * f64::from(layer.scales[0]) + real_bias(&layer);
        let exact = 2.0 * weights.iter().sum::<f32>() + 0.5;
        assert!((rounded - f64::from(exact)).abs() < 0.01, "{rounded} against {exact}");
    }
}
