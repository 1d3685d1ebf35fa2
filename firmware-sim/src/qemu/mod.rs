//! Runs real firmware under QEMU.

mod emulator;

pub use emulator::Emulator;
