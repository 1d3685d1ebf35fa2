//! Tensor shapes, and the windows that slide over them.

#[cfg(not(slim))]
mod axis;
mod geometry;
#[cfg(not(slim))]
mod window;

pub use geometry::{Geometry, WindowAxis};
use serde::{Deserialize, Serialize};
#[cfg(not(slim))]
pub use {
    axis::Axis,
    window::{Padding, Window},
};

/// The most values in one tensor.
pub const MAX_VALUES: usize = 1 << 24;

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
    #[cfg(not(slim))]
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

#[cfg(not(slim))]
impl core::fmt::Display for Shape {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match (self.height, self.width) {
            (1, 1) => write!(f, "{}", self.channels),
            (1, width) => write!(f, "{width}x{}", self.channels),
            (height, width) => write!(f, "{height}x{width}x{}", self.channels),
        }
    }
}
