//! Batch normalisation over a batch that is split among arenas.
//!
//! Each direction has two halves. The arenas first sum over their own samples; the caller pools
//! those sums into the node's statistics; the arenas then apply them. The statistics are four rows:
//!
//! | mean | 1 / deviation | mean of `dy` | mean of `dy` times the standardised input |
//! |---|---|---|---|

use core::ops::Range;

use crate::train::node::Node;
use crate::train::shard::Pass;
use crate::train::simd::{Backend, Lanes, vectorised};

/// Added to each variance, so that a constant channel is harmless.
const EPSILON: f64 = 1e-5;

/// Evaluates `body` for the first channel `c` of each vector, in each `block` of rows of a matrix.
/// A block stays in the cache from one column to the next, so memory is read in order and once.
macro_rules! each_column {
    ($backend:expr, $pitch:expr, $floats:expr, |$l:ident, $block:ident, $c:ident| $body:expr) => {
        vectorised!($backend, $pitch, |$l| {
            let step = $pitch * if $pitch == $l.count() { 512 } else { (1024 / $pitch).max(8) };
            for first in (0..$floats).step_by(step) {
                for $c in (0..$pitch).step_by($l.count()) {
                    let $block = first..$floats.min(first + step);
                    $body
                }
            }
        })
    };
}
pub(super) use each_column;

/// The mean and spread of one channel's values so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    /// Takes in more values, given their count, mean and sum of squared deviations.
    fn merge(&mut self, count: f64, mean: f64, squares: f64) {
        let (total, gap) = (self.count + count, mean - self.mean);
        self.squares += squares.max(0.0) + gap * gap * self.count * count / total;
        self.mean += gap * count / total;
        self.count = total;
    }
}

impl Node {
    /// Where an arena's means and squared deviations lie among its sums.
    pub(in crate::train) fn moments(&self) -> Range<usize> {
        self.sums + 2 * self.pitch()..self.sums + 4 * self.pitch()
    }

    pub(in crate::train) fn measure(&self, backend: Backend, all: &[f32], moments: &mut [f32]) {
        let pitch = self.pitch();
        moments.fill(0.0);
        let (means, squares) = moments.split_at_mut(pitch);
        each_column!(backend, pitch, all.len(), |l, block, c| {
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

    /// Adds what an arena of so many samples measured, given its sums, to each channel's moments.
    pub fn pool_moments(&self, sums: &[f32], samples: usize, channels: &mut [Moments]) {
        let (means, squares) = sums[self.moments()].split_at(self.pitch());
        let count = (samples * self.shape().positions()) as f64;
        for (channel, (&mean, &squares)) in channels.iter_mut().zip(means.iter().zip(squares)) {
            channel.merge(count, mean.into(), squares.into());
        }
    }

    /// Makes a batch norm standardise by these moments.
    pub fn set_statistics(&self, channels: &[Moments], derived: &mut [f32]) {
        let (means, scales) = derived[self.derived.0..].split_at_mut(self.pitch());
        for (channel, (mean, scale)) in channels.iter().zip(means.iter_mut().zip(scales)) {
            *mean = channel.mean as f32;
            *scale = (1.0 / libm::sqrt(channel.squares / channel.count + EPSILON)) as f32;
        }
    }

    /// Pools the gradients of a batch norm's gain and bias from the sums of a batch's arenas. They
    /// must have been zero before this batch.
    pub fn pool_gradients<'a>(
        &self,
        sums: impl Iterator<Item = &'a [f32]>,
        batch: usize,
        derived: &mut [f32],
    ) {
        let (pitch, [gains, biases]) = (self.pitch(), self.gradients());
        let means = &mut derived[self.derived.0..][2 * pitch..4 * pitch];
        let share = 1.0 / (batch * self.shape().positions()) as f32;
        means.fill(0.0);
        for sums in sums {
            let gradients = sums[biases.clone()].iter().chain(&sums[gains.clone()]);
            means.iter_mut().zip(gradients).for_each(|(mean, sum)| *mean += share * sum);
        }
    }

    /// The gain and bias that a batch norm's channel applies, statistics included.
    pub fn gain_and_bias(&self, pass: &Pass, channel: usize) -> (f32, f32) {
        let [mean, scale, ..] = self.statistics(crate::train::simd::Scalar, pass, channel);
        let gain = pass.weights(self)[channel] * scale;
        (gain, pass.biases(self)[channel] - mean * gain)
    }

    pub(in crate::train) fn norm(&self, pass: &Pass, x: &[f32], y: &mut [f32]) {
        vectorised!(pass.backend, self.pitch(), |l| self.map_rows(
            l,
            x,
            y,
            #[inline(always)]
            |c| {
                let [mean, scale, ..] = self.statistics(l, pass, c);
                let gain = l.load(&pass.weights(self)[c..]) * scale;
                [mean, gain, l.load(&pass.biases(self)[c..]), l.zero()]
            },
            #[inline(always)]
            |[mean, gain, bias, _], x, _| l.mul_add(x - mean, gain, bias),
        ));
    }

    pub(in crate::train) fn norm_gradients(
        &self,
        pass: &Pass,
        x: &[f32],
        dy: &[f32],
        dw: &mut [f32],
        db: &mut [f32],
    ) {
        let pitch = self.pitch();
        each_column!(pass.backend, pitch, x.len(), |l, block, c| {
            let (x, dy) = (&x[block.clone()], &dy[block]);
            let [mean, scale, ..] = self.statistics(l, pass, c);
            let [weighted, sum] = column_sums(
                l,
                x.len(),
                pitch,
                #[inline(always)]
                |row| {
                    let gradient = l.load(&dy[row + c..]);
                    [gradient * (l.load(&x[row + c..]) - mean), gradient]
                },
            );
            l.add_to(&mut dw[c..], weighted * scale);
            l.add_to(&mut db[c..], sum);
        });
    }

    /// Turns `dy` into the input's gradient.
    pub(in crate::train) fn norm_backward(&self, pass: &Pass, x: &[f32], dy: &mut [f32]) {
        vectorised!(pass.backend, self.pitch(), |l| self.map_rows(
            l,
            x,
            dy,
            #[inline(always)]
            |c| {
                let [mean, scale, level, slope] = self.statistics(l, pass, c);
                [mean, l.load(&pass.weights(self)[c..]) * scale, level, slope * scale]
            },
            #[inline(always)]
            |[mean, gain, level, slope], x, dy| gain * (dy - l.mul_add(x - mean, slope, level)),
        ));
    }

    /// Replaces each vector of `to` by a `formula` of its channels' `constants`, that of `x` and
    /// itself. It goes along the rows, since scattered stores are several times slower.
    #[inline(always)]
    fn map_rows<L: Lanes>(
        &self,
        l: L,
        x: &[f32],
        to: &mut [f32],
        constants: impl Fn(usize) -> [L::Vector; 4],
        formula: impl Fn([L::Vector; 4], L::Vector, L::Vector) -> L::Vector,
    ) {
        let pitch = self.pitch();
        // A chip has no cache to please, and little stack.
        let mut held = [[l.zero(); 4]; if cfg!(feature = "std") { 16 } else { 1 }];
        for first in (0..pitch).step_by(held.len() * L::COUNT) {
            let columns = first..pitch.min(first + held.len() * L::COUNT);
            for (held, c) in held.iter_mut().zip(columns.clone().step_by(L::COUNT)) {
                *held = constants(c);
            }
            for (x, to) in x.chunks_exact(pitch).zip(to.chunks_exact_mut(pitch)) {
                let vectors = (x[columns.clone()].chunks_exact(L::COUNT))
                    .zip(to[columns.clone()].chunks_exact_mut(L::COUNT));
                for ((x, to), &held) in vectors.zip(&held) {
                    l.store(to, formula(held, l.load(x), l.load(to)));
                }
            }
        }
    }

    /// The four statistics of the channels from `c`. A layout without any standardises nothing.
    #[inline(always)]
    fn statistics<L: Lanes>(&self, l: L, pass: &Pass, c: usize) -> [L::Vector; 4] {
        let mut statistics = [l.zero(), l.splat(1.0), l.zero(), l.zero()];
        for (statistic, row) in statistics.iter_mut().zip(pass.derived(self).chunks(self.pitch())) {
            *statistic = l.load(&row[c..]);
        }
        statistics
    }
}

/// Sums what `terms` gives for the offset of each row of a matrix.
#[inline(always)]
pub(super) fn column_sums<L: Lanes, const N: usize>(
    l: L,
    floats: usize,
    pitch: usize,
    terms: impl Fn(usize) -> [L::Vector; N],
) -> [L::Vector; N] {
    // Several sums hide the latency of adding. A chip gains nothing from them.
    let ways = if L::COUNT == 1 { 1 } else { 4 };
    let (mut sums, mut row) = ([[l.zero(); N]; 4], 0);
    while row < floats {
        for sums in &mut sums[..ways] {
            if row < floats {
                for (sum, term) in sums.iter_mut().zip(terms(row)) {
                    *sum = *sum + term;
                }
            }
            row += pitch;
        }
    }
    let mut totals = sums[0];
    for sums in &sums[1..ways] {
        for (total, &sum) in totals.iter_mut().zip(sums) {
            *total = *total + sum;
        }
    }
    totals
}
