//! Surrounds a tensor with zeros.

use super::prelude::*;

kernels! {}

/// Rows, columns and channels.
type Margin = [usize; 3];

#[cfg(not(slim))]
pub const fn layer(input: Shape, before: Margin, after: Margin) -> Result<Signature, Cause> {
    Ok(Signature::new(grown(grown(input, before), after)))
}

const fn grown(shape: Shape, by: Margin) -> Shape {
    let height = shape.height.saturating_add(by[0]);
    Shape::image(height, shape.width.saturating_add(by[1]), shape.channels.saturating_add(by[2]))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pad {
    pub before: Margin,
}

impl Pad {
    #[inline(always)]
    pub const fn needs(&self, _: &Tensor, _: &Tensor) -> Needs {
        Needs::new("pad", Kernel::Copy)
    }

    pub const fn check(&self, input: &Tensor, output: &Tensor) -> bool {
        let end = grown(input.shape, self.before);
        input.same_type(output)
            && end.height <= output.shape.height
            && end.width <= output.shape.width
            && end.channels <= output.shape.channels
    }

    run! { <F>(self, call) Copy => self.copy(call) }

    #[inline(never)]
    fn copy(&self, call: &mut Call) {
        let Call { input: from, output: to, .. } = *call;
        let [top, left, front] = self.before;
        let zero = call.parameters.one::<Head>().output_zero;
        let bytes = from.element.bytes();
        let (input, output) = call.tensors::<u8, u8>(from);
        output.fill(if to.is_float() { 0 } else { zero as u8 });
        let position_bytes = from.shape.channels * bytes;
        for (row, input) in input.chunks(from.shape.width * position_bytes).enumerate() {
            for (column, input) in input.chunks(position_bytes).enumerate() {
                let position = (top + row) * to.shape.width + left + column;
                let start = (position * to.shape.channels + front) * bytes;
                output[start..][..input.len()].copy_from_slice(input);
            }
        }
    }
}
