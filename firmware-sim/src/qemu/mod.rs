//! Runs real firmware under QEMU.

mod device;
mod emulator;
mod image;

pub(crate) use device::machine_for;
pub use device::{Device, Timing};
pub use emulator::Emulator;
pub use image::Image;
