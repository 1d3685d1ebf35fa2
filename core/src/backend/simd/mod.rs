//! Inference on desktops: AVX2, AVX-512 or NEON, found at run time.

mod floats;
mod int8;
mod isa;
mod packed;
mod requantise;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::{Backend, Patches, Portable, Product, Rows, Taps, portable};
use crate::numbers::{Channel, PackedChannel};
use isa::detect;
use requantise::BLOCK;

pub struct Desktop;

impl Backend for Desktop {
    fn multiply(input: &[u32], weights: &[u32], sums: &mut [i32]) {
        match detect() {
            Some(simd) => int8::multiply(simd, &[input], weights, sums),
            None => Portable::multiply(input, weights, sums),
        }
    }

    fn multiply_lanes(patches: &Patches, product: &mut Product) {
        let patches = &patches.map(|patch| &patch[..product.fan_in.div_ceil(4)]);
        match detect() {
            Some(simd) => int8::multiply(simd, patches, product.weights, product.sums),
            None => Portable::multiply_lanes(patches, product),
        }
    }

    fn pool_packed<const BITS: usize>(input: &[i8], rows: &Rows, weights: &[u8], best: &mut [i32]) {
        let Some(simd) = detect() else {
            return Portable::pool_packed::<BITS>(input, rows, weights, best);
        };
        simd.vectorize(
            #[inline(always)]
            || {
                portable::each_tile::<BITS>(
                    rows,
                    weights,
                    best,
                    #[inline(always)]
                    |weights, best| packed::tile::<BITS>(simd, input, rows, weights, best),
                )
            },
        );
    }

    fn multiply_floats(input: &[f32], weights: &[f32], sums: &mut [f32]) {
        dispatch!(Level::new(), simd => floats::multiply(simd, input, weights, sums));
    }

    fn requantise(
        sums: &[i32],
        row: usize,
        channels: &[Channel],
        zero_point: i8,
        output: &mut [i8],
    ) {
        if channels.len() < BLOCK {
            return Portable::requantise(sums, row, channels, zero_point, output);
        }
        dispatch!(Level::new(), simd => requantise::rows(simd, sums, row, channels, zero_point, output));
    }

    fn requantise_packed(
        best: &mut [i32],
        channels: &[PackedChannel],
        zero_point: i8,
        output: &mut [i8],
    ) {
        let done = channels.len() >= BLOCK
            && dispatch!(Level::new(), simd => requantise::packed(simd, best, channels, zero_point, output));
        if !done {
            return Portable::requantise_packed(best, channels, zero_point, output);
        }
        best[..channels.len()].fill(i32::MIN);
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
