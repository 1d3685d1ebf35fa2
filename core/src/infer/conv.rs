//! Int8 convolution, with its fused max pool.
//!
//! Each window becomes a patch: its values side by side, in place if they already are. Patches
//! are multiplied four at a time, where the plan has room. Of a pool's sums only the largest is requantised.

use super::groups::{Groups, PADDED};
use super::window::Walker;
use super::{Buffers, Call, requantise};
use crate::backend::{Backend, Product, ZEROS};
use crate::file::parameters::{Channel, Head};
use crate::file::weights::padded_filters;
use crate::model::Format;
use crate::plan::{LANES, Scratch, Work};

#[inline(never)]
pub fn run<B: Backend>(call: &mut Call, head: &Head) {
    let step = call.step;
    let Work::Conv { walk, pool, batched, .. } = &step.work else { return };
    let (shape, members) = (&step.output.shape, pool[0].saturating_mul(pool[1]));
    let fan_in = walk.rows.size * walk.columns.size * step.input.shape.channels;
    let filters = padded_filters(Format::Int8, shape.channels);
    let parts = Scratch::conv(fan_in, shape.channels, *batched, members > 1);

    let channels = call.parameters.take::<Channel>(shape.channels);
    let weights = call.parameters.rest();
    let Buffers { input, output, scratch } = call.split(&step.input, parts.words());
    let (buffers, scratch) = scratch.split_at_mut(parts.patches);
    let (panel, scratch) = scratch.split_at_mut(parts.panel);
    let (sums, best) = bytemuck::cast_slice_mut(scratch).split_at_mut(parts.sums);

    let mut groups = Groups::new(Walker::new(walk, &step.input.shape), shape, *pool);
    let mut patches = Patches::new(&groups.walker, input, buffers, fan_in, head.input_zero);
    let output = bytemuck::cast_slice_mut(output);
    let mut results = Results { output, channels, head, filters, best, members, pooled: 0 };
    if !batched {
        while let count @ 1.. = groups.next() {
            singly::<B>(&groups, count, &mut patches, weights, sums, &mut results);
        }
        return;
    }
    let product = &mut Product::new(fan_in, weights, channels, head.output_zero, panel, sums);
    while let count @ 1.. = groups.next() {
        if count == 1 {
            singly::<B>(&groups, 1, &mut patches, weights, product.sums(), &mut results);
            continue;
        }
        let patches = &patches.all::<B>(&groups, count);
        if count == LANES && members == 1 && head.usual != 0 {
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

/// Works through a group's windows one at a time.
#[inline(never)]
fn singly<B: Backend>(
    groups: &Groups,
    count: usize,
    patches: &mut Patches,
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
struct Patches<'a> {
    input: &'a [u32],
    /// Room for a patch in each lane.
    buffers: &'a mut [u32],
    /// The words in a patch.
    quads: usize,
    /// Four values of padding.
    padding: u32,
    /// What a patch's last word holds before it is filled: padding, and -128 past the patch's end.
    last_word: u32,
    /// Whether a window without padding is a patch already, on whole words.
    in_place: bool,
}

impl<'a> Patches<'a> {
    #[inline(always)]
    fn new(
        walker: &Walker,
        input: &'a [u32],
        buffers: &'a mut [u32],
        fan_in: usize,
        zero_point: i8,
    ) -> Self {
        let padding = u32::from(zero_point as u8) * 0x0101_0101;
        let used = u32::MAX >> (8 * (fan_in.wrapping_neg() % 4));
        let last_word = padding & used | ZEROS & !used;
        buffers.fill(last_word);
        let in_place = walker.is_contiguous() && walker.depth.is_multiple_of(4);
        Self { input, buffers, quads: fan_in.div_ceil(4), padding, last_word, in_place }
    }

    /// Every lane's patch. Those after `count` hold anything.
    #[inline(always)]
    fn all<B: Backend>(&mut self, groups: &Groups, count: usize) -> [&[u32]; LANES] {
        let (quads, runs) = (self.quads, groups.walker.has_runs());
        if runs && !self.in_place {
            let (input, buffers) =
                (bytemuck::cast_slice(self.input), bytemuck::cast_slice_mut(self.buffers));
            B::gather(input, &groups.starts, &groups.walker.whole, buffers, 4 * quads);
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
    fn one<B: Backend>(&mut self, groups: &Groups, lane: usize) -> &[u32] {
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
    fn copy<B: Backend>(&mut self, groups: &Groups, lane: usize, buffer: usize) {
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
        let (input, patch) = (bytemuck::cast_slice(self.input), bytemuck::cast_slice_mut(buffer));
        groups.walker.blocks(groups.region(lane), |start, place, rows| {
            B::gather(input, &[start], rows, &mut patch[place..], 0);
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
        requantise::positions::<B>(
            sums,
            self.filters,
            positions,
            self.channels,
            self.head,
            &mut self.output,
        );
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
