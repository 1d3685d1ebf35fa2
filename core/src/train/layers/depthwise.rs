//! Depthwise convolution, with channels in the lanes.

use super::window::GROUP;
use crate::train::node::{Node, Pass};
use crate::train::simd::{Cpu, Lanes, vectorised};

pub fn forward(node: &Node, pass: &Pass, x: &[f32], y: &mut [f32]) {
    let (weights, biases, pitch) = (pass.weights(node), pass.biases(node), node.pitch());
    vectorised!(pass.cpu, filter_lanes(node), |l| node.each_vector(
        l,
        y.len(),
        #[inline(always)]
        |window, group, filter| {
            let (mut sums, x) =
                ([l.load(&biases[filter..]); GROUP], &x[channel(node, l, filter)..]);
            node.each_input(
                window,
                group,
                #[inline(always)]
                |tap, n, at| {
                    let weight = l.load(&weights[tap * pitch + filter..]);
                    sums[n] = l.mul_add(l.load(&x[at..]), weight, sums[n]);
                },
            );
            group.store(l, y, window.output + filter, sums);
        }
    ));
}

pub fn backward(node: &Node, pass: &Pass, dy: &[f32], dx: &mut [f32]) {
    let (weights, pitch) = (pass.weights(node), node.pitch());
    vectorised!(pass.cpu, filter_lanes(node), |l| node.each_vector(
        l,
        dy.len(),
        #[inline(always)]
        |window, group, filter| {
            let gradients = group.load(l, dy, window.output + filter);
            let dx = &mut dx[channel(node, l, filter)..];
            node.each_input(
                window,
                group,
                #[inline(always)]
                |tap, n, at| {
                    let weight = l.load(&weights[tap * pitch + filter..]);
                    l.add_to(&mut dx[at..], gradients[n] * weight);
                },
            );
        }
    ));
}

pub fn weight_gradient(node: &Node, cpu: Cpu, x: &[f32], dy: &[f32], dw: &mut [f32]) {
    vectorised!(cpu, filter_lanes(node), |l| node.each_vector(
        l,
        dy.len(),
        #[inline(always)]
        |window, group, filter| {
            let gradients = group.load(l, dy, window.output + filter);
            let x = &x[channel(node, l, filter)..];
            node.each_tap(
                window,
                1,
                #[inline(always)]
                |tap, input| {
                    let mut sum = l.zero();
                    for (sample, gradient) in group.inputs.into_iter().zip(gradients) {
                        sum = l.mul_add(l.load(&x[sample + input..]), gradient, sum);
                    }
                    l.add_to(&mut dw[tap * node.pitch() + filter..], sum);
                },
            );
        }
    ));
}

/// Filters that share an input channel cannot lie in one vector.
fn filter_lanes(node: &Node) -> usize {
    if node.input.shape.channels == node.output.shape.channels { node.pitch() } else { 1 }
}

/// The input channel that a filter reads.
#[inline(always)]
fn channel<L: Lanes>(node: &Node, _: L, filter: usize) -> usize {
    match L::COUNT {
        1 => filter / (node.output.shape.channels / node.input.shape.channels),
        _ => filter,
    }
}
