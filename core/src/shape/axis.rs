//! The axes that layers name.

use super::Shape;

/// One of a shape's three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Down the rows.
    Height,
    /// Along a row, or through time.
    Width,
    /// Through the values of one position.
    Channels,
}

impl Shape {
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
}
