//! The layers that treat each value alone: activations, dropout, addition and reshaping.

use crate::model::Activation;
use crate::train::node::{Node, Tensor};
use crate::train::random::scramble;
use crate::train::shard::Pass;
use crate::train::simd::{Backend, Lanes, vectorised};

/// Replaces each vector of `values` by `formula`, which also sees that of `others`, if named.
macro_rules! map {
    ($backend:expr, |$l:ident, $value:ident in $values:ident $(, $other:ident in $others:ident)?| $formula:expr) => {
        vectorised!($backend, $values.len(), |$l| {
            $(let mut others = $others.chunks_exact($l.count());)?
            for chunk in $values.chunks_exact_mut($l.count()) {
                $(let Some($other) = others.next() else { break };
                let $other = $l.load($other);)?
                let $value = $l.load(chunk);
                $l.store(chunk, $formula);
            }
        })
    };
}

/// Adds `terms` to `sums`.
pub fn add(backend: Backend, terms: &[f32], sums: &mut [f32]) {
    map!(backend, |l, sum in sums, term in terms| sum + term);
}

impl Node {
    /// Applies an activation in place.
    pub(in crate::train) fn activate(&self, backend: Backend, y: &mut [f32]) {
        match (self.activation, self.activation.bounds()) {
            (Activation::Relu, _) => map!(backend, |l, x in y| l.max(l.zero(), x)),
            (_, Some((low, high))) => map!(backend, |l, x in y| {
                            let x = l.max(l.splat(low), x);
            l.above(x, l.splat(high), l.splat(high), x)
                        }),
            (Activation::LeakyRelu(slope), _) => {
                map!(backend, |l, x in y| l.above(x, l.zero(), x, x * l.splat(slope)));
            }
            (Activation::Tanh, _) => map!(backend, |l, x in y| {
                l.splat(1.0) - l.splat(2.0) / (l.exp(x + x) + l.splat(1.0))
            }),
            _ => {
                map!(backend, |l, x in y| l.splat(1.0) / (l.exp(l.zero() - x) + l.splat(1.0)));
                // The sigmoid alone does not keep the padding's zeros.
                let channels = self.shape().channels;
                y.chunks_exact_mut(self.pitch()).for_each(|y| y[channels..].fill(0.0));
            }
        }
    }

    /// Drops the same values each time in a step, so it serves both directions and stores no mask.
    /// `first` is the first sample's place in the batch.
    pub(in crate::train) fn dropout(&self, pass: &Pass, first: usize, values: &mut [f32]) {
        let Some(seed) = pass.dropout else { return };
        let (threshold, gain) = ((self.rate * u32::MAX as f32) as u32, 1.0 / (1.0 - self.rate));
        let seed = scramble(seed ^ scramble(self.number as u32));
        pass.backend.run(
            #[inline(always)]
            || {
                for (sample, values) in values.chunks_exact_mut(self.output.floats()).enumerate() {
                    let seed = scramble(seed.wrapping_add((first + sample) as u32));
                    for (index, value) in values.iter_mut().enumerate() {
                        let kept = scramble(seed.wrapping_add(index as u32)) >= threshold;
                        *value *= f32::from_bits(gain.to_bits() * u32::from(kept));
                    }
                }
            },
        );
    }
}

impl Activation {
    /// Turns `dy` into the input's gradient, from the output alone.
    pub(in crate::train) fn backward(self, backend: Backend, y: &[f32], dy: &mut [f32]) {
        match (self, self.bounds()) {
            (Self::Relu, _) => {
                map!(backend, |l, d in dy, y in y| l.only_above(y, l.zero(), d));
            }
            (_, Some((low, high))) => map!(backend, |l, d in dy, y in y| {
                l.only_above(y, l.splat(low), l.only_above(l.splat(high), y, d))
            }),
            (Self::LeakyRelu(slope), _) => {
                map!(backend, |l, d in dy, y in y| l.above(y, l.zero(), d, d * l.splat(slope)));
            }
            (Self::Tanh, _) => map!(backend, |l, d in dy, y in y| d * (l.splat(1.0) - y * y)),
            _ => map!(backend, |l, d in dy, y in y| d * y * (l.splat(1.0) - y)),
        }
    }
}

/// Calls `write` with each value of one tensor and the same value of another shape and padding.
pub(in crate::train) fn reshape(
    source: &Tensor,
    from: &[f32],
    target: &Tensor,
    to: &mut [f32],
    write: impl Fn(f32, &mut f32),
) {
    let from = from.chunks_exact(source.pitch).flat_map(|row| &row[..source.shape.channels]);
    let to = to.chunks_exact_mut(target.pitch).flat_map(|row| &mut row[..target.shape.channels]);
    from.zip(to).for_each(|(&from, to)| write(from, to));
}
