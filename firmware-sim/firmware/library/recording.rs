//! One reading at a time, for models that were trained on recordings.

use super::*;

type Stream = motenet_core::infer::Stream<{ Net::PLAN.input.bytes() }, STRIDE>;
type Reading<T> = [T; Net::PLAN.input.shape.channels];

#[cfg_attr(target_os = "none", unsafe(link_section = ".bss.motenet_stream"))]
static mut STREAM: Stream = Stream::new();

fn push_to<T: Raw>(handle: &Handle, arena: &mut Arena, stream: &mut Stream, reading: &[T]) -> i32 {
    with(handle, |mote| Ok(stream.push(mote, reading, mote.on(arena).input())?.into()))
}

exported! {
    fn push(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA, stream: &mut Stream = &mut STREAM; reading: &Reading<f32>) -> i32 {
        push_to(handle, arena, stream, reading)
    }

    fn push_i16(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA, stream: &mut Stream = &mut STREAM; reading: &Reading<i16>) -> i32 {
        push_to(handle, arena, stream, reading)
    }

    fn restart(stream: &mut Stream = &mut STREAM;) -> () {
        stream.restart();
    }
}
