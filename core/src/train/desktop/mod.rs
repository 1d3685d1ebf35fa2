//! Desktop-only training: batch statistics, Winograd convolution and cache-tiled dense layers.

mod sparse;
pub mod statistics;
#[cfg(all(test, feature = "nalgebra"))]
mod tests;
mod transpose;
pub mod wide;
pub mod winograd;

use super::node::{Kind, Node};
use super::simd::{Cpu, prefetch_line};

/// The floats in a line of the cache.
const LINE: usize = 16;

/// Asks the CPU to start fetching `values` into its cache. Only a hint.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    let line = (LINE * size_of::<f32>()).div_ceil(size_of::<T>().max(1));
    values.iter().step_by(line).for_each(|value| prefetch_line(value));
}

/// Recomputes a node's transposed or Winograd-transformed weights from its parameters.
pub fn derive(node: &Node, cpu: Cpu, parameters: &[f32], derived: &mut [f32]) {
    let weights = &parameters[node.weights()];
    let derived = &mut derived[node.derived.0..][..node.derived.1];
    if node.kind == Kind::Winograd {
        winograd::transform_weights(node, cpu, weights, derived);
    } else if node.kind == Kind::Conv && !derived.is_empty() {
        transpose::transposed_into(cpu, weights, node.pitch(), derived);
    }
}

/// Cuts a buffer into parts of these sizes.
fn carve<const N: usize>(mut buffer: &mut [f32], sizes: [usize; N]) -> [&mut [f32]; N] {
    sizes.map(|size| buffer.split_off_mut(..size).expect("there is room for each"))
}
