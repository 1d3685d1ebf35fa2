//! The mean of each window's positions that lie inside the input.

use super::max_pool::pools;
use super::prelude::*;

kernels! { AveragePool = 6: "average pool" }

#[cfg(not(slim))]
pub const fn layer(input: Shape, window: Window) -> Result<Signature, Cause> {
    Signature::windowed(input, window, input.channels, None)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AveragePool {
    pub geometry: Geometry,
}

impl AveragePool {
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, _: &Tensor) -> Needs {
        let kernel = if input.is_float() { Kernel::FloatPool } else { Kernel::AveragePool };
        Needs { terms: self.geometry.taps(), ..Needs::new("average_pool", kernel) }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        pools(&self.geometry, input, output)
    }

    run! { <F>(self, call)
        FloatPool => call.float(|call, _| self.float(call)),
        AveragePool => call.integer(|call, _| self.int8(call)),
    }

    #[inline(never)]
    fn float(&self, call: &mut Call) {
        let windows = Windows::new(&self.geometry, &call.input.shape);
        let shape = &call.output.shape;
        let (input, output) = call.tensors::<f32, f32>(call.input);
        output.fill(0.0);
        windows.each(shape, output, |sums, window| {
            windows.taps(window, |_, at| accumulate(sums, &input[at..]));
            divide(sums, (window.rows * window.columns).max(1));
        });
    }

    #[inline(never)]
    fn int8(&self, call: &mut Call) {
        let windows = Windows::new(&self.geometry, &call.input.shape);
        let shape = &call.output.shape;
        let (input, output) = call.tensors::<i8, i8>(call.input);
        windows.each(shape, output, |means, window| average_window(&windows, window, input, means));
    }
}

#[inline(never)]
fn average_window(windows: &Windows, window: Clipped, input: &[i8], output: &mut [i8]) {
    let (down, across) = (windows.row_step, windows.column_step);
    if (window.rows, window.columns) == (2, 2) {
        let (top, bottom) = (&input[window.start..], &input[window.start + down..]);
        let taps = top.iter().zip(&top[across..]).zip(bottom.iter().zip(&bottom[across..]));
        for (output, ((&a, &b), (&c, &d))) in output.iter_mut().zip(taps) {
            *output =
                rounding_shift(i32::from(a) + i32::from(b) + i32::from(c) + i32::from(d), 2) as i8;
        }
        return;
    }
    let count = (window.rows * window.columns).max(1) as u32;
    for (channel, output) in output.iter_mut().enumerate() {
        let row = |row| {
            let values = &input[window.start + channel + row * down..];
            strided_sum(&values[..(window.columns - 1) * across + 1], across)
        };
        let sum = (0..window.rows).map(row).fold(0, i32::wrapping_add);
        *output = (((sum.unsigned_abs() + count / 2) / count) as i32 * sum.signum()) as i8;
    }
}

/// The sum of the first value and every `step`th after it.
#[inline(always)]
pub fn strided_sum(values: &[i8], step: usize) -> i32 {
    let (mut sum, mut at) = (0i32, 0);
    // Two at a time halves the cost of the loop.
    while let Some(&second) = values.get(at + step) {
        sum = sum.wrapping_add(i32::from(values[at]) + i32::from(second));
        at += 2 * step;
    }
    sum.wrapping_add(values.get(at).map_or(0, |&last| last.into()))
}

pub fn accumulate(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

pub fn divide(sums: &mut [f32], count: usize) {
    sums.iter_mut().for_each(|sum| *sum /= count as f32);
}
