//! Max and average pooling, with channels in the SIMD lanes.

use super::window::{GROUP, each_input, each_vector};
use crate::shape::WindowAxis;
use crate::train::node::Node;
use crate::train::simd::{Cpu, Lanes};

/// The least that a max pool gives: 0 if it applies a deferred ReLU.
#[inline(always)]
fn floor(node: &Node) -> f32 {
    if node.form.is_some() { 0.0 } else { f32::MIN }
}

pub fn max(node: &Node, cpu: Cpu, x: &[f32], y: &mut [f32]) {
    each_vector!(cpu, node.pitch(), node, y, |l, group, window, c| {
        let mut largest = [l.splat(if window.taps() == 0 { 0.0 } else { floor(node) }); GROUP];
        each_input!(node, group, window, |_, n, at| {
            largest[n] = l.max(largest[n], l.load(&x[at + c..]));
        });
        group.store(l, y, window.output + c, largest);
    });
}

/// The first of a window's largest values takes the whole gradient. If the node is the first to
/// write `dx`, it zeroes each group's part while that is in the cache, unless the windows cover it all.
pub fn max_backward(node: &Node, cpu: Cpu, x: &[f32], y: &[f32], dy: &[f32], dx: &mut [f32]) {
    let (inputs, outputs) = (GROUP * node.input.floats(), GROUP * node.output.floats());
    let covers = reads_each_once(node.geometry.rows, node.input.shape.height)
        && reads_each_once(node.geometry.columns, node.input.shape.width);
    for (index, dx) in dx.chunks_mut(inputs).enumerate() {
        let overwrites = node.clears[0] && covers && dx.len() == inputs;
        if node.clears[0] && !overwrites {
            dx.fill(0.0);
        }
        let x = &x[index * inputs..][..dx.len()];
        let outputs = index * outputs..y.len().min((index + 1) * outputs);
        let (y, dy) = (&y[outputs.clone()], &dy[outputs]);
        each_vector!(cpu, node.pitch(), node, y, |l, group, window, c| {
            let largest = group.load(l, y, window.output + c);
            let mut unclaimed = group.load(l, dy, window.output + c);
            for (gradient, largest) in unclaimed.iter_mut().zip(largest) {
                *gradient = l.above(largest, l.splat(floor(node)), *gradient, l.zero());
            }
            each_input!(node, group, window, |_, n, at| {
                let value = l.load(&x[at + c..]);
                let gradient = l.above(largest[n], value, l.zero(), unclaimed[n]);
                let dx = &mut dx[at + c..];
                if overwrites {
                    l.store(dx, gradient)
                } else {
                    l.add_to(dx, gradient)
                };
                unclaimed[n] = l.above(largest[n], value, unclaimed[n], l.zero());
            });
        });
    }
}

/// Whether the windows along an input of `length` neither overlap nor leave gaps.
fn reads_each_once(along: WindowAxis, length: usize) -> bool {
    let WindowAxis { size, stride, dilation, before, outputs } = along;
    before == 0 && dilation == 1 && size == stride && size * outputs >= length
}

pub fn average(node: &Node, cpu: Cpu, x: &[f32], y: &mut [f32]) {
    each_vector!(cpu, node.pitch(), node, y, |l, group, window, c| {
        let mut means = [l.zero(); GROUP];
        let share = l.splat(1.0 / window.taps() as f32);
        each_input!(node, group, window, |_, n, at| {
            means[n] = l.mul_add(l.load(&x[at + c..]), share, means[n]);
        });
        group.store(l, y, window.output + c, means);
    });
}

pub fn average_backward(node: &Node, cpu: Cpu, dy: &[f32], dx: &mut [f32]) {
    each_vector!(cpu, node.pitch(), node, dy, |l, group, window, c| {
        let dy = group.load(l, dy, window.output + c);
        let share = l.splat(1.0 / window.taps() as f32);
        each_input!(node, group, window, |_, n, at| l.add_to(&mut dx[at + c..], dy[n] * share));
    });
}
