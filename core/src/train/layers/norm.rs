//! Batch normalisation, given four rows of per-channel statistics. Without any, as on a chip, the
//! layer is only a gain (gamma) and a bias (beta).
//!
//! | mean | 1 / standard deviation | mean of `dy` | mean of `dy` times the standardised input |
//! |---|---|---|---|

use crate::train::node::{Node, Pass};
use crate::train::simd::{Lanes, vectorised};

/// Evaluates `body` for the first channel `c` of each vector, in each `block` of rows of a matrix.
/// A block stays in the cache from one column to the next, so memory is read in order and once.
macro_rules! each_column {
    ($cpu:expr, $pitch:expr, $floats:expr, |$l:ident, $block:ident, $c:ident| $body:expr) => {
        vectorised!($cpu, $pitch, |$l| {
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
pub(crate) use each_column;

pub fn forward(node: &Node, pass: &Pass, x: &[f32], y: &mut [f32]) {
    vectorised!(pass.cpu, node.pitch(), |l| map_rows(
        node,
        l,
        x,
        y,
        #[inline(always)]
        |c| {
            let [mean, scale, ..] = statistics(node, l, pass, c);
            let gain = l.load(&pass.weights(node)[c..]) * scale;
            [mean, gain, l.load(&pass.biases(node)[c..]), l.zero()]
        },
        #[inline(always)]
        |[mean, gain, bias, _], x, _| l.mul_add(x - mean, gain, bias),
    ));
}

pub fn parameter_gradients(
    node: &Node,
    pass: &Pass,
    x: &[f32],
    dy: &[f32],
    dw: &mut [f32],
    db: &mut [f32],
) {
    let pitch = node.pitch();
    each_column!(pass.cpu, pitch, x.len(), |l, block, c| {
        let (x, dy) = (&x[block.clone()], &dy[block]);
        let [mean, scale, ..] = statistics(node, l, pass, c);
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
pub fn backward(node: &Node, pass: &Pass, x: &[f32], dy: &mut [f32]) {
    vectorised!(pass.cpu, node.pitch(), |l| map_rows(
        node,
        l,
        x,
        dy,
        #[inline(always)]
        |c| {
            let [mean, scale, dy_mean, dy_slope] = statistics(node, l, pass, c);
            [mean, l.load(&pass.weights(node)[c..]) * scale, dy_mean, dy_slope * scale]
        },
        #[inline(always)]
        |[mean, gain, dy_mean, slope], x, dy| gain * (dy - l.mul_add(x - mean, slope, dy_mean)),
    ));
}

/// Sets each vector of `to` to `formula(constants, x, to)`, where `constants` are those of its
/// channels. It goes along the rows, since scattered stores are several times slower.
#[inline(always)]
fn map_rows<L: Lanes>(
    node: &Node,
    l: L,
    x: &[f32],
    to: &mut [f32],
    constants: impl Fn(usize) -> [L::V; 4],
    formula: impl Fn([L::V; 4], L::V, L::V) -> L::V,
) {
    let pitch = node.pitch();
    // A chip has no cache, and little stack.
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

/// The four statistics of the channels from `c`. Without any, those of the identity.
#[inline(always)]
pub fn statistics<L: Lanes>(node: &Node, l: L, pass: &Pass, c: usize) -> [L::V; 4] {
    let mut statistics = [l.zero(), l.splat(1.0), l.zero(), l.zero()];
    for (statistic, row) in statistics.iter_mut().zip(pass.derived(node).chunks(node.pitch())) {
        *statistic = l.load(&row[c..]);
    }
    statistics
}

/// Sums `terms(offset)` over the rows of a matrix of `floats` values.
#[inline(always)]
pub fn column_sums<L: Lanes, const N: usize>(
    l: L,
    floats: usize,
    pitch: usize,
    terms: impl Fn(usize) -> [L::V; N],
) -> [L::V; N] {
    // Several accumulators hide the latency of adding. A chip gains nothing from them.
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
