//! The firmware of `export --format elf` and `sim --serve`: it answers motenet on the serial port.
//!
//! The stack has the lowest RAM, so that an overflow faults, and the arena has the rest.

#![no_std]
#![no_main]

mod chips;
mod runtime;

use motenet_core::device::Device;

// `ARENA_START`, `ARENA_BYTES` and `FLASH_END`.
include!("settings.rs");
#[cfg(fixed)]
include!("plan.rs");

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let mut uart = chips::Uart::start();
    // SAFETY: this is the RAM above the top of the stack, which the linker was not given.
    let arena =
        unsafe { core::slice::from_raw_parts_mut(ARENA_START as *mut u32, ARENA_BYTES / 4) };
    let file = motenet_core::include_mote!("model.mote");

    #[cfg(fixed)]
    let (model, flash) = (<Net as motenet_core::Fixed>::load(file), motenet_core::slots::NoFlash);
    #[cfg(not(fixed))]
    let model = motenet_core::file::Mote::load(file);
    // SAFETY: `main` runs once, and the build takes `FLASH_END` from the board.
    #[cfg(not(fixed))]
    let flash = unsafe { chips::free_pages(FLASH_END) };

    let Ok(model) = model else { panic!() };
    let mut device = Device::new(model, flash, arena);
    loop {
        let Ok(()) = device.serve(&mut uart);
    }
}
