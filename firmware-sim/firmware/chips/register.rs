//! Peripheral registers, and sleeping until a peripheral wants attention.

/// A 32-bit register.
#[derive(Clone, Copy)]
pub struct Register(usize);

/// Declares registers by their addresses, which must be those in the chip's manual.
macro_rules! registers {
    (unsafe { $($name:ident = $address:expr;)* }) => {
        // SAFETY: the caller wrote `unsafe`, and so vouches for the addresses.
        $(const $name: $crate::chips::register::Register = unsafe { $crate::chips::register::Register::new($address) };)*
    };
}
pub(crate) use registers;

impl Register {
    /// # Safety
    /// `address` must be a word of this chip that no Rust value lives in.
    pub const unsafe fn new(address: usize) -> Self {
        Self(address)
    }

    pub fn read(self) -> u32 {
        // SAFETY: `new` was promised this.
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
    // SAFETY: these are the interrupt controller's, on every Cortex-M.
    let [enable, clear_pending] =
        [0xE000_E100, 0xE000_E280].map(|at| unsafe { Register::new(at + word) });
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
    let offsets = [4 * interrupt, 0x2000, 0x20_0000, 0x20_0004];
    // SAFETY: these are the FE310's interrupt controller's.
    let [priority, enable, threshold, claim] =
        offsets.map(|at| unsafe { Register::new(PLIC + at) });
    priority.write(1);
    enable.write(1 << interrupt);
    threshold.write(0);
    // SAFETY: it touches no memory, and with `mstatus.MIE` clear nothing traps.
    unsafe {
        core::arch::asm!("csrci mstatus, 8", "csrw mie, {}", "wfi", in(reg) EXTERNAL, options(nostack));
    }
    claim.write(claim.read());
}
