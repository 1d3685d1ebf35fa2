//! Convolution, with its fused max pool.
//!
//! The int8 kernel is im2col and GEMM, a few windows at a time. Each window becomes a patch: its
//! values side by side, read in place if they already are. Of a pool's sums only the largest is
//! requantised.

use super::max_pool::keep_larger;
use super::prelude::*;
use crate::backend::{LANES, Product, ZEROS};
use crate::kernel::groups::{PADDED, WindowGroups};
use crate::kernel::{packed, requantise};
use crate::numbers::weights::padded_filters;

kernels! { Conv = 1: "int8 convolution" }

#[cfg(not(slim))]
pub const fn layer(input: Shape, filters: usize, window: Window) -> Result<Signature, Cause> {
    let fan_in = Shape::image(window.size[0], window.size[1], input.channels).values();
    Signature::windowed(input, window, filters, Some(fan_in))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conv {
    pub format: Format,
    pub geometry: Geometry,
    /// The rows and columns of windows of which only the largest value is kept.
    pub pool: [usize; 2],
    /// Whether int8 multiplies four patches at once, which is faster and takes more scratch.
    pub batched: bool,
}

impl Conv {
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, output: &Tensor) -> Needs {
        let fan_in = self.geometry.taps().saturating_mul(input.shape.channels);
        let filters = output.shape.channels;
        let members = self.pool[0].saturating_mul(self.pool[1]);
        let int8_scratch = Scratch::new(fan_in, filters, self.batched, members);
        let (kernel, scratch_words) = match self.format {
            Format::F32 => (Kernel::FloatProduct, filters),
            Format::Int8 => (Kernel::Conv, int8_scratch.words()),
            Format::Int4 => (Kernel::Int4, packed::scratch_words(fan_in, filters)),
            Format::Ternary => (Kernel::Ternary, packed::scratch_words(fan_in, filters)),
        };
        let name = if members == 1 { "conv" } else { "conv+max_pool" };
        let needs = Needs::new(name, kernel).weighted(self.format, fan_in, filters);
        Needs { scratch_words, terms: fan_in.saturating_mul(members), ..needs }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.same_type(output)
            && input.element.equals(self.format.element())
            && self.geometry.covers(self.pool, output.shape)
    }

    run! { <F>(self, call)
        FloatProduct => call.float(|call, _| self.float::<F::Backend>(call)),
        Conv => call.integer(|call, head| self.int8::<F::Backend>(call, head)),
        Int4 => packed::run::<F::Backend, 4>(call, Some((&self.geometry, &self.pool))),
        Ternary => packed::run::<F::Backend, 2>(call, Some((&self.geometry, &self.pool))),
    }

    #[inline(never)]
    fn float<B: Backend>(&self, call: &mut Call) {
        let Self { geometry, pool, .. } = self;
        let windows = Windows::new(geometry, &call.input.shape);
        let Shape { height, width, channels: filters } = call.output.shape;
        let biases = call.parameters.take::<f32>(filters);
        let weights = call.parameters.rest::<f32>();
        let Buffers { input, output, scratch } = call.split(call.input, filters);
        let input = cast_slice::<_, f32>(input);
        let output = cast_slice_mut::<_, f32>(output);
        let sums = cast_slice_mut(scratch);
        output.fill(f32::NEG_INFINITY);
        for row in 0..height * pool[0] {
            for column in 0..width * pool[1] {
                sums.copy_from_slice(biases);
                windows.runs(windows.at(row, column), |tap, run| {
                    let weights = &weights[tap * windows.depth * filters..];
                    B::multiply_floats(&input[run], weights, sums);
                });
                let position = row / pool[0] * width + column / pool[1];
                let best = &mut output[position * filters..][..filters];
                if *pool == [1, 1] { best.copy_from_slice(sums) } else { keep_larger(best, sums) }
            }
        }
    }

    #[inline(never)]
    fn int8<B: Backend>(&self, call: &mut Call, head: &Head) {
        let Self { geometry, pool, batched, .. } = self;
        let from = &call.input.shape;
        let shape = &call.output.shape;
        let members = pool[0].saturating_mul(pool[1]);
        let fan_in = geometry.rows.size * geometry.columns.size * from.channels;
        let filters = padded_filters(Format::Int8, shape.channels);
        let parts = Scratch::new(fan_in, shape.channels, *batched, members);

        let channels = call.parameters.take::<Channel>(shape.channels);
        let weights = call.parameters.rest();
        let Buffers { input, output, scratch } = call.split(call.input, parts.words());
        let (buffers, scratch) = scratch.split_at_mut(parts.patches);
        let (panel, scratch) = scratch.split_at_mut(parts.panel);
        let (sums, best) = cast_slice_mut(scratch).split_at_mut(parts.sums);

        let mut groups = WindowGroups::new(Windows::new(geometry, from), shape, *pool);
        let mut patches = Im2col::new(&groups.windows, input, buffers, fan_in, head.input_zero);
        let output = cast_slice_mut(output);
        let mut results = Results { output, channels, head, filters, best, members, pooled: 0 };
        if !batched {
            while let count @ 1.. = groups.advance() {
                singly::<B>(&groups, count, &mut patches, weights, sums, &mut results);
            }
            return;
        }
        let product = &mut Product::new(fan_in, weights, channels, head.output_zero, panel, sums);
        while let count @ 1.. = groups.advance() {
            if count == 1 {
                singly::<B>(&groups, 1, &mut patches, weights, product.sums(), &mut results);
                continue;
            }
            let patches = &patches.all::<B>(&groups, count);
            if count == LANES && members == 1 && head.fast_rescale != 0 {
                let output = results.output.split_off_mut(..LANES * shape.channels);
                B::output_lanes(patches, product, output.unwrap_or_default());
            } else if members == LANES {
                B::pool_lanes(patches, product);
                results.write::<B>(product.sums(), 1);
            } else {
                B::multiply_lanes(patches, product);
                results.take::<B>(product.sums(), count);
            }
        }
    }
}

/// The words in each part of the int8 kernel's scratch.
struct Scratch {
    /// Copies of windows.
    patches: usize,
    /// The same as halfwords, for cores that multiply those in pairs.
    panel: usize,
    /// A row of sums for each window.
    sums: usize,
    /// The largest sums so far in a pool.
    best: usize,
}

impl Scratch {
    /// `members` counts the windows in a pool.
    #[inline(always)]
    const fn new(fan_in: usize, filters: usize, batched: bool, members: usize) -> Self {
        let lanes = if batched { LANES } else { 1 };
        let row = padded_filters(Format::Int8, filters);
        let patches = fan_in.div_ceil(4).saturating_mul(lanes);
        let panel = if batched { patches.saturating_mul(2) } else { 0 };
        let best = if members > 1 { row } else { 0 };
        Self { patches, panel, sums: row.saturating_mul(lanes), best }
    }

    #[inline(always)]
    const fn words(&self) -> usize {
        self.patches.saturating_add(self.panel).saturating_add(self.sums).saturating_add(self.best)
    }
}

/// Works through a group's windows one at a time.
#[inline(never)]
fn singly<B: Backend>(
    groups: &WindowGroups,
    count: usize,
    patches: &mut Im2col,
    weights: &[u32],
    sums: &mut [i32],
    results: &mut Results,
) {
    let sums = &mut sums[..results.filters];
    for lane in 0..count {
        B::multiply(patches.one::<B>(groups, lane), weights, sums);
        results.take::<B>(sums, 1);
    }
}

/// Finds or makes the patches of a group's windows.
struct Im2col<'a> {
    input: &'a [u32],
    /// Room for a patch in each lane.
    buffers: &'a mut [u32],
    /// The words in a patch, of four values each.
    quads: usize,
    /// Four values of padding.
    padding: u32,
    /// What a patch's last word holds before it is filled: padding, and -128 past the patch's end.
    last_word: u32,
    /// Whether a window without padding is a patch already, on whole words.
    in_place: bool,
}

impl<'a> Im2col<'a> {
    #[inline(always)]
    fn new(
        windows: &Windows,
        input: &'a [u32],
        buffers: &'a mut [u32],
        fan_in: usize,
        zero_point: i8,
    ) -> Self {
        let padding = u32::from(zero_point as u8) * 0x0101_0101;
        let used = u32::MAX >> (8 * (fan_in.wrapping_neg() % 4));
        let last_word = padding & used | ZEROS & !used;
        buffers.fill(last_word);
        let in_place = windows.is_contiguous() && windows.depth.is_multiple_of(4);
        Self { input, buffers, quads: fan_in.div_ceil(4), padding, last_word, in_place }
    }

    /// Every lane's patch. Those after `count` hold anything.
    #[inline(always)]
    fn all<B: Backend>(&mut self, groups: &WindowGroups, count: usize) -> [&[u32]; LANES] {
        let (quads, runs) = (self.quads, groups.windows.has_runs());
        if runs && !self.in_place {
            let buffers = cast_slice_mut(self.buffers);
            let whole = &groups.windows.whole;
            B::gather(cast_slice(self.input), &groups.starts, whole, buffers, 4 * quads);
        }
        if !(runs && groups.is_whole()) {
            for lane in (0..count).filter(|&lane| !runs || groups.starts[lane] == PADDED) {
                self.copy::<B>(groups, lane, lane);
            }
        }
        let (a, rest) = self.buffers.split_at(quads);
        let (b, rest) = rest.split_at(quads);
        let (c, d) = rest.split_at(quads);
        if !self.in_place {
            return [a, b, c, d];
        }
        let place = |lane: usize, buffer| self.in_input(groups.starts[lane]).unwrap_or(buffer);
        [place(0, a), place(1, b), place(2, c), place(3, d)]
    }

    /// One lane's patch.
    #[inline(always)]
    fn one<B: Backend>(&mut self, groups: &WindowGroups, lane: usize) -> &[u32] {
        if self.in_place
            && let Some(patch) = self.in_input(groups.starts[lane])
        {
            return patch;
        }
        self.copy::<B>(groups, lane, 0);
        &self.buffers[..self.quads]
    }

    #[inline(always)]
    fn in_input(&self, start: usize) -> Option<&'a [u32]> {
        self.input.get(start / 4..start / 4 + self.quads)
    }

    /// Makes one lane's patch in one of the buffers.
    #[inline(never)]
    fn copy<B: Backend>(&mut self, groups: &WindowGroups, lane: usize, buffer: usize) {
        let buffer = &mut self.buffers[buffer * self.quads..][..self.quads];
        if groups.starts[lane] == PADDED
            && let [words @ .., last] = buffer
        {
            let (fours, rest) = words.as_chunks_mut();
            fours.iter_mut().for_each(|[a, b, c, d]| {
                (*a, *b, *c, *d) = (self.padding, self.padding, self.padding, self.padding)
            });
            rest.fill(self.padding);
            *last = self.last_word;
        }
        let patch = cast_slice_mut(buffer);
        groups.windows.blocks(groups.window(lane), |start, place, rows| {
            B::gather(cast_slice(self.input), &[start], rows, &mut patch[place..], 0);
        });
    }
}

/// Takes windows' sums, and writes an output position when its pool is complete.
struct Results<'a> {
    /// What is still to write.
    output: &'a mut [i8],
    channels: &'a [Channel],
    head: &'a Head,
    /// The sums for each window.
    filters: usize,
    /// The largest sums so far in this pool.
    best: &'a mut [i32],
    /// The windows in a pool, and how many of them `best` has seen.
    members: usize,
    pooled: usize,
}

impl Results<'_> {
    #[inline(never)]
    fn take<B: Backend>(&mut self, sums: &mut [i32], windows: usize) {
        let positions = if self.members == 1 { windows } else { self.pool(sums, windows) };
        self.write::<B>(sums, positions);
    }

    #[inline(always)]
    fn write<B: Backend>(&mut self, sums: &[i32], positions: usize) {
        requantise::<B>(sums, self.filters, positions, self.channels, self.head, &mut self.output);
    }

    /// Leaves the largest sums of each pool that these windows complete, and counts those pools.
    #[inline(always)]
    fn pool(&mut self, sums: &mut [i32], windows: usize) -> usize {
        let mut complete = 0;
        for window in 0..windows {
            let pairs = self.best.iter_mut().zip(&sums[window * self.filters..]);
            let keep = if self.pooled == 0 { i32::MIN } else { i32::MAX };
            pairs.for_each(|(best, &sum)| *best = sum.max(keep.min(*best)));
            self.pooled += 1;
            if self.pooled == self.members {
                sums[complete * self.filters..][..self.filters].copy_from_slice(self.best);
                (self.pooled, complete) = (0, complete + 1);
            }
        }
        complete
    }
}
