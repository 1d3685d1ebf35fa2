//! Winograd convolution, F(m x n, k x l), with input tiles of up to 8 by 8.
//!
//! Along each axis, F(m, k) gives `m` outputs under `k` taps with one multiplication at each of
//! `m + k - 1` interpolation points: `y = Aᵀ (G w ⊙ Bᵀ x)`. Summed over channels, that is a GEMM
//! for each point. Each step is linear, so the backward passes are the same steps transposed.
//!
//! Transformed values lie as `[point across][point down][sample][tile][channel]`.

mod tiling;

use super::carve;
use super::transpose::transposed_into;
use crate::train::node::{Node, Pass};
use crate::train::simd::{Cpu, Gemm, Start};
use tiling::{AxisTransform, Role, Tiling};
pub use tiling::{floats, pays};

/// The 2-D transform of one operand to the interpolation points: down, and then across.
struct Transform {
    down: AxisTransform,
    across: AxisTransform,
    /// The floats at one position.
    pitch: usize,
}

impl Transform {
    fn new(node: &Node, role: Role) -> Self {
        let pitch = match role {
            Role::Input => node.input.pitch,
            Role::Output => node.output.pitch,
            Role::Weights => node.input.pitch * node.output.pitch,
        };
        let down = AxisTransform::new(role, node.geometry.rows, node.input.shape.height);
        let across = AxisTransform::new(role, node.geometry.columns, node.input.shape.width);
        Self { down, across, pitch }
    }

    /// Transforms `values` into the start of `points`. `halfway` is scratch.
    fn apply(&self, cpu: Cpu, values: &[f32], halfway: &mut [f32], points: &mut [f32]) {
        if self.down.is_trivial() {
            return self.across.apply(cpu, values, self.pitch, points);
        }
        let halfway = &mut halfway[..self.down.transformed_floats(values.len())];
        self.down.apply(cpu, values, self.across.length * self.pitch, halfway);
        self.across.apply(cpu, halfway, self.pitch, points);
    }

    /// The transpose of [`apply`](Self::apply). It adds to gradients, and overwrites outputs.
    fn apply_transposed(&self, cpu: Cpu, points: &[f32], halfway: &mut [f32], values: &mut [f32]) {
        if self.down.is_trivial() {
            return self.across.apply_transposed(cpu, points, self.pitch, values);
        }
        let halfway = &mut halfway[..self.down.transformed_floats(values.len())];
        if self.across.adds() {
            halfway.fill(0.0);
        }
        self.across.apply_transposed(cpu, points, self.pitch, halfway);
        self.down.apply_transposed(cpu, halfway, self.across.length * self.pitch, values);
    }
}

pub fn forward(node: &Node, pass: &Pass, x: &[f32], y: &mut [f32], scratch: &mut [f32]) {
    let (cpu, tiling) = (pass.cpu, Tiling::new(node));
    let [input, output] = [Role::Input, Role::Output].map(|role| Transform::new(node, role));
    let [x_points, y_points, halfway, _] = carve(scratch, tiling.scratch());
    let (inputs, outputs) = (node.input.floats(), node.output.floats());
    for (x, y) in x.chunks(tiling.together * inputs).zip(y.chunks_mut(tiling.together * outputs)) {
        let tiles = x.len() / inputs * tiling.tiles();
        let gemm = Gemm::plain(tiles, node.input.shape.channels, input.pitch, output.pitch);
        input.apply(cpu, x, halfway, x_points);
        let operands = (x_points.chunks_exact(tiles * input.pitch).take(tiling.points()))
            .zip(pass.derived(node).chunks_exact(tiling.weights))
            .zip(y_points.chunks_exact_mut(tiles * output.pitch));
        for (point, ((x, weights), y)) in operands.enumerate() {
            // The first point's column of `Aᵀ` is all ones, so it can carry the bias.
            let start = if point == 0 { Start::Row(pass.biases(node)) } else { Start::Zero };
            gemm.run(cpu, x, weights, start, y);
        }
        output.apply_transposed(cpu, y_points, halfway, y);
    }
}

/// Adds to the gradients of both the input and the weights, which share the transform of `dy`.
pub fn backward(
    node: &Node,
    pass: &Pass,
    [x, dy]: [&[f32]; 2],
    [dx, dw]: [&mut [f32]; 2],
    scratch: &mut [f32],
) {
    let (cpu, tiling) = (pass.cpu, Tiling::new(node));
    let [input, output] = [Role::Input, Role::Output].map(|role| Transform::new(node, role));
    let [x_points, y_points, halfway, dw_points] = carve(scratch, tiling.scratch());
    let transposed = &pass.derived(node)[dw_points.len()..];
    let (inputs, outputs) = (node.input.floats(), node.output.floats());
    let groups = x.chunks(tiling.together * inputs).zip(dy.chunks(tiling.together * outputs));
    for (group, ((x, dy), dx)) in groups.zip(dx.chunks_mut(tiling.together * inputs)).enumerate() {
        let tiles = x.len() / inputs * tiling.tiles();
        // `dw = xᵀ dy`, so the reduction goes down the columns of `x`.
        let mut to_weights = Gemm::plain(input.pitch, tiles, 1, output.pitch);
        to_weights.loops[2].a = input.pitch;
        let to_input = Gemm::plain(tiles, node.shape().channels, output.pitch, input.pitch);
        let start = if group == 0 { Start::Zero } else { Start::Kept };
        input.apply(cpu, x, halfway, x_points);
        output.apply(cpu, dy, halfway, y_points);
        let operands = (y_points.chunks_exact(tiles * output.pitch))
            .zip(x_points.chunks_exact_mut(tiles * input.pitch))
            .zip(transposed.chunks_exact(tiling.weights))
            .zip(dw_points.chunks_exact_mut(tiling.weights));
        for (((dy, x), transposed), dw) in operands {
            to_weights.run(cpu, x, dy, start, dw);
            to_input.run(cpu, dy, transposed, Start::Zero, x);
        }
        input.apply_transposed(cpu, x_points, halfway, dx);
    }
    Transform::new(node, Role::Weights).apply_transposed(cpu, dw_points, halfway, dw);
}

/// Writes the transforms of the weights and of their transposes, which the input gradient uses.
pub fn transform_weights(node: &Node, cpu: Cpu, weights: &[f32], derived: &mut [f32]) {
    let tiling = Tiling::new(node);
    let transform = Transform::new(node, Role::Weights);
    let [plain, transposed, halfway] = carve(derived, tiling.derived());
    let taps = weights.chunks_exact(tiling.weights).zip(plain.chunks_exact_mut(tiling.weights));
    taps.for_each(|(from, to)| transposed_into(cpu, from, node.pitch(), to));
    transform.apply(cpu, &plain[..weights.len()], halfway, transposed);
    transform.apply(cpu, weights, halfway, plain);
}
