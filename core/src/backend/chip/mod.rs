//! What the assembly backends share: the checks that make their loops safe, and the cutting of a
//! job into the tiles and strips that those loops take.

#![allow(unsafe_code)]

/// Assembles `body` with its `\names` standing for the `arguments`.
macro_rules! fragment {
    ($names:literal = $arguments:expr, $body:literal) => {
        concat!(
            ".macro once ",
            $names,
            "\n",
            $body,
            "\n.endm\n once ",
            $arguments,
            "\n.purgem once\n"
        )
    };
}

#[cfg(backend = "arm_dsp")]
mod arm_dsp;
#[cfg(backend = "riscv")]
mod riscv;
#[cfg(backend = "thumb")]
mod thumb;
#[cfg(not(backend = "riscv"))]
mod thumb_copy;
#[cfg(not(backend = "riscv"))]
mod thumb_frame;
#[cfg(not(backend = "riscv"))]
mod thumb_packed;

#[cfg(backend = "arm_dsp")]
use arm_dsp as isa;
#[cfg(backend = "riscv")]
use riscv as isa;
#[cfg(backend = "thumb")]
use thumb as isa;

use core::ops::Range;

use super::{Backend, LANES, Rows, Taps, portable};
use crate::numbers::Channel;
use crate::numbers::weights::TILE;

/// The most bytes or words in each row of one call to a copying loop.
pub const COPY_UNITS: usize = 16;

type Copier = unsafe extern "C" fn(*const i8, *mut i8, usize, &CopyJob);

/// Which rows a copying loop takes, and where to. It reads the fields by their offsets.
#[repr(C)]
pub struct CopyJob<'a> {
    starts: *const usize,
    end: *const usize,
    /// Starts from this one up are skipped.
    room: usize,
    patch_step: usize,
    rows: &'a Rows,
}

/// Rows of one to three taps, for a depthwise loop, which reads the fields by their offsets.
#[repr(C)]
pub struct Strip {
    pub rows: usize,
    pub columns: usize,
    /// From one tap to the next, in the input and in the weights.
    pub channels: usize,
    pub input_step: usize,
    pub weight_step: usize,
    /// The end of the sums to write, which come in fours.
    pub end: *const i32,
    pub zero_point: i32,
    /// Whether to add to the sums.
    pub accumulate: u32,
}

pub struct Chip;

impl Backend for Chip {
    #[inline(never)]
    fn multiply(input: &[u32], weights: &[u32], sums: &mut [i32]) {
        assert!(!input.is_empty());
        let (start, end, total) = (input.as_ptr(), input.as_ptr_range().end, isa::total(input));
        // A loaded model's weights are too few for this product to overflow.
        assert!(input.len() * sums.len() <= weights.len());
        let ((tiles, rest), mut weights) = (sums.as_chunks_mut(), weights.as_ptr());
        // SAFETY: there is input, and there are weights for all of it and every sum.
        unsafe {
            for sums in tiles {
                isa::wide_tile(start, end, weights, sums, total);
                weights = weights.add(input.len() * TILE);
            }
            for sums in rest.as_chunks_mut().0 {
                isa::narrow_tile(start, end, weights, sums, total);
                weights = weights.add(input.len() * 2);
            }
        }
    }

    #[cfg(not(backend = "thumb"))]
    #[inline(always)]
    fn multiply_lanes(patches: &super::Patches, product: &mut super::Product) {
        isa::multiply_lanes(patches, product);
    }

    #[cfg(backend = "arm_dsp")]
    #[inline(always)]
    fn pool_lanes(patches: &super::Patches, product: &mut super::Product) {
        isa::pool_lanes(patches, product);
    }

    #[cfg(backend = "arm_dsp")]
    #[inline(always)]
    fn output_lanes(patches: &super::Patches, product: &mut super::Product, output: &mut [i8]) {
        isa::output_lanes(patches, product, output);
    }

    #[inline(always)]
    fn pool_packed<const BITS: usize>(input: &[i8], rows: &Rows, weights: &[u8], sums: &mut [i32]) {
        assert!(rows.input_extent <= input.len() && rows.window_step == rows.length);
        assert!(weights.as_ptr().addr().is_multiple_of(BITS));
        // SAFETY: the rows lie inside the input, and a tile has aligned weights for each value.
        portable::each_tile::<BITS>(rows, weights, sums, |weights, sums| unsafe {
            isa::packed_tile::<BITS>(input.as_ptr(), rows, weights.as_ptr(), sums)
        });
    }

    #[cfg(not(backend = "riscv"))]
    #[inline(always)]
    fn requantise_packed(
        sums: &mut [i32],
        channels: &[super::PackedChannel],
        zero_point: i8,
        output: &mut [i8],
    ) {
        let count = channels.len();
        assert!(count > 0 && count <= sums.len() && count <= output.len());
        let sums = sums.as_mut_ptr();
        let output = output.as_mut_ptr();
        // SAFETY: each array has `count` entries, and there is at least one.
        unsafe { isa::requantise_packed(sums, channels.as_ptr(), output, count, zero_point.into()) }
    }

    #[inline(never)]
    fn gather(input: &[i8], starts: &[usize], rows: &Rows, patches: &mut [i8], patch_step: usize) {
        let last = starts.len().wrapping_sub(1);
        assert!(last < LANES && patch_step <= patches.len());
        assert!(rows.window_extent <= patches.len().saturating_sub(last * patch_step));
        let mut places = rows.length;
        if !isa::UNALIGNED_WORDS && places.is_multiple_of(4) {
            places = starts
                .iter()
                .fold(rows.input_step | rows.window_step, |places, start| places | start);
            places |= input.as_ptr().addr() | patches.as_ptr().addr() | patch_step;
        }
        let (copy, unit_shift) = if places.is_multiple_of(4) {
            (isa::copy_words as Copier, 2)
        } else {
            (isa::copy_bytes as _, 0)
        };
        let Range { start: starts, end } = starts.as_ptr_range();
        let lanes = CopyJob { starts, end, room: rows.room(input), patch_step, rows };
        let mut from = input.as_ptr();
        let mut to = patches.as_mut_ptr();
        let mut left = rows.length >> unit_shift;
        loop {
            // SAFETY: rows that have room lie inside both arrays, and words are aligned where they must be.
            unsafe { copy(from, to, left.min(COPY_UNITS), &lanes) };
            if left <= COPY_UNITS {
                return;
            }
            left -= COPY_UNITS;
            from = from.wrapping_add(COPY_UNITS << unit_shift);
            to = to.wrapping_add(COPY_UNITS << unit_shift);
        }
    }

    #[inline(never)]
    fn depthwise(taps: &Taps, starts: &[usize], sums: &mut [i32]) {
        let Taps { input, weights, rows, channels, .. } = *taps;
        if channels < 4 {
            return few_channels(taps, starts, sums);
        }
        assert!(rows.window_extent <= weights.len());
        let (room, mut sums) = (rows.room(input), sums);
        let mut strip = Strip {
            rows: rows.count,
            columns: 0,
            channels,
            input_step: rows.input_step,
            weight_step: rows.window_step,
            end: core::ptr::null(),
            zero_point: taps.zero_point.into(),
            accumulate: 0,
        };
        for &start in starts {
            let row;
            (row, sums) = sums.split_at_mut(channels);
            let (mut at, mut left) = (0, if start < room { rows.length } else { 0 });
            strip.accumulate = taps.accumulate.into();
            while left >= channels {
                strip.columns =
                    if left >= 3 * channels { 3 } else { 1 + usize::from(left >= 2 * channels) };
                // SAFETY: the strip's columns lie inside the rows, which lie inside both arrays.
                unsafe {
                    let input = input.as_ptr().add(start + at);
                    sum_strip(input, weights.as_ptr().add(at), row, &mut strip);
                }
                (at, left) = (at + 3 * channels, left - strip.columns * channels);
                strip.accumulate = 1;
            }
        }
    }

    #[inline(never)]
    fn requantise(
        mut sums: &[i32],
        row: usize,
        channels: &[Channel],
        zero_point: i8,
        mut output: &mut [i8],
    ) {
        let count = channels.len();
        assert!(count > 0 && count <= row);
        // The loops round by adding this and halving.
        let offset = 2 * i32::from(zero_point) + 1;
        while let Some(output) = output.split_off_mut(..count) {
            let sums = sums.split_off(..row).expect("a row of sums").as_ptr();
            // SAFETY: each array has `count` entries, and there is at least one.
            unsafe { isa::requantise(sums, channels.as_ptr(), output.as_mut_ptr(), count, offset) }
        }
    }
}

/// # Safety
/// The strip must lie inside both arrays, and `sums` must have its channels, at least 4.
#[inline(always)]
unsafe fn sum_strip(input: *const i8, weights: *const i8, sums: &mut [i32], strip: &mut Strip) {
    let (fours, odd) = sums.split_at_mut(sums.len() & !3);
    strip.end = fours.as_ptr_range().end;
    // SAFETY: these are the strip's first channels.
    unsafe { isa::depthwise(input, weights, fours.as_mut_ptr(), strip) };
    if !odd.is_empty() {
        // SAFETY: the caller's promise.
        unsafe { sum_odd(input, weights, odd, strip) };
    }
}

/// Sums the last four channels again, and keeps those that were left over.
///
/// # Safety
/// As for [`sum_strip`].
#[inline(never)]
unsafe fn sum_odd(input: *const i8, weights: *const i8, odd: &mut [i32], strip: &mut Strip) {
    let (mut last, first) = ([0; 4], strip.channels - 4);
    strip.end = last.as_ptr_range().end;
    // SAFETY: these are the strip's last channels.
    unsafe { isa::depthwise(input.add(first), weights.add(first), last.as_mut_ptr(), strip) };
    for (sum, &more) in odd.iter_mut().rev().zip(last.iter().rev()) {
        *sum = more.wrapping_add(if strip.accumulate == 0 { 0 } else { *sum });
    }
}

#[inline(never)]
fn few_channels(taps: &Taps, starts: &[usize], sums: &mut [i32]) {
    portable::depthwise(taps, starts, sums);
}
