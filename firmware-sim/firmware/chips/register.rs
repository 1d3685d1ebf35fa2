//! Peripheral registers, and sleeping until a peripheral wants attention.

/// A 32-bit register. Each board's file names only addresses from its chip's manual.
#[derive(Clone, Copy)]
pub struct Register(pub usize);

impl Register {
    pub fn read(self) -> u32 {
        // SAFETY: the address is a register of the chip that this firmware is built for.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    pub fn write(self, value: u32) {
        // SAFETY: as in `read`.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }

    /// Waits until one of these bits is set.
    pub fn wait_for(self, bits: u32) {
        while self.read() & bits == 0 {}
    }
}

/// Sleeps until this interrupt is pending. Interrupts stay masked, so no handler runs.
#[cfg(target_arch = "arm")]
pub fn sleep_until(interrupt: usize) {
    let (word, bit) = (interrupt / 32 * 4, 1 << (interrupt % 32));
    let (enable, clear_pending) = (Register(0xE000_E100 + word), Register(0xE000_E280 + word));
    // SAFETY: masking interrupts touches no memory.
    unsafe { core::arch::asm!("cpsid i", options(nostack)) };
    enable.write(bit);
    // SAFETY: nor does waiting.
    unsafe { core::arch::asm!("dsb", "wfi", options(nostack)) };
    clear_pending.write(bit);
}

/// Sleeps until this interrupt is pending. Interrupts stay masked, so no handler runs.
#[cfg(target_arch = "riscv32")]
pub fn sleep_until(interrupt: usize) {
    const PLIC: usize = 0x0C00_0000;
    const EXTERNAL: u32 = 1 << 11;
    let (priority, enable) = (Register(PLIC + 4 * interrupt), Register(PLIC + 0x2000));
    let (threshold, claim) = (Register(PLIC + 0x20_0000), Register(PLIC + 0x20_0004));
    priority.write(1);
    enable.write(1 << interrupt);
    threshold.write(0);
    // SAFETY: it touches no memory, and with `mstatus.MIE` clear nothing traps.
    unsafe {
        core::arch::asm!("csrci mstatus, 8", "csrw mie, {}", "wfi", in(reg) EXTERNAL, options(nostack));
    }
    claim.write(claim.read());
}
