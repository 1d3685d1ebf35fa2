//! What the assembly backends share: the checks that make their loops safe, and the cutting of a
//! job into the tiles and strips that those loops take.

#![allow(unsafe_code)]

#[cfg(backend = "arm_dsp")]
use super::arm_dsp as isa;
#[cfg(backend = "riscv")]
use super::riscv as isa;
#[cfg(backend = "thumb")]
use super::thumb as isa;
use super::{Backend, Rows, Taps, portable};
use crate::file::parameters::Channel;
use crate::plan::LANES;

/// The most bytes or words in each row of one call to a copying loop.
pub const COPY_UNITS: usize = 16;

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
        portable::each_tile(
            input.len(),
            weights,
            sums,
            // SAFETY: there is input, and `each_tile` gives a whole tile's weights and sums for it.
            |weights, sums| unsafe { isa::wide_tile(start, end, weights.as_ptr(), sums, total) },
            // SAFETY: likewise.
            |weights, sums| unsafe { isa::narrow_tile(start, end, weights.as_ptr(), sums, total) },
        );
    }

    #[cfg(not(backend = "thumb"))]
    #[inline(always)]
    fn multiply_lanes(
        patches: &[&[u32]; LANES],
        fan_in: usize,
        panel: &mut [u32],
        weights: &[u32],
        sums: &mut [i32],
    ) {
        use crate::file::weights::TILE;
        let (quads, filters) = (fan_in.div_ceil(4), (sums.len() / patches.len()) & !1);
        let [a, b, c, d] = patches;
        assert!(
            quads > 0
                && a.len() >= quads
                && b.len() >= quads
                && c.len() >= quads
                && d.len() >= quads
        );
        assert!(panel.len() >= 8 * quads && weights.len() >= quads * filters);
        let (wide, mut starts) = (filters - filters % TILE, [0; 4]);
        let (panel, weights, sums) = (panel.as_mut_ptr(), weights.as_ptr(), sums.as_mut_ptr());
        // SAFETY: the sizes were just checked, and each loop is given at least one tile.
        unsafe {
            let end = isa::fill_panel(
                &[a.as_ptr(), b.as_ptr(), c.as_ptr(), d.as_ptr()],
                fan_in,
                panel,
                &mut starts,
            );
            let (row_bytes, rest, last) = (filters * 4, sums.add(wide), sums.add(filters));
            if wide > 0 {
                isa::wide_lanes(
                    panel,
                    end,
                    weights,
                    sums,
                    rest,
                    row_bytes,
                    quads * TILE * 4,
                    &starts,
                );
            }
            if wide < filters {
                isa::narrow_lanes(
                    panel,
                    end,
                    weights.add(wide * quads),
                    rest,
                    last,
                    row_bytes,
                    quads * 8,
                    &starts,
                );
            }
        }
    }

    #[inline(never)]
    fn gather(input: &[i8], starts: &[usize], rows: &Rows, patches: &mut [i8], patch_step: usize) {
        assert!(
            rows.count > 0
                && !starts.is_empty()
                && patch_step <= patches.len()
                && starts.len() <= LANES
        );
        assert!(
            rows.extent(rows.window_step)
                <= patches.len().saturating_sub((starts.len() - 1) * patch_step)
        );
        let (room, mut patch) = (rows.room(input.len()), patches.as_mut_ptr());
        let spacing = rows.input_step | rows.window_step;
        for &start in starts {
            if start < room {
                let from = input.as_ptr().wrapping_add(start);
                let places =
                    if isa::UNALIGNED_WORDS { 0 } else { from.addr() | patch.addr() | spacing };
                // SAFETY: the rows lie inside both arrays, and words are aligned where they must be.
                unsafe {
                    match (rows.length | places) % 4 {
                        0 => copy_rows::<4>(from, patch, rows),
                        _ => copy_rows::<1>(from, patch, rows),
                    }
                }
            }
            patch = patch.wrapping_add(patch_step);
        }
    }

    #[inline(never)]
    fn depthwise(taps: &Taps, starts: &[usize], sums: &mut [i32]) {
        let Taps { input, weights, rows, channels, .. } = *taps;
        if channels < 4 {
            return few_channels(taps, starts, sums);
        }
        assert!(rows.count > 0 && rows.extent(rows.window_step) <= weights.len());
        let (room, mut sums) = (rows.room(input.len()), sums);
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
                    sum_strip(
                        input.as_ptr().add(start + at),
                        weights.as_ptr().add(at),
                        row,
                        &mut strip,
                    )
                };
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
            let sums = sums.split_off(..row).expect("a row of sums");
            // SAFETY: each array has `count` entries, and there is at least one.
            unsafe {
                isa::requantise(
                    sums.as_ptr(),
                    channels.as_ptr(),
                    output.as_mut_ptr(),
                    count,
                    offset,
                )
            }
        }
    }
}

/// # Safety
/// The rows must lie inside both arrays, and be whole units of `BYTES` that the core can load.
#[inline(always)]
unsafe fn copy_rows<const BYTES: usize>(mut from: *const i8, mut to: *mut i8, rows: &Rows) {
    let mut left = rows.length / BYTES;
    loop {
        // SAFETY: these units are part of each row.
        unsafe { isa::copy::<BYTES>(from, to, left.min(COPY_UNITS), rows) };
        if left <= COPY_UNITS {
            return;
        }
        left -= COPY_UNITS;
        (from, to) = (from.wrapping_add(COPY_UNITS * BYTES), to.wrapping_add(COPY_UNITS * BYTES));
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
