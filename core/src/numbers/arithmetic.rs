//! Float arithmetic over any width, so that one formula serves inference, tables and training.

use core::ops::{Add, Div, Mul, Sub};

/// The operations on a float, or on a vector of them.
pub trait Arithmetic: Copy {
    type V: Copy
        + Add<Output = Self::V>
        + Sub<Output = Self::V>
        + Mul<Output = Self::V>
        + Div<Output = Self::V>;

    fn splat(self, value: f32) -> Self::V;
    /// `then` where `a > b`, and `otherwise` elsewhere.
    fn above(self, a: Self::V, b: Self::V, then: Self::V, otherwise: Self::V) -> Self::V;
    fn exp(self, x: Self::V) -> Self::V;

    #[inline(always)]
    fn tanh(self, x: Self::V) -> Self::V {
        self.splat(1.0) - self.splat(2.0) / (self.exp(x + x) + self.splat(1.0))
    }

    #[inline(always)]
    fn zero(self) -> Self::V {
        self.splat(0.0)
    }

    /// The larger. With a NaN, either.
    #[inline(always)]
    fn max(self, a: Self::V, b: Self::V) -> Self::V {
        self.above(a, b, a, b)
    }

    /// Unlike `f32::clamp`, it takes bounds from a file, which may be NaN or out of order.
    #[inline(always)]
    fn clamp(self, x: Self::V, low: f32, high: f32) -> Self::V {
        let raised = self.max(self.splat(low), x);
        self.above(raised, self.splat(high), self.splat(high), raised)
    }

    /// `x` where `a > b`, and zero elsewhere.
    #[inline(always)]
    #[cfg(not(slim))]
    fn only_above(self, a: Self::V, b: Self::V, x: Self::V) -> Self::V {
        self.above(a, b, x, self.zero())
    }
}

macro_rules! one_float {
    ($(#[$doc:meta])* $name:ident: $float:ty, $($function:ident = $libm:ident),*) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name;

        impl Arithmetic for $name {
            type V = $float;

            #[inline(always)]
            fn splat(self, value: f32) -> $float {
                value.into()
            }
            #[inline(always)]
            fn above(self, a: $float, b: $float, then: $float, otherwise: $float) -> $float {
                if a > b { then } else { otherwise }
            }
            $(#[inline]
            fn $function(self, x: $float) -> $float {
                libm::$libm(x)
            })*
        }
    };
}

one_float!(/** What f32 steps compute in. */ Single: f32, exp = expf, tanh = tanhf);
one_float!(/** What int8 tables are worked out in. */ Double: f64, exp = exp, tanh = tanh);
one_float!(/** What training without SIMD computes in. */ Scalar: f32, exp = expf);
