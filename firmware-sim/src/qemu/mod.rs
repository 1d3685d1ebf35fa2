//! Runs real firmware under QEMU.

mod device;
mod emulator;
mod image;

pub use device::Device;
pub(crate) use device::machine_for;
pub use emulator::Emulator;
pub use image::Image;
