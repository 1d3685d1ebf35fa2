//! The largest value in each window.

use super::prelude::*;

kernels! { MaxPool = 5: "max pool", FloatPool = 15: "f32 pool or mean" }

#[cfg(not(slim))]
pub const fn layer(input: Shape, window: Window) -> Result<Signature, Cause> {
    Signature::windowed(input, window, input.channels, None)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaxPool {
    pub geometry: Geometry,
}

impl MaxPool {
    #[inline(always)]
    pub const fn needs(&self, input: &Tensor, _: &Tensor) -> Needs {
        let kernel = if input.is_float() { Kernel::FloatPool } else { Kernel::MaxPool };
        Needs { terms: self.geometry.taps(), ..Needs::new("max_pool", kernel) }
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        pools(&self.geometry, input, output)
    }

    run! { <F>(self, call)
        FloatPool => call.float(|call, _| self.float(call)),
        MaxPool => call.integer(|call, _| self.int8(call)),
    }

    #[inline(never)]
    fn float(&self, call: &mut Call) {
        let windows = Windows::new(&self.geometry, &call.input.shape);
        let shape = &call.output.shape;
        let (input, output) = call.tensors::<f32, f32>(call.input);
        output.fill(f32::NEG_INFINITY);
        windows.each(shape, output, |best, window| {
            windows.taps(window, |_, at| keep_larger(best, &input[at..]));
        });
    }

    #[inline(never)]
    fn int8(&self, call: &mut Call) {
        let windows = Windows::new(&self.geometry, &call.input.shape);
        let shape = &call.output.shape;
        let (input, output) = call.tensors::<i8, i8>(call.input);
        output.fill(i8::MIN);
        windows.each(shape, output, |best, window| {
            windows.taps(window, |_, at| {
                best.iter_mut().zip(&input[at..]).for_each(|(best, &x)| *best = x.max(*best));
            });
        });
    }
}

/// Whether a pool with these windows takes `input` to `output`.
pub const fn pools(geometry: &Geometry, input: &Tensor, output: &Tensor) -> bool {
    let same_channels = output.shape.channels == input.shape.channels;
    input.same_type(output) && same_channels && geometry.covers([1, 1], output.shape)
}

/// Raises each of `best` to the value beside it. A NaN changes nothing.
pub fn keep_larger(best: &mut [f32], values: &[f32]) {
    best.iter_mut().zip(values).for_each(|(best, &value)| *best = Single.max(value, *best));
}
