//! Convolution, and the dense layer as a convolution over one position.
//!
//! Each product covers a rectangle of windows that have the same taps inside the input, so padding
//! is skipped rather than multiplied, and the input is never unfolded.

use super::norm::{column_sums, each_column};
use super::window::{Spot, bands};
use crate::train::node::{Kind, Node};
use crate::train::shard::Pass;
use crate::train::simd::{Backend, Lanes, Loop, Product, Repeat, Start, transpose, vectorised};

impl Node {
    pub(in crate::train) fn conv(&self, pass: &Pass, x: &[f32], y: &mut [f32]) {
        let (weights, biases) = (pass.weights(self), pass.biases(self));
        let (inputs, outputs, pitch) = (self.input.floats(), self.output.floats(), self.pitch());
        let ((next_row, next_column), tap) = (self.tap_steps(), self.input.pitch * pitch);
        let (size, channels) = (self.walk.columns.size, self.input.shape.channels);
        let together = self.together(x);
        for (x, y) in x.chunks(together * inputs).zip(y.chunks_mut(together * outputs)) {
            let samples = Repeat { count: x.len() / inputs, a: inputs, b: 0, c: outputs };
            self.each_region(|spot, [down, across]| {
                let run = self.run(spot.columns.len(), channels);
                let loops = [
                    Loop { count: spot.rows.len(), a: next_row, b: size * tap },
                    Loop {
                        count: if run > 1 { 1 } else { spot.columns.len() },
                        a: next_column,
                        b: tap,
                    },
                    Loop { count: run * channels, a: 1, b: pitch },
                ];
                let product = Product::over(order(samples, down, across), pitch, loops);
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
            let samples = Repeat { count: dx.len() / inputs, a: inputs, b: 0, c: outputs };
            self.each_region(|spot, [down, across]| {
                let run = self.run(spot.columns.len(), self.input.pitch);
                let columns = run * self.input.pitch;
                // The rows of a tile must not add to the same floats.
                let ways = match columns <= across.a {
                    true => order(samples, down, across),
                    false => [down, across, samples],
                };
                let ways = ways.map(|way| Repeat { a: way.c, c: way.a, ..way });
                let product = Product { b_column, ..Product::over(ways, columns, loops) };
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
            for band in bands(columns, shape.width).filter(|band| !band.taps.is_empty()) {
                let (left, output) = (band.input * self.input.pitch, band.outputs.start * pitch);
                let run = self.run(band.taps.len(), shape.channels);
                let across = Loop {
                    count: band.outputs.len(),
                    a: columns.stride * self.input.pitch,
                    b: pitch,
                };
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
                    let input = left + (first * rows.stride + reach - rows.before) * line;
                    let taps =
                        Spot { output, input, rows: row..row + 1, columns: band.taps.clone() };
                    let dy = &dy[output + first * down.b..];
                    self.each_tap(&taps, run, |tap, input| {
                        let dw = &mut dw[tap * self.input.pitch * pitch..];
                        product.run(backend, &x[input..], dy, Start::Kept, dw);
                    });
                }
            }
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
            Kind::Conv if !derived.is_empty() => {
                transposed_into(backend, weights, self.pitch(), derived);
            }
            _ => {}
        }
    }

    /// How many of a row's `taps` follow one another with no gap, if `floats` of each are read.
    fn run(&self, taps: usize, floats: usize) -> usize {
        if self.tap_steps().1 == floats { taps.max(1) } else { 1 }
    }

    /// How many samples go through the windows together: few enough to stay in the cache.
    fn together(&self, x: &[f32]) -> usize {
        let samples = x.len() / self.input.floats();
        samples.div_ceil(samples.div_ceil(32).max(1)).max(1)
    }
}

/// Nests the ways through a region, with a product's rows last. Going across writes memory in order,
/// but a narrow region would leave registers idle.
fn order(samples: Repeat, down: Repeat, across: Repeat) -> [Repeat; 3] {
    match across.count >= samples.count.min(12) {
        true => [samples, down, across],
        false => [down, across, samples],
    }
}

/// Fills `to` with the transpose of a matrix whose rows have `pitch` floats.
pub(super) fn transposed_into(backend: Backend, from: &[f32], pitch: usize, to: &mut [f32]) {
    let rows = from.len() / pitch;
    // The lowest bit of either is the largest power of two that divides both.
    vectorised!(backend, rows | pitch, |l| transpose(l, from, pitch, to, rows));
}
