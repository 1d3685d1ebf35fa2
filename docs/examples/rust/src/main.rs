//! Reads one digit on a micro:bit, and prints the answer by semihosting.

#![no_std]
#![no_main]

use cortex_m_semihosting::{debug, hprintln};
use digits::{Arena, INPUT_VALUES, Model};

/// Where a camera would be read, this draws a 1.
fn take_picture() -> [u8; INPUT_VALUES] {
    let mut pixels = [0; INPUT_VALUES];
    pixels.chunks_mut(28).take(24).skip(4).for_each(|row| row[13..16].fill(255));
    pixels
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // `entry` turns this into a `&mut Arena`.
    static mut ARENA: Arena = Arena::new();

    // Retrained weights if the flash holds any, and else the built-in ones.
    let mut model = Model::new().unwrap();
    // SAFETY: this firmware never writes to its flash.
    let _ = model.load(unsafe { digits::stored() });

    let prediction = model.predict(ARENA, &take_picture()).unwrap();
    hprintln!("model {:08x} reads {}", model.file().checksum(), prediction.label().unwrap());
    stop(debug::EXIT_SUCCESS)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    stop(debug::EXIT_FAILURE)
}

fn stop(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}
