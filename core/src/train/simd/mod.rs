//! The seam between training and the CPU: vectors of floats, and two products built on them.
//!
//! Every pass is written once, over [`Lanes`]. A microcontroller has only [`Scalar`].

mod product;
mod sparse;
#[cfg(all(test, feature = "nalgebra"))]
mod tests;
mod transpose;
#[cfg(feature = "std")]
pub(super) mod vector;

use core::ops::{Add, Div, Mul, Sub};

pub(super) use product::{Loop, Product, Repeat, Start};
pub(super) use sparse::{Row, Sparse, WIDTH};
pub(super) use transpose::transpose;

/// The floats in a line of the cache.
pub(super) const LINE: usize = 16;

/// The instructions that training runs on.
#[derive(Clone, Copy, Debug)]
pub struct Backend {
    #[cfg(feature = "std")]
    pub(super) sets: vector::Sets,
}

impl Backend {
    /// One float at a time, with no fused multiply-add: the same bits on every host and chip.
    pub const SCALAR: Self = Self {
        #[cfg(feature = "std")]
        sets: vector::Sets::NONE,
    };

    /// The floats in its widest vector.
    pub fn lanes(self) -> usize {
        on_lanes!(self, 0, |lanes| lanes.count())
    }

    /// Runs `work` where the compiler may use these instructions, if it inlines it.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        on_lanes!(self, 0, |lanes| lanes.run(work))
    }
}

/// Asks the CPU to start fetching `values` into its cache. Only a hint.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    let line = (LINE * size_of::<f32>()).div_ceil(size_of::<T>().max(1));
    values.iter().step_by(line).for_each(|value| prefetch_line(value));
}

/// The same for the line at any address.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub(super) fn prefetch_line<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE, and a prefetch of any address neither reads nor faults.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
}

/// Proof that a CPU has vectors of some width, and the operations on them.
pub(super) trait Lanes: Copy {
    /// The floats in a vector.
    const COUNT: usize;
    /// The vectors that a kernel may keep in registers.
    const REGISTERS: usize;
    type Vector: Copy
        + Add<Output = Self::Vector>
        + Sub<Output = Self::Vector>
        + Mul<Output = Self::Vector>
        + Div<Output = Self::Vector>;

    /// Runs `work` with these instructions enabled. It must be inlined to gain from them.
    fn run<R>(self, work: impl FnOnce() -> R) -> R;
    fn splat(self, value: f32) -> Self::Vector;
    /// Reads the start of `from`.
    fn load(self, from: &[f32]) -> Self::Vector;
    /// Writes the start of `to`.
    fn store(self, to: &mut [f32], vector: Self::Vector);
    /// `a * b + c`.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// `then` where `a > b`, and `otherwise` elsewhere.
    fn above(
        self,
        a: Self::Vector,
        b: Self::Vector,
        then: Self::Vector,
        otherwise: Self::Vector,
    ) -> Self::Vector;
    fn sqrt(self, vector: Self::Vector) -> Self::Vector;
    fn exp(self, vector: Self::Vector) -> Self::Vector;
    /// One bit for each lane that is not zero.
    fn nonzero(self, vector: Self::Vector) -> u64;
    /// The lanes of `a` and `b` in turns.
    fn interleave(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector);

    #[inline(always)]
    fn count(self) -> usize {
        Self::COUNT
    }

    #[inline(always)]
    fn zero(self) -> Self::Vector {
        self.splat(0.0)
    }

    /// The larger. With a NaN, either.
    #[inline(always)]
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.above(a, b, a, b)
    }

    /// `vector` where `a > b`, and zero elsewhere.
    #[inline(always)]
    fn only_above(self, a: Self::Vector, b: Self::Vector, vector: Self::Vector) -> Self::Vector {
        self.above(a, b, vector, self.zero())
    }

    /// Adds `vector` to the start of `to`.
    #[inline(always)]
    fn add_to(self, to: &mut [f32], vector: Self::Vector) {
        self.store(to, self.load(to) + vector);
    }
}

/// Vectors of one float.
#[derive(Clone, Copy)]
pub(super) struct Scalar;

impl Lanes for Scalar {
    const COUNT: usize = 1;
    const REGISTERS: usize = 1;
    type Vector = f32;

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
    #[inline]
    fn splat(self, value: f32) -> f32 {
        value
    }
    #[inline]
    fn load(self, from: &[f32]) -> f32 {
        from[0]
    }
    #[inline]
    fn store(self, to: &mut [f32], vector: f32) {
        to[0] = vector;
    }
    #[inline]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        a * b + c
    }
    #[inline]
    fn above(self, a: f32, b: f32, then: f32, otherwise: f32) -> f32 {
        if a > b { then } else { otherwise }
    }
    #[inline]
    fn sqrt(self, vector: f32) -> f32 {
        libm::sqrtf(vector)
    }
    #[inline]
    fn exp(self, vector: f32) -> f32 {
        libm::expf(vector)
    }
    #[inline]
    fn nonzero(self, vector: f32) -> u64 {
        u64::from(vector != 0.0)
    }
    #[inline]
    fn interleave(self, a: f32, b: f32) -> (f32, f32) {
        (a, b)
    }
}

/// Evaluates `body` with the backend's widest [`Lanes`] whose count divides `floats`.
macro_rules! on_lanes {
    ($backend:expr, $floats:expr, |$lanes:ident| $body:expr) => {{
        use $crate::train::simd::{Backend, Scalar};
        #[allow(unused_variables, reason = "without SIMD there is no choice to make")]
        let (backend, floats): (Backend, usize) = ($backend, $floats);
        match () {
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            () if let Some($lanes) = backend.sets.avx512.filter(|_| floats % 16 == 0) => $body,
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            () if let Some($lanes) = backend.sets.avx2.filter(|_| floats % 8 == 0) => $body,
            #[cfg(all(feature = "std", target_arch = "aarch64"))]
            () if let Some($lanes) = backend.sets.neon.filter(|_| floats % 4 == 0) => $body,
            () => {
                let $lanes = Scalar;
                $body
            }
        }
    }};
}

/// As [`on_lanes`], with `body` compiled for those instructions.
macro_rules! vectorised {
    ($backend:expr, $floats:expr, |$lanes:ident| $body:expr) => {
        $crate::train::simd::on_lanes!($backend, $floats, |$lanes| $lanes.run(
            #[inline(always)]
            || $body
        ))
    };
}

/// Evaluates `body` with a small `value` as the constant `NAME`, so that loops over it unroll into
/// registers. Values for which `fits` is false are not compiled.
macro_rules! unrolled {
    ($name:ident = $value:expr, [$($each:literal)*], $fits:expr, $body:expr) => {
        match $value {
            $($each => {
                const $name: usize = $each;
                if const { $fits } { $body } else { unreachable!() }
            })*
            _ => unreachable!(),
        }
    };
}

pub(super) use {on_lanes, unrolled, vectorised};

/// Splits `total` into as few parts of at most `most` as can be, as evenly as can be. Gives the
/// two sizes, each with how many parts have it.
#[inline(always)]
fn even_parts(total: usize, most: usize) -> [(usize, usize); 2] {
    if total <= most {
        return [(total, usize::from(total > 0)), (0, 0)];
    } else if most == 1 {
        return [(1, total), (0, 0)];
    }
    let parts = total.div_ceil(most);
    let (size, larger) = (total / parts, total % parts);
    [(size + 1, larger), (size, parts - larger)]
}
