//! Semihosting: calls that the emulator carries out on the host. Without one, they fault.

use core::ffi::CStr;

const OPEN: usize = 0x01;
const WRITE_CHARACTER: usize = 0x03;
const WRITE: usize = 0x05;
const READ: usize = 0x06;
const EXIT: usize = 0x18;

/// # Safety
/// `argument` must be what the operation expects, and what it points to must be valid for it.
#[cfg_attr(target_arch = "arm", inline(always))]
#[cfg_attr(target_arch = "riscv32", inline(never))]
unsafe fn call(mut operation: usize, argument: *const usize) -> usize {
    // SAFETY: the emulator touches only the memory that the caller vouches for.
    unsafe {
        #[cfg(target_arch = "arm")]
        core::arch::asm!("bkpt 0xAB", inout("r0") operation, in("r1") argument, options(nostack));
        // The three instructions must be whole, and lie in one page.
        #[cfg(target_arch = "riscv32")]
        core::arch::asm!(
            ".balign 16; .option push; .option norvc",
            "slli zero, zero, 0x1F; ebreak; srai zero, zero, 7",
            ".option pop",
            inout("a0") operation, in("a1") argument, options(nostack),
        );
    }
    operation
}

/// A file in the emulator's working folder.
#[derive(Clone, Copy)]
pub struct File(usize);

impl File {
    /// Opens a file to read it, if it exists.
    pub fn open(name: &CStr) -> Option<Self> {
        Self::with_mode(name, 1)
    }

    /// Makes an empty file.
    pub fn create(name: &CStr) -> Option<Self> {
        Self::with_mode(name, 5)
    }

    fn with_mode(name: &CStr, mode: usize) -> Option<Self> {
        let arguments = [name.as_ptr() as usize, mode, name.count_bytes()];
        // SAFETY: the name is as long as the arguments say.
        let handle = unsafe { call(OPEN, arguments.as_ptr()) };
        (handle != usize::MAX).then_some(Self(handle))
    }

    /// Fills `bytes`, and says whether the file held enough.
    pub fn read(self, bytes: &mut [u8]) -> bool {
        // SAFETY: the emulator writes only within the slice.
        unsafe { call(READ, [self.0, bytes.as_mut_ptr() as usize, bytes.len()].as_ptr()) == 0 }
    }

    /// Appends bytes.
    pub fn write(self, bytes: &[u8]) {
        // SAFETY: the emulator reads only within the slice.
        unsafe { call(WRITE, [self.0, bytes.as_ptr() as usize, bytes.len()].as_ptr()) };
    }

    /// Appends little-endian words.
    pub fn write_words(self, words: &[usize]) {
        // SAFETY: words have no padding, so they can be read as bytes.
        self.write(unsafe {
            core::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words))
        });
    }
}

/// The emulator's standard error, for `write!`.
pub struct Console;

impl core::fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        for byte in text.as_bytes() {
            // SAFETY: the emulator reads the one byte.
            unsafe { call(WRITE_CHARACTER, core::ptr::from_ref(byte).cast()) };
        }
        Ok(())
    }
}

/// Ends the emulator, with the exit status 0 or 1.
pub fn exit(success: bool) -> ! {
    const APPLICATION_EXIT: usize = 0x2_0026;
    const RUN_TIME_ERROR: usize = 0x2_0023;
    let reason = if success { APPLICATION_EXIT } else { RUN_TIME_ERROR };
    loop {
        // SAFETY: on a 32-bit core the argument is a plain number.
        unsafe { call(EXIT, core::ptr::without_provenance(reason)) };
    }
}
