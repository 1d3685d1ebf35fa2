//! Steps that only move bytes, of any type: concatenation, padding and constants.

use super::Call;
use crate::file::parameters::Head;
use crate::plan::Work;

#[inline(never)]
pub fn run(call: &mut Call) {
    let (step, head) = (call.step, call.parameters.next::<Head>());
    match &step.work {
        Work::Concat { other } => {
            let rows = step.input.shape.height;
            let mut start = 0;
            for part in [&step.input, other] {
                let (input, output) = call.tensors::<u8, u8>(part);
                let (length, row_length) = (input.len() / rows, output.len() / rows);
                for (input, output) in input.chunks(length).zip(output.chunks_mut(row_length)) {
                    output[start..][..length].copy_from_slice(input);
                }
                start = length;
            }
        }
        Work::Pad { before: [top, left, front] } => {
            let (from, to, bytes) =
                (step.input.shape, step.output.shape, step.input.element.bytes());
            let (input, output) = call.tensors::<u8, u8>(&step.input);
            output.fill(if step.is_float() { 0 } else { head.output_zero as u8 });
            for (row, input) in input.chunks(from.width * from.channels * bytes).enumerate() {
                for (column, input) in input.chunks(from.channels * bytes).enumerate() {
                    let position = (top + row) * to.width + left + column;
                    output[(position * to.channels + front) * bytes..][..input.len()]
                        .copy_from_slice(input);
                }
            }
        }
        _ => {
            let values = bytemuck::cast_slice::<_, u8>(call.parameters.rest());
            call.output().copy_from_slice(&values[..step.output.bytes()]);
        }
    }
}
