//! The windows over a node's input, leaving out the taps that fall on padding.

use core::array::from_fn;
use core::ops::Range;

use crate::shape::WindowAxis;
use crate::train::node::Node;
use crate::train::simd::{Lanes, Repeat};

/// One window, clipped to the input. Offsets are in floats, within a sample.
pub struct ClippedTaps {
    pub output: usize,
    /// What its first tap inside the input reads.
    pub input: usize,
    /// The rows of taps inside the input.
    pub rows: Range<usize>,
    /// The columns of taps inside the input.
    pub columns: Range<usize>,
}

impl ClippedTaps {
    #[inline(always)]
    fn new(output: usize, input: usize, rows: Range<usize>, columns: Range<usize>) -> Self {
        match rows.is_empty() || columns.is_empty() {
            true => Self { output, input: 0, rows: 0..0, columns: 0..0 },
            false => Self { output, input, rows, columns },
        }
    }

    pub fn taps(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    /// What each tap counts for in a mean.
    pub fn share(&self) -> f32 {
        1.0 / self.taps() as f32
    }
}

/// Neighbouring windows along one axis that have the same taps inside the input.
pub struct WindowRun {
    pub outputs: Range<usize>,
    pub taps: Range<usize>,
    /// What the first of those taps reads in the first window.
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
    /// Visits each rectangle of windows that have the same taps inside the input: its first window,
    /// and the loops down and across it, whose strides are `a` in the input and `c` in the output.
    pub fn each_region(&self, mut visit: impl FnMut(&ClippedTaps, [Repeat; 2])) {
        let (geometry, shape, pitch) = (self.geometry, self.input.shape, self.input.pitch);
        let (line, output_line) = (shape.width * pitch, geometry.columns.outputs * self.pitch());
        for rows in window_runs(geometry.rows, shape.height) {
            for columns in window_runs(geometry.columns, shape.width) {
                let way = |band: &WindowRun, a, c| Repeat { count: band.outputs.len(), a, b: 0, c };
                let down = way(&rows, geometry.rows.stride * line, output_line);
                let across = way(&columns, geometry.columns.stride * pitch, self.pitch());
                let output = rows.outputs.start * down.c + columns.outputs.start * across.c;
                let input = rows.input * line + columns.input * pitch;
                visit(
                    &ClippedTaps::new(output, input, rows.taps.clone(), columns.taps),
                    [down, across],
                );
            }
        }
    }

    /// Visits every window.
    #[inline(always)]
    pub fn each_window(&self, mut visit: impl FnMut(&ClippedTaps)) {
        let (shape, mut output) = (self.input.shape, 0);
        for row in 0..self.geometry.rows.outputs {
            let (rows, top) = self.geometry.rows.inside(row, shape.height);
            for column in 0..self.geometry.columns.outputs {
                let (columns, left) = self.geometry.columns.inside(column, shape.width);
                let input = (top * shape.width + left) * self.input.pitch;
                visit(&ClippedTaps::new(output, input, rows.clone(), columns));
                output += self.output.pitch;
            }
        }
    }

    /// How far apart in the input two rows of taps lie, and two columns.
    #[inline(always)]
    pub fn tap_steps(&self) -> (usize, usize) {
        let pitch = self.input.pitch;
        (
            self.geometry.rows.dilation * self.input.shape.width * pitch,
            self.geometry.columns.dilation * pitch,
        )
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

    /// Visits a window's taps in each sample of a group, with the tap's number, the sample's, and the
    /// input offset.
    #[inline(always)]
    pub fn each_input(
        &self,
        window: &ClippedTaps,
        group: &SampleGroup,
        mut visit: impl FnMut(usize, usize, usize),
    ) {
        self.each_tap(
            window,
            1,
            #[inline(always)]
            |tap, input| {
                for n in 0..GROUP {
                    visit(tap, n, group.inputs[n] + input);
                }
            },
        );
    }

    /// Visits each window and the first channel of each vector there, for each group of the samples
    /// that have so many `outputs` in all.
    #[inline(always)]
    pub fn each_vector<L: Lanes>(
        &self,
        _: L,
        outputs: usize,
        mut visit: impl FnMut(&ClippedTaps, &SampleGroup, usize),
    ) {
        let samples = outputs / self.output.floats();
        for first in (0..samples).step_by(GROUP) {
            let members: [usize; GROUP] = from_fn(|n| (first + n).min(samples - 1));
            let group = SampleGroup {
                inputs: members.map(|sample| sample * self.input.floats()),
                outputs: members.map(|sample| sample * self.output.floats()),
                samples: samples - first,
            };
            self.each_window(
                #[inline(always)]
                |window| {
                    for v in 0..self.output.shape.channels.div_ceil(L::COUNT) {
                        visit(window, &group, v * L::COUNT);
                    }
                },
            );
        }
    }
}

/// The samples that each window's offsets are worked out once for. A chip has only one.
pub const GROUP: usize = if cfg!(feature = "std") { 4 } else { 1 };

/// Where each of a group's samples begins. A short group repeats its last.
pub struct SampleGroup {
    pub inputs: [usize; GROUP],
    outputs: [usize; GROUP],
    samples: usize,
}

impl SampleGroup {
    /// Each sample's vector at an offset in the output. A repeat reads zeros, so that as a gradient
    /// it adds nothing.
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
