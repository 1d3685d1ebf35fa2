//! Walks a window over its input, leaving out the taps that fall on padding.

use core::ops::Range;

use crate::train::layout::Node;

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
    pub fn taps(&self) -> usize {
        self.rows.len() * self.columns.len()
    }
}

impl Node {
    /// Visits every placing of the window.
    #[inline(always)]
    pub(super) fn each_spot(&self, mut visit: impl FnMut(&Spot)) {
        let (shape, mut output) = (self.input.shape, 0);
        for row in 0..self.walk.rows.outputs {
            let (rows, top) = self.walk.rows.inside(row, shape.height);
            for column in 0..self.walk.columns.outputs {
                let (columns, left) = self.walk.columns.inside(column, shape.width);
                let spot = match rows.is_empty() || columns.is_empty() {
                    true => Spot { output, input: 0, rows: 0..0, columns: 0..0 },
                    false => {
                        let input = (top * shape.width + left) * self.input.pitch;
                        Spot { output, input, rows: rows.clone(), columns }
                    }
                };
                visit(&spot);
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

    /// Visits each spot of each sample, with the offsets of that sample's input and of the spot's
    /// output. A few samples share the work of placing the window.
    #[inline(always)]
    pub(super) fn each_window(&self, outputs: usize, mut visit: impl FnMut(&Spot, usize, usize)) {
        const TOGETHER: usize = 4;
        let samples = outputs / self.output.floats();
        for first in (0..samples).step_by(TOGETHER) {
            self.each_spot(
                #[inline(always)]
                |spot| {
                    for sample in first..samples.min(first + TOGETHER) {
                        let output = sample * self.output.floats() + spot.output;
                        visit(spot, sample * self.input.floats(), output);
                    }
                },
            );
        }
    }
}
