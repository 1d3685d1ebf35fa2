//! Direct convolution by implicit GEMM, and the dense layer as a convolution over one position.
//!
//! Each GEMM covers a rectangle of windows that are clipped alike, so padding is skipped rather
//! than multiplied, and there is no im2col.

use super::norm::{column_sums, each_column};
use super::window::{ClippedTaps, window_runs};
use crate::train::node::{Node, Pass};
use crate::train::simd::{Cpu, Gemm, Lanes, Loop, Repeat, Start, vectorised};

pub fn forward(node: &Node, pass: &Pass, x: &[f32], y: &mut [f32]) {
    let (weights, biases) = (pass.weights(node), pass.biases(node));
    let (inputs, outputs, pitch) = (node.input.floats(), node.output.floats(), node.pitch());
    let ((next_row, next_column), tap) = (node.tap_steps(), node.input.pitch * pitch);
    let (size, channels) = (node.geometry.columns.size, node.input.shape.channels);
    let together = samples_together(node, x);
    for (x, y) in x.chunks(together * inputs).zip(y.chunks_mut(together * outputs)) {
        let samples = Repeat { count: x.len() / inputs, a: inputs, b: 0, c: outputs };
        node.each_rectangle(|window, [down, across]| {
            let run = adjacent_taps(node, window.columns.len(), channels);
            let runs = if run > 1 { 1 } else { window.columns.len() };
            let rows = Loop { count: window.rows.len(), a: next_row, b: size * tap };
            let columns = Loop { count: runs, a: next_column, b: tap };
            let depth = Loop { count: run * channels, a: 1, b: pitch };
            let gemm = Gemm::over(order(samples, down, across), pitch, [rows, columns, depth]);
            let weights = &weights[(window.rows.start * size + window.columns.start) * tap..];
            let (x, y) = (&x[window.input..], &mut y[window.output..]);
            gemm.run(pass.cpu, x, weights, Start::Row(biases), y);
        });
    }
}

pub fn backward(node: &Node, pass: &Pass, dy: &[f32], dx: &mut [f32]) {
    let (inputs, outputs) = (node.input.floats(), node.output.floats());
    // SIMD needs a transposed copy of the weights. The scalar path reads them in place.
    let (weights, filter, b_column) = match pass.derived(node) {
        [] => (pass.weights(node), 1, node.pitch()),
        transposed => (transposed, node.rows, 1),
    };
    let filters = Loop { count: node.output.shape.channels, a: 1, b: filter };
    let together = samples_together(node, dx);
    for (dy, dx) in dy.chunks(together * outputs).zip(dx.chunks_mut(together * inputs)) {
        let samples = Repeat { count: dx.len() / inputs, a: inputs, b: 0, c: outputs };
        node.each_rectangle(|window, [down, across]| {
            let run = adjacent_taps(node, window.columns.len(), node.input.pitch);
            let columns = run * node.input.pitch;
            // A register tile's rows must not overlap in `dx`, as neighbouring windows may.
            let apart = columns <= across.a;
            let ways = if apart { order(samples, down, across) } else { [down, across, samples] };
            let repeats = ways.map(|way| Repeat { a: way.c, c: way.a, ..way });
            let gemm = Gemm { b_column, ..Gemm::over(repeats, columns, filters.alone()) };
            node.each_tap(window, run, |tap, input| {
                let weights = &weights[tap * node.input.pitch * b_column..];
                let (dy, dx) = (&dy[window.output..], &mut dx[input..]);
                gemm.run(pass.cpu, dy, weights, Start::Kept, dx);
            });
        });
    }
}

/// `dw += xᵀ dy`, with a GEMM for each run of adjacent taps. It sums over the windows in which those
/// taps fall inside the input.
pub fn weight_gradient(node: &Node, cpu: Cpu, x: &[f32], dy: &[f32], dw: &mut [f32]) {
    const CACHED_FLOATS: usize = 1 << 15;
    let (inputs, outputs, pitch) = (node.input.floats(), node.output.floats(), node.pitch());
    let (rows, columns, shape) = (node.geometry.rows, node.geometry.columns, node.input.shape);
    let line = shape.width * node.input.pitch;
    let together = (CACHED_FLOATS / (inputs + outputs)).max(64 / node.shape().positions()).max(1);
    for (x, dy) in x.chunks(together * inputs).zip(dy.chunks(together * outputs)) {
        let samples = Loop { count: x.len() / inputs, a: inputs, b: outputs };
        for band in window_runs(columns, shape.width).filter(|band| !band.taps.is_empty()) {
            let (left, output) = (band.input * node.input.pitch, band.outputs.start * pitch);
            let run = adjacent_taps(node, band.taps.len(), shape.channels);
            let stride = columns.stride * node.input.pitch;
            let across = Loop { count: band.outputs.len(), a: stride, b: pitch };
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
                // Going across reads memory in order, so it is innermost unless it is very short.
                let short = across.count < 4;
                let loops = if short { [across, down, samples] } else { [samples, down, across] };
                let gemm = Gemm { loops, ..Gemm::plain(run * shape.channels, 0, 1, pitch) };
                let input = left + (first * rows.stride + reach - rows.before) * line;
                let taps =
                    ClippedTaps { output, input, rows: row..row + 1, columns: band.taps.clone() };
                let dy = &dy[output + first * down.b..];
                node.each_tap(&taps, run, |tap, input| {
                    let dw = &mut dw[tap * node.input.pitch * pitch..];
                    gemm.run(cpu, &x[input..], dy, Start::Kept, dw);
                });
            }
        }
    }
}

pub fn bias_gradient(node: &Node, cpu: Cpu, dy: &[f32], db: &mut [f32]) {
    let pitch = node.pitch();
    each_column!(cpu, pitch, dy.len(), |l, block, c| {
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

/// How many of a row's `taps` can be read as one contiguous run, given the `floats` read of each.
fn adjacent_taps(node: &Node, taps: usize, floats: usize) -> usize {
    if node.tap_steps().1 == floats { taps.max(1) } else { 1 }
}

/// How many samples go through the windows together: few enough to stay in the cache.
fn samples_together(node: &Node, x: &[f32]) -> usize {
    let samples = x.len() / node.input.floats();
    samples.div_ceil(samples.div_ceil(32).max(1)).max(1)
}

/// Orders the loops over a rectangle of windows. The last gives the GEMM its rows: going across
/// writes memory in order, but in a narrow rectangle it would leave registers idle.
fn order(samples: Repeat, down: Repeat, across: Repeat) -> [Repeat; 3] {
    let narrow = across.count < samples.count.min(12);
    if narrow { [down, across, samples] } else { [samples, down, across] }
}
