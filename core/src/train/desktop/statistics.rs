//! Synchronised batch norm: the statistics of a batch that is split among arenas.
//!
//! Forwards and backwards alike, the arenas first sum over their own samples; the caller pools
//! those sums into the node's statistics; the arenas then apply them.

use core::ops::Range;

use crate::train::layers::norm::{column_sums, each_column, statistics};
use crate::train::node::{Node, Pass};
use crate::train::simd::{Cpu, Lanes, Scalar, vectorised};

/// Added to each variance, so that a constant channel is harmless.
const EPSILON: f64 = 1e-5;

/// The count, mean and sum of squared deviations of one channel's values so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    /// Takes in the moments of more values, by Chan's parallel variance formula.
    fn merge(&mut self, count: f64, mean: f64, squares: f64) {
        let (total, gap) = (self.count + count, mean - self.mean);
        self.squares += squares.max(0.0) + gap * gap * self.count * count / total;
        self.mean += gap * count / total;
        self.count = total;
    }
}

/// Where an arena's means and squared deviations lie among its sums.
pub fn moments(node: &Node) -> Range<usize> {
    node.sums + 2 * node.pitch()..node.sums + 4 * node.pitch()
}

pub fn measure(node: &Node, cpu: Cpu, all: &[f32], moments: &mut [f32]) {
    let pitch = node.pitch();
    moments.fill(0.0);
    let (means, squares) = moments.split_at_mut(pitch);
    each_column!(cpu, pitch, all.len(), |l, block, c| {
        // Measuring from the first value keeps a large mean from swamping the variance.
        let (origin, x) = (l.load(&all[c..]), &all[block]);
        let sums = column_sums(
            l,
            x.len(),
            pitch,
            #[inline(always)]
            |row| {
                let value = l.load(&x[row + c..]) - origin;
                [value, value * value]
            },
        );
        l.add_to(&mut means[c..], sums[0]);
        l.add_to(&mut squares[c..], sums[1]);
    });
    let share = 1.0 / (all.len() / pitch) as f32;
    for ((sum, squares), origin) in means.iter_mut().zip(squares).zip(all) {
        let mean = *sum * share;
        (*squares, *sum) = (*squares - *sum * mean, origin + mean);
    }
}

/// Merges the moments among an arena's `sums`, which are of so many `samples`, into `channels`.
pub fn pool_moments(node: &Node, sums: &[f32], samples: usize, channels: &mut [Moments]) {
    let (means, squares) = sums[moments(node)].split_at(node.pitch());
    let count = (samples * node.shape().positions()) as f64;
    for (channel, (&mean, &squares)) in channels.iter_mut().zip(means.iter().zip(squares)) {
        channel.merge(count, mean.into(), squares.into());
    }
}

/// Makes a batch norm standardise by these moments.
pub fn set_statistics(node: &Node, channels: &[Moments], derived: &mut [f32]) {
    let (means, scales) = derived[node.derived.0..].split_at_mut(node.pitch());
    for (channel, (mean, scale)) in channels.iter().zip(means.iter_mut().zip(scales)) {
        *mean = channel.mean as f32;
        *scale = (1.0 / libm::sqrt(channel.squares / channel.count + EPSILON)) as f32;
    }
}

/// Pools the gradients of a batch norm's gain and bias from the sums of a batch's arenas. They
/// must have been zero before this batch.
pub fn pool_gradients<'a>(
    node: &Node,
    sums: impl Iterator<Item = &'a [f32]>,
    batch: usize,
    derived: &mut [f32],
) {
    let (pitch, [gains, biases]) = (node.pitch(), node.gradients());
    let means = &mut derived[node.derived.0..][2 * pitch..4 * pitch];
    let share = 1.0 / (batch * node.shape().positions()) as f32;
    means.fill(0.0);
    for sums in sums {
        let gradients = sums[biases.clone()].iter().chain(&sums[gains.clone()]);
        means.iter_mut().zip(gradients).for_each(|(mean, sum)| *mean += share * sum);
    }
}

/// The gain and bias that a batch norm's channel applies, statistics included.
pub fn gain_and_bias(node: &Node, pass: &Pass, channel: usize) -> (f32, f32) {
    let [mean, scale, ..] = statistics(node, Scalar, pass, channel);
    let gain = pass.weights(node)[channel] * scale;
    (gain, pass.biases(node)[channel] - mean * gain)
}
