//! The loop that the manual shows, less its `run`, so that the harness links and measures it.

use core::hint::black_box;

use super::{Model, with_arena};

// `Raw` and `Stream`, where the model has them.
include!("loop.rs");

/// One input's raw values, which the host puts in the flash after the model.
#[cfg(any(fills, pushes))]
fn raw(model: &Model) -> &'static [Raw] {
    let start = super::model::free_flash(model).cast();
    // SAFETY: the host wrote so many, at an address that is a multiple of 4.
    unsafe { core::slice::from_raw_parts(start, model.plan().input.shape.values()) }
}

/// Takes the raw values for one answer.
#[inline(never)]
pub fn take(model: &Model) {
    with_arena(model, |arena| {
        let Ok(mut session) = model.session(arena) else { return };
        #[cfg(fills)]
        black_box(session.fill(raw(model)).is_ok());
        #[cfg(pushes)]
        {
            static mut STREAM: Stream = Stream::new();
            let stream = &raw mut STREAM;
            let mut readings: &[Raw] = &[];
            loop {
                let Some(reading) = readings.split_off(..model.plan().input.shape.channels) else {
                    readings = raw(model);
                    continue;
                };
                // SAFETY: nothing else uses the stream.
                if unsafe { &mut *stream }.push(model, reading, session.input()) != Ok(false) {
                    break;
                }
            }
        }
        black_box(session.input());
    });
}

#[inline(never)]
pub fn answer(model: &Model) {
    with_arena(model, |arena| {
        let Ok(session) = model.session(arena) else { return };
        #[cfg(classifier)]
        black_box(model.labels().terminated().nth(session.class()));
        #[cfg(not(classifier))]
        session.values().for_each(|value| _ = black_box(value));
    });
}
