//! The UART and the flash of each chip that QEMU emulates exactly. One `cfg` picks the chip.
//!
//! Each UART runs at 115,200 baud. A chip's file has `start`, `receive`, `send`, the receiver's
//! `INTERRUPT`, and `free_pages`.

#![allow(dead_code, unused_imports, reason = "each firmware uses its own part")]

#[cfg(fe310)]
mod fe310;
#[cfg(mps2)]
mod mps2;
#[cfg(nrf51)]
mod nrf51;
#[cfg(nrf51)]
mod nrf51_flash;
pub mod register;
#[cfg(stm32f405)]
mod stm32f405;

use core::convert::Infallible;

pub use chip::free_pages;
#[cfg(fe310)]
use fe310 as chip;
use motenet_core::embedded_io::{ErrorType, Read, Write};
#[cfg(mps2)]
use mps2 as chip;
#[cfg(nrf51)]
use nrf51 as chip;
#[cfg(stm32f405)]
use stm32f405 as chip;

/// The first address above the program.
fn free_flash() -> usize {
    unsafe extern "C" {
        static _free_flash: u8;
    }
    (&raw const _free_flash).addr()
}

/// The serial port. The core sleeps while it waits for a byte.
pub struct Uart(());

impl Uart {
    pub fn start() -> Self {
        chip::start();
        Self(())
    }
}

impl ErrorType for Uart {
    type Error = Infallible;
}

impl Read for Uart {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Infallible> {
        let Some(first) = bytes.first_mut() else { return Ok(0) };
        *first = loop {
            match chip::receive() {
                Some(byte) => break byte,
                None => register::sleep_until(chip::INTERRUPT),
            }
        };
        Ok(1)
    }
}

impl Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        bytes.iter().copied().for_each(chip::send);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
