//! Sliding windows, as steps store them.

use serde::{Deserialize, Serialize};

use super::Shape;

/// The longest side of a window, or of a tensor that a window slides over.
pub const MAX_SIDE: usize = 1 << 20;

/// A window placed on an input, with its padding worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Geometry {
    pub rows: WindowAxis,
    pub columns: WindowAxis,
}

impl Geometry {
    /// One window of one tap.
    pub const POINT: Self = Self::whole(Shape::vector(1));

    /// One window over all of `shape`.
    pub const fn whole(shape: Shape) -> Self {
        let once = WindowAxis { size: 1, stride: 1, dilation: 1, before: 0, outputs: 1 };
        let rows = WindowAxis { size: shape.height, ..once };
        Self { rows, columns: WindowAxis { size: shape.width, ..once } }
    }

    /// Whether these windows, in pools of this size, give every position of `output`.
    pub(crate) const fn covers(&self, pool: [usize; 2], output: Shape) -> bool {
        self.rows.covers(pool[0], output.height) && self.columns.covers(pool[1], output.width)
    }

    /// Positions that one window covers.
    pub const fn taps(&self) -> usize {
        self.rows.size.saturating_mul(self.columns.size)
    }

    /// The shape of the result, given its channels.
    #[cfg(not(slim))]
    pub const fn output(&self, channels: usize) -> Shape {
        Shape::image(self.rows.outputs, self.columns.outputs, channels)
    }
}

/// A window's movement along one axis. Tap `t` of output `o` reads input
/// `o * stride + t * dilation - before`, where that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WindowAxis {
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    pub before: usize,
    pub outputs: usize,
}

impl WindowAxis {
    /// The limits keep every position that a window can name far from overflow on a 32-bit core.
    const fn covers(&self, pool: usize, outputs: usize) -> bool {
        const REACH: usize = 4 * MAX_SIDE;
        matches!(self.size.saturating_mul(self.dilation), 1..=REACH)
            && matches!(self.outputs.saturating_mul(self.stride), 1..=REACH)
            && self.before <= MAX_SIDE
            && pool > 0
            && pool.saturating_mul(outputs) <= self.outputs
    }

    /// The input that each tap of window `output` reads. A tap in the padding before the input wraps
    /// round to a huge position.
    #[inline(always)]
    pub fn positions(&self, output: usize) -> impl Iterator<Item = usize> {
        let first = (output * self.stride).wrapping_sub(self.before);
        (0..self.size).map(move |tap| first.wrapping_add(tap * self.dilation))
    }

    /// The taps of window `output` that fall inside an input of `length`, and the input that the
    /// first of them reads.
    #[inline]
    pub fn inside(&self, output: usize, length: usize) -> (core::ops::Range<usize>, usize) {
        let origin = output * self.stride;
        // Small cores divide slowly, and nearly every window has no dilation.
        let taps_within = |distance: usize| match self.dilation {
            0 | 1 => distance.min(self.size),
            dilation => distance.div_ceil(dilation).min(self.size),
        };
        let first = taps_within(self.before.saturating_sub(origin));
        let end = taps_within((self.before + length).saturating_sub(origin));
        (first..end, (origin + first * self.dilation).saturating_sub(self.before))
    }
}
