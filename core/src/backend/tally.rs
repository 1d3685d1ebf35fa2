//! A backend that counts the work of each inner loop, so that a desktop can tell a chip's time.
//!
//! It counts what any chip's loops would do or skip. The simulator knows what each count costs.

use core::cell::{Cell, RefCell};

use super::portable::ZEROS;
use super::{Backend, Native, Patches, Product, Rows, Taps};
use crate::numbers::weights::TILE;
use crate::numbers::{Channel, PackedChannel};

macro_rules! tally {
    ($($name:ident)*) => {
        /// How often the inner loops did each thing. A pass is one tile's walk along an input, a
        /// pair is two filters, a quad is four values, and what is live is not zero.
        #[derive(Clone, Copy, Default)]
        pub struct Tally {
            $($name: usize,)*
        }

        impl Tally {
            /// Each count, with its name.
            pub fn counts(self) -> impl Iterator<Item = (&'static str, usize)> {
                [$((stringify!($name), self.$name)),*].into_iter()
            }
        }
    };
}

tally! {
    multiply multiply_passes multiply_pairs multiply_quads multiply_quad_passes
    multiply_live_quad_passes multiply_live_quad_pairs multiply_live_passes multiply_live_pairs
    lanes lanes_passes lanes_pairs lanes_quads lanes_quad_passes lanes_quad_pairs
    lanes_live_group_pairs lanes_live_group_narrow_pairs lanes_live_tap_passes lanes_live_tap_pairs
    lanes_live_passes lanes_live_pairs lanes_pooled_pairs lanes_output_pairs
    gather gather_starts gather_rows gather_bytes gather_words gather_unaligned_words
    taps taps_windows taps_strips taps_fours taps_rows taps_products taps_odd_strips taps_3x3_fours
    taps_few_windows taps_few_rows taps_few_taps taps_few_products
    packed packed_tiles packed_rows packed_values packed_live_int4 packed_live_ternary
    packed_int4_total packed_ternary_total
    floats floats_values floats_live floats_live_products
    rescale rescale_rows rescale_values rescale_live rescale_packed_values rescale_packed_live
}

std::thread_local! {
    static TALLY: RefCell<Tally> = RefCell::default();
    static ASSUMED: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Runs the desktop's loops, and counts on this thread.
pub struct Counting;

impl Tally {
    /// The counts so far, which start again from 0.
    pub fn take() -> Self {
        TALLY.take()
    }

    /// From now on, counts every value as live, or none, or each as it is.
    pub fn assume_live(live: Option<bool>) {
        ASSUMED.set(live);
    }

    /// How many of these count as live.
    pub fn live(each: impl Iterator<Item = bool>) -> usize {
        let assumed = ASSUMED.get();
        each.filter(|&is_live| assumed.unwrap_or(is_live)).count()
    }
}

fn live_values(quads: &[u32]) -> usize {
    Tally::live(bytemuck::cast_slice(quads).iter().map(|&value: &i8| value != i8::MIN))
}

/// The passes and the pairs for so many filters.
fn tiling(filters: usize) -> (usize, usize) {
    (filters / TILE + filters % TILE / 2, filters / 2)
}

/// After a ReLU, a sum that is not above zero needs no multiplying.
fn live_outputs(output: &[i8], zero_point: i8) -> usize {
    Tally::live(output.iter().map(|&value| zero_point != i8::MIN || value != i8::MIN))
}

impl Backend for Counting {
    fn multiply(input: &[u32], weights: &[u32], sums: &mut [i32]) {
        let (passes, pairs) = tiling(sums.len());
        let live_quads = Tally::live(input.iter().map(|&quad| quad != ZEROS));
        let live = live_values(input);
        TALLY.with_borrow_mut(|tally| {
            tally.multiply += 1;
            tally.multiply_passes += passes;
            tally.multiply_pairs += pairs;
            tally.multiply_quads += input.len();
            tally.multiply_quad_passes += input.len() * passes;
            tally.multiply_live_quad_passes += live_quads * passes;
            tally.multiply_live_quad_pairs += live_quads * pairs;
            tally.multiply_live_passes += live * passes;
            tally.multiply_live_pairs += live * pairs;
        });
        Native::multiply(input, weights, sums);
    }

    fn multiply_lanes(patches: &Patches, product: &mut Product) {
        let Product { fan_in, filters, .. } = *product;
        let (quads, (passes, pairs)) = (fan_in.div_ceil(4), tiling(filters));
        let live: usize = patches.iter().map(|patch| live_values(&patch[..quads])).sum();
        let any_lane = |quad: usize| patches.iter().fold(0, |any, patch| any | patch[quad] ^ ZEROS);
        let taps = (0..quads).flat_map(|quad| any_lane(quad).to_le_bytes()).take(fan_in);
        let live_taps = Tally::live(taps.map(|any| any != 0));
        let live_group = if live > 0 { fan_in.div_ceil(2) } else { 0 };
        TALLY.with_borrow_mut(|tally| {
            tally.lanes += 1;
            tally.lanes_passes += passes;
            tally.lanes_pairs += pairs;
            tally.lanes_quads += quads;
            tally.lanes_quad_passes += quads * passes;
            tally.lanes_quad_pairs += quads * pairs;
            tally.lanes_live_group_pairs += live_group * pairs;
            tally.lanes_live_group_narrow_pairs += live_group * (filters % TILE / 2);
            tally.lanes_live_tap_passes += live_taps * passes;
            tally.lanes_live_tap_pairs += live_taps * pairs;
            tally.lanes_live_passes += live * passes;
            tally.lanes_live_pairs += live * pairs;
        });
        Native::multiply_lanes(patches, product);
    }

    fn pool_lanes(patches: &Patches, product: &mut Product) {
        TALLY.with_borrow_mut(|tally| tally.lanes_pooled_pairs += product.filters / 2);
        Self::multiply_lanes(patches, product);
        super::portable::largest_of_four(product.sums, product.filters);
    }

    fn output_lanes(patches: &Patches, product: &mut Product, output: &mut [i8]) {
        let Product { filters, channels, zero_point, .. } = *product;
        Self::multiply_lanes(patches, product);
        Native::requantise(product.sums, filters, channels, zero_point, output);
        TALLY.with_borrow_mut(|tally| {
            tally.lanes_output_pairs += filters / 2;
            tally.rescale_live += live_outputs(output, zero_point);
        });
    }

    fn pool_packed<const BITS: usize>(input: &[i8], rows: &Rows, weights: &[u8], best: &mut [i32]) {
        let tiles = best.len() / TILE;
        let values = || rows.with_weights::<BITS>(input, weights).flatten().map(|(value, _)| value);
        let live = Tally::live(values().map(|value| value != 0));
        // The loops empty their halfwords whenever the inputs add up to enough.
        let total = values().sum::<i32>() as usize / 256;
        TALLY.with_borrow_mut(|tally| {
            tally.packed += 1;
            tally.packed_tiles += tiles;
            tally.packed_rows += tiles * rows.count;
            tally.packed_values += tiles * rows.values();
            let (lives, totals) = match BITS {
                4 => (&mut tally.packed_live_int4, &mut tally.packed_int4_total),
                _ => (&mut tally.packed_live_ternary, &mut tally.packed_ternary_total),
            };
            *lives += tiles * live;
            *totals += tiles * total.min(live);
        });
        Native::pool_packed::<BITS>(input, rows, weights, best);
    }

    fn requantise_packed(
        best: &mut [i32],
        channels: &[PackedChannel],
        zero_point: i8,
        output: &mut [i8],
    ) {
        Native::requantise_packed(best, channels, zero_point, output);
        TALLY.with_borrow_mut(|tally| {
            tally.rescale_packed_values += output.len();
            tally.rescale_packed_live += live_outputs(output, zero_point);
        });
    }

    fn multiply_floats(input: &[f32], weights: &[f32], sums: &mut [f32]) {
        let live = Tally::live(input.iter().map(|&value| value != 0.0));
        TALLY.with_borrow_mut(|tally| {
            tally.floats += 1;
            tally.floats_values += input.len();
            tally.floats_live += live;
            tally.floats_live_products += live * sums.len();
        });
        Native::multiply_floats(input, weights, sums);
    }

    fn gather(input: &[i8], starts: &[usize], rows: &Rows, patches: &mut [i8], patch_step: usize) {
        let copied = rows.count * starts.iter().filter(|&&start| start < rows.room(input)).count();
        let steps = rows.input_step | rows.window_step | patch_step | patches.as_ptr().addr();
        let places = starts.iter().fold(steps, |places, start| places | start);
        TALLY.with_borrow_mut(|tally| {
            tally.gather += 1;
            tally.gather_starts += starts.len();
            tally.gather_rows += copied;
            match (rows.length % 4, places % 4) {
                (0, 0) => tally.gather_words += copied * rows.length / 4,
                (0, _) => tally.gather_unaligned_words += copied * rows.length / 4,
                _ => tally.gather_bytes += copied * rows.length,
            }
        });
        Native::gather(input, starts, rows, patches, patch_step);
    }

    fn depthwise(taps: &Taps, starts: &[usize], sums: &mut [i32]) {
        let Taps { input, rows, channels, .. } = *taps;
        let windows = starts.iter().filter(|&&start| start < rows.room(input)).count();
        let (columns, fours) = (rows.length / channels, channels.div_ceil(4));
        let strips = windows * columns.div_ceil(3);
        TALLY.with_borrow_mut(|tally| {
            tally.taps += 1;
            if channels < 4 {
                tally.taps_few_windows += windows;
                tally.taps_few_rows += windows * rows.count;
                tally.taps_few_taps += windows * rows.count * columns;
                tally.taps_few_products += windows * rows.count * rows.length;
                return;
            }
            tally.taps_windows += windows;
            tally.taps_strips += strips;
            tally.taps_odd_strips += if channels % 4 == 0 { 0 } else { strips };
            tally.taps_products += windows * rows.count * columns * fours;
            if (rows.count, columns) == (3, 3) {
                tally.taps_3x3_fours += strips * fours;
            } else {
                tally.taps_fours += strips * fours;
                tally.taps_rows += strips * fours * rows.count;
            }
        });
        Native::depthwise(taps, starts, sums);
    }

    fn requantise(
        sums: &[i32],
        row: usize,
        channels: &[Channel],
        zero_point: i8,
        output: &mut [i8],
    ) {
        Native::requantise(sums, row, channels, zero_point, output);
        TALLY.with_borrow_mut(|tally| {
            tally.rescale += 1;
            tally.rescale_rows += output.len() / channels.len();
            tally.rescale_values += output.len();
            tally.rescale_live += live_outputs(output, zero_point);
        });
    }
}
