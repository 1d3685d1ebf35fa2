//! Elementwise layers: activations, dropout, addition and reshaping.

use crate::ops::{Form, Side};
use crate::train::node::{FloatTensor, Node, Pass};
use crate::train::random::scramble;
use crate::train::simd::{Cpu, Lanes, vectorised};

/// Replaces each vector of `values` by `formula`, which may also read the same vector of `others`.
macro_rules! map {
    ($cpu:expr, |$l:ident, $value:ident in $values:ident $(, $other:ident in $others:ident)?| $formula:expr) => {
        vectorised!($cpu, $values.len(), |$l| {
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
pub fn add(cpu: Cpu, terms: &[f32], sums: &mut [f32]) {
    map!(cpu, |l, sum in sums, term in terms| sum + term);
}

/// Applies an activation in place.
pub fn activate(node: &Node, cpu: Cpu, y: &mut [f32]) {
    match node.form {
        None => {}
        Some(Form::Clamp(0.0, f32::INFINITY)) => map!(cpu, |l, x in y| l.max(l.zero(), x)),
        Some(Form::Clamp(low, high)) => map!(cpu, |l, x in y| l.clamp(x, low, high)),
        Some(Form::Leaky(slope)) => {
            map!(cpu, |l, x in y| l.above(x, l.zero(), x, x * l.splat(slope)));
        }
        Some(Form::Curve(curve)) => {
            map!(cpu, |l, x in y| curve.value(l, x));
            // A curve need not keep the padding's zeros.
            let channels = node.shape().channels;
            if channels < node.pitch() {
                y.chunks_exact_mut(node.pitch()).for_each(|y| y[channels..].fill(0.0));
            }
        }
    }
}

/// Turns `dy` into the input's gradient.
pub fn activate_backward(node: &Node, cpu: Cpu, x: &[f32], y: &[f32], dy: &mut [f32]) {
    match node.form {
        None => {}
        Some(Form::Clamp(0.0, f32::INFINITY)) => {
            map!(cpu, |l, d in dy, y in y| l.only_above(y, l.zero(), d));
        }
        Some(Form::Clamp(low, high)) => map!(cpu, |l, d in dy, y in y| {
            l.only_above(y, l.splat(low), l.only_above(l.splat(high), y, d))
        }),
        Some(Form::Leaky(slope)) => {
            map!(cpu, |l, d in dy, y in y| l.above(y, l.zero(), d, d * l.splat(slope)));
        }
        Some(Form::Curve(curve)) => {
            let side = if curve.side() == Side::Input { x } else { y };
            map!(cpu, |l, d in dy, at in side| curve.gradient(l, at, d));
        }
    }
}

/// Inverted dropout. The mask is a hash of the step's seed, so the backward pass recomputes it.
/// `first` is the first sample's place in the batch.
pub fn dropout(node: &Node, pass: &Pass, first: usize, values: &mut [f32]) {
    let Some(seed) = pass.dropout else { return };
    let (threshold, gain) = ((node.rate * u32::MAX as f32) as u32, 1.0 / (1.0 - node.rate));
    let seed = scramble(seed ^ scramble(node.layer as u32));
    pass.cpu.run(
        #[inline(always)]
        || {
            for (sample, values) in values.chunks_exact_mut(node.output.floats()).enumerate() {
                let seed = scramble(seed.wrapping_add((first + sample) as u32));
                for (index, value) in values.iter_mut().enumerate() {
                    let kept = scramble(seed.wrapping_add(index as u32)) >= threshold;
                    *value *= f32::from_bits(gain.to_bits() * u32::from(kept));
                }
            }
        },
    );
}

/// Pairs the values of two tensors in order, skipping the padding of each, and calls `write`.
pub fn reshape(
    source: &FloatTensor,
    from: &[f32],
    target: &FloatTensor,
    to: &mut [f32],
    write: impl Fn(f32, &mut f32),
) {
    let from = from.chunks_exact(source.pitch).flat_map(|row| &row[..source.shape.channels]);
    let to = to.chunks_exact_mut(target.pitch).flat_map(|row| &mut row[..target.shape.channels]);
    from.zip(to).for_each(|(&from, to)| write(from, to));
}
