//! Tensor shapes, and the windows that slide over them.

use serde::{Deserialize, Serialize};

/// The size of one sample's tensor. Values lie row by row, with the channels of a position together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// Rows; 1 for signals and vectors.
    pub height: usize,
    /// Columns, or a signal's time steps; 1 for vectors.
    pub width: usize,
    /// Values at each position.
    pub channels: usize,
}

impl Shape {
    /// A picture, or any other grid.
    pub const fn image(height: usize, width: usize, channels: usize) -> Self {
        Self { height, width, channels }
    }

    /// A sequence of `length` readings.
    pub const fn signal(length: usize, channels: usize) -> Self {
        Self::image(1, length, channels)
    }

    /// A plain list of values.
    pub const fn vector(values: usize) -> Self {
        Self::image(1, 1, values)
    }

    /// Rows times columns.
    pub const fn positions(self) -> usize {
        self.height.saturating_mul(self.width)
    }

    /// How many values the tensor holds. Saturates, so that absurd shapes fail a limit check.
    pub const fn values(self) -> usize {
        self.positions().saturating_mul(self.channels)
    }

    /// The size along one axis.
    pub const fn along(self, axis: Axis) -> usize {
        match axis {
            Axis::Height => self.height,
            Axis::Width => self.width,
            Axis::Channels => self.channels,
        }
    }

    /// The same shape with another size along one axis.
    pub const fn resized(self, axis: Axis, size: usize) -> Self {
        match axis {
            Axis::Height => Self { height: size, ..self },
            Axis::Width => Self { width: size, ..self },
            Axis::Channels => Self { channels: size, ..self },
        }
    }

    /// The shape that both fill when each repeats along its axes of size 1.
    pub const fn broadcast(self, other: Self) -> Option<Self> {
        const fn join(a: usize, b: usize) -> Option<usize> {
            match (a, b) {
                (1, size) | (size, 1) => Some(size),
                _ if a == b => Some(a),
                _ => None,
            }
        }
        let height = join(self.height, other.height);
        match (height, join(self.width, other.width), join(self.channels, other.channels)) {
            (Some(height), Some(width), Some(channels)) => Some(Self { height, width, channels }),
            _ => None,
        }
    }

    /// `==`, for constant functions.
    pub const fn equals(self, other: Self) -> bool {
        self.height == other.height && self.width == other.width && self.channels == other.channels
    }
}

impl core::fmt::Display for Shape {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match (self.height, self.width) {
            (1, 1) => write!(f, "{}", self.channels),
            (1, width) => write!(f, "{width}x{}", self.channels),
            (height, width) => write!(f, "{height}x{width}x{}", self.channels),
        }
    }
}

/// One of a shape's three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Axis {
    /// Down the rows.
    Height,
    /// Along a row, or through time.
    Width,
    /// Through the values of one position.
    Channels,
}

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

/// The most values in one tensor.
pub const MAX_VALUES: usize = 1 << 24;
/// The longest side of a window, or of a tensor that a window slides over.
const MAX_SIDE: usize = 1 << 20;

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
