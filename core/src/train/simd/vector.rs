//! AVX-512, AVX2 and NEON, found at run time.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::{Arithmetic, Cpu, Lanes};

impl Cpu {
    /// The fastest that this CPU has.
    pub fn detect() -> Self {
        Self::with_at_most(usize::MAX)
    }

    /// The fastest that this CPU has with at most so many floats in a vector.
    #[allow(unused_variables, reason = "other CPUs have only the scalar path")]
    pub fn with_at_most(lanes: usize) -> Self {
        let level = Level::new();
        Self {
            #[cfg(target_arch = "x86_64")]
            avx512: level.as_avx512().filter(|_| lanes >= 16).map(Vectors),
            #[cfg(target_arch = "x86_64")]
            avx2: level.as_avx2().filter(|_| lanes >= 8).map(Vectors),
            #[cfg(target_arch = "aarch64")]
            neon: level.as_neon().filter(|_| lanes >= 4).map(Vectors),
        }
    }
}

/// The native vectors of an instruction set with so many registers.
#[derive(Clone, Copy, Debug)]
pub struct Vectors<S, const REGISTERS: usize>(S);

impl<S: Simd, const REGISTERS: usize> Arithmetic for Vectors<S, REGISTERS> {
    type V = S::f32s;

    #[inline(always)]
    fn splat(self, value: f32) -> S::f32s {
        S::f32s::splat(self.0, value)
    }
    #[inline(always)]
    fn above(self, a: S::f32s, b: S::f32s, then: S::f32s, otherwise: S::f32s) -> S::f32s {
        a.simd_gt(b).select(then, otherwise)
    }
    // The compiler turns a choice between a value and what it replaces into a masked store, which
    // is many times slower on AMD's AVX2. `max` and `only_above` avoid that choice.
    #[inline(always)]
    fn max(self, a: S::f32s, b: S::f32s) -> S::f32s {
        a.max(b)
    }
    #[inline(always)]
    fn only_above(self, a: S::f32s, b: S::f32s, vector: S::f32s) -> S::f32s {
        vector * self.above(a, b, self.splat(1.0), self.zero())
    }
    /// `2^n * e^r` with `|r| <= ln(2) / 2`, where a short series is good to 3 parts in 10^7.
    #[inline(always)]
    fn exp(self, vector: S::f32s) -> S::f32s {
        let x = self.max(self.splat(-80.0), vector);
        let x = self.above(x, self.splat(80.0), self.splat(80.0), x);
        let n = (x * core::f32::consts::LOG2_E).round_ties_even();
        let r = n.mul_add(-core::f32::consts::LN_2, x);
        let mut series = self.splat(1.0 / 720.0);
        for factorial in [120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
            series = series.mul_add(r, 1.0 / factorial);
        }
        // Adding 2^23 leaves the biased exponent in the low bits.
        series * S::f32s::from_bits((n + (127.0 + 8_388_608.0)).to_bits() << 23)
    }
}

impl<S: Simd, const REGISTERS: usize> Lanes for Vectors<S, REGISTERS> {
    const COUNT: usize = S::f32s::LEN;
    const REGISTERS: usize = REGISTERS;

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.vectorize(work)
    }
    #[inline(always)]
    fn load(self, from: &[f32]) -> S::f32s {
        S::f32s::from_slice(self.0, &from[..Self::COUNT])
    }
    #[inline(always)]
    fn store(self, to: &mut [f32], vector: S::f32s) {
        vector.store_slice(&mut to[..Self::COUNT]);
    }
    #[inline(always)]
    fn mul_add(self, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_add(b, c)
    }
    #[inline(always)]
    fn sqrt(self, vector: S::f32s) -> S::f32s {
        vector.sqrt()
    }
    #[inline(always)]
    fn nonzero(self, vector: S::f32s) -> u64 {
        vector.simd_ne(0.0).to_bitmask()
    }
    #[inline(always)]
    fn interleave(self, a: S::f32s, b: S::f32s) -> (S::f32s, S::f32s) {
        a.interleave(b)
    }
}
