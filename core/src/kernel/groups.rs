//! Hands out a step's windows a few at a time, in the order that they are pooled.

use super::window::{Clipped, Windows};
use crate::backend::LANES;
use crate::shape::Shape;

/// The start of a window that has padding, and of a lane without a window: past any input.
pub const PADDED: usize = 1 << 31;

/// The current group of windows, and the place of the next.
pub struct WindowGroups<'a> {
    pub windows: Windows<'a>,
    /// Each window's first value in the input, or [`PADDED`].
    pub starts: [usize; LANES],
    /// The row and column of each window that is padded.
    places: [[usize; 2]; LANES],
    /// The windows not yet handed out.
    left: usize,
    pool: [usize; 2],
    /// The columns of windows that the pools cover.
    columns: usize,
    /// The next window is at `corner + member`: its pool's top left, and its place in that pool.
    corner: [usize; 2],
    member: [usize; 2],
    /// The fast path hands out a block at once: a 2x2 pool, or four windows in a row. This is its width.
    block_columns: usize,
    /// A block has no padding if its top left corner's row and column are below these.
    block_room: [usize; 2],
    /// The offsets in the input from a block's first window to each of its windows.
    block_steps: [usize; LANES],
}

impl<'a> WindowGroups<'a> {
    #[inline(always)]
    pub fn new(windows: Windows<'a>, output: &Shape, pool: [usize; 2]) -> Self {
        let [down, across] = windows.strides();
        let ([rows, block_columns], block_steps) = match pool {
            [1, 1] => ([1, 4], [0, across, across.wrapping_mul(2), across.wrapping_mul(3)]),
            _ => ([2, 2], [0, across, down, down.wrapping_add(across)]),
        };
        let has_blocks = matches!(pool, [1, 1] | [2, 2]);
        Self {
            starts: [PADDED; LANES],
            places: [[0; 2]; LANES],
            left: (output.height * pool[0]).saturating_mul(output.width * pool[1]),
            pool,
            columns: output.width * pool[1],
            corner: [0; 2],
            member: [0; 2],
            block_columns,
            block_room: if has_blocks { windows.room_for([rows, block_columns]) } else { [0; 2] },
            block_steps,
            windows,
        }
    }

    /// Moves on, and gives the number of windows in the group: [`LANES`], until they run out.
    #[inline(never)]
    pub fn advance(&mut self) -> usize {
        let [row, column] = self.corner;
        if self.left >= LANES
            && column + self.block_columns <= self.columns
            && let Some(start) = self.windows.within(self.block_room, row, column)
        {
            let [_, b, c, d] = self.block_steps;
            self.starts = [start, start + b, start + c, start + d];
            self.left -= LANES;
            self.move_corner(self.block_columns);
            return LANES;
        }
        self.one_by_one()
    }

    #[inline(never)]
    fn one_by_one(&mut self) -> usize {
        let count = self.left.min(LANES);
        self.left -= count;
        self.starts = [PADDED; LANES];
        for lane in 0..count {
            let (row, column) = (self.corner[0] + self.member[0], self.corner[1] + self.member[1]);
            match self.windows.inside(row, column) {
                Some(start) => self.starts[lane] = start,
                None => self.places[lane] = [row, column],
            }
            if self.member[1] + 1 < self.pool[1] {
                self.member[1] += 1;
            } else if self.member[0] + 1 < self.pool[0] {
                self.member = [self.member[0] + 1, 0];
            } else {
                self.member = [0; 2];
                self.move_corner(self.pool[1]);
            }
        }
        count
    }

    #[inline(always)]
    fn move_corner(&mut self, columns: usize) {
        self.corner[1] += columns;
        if self.corner[1] == self.columns {
            self.corner = [self.corner[0] + self.pool[0], 0];
        }
    }

    /// Whether all the lanes hold windows without padding.
    #[inline(always)]
    pub fn is_whole(&self) -> bool {
        let [a, b, c, d] = self.starts;
        a | b | c | d < PADDED
    }

    /// The window in one of the group's lanes.
    #[inline(always)]
    pub fn window(&self, lane: usize) -> Clipped {
        match self.starts[lane] {
            PADDED => self.windows.clipped(self.places[lane][0], self.places[lane][1]),
            start => self.windows.unclipped(start),
        }
    }
}
