//! Sliding windows over a node's input, clipped so that the taps on padding are skipped.

use core::array::from_fn;
use core::ops::Range;

use crate::shape::{Geometry, WindowAxis};
use crate::train::node::Node;
use crate::train::simd::{Lanes, Repeat};

/// Evaluates `body` for each `group` of the samples in `outputs`, each `window`, and the first
/// channel `c` of each vector there. The vectors are the widest that divide `floats`. The
/// body is forced inline, since only inlined code may use their instructions.
macro_rules! each_vector {
    ($cpu:expr, $floats:expr, $node:ident, $outputs:ident, |$l:ident, $group:ident, $window:ident, $c:ident| $body:expr) => {
        $crate::train::simd::vectorised!($cpu, $floats, |$l| {
            let samples = $outputs.len() / $node.output.floats();
            for first in (0..samples).step_by(GROUP) {
                let $group = $node.sample_group(first, samples);
                $node.each_window(
                    $l.count(),
                    #[inline(always)]
                    |$window, $c| $body,
                );
            }
        })
    };
}

/// Evaluates `body` for each `tap` of a window and each sample `n` of a group, with the offset `at`
/// that it reads in the input.
macro_rules! each_input {
    ($node:ident, $group:ident, $window:ident, |$tap:pat_param, $n:ident, $at:ident| $body:expr) => {
        $node.each_tap(
            $window,
            1,
            #[inline(always)]
            |$tap, input| {
                for $n in 0..GROUP {
                    let $at = $group.inputs[$n] + input;
                    $body
                }
            },
        )
    };
}

pub(super) use {each_input, each_vector};

/// One window, clipped to the input. Offsets are in floats, within a sample.
pub struct ClippedTaps {
    pub output: usize,
    /// The offset that the first of the taps below reads.
    pub input: usize,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl ClippedTaps {
    #[inline(always)]
    fn new(output: usize, input: usize, rows: Range<usize>, columns: Range<usize>) -> Self {
        if rows.is_empty() || columns.is_empty() {
            return Self { output, input: 0, rows: 0..0, columns: 0..0 };
        }
        Self { output, input, rows, columns }
    }

    pub fn taps(&self) -> usize {
        self.rows.len() * self.columns.len()
    }
}

/// Neighbouring windows along one axis that have the same taps inside the input.
pub struct WindowRun {
    pub outputs: Range<usize>,
    pub taps: Range<usize>,
    /// The position that the first of those taps reads in the first window.
    pub input: usize,
}

/// The runs of windows along an input of `length`.
pub fn window_runs(along: WindowAxis, length: usize) -> impl Iterator<Item = WindowRun> {
    let mut end = 0;
    core::iter::from_fn(move || {
        let first = end;
        let (taps, input) = (first < along.outputs).then(|| along.inside(first, length))?;
        end += 1;
        while end < along.outputs && along.inside(end, length).0 == taps {
            end += 1;
        }
        Some(WindowRun { outputs: first..end, taps, input })
    })
}

impl Node {
    /// Visits each rectangle of windows that are clipped alike, with its first window and the loops
    /// down and across it. Their strides are `a` in the input and `c` in the output.
    pub fn each_rectangle(&self, mut visit: impl FnMut(&ClippedTaps, [Repeat; 2])) {
        let (geometry, shape, pitch) = (self.geometry, self.input.shape, self.input.pitch);
        let (line, output_line) = (shape.width * pitch, geometry.columns.outputs * self.pitch());
        for rows in window_runs(geometry.rows, shape.height) {
            for columns in window_runs(geometry.columns, shape.width) {
                let along = |run: &WindowRun, a, c| Repeat { count: run.outputs.len(), a, b: 0, c };
                let down = along(&rows, geometry.rows.stride * line, output_line);
                let across = along(&columns, geometry.columns.stride * pitch, self.pitch());
                let output = rows.outputs.start * down.c + columns.outputs.start * across.c;
                let input = rows.input * line + columns.input * pitch;
                let first = ClippedTaps::new(output, input, rows.taps.clone(), columns.taps);
                visit(&first, [down, across]);
            }
        }
    }

    /// Visits every window, once for the first channel of each vector of `lanes` floats.
    #[inline(always)]
    pub fn each_window(&self, lanes: usize, mut visit: impl FnMut(&ClippedTaps, usize)) {
        let (shape, mut output) = (self.input.shape, 0);
        for row in 0..self.geometry.rows.outputs {
            let (rows, top) = self.geometry.rows.inside(row, shape.height);
            for column in 0..self.geometry.columns.outputs {
                let (columns, left) = self.geometry.columns.inside(column, shape.width);
                let input = (top * shape.width + left) * self.input.pitch;
                let window = ClippedTaps::new(output, input, rows.clone(), columns);
                for v in 0..self.output.shape.channels.div_ceil(lanes) {
                    visit(&window, v * lanes);
                }
                output += self.output.pitch;
            }
        }
    }

    /// How far apart in the input two rows of taps lie, and two columns.
    #[inline(always)]
    pub fn tap_steps(&self) -> (usize, usize) {
        let Geometry { rows, columns } = self.geometry;
        let pitch = self.input.pitch;
        (rows.dilation * self.input.shape.width * pitch, columns.dilation * pitch)
    }

    /// Visits a window's taps, `run` columns apart, with each one's number and input offset.
    #[inline(always)]
    pub fn each_tap(&self, window: &ClippedTaps, run: usize, mut visit: impl FnMut(usize, usize)) {
        let ((down, across), mut left) = (self.tap_steps(), window.input);
        for row in window.rows.clone() {
            let (mut column, mut input) = (window.columns.start, left);
            while column < window.columns.end {
                visit(row * self.geometry.columns.size + column, input);
                (column, input) = (column + run, input + run * across);
            }
            left += down;
        }
    }

    /// The group that starts at sample `first` of `samples`.
    #[inline(always)]
    pub fn sample_group(&self, first: usize, samples: usize) -> SampleGroup {
        let members: [usize; GROUP] = from_fn(|n| (first + n).min(samples - 1));
        let inputs = members.map(|sample| sample * self.input.floats());
        let outputs = members.map(|sample| sample * self.output.floats());
        SampleGroup { inputs, outputs, samples: samples - first }
    }
}

/// The samples that go through a window together, sharing the cost of clipping it. A chip has one.
pub const GROUP: usize = if cfg!(feature = "std") { 4 } else { 1 };

/// Where each of a group's samples begins. A short group repeats its last.
pub struct SampleGroup {
    pub inputs: [usize; GROUP],
    outputs: [usize; GROUP],
    samples: usize,
}

impl SampleGroup {
    /// Each sample's vector at an offset in the output. The unused places of a short group are zero,
    /// so that they add nothing to a gradient.
    #[inline(always)]
    pub fn load<L: Lanes>(&self, l: L, from: &[f32], offset: usize) -> [L::V; GROUP] {
        let mut vectors = [l.zero(); GROUP];
        for (n, vector) in vectors.iter_mut().enumerate() {
            if n < self.samples {
                *vector = l.load(&from[self.outputs[n] + offset..]);
            }
        }
        vectors
    }

    /// Writes each sample's vector at an offset in the output.
    #[inline(always)]
    pub fn store<L: Lanes>(&self, l: L, to: &mut [f32], offset: usize, vectors: [L::V; GROUP]) {
        for (output, vector) in self.outputs.into_iter().zip(vectors) {
            l.store(&mut to[output + offset..], vector);
        }
    }
}
