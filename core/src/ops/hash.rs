//! The hash of a plan, by which fixed firmware knows its model's files without parsing them.

use crate::kernel::Tensor;
use crate::numbers::Format;
use crate::shape::{Geometry, WindowAxis};

/// FNV-1a, fed whole numbers instead of bytes.
#[derive(Clone, Copy)]
pub struct Hash(pub u64);

impl Hash {
    pub const START: Self = Self(0xcbf2_9ce4_8422_2325);

    pub const fn numbers(mut self, mut numbers: &[usize]) -> Self {
        while let [number, rest @ ..] = numbers {
            self.0 = (self.0 ^ *number as u64).wrapping_mul(0x100_0000_01b3);
            numbers = rest;
        }
        self
    }

    pub const fn tensor(self, &Tensor { shape, element, offset }: &Tensor) -> Self {
        self.numbers(&[shape.height, shape.width, shape.channels, element as usize, offset])
    }

    const fn axis(self, axis: &WindowAxis) -> Self {
        let WindowAxis { size, stride, dilation, before, outputs } = *axis;
        self.numbers(&[size, stride, dilation, before, outputs])
    }
}

/// Hashes a step's field by its type, which a trait cannot do in a constant.
pub struct Field<'a, T>(pub &'a T);

macro_rules! fields {
    ($($type:ty => |$hash:ident, $field:ident| $body:expr,)*) => {$(
        impl Field<'_, $type> {
            pub const fn add_to(self, $hash: Hash) -> Hash {
                let $field = self.0;
                $body
            }
        }
    )*};
}

fields! {
    bool => |hash, flag| hash.numbers(&[*flag as usize]),
    Format => |hash, format| hash.numbers(&[*format as usize]),
    [usize; 2] => |hash, sizes| hash.numbers(sizes),
    [usize; 3] => |hash, sizes| hash.numbers(sizes),
    Tensor => |hash, tensor| hash.tensor(tensor),
    Geometry => |hash, geometry| hash.axis(&geometry.rows).axis(&geometry.columns),
}
