//! Walks a window over its input, leaving out the taps that fall on padding.

use core::array::from_fn;
use core::ops::Range;

use crate::model::Sweep;
use crate::train::node::Node;
use crate::train::simd::{Lanes, Repeat};

/// One placing of a window. Offsets are in floats, within a sample.
pub(super) struct Spot {
    pub output: usize,
    /// What its first tap inside the input reads.
    pub input: usize,
    /// The rows of taps inside the input.
    pub rows: Range<usize>,
    /// The columns of taps inside the input.
    pub columns: Range<usize>,
}

impl Spot {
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
pub(super) struct Band {
    pub outputs: Range<usize>,
    pub taps: Range<usize>,
    /// What the first of those taps reads in the first window.
    pub input: usize,
}

/// The bands of a sweep over an input of `length`.
pub(super) fn bands(sweep: Sweep, length: usize) -> impl Iterator<Item = Band> {
    let mut end = 0;
    core::iter::from_fn(move || {
        let first = end;
        let (taps, input) = (first < sweep.outputs).then(|| sweep.inside(first, length))?;
        end += 1;
        while end < sweep.outputs && sweep.inside(end, length).0 == taps {
            end += 1;
        }
        Some(Band { outputs: first..end, taps, input })
    })
}

impl Node {
    /// Visits each rectangle of windows that have the same taps inside the input: its first spot,
    /// and the ways down and across it. Those move in the input as `a`, and in the output as `c`.
    pub(super) fn each_region(&self, mut visit: impl FnMut(&Spot, [Repeat; 2])) {
        let (walk, shape, pitch) = (self.walk, self.input.shape, self.input.pitch);
        let (line, output_line) = (shape.width * pitch, walk.columns.outputs * self.pitch());
        for rows in bands(walk.rows, shape.height) {
            for columns in bands(walk.columns, shape.width) {
                let way = |band: &Band, a, c| Repeat { count: band.outputs.len(), a, b: 0, c };
                let down = way(&rows, walk.rows.stride * line, output_line);
                let across = way(&columns, walk.columns.stride * pitch, self.pitch());
                let output = rows.outputs.start * down.c + columns.outputs.start * across.c;
                let input = rows.input * line + columns.input * pitch;
                visit(&Spot::new(output, input, rows.taps.clone(), columns.taps), [down, across]);
            }
        }
    }

    /// Visits every placing of the window.
    #[inline(always)]
    pub(super) fn each_spot(&self, mut visit: impl FnMut(&Spot)) {
        let (shape, mut output) = (self.input.shape, 0);
        for row in 0..self.walk.rows.outputs {
            let (rows, top) = self.walk.rows.inside(row, shape.height);
            for column in 0..self.walk.columns.outputs {
                let (columns, left) = self.walk.columns.inside(column, shape.width);
                let input = (top * shape.width + left) * self.input.pitch;
                visit(&Spot::new(output, input, rows.clone(), columns));
                output += self.output.pitch;
            }
        }
    }

    /// How far apart in the input two rows of taps lie, and two columns.
    #[inline(always)]
    pub(super) fn tap_steps(&self) -> (usize, usize) {
        let pitch = self.input.pitch;
        (
            self.walk.rows.dilation * self.input.shape.width * pitch,
            self.walk.columns.dilation * pitch,
        )
    }

    /// Visits a spot's taps, `run` columns apart, with each one's number and input offset.
    #[inline(always)]
    pub(super) fn each_tap(&self, spot: &Spot, run: usize, mut visit: impl FnMut(usize, usize)) {
        let ((down, across), mut left) = (self.tap_steps(), spot.input);
        for row in spot.rows.clone() {
            let (mut column, mut input) = (spot.columns.start, left);
            while column < spot.columns.end {
                visit(row * self.walk.columns.size + column, input);
                (column, input) = (column + run, input + run * across);
            }
            left += down;
        }
    }

    /// Visits a spot's taps in each sample of a group, with the tap's number, the sample's, and the
    /// input offset.
    #[inline(always)]
    pub(super) fn each_input(
        &self,
        spot: &Spot,
        group: &Group,
        mut visit: impl FnMut(usize, usize, usize),
    ) {
        self.each_tap(
            spot,
            1,
            #[inline(always)]
            |tap, input| {
                for n in 0..GROUP {
                    visit(tap, n, group.inputs[n] + input);
                }
            },
        );
    }

    /// Visits each spot and the first channel of each vector there, for each group of the samples
    /// that have so many `outputs` in all.
    #[inline(always)]
    pub(super) fn each_vector<L: Lanes>(
        &self,
        _: L,
        outputs: usize,
        mut visit: impl FnMut(&Spot, &Group, usize),
    ) {
        let samples = outputs / self.output.floats();
        for first in (0..samples).step_by(GROUP) {
            let members: [usize; GROUP] = from_fn(|n| (first + n).min(samples - 1));
            let group = Group {
                inputs: members.map(|sample| sample * self.input.floats()),
                outputs: members.map(|sample| sample * self.output.floats()),
                samples: samples - first,
            };
            self.each_spot(
                #[inline(always)]
                |spot| {
                    for v in 0..self.output.shape.channels.div_ceil(L::COUNT) {
                        visit(spot, &group, v * L::COUNT);
                    }
                },
            );
        }
    }
}

/// The samples that share the work of walking a window. A chip has only one.
pub(super) const GROUP: usize = if cfg!(feature = "std") { 4 } else { 1 };

/// Where each of a group's samples begins. A short group repeats its last.
pub(super) struct Group {
    pub inputs: [usize; GROUP],
    outputs: [usize; GROUP],
    samples: usize,
}

impl Group {
    /// Each sample's vector at an offset in the output. A repeat reads zeros, so that as a gradient
    /// it adds nothing.
    #[inline(always)]
    pub fn load<L: Lanes>(&self, l: L, from: &[f32], offset: usize) -> [L::Vector; GROUP] {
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
    pub fn store<L: Lanes>(
        &self,
        l: L,
        to: &mut [f32],
        offset: usize,
        vectors: [L::Vector; GROUP],
    ) {
        for (output, vector) in self.outputs.into_iter().zip(vectors) {
            l.store(&mut to[output + offset..], vector);
        }
    }
}
