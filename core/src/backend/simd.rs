//! Desktops: AVX2 or NEON, found at run time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x16, i32x8, u32x8};

use super::portable::{self, ZEROS};
use super::{Backend, Patches, Product, Rows, Taps};
use crate::file::weights::{TILE, packed_bias};

pub struct Vectors;

impl Backend for Vectors {
    fn multiply(input: &[u32], weights: &[u32], sums: &mut [i32]) {
        match detect() {
            Some(simd) => simd.vectorize(
                #[inline(always)]
                || multiply(simd, &[input], weights, sums),
            ),
            None => portable::multiply(input, weights, sums),
        }
    }

    fn multiply_lanes(patches: &Patches, product: &mut Product) {
        let patches = &patches.map(|patch| &patch[..product.fan_in.div_ceil(4)]);
        match detect() {
            Some(simd) => simd.vectorize(
                #[inline(always)]
                || multiply(simd, patches, product.weights, product.sums),
            ),
            None => portable::each_lane::<Self>(patches, product),
        }
    }

    fn pool_packed<const BITS: usize>(input: &[i8], rows: &Rows, weights: &[u8], sums: &mut [i32]) {
        dispatch!(Level::new(), simd => portable::each_tile::<BITS>(
            rows,
            weights,
            sums,
            #[inline(always)]
            |weights, sums| packed_tile::<_, BITS>(simd, input, rows, weights, sums),
        ));
    }

    fn multiply_floats(input: &[f32], weights: &[f32], sums: &mut [f32]) {
        dispatch!(Level::new(), _simd => multiply_floats(input, weights, sums));
    }

    #[inline(always)]
    fn gather(input: &[i8], starts: &[usize], rows: &Rows, patches: &mut [i8], step: usize) {
        // Calling `memcpy` takes longer than copying a short row, which two moves cover.
        match rows.length {
            2..4 => portable::gather(input, starts, rows, patches, step, copy_ends::<2>),
            4..8 => portable::gather(input, starts, rows, patches, step, copy_ends::<4>),
            8..16 => portable::gather(input, starts, rows, patches, step, copy_ends::<8>),
            16..32 => portable::gather(input, starts, rows, patches, step, copy_ends::<16>),
            _ => portable::gather(input, starts, rows, patches, step, <[i8]>::copy_from_slice),
        }
    }

    fn depthwise(taps: &Taps, starts: &[usize], sums: &mut [i32]) {
        dispatch!(Level::new(), _simd => portable::depthwise(taps, starts, sums));
    }
}

#[inline(always)]
fn copy_ends<const HALF: usize>(to: &mut [i8], from: &[i8]) {
    let rest = from.len() - HALF;
    to[..HALF].copy_from_slice(&from[..HALF]);
    to[rest..][..HALF].copy_from_slice(&from[rest..]);
}

#[inline(always)]
fn packed_tile<S: Simd, const BITS: usize>(
    simd: S,
    input: &[i8],
    rows: &Rows,
    weights: &[u8],
    sums: &mut [i32; TILE],
) {
    let shifts = i32x8::from_fn(simd, |filter| (filter * BITS) as i32);
    let mut totals = i32x8::splat(simd, 0);
    for products in rows.with_weights::<BITS>(input, weights) {
        for (value, fields) in products {
            let fields = (i32x8::splat(simd, fields) >> shifts) & ((1 << BITS) - 1);
            totals += (fields - packed_bias(BITS)) * value;
        }
    }
    *sums = totals.max(*sums).into();
}

/// Keeps blocks of sums in registers. Each still takes its inputs in order.
#[inline(always)]
fn multiply_floats(input: &[f32], weights: &[f32], sums: &mut [f32]) {
    #[inline(always)]
    fn blocks<const N: usize>(input: &[f32], weights: &[f32], sums: &mut [f32], done: &mut usize) {
        let filters = sums.len();
        for block in sums[*done..].as_chunks_mut::<N>().0 {
            let mut totals = *block;
            for (index, &value) in input.iter().enumerate().filter(|&(_, &value)| value != 0.0) {
                let weights = &weights[index * filters + *done..][..N];
                totals.iter_mut().zip(weights).for_each(|(total, weight)| *total += value * weight);
            }
            *block = totals;
            *done += N;
        }
    }
    // Wide layers are bound by memory, which is fastest read in order.
    if sums.len() > 64 {
        return portable::multiply_floats(input, weights, sums);
    }
    let done = &mut 0;
    blocks::<64>(input, weights, sums, done);
    blocks::<32>(input, weights, sums, done);
    blocks::<8>(input, weights, sums, done);
    blocks::<4>(input, weights, sums, done);
    blocks::<1>(input, weights, sums, done);
}

#[inline(always)]
fn multiply<const N: usize>(simd: Isa, patches: &[&[u32]; N], weights: &[u32], sums: &mut [i32]) {
    let (quads, filters) = (patches[0].len(), sums.len() / N);
    let mut first = 0;
    while first < filters {
        let weights = &weights[first * quads..];
        first += match filters - first {
            TILE.. => tile::<N, TILE>(simd, patches, weights, &mut sums[first..], filters),
            _ => tile::<N, 2>(simd, patches, weights, &mut sums[first..], filters),
        };
    }
}

/// One vector holds both rows of weights for four inputs. Gives the filters done.
#[inline(always)]
fn tile<const N: usize, const FILTERS: usize>(
    simd: Isa,
    patches: &[&[u32]; N],
    weights: &[u32],
    sums: &mut [i32],
    filters: usize,
) -> usize {
    let (quads, pairs) = (patches[0].len(), FILTERS / 2);
    let (patches, weights) =
        (patches.map(|patch| &patch[..quads]), &weights.as_chunks::<FILTERS>().0[..quads]);
    let rows = u32x8::from_fn(simd, |lane| if lane < pairs { 0 } else { 8 });
    let mut totals = [[i32x8::splat(simd, 0); 2]; N];
    for (quad, words) in weights.iter().enumerate() {
        let both: i16x16<Isa> =
            u32x8::from_fn(simd, |lane| words.get(lane).copied().unwrap_or(0)).bitcast();
        let (first, second) = ((both & 0xFF) - 128, both >> 8);
        for (patch, [a, b]) in patches.iter().zip(&mut totals) {
            let values =
                (((u32x8::splat(simd, patch[quad]) ^ ZEROS) >> rows) & 0x00FF_00FF).bitcast();
            *a += dot(simd, first, values);
            *b += dot(simd, second, values);
        }
    }
    for (lane, [a, b]) in totals.iter().enumerate() {
        for (pair, sums) in
            sums[lane * filters..][..FILTERS].as_chunks_mut().0.iter_mut().enumerate()
        {
            *sums = [a, b].map(|total| total[pair].wrapping_add(total[pairs + pair]));
        }
    }
    FILTERS
}

#[cfg(target_arch = "aarch64")]
use neon::{Isa, detect, dot};
#[cfg(target_arch = "x86_64")]
use x86::{Isa, detect, dot};

#[cfg(target_arch = "x86_64")]
mod x86 {
    pub use fearless_simd::Avx2 as Isa;

    use super::*;

    #[inline(always)]
    pub fn detect() -> Option<Isa> {
        Level::new().as_avx2()
    }

    fearless_simd::kernel!(
        /// The sums of neighbouring products.
        #[inline(always)]
        pub fn dot(simd: Avx2, a: i16x16<Isa>, b: i16x16<Isa>) -> i32x8<Isa> {
            core::arch::x86_64::_mm256_madd_epi16(a.into(), b.into()).simd_into(simd)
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
}
