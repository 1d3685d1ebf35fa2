//! SIMD for training: vectors of floats, and a GEMM built on them.
//!
//! Every pass is written once, over [`Lanes`]. A microcontroller has only [`Scalar`].

mod gemm;
#[cfg(feature = "std")]
mod vector;

pub(super) use gemm::{Gemm, Loop, Repeat, Start};

pub(super) use crate::numbers::{Arithmetic, Scalar};

/// The instruction sets that training may use. Narrow layers take the narrower one.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    pub(super) avx512: Option<vector::Vectors<fearless_simd::Avx512, 32>>,
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    pub(super) avx2: Option<vector::Vectors<fearless_simd::Avx2, 16>>,
    #[cfg(all(feature = "std", target_arch = "aarch64"))]
    pub(super) neon: Option<vector::Vectors<fearless_simd::Neon, 32>>,
}

impl Cpu {
    /// One float at a time, with no fused multiply-add: the same bits on every host and chip.
    pub const SCALAR: Self = Self {
        #[cfg(all(feature = "std", target_arch = "x86_64"))]
        avx512: None,
        #[cfg(all(feature = "std", target_arch = "x86_64"))]
        avx2: None,
        #[cfg(all(feature = "std", target_arch = "aarch64"))]
        neon: None,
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

/// Asks the CPU to start fetching the cache line at any address.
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
pub trait Lanes: Arithmetic {
    /// The floats in a vector.
    const COUNT: usize;
    /// The vectors that a kernel may keep in registers.
    const REGISTERS: usize;

    /// Runs `work` with these instructions enabled. It must be inlined to gain from them.
    fn run<R>(self, work: impl FnOnce() -> R) -> R;
    /// Reads the start of `from`.
    fn load(self, from: &[f32]) -> Self::V;
    /// Writes the start of `to`.
    fn store(self, to: &mut [f32], vector: Self::V);
    /// `a * b + c`.
    fn mul_add(self, a: Self::V, b: Self::V, c: Self::V) -> Self::V;
    fn sqrt(self, vector: Self::V) -> Self::V;
    /// One bit for each lane that is not zero.
    fn nonzero(self, vector: Self::V) -> u64;
    /// `a0, b0, a1, b1, ...`, split into two vectors.
    fn interleave(self, a: Self::V, b: Self::V) -> (Self::V, Self::V);

    #[inline(always)]
    fn count(self) -> usize {
        Self::COUNT
    }

    /// Adds `vector` to the start of `to`.
    #[inline(always)]
    fn add_to(self, to: &mut [f32], vector: Self::V) {
        self.store(to, self.load(to) + vector);
    }
}

impl Lanes for Scalar {
    const COUNT: usize = 1;
    const REGISTERS: usize = 1;

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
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
    fn sqrt(self, vector: f32) -> f32 {
        libm::sqrtf(vector)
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

/// Evaluates `body` with the CPU's widest [`Lanes`] whose count divides `floats`.
macro_rules! on_lanes {
    ($cpu:expr, $floats:expr, |$lanes:ident| $body:expr) => {{
        #[allow(unused_imports, reason = "not every body computes")]
        use $crate::train::simd::{Arithmetic as _, Cpu, Scalar};
        #[allow(unused_variables, reason = "without SIMD there is no choice to make")]
        let (cpu, floats): (Cpu, usize) = ($cpu, $floats);
        match () {
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            () if let Some($lanes) = cpu.avx512.filter(|_| floats % 16 == 0) => $body,
            #[cfg(all(feature = "std", target_arch = "x86_64"))]
            () if let Some($lanes) = cpu.avx2.filter(|_| floats % 8 == 0) => $body,
            #[cfg(all(feature = "std", target_arch = "aarch64"))]
            () if let Some($lanes) = cpu.neon.filter(|_| floats % 4 == 0) => $body,
            () => {
                let $lanes = Scalar;
                $body
            }
        }
    }};
}

/// As [`on_lanes`], with `body` compiled for those instructions.
macro_rules! vectorised {
    ($cpu:expr, $floats:expr, |$lanes:ident| $body:expr) => {
        $crate::train::simd::on_lanes!($cpu, $floats, |$lanes| $lanes.run(
            #[inline(always)]
            || $body
        ))
    };
}

pub(super) use {on_lanes, vectorised};
