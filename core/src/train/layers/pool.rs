//! Max and average pooling, with channels in the lanes.

use super::window::GROUP;
use crate::shape::{Shape, WindowAxis};
use crate::train::node::Node;
use crate::train::simd::{Cpu, Lanes, vectorised};

/// The least that a max pool gives: 0 if it applies a deferred ReLU.
#[inline(always)]
fn floor(node: &Node) -> f32 {
    if node.form.is_some() { 0.0 } else { f32::MIN }
}

pub fn max(node: &Node, cpu: Cpu, x: &[f32], y: &mut [f32]) {
    vectorised!(cpu, node.pitch(), |l| node.each_vector(
        l,
        y.len(),
        #[inline(always)]
        |window, group, c| {
            let mut largest = [l.splat(if window.taps() == 0 { 0.0 } else { floor(node) }); GROUP];
            node.each_input(
                window,
                group,
                #[inline(always)]
                |_, n, at| largest[n] = l.max(largest[n], l.load(&x[at + c..])),
            );
            group.store(l, y, window.output + c, largest);
        }
    ));
}

pub fn max_backward(node: &Node, cpu: Cpu, x: &[f32], y: &[f32], dy: &[f32], dx: &mut [f32]) {
    let (inputs, outputs) = (GROUP * node.input.floats(), GROUP * node.output.floats());
    for (group, dx) in dx.chunks_mut(inputs).enumerate() {
        if node.clears[0] && !overwrites(node, dx) {
            dx.fill(0.0);
        }
        let outputs = group * outputs..y.len().min((group + 1) * outputs);
        max_backward_group(node, cpu, &x[group * inputs..], &y[outputs.clone()], &dy[outputs], dx);
    }
}

/// Whether a group's pass writes each float of `dx` once, and is the first to.
fn overwrites(node: &Node, dx: &[f32]) -> bool {
    let tiles = |along: WindowAxis, length| {
        along.before == 0
            && along.dilation == 1
            && along.size == along.stride
            && along.size * along.outputs >= length
    };
    let Shape { height, width, .. } = node.input.shape;
    node.clears[0]
        && dx.len() == GROUP * node.input.floats()
        && tiles(node.geometry.rows, height)
        && tiles(node.geometry.columns, width)
}

/// The first of the largest values takes the whole gradient.
fn max_backward_group(node: &Node, cpu: Cpu, x: &[f32], y: &[f32], dy: &[f32], dx: &mut [f32]) {
    let x = &x[..dx.len()];
    let overwrites = overwrites(node, dx);
    vectorised!(cpu, node.pitch(), |l| node.each_vector(
        l,
        y.len(),
        #[inline(always)]
        |window, group, c| {
            let largest = group.load(l, y, window.output + c);
            let mut left = group.load(l, dy, window.output + c);
            for (left, largest) in left.iter_mut().zip(largest) {
                *left = l.above(largest, l.splat(floor(node)), *left, l.zero());
            }
            node.each_input(
                window,
                group,
                #[inline(always)]
                |_, n, at| {
                    let value = l.load(&x[at + c..]);
                    let gradient = l.above(largest[n], value, l.zero(), left[n]);
                    match overwrites {
                        true => l.store(&mut dx[at + c..], gradient),
                        false => l.add_to(&mut dx[at + c..], gradient),
                    }
                    left[n] = l.above(largest[n], value, left[n], l.zero());
                },
            );
        }
    ));
}

pub fn average(node: &Node, cpu: Cpu, x: &[f32], y: &mut [f32]) {
    vectorised!(cpu, node.pitch(), |l| node.each_vector(
        l,
        y.len(),
        #[inline(always)]
        |window, group, c| {
            let (mut means, share) = ([l.zero(); GROUP], l.splat(window.share()));
            node.each_input(
                window,
                group,
                #[inline(always)]
                |_, n, at| means[n] = l.mul_add(l.load(&x[at + c..]), share, means[n]),
            );
            group.store(l, y, window.output + c, means);
        }
    ));
}

pub fn average_backward(node: &Node, cpu: Cpu, dy: &[f32], dx: &mut [f32]) {
    vectorised!(cpu, node.pitch(), |l| node.each_vector(
        l,
        dy.len(),
        #[inline(always)]
        |window, group, c| {
            let (gradients, share) =
                (group.load(l, dy, window.output + c), l.splat(window.share()));
            node.each_input(
                window,
                group,
                #[inline(always)]
                |_, n, at| l.add_to(&mut dx[at + c..], gradients[n] * share),
            );
        }
    ));
}
