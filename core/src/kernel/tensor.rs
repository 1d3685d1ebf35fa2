//! Where a tensor lies.

use serde::{Deserialize, Serialize};

use crate::numbers::Element;
use crate::shape::Shape;

/// A tensor's place in the arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tensor {
    /// Its shape.
    pub shape: Shape,
    /// The type of its values.
    pub element: Element,
    /// Its first byte, a multiple of 4.
    pub offset: usize,
}

impl Tensor {
    /// The size of its values.
    pub const fn bytes(&self) -> usize {
        self.shape.values().saturating_mul(self.element.bytes())
    }

    /// How many values it holds. In a plan that was checked, this cannot overflow.
    #[inline(always)]
    pub const fn values(&self) -> usize {
        self.shape.height * self.shape.width * self.shape.channels
    }

    /// The indices of the arena's words that hold it.
    #[inline(always)]
    pub(crate) const fn words(&self) -> core::ops::Range<usize> {
        self.offset / 4..self.range().end.div_ceil(4)
    }

    /// Its bytes' indices in the arena.
    #[inline(always)]
    pub const fn range(&self) -> core::ops::Range<usize> {
        self.offset..self.offset + self.values() * self.element.bytes()
    }

    #[doc(hidden)]
    pub const fn is_float(&self) -> bool {
        matches!(self.element, Element::F32)
    }

    /// Whether both are int8 or both f32, as most operators need.
    pub(crate) const fn same_type(&self, other: &Self) -> bool {
        use Element::{F32, I8};
        matches!((self.element, other.element), (I8, I8) | (F32, F32))
    }
}
