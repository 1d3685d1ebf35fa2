//! Arm's MPS2 boards: UART0, and slots in the RAM that holds their code.

use motenet_core::slots::{Flash, FlashFailed};

use super::register::registers;

pub const INTERRUPT: usize = 0;

registers!(unsafe {
    DATA = 0x4000_4000;
    STATE = 0x4000_4004;
    CONTROL = 0x4000_4008;
    INTERRUPT_CLEAR = 0x4000_400C;
    DIVIDER = 0x4000_4010;
});
const SENDING: u32 = 1;
const RECEIVED: u32 = 2;

const PAGE_BYTES: usize = 4096;

pub fn start() {
    DIVIDER.write(25_000_000 / 115_200);
    // Enables the transmitter, the receiver and its interrupt.
    CONTROL.write(0b1011);
    // Drops a stale byte. It also makes QEMU notice that the receiver is on.
    DATA.read();
}

pub fn receive() -> Option<u8> {
    INTERRUPT_CLEAR.write(RECEIVED);
    (STATE.read() & RECEIVED != 0).then(|| DATA.read() as u8)
}

pub fn send(byte: u8) {
    while STATE.read() & SENDING != 0 {}
    DATA.write(byte.into());
}

/// The code memory that the firmware leaves free, up to `end`.
///
/// # Safety
/// Call it once, with an `end` inside that memory.
pub unsafe fn free_pages(end: usize) -> impl Flash {
    let start = super::free_flash().next_multiple_of(PAGE_BYTES);
    // SAFETY: this is RAM above the program, and the caller asks for it once.
    CodeMemory(unsafe {
        core::slice::from_raw_parts_mut(start as *mut u8, end.saturating_sub(start))
    })
}

struct CodeMemory(&'static mut [u8]);

impl Flash for CodeMemory {
    fn bytes(&self) -> &[u8] {
        self.0
    }

    fn erase_bytes(&self) -> usize {
        PAGE_BYTES
    }

    fn write_bytes(&self) -> usize {
        1
    }

    fn erase(&mut self, offset: usize) -> Result<(), FlashFailed> {
        self.0[offset..][..PAGE_BYTES].fill(0xFF);
        Ok(())
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFailed> {
        self.0[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}
