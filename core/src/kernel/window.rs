//! Where each window of a convolution or pool meets its input.

use core::ops::Range;

use crate::backend::Rows;
use crate::shape::{Geometry, Shape, WindowAxis};

/// A window clipped to its input: the taps that lie inside, which always form a rectangle.
#[derive(Clone, Copy, Debug)]
pub struct Clipped {
    /// The index of the first such tap among the window's.
    pub tap: usize,
    /// The index of the first value that it reads.
    pub start: usize,
    /// Rows of taps; 0 if the window lies wholly in the padding.
    pub rows: usize,
    /// Taps in each row; 0 likewise.
    pub columns: usize,
}

/// The windows over one input.
pub struct Windows<'a> {
    geometry: &'a Geometry,
    input: &'a Shape,
    /// A window has no padding if its top left corner's row and column are below these.
    room: [usize; 2],
    /// The values of a window with no padding, if its taps are side by side.
    pub whole: Rows,
    /// Values from one row of taps to the next.
    pub row_step: usize,
    /// The values in a row of the window.
    row_length: usize,
    /// The input's channels.
    pub depth: usize,
    /// Values from one tap to the next in its row.
    pub column_step: usize,
}

impl<'a> Windows<'a> {
    #[inline(never)]
    pub fn new(geometry: &'a Geometry, input: &'a Shape) -> Self {
        let (Geometry { rows, columns }, depth) = (geometry, input.channels);
        let room = |along: &WindowAxis, length: usize| {
            length.saturating_sub((along.size - 1) * along.dilation)
        };
        // A dilation past the input's size leaves one tap inside, so its step is never taken.
        let row_step = rows.dilation.min(input.height) * input.width * depth;
        let column_step = columns.dilation.min(input.width) * depth;
        let row_length = columns.size.saturating_mul(depth);
        let whole = Rows::new(rows.size, row_length, row_step, row_length);
        let room = [room(rows, input.height), room(columns, input.width)];
        Self { geometry, input, room, whole, row_step, row_length, depth, column_step }
    }

    /// Whether the taps of a row lie side by side.
    #[inline(always)]
    pub fn has_runs(&self) -> bool {
        self.column_step == self.depth
    }

    /// Whether a window with no padding is one run of values.
    #[inline(always)]
    pub fn is_contiguous(&self) -> bool {
        self.has_runs() && (self.geometry.rows.size == 1 || self.row_step == self.row_length)
    }

    /// Values from one window to the next, downwards and across.
    #[inline(always)]
    pub fn strides(&self) -> [usize; 2] {
        let down = self.geometry.rows.stride.wrapping_mul(self.input.width * self.depth);
        [down, self.geometry.columns.stride.wrapping_mul(self.depth)]
    }

    /// As `room`, but for the top left corner of a block of `rows` by `columns` windows.
    #[inline(always)]
    pub fn room_for(&self, [rows, columns]: [usize; 2]) -> [usize; 2] {
        [
            self.room[0].saturating_sub((rows - 1) * self.geometry.rows.stride),
            self.room[1].saturating_sub((columns - 1) * self.geometry.columns.stride),
        ]
    }

    /// The first value of the window of the output at `row` and `column`, if it starts within `room`.
    #[inline(always)]
    pub fn within(&self, room: [usize; 2], row: usize, column: usize) -> Option<usize> {
        let y = (row * self.geometry.rows.stride).wrapping_sub(self.geometry.rows.before);
        let x = (column * self.geometry.columns.stride).wrapping_sub(self.geometry.columns.before);
        (y < room[0] && x < room[1]).then(|| (y * self.input.width + x) * self.depth)
    }

    /// The same, if it has no padding.
    #[inline(always)]
    pub fn inside(&self, row: usize, column: usize) -> Option<usize> {
        self.within(self.room, row, column)
    }

    /// The window of the output at `row` and `column`.
    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> Clipped {
        self.inside(row, column)
            .map_or_else(|| self.clipped(row, column), |start| self.unclipped(start))
    }

    /// A window that has no padding.
    #[inline(always)]
    pub fn unclipped(&self, start: usize) -> Clipped {
        let Geometry { rows, columns } = self.geometry;
        Clipped { tap: 0, start, rows: rows.size, columns: columns.size }
    }

    /// Any window, more slowly.
    #[inline(never)]
    pub fn clipped(&self, row: usize, column: usize) -> Clipped {
        let (rows, y) = self.geometry.rows.inside(row, self.input.height);
        let (columns, x) = self.geometry.columns.inside(column, self.input.width);
        if rows.is_empty() || columns.is_empty() {
            return Clipped { tap: 0, start: 0, rows: 0, columns: 0 };
        }
        let tap = rows.start.wrapping_mul(self.geometry.columns.size).wrapping_add(columns.start);
        let start = (y * self.input.width + x) * self.depth;
        Clipped { tap, start, rows: rows.len(), columns: columns.len() }
    }

    /// Writes a window's values side by side, with `padding` for those outside the input. It is
    /// slower than [`blocks`](Self::blocks), and a quarter of the code.
    #[inline(never)]
    pub fn copy(&self, row: usize, column: usize, input: &[i8], padding: i8, mut patch: &mut [i8]) {
        let Shape { height, width, channels } = *self.input;
        for y in self.geometry.rows.positions(row) {
            for x in self.geometry.columns.positions(column) {
                let inside = y < height && x < width;
                let start = if inside { (y * width + x) * channels } else { input.len() };
                let tap = patch.split_off_mut(..channels).unwrap_or_default();
                for (value, at) in tap.iter_mut().zip(start..) {
                    *value = input.get(at).copied().unwrap_or(padding);
                }
            }
        }
    }

    /// Calls `visit` with each output position's channels and its window.
    #[inline(always)]
    pub fn each<T>(
        &self,
        shape: &Shape,
        mut output: &mut [T],
        mut visit: impl FnMut(&mut [T], Clipped),
    ) {
        for row in 0..shape.height {
            for column in 0..shape.width {
                let position;
                (position, output) = output.split_at_mut(shape.channels);
                visit(position, self.at(row, column));
            }
        }
    }

    /// Calls `visit` with the index of each tap of `window`, and of the first value that it reads.
    #[inline(always)]
    pub fn taps(&self, window: Clipped, mut visit: impl FnMut(usize, usize)) {
        for row in 0..window.rows {
            let first = window.tap.wrapping_add(row.wrapping_mul(self.geometry.columns.size));
            for column in 0..window.columns {
                let start = window.start + row * self.row_step + column * self.column_step;
                visit(first.wrapping_add(column), start);
            }
        }
    }

    /// How many runs of neighbouring taps a row of `window` has, and the values in each.
    #[inline(always)]
    fn runs_of(&self, window: Clipped) -> (usize, usize) {
        if self.has_runs() {
            (window.columns.min(1), window.columns * self.depth)
        } else {
            (window.columns, self.depth)
        }
    }

    /// As [`taps`](Self::taps), but neighbouring taps come as one range of values.
    #[inline(always)]
    pub fn runs(&self, window: Clipped, mut visit: impl FnMut(usize, Range<usize>)) {
        let (columns, length) = self.runs_of(window);
        self.taps(Clipped { columns, ..window }, |tap, start| visit(tap, start..start + length));
    }

    /// The same, with all rows at once: `visit` is given where they start in the input and in the
    /// window's values.
    #[inline(always)]
    pub fn blocks(&self, window: Clipped, mut visit: impl FnMut(usize, usize, &Rows)) {
        let (columns, length) = self.runs_of(window);
        for column in 0..columns {
            let rows = Rows::new(window.rows, length, self.row_step, self.row_length);
            let start = window.start + column * self.column_step;
            visit(start, (window.tap + column) * self.depth, &rows);
        }
    }
}
