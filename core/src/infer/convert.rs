//! Between real values and the bytes of a tensor.

use super::Call;
use crate::file::parameters::Head;
use crate::meaning::Quantisation;
use crate::model::Element;
use crate::plan::Work;

impl Element {
    /// What to add to an int8 to get the same place in this type's range.
    pub const fn bias(self) -> i32 {
        if matches!(self, Self::U8) { 128 } else { 0 }
    }

    /// The real values in a tensor's bytes.
    #[inline]
    pub fn read(self, bytes: &[u8], quantisation: Quantisation) -> impl Iterator<Item = f32> {
        bytes.chunks_exact(self.bytes()).map(move |value| match (self, value) {
            (Self::F32, &[a, b, c, d]) => f32::from_le_bytes([a, b, c, d]),
            (Self::U8, _) => quantisation.real(value[0].into()),
            _ => quantisation.real((value[0] as i8).into()),
        })
    }

    /// Writes real values as a tensor's bytes. Those out of range saturate.
    #[inline]
    pub fn write(
        self,
        values: impl Iterator<Item = f32>,
        quantisation: Quantisation,
        bytes: &mut [u8],
    ) {
        if self == Self::F32 {
            bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(values)
                .for_each(|(bytes, value)| *bytes = value.to_le_bytes());
        } else {
            let (low, high) = (self.bias() - 128, self.bias() + 127);
            for (byte, value) in bytes.iter_mut().zip(values) {
                *byte = quantisation.quantise(value).max(low).min(high) as u8;
            }
        }
    }
}

#[inline(never)]
pub fn run(call: &mut Call) {
    let (step, head) = (call.step, call.parameters.next::<Head>());
    let (from, to) = (step.input.element, step.output.element);
    let zero = if step.work == Work::Quantise { head.output_zero } else { head.input_zero };
    let quantisation =
        Quantisation { scale: head.scale, zero_point: i32::from(zero) + from.bias() + to.bias() };
    let (input, output) = call.tensors::<u8, u8>(&step.input);
    to.write(from.read(input, quantisation), quantisation, output);
}
