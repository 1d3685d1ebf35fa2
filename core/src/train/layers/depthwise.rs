//! Depthwise convolution, with channels in the SIMD lanes.

use super::window::{GROUP, each_input, each_vector};
use crate::train::node::{Node, Pass};
use crate::train::simd::{Cpu, Lanes};

pub fn forward(node: &Node, pass: &Pass, x: &[f32], y: &mut [f32]) {
    let (weights, biases, pitch) = (pass.weights(node), pass.biases(node), node.pitch());
    each_vector!(pass.cpu, filter_lanes(node), node, y, |l, group, window, filter| {
        let mut sums = [l.load(&biases[filter..]); GROUP];
        let x = &x[channel(node, l, filter)..];
        each_input!(node, group, window, |tap, n, at| {
            let weight = l.load(&weights[tap * pitch + filter..]);
            sums[n] = l.mul_add(l.load(&x[at..]), weight, sums[n]);
        });
        group.store(l, y, window.output + filter, sums);
    });
}

pub fn backward(node: &Node, pass: &Pass, dy: &[f32], dx: &mut [f32]) {
    let (weights, pitch) = (pass.weights(node), node.pitch());
    each_vector!(pass.cpu, filter_lanes(node), node, dy, |l, group, window, filter| {
        let dy = group.load(l, dy, window.output + filter);
        let dx = &mut dx[channel(node, l, filter)..];
        each_input!(node, group, window, |tap, n, at| {
            let weight = l.load(&weights[tap * pitch + filter..]);
            l.add_to(&mut dx[at..], dy[n] * weight);
        });
    });
}

pub fn weight_gradient(node: &Node, cpu: Cpu, x: &[f32], dy: &[f32], dw: &mut [f32]) {
    each_vector!(cpu, filter_lanes(node), node, dy, |l, group, window, filter| {
        let dy = group.load(l, dy, window.output + filter);
        let x = &x[channel(node, l, filter)..];
        node.each_tap(
            window,
            1,
            #[inline(always)]
            |tap, input| {
                let mut sum = l.zero();
                for (sample, dy) in group.inputs.into_iter().zip(dy) {
                    sum = l.mul_add(l.load(&x[sample + input..]), dy, sum);
                }
                l.add_to(&mut dw[tap * node.pitch() + filter..], sum);
            },
        );
    });
}

/// With a depth multiplier, neighbouring filters read the same input channel, which rules out SIMD.
fn filter_lanes(node: &Node) -> usize {
    if node.input.shape.channels == node.output.shape.channels { node.pitch() } else { 1 }
}

/// The input channel that a filter reads.
#[inline(always)]
fn channel<L: Lanes>(node: &Node, _: L, filter: usize) -> usize {
    if L::COUNT > 1 { filter } else { filter / (node.shape().channels / node.input.shape.channels) }
}
