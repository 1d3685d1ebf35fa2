//! Convolution with fewer multiplications, by Winograd's method.
//!
//! Along each axis, a tile of `m` outputs under `k` taps is a product of polynomials, which takes
//! only `m + k - 1` multiplications once both are evaluated at so many points. Inputs and weights
//! are [spread](Axis::spread) to those points, multiplied there, and [gathered](Axis::gather) into
//! outputs. Each step is linear, so the backward passes are the same steps transposed.
//!
//! Spread values lie as `[point across][point down][sample][tile][channel]`.

use super::carve;
use super::conv::transposed_into;
use super::tiling::{Axis, Role, Tiling};
use crate::train::node::Node;
use crate::train::shard::Pass;
use crate::train::simd::{Backend, Product, Start};

/// The change between one operand and its values at the points, along both axes.
struct Transform {
    down: Axis,
    across: Axis,
    /// The floats at one position.
    pitch: usize,
}

impl Transform {
    /// Evaluates `values` at the points. `halfway` is scratch.
    fn spread<'a>(
        &self,
        backend: Backend,
        values: &[f32],
        halfway: &mut [f32],
        points: &'a mut [f32],
    ) -> &'a [f32] {
        if self.down.is_trivial() {
            return self.across.spread(backend, values, self.pitch, points);
        }
        let halfway = self.down.spread(backend, values, self.across.length * self.pitch, halfway);
        self.across.spread(backend, halfway, self.pitch, points)
    }

    /// The transpose of [`spread`](Self::spread). It adds to gradients, and overwrites outputs.
    fn gather(&self, backend: Backend, points: &[f32], halfway: &mut [f32], values: &mut [f32]) {
        if self.down.is_trivial() {
            return self.across.gather(backend, points, self.pitch, values);
        }
        let halfway = &mut halfway[..self.down.spread_floats(values.len())];
        if self.across.adds() {
            halfway.fill(0.0);
        }
        self.across.gather(backend, points, self.pitch, halfway);
        self.down.gather(backend, halfway, self.across.length * self.pitch, values);
    }
}

impl Node {
    pub(in crate::train) fn winograd(
        &self,
        pass: &Pass,
        x: &[f32],
        y: &mut [f32],
        scratch: &mut [f32],
    ) {
        let (backend, tiling) = (pass.backend, Tiling::new(self));
        let [input, output] = [Role::Input, Role::Output].map(|role| self.transform(role));
        let [x_points, y_points, halfway, _] = carve(scratch, tiling.scratch());
        let (inputs, outputs) = (self.input.floats(), self.output.floats());
        for (x, y) in
            x.chunks(tiling.together * inputs).zip(y.chunks_mut(tiling.together * outputs))
        {
            let tiles = x.len() / inputs * tiling.tiles();
            let product =
                Product::plain(tiles, self.input.shape.channels, input.pitch, output.pitch);
            let operands = (input.spread(backend, x, halfway, x_points))
                .chunks_exact(tiles * input.pitch)
                .zip(pass.derived(self).chunks_exact(tiling.weights))
                .zip(y_points.chunks_exact_mut(tiles * output.pitch));
            for (point, ((x, weights), y)) in operands.enumerate() {
                // Every output takes the first point's value once.
                let start = if point == 0 { Start::Row(pass.biases(self)) } else { Start::Zero };
                product.run(backend, x, weights, start, y);
            }
            output.gather(backend, y_points, halfway, y);
        }
    }

    /// Adds to the gradients of both the input and the weights, which share the spreading of `dy`.
    pub(in crate::train) fn winograd_backward(
        &self,
        pass: &Pass,
        [x, dy]: [&[f32]; 2],
        [dx, dw]: [&mut [f32]; 2],
        scratch: &mut [f32],
    ) {
        let (backend, tiling) = (pass.backend, Tiling::new(self));
        let [input, output] = [Role::Input, Role::Output].map(|role| self.transform(role));
        let [x_points, y_points, halfway, dw_points] = carve(scratch, tiling.scratch());
        let transposed = &pass.derived(self)[dw_points.len()..];
        let (inputs, outputs) = (self.input.floats(), self.output.floats());
        let groups = x.chunks(tiling.together * inputs).zip(dy.chunks(tiling.together * outputs));
        for (group, ((x, dy), dx)) in
            groups.zip(dx.chunks_mut(tiling.together * inputs)).enumerate()
        {
            let tiles = x.len() / inputs * tiling.tiles();
            let to_weights = Product::plain(input.pitch, tiles, 1, output.pitch).down(input.pitch);
            let to_input = Product::plain(tiles, self.shape().channels, output.pitch, input.pitch);
            let start = if group == 0 { Start::Zero } else { Start::Kept };
            input.spread(backend, x, halfway, x_points);
            let operands = (output.spread(backend, dy, halfway, y_points))
                .chunks_exact(tiles * output.pitch)
                .zip(x_points.chunks_exact_mut(tiles * input.pitch))
                .zip(transposed.chunks_exact(tiling.weights))
                .zip(dw_points.chunks_exact_mut(tiling.weights));
            for (((dy, x), transposed), dw) in operands {
                to_weights.run(backend, x, dy, start, dw);
                to_input.run(backend, dy, transposed, Start::Zero, x);
            }
            input.gather(backend, x_points, halfway, dx);
        }
        self.transform(Role::Weights).gather(backend, dw_points, halfway, dw);
    }

    /// Spreads the weights, and their transposes, among the derived values.
    pub(super) fn spread_weights(&self, backend: Backend, weights: &[f32], derived: &mut [f32]) {
        let (tiling, transform) = (Tiling::new(self), self.transform(Role::Weights));
        let [plain, transposed, halfway] = carve(derived, tiling.derived());
        let taps = weights.chunks_exact(tiling.weights).zip(plain.chunks_exact_mut(tiling.weights));
        taps.for_each(|(from, to)| transposed_into(backend, from, self.pitch(), to));
        transform.spread(backend, &plain[..weights.len()], halfway, transposed);
        transform.spread(backend, weights, halfway, plain);
    }

    fn transform(&self, role: Role) -> Transform {
        let pitch = match role {
            Role::Input => self.input.pitch,
            Role::Output => self.output.pitch,
            Role::Weights => self.input.pitch * self.output.pitch,
        };
        Transform {
            down: Axis::new(role, self.walk.rows, self.input.shape.height),
            across: Axis::new(role, self.walk.columns, self.input.shape.width),
            pitch,
        }
    }
}
