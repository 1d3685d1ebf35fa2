//! The one window walker: where each window of a convolution or pool meets its input.

use crate::model::{Shape, Walk};

/// The taps of one window that lie inside the input. They always form a rectangle.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// The index of the first such tap among the window's.
    pub tap: usize,
    /// The index of the first value that it reads.
    pub input: usize,
    /// Rows of taps; 0 if the window lies wholly in the padding.
    pub rows: usize,
    /// Taps in each row; 0 likewise.
    pub columns: usize,
}

/// A window's walk over one input.
#[derive(Clone, Copy)]
pub struct Walker<'a> {
    walk: &'a Walk,
    input: &'a Shape,
    /// Values from one row of taps to the next.
    pub row_step: usize,
    /// Values from one tap to the next in its row.
    pub column_step: usize,
}

impl<'a> Walker<'a> {
    #[inline(always)]
    pub fn new(walk: &'a Walk, input: &'a Shape) -> Self {
        // A dilation past the input's size leaves one tap inside, so its step is never taken.
        let row_step = walk.rows.dilation.min(input.height) * input.width * input.channels;
        let column_step = walk.columns.dilation.min(input.width) * input.channels;
        Self { walk, input, row_step, column_step }
    }

    /// The window of the output at `row` and `column`.
    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> Region {
        let (rows, y) = self.walk.rows.inside(row, self.input.height);
        let (columns, x) = self.walk.columns.inside(column, self.input.width);
        if rows.start >= rows.end || columns.start >= columns.end {
            return Region { tap: 0, input: 0, rows: 0, columns: 0 };
        }
        Region {
            tap: rows.start.wrapping_mul(self.walk.columns.size).wrapping_add(columns.start),
            input: (y * self.input.width + x) * self.input.channels,
            rows: rows.end - rows.start,
            columns: columns.end - columns.start,
        }
    }

    /// Calls `visit` with each output position's channels and its window.
    #[inline(always)]
    pub fn each<T>(
        &self,
        shape: &Shape,
        mut output: &mut [T],
        mut visit: impl FnMut(&mut [T], Region),
    ) {
        for row in 0..shape.height {
            for column in 0..shape.width {
                let (position, rest) = output.split_at_mut(shape.channels);
                visit(position, self.at(row, column));
                output = rest;
            }
        }
    }

    /// Calls `visit` with the index of each tap of `region`, and of the first value that it reads.
    #[inline(always)]
    pub fn taps(&self, region: Region, mut visit: impl FnMut(usize, usize)) {
        for row in 0..region.rows {
            for column in 0..region.columns {
                let tap = region
                    .tap
                    .wrapping_add(row.wrapping_mul(self.walk.columns.size))
                    .wrapping_add(column);
                visit(tap, region.input + row * self.row_step + column * self.column_step);
            }
        }
    }

    /// As [`taps`](Self::taps), but taps whose values lie side by side come as one range.
    #[inline(always)]
    pub fn runs(&self, region: Region, mut visit: impl FnMut(usize, core::ops::Range<usize>)) {
        let joined = if self.walk.columns.dilation == 1 { region.columns } else { 1 };
        let columns = if joined == 1 { region.columns } else { 1 };
        self.taps(Region { columns, ..region }, |tap, at| {
            visit(tap, at..at + joined * self.input.channels)
        });
    }
}
