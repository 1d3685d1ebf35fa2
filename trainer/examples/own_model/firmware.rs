//! The part that goes on the chip. It needs only `motenet-core`: no `std`, and no allocator.

use motenet_core::Fixed;

/// Readings of the accelerometer in one window.
pub const WINDOW: usize = 64;

motenet_core::model! {
    /// Tells a motor's state from its vibration.
    pub Motor: Shape::signal(WINDOW, 1) => [
        conv1d(8, 7).stride(2), batch_norm(), relu(),
        conv1d(8, 5).stride(2), batch_norm(), relu(),
        global_average_pool(),
        dense(3),
    ]
}

/// The trained weights. They stay in flash.
pub static WEIGHTS: &[u8] = motenet_core::include_mote!("motor.mote");

/// The motor's state, from raw readings. `None` if `weights` are not this model's.
pub fn diagnose<'a>(weights: &'a [u8], readings: &[i16; WINDOW]) -> Option<&'a str> {
    let (model, mut arena) = (Motor::load(weights).ok()?, Motor::ARENA);
    model.labels().get(model.classify(&mut arena, readings).ok()?)
}
