//! Reads one digit on a micro:bit, and prints the answer on its USB serial port at 115,200 baud.

#![no_std]
#![no_main]

use core::fmt::{self, Write};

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

    let mut uart = Uart::start();
    // Retrained weights if the flash holds any, and else the built-in ones.
    let mut model = Model::new().unwrap();
    // SAFETY: this firmware never writes to its flash.
    let _ = model.load(unsafe { digits::stored() });

    let prediction = model.predict(ARENA, &take_picture()).unwrap();
    let (checksum, label) = (model.file().checksum(), prediction.label().unwrap());
    let _ = write!(uart, "model {checksum:08x} reads {label}\r\n");
    halt()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    let _ = Uart.write_str("failed\r\n");
    halt()
}

fn halt() -> ! {
    loop {
        core::hint::spin_loop();
    }
}

/// What a HAL's serial driver would do.
struct Uart;

const UART: usize = 0x4000_2000;
const TX_PIN: u32 = 24;

impl Uart {
    fn start() -> Self {
        for (address, value) in [
            (0x4000_0000, 1),            // start the crystal
            (0x5000_0508, 1 << TX_PIN),  // the pin is high,
            (0x5000_0518, 1 << TX_PIN),  // and an output
            (UART + 0x50C, TX_PIN),      // PSELTXD
            (UART + 0x524, 0x01D7_E000), // BAUDRATE: 115,200
            (UART + 0x500, 4),           // ENABLE
            (UART + 0x008, 1),           // STARTTX
        ] {
            // SAFETY: these are the nRF51's registers, and nothing else uses them.
            unsafe { (address as *mut u32).write_volatile(value) };
        }
        Self
    }
}

impl Write for Uart {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let (txdrdy, txd) = ((UART + 0x11C) as *mut u32, (UART + 0x51C) as *mut u32);
        for byte in text.bytes() {
            // SAFETY: as in `start`.
            unsafe {
                txdrdy.write_volatile(0);
                txd.write_volatile(byte.into());
                while txdrdy.read_volatile() == 0 {}
            }
        }
        Ok(())
    }
}
