//! Runs real firmware under QEMU.

mod device;
mod emulator;
mod harness;
mod image;

pub(crate) use device::machine_for;
pub use device::{Device, Run, Timing};
pub use emulator::Emulator;
pub use image::Image;
