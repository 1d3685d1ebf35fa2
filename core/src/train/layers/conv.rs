//! Convolution, and the dense layer as a convolution over one position.
//!
//! The rows of a product are the same window in several samples. They share their edges, so
//! padding is skipped rather than multiplied, and the input is never unfolded.

use super::norm::{column_sums, each_column};
use super::window::Spot;
use crate::train::node::{Kind, Node};
use crate::train::shard::Pass;
use crate::train::simd::{Backend, Lanes, Loop, Product, Start, vectorised};

impl Node {
    pub(in crate::train) fn conv(&self, pass: &Pass, x: &[f32], y: &mut [f32]) {
        let (weights, biases) = (pass.weights(self), pass.biases(self));
        let (inputs, outputs, pitch) = (self.input.floats(), self.output.floats(), self.pitch());
        let ((down, across), tap) = (self.tap_steps(), self.input.pitch * pitch);
        let (size, channels) = (self.walk.columns.size, self.input.shape.channels);
        let together = self.together(x);
        for (x, y) in x.chunks(together * inputs).zip(y.chunks_mut(together * outputs)) {
            let rows = x.len() / inputs;
            self.each_spot(|spot| {
                let run = self.run(spot, channels);
                let loops = [
                    Loop { count: spot.rows.len(), a: down, b: size * tap },
                    Loop { count: if run > 1 { 1 } else { spot.columns.len() }, a: across, b: tap },
                    Loop { count: run * channels, a: 1, b: pitch },
                ];
                let product =
                    Product { c_row: outputs, loops, ..Product::plain(rows, 0, inputs, pitch) };
                let weights = &weights[(spot.rows.start * size + spot.columns.start) * tap..];
                let (x, y) = (&x[spot.input..], &mut y[spot.output..]);
                product.run(pass.backend, x, weights, Start::Row(biases), y);
            });
        }
    }

    pub(in crate::train) fn conv_backward(&self, pass: &Pass, dy: &[f32], dx: &mut [f32]) {
        let (inputs, outputs) = (self.input.floats(), self.output.floats());
        // Vectors need the weights transposed. One float at a time, they can be read in place.
        let (weights, filter, b_column) = match pass.derived(self) {
            [] => (pass.weights(self), 1, self.pitch()),
            transposed => (transposed, self.rows, 1),
        };
        let filters = Loop { count: self.output.shape.channels, a: 1, b: filter };
        let loops = [Loop::ONCE, Loop::ONCE, filters];
        let together = self.together(dx);
        for (dy, dx) in dy.chunks(together * outputs).zip(dx.chunks_mut(together * inputs)) {
            let rows = dx.len() / inputs;
            self.each_spot(|spot| {
                let run = self.run(spot, self.input.pitch);
                let columns = run * self.input.pitch;
                let product = Product {
                    c_row: inputs,
                    b_column,
                    loops,
                    ..Product::plain(rows, 0, outputs, columns)
                };
                self.each_tap(spot, run, |tap, input| {
                    let weights = &weights[tap * self.input.pitch * b_column..];
                    let (dy, dx) = (&dy[spot.output..], &mut dx[input..]);
                    product.run(pass.backend, dy, weights, Start::Kept, dx);
                });
            });
        }
    }

    /// The rows of each product are weights, and it sums over the windows in which they all fall
    /// inside the input.
    pub(in crate::train) fn conv_weight_gradient(
        &self,
        backend: Backend,
        x: &[f32],
        dy: &[f32],
        dw: &mut [f32],
    ) {
        const CACHED_FLOATS: usize = 1 << 15;
        let (inputs, outputs, pitch) = (self.input.floats(), self.output.floats(), self.pitch());
        let (rows, columns, shape) = (self.walk.rows, self.walk.columns, self.input.shape);
        let line = shape.width * self.input.pitch;
        let together =
            (CACHED_FLOATS / (inputs + outputs)).max(64 / self.shape().positions()).max(1);
        for (x, dy) in x.chunks(together * inputs).zip(dy.chunks(together * outputs)) {
            let samples = Loop { count: x.len() / inputs, a: inputs, b: outputs };
            self.each_band(|spot, width| {
                let run = self.run(spot, shape.channels);
                let across = Loop { count: width, a: columns.stride * self.input.pitch, b: pitch };
                for row in 0..rows.size {
                    // The rows of windows in which this row of taps is inside.
                    let reach = row * rows.dilation;
                    let first = rows.before.saturating_sub(reach).div_ceil(rows.stride);
                    let end = (shape.height + rows.before).saturating_sub(reach);
                    let count = end.div_ceil(rows.stride).min(rows.outputs).saturating_sub(first);
                    if count == 0 {
                        continue;
                    }
                    let down = Loop { count, a: rows.stride * line, b: columns.outputs * pitch };
                    let mut loops = [samples, down, across];
                    // The longest loop goes innermost, unless it would jump between samples.
                    if across.count < 4 {
                        loops = [across, down, samples];
                    }
                    let product =
                        Product { loops, ..Product::plain(run * shape.channels, 0, 1, pitch) };
                    let input = spot.input + (first * rows.stride + reach - rows.before) * line;
                    let taps =
                        Spot { input, rows: row..row + 1, columns: spot.columns.clone(), ..*spot };
                    let dy = &dy[spot.output + first * down.b..];
                    self.each_tap(&taps, run, |tap, input| {
                        let dw = &mut dw[tap * self.input.pitch * pitch..];
                        product.run(backend, &x[input..], dy, Start::Kept, dw);
                    });
                }
            });
        }
    }

    pub(in crate::train) fn bias_gradient(&self, backend: Backend, dy: &[f32], db: &mut [f32]) {
        let pitch = self.pitch();
        each_column!(backend, pitch, dy.len(), |l, block, c| {
            let dy = &dy[block];
            let [sum] = column_sums(
                l,
                dy.len(),
                pitch,
                #[inline(always)]
                |row| [l.load(&dy[row + c..])],
            );
            l.add_to(&mut db[c..], sum);
        });
    }

    /// Brings its part of the derived values up to date with its weights.
    pub fn derive(&self, backend: Backend, parameters: &[f32], derived: &mut [f32]) {
        let weights = &parameters[self.weights()];
        let derived = &mut derived[self.derived.0..][..self.derived.1];
        match self.kind {
            Kind::Winograd => self.spread_weights(backend, weights, derived),
            Kind::Conv | Kind::Pooled if !derived.is_empty() => {
                let transposed = &mut derived[..self.shape().channels * self.rows];
                transpose(weights, self.pitch(), transposed, self.rows);
            }
            _ => {}
        }
    }

    /// Visits each band of neighbouring columns of windows that have the same columns of taps
    /// inside the input, with its width. The spot is that of its first column, in the input's first row.
    fn each_band(&self, mut visit: impl FnMut(&Spot, usize)) {
        let (sweep, mut first) = (self.walk.columns, 0);
        let inside = |output| sweep.inside(output, self.input.shape.width);
        while first < sweep.outputs {
            let (columns, left) = inside(first);
            let width =
                (first..sweep.outputs).take_while(|&next| inside(next).0 == columns).count();
            let (input, output) = (left * self.input.pitch, first * self.pitch());
            visit(&Spot { output, input, rows: 0..0, columns }, width);
            first += width;
        }
    }

    /// How many of a spot's taps follow one another with no gap, if `floats` of each are read.
    fn run(&self, spot: &Spot, floats: usize) -> usize {
        if self.tap_steps().1 == floats { spot.columns.len().max(1) } else { 1 }
    }

    /// How many samples go through the windows together: few enough to stay in the cache.
    fn together(&self, x: &[f32]) -> usize {
        let samples = x.len() / self.input.floats();
        samples.div_ceil(samples.div_ceil(32).max(1)).max(1)
    }
}

/// Transposes a matrix, given the length of the rows of each.
pub(super) fn transpose(from: &[f32], from_row: usize, to: &mut [f32], to_row: usize) {
    transpose_with(from, from_row, to, to_row, |from, to| *to = from);
}

/// Calls `write` with each `from[row][column]` and `to[column][row]`, given the length of the rows
/// of each.
#[inline(always)]
pub(super) fn transpose_with(
    from: &[f32],
    from_row: usize,
    to: &mut [f32],
    to_row: usize,
    write: impl Fn(f32, &mut f32),
) {
    const BLOCK: usize = 16;
    for (block, from) in from.chunks(BLOCK * from_row).enumerate() {
        for (column, to) in to.chunks_exact_mut(to_row).enumerate() {
            for (from, to) in from.chunks_exact(from_row).zip(&mut to[block * BLOCK..]) {
                write(from[column], to);
            }
        }
    }
}
