//! The HiFive1's FE310: the UART that reaches its USB port, from the 16 MHz crystal.

use motenet_core::slots::{Flash, NoFlash};

use super::register::registers;

pub const INTERRUPT: usize = 3;

registers!(unsafe {
    RING_OSCILLATOR = 0x1000_8000;
    CRYSTAL = 0x1000_8004;
    PLL = 0x1000_8008;
    PLL_DIVIDER = 0x1000_800C;
    PIN_FUNCTION_ENABLE = 0x1001_2038;
    PIN_FUNCTION_SELECT = 0x1001_203C;
});
const PINS: u32 = 0b11 << 16;

registers!(unsafe {
    TX = 0x1001_3000;
    RX = 0x1001_3004;
    TX_CONTROL = 0x1001_3008;
    RX_CONTROL = 0x1001_300C;
    INTERRUPTS = 0x1001_3010;
    DIVIDER = 0x1001_3018;
});
/// In `TX` the queue is full, and in `RX` it is empty.
const BLOCKED: u32 = 1 << 31;

pub fn start() {
    for oscillator in [RING_OSCILLATOR, CRYSTAL] {
        oscillator.write(oscillator.read() | 1 << 30);
        oscillator.wait_for(1 << 31);
    }
    // Runs from the ring oscillator while the PLL is set to pass the crystal through.
    PLL.write(PLL.read() & !(1 << 16));
    PLL.write(PLL.read() | 0b11 << 17);
    PLL_DIVIDER.write(1 << 8);
    PLL.write(PLL.read() | 1 << 16);

    PIN_FUNCTION_SELECT.write(PIN_FUNCTION_SELECT.read() & !PINS);
    PIN_FUNCTION_ENABLE.write(PIN_FUNCTION_ENABLE.read() | PINS);
    DIVIDER.write(138);
    TX_CONTROL.write(1);
    RX_CONTROL.write(1);
    INTERRUPTS.write(1 << 1);
}

pub fn receive() -> Option<u8> {
    let word = RX.read();
    (word & BLOCKED == 0).then_some(word as u8)
}

pub fn send(byte: u8) {
    while TX.read() & BLOCKED != 0 {}
    TX.write(byte.into());
}

/// QEMU has no flash controller for this chip, so no driver for it could be tested.
pub unsafe fn free_pages(_: usize) -> impl Flash {
    NoFlash
}
