//! Depthwise convolution, which reads its windows in place.

use super::prelude::*;
use crate::backend::{LANES, Taps};
use crate::kernel::groups::{PADDED, WindowGroups};
use crate::kernel::requantise;

kernels! { Depthwise = 4: "depthwise convolution" }

#[cfg(not(slim))]
pub const fn layer(input: Shape, multiplier: usize, window: Window) -> Result<Signature, Cause> {
    let taps = window.size[0].saturating_mul(window.size[1]);
    Signature::windowed(input, window, input.channels.saturating_mul(multiplier), Some(taps))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Depthwise {
    pub geometry: Geometry,
}

impl Depthwise {
    /// Its weights are never packed: they are few, and each matters.
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, output: &Tensor) -> Needs {
        let taps = self.geometry.taps();
        let filters = output.shape.channels;
        let (kernel, format, scratch_words) = if input.is_float() {
            (Kernel::FloatProduct, Format::F32, 0)
        } else {
            (Kernel::Depthwise, Format::Int8, filters.saturating_mul(LANES))
        };
        let weight_bytes = taps.saturating_mul(filters).saturating_mul(input.element.bytes());
        let needs = Needs::new("depthwise", kernel).weighted(format, taps, filters);
        Needs { scratch_words, weight_bytes, ..needs }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        input.same_type(output)
            && self.geometry.covers([1, 1], output.shape)
            && output.shape.channels.is_multiple_of(input.shape.channels)
    }

    run! { <F>(self, call)
        FloatProduct => call.float(|call, _| self.float(call)),
        Depthwise => call.integer(|call, head| self.int8::<F::Backend>(call, head)),
    }

    #[inline(never)]
    fn float(&self, call: &mut Call) {
        let windows = Windows::new(&self.geometry, &call.input.shape);
        let shape = &call.output.shape;
        let multiplier = shape.channels / windows.depth;
        let biases = call.parameters.take::<f32>(shape.channels);
        let weights = call.parameters.rest::<f32>();
        let (input, output) = call.tensors::<f32, f32>(call.input);
        windows.each(shape, output, |sums, window| {
            sums.copy_from_slice(biases);
            windows.taps(window, |tap, at| {
                let products = sums.iter_mut().zip(&weights[tap * shape.channels..]);
                if multiplier == 1 {
                    products.zip(&input[at..]).for_each(|((sum, w), x)| *sum += x * w);
                } else {
                    let value = |filter: usize| input[at + filter / multiplier];
                    products.enumerate().for_each(|(filter, (sum, w))| *sum += value(filter) * w);
                }
            });
        });
    }

    #[inline(never)]
    fn int8<B: Backend>(&self, call: &mut Call, head: &Head) {
        let Call { input: from, output: to, .. } = *call;
        let filters = to.shape.channels;
        let channels = call.parameters.take::<Channel>(filters);
        let weights = call.parameters.rest::<i8>();
        let Buffers { input, output, scratch } = call.split(from, LANES * filters);
        let input = cast_slice::<_, i8>(input);
        let sums = cast_slice_mut::<_, i32>(scratch);
        let mut output = cast_slice_mut(output);
        let windows = Windows::new(&self.geometry, &from.shape);
        let mut groups = WindowGroups::new(windows, &to.shape, [1, 1]);
        let (whole, zero_point) = (groups.windows.whole, head.input_zero);
        let taps =
            Taps { input, zero_point, weights, rows: &whole, channels: filters, accumulate: false };
        let plain = filters == groups.windows.depth && groups.windows.has_runs();
        while let count @ 1.. = groups.advance() {
            if plain {
                B::depthwise(&taps, &groups.starts, sums);
            }
            if !(plain && groups.is_whole()) {
                for lane in (0..count).filter(|&lane| !plain || groups.starts[lane] == PADDED) {
                    let sums = &mut sums[lane * filters..][..filters];
                    one_window::<B>(&groups.windows, groups.window(lane), &taps, sums);
                }
            }
            requantise::<B>(sums, filters, count, channels, head, &mut output);
        }
    }
}

/// Sums for a window that has padding or dilation.
#[inline(always)]
fn one_window<B: Backend>(windows: &Windows, window: Clipped, taps: &Taps, sums: &mut [i32]) {
    if taps.channels != windows.depth || window.rows == 0 {
        return multiplied(windows, window, taps, sums);
    }
    let mut accumulate = false;
    windows.blocks(window, |start, place, rows| {
        let block = Taps { weights: &taps.weights[place..], rows, accumulate, ..*taps };
        B::depthwise(&block, &[start], sums);
        accumulate = true;
    });
}

/// Sums for several filters a channel.
#[inline(never)]
fn multiplied(windows: &Windows, window: Clipped, taps: &Taps, sums: &mut [i32]) {
    let Taps { input, zero_point, weights, channels: filters, .. } = *taps;
    sums.fill(0);
    windows.taps(window, |tap, start| {
        let (mut products, mut share) = (sums.iter_mut().zip(&weights[tap * filters..]), 0);
        for &value in &input[start..][..windows.depth] {
            let value = i32::from(value) - i32::from(zero_point);
            // Counts off `filters / depth` without dividing, which small cores do in software.
            share += filters;
            while share > 0
                && let Some((sum, &weight)) = products.next()
            {
                *sum = sum.wrapping_add(value * i32::from(weight));
                share -= windows.depth;
            }
        }
    });
}
