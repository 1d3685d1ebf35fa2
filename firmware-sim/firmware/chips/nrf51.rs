//! The micro:bit's nRF51822: the UART that reaches its USB port.

pub use super::nrf51_flash::free_pages;
use super::register::Register;

pub const INTERRUPT: usize = 2;

const START_CRYSTAL: Register = Register(0x4000_0000);
const START_TIMER: Register = Register(0x4000_8000);
const STOP_TIMER: Register = Register(0x4000_8004);
const GPIO_SET: Register = Register(0x5000_0508);
const PIN_CONFIG: usize = 0x5000_0700;
const TX_PIN: usize = 24;
const RX_PIN: usize = 25;

const UART: usize = 0x4000_2000;
const START_RX: Register = Register(UART);
const START_TX: Register = Register(UART + 0x008);
const RX_READY: Register = Register(UART + 0x108);
const TX_READY: Register = Register(UART + 0x11C);
const INTERRUPT_SET: Register = Register(UART + 0x304);
const ENABLE: Register = Register(UART + 0x500);
const SELECT_TX: Register = Register(UART + 0x50C);
const SELECT_RX: Register = Register(UART + 0x514);
const RX: Register = Register(UART + 0x518);
const TX: Register = Register(UART + 0x51C);
const BAUD: Register = Register(UART + 0x524);

pub fn start() {
    START_CRYSTAL.write(1);
    GPIO_SET.write(1 << TX_PIN);
    Register(PIN_CONFIG + 4 * TX_PIN).write(1);
    Register(PIN_CONFIG + 4 * RX_PIN).write(0);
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
