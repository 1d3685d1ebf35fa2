//! Sliding windows, as layers state them.

use super::Shape;
use super::geometry::{Geometry, MAX_SIDE, WindowAxis};

/// What a window finds beyond its input's edge: real zeros for a convolution, nothing for a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// The window stays inside the input.
    Valid,
    /// One output for each stride, with any odd padding at the end, as in Keras.
    Same,
    /// So many positions before and after the input.
    Explicit {
        /// Above, and to the left.
        before: [usize; 2],
        /// Below, and to the right.
        after: [usize; 2],
    },
}

/// A sliding window. Each pair is `[vertical, horizontal]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// Taps in the window.
    pub size: [usize; 2],
    /// Distance between two windows.
    pub stride: [usize; 2],
    /// Distance between two taps.
    pub dilation: [usize; 2],
    /// What happens at the edges.
    pub padding: Padding,
}

impl Window {
    /// A window that moves one position at a time and stays inside its input.
    pub const fn new(size: [usize; 2]) -> Self {
        Self { size, stride: [1, 1], dilation: [1, 1], padding: Padding::Valid }
    }

    /// Places the window on `input`. `None` if a size is zero or huge, or the window does not fit.
    pub const fn over(self, input: Shape) -> Option<Geometry> {
        match (self.along(0, input.height), self.along(1, input.width)) {
            (Some(rows), Some(columns)) => Some(Geometry { rows, columns }),
            _ => None,
        }
    }

    const fn along(self, axis: usize, input: usize) -> Option<WindowAxis> {
        let (size, stride, dilation) = (self.size[axis], self.stride[axis], self.dilation[axis]);
        if size == 0 || stride == 0 || dilation == 0 || input == 0 {
            return None;
        }
        let span = (size - 1).saturating_mul(dilation).saturating_add(1);
        if span > MAX_SIDE || stride > MAX_SIDE || dilation > MAX_SIDE || input > MAX_SIDE {
            return None;
        }
        let (before, after) = match self.padding {
            Padding::Valid => (0, 0),
            Padding::Same => {
                let total = ((input.div_ceil(stride) - 1) * stride + span).saturating_sub(input);
                (total / 2, total - total / 2)
            }
            Padding::Explicit { before, after } => (before[axis], after[axis]),
        };
        if before > MAX_SIDE || after > MAX_SIDE || before + input + after < span {
            return None;
        }
        let outputs = (before + input + after - span) / stride + 1;
        Some(WindowAxis { size, stride, dilation, before, outputs })
    }
}
