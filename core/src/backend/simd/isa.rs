//! The widening dot-product instructions, which have no portable form.

use fearless_simd::prelude::*;
use fearless_simd::{Level, i16x16, i32x8, u32x8};

#[cfg(target_arch = "aarch64")]
pub use neon::*;
#[cfg(target_arch = "x86_64")]
pub use x86::*;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use core::arch::x86_64::*;

    pub use fearless_simd::Avx2 as Isa;
    use fearless_simd::Avx512;

    use super::*;

    #[inline(always)]
    pub fn detect() -> Option<Isa> {
        Level::new().as_avx2()
    }

    fearless_simd::kernel!(
        /// The sums of neighbouring products.
        #[inline(always)]
        pub fn dot(simd: Avx2, a: i16x16<Isa>, b: i16x16<Isa>) -> i32x8<Isa> {
            _mm256_madd_epi16(a.into(), b.into()).simd_into(simd)
        }
    );

    fearless_simd::kernel!(
        /// In each word, the four unsigned bytes of `values` times those of `small`, which are
        /// signed and from -64 to 63.
        #[inline(always)]
        pub fn dot_bytes(simd: Avx2, values: u32x8<Isa>, small: u32x8<Isa>) -> i32x8<Isa> {
            let pairs = _mm256_maddubs_epi16(values.into(), small.into());
            _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)).simd_into(simd)
        }
    );

    fearless_simd::kernel!(
        /// The same for any signed bytes, added to `totals`.
        #[inline(always)]
        pub fn add_dot_bytes(
            simd: Avx512,
            totals: i32x8<Avx512>,
            values: u32x8<Avx512>,
            weights: u32x8<Avx512>,
        ) -> i32x8<Avx512> {
            _mm256_dpbusd_epi32(totals.into(), values.into(), weights.into()).simd_into(simd)
        }
    );
}

#[cfg(target_arch = "aarch64")]
mod neon {
    pub use fearless_simd::Neon as Isa;

    use super::*;

    #[inline(always)]
    pub fn detect() -> Option<Isa> {
        Level::new().as_neon()
    }

    /// The sums of neighbouring products. A weight times an unsigned byte fits in 16 bits.
    #[inline(always)]
    pub fn dot(_: Isa, a: i16x16<Isa>, b: i16x16<Isa>) -> i32x8<Isa> {
        let products: i32x8<Isa> = (a * b).bitcast();
        (products << 16 >> 16) + (products >> 16)
    }

    /// In each word, the four unsigned bytes of `values` times the signed ones of `small`.
    #[inline(always)]
    pub fn dot_bytes(simd: Isa, values: u32x8<Isa>, small: u32x8<Isa>) -> i32x8<Isa> {
        let (values, small): (i16x16<Isa>, i16x16<Isa>) = (values.bitcast(), small.bitcast());
        dot(simd, values & 0xFF, small << 8 >> 8) + dot(simd, (values >> 8) & 0xFF, small >> 8)
    }
}
