//! The micro:bit's nRF51822: the UART that reaches its USB port.

pub use super::nrf51_flash::free_pages;
use super::register::registers;

pub const INTERRUPT: usize = 2;
const TX_PIN: usize = 24;
const RX_PIN: usize = 25;
const UART: usize = 0x4000_2000;

registers!(unsafe {
    START_CRYSTAL = 0x4000_0000;
    START_TIMER = 0x4000_8000;
    STOP_TIMER = 0x4000_8004;
    GPIO_SET = 0x5000_0508;
    TX_CONFIG = 0x5000_0700 + 4 * TX_PIN;
    RX_CONFIG = 0x5000_0700 + 4 * RX_PIN;
    START_RX = UART;
    START_TX = UART + 0x008;
    RX_READY = UART + 0x108;
    TX_READY = UART + 0x11C;
    INTERRUPT_SET = UART + 0x304;
    ENABLE = UART + 0x500;
    SELECT_TX = UART + 0x50C;
    SELECT_RX = UART + 0x514;
    RX = UART + 0x518;
    TX = UART + 0x51C;
    BAUD = UART + 0x524;
});

pub fn start() {
    START_CRYSTAL.write(1);
    GPIO_SET.write(1 << TX_PIN);
    TX_CONFIG.write(1);
    RX_CONFIG.write(0);
    SELECT_TX.write(TX_PIN as u32);
    SELECT_RX.write(RX_PIN as u32);
    BAUD.write(0x01D7_E000);
    ENABLE.write(4);
    INTERRUPT_SET.write(1 << 2);
    START_TX.write(1);
    START_RX.write(1);
    // QEMU notices that the receiver is on only when something, such as a timer, wakes it.
    START_TIMER.write(1);
    STOP_TIMER.write(1);
}

pub fn receive() -> Option<u8> {
    (RX_READY.read() != 0).then(|| {
        // Cleared first, since the read may bring the next byte's event.
        RX_READY.write(0);
        RX.read() as u8
    })
}

pub fn send(byte: u8) {
    TX_READY.write(0);
    TX.write(byte.into());
    TX_READY.wait_for(1);
}
