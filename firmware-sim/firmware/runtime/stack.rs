//! Measures the stack, by painting the free RAM below it and seeing how much paint is gone.

const PAINT: usize = 0xC5C5_C5C5;
/// Far more than any firmware here needs, and little enough to paint quickly.
const MOST_PAINTED_BYTES: usize = 64 << 10;

unsafe extern "C" {
    /// The first address above the statics.
    static mut _free_ram: usize;
    static mut _stack_top: usize;
}

/// The RAM that no static takes starts here.
pub fn free_ram() -> *mut u8 {
    (&raw mut _free_ram).cast()
}

/// The lowest painted word.
#[inline(always)]
fn floor() -> *mut usize {
    let top = &raw mut _stack_top;
    top.wrapping_byte_sub(MOST_PAINTED_BYTES.min(top.addr() - free_ram().addr()))
}

/// Paints what lies below the caller's frame. Call it first.
#[inline(always)]
pub fn paint() {
    let pointer: *mut usize;
    // SAFETY: it only reads a register.
    unsafe {
        #[cfg(target_arch = "arm")]
        core::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack));
        #[cfg(target_arch = "riscv32")]
        core::arch::asm!("mv {}, sp", out(reg) pointer, options(nomem, nostack));
    }
    let mut word = floor();
    while word < pointer {
        // SAFETY: the word lies between the statics and the stack, where nothing is stored.
        unsafe { word.write_volatile(PAINT) };
        word = word.wrapping_add(1);
    }
}

/// The most bytes that the stack has held since [`paint`].
pub fn deepest() -> usize {
    deepest_above(free_ram())
}

/// The same, for a firmware that has itself used the free RAM below `end`.
#[inline(always)]
pub fn deepest_above(end: *mut u8) -> usize {
    let top = &raw mut _stack_top;
    let mut word = floor().max(end.map_addr(|address| address.next_multiple_of(4)).cast());
    // SAFETY: the word is in RAM, below the top of the stack.
    while word < top && unsafe { word.read_volatile() } == PAINT {
        word = word.wrapping_add(1);
    }
    top.addr() - word.addr()
}
