//! The STM32F405: USART1 on PA9 and PA10, from the 16 MHz clock that it starts with.

use motenet_core::slots::{Flash, NoFlash};

use super::register::registers;

pub const INTERRUPT: usize = 37;

registers!(unsafe {
    AHB1_CLOCKS = 0x4002_3830;
    APB2_CLOCKS = 0x4002_3844;
    PIN_MODES = 0x4002_0000;
    HIGH_PIN_FUNCTIONS = 0x4002_0024;

    STATUS = 0x4001_1000;
    DATA = 0x4001_1004;
    DIVIDER = 0x4001_1008;
    CONTROL = 0x4001_100C;
});
const RECEIVED: u32 = 1 << 5;
const CAN_SEND: u32 = 1 << 7;

pub fn start() {
    AHB1_CLOCKS.write(AHB1_CLOCKS.read() | 1);
    APB2_CLOCKS.write(APB2_CLOCKS.read() | 1 << 4);
    // Alternate function 7 on pins 9 and 10. The debug pins keep their modes.
    HIGH_PIN_FUNCTIONS.write(HIGH_PIN_FUNCTIONS.read() | 0x770);
    PIN_MODES.write(PIN_MODES.read() | 0b1010 << 18);
    DIVIDER.write(139);
    // Enables the USART, its receive interrupt, its transmitter and its receiver.
    CONTROL.write(1 << 13 | RECEIVED | 1 << 3 | 1 << 2);
}

pub fn receive() -> Option<u8> {
    (STATUS.read() & RECEIVED != 0).then(|| DATA.read() as u8)
}

pub fn send(byte: u8) {
    STATUS.wait_for(CAN_SEND);
    DATA.write(byte.into());
}

/// QEMU has no flash controller for this chip, so no driver for it could be tested.
pub unsafe fn free_pages(_: usize) -> impl Flash {
    NoFlash
}
